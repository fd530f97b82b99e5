/* Verifies the ranges of a file as it is read. Many threads may read meanwhile. */
#pragma once

#include "modules/run/manifest.h"

typedef struct sentry sentry;

/* Checks the length of the entry's file, and holds it open. */
tnio_status sentry_new(tnio_job *job, const folder *place, const tnio_value *entry, sentry **out,
                       tnio_error **err);
void sentry_free(sentry *self);
/* From now on, a read of `input` succeeds only if the ranges that it touches verify. The input is
 * that file, or its directory. */
tnio_status sentry_watch(sentry *self, tnio_input *input, tnio_error **err);
/* While it trails, reads do not wait for the rest of their ranges, so each byte is read once.
 * Nothing that was read may be handed out until sentry_finish has succeeded. */
void sentry_trail(sentry *self);
/* Verifies all that is left, and stops trailing. */
tnio_status sentry_finish(sentry *self, tnio_job *job, tnio_error **err);
