/* The life of an output inside one save. */
#ifndef TNIO_CORE_OUTPUT_H
#define TNIO_CORE_OUTPUT_H

#include "core/io/system.h"

const char *output_name(const tnio_output *self);
/* The path as the caller gave it, or NULL. */
const char *output_given_path(const tnio_output *self);
/* Fails if the output has been used before. `job` counts the bytes, until output_end. */
tnio_status output_begin(tnio_output *self, tnio_job *job, bool sync, tnio_error **err);
/* Makes tnio_output_reserve do nothing, for a size that no input is known to back. */
void output_forbid_reserving(tnio_output *self);
/* Commits, or discards what was written if `*err` is set. */
tnio_status output_end(tnio_output *self, tnio_error **err);

#endif
