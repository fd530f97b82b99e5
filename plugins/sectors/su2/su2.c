/* SU(2). A label is twice the spin, and is printed as the spin: 0, 1/2, 1, 3/2. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plugins/sectors/su2/coefficients.h"

static const char *validate(const int64_t *params, const int64_t *label) {
    (void)params;
    return *label < 0 ? "a spin is not negative" : NULL;
}

static void dual(const int64_t *params, const int64_t *label, int64_t *out) {
    (void)params;
    *out = *label;
}

static const char *fuse(const int64_t *params, const int64_t *a, const int64_t *b,
                        tnio_outcome_fn emit, void *sink) {
    (void)params;
    if (*a > INT64_MAX - *b) {
        return "their sum overflows 64 bits";
    }
    int64_t spin = *a > *b ? *a - *b : *b - *a;
    while (!emit(sink, &spin, 1) && spin < *a + *b) {
        spin += 2;
    }
    return NULL;
}

static double dimension(const int64_t *params, const int64_t *label) {
    (void)params;
    return (double)*label + 1;
}

static int64_t print(const int64_t *params, const int64_t *label, char *text, int64_t capacity) {
    (void)params;
    return snprintf(text, (size_t)capacity, "%" PRId64 "%s", *label % 2 ? *label : *label / 2,
                    *label % 2 ? "/2" : "");
}

static const char *parse(const int64_t *params, const char *text, int64_t *out) {
    (void)params;
    char *rest = NULL;
    errno = 0;
    int64_t number = strtoll(text, &rest, 10);
    int is_halves = strcmp(rest, "/2") == 0;
    int has_half = strcmp(rest, ".5") == 0;
    int is_whole = !*rest || strcmp(rest, ".0") == 0;
    if (*text < '0' || *text > '9' || !(is_halves || has_half || is_whole)) {
        return "a spin is written as 1, 3/2 or 1.5";
    }
    if (errno != 0 || (!is_halves && number > INT64_MAX / 2)) {
        return "the spin is too large";
    }
    *out = is_halves ? number : 2 * number + has_half;
    return NULL;
}

#define RACAH_SUN                                                                                  \
    "racah:sun-gt:ref=sunrep-0.4:basis=gt-order:gauge=qrpos-cref:descent=ladder-lstsq:tol=sunrep-" \
    "tol-tier:epoch=1"

/* tenet's spellings of one convention, the newest first. */
static const char *const gauges[] = {
    "su2=racah;fr=racah:su2-exact:model=bigrational-round-once:3j=condon-shortley:"
    "cg=condon-shortley:6j=racah-single-sum:f=tks-su2irrep:r=tks-su2irrep:fs=tks-su2irrep:epoch=1;"
    "cgc=" RACAH_SUN,
    "su2=racah;" RACAH_SUN,
    "3j=condon-shortley;cg=condon-shortley;f=tks-su2irrep;r=tks-su2irrep;fs=tks-su2irrep", NULL};

static const tnio_sector_kind kind = {
    .struct_size = sizeof kind,
    .interface = TNIO_SECTOR_INTERFACE,
    .id = "tnio.su2",
    .alias = "SU2",
    .summary = "SU(2): a spin j, whose label is 2j",
    .gauges = gauges,
    .dual = dual,
    .fuse = fuse,
    .validate = validate,
    .dimension = dimension,
    .print = print,
    .parse = parse,
};

static const tnio_charge *charge(const int64_t *params, int64_t index) {
    (void)params;
    static const tnio_charge sz = {
        .struct_size = sizeof sz, .kind = "U1", .name = "Sz", .scale = 2};
    return index == 0 ? &sz : NULL;
}

static const char *weights(const int64_t *params, const int64_t *label, int64_t *out) {
    (void)params;
    for (int64_t member = 0; member <= *label; member++) {
        out[member] = *label - 2 * member;
    }
    return NULL;
}

static const tnio_coupling coupling = {
    .struct_size = sizeof coupling,
    .interface = TNIO_COUPLING_INTERFACE,
    .id = "tnio.su2.coupling",
    .alias = "tnio.su2",
    .summary = "Condon-Shortley coefficients; the subgroup is Sz",
    .gauges = gauges,
    .coefficients = su2_coefficients,
    .charge = charge,
    .weights = weights,
};

TNIO_PLUGIN(su2, TNIO_PLUGIN_VERSION, &kind, &coupling)
