/* The collective save and open, for the public calls and for checkpoints. */
#pragma once

#include "modules/mpi/merge.h"
#include "modules/run/common.h"

/* Errors name no path. Unless `ranges` is NULL, it gets a tnio_run_range for each stretch that this
 * rank wrote. */
tnio_status save_together(const team *crew, const merged *content, const char *path,
                          const tnio_options *options, buffer *ranges, tnio_error **err);
/* Errors name the path. */
tnio_status open_together(const team *crew, tnio_context *ctx, const char *path,
                          const tnio_options *options, tnio_document **out, tnio_error **err);
