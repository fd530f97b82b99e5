#include "core/operations/tolerance.h"

#include <float.h>
#include <math.h>

#include "core/base/job.h"

static tnio_status read_bound(const tnio_context *ctx, const tnio_options *options, const char *key,
                              tolerance *self, double *out, tnio_error **err) {
    const char *text = options ? text_member(&options->settings, key) : NULL;
    if (!text) {
        return TNIO_OK;
    }
    /* Unlike strtod, this ignores the locale. */
    SCOPED(value, number);
    if (tnio_value_parse(ctx, text, (int64_t)strlen(text), TNIO_YAML, &number, NULL) ==
        TNIO_ERR_MEMORY) {
        return FAIL_MEMORY(err);
    }
    *out = tnio_value_float(number);
    self->is_set = true;
    bool is_number = tnio_value_type(number) == TNIO_INT || tnio_value_type(number) == TNIO_FLOAT;
    return is_number && isfinite(*out) && *out >= 0
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_OPTION, "%s takes a number from 0, such as 1e-9, not \"%s\"",
                      key, text);
}

tnio_status read_tolerance(const tnio_context *ctx, const tnio_options *options, tolerance *out,
                           tnio_error **err) {
    TRY(read_bound(ctx, options, "rtol", out, &out->relative, err));
    return read_bound(ctx, options, "atol", out, &out->absolute, err);
}

static bool is_same_part(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

/* An infinity or a NaN agrees only with its like. */
static bool pairs_agree(const tolerance *self, const double *a, const double *b, double *distance) {
    double size = fmax(hypot(a[0], a[1]), hypot(b[0], b[1]));
    *distance = hypot(a[0] - b[0], a[1] - b[1]);
    return (is_same_part(a[0], b[0]) && is_same_part(a[1], b[1])) ||
           (isfinite(*distance) &&
            *distance <= self->absolute + self->relative * fmin(size, DBL_MAX));
}

static bool is_integer(const tnio_value *value) {
    return tnio_value_type(value) == TNIO_INT || tnio_value_type(value) == TNIO_UINT;
}

/* A complex number is a map of its two parts (docs/formats/trees.md). */
static bool read_number(const tnio_value *value, double *pair) {
    const tnio_value *real = tnio_value_get(value, "real");
    const tnio_value *imaginary = tnio_value_get(value, "imag");
    pair[0] = tnio_value_float(real ? real : value);
    pair[1] = tnio_value_float(imaginary);
    return is_integer(value) || tnio_value_type(value) == TNIO_FLOAT ||
           (tnio_value_count(value) == 2 && tnio_value_type(real) == TNIO_FLOAT &&
            tnio_value_type(imaginary) == TNIO_FLOAT);
}

bool values_agree(const tolerance *self, const tnio_value *a, const tnio_value *b) {
    double x[2];
    double y[2];
    double distance = 0;
    return self->is_set && !(is_integer(a) && is_integer(b)) && read_number(a, x) &&
           read_number(b, y) && pairs_agree(self, x, y, &distance);
}

bool can_reorder(const tolerance *self, const tnio_tensor *tensor) {
    return self->is_set && tensor && tnio_tensor_has_plugins(tensor);
}

bool tolerates(const tolerance *self, const tnio_tensor *a, const tnio_tensor *b) {
    return self->is_set && a && b && a->scalar && b->scalar &&
           a->scalar->number_class >= TNIO_REAL && b->scalar->number_class >= TNIO_REAL;
}

bool elements_agree(const tolerance *self, const tnio_scalar_type *type_a, const void *a,
                    const tnio_scalar_type *type_b, const void *b, double *largest) {
    double x[2];
    double y[2];
    double distance = 0;
    type_a->to_pairs(a, 1, x);
    type_b->to_pairs(b, 1, y);
    bool agree = pairs_agree(self, x, y, &distance);
    *largest = agree ? *largest : fmax(*largest, distance);
    return agree;
}

static void remove_both(tnio_value *first, tnio_value *second, const char *const *keys) {
    for (; *keys; keys++) {
        tnio_value_remove(first, *keys);
        tnio_value_remove(second, *keys);
    }
}

void forgive_tensor(const tolerance *self, const tnio_tensor *a, const tnio_tensor *b,
                    tnio_value *first, tnio_value *second) {
    if (tolerates(self, a, b)) {
        remove_both(first, second, NAMES("scalar", "scalar_size", "bytes"));
    }
    if (a && can_reorder(self, b)) {
        remove_both(first, second, NAMES("order"));
    }
}

static bool prefactors_agree(tolerance bounds, const double *a, int64_t exponent_a, const double *b,
                             int64_t exponent_b) {
    /* Both are scaled to the larger exponent, so that they fit doubles. */
    enum { VANISHING = 4096 };
    int64_t top = max_i64(exponent_a, exponent_b);
    int shift_a = (int)max_i64(exponent_a - top, -VANISHING);
    int shift_b = (int)max_i64(exponent_b - top, -VANISHING);
    double x[2] = {ldexp(a[0], shift_a), ldexp(a[1], shift_a)};
    double y[2] = {ldexp(b[0], shift_b), ldexp(b[1], shift_b)};
    double distance = 0;
    bounds.absolute = top == 0 ? bounds.absolute : 0;
    return pairs_agree(&bounds, x, y, &distance);
}

static void forgive_sites(const tolerance *self, const tnio_chain *a, const tnio_chain *b,
                          tnio_value *first, tnio_value *second) {
    for (int64_t i = 0; i < tnio_chain_num_sites(a); i++) {
        forgive_tensor(self, tnio_chain_site(a, i), tnio_chain_site(b, i),
                       tnio_value_at(tnio_value_get(first, "sites"), i),
                       tnio_value_at(tnio_value_get(second, "sites"), i));
        tnio_value *weights = tnio_value_at(tnio_value_get(first, "weights"), i);
        int64_t bond = int_member(weights, "bond");
        if (weights) {
            forgive_tensor(self, tnio_chain_weights(a, bond), tnio_chain_weights(b, bond), weights,
                           tnio_value_at(tnio_value_get(second, "weights"), i));
        }
    }
}

void forgive_storage(const tolerance *self, const object *a, const object *b, tnio_value *first,
                     tnio_value *second) {
    if (!self->is_set) {
        return;
    }
    bool has_same_factor = false;
    switch (a->class) {
    case OBJECT_TENSOR:
        forgive_tensor(self, a->tensor, b->tensor, first, second);
        break;
    case OBJECT_CHAIN:
        has_same_factor = prefactors_agree(*self, a->chain->prefactor, a->chain->prefactor_exponent,
                                           b->chain->prefactor, b->chain->prefactor_exponent);
        forgive_sites(self, a->chain, b->chain, first, second);
        break;
    case OBJECT_NETWORK:
        has_same_factor =
            prefactors_agree(*self, a->network->prefactor, a->network->prefactor_exponent,
                             b->network->prefactor, b->network->prefactor_exponent);
    }
    if (has_same_factor) {
        remove_both(first, second, NAMES("prefactor", "!prefactor_exponent"));
    }
}
