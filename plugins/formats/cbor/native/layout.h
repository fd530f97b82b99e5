/* Where the bytes of a `cbor` file lie (docs/formats/cbor.md). Nothing here does I/O. */
#pragma once

#include "support/support.h"

#define LAYOUT_MAGIC "\x89TNIO\r\n\n"
#define LAYOUT_CHUNK_KEY "chunk_size"
#define MAX_MANIFEST_SIZE (INT64_MAX / 2) /* so that the offsets after it cannot overflow */

enum {
    MAGIC_SIZE = 8,
    MANIFEST_OFFSET = 16,
    CHECKSUM_SIZE = 8,
    DATA_ALIGNMENT = 64,
    MIN_CHUNK_SIZE = 64,
    MAX_CHUNK_SIZE = 1 << 20
};

/* One tensor's part of the file. `padding`, `data` and `checksums` are file offsets. */
typedef struct extent {
    int64_t padding;
    int64_t data;
    int64_t size;
    int64_t checksums;
    int64_t num_chunks;
    int64_t chunks_before; /* those of earlier tensors */
} extent;

typedef struct layout {
    int64_t chunk_size;
    uint64_t header_checksum;
    int64_t end; /* of the header and the tensors added so far */
    int64_t num_chunks;
    buffer extents;
} layout;

/* Places the next tensor, which has `size` packed bytes. */
tnio_status layout_add(layout *self, int64_t size, tnio_error **err);
void layout_clear(layout *self);
#define SCOPED_LAYOUT(name) __attribute__((cleanup(layout_clear))) layout name = {0}

/* Valid until the next layout_add. */
const extent *layout_extent(const layout *self, int64_t tensor);
/* Where a chunk starts in its tensor's packed bytes; their size for the one after the last. */
int64_t layout_chunk_start(const layout *self, const extent *tensor, int64_t chunk);
int64_t layout_chunk_length(const layout *self, const extent *tensor, int64_t chunk);

/* Ties the checksum of the chunk at `offset` in the file to that place and to the header. */
static inline uint64_t layout_seed(uint64_t header_checksum, int64_t offset) {
    return header_checksum ^ (uint64_t)offset;
}
