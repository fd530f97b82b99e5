/* U(1): a label is one integer charge, and charges add. */
#include <tnio/plugin.h>

static const char *validate(const int64_t *params, const int64_t *label) {
    (void)params;
    return *label == INT64_MIN ? "a U(1) charge of -2^63 has no dual in 64 bits" : NULL;
}

static void dual(const int64_t *params, const int64_t *label, int64_t *out) {
    (void)params;
    *out = -*label;
}

static const char *add(const int64_t *params, const int64_t *a, const int64_t *b, int64_t *out) {
    if (__builtin_add_overflow(*a, *b, out) || validate(params, out)) {
        return "the sum of two U(1) charges overflows 64 bits";
    }
    return NULL;
}

static const tnio_sector_kind kind = {
    .struct_size = sizeof kind,
    .interface = TNIO_SECTOR_INTERFACE,
    .id = "tnio.u1",
    .alias = "U1",
    .summary = "U(1): an integer charge, such as a particle number or 2 Sz",
    .dual = dual,
    .add = add,
    .validate = validate,
};

TNIO_PLUGIN(u1, TNIO_PLUGIN_VERSION, &kind)
