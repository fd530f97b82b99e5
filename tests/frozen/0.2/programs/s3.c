/* The permutations of three things. The sectors are the trivial one,
 * the sign, and a doublet whose members have the charges 1 and 2 of the cyclic permutations. */
#include <tnio/plugin.h>

enum { SIGN = 1, DOUBLET = 2 };

static const char *validate(const int64_t *params, const int64_t *label) {
    (void)params;
    return *label >= 0 && *label <= DOUBLET ? NULL : "a sector is 0, 1 or 2";
}

static void dual(const int64_t *params, const int64_t *label, int64_t *out) {
    (void)params;
    *out = *label;
}

static const char *fuse(const int64_t *params, const int64_t *a, const int64_t *b,
                        tnio_outcome_fn emit, void *sink) {
    (void)params;
    for (int64_t c = 0; c <= DOUBLET; c++) {
        int has_doublet = *a == DOUBLET || *b == DOUBLET;
        emit(sink, &c, has_doublet ? *a == *b || c == DOUBLET : c == (*a ^ *b));
    }
    return NULL;
}

static double dimension(const int64_t *params, const int64_t *label) {
    (void)params;
    return *label == DOUBLET ? 2 : 1;
}

static const char *coefficients(const int64_t *params, const int64_t *a, const int64_t *b,
                                const int64_t *c, int64_t copy, tnio_coefficient_fn emit,
                                void *sink) {
    (void)params;
    (void)copy;
    const double root = 0.7071067811865476;
    for (int64_t k = 0; k < (*a == DOUBLET || *b == DOUBLET ? 2 : 1); k++) {
        double sign = k && (*a == SIGN || *b == SIGN || *c == SIGN) ? -1 : 1;
        tnio_coefficient item = {*a == DOUBLET ? k : 0, *b == DOUBLET ? k : 0, k, sign, 0};
        if (*a == DOUBLET && *b == DOUBLET) {
            item = *c == DOUBLET ? (tnio_coefficient){k, k, 1 - k, 1, 0}
                                 : (tnio_coefficient){k, 1 - k, 0, sign * root, 0};
        }
        emit(sink, &item);
    }
    return NULL;
}

static const tnio_charge *charge(const int64_t *params, int64_t index) {
    (void)params;
    static const tnio_charge cyclic = {.struct_size = sizeof cyclic, .kind = "Z3"};
    return index == 0 ? &cyclic : NULL;
}

static const char *weights(const int64_t *params, const int64_t *label, int64_t *out) {
    (void)params;
    out[0] = *label == DOUBLET;
    if (*label == DOUBLET) {
        out[1] = 2;
    }
    return NULL;
}

static const tnio_sector_kind kind = {
    .struct_size = sizeof kind,
    .interface = TNIO_SECTOR_INTERFACE,
    .id = "test.s3",
    .alias = "S3",
    .gauges = (const char *const[]){"cyclic", NULL},
    .dual = dual,
    .fuse = fuse,
    .validate = validate,
    .dimension = dimension,
};

static const char *const served[] = {"cyclic", NULL};

static const tnio_coupling coupling = {
    .struct_size = sizeof coupling,
    .interface = TNIO_COUPLING_INTERFACE,
    .id = "test.s3.coupling",
    .alias = "test.s3",
    .gauges = served,
    .coefficients = coefficients,
    .charge = charge,
    .weights = weights,
};

TNIO_PLUGIN(s3, "1.0", &kind, &coupling)
