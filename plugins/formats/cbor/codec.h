/* Converts between CBOR and tnio_value trees. Both calls are reentrant and keep no argument. */
#pragma once

#include "support/support.h"

/* Appends `value` with the shortest heads, definite lengths, and maps in their order of insertion.
 * A float is a CBOR float64, except that a NaN is a string of its 8 bytes, little-endian, because
 * CBOR libraries drop NaN payloads. */
tnio_status codec_encode(const tnio_value *value, buffer *out, tnio_error **err);

/* For CBOR that others wrote: byte strings become lists of integers, tags are skipped, undefined
 * is null, and indefinite lengths and floats of any width are accepted. */
enum { CODEC_LENIENT = 1 };

/* Decodes one item, which must fill `size`. The caller frees `*out`. Nesting beyond the context's
 * "max_nesting" is TNIO_ERR_LIMIT, and anything malformed is TNIO_ERR_CORRUPT. */
tnio_status codec_decode(const tnio_context *ctx, const void *data, int64_t size, int32_t flags,
                         tnio_value **out, tnio_error **err);
