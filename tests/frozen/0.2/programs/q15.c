/* A scalar type: 16-bit fixed point, from -1 up to 1 in steps of 2^-15. */
#include <math.h>
#include <string.h>
#include <tnio/plugin.h>

static const double one = 1 << 15;

/* Elements may be unaligned, hence memcpy. */
static void to_pairs(const void *values, int64_t count, double *pairs) {
    for (int64_t i = 0; i < count; i++) {
        int16_t steps = 0;
        memcpy(&steps, (const char *)values + 2 * i, sizeof steps);
        pairs[2 * i] = steps / one;
        pairs[2 * i + 1] = 0;
    }
}

static int64_t from_pairs(const double *pairs, int64_t count, void *values) {
    int64_t outside = 0;
    for (int64_t i = 0; i < count; i++) {
        double nearest = nearbyint(pairs[2 * i] * one);
        int fits = nearest >= INT16_MIN && nearest <= INT16_MAX;
        int16_t steps = (int16_t)(fits ? nearest : 0);
        memcpy((char *)values + 2 * i, &steps, sizeof steps);
        outside += !fits;
    }
    return outside;
}

static const tnio_scalar_type type = {
    .struct_size = sizeof type,
    .interface = TNIO_SCALAR_INTERFACE,
    .id = "example.q15",
    .summary = "16-bit fixed point, from -1 up to 1",
    .size = 2,
    .swap_unit = 2,
    .number_class = TNIO_REAL,
    .precision = 15,
    .min_exponent = -15,
    .max_exponent = 0,
    .to_pairs = to_pairs,
    .from_pairs = from_pairs,
};

TNIO_PLUGIN(q15, "1.0", &type)
