/* Hands a tensor's bytes to a writer, in batches that it can hash and write while they are cached.
 */
#include "core/model/excerpt.h"

enum { MAX_PARTS = 512 };

typedef struct batch {
    tnio_consume_fn consume;
    void *user;
    int64_t count, size;
    const void *parts[MAX_PARTS];
    int64_t sizes[MAX_PARTS];
    char *copies;
    int64_t copied;
} batch;

static tnio_status flush(batch *self, tnio_error **err) {
    if (self->count) {
        TRY(self->consume(self->user, self->count, self->parts, self->sizes, err));
    }
    self->count = self->size = self->copied = 0;
    return TNIO_OK;
}

static tnio_status add_bytes(batch *self, const char *data, int64_t size, tnio_error **err) {
    bool is_tiny = size < TINY_BLOCK && self->copies;
    while (size > 0) {
        int64_t part = min_i64(size, CACHED_SIZE - self->size);
        const char *start = data;
        if (is_tiny) {
            start = memcpy(self->copies + self->copied, data, (size_t)part);
            self->copied += part;
        }
        int64_t last = self->count - 1;
        if (last >= 0 && (const char *)self->parts[last] + self->sizes[last] == start) {
            self->sizes[last] += part;
        } else {
            self->parts[self->count] = start;
            self->sizes[self->count++] = part;
        }
        self->size += part;
        data += part;
        size -= part;
        if (self->size == CACHED_SIZE || self->count == MAX_PARTS) {
            TRY(flush(self, err));
        }
    }
    return TNIO_OK;
}

static tnio_status stream_memory(const tnio_tensor *self, batch *out, tnio_error **err) {
    if (self->numbers.packed) {
        TRY(add_bytes(out, self->numbers.packed, self->size, err));
        return flush(out, err);
    }
    SCOPED_ARRAY(char, copies);
    out->copies = copies = malloc((size_t)min_i64(self->size, CACHED_SIZE));
    TRY_MEMORY(copies, err);
    for (int64_t block = 0; block < self->pattern->num_blocks; block++) {
        TRY(add_bytes(out, self->numbers.blocks[block], block_size(self, block), err));
    }
    return flush(out, err);
}

static tnio_status stream_pieces(const tnio_tensor *self, batch *out, tnio_error **err) {
    SCOPED_EXCERPT(piece);
    for (int64_t done = 0; done < self->size; done = piece.end) {
        TRY(excerpt_cover(&piece, self, done, 1, err));
        TRY(add_bytes(out, piece.memory->data, piece.end - done, err));
        TRY(flush(out, err));
    }
    return TNIO_OK;
}

tnio_status tnio_tensor_stream(const tnio_tensor *self, tnio_consume_fn consume, void *user,
                               tnio_error **err) {
    ENTER(err, self, consume);
    TRY(tensor_build_table(self, err));
    TRY(tensor_check_numbers(self, err));
    batch out = {.consume = consume, .user = user};
    return self->numbers.reader || !HOST_IS_LITTLE_ENDIAN || self->size == 0
               ? stream_pieces(self, &out, err)
               : stream_memory(self, &out, err);
}
