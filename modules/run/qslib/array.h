/* The NPY files of a qslib checkpoint. An `entry` is an item of the envelope's "arrays". */
#pragma once

#include "modules/run/record.h"

/* Writes a dense, row-major f64 tensor to the entry's "path", in one pass, and syncs it. Adds the
 * file's "checksum" to `entry`, and gives its size. */
tnio_status array_write(tnio_job *job, const folder *place, const tnio_tensor *tensor,
                        tnio_value *entry, int64_t *size, tnio_error **err);
/* Checks the header, and that every number is finite. The checksum must have been verified. */
tnio_status array_check(tnio_job *job, const folder *place, const tnio_value *entry,
                        tnio_error **err);
/* A tensor that reads a checked file on demand. */
tnio_status array_open(tnio_context *ctx, const folder *place, const tnio_value *entry,
                       tnio_tensor **out, tnio_error **err);
