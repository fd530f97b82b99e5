/* The life of an output inside one save. */
#ifndef TNIO_CORE_OUTPUT_H
#define TNIO_CORE_OUTPUT_H

#include "core/bytes/system.h"

const char *output_name(const tnio_output *self);
/* The path as the caller gave it, or NULL. */
const char *output_given_path(const tnio_output *self);
/* Before output_begin, for bytes that are written at once and owe nothing to the target. */
void output_skip_turn(tnio_output *self);
/* Waits for other saves to its path. Fails if the output has been used before. `job` counts the
 * bytes, until output_end. */
tnio_status output_begin(tnio_output *self, tnio_job *job, bool sync, tnio_error **err);
/* From now until the commit, refuses to let the save of `document` destroy other data. */
tnio_status output_guard(tnio_output *self, const tnio_document *document, tnio_error **err);
/* In a helper: the file that tnio_output_path gave the program, which commits it. */
tnio_status output_borrow(tnio_job *job, int fd, const char *path, const char *target,
                          tnio_output **out, tnio_error **err);
/* Makes tnio_output_reserve do nothing, for a size that no input is known to back. */
void output_forbid_reserving(tnio_output *self);
/* Commits, or discards what was written if `*err` is set. */
tnio_status output_end(tnio_output *self, tnio_error **err);

#endif
