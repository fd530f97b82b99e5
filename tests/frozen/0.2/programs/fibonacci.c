/* A sector kind: Fibonacci anyons. The label 0 is the vacuum, and 1 is tau, with
 * tau x tau = 1 + tau. */
#include <stdio.h>
#include <string.h>
#include <tnio/plugin.h>

enum { VACUUM = 0, TAU = 1 };
static const char *const names[] = {[VACUUM] = "1", [TAU] = "tau"};

static const char *validate(const int64_t *params, const int64_t *label) {
    (void)params;
    return *label == VACUUM || *label == TAU ? NULL : "a Fibonacci label is 0 or 1";
}

static void dual(const int64_t *params, const int64_t *label, int64_t *out) {
    (void)params;
    *out = *label;
}

static const char *fuse(const int64_t *params, const int64_t *a, const int64_t *b,
                        tnio_outcome_fn emit, void *sink) {
    (void)params;
    if (*a == *b && emit(sink, &(int64_t){VACUUM}, 1)) {
        return NULL;
    }
    if (*a == TAU || *b == TAU) {
        emit(sink, &(int64_t){TAU}, 1);
    }
    return NULL;
}

static double dimension(const int64_t *params, const int64_t *label) {
    (void)params;
    return *label == TAU ? 1.618033988749895 : 1;
}

static int64_t print(const int64_t *params, const int64_t *label, char *text, int64_t capacity) {
    (void)params;
    return snprintf(text, (size_t)capacity, "%s", names[*label]);
}

static const char *parse(const int64_t *params, const char *text, int64_t *out) {
    (void)params;
    *out = strcmp(text, names[TAU]) == 0 ? TAU : VACUUM;
    return strcmp(text, names[*out]) == 0 ? NULL : "a Fibonacci sector is 1 or tau";
}

static const tnio_sector_kind kind = {
    .struct_size = sizeof kind,
    .interface = TNIO_SECTOR_INTERFACE,
    .id = "example.fibonacci",
    .alias = "Fib",
    .summary = "Fibonacci anyons",
    /* The coefficients of fusion trees depend on the choice of F-symbols. */
    .gauges = (const char *const[]){"real-symmetric-F", NULL},
    .dual = dual,
    .fuse = fuse,
    .validate = validate,
    .dimension = dimension,
    .print = print,
    .parse = parse,
};

TNIO_PLUGIN(fibonacci, "1.0", &kind)
