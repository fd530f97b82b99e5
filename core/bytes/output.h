/* The life of an output inside one save. */
#pragma once

#include "core/bytes/placer.h"
#include "core/bytes/staging.h"

const char *output_name(const tnio_output *self);
/* The path as the caller gave it, or NULL. */
const char *output_given_path(const tnio_output *self);
/* Before output_begin, for bytes that are ready and do not depend on what the target holds. */
void output_skip_turn(tnio_output *self);
/* Waits for other saves to its path. Fails if the output has been used before. `job` counts the
 * bytes, until output_end. */
tnio_status output_begin(tnio_output *self, tnio_job *job, bool sync, tnio_error **err);
/* NULL outside a save. */
tnio_job *output_job(const tnio_output *self);
/* NULL unless the save will replace a path. */
staging *output_staging(tnio_output *self);

/* May refuse the whole new file at `path`, just before that replaces the target. */
typedef struct commit_check {
    tnio_status (*run)(void *state, tnio_job *job, const char *path, tnio_error **err);
    void (*release)(void *state);
    void *state;
} commit_check;

/* The output releases the check, even if this fails. */
tnio_status output_set_check(tnio_output *self, commit_check check, tnio_error **err);
/* Returns `status`. After a failure, the output cannot be committed. */
tnio_status output_remember(tnio_output *self, tnio_status status);
/* In a helper: the file that tnio_output_path gave the program, which commits it. */
tnio_status output_borrow(tnio_job *job, int fd, const char *path, const char *target,
                          tnio_output **out, tnio_error **err);
/* Makes tnio_output_reserve do nothing, for when the size is only what an input claims. */
void output_forbid_reserving(tnio_output *self);
/* Between the first and the last of these, placers write the output. If they have a descriptor,
 * they tell it of each `size` bytes, in ascending order of their `end`. */
tnio_status output_begin_placing(tnio_output *self, destination_file *out, tnio_error **err);
tnio_status output_count_placed(tnio_output *self, int64_t end, int64_t size, tnio_error **err);
tnio_status output_end_placing(tnio_output *self, tnio_error **err);
/* Commits, or discards what was written if `*err` is set. */
tnio_status output_end(tnio_output *self, tnio_error **err);
