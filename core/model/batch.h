/* One task of a save: extents, or parts of them, that one thread hashes and writes. */
#pragma once

#include "core/bytes/placer.h"
#include "core/model/excerpt.h"

typedef struct portion {
    tnio_extent extent; /* it holds a reference to the tensor, and its head is at `head_at` */
    int64_t start, end; /* among the extent's numbers; `start` is where a chunk begins */
    int64_t head_at;    /* in the batch's `bytes` */
    int64_t copy_at;    /* the same for the numbers, or -1 if they are read from the tensor */
    int64_t first_checksum;
    /* The extent's checksums, and a head that needs them, are left to the thread that saves. */
    bool ends_late;
} portion;

/* It keeps its memory when it is emptied. */
typedef struct batch {
    const tnio_extent_hasher *checksum;
    placer out;
    buffer portions, bytes;
    buffer checksums; /* uint64_t */
    buffer parts, sizes;
    excerpt source;
    int64_t block; /* the last one that was looked for */
} batch;

tnio_status batch_write(batch *self, tnio_error **err);
/* Completes and writes a head that needs the checksums. */
tnio_status write_sealed_head(const tnio_extent_hasher *checksum, placer *out,
                              const tnio_extent *extent, const uint64_t *checksums,
                              tnio_error **err);
/* Turns `checksums` little-endian. */
tnio_status write_checksums(placer *out, const tnio_extent *extent, uint64_t *checksums,
                            tnio_error **err);
void batch_empty(batch *self);
void batch_clear(batch *self);

static inline int64_t chunks_in(const tnio_extent *extent, int64_t size) {
    return size > 0 ? (size - 1) / extent->chunk_size + 1 : 0;
}

/* The first start of a chunk, or the end, that lies in the file at or after the next multiple of
 * `step`. Writes are fastest between round offsets. */
static inline int64_t round_cut(const tnio_extent *extent, int64_t start, int64_t step) {
    int64_t wanted = start + step - (extent->position + start) % step;
    return min_i64(chunks_in(extent, wanted) * extent->chunk_size, extent->size);
}
