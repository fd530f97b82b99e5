/* What a native format checks before it saves a description, so that the file opens again. */
#ifndef TNIO_SUPPORT_MANIFEST_H
#define TNIO_SUPPORT_MANIFEST_H

#include <tnio/tnio.h>

/* Refuses a tree that is nested deeper than the limit max_nesting. */
tnio_status check_manifest_nesting(const tnio_context *ctx, const tnio_value *manifest,
                                   tnio_error **err);
/* The same check, and then exact JSON of at most `max_size` and the limit max_manifest_bytes. The
 * caller frees `*out`, after a failure too. */
tnio_status print_manifest(const tnio_context *ctx, const tnio_value *manifest, int64_t max_size,
                           char **out, tnio_error **err);

#endif
