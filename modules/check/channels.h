/* The coefficients of a fusion, as linear maps between vectors of members. */
#pragma once

#include <complex.h>

#include "modules/check/sample.h"

/* One copy of c in a x b. All is borrowed. */
typedef struct channel {
    const int64_t *a, *b, *c;
    int64_t copy;
    int64_t members[3];
    const int64_t *weights[3];
    int64_t count;
    const tnio_coefficient *coefficients;
} channel;

typedef struct channels {
    int64_t count;
    int64_t num_pairs; /* of members. No outcome has more members than that */
    channel *items;
    int64_t *outcomes; /* holds their labels c */
} channels;

void channels_clear(channels *self);
#define SCOPED_CHANNELS(name) __attribute__((cleanup(channels_clear))) channels name = {0}

/* Fills in the rest from the labels and the copy. */
tnio_status fill_channel(const sample *self, channel *out, tnio_error **err);
/* Every copy of every outcome of a x b. The result borrows `a` and `b`. */
tnio_status list_channels(const sample *self, const int64_t *a, const int64_t *b, channels *out,
                          tnio_error **err);

/* Adds the image of `coupled`, with the axes (before, c, after), to `pairs`, with the axes (before,
 * a, b, after). `before` and `after` are the sizes of those axes. */
void spread(const channel *self, int64_t before, int64_t after, const double complex *coupled,
            double complex *pairs);
/* The adjoint map. It overwrites `coupled`. */
void gather(const channel *self, int64_t before, int64_t after, const double complex *pairs,
            double complex *coupled);

/* Such as "[2] in [1] x [1]". */
typedef struct channel_name {
    char text[3 * sizeof(name) + 48];
} channel_name;
channel_name channel_name_of(const sample *self, const channel *of);
#define CHANNEL(of) channel_name_of(self, of).text
