/* Copies ranges of a tensor's packed bytes, from memory or through its reader. */
#include "core/bytes/tasks.h"
#include "core/model/tensor.h"

tnio_status fail_unset(int64_t block, tnio_error **err) {
    return FAIL(err, TNIO_ERR_ARGUMENT, "block %" PRId64 " has not been given its numbers", block);
}

int64_t block_at(const tnio_tensor *self, int64_t offset) {
    int64_t low = 0;
    for (int64_t high = self->pattern->num_blocks; high - low > 1;) {
        int64_t middle = low + (high - low) / 2;
        *(block_offset(self, middle) <= offset ? &low : &high) = middle;
    }
    return low;
}

bool tensor_reads_whole(const tnio_tensor *self) {
    const tnio_reader *reader = self->numbers.reader;
    return reader && ((reader->flags & TNIO_READER_WHOLE) || self->numbers.from_pipe);
}

int64_t tensor_piece_end(const tnio_tensor *self, int64_t offset, int64_t size) {
    const tnio_reader *reader = self->numbers.reader;
    if (tensor_reads_whole(self) || size >= self->size - offset) {
        return self->size;
    }
    if (reader && !reader->read && self->pattern->offsets) {
        return block_offset(self, block_at(self, offset + size - 1) + 1);
    }
    return offset + size - size % self->scalar_size;
}

/* Reads a block, or the whole tensor if `block` is negative, and keeps only a part of it. */
static tnio_status read_part(const tnio_tensor *self, int64_t block, int64_t skip, int64_t size,
                             char *data, tnio_error **err) {
    const numbers *source = &self->numbers;
    int64_t whole = block < 0 ? self->size : block_size(self, block);
    SCOPED_ARENA(scratch);
    if (size < whole) {
        TRY(arena_new(whole, &scratch, err));
    }
    char *target = scratch ? scratch->data : data;
    if (source->reader->read) {
        TRY(source->reader->read(source->state, self, 0, whole, target, err));
    } else {
        TRY(source->reader->read_block(source->state, self, block, whole, target, err));
    }
    if (scratch) {
        memcpy(data, target + skip, (size_t)size);
    }
    return TNIO_OK;
}

static tnio_status read_by_blocks(const tnio_tensor *self, int64_t offset, int64_t size, char *data,
                                  tnio_error **err) {
    for (int64_t block = block_at(self, offset), done = 0; done < size; block++) {
        int64_t skip = offset + done - block_offset(self, block);
        int64_t part = min_i64(block_size(self, block) - skip, size - done);
        if (self->numbers.reader) {
            TRY(read_part(self, block, skip, part, data + done, err));
        } else {
            if (!self->numbers.blocks || !self->numbers.blocks[block]) {
                return fail_unset(block, err);
            }
            memcpy(data + done, self->numbers.blocks[block] + skip, (size_t)part);
        }
        done += part;
    }
    return TNIO_OK;
}

/* A plugin's callback may fail without a message. */
tnio_status tensor_blame(const tnio_tensor *self, tnio_status status, tnio_error **err) {
    tnio_error_set(err, status, NULL);
    return tnio_error_prefix(err, self->numbers.origin);
}

static tnio_status read_range(const tnio_tensor *self, int64_t offset, int64_t size, void *data,
                              tnio_error **err) {
    const numbers *source = &self->numbers;
    const tnio_reader *reader = source->reader;
    if (size == 0) {
        return TNIO_OK;
    }
    REQUIRE(data, err, "the memory to read into is NULL");
    if (source->packed) {
        memcpy(data, source->packed + offset, (size_t)size);
        return TNIO_OK;
    }
    tnio_status status = TNIO_OK;
    if (!reader || !reader->read) {
        TRY(tnio_tensor_check_plugins(self, err));
        status = read_by_blocks(self, offset, size, data, err);
    } else if (reader->flags & TNIO_READER_WHOLE) {
        status = read_part(self, -1, offset, size, data, err);
    } else {
        status = reader->read(source->state, self, offset, size, data, err);
    }
    if (!HOST_IS_LITTLE_ENDIAN && reader && (reader->flags & TNIO_READER_LITTLE_ENDIAN) &&
        self->scalar) {
        swap_bytes(data, size, self->scalar->swap_unit);
    }
    return tensor_blame(self, status, err);
}

tnio_status tensor_read_range(const tnio_tensor *self, int64_t offset, int64_t size, void *data,
                              tnio_error **err) {
    if (!self->numbers.stays_on_thread) {
        return read_range(self, offset, size, data, err);
    }
    /* The reader may have tasks of its own. */
    tnio_tasks *alone = NULL;
    TRY(tasks_new_alone(&alone, err));
    read_range(self, offset, size, data, err);
    return tnio_tasks_end(alone, err);
}

bool tensor_is_threaded(const tnio_tensor *self) {
    const numbers *source = &self->numbers;
    return !source->reader || ((source->reader->flags & TNIO_READER_THREADED) &&
                               !source->from_pipe && !source->stays_on_thread);
}
