#include "settings.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static void refuse(const char *key, const char *expected, tnio_error **err) {
    char message[200];
    (void)snprintf(message, sizeof message, "the configuration's \"%s\" must be %s", key, expected);
    tnio_error_set(err, TNIO_ERR_CONFIG, message);
}

static double number(const tnio_value *value, const char *key, double low, double high,
                     tnio_error **err) {
    double result = tnio_value_float(value);
    int32_t type = tnio_value_type(value);
    if ((type == TNIO_INT || type == TNIO_FLOAT) && result >= low && result <= high) {
        return result;
    }
    char expected[80];
    (void)snprintf(expected, sizeof expected, "a number from %g to %g", low, high);
    refuse(key, expected, err);
    return low;
}

static double real(const tnio_value *map, const char *key, double low, double high,
                   tnio_error **err) {
    return number(tnio_value_get(map, key), key, low, high, err);
}

static int whole(const tnio_value *map, const char *key, int low, int high, tnio_error **err) {
    double result = real(map, key, low, high, err);
    if (result != floor(result)) {
        refuse(key, "a whole number", err);
    }
    return (int)result;
}

static void expect(const tnio_value *map, const char *key, const char *text, tnio_error **err) {
    const char *found = tnio_value_text(tnio_value_get(map, key));
    if (!found || strcmp(found, text) != 0) {
        refuse(key, text, err);
    }
}

settings settings_read(const tnio_value *config, tnio_error **err) {
    const tnio_value *physics = tnio_value_get(config, "model");
    const tnio_value *solver = tnio_value_get(config, "solver");
    const tnio_value *own = tnio_value_get(config, "application");
    const tnio_value *rng = tnio_value_get(solver, "rng");
    const tnio_value *realized = tnio_value_get(tnio_value_get(physics, "disorder"), "realized");
    const tnio_value *fields = tnio_value_get(realized, "h");
    settings job = {.seed = tnio_value_uint(tnio_value_get(rng, "seed"))};

    expect(physics, "kind", "heisenberg", err);
    expect(tnio_value_get(config, "conventions"), "site_order", "row_major", err);
    expect(solver, "dtype", "f64", err);
    expect(rng, "algorithm", "chacha20", err);
    job.chain.num_sites = whole(physics, "num_sites", 2, MAX_SITES, err);
    job.chain.coupling = real(tnio_value_get(physics, "coefficients"), "J", -20, 20, err);
    /* A term that the solver ignored would give the ground state of another model. */
    if (tnio_value_count(tnio_value_get(physics, "coefficients")) != 1) {
        refuse("coefficients", "J alone", err);
    }
    if (tnio_value_count(realized) != 1) {
        refuse("realized", "h alone", err);
    }
    if (tnio_value_count(fields) != job.chain.num_sites) {
        refuse("h", "a list with a field for each site", err);
    }
    for (int i = 0; i < job.chain.num_sites; i++) {
        job.chain.fields[i] = number(tnio_value_at(fields, i), "h", -20, 20, err);
    }
    job.chain.cutoff = real(tnio_value_get(solver, "tolerances"), "cutoff", 1e-28, 1, err);
    job.chain.max_bond = whole(own, "max_bond", 1, MAX_BOND, err);
    job.steps = (uint64_t)whole(own, "steps", 1, 1000000000, err);
    job.checkpoint_every = (uint64_t)whole(own, "checkpoint_every", 1, 1000000000, err);
    job.keep_last = whole(own, "keep_last", 0, 1000000000, err);
    job.first_dt = real(own, "first_dt", 1e-9, 1, err);
    job.last_dt = real(own, "last_dt", 1e-9, 1, err);
    return job;
}
