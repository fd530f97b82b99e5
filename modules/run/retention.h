/* Which checkpoints the writer of a run keeps. */
#pragma once

#include "modules/run/history.h"

/* Renames the checkpoints after `step`, which are not good. The run will reach them again. */
tnio_status set_newer_aside(const folder *run, uint64_t step, tnio_error **err);

/* Keeps a checkpoint from deletion, by a file beside it. The first few of those files stay too. */
tnio_status pin_step(const folder *checkpoints, uint64_t step, tnio_error **err);

/* What the writer knows of a checkpoint. */
typedef struct kept {
    uint64_t step;
    digest stamp; /* of its files when they verified; empty until then */
} kept;

/* It remembers the checkpoints whose fate is open, so that a save need not list the others. */
typedef struct retention {
    int64_t count; /* of the newest good checkpoints to keep */
    int64_t every; /* steps between those that stay for good. With both 0, all stay */
    bool is_listed;
    buffer recent;  /* kept, ascending */
    buffer spoiled; /* the steps that are not finite, ascending */
    bool has_milestone;
    kept milestone; /* the newest that stays for good */
} retention;

/* Frees what it remembers. The next delete_old lists the checkpoints anew. */
void retention_forget(retention *self);
/* Deletes the checkpoints that enough good ones follow. It must follow each save, whose step is
 * `step`. A damaged one does not count, and is set aside with a note. */
tnio_status delete_old(retention *self, tnio_job *job, const folder *run, const binding *config,
                       uint64_t step, tnio_error **err);
