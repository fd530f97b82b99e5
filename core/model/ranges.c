/* Copies ranges of a tensor's packed bytes, from memory or through its reader. */
#include "core/bytes/input.h"
#include "core/bytes/tasks.h"
#include "core/model/tensor.h"

/* Where parts cost more, a tensor or block up to this size is read whole. */
enum { CHEAP_WHOLE = 4 << 20 };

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

static bool reads_whole(const tnio_tensor *self) {
    return tensor_has_reader_flag(self, TNIO_READER_WHOLE) || self->numbers.from_pipe ||
           (tensor_has_reader_flag(self, TNIO_READER_LOADS_WHOLE) && self->size <= CHEAP_WHOLE);
}

/* The block that holds the byte at `offset` if a read should not end inside it, or else -1. A table
 * that cannot be built fails the read itself. */
static int64_t uncut_block(const tnio_tensor *self, int64_t offset) {
    bool needs_blocks = self->numbers.reader && !self->numbers.reader->read;
    SCOPED(error, fault);
    if (!(needs_blocks || tensor_has_reader_flag(self, TNIO_READER_LOADS_WHOLE)) ||
        tnio_tensor_check_plugins(self, &fault) != TNIO_OK) {
        return -1;
    }
    int64_t block = block_at(self, offset);
    return needs_blocks || block_size(self, block) <= CHEAP_WHOLE ? block : -1;
}

int64_t tensor_piece_start(const tnio_tensor *self, int64_t offset) {
    if (reads_whole(self)) {
        return 0;
    }
    int64_t block = uncut_block(self, offset);
    return block < 0 ? offset - offset % self->scalar_size : block_offset(self, block);
}

int64_t tensor_piece_end(const tnio_tensor *self, int64_t offset, int64_t size) {
    if (reads_whole(self) || size >= self->size - offset) {
        return self->size;
    }
    int64_t block = uncut_block(self, offset + size - 1);
    return block < 0 ? offset + size - size % self->scalar_size : block_offset(self, block + 1);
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
    /* Of the threads that read one tensor, only the first is held up by its table. */
    if (offset == 0) {
        TRY(tensor_build_table(self, err));
    }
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
    if (status == TNIO_OK) {
        status = input_check_earlier_reads(source->file, err);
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
