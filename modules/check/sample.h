/* A sector kind's examples and smallest labels, on which it and its coupling data are checked. */
#pragma once

#include "modules/check/check.h"

typedef int64_t label[TNIO_MAX_LABEL_WIDTH];

/* A kind with one choice of parameters. Its first label is the unit. */
typedef struct sample {
    const subject *target;
    const tnio_sector_kind *kind;
    tnio_symmetry *symmetry; /* has its default gauge, if any */
    tnio_coupler *coupler;   /* the visitor's to set */
    const int64_t *params;
    int64_t width, count, wanted;
    int64_t *labels;
} sample;

typedef tnio_status (*sample_fn)(sample *self, tnio_error **err);

/* With the user's parameters, or else with those from 2, 3 and 4 upward that the kind takes. The
 * check is skipped if it has seen no label but the unit. */
tnio_status for_each_sample(const subject *self, const tnio_sector_kind *kind, sample_fn visit,
                            tnio_error **err);

typedef struct name {
    char text[96];
} name;

/* Its integers, since the plugin's own printing may be what is broken. */
name name_of(const sample *self, const int64_t *of);
#define NAME(of) name_of(self, of).text

static inline const int64_t *label_at(const sample *self, int64_t index) {
    return self->labels + index * self->width;
}

static inline bool is_same(const sample *self, const int64_t *a, const int64_t *b) {
    return memcmp(a, b, (size_t)self->width * sizeof *a) == 0;
}

static inline const char *refusal(const sample *self, const int64_t *of) {
    return self->kind->validate ? self->kind->validate(self->params, of) : NULL;
}
