/* Giving a tensor its numbers, and reading them back. */
#include "core/bytes/input.h"
#include "core/model/spread.h"
#include "core/model/strided.h"

static tnio_status check_size(const char *what, int64_t needed, int64_t given, tnio_error **err) {
    return needed == given
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_ARGUMENT,
                      "%s has %" PRId64 " bytes, not %" PRId64 " as the argument `size` says", what,
                      needed, given);
}

/* Owners stay: the new numbers may lie in memory that one of them keeps alive. */
static void set_packed(tnio_tensor *self, const void *data) {
    numbers_drop_reader(&self->numbers);
    free((void *)TAKE(self->numbers.blocks));
    self->numbers.packed = data ? data : "";
    self->numbers.is_constant = false;
}

tnio_status tnio_tensor_set_data(tnio_tensor *self, const void *data, int64_t size,
                                 tnio_error **err) {
    ENTER(err, self);
    TRY(check_array("data", data, size, err));
    TRY(tnio_tensor_check_plugins(self, err));
    TRY(check_size("the tensor", self->size, size, err));
    set_packed(self, data);
    return TNIO_OK;
}

tnio_status tnio_tensor_set_block(tnio_tensor *self, int64_t block, const void *data, int64_t size,
                                  tnio_error **err) {
    ENTER(err, self, data);
    int64_t needed = 0;
    TRY(tnio_tensor_block(self, block, NULL, NULL, NULL, &needed, err));
    TRY_AT(check_size("it", needed, size, err), err, "block %" PRId64, block);
    if (!self->numbers.blocks) {
        /* The other blocks keep the numbers that they have. */
        TRY(tnio_tensor_load(self, err));
        const char **blocks = allocate_array(self->pattern->num_blocks, sizeof *blocks);
        TRY_MEMORY(blocks, err);
        for (int64_t i = 0; self->numbers.packed && i < self->pattern->num_blocks; i++) {
            blocks[i] = block_data(self, i);
        }
        self->numbers.packed = NULL;
        self->numbers.blocks = blocks;
    }
    self->numbers.blocks[block] = data;
    self->numbers.is_constant = false;
    return TNIO_OK;
}

tnio_status tnio_tensor_set_blocks(tnio_tensor *self, int64_t num_blocks, const void *const *data,
                                   tnio_error **err) {
    ENTER(err, self);
    TRY(check_array("data", (const void *)data, num_blocks, err));
    TRY(tnio_tensor_check_plugins(self, err));
    REQUIRE(num_blocks == self->pattern->num_blocks, err,
            "the tensor has %" PRId64 " blocks, not %" PRId64, self->pattern->num_blocks,
            num_blocks);
    for (int64_t i = 0; i < num_blocks; i++) {
        TRY(tnio_tensor_set_block(self, i, data[i], block_size(self, i), err));
    }
    return TNIO_OK;
}

tnio_status tnio_tensor_set_owner(tnio_tensor *self, void (*release)(void *), void *state,
                                  tnio_error **err) {
    ENTER(err, self, release);
    owner added = {release, state};
    TRY_MEMORY(buffer_try_append(&self->numbers.owners, &added, sizeof added), err);
    return TNIO_OK;
}

tnio_status tnio_tensor_set_constant(tnio_tensor *self, tnio_error **err) {
    ENTER(err, self);
    REQUIRE(!self->numbers.reader, err, "its numbers are not in memory");
    TRY(tensor_check_numbers(self, err));
    self->numbers.is_constant = true;
    return TNIO_OK;
}

tnio_status tensor_move_into(tnio_tensor *self, arena *memory, int64_t offset, tnio_error **err) {
    TRY(tnio_tensor_set_owner(self, arena_release, memory, err));
    set_packed(self, arena_retain(memory)->data + offset);
    return TNIO_OK;
}

tnio_status tnio_tensor_allocate(tnio_tensor *self, void **data, tnio_error **err) {
    ENTER_OUT(err, data, self);
    TRY(tnio_tensor_check_plugins(self, err));
    SCOPED_ARENA(memory);
    TRY(arena_new(self->size, &memory, err));
    TRY(tensor_move_into(self, memory, 0, err));
    *data = memory->data;
    return TNIO_OK;
}

static tnio_status check_reader(const tnio_tensor *self, const tnio_reader *reader,
                                tnio_error **err) {
    ENTER(err, self, reader);
    REQUIRE(HAS_MEMBER(reader, tnio_reader, release), err,
            "the struct_size of the reader is too small");
    return reader->read || reader->read_block
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_PLUGIN, "a reader needs `read` or `read_block`");
}

tnio_status tnio_tensor_set_reader(tnio_tensor *self, const tnio_reader *reader, void *state,
                                   tnio_error **err) {
    numbers given = {.reader = reader, .state = state};
    tnio_status status = check_reader(self, reader, err);
    numbers_clear(status == TNIO_OK ? &self->numbers : &given);
    if (status == TNIO_OK) {
        self->numbers = given;
    }
    return status;
}

tnio_status tensor_check_numbers(const tnio_tensor *self, tnio_error **err) {
    const numbers *source = &self->numbers;
    for (int64_t i = 0; !source->packed && !source->reader && i < self->pattern->num_blocks; i++) {
        if (!source->blocks || !source->blocks[i]) {
            return fail_unset(i, err);
        }
    }
    return TNIO_OK;
}

/* Turns blocks `first` to `end`, which lie back to back in `data`, into `order`. */
static tnio_status reorder_blocks(const tnio_tensor *self, int64_t first, int64_t end,
                                  int32_t order, char *data, tnio_error **err) {
    SCOPED_BUFFER(copy);
    bool differs = data && order != TNIO_STORED_ORDER && order != self->order;
    for (int64_t block = first; differs && block < end; data += block_size(self, block++)) {
        int64_t shape[MAX_RANK];
        pattern_shape(self->pattern, block, shape);
        buffer_truncate(&copy, 0);
        TRY_MEMORY(buffer_append(&copy, data, block_size(self, block)), err);
        tnio_block_reorder(self->pattern->rank, shape, self->scalar_size, self->order, copy.data,
                           data);
    }
    return TNIO_OK;
}

tnio_status tnio_tensor_read(const tnio_tensor *self, int32_t order, void *data, int64_t size,
                             tnio_error **err) {
    ENTER(err, self);
    TRY(check_constant("order", order, TNIO_COLUMN_MAJOR, err));
    TRY(check_array("data", data, size, err));
    TRY(tnio_tensor_check_plugins(self, err));
    TRY(check_size("the tensor", self->size, size, err));
    TRY(tensor_read_all(self, data, err));
    return reorder_blocks(self, 0, self->pattern->num_blocks, order, data, err);
}

tnio_status tnio_tensor_read_block(const tnio_tensor *self, int64_t block, int32_t order,
                                   void *data, int64_t size, tnio_error **err) {
    ENTER(err, self, data);
    TRY(check_constant("order", order, TNIO_COLUMN_MAJOR, err));
    int64_t offset = 0;
    int64_t needed = 0;
    TRY(tnio_tensor_block(self, block, NULL, NULL, &offset, &needed, err));
    TRY_AT(check_size("it", needed, size, err), err, "block %" PRId64, block);
    TRY(tensor_read_range(self, offset, size, data, err));
    return reorder_blocks(self, block, block + 1, order, data, err);
}

static tnio_status map_range(const tnio_tensor *self, int64_t offset, int64_t size, int32_t flags,
                             const void **data, tnio_error **err) {
    const tnio_reader *reader = self->numbers.reader;
    bool swapped = !HOST_IS_LITTLE_ENDIAN && (reader->flags & TNIO_READER_LITTLE_ENDIAN);
    tnio_status status =
        reader->map && !swapped
            ? reader->map(self->numbers.state, self, offset, size, !(flags & TNIO_VIEW_UNVERIFIED),
                          data, err)
            : FAIL(err, TNIO_ERR_UNSUPPORTED, "these numbers cannot be mapped; load or read them");
    if (status == TNIO_OK) {
        status = input_check_earlier_reads(self->numbers.file, err);
    }
    if (status != TNIO_OK) {
        *data = NULL;
    }
    return tensor_blame(self, status, err);
}

tnio_status tnio_tensor_view(const tnio_tensor *self, int32_t flags, const void **data,
                             tnio_error **err) {
    ENTER_OUT(err, data, self);
    TRY(check_constant("flags", flags, TNIO_VIEW_UNVERIFIED, err));
    TRY(tnio_tensor_check_plugins(self, err));
    TRY(tensor_check_numbers(self, err));
    if (self->size > 0 && self->numbers.reader) {
        return map_range(self, 0, self->size, flags, data, err);
    }
    if (self->numbers.blocks && self->pattern->num_blocks > 1) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "its blocks lie apart in memory; view them one by one");
    }
    *data = self->size > 0 ? block_data(self, 0) : "";
    return TNIO_OK;
}

tnio_status tnio_tensor_view_block(const tnio_tensor *self, int64_t block, int32_t flags,
                                   const void **data, tnio_error **err) {
    ENTER_OUT(err, data, self);
    TRY(check_constant("flags", flags, TNIO_VIEW_UNVERIFIED, err));
    int64_t offset = 0;
    int64_t size = 0;
    TRY(tnio_tensor_block(self, block, NULL, NULL, &offset, &size, err));
    if (self->numbers.reader) {
        return map_range(self, offset, size, flags, data, err);
    }
    *data = self->numbers.packed || self->numbers.blocks ? block_data(self, block) : NULL;
    return *data ? TNIO_OK : fail_unset(block, err);
}

tnio_status tnio_tensor_load(tnio_tensor *self, tnio_error **err) {
    ENTER(err, self);
    TRY(tnio_tensor_check_plugins(self, err));
    if (!self->numbers.reader) {
        return TNIO_OK;
    }
    SCOPED_ARENA(memory);
    TRY(tensor_blame(self, arena_new(self->size, &memory, err), err));
    TRY(tensor_read_all(self, memory->data, err));
    return tensor_move_into(self, memory, 0, err);
}

tnio_status tnio_tensor_fetch(const tnio_tensor *self, tnio_tensor **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    TRY(tnio_tensor_check_plugins(self, err));
    TRY(tensor_check_numbers(self, err));
    if (!self->numbers.reader) {
        *out = tnio_tensor_retain((tnio_tensor *)self);
        return TNIO_OK;
    }
    SCOPED(tensor, copy);
    void *data = NULL;
    TRY(tensor_new(self->pattern, self->scalar, self->order, &copy, err));
    TRY(tnio_value_set_copy(&copy->attributes, &self->attributes, err));
    TRY(tensor_blame(self, tnio_tensor_allocate(copy, &data, err), err));
    TRY(tensor_read_all(self, data, err));
    *out = TAKE(copy);
    return TNIO_OK;
}
