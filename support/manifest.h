/* The limits on a manifest, the part of a file that describes its structure. A native format checks
 * them when it saves too, so that the file opens again. */
#pragma once

#include <tnio/tnio.h>

/* Refuses more bytes than the limit max_manifest_bytes, or than the format's own `max_size`. */
tnio_status check_manifest_size(const tnio_context *ctx, uint64_t size, int64_t max_size,
                                tnio_error **err);
/* Refuses a tree that is nested deeper than the limit max_nesting. */
tnio_status check_manifest_nesting(const tnio_context *ctx, const tnio_value *manifest,
                                   tnio_error **err);
/* Exact JSON that passes both checks. The caller frees `*out`, after a failure too. */
tnio_status print_manifest(const tnio_context *ctx, const tnio_value *manifest, int64_t max_size,
                           char **out, tnio_error **err);

/* A pipe has no size to compare with a manifest's claims. So it must deliver this many of a
 * tensor's `size` bytes before the tensor's table of blocks is built. */
static inline int64_t pipe_bytes_required(int64_t size, int64_t num_blocks) {
    enum { PER_BLOCK = 8 };
    return num_blocks > size / PER_BLOCK ? size : num_blocks * PER_BLOCK;
}
