/* Which checkpoints the writer of a run keeps. */
#pragma once

#include "modules/run/history.h"

/* Renames the checkpoints after `step`, which did not verify. The run will reach them again. */
tnio_status set_newer_aside(const folder *run, uint64_t step, tnio_error **err);

typedef struct retention {
    int64_t count;        /* of the good checkpoints to keep; 0 keeps all */
    tnio_value *verified; /* their stamps, as keys; may be NULL */
} retention;

/* Deletes the checkpoints that enough good ones follow, up to the one just saved at `step`. A
 * damaged one does not count, and is set aside with a note. */
tnio_status delete_old(retention *self, tnio_job *job, const folder *run, const binding *config,
                       uint64_t step, tnio_error **err);
