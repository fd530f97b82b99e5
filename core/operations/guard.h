/* A save never takes other data with it, unless the option "overwrite" says so. */
#ifndef TNIO_CORE_GUARD_H
#define TNIO_CORE_GUARD_H

#include "core/base/job.h"
#include "core/bytes/staging.h"

/* It starts zeroed, and must not be moved. */
typedef struct save_guard {
    bool has_lock;
    file_lock lock;            /* keeps the libraries that share the target from writing to it */
    const tnio_format *lister; /* that knows the target's members */
    tnio_value *members;       /* which the new file must have too */
    bool is_in_place;          /* the document was opened from the target */
} save_guard;

/* Whether the job's options make its format keep what else the target holds. */
bool keeps_target(const tnio_job *job);
/* For a target whose turn is taken, before anything is written. `document` will be saved there. */
tnio_status guard_begin(save_guard *self, tnio_job *job, const tnio_document *document,
                        staging *place, tnio_error **err);
/* For the whole new file at `path`, before it replaces the target. */
tnio_status guard_compare(const save_guard *self, tnio_job *job, const char *path,
                          tnio_error **err);
void guard_clear(save_guard *self);

#endif
