/* A range of a tensor's packed bytes, in memory that serves one range after another. One thread at
 * a time. */
#pragma once

#include "core/model/tensor.h"

enum {
    CACHED_SIZE = 512 << 10, /* stays in the processor's cache from one use to the next */
    TINY_BLOCK = 1 << 10     /* below this, a copy is cheaper than a part of its own */
};

typedef struct excerpt {
    const tnio_tensor *tensor; /* borrowed; NULL while it holds nothing */
    int64_t start, end, capacity;
    arena *memory;
} excerpt;

/* Takes exactly this range, in host byte order. */
tnio_status excerpt_read(excerpt *self, const tnio_tensor *tensor, int64_t start, int64_t end,
                         tnio_error **err);

/* These two give little-endian bytes, take any range, and read in the steps that suit the reader.
 * The second needs a tensor with a reader, and reads each byte of ascending ranges once. */
tnio_status excerpt_cover(excerpt *self, const tnio_tensor *tensor, int64_t offset, int64_t size,
                          tnio_error **err);
tnio_status excerpt_copy(excerpt *self, const tnio_tensor *tensor, int64_t offset, int64_t size,
                         char *data, tnio_error **err);

static inline const char *excerpt_at(const excerpt *self, int64_t offset) {
    return self->memory->data + (offset - self->start);
}

void excerpt_clear(excerpt *self);
#define SCOPED_EXCERPT(name) __attribute__((cleanup(excerpt_clear))) excerpt name = {0}
