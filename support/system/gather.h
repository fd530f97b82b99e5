/* Turns a stream of parts into writes that end at round offsets. Only those let the kernel fill its
 * page cache in large pieces, which saves a quarter of a write's time. */
#pragma once

#include <sys/uio.h>
#include <tnio/tnio.h>

#include "support/buffer.h"

typedef struct gatherer {
    int64_t offset; /* in the file, of what is pending */
    buffer pending;
    buffer vectors;
} gatherer;

/* Writes all of the vectors at `offset`, and may change them. */
typedef tnio_status (*write_vectors_fn)(void *user, int64_t offset, struct iovec *vectors,
                                        int64_t count, tnio_error **err);

/* Passes on the bytes up to the last round offset, and keeps a copy of the rest. `total` is the sum
 * of the sizes. */
tnio_status gather_parts(gatherer *self, int64_t count, const void *const *parts,
                         const int64_t *sizes, int64_t total, write_vectors_fn write, void *user,
                         tnio_error **err);
tnio_status gather_flush(gatherer *self, write_vectors_fn write, void *user, tnio_error **err);
void gatherer_clear(gatherer *self);

/* Drops the `written` bytes of a partial write, and tells whether any are left. */
bool advance_vectors(struct iovec **vectors, int64_t *count, size_t written);
