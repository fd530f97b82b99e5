#include "core/model/excerpt.h"

/* Enough for a reader to divide among threads. */
enum { SHARED_SIZE = 8 << 20 };

void excerpt_clear(excerpt *self) {
    arena_release(self->memory);
    *self = (excerpt){0};
}

tnio_status excerpt_read(excerpt *self, const tnio_tensor *tensor, int64_t start, int64_t end,
                         tnio_error **err) {
    self->tensor = NULL;
    if (end - start > self->capacity || !self->memory) {
        excerpt_clear(self);
        TRY_AT(arena_new(end - start, &self->memory, err), err, "%s",
               tensor->numbers.origin ? tensor->numbers.origin : "a tensor");
        self->capacity = end - start;
    }
    TRY(tensor_read_range(tensor, start, end - start, self->memory->data, err));
    self->tensor = tensor;
    self->start = start;
    self->end = end;
    return TNIO_OK;
}

static void turn_little_endian(const tnio_tensor *tensor, char *data, int64_t size) {
    if (!HOST_IS_LITTLE_ENDIAN && tensor->scalar) {
        swap_bytes(data, size, tensor->scalar->swap_unit);
    }
}

static bool holds(const excerpt *self, const tnio_tensor *tensor, int64_t offset, int64_t size) {
    return self->tensor == tensor && offset >= self->start && offset + size <= self->end;
}

tnio_status excerpt_cover(excerpt *self, const tnio_tensor *tensor, int64_t offset, int64_t size,
                          tnio_error **err) {
    if (holds(self, tensor, offset, size)) {
        return TNIO_OK;
    }
    TRY(tensor_build_table(tensor, err));
    /* Small ranges come in runs, and a large one may end inside an element. */
    const tnio_reader *reader = tensor->numbers.reader;
    int64_t ahead = size < CACHED_SIZE / 4 ? CACHED_SIZE : 0;
    if (reader && (reader->flags & TNIO_READER_LOADS_WHOLE)) {
        ahead = tensor_is_threaded(tensor) ? SHARED_SIZE : 2 * CACHED_SIZE;
    }
    int64_t start = tensor_piece_start(tensor, offset);
    int64_t wanted = offset - start + max_i64(size + tensor->scalar_size - 1, ahead);
    TRY(excerpt_read(self, tensor, start, tensor_piece_end(tensor, start, wanted), err));
    turn_little_endian(tensor, self->memory->data, self->end - start);
    return TNIO_OK;
}

/* Whether it would be a read of its own anyway. */
static bool is_piece(const tnio_tensor *tensor, int64_t offset, int64_t size) {
    bool reads_ahead = tensor->numbers.reader->flags & TNIO_READER_LOADS_WHOLE;
    return ((size >= CACHED_SIZE / 4 && !reads_ahead) || size == tensor->size) &&
           tensor_piece_start(tensor, offset) == offset &&
           tensor_piece_end(tensor, offset, size) == offset + size;
}

tnio_status excerpt_copy(excerpt *self, const tnio_tensor *tensor, int64_t offset, int64_t size,
                         char *data, tnio_error **err) {
    TRY(tensor_build_table(tensor, err));
    if (!holds(self, tensor, offset, 1) && is_piece(tensor, offset, size)) {
        TRY(tensor_read_range(tensor, offset, size, data, err));
        turn_little_endian(tensor, data, size);
        return TNIO_OK;
    }
    for (int64_t done = 0, part = 0; done < size; done += part) {
        if (!holds(self, tensor, offset + done, 1)) {
            TRY(excerpt_cover(self, tensor, offset + done, size - done, err));
        }
        part = min_i64(size - done, self->end - offset - done);
        memcpy(data + done, excerpt_at(self, offset + done), (size_t)part);
    }
    return TNIO_OK;
}
