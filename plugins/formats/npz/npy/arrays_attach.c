/* The reader of a tensor whose numbers are members of an archive.
 *
 * A CRC covers a whole member, so the first read of a part of one checks all of it. Later parts
 * come straight from the input if the member is stored as it is wanted, else from a decoded copy.
 */
#include <stdatomic.h>

#include "plugins/formats/npz/npy/arrays.h"

enum { LEAST_TASKS = 16 }; /* of a long read, if it has as many members */

typedef struct piece {
    const zip_member *member;
    int64_t offset;   /* in the tensor's packed bytes */
    int64_t position; /* of its checked, verbatim data in the input; 0 until that is known */
} piece;

typedef struct source {
    zip_reader *zip;
    bool packed;
    bool has_plugins;
    int64_t count;
    atomic_bool is_placed; /* whether the pieces have their offsets */
    pthread_mutex_t lock;  /* guards placing them, the copy and the positions */
    buffer copy;
    const piece *copied;
    piece pieces[]; /* and one more, for the offset of the end */
} source;

static void release(void *state) {
    source *self = state;
    zip_free(self->zip);
    pthread_mutex_destroy(&self->lock);
    buffer_clear(&self->copy);
    free(self);
}

static int64_t size_of(const piece *self) {
    return self[1].offset - self->offset;
}

static piece *piece_at(source *self, int64_t offset) {
    int64_t low = 0;
    for (int64_t high = self->count; high - low > 1;) {
        int64_t middle = low + (high - low) / 2;
        *(self->pieces[middle].offset <= offset ? &low : &high) = middle;
    }
    return &self->pieces[low];
}

/* Without its plugins a tensor does not know its blocks, so the members' headers must tell. */
static tnio_status measure_piece(const source *self, const tnio_tensor *tensor, int64_t index,
                                 zip_cursor *cursor, int64_t *size, tnio_error **err) {
    if (self->packed) {
        *size = tnio_tensor_size(tensor);
        return TNIO_OK;
    }
    if (self->has_plugins) {
        return tnio_tensor_block(tensor, index, NULL, NULL, NULL, size, err);
    }
    npy_info info;
    TRY(array_read_info(cursor, self->pieces[index].member, &info, err));
    *size = info.data_size;
    return TNIO_OK;
}

static tnio_status place_pieces(source *self, const tnio_tensor *tensor, tnio_error **err) {
    SCOPED_ZIP_CURSOR(cursor, self->zip);
    for (int64_t i = 0; i < self->count; i++) {
        piece *next = &self->pieces[i];
        int64_t size = 0;
        TRY(measure_piece(self, tensor, i, &cursor, &size, err));
        if (size > next->member->size || !checked_add(next->offset, size, &next[1].offset)) {
            return FAIL(err, TNIO_ERR_CORRUPT,
                        "member %s has %" PRId64 " bytes, too few for the %" PRId64
                        " that its type and shape should have",
                        next->member->name, next->member->size, size);
        }
    }
    int64_t total = self->pieces[self->count].offset;
    return total == tnio_tensor_size(tensor)
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT,
                      "the members of a tensor hold %" PRId64 " bytes instead of %" PRId64, total,
                      tnio_tensor_size(tensor));
}

static tnio_status place_once(source *self, const tnio_tensor *tensor, tnio_error **err) {
    if (self->is_placed) {
        return TNIO_OK;
    }
    SCOPED_LOCK(&self->lock);
    if (!self->is_placed) {
        TRY(place_pieces(self, tensor, err));
        self->is_placed = true;
    }
    return TNIO_OK;
}

/* Reads and checks the header, leaving the cursor at the data. */
static tnio_status begin(const source *self, const tnio_tensor *tensor, const piece *wanted,
                         zip_cursor *cursor, npy_info *info, tnio_error **err) {
    TRY(array_read_info(cursor, wanted->member, info, err));
    if (!self->has_plugins) {
        bool fits = info->item_size == tnio_tensor_scalar_size(tensor) &&
                    info->data_size == size_of(wanted);
        return fits ? TNIO_OK
                    : FAIL(err, TNIO_ERR_CORRUPT, "member %s does not have the described size",
                           wanted->member->name);
    }
    int64_t shape[NPY_MAX_RANK];
    const tnio_scalar_type *type = tnio_tensor_scalar_type(tensor);
    int64_t rank = self->packed ? 1 : tnio_tensor_rank(tensor);
    if (self->packed) {
        shape[0] = size_of(wanted) / type->size;
    } else {
        TRY(tnio_tensor_block(tensor, wanted - self->pieces, NULL, shape, NULL, NULL, err));
    }
    return zip_blame(wanted->member, array_check(info, type, rank, shape, err), err);
}

static bool lies_verbatim(const piece *self, const npy_info *info, const tnio_tensor *tensor) {
    return !self->member->deflated && array_is_verbatim(info, tnio_tensor_order(tensor));
}

static tnio_status check_in_place(piece *self, zip_cursor *cursor, tnio_error **err) {
    int64_t position = zip_position(cursor);
    if (!self->member->bare) {
        TRY(zip_blame(self->member, zip_read_rest(cursor, NULL, err), err));
    }
    self->position = position;
    return TNIO_OK;
}

/* Checks a piece's member. Then it notes where the data lie, or decodes them into `copy`. */
static tnio_status prepare(source *self, const tnio_tensor *tensor, piece *wanted,
                           zip_cursor *cursor, tnio_error **err) {
    npy_info info;
    TRY(begin(self, tensor, wanted, cursor, &info, err));
    if (lies_verbatim(wanted, &info, tensor)) {
        return check_in_place(wanted, cursor, err);
    }
    self->copied = NULL;
    buffer_clear(&self->copy);
    void *room = buffer_extend(&self->copy, info.data_size);
    TRY_MEMORY(room, err);
    TRY(array_read_data(cursor, &info, tnio_tensor_order(tensor), room, err));
    self->copied = wanted;
    return TNIO_OK;
}

/* Copies a part of a piece to `data`, unless it can give the piece's `position` instead. */
static tnio_status copy_or_locate(source *self, const tnio_tensor *tensor, piece *wanted,
                                  zip_cursor *cursor, int64_t skip, int64_t size, void *data,
                                  int64_t *position, tnio_error **err) {
    SCOPED_LOCK(&self->lock);
    if (wanted->position == 0 && self->copied != wanted) {
        TRY(prepare(self, tensor, wanted, cursor, err));
    }
    *position = wanted->position;
    if (*position == 0) {
        memcpy(data, (const char *)self->copy.data + skip, (size_t)size);
        /* Free the copy at its end, so that reading a document holds one member at a time. */
        if (skip + size == size_of(wanted)) {
            self->copied = NULL;
            buffer_clear(&self->copy);
        }
    }
    return TNIO_OK;
}

static tnio_status read_piece(source *self, const tnio_tensor *tensor, piece *wanted,
                              zip_cursor *cursor, int64_t skip, int64_t size, void *data,
                              tnio_error **err) {
    if (size == size_of(wanted)) {
        npy_info info;
        TRY(begin(self, tensor, wanted, cursor, &info, err));
        return array_read_data(cursor, &info, tnio_tensor_order(tensor), data, err);
    }
    int64_t position = 0;
    TRY(copy_or_locate(self, tensor, wanted, cursor, skip, size, data, &position, err));
    return position > 0 ? tnio_input_read(zip_input(self->zip), position + skip, data, size, err)
                        : TNIO_OK;
}

typedef struct range {
    source *members;
    const tnio_tensor *tensor;
    int64_t offset, size;
    char *data;
} range;

static tnio_status read_pieces(void *state, tnio_error **err) {
    const range *wanted = state;
    source *self = wanted->members;
    SCOPED_ZIP_CURSOR(cursor, self->zip);
    piece *next = piece_at(self, wanted->offset);
    for (int64_t done = 0; done < wanted->size; next++) {
        int64_t skip = wanted->offset + done - next->offset;
        int64_t part = min_i64(size_of(next) - skip, wanted->size - done);
        TRY(read_piece(self, wanted->tensor, next, &cursor, skip, part, wanted->data + done, err));
        done += part;
    }
    return TNIO_OK;
}

static tnio_status add_task(tnio_tasks *tasks, range part, tnio_error **err) {
    static const tnio_task task = {sizeof task, read_pieces, NULL, free};
    range *copy = copy_array(&part, 1, sizeof part);
    TRY_MEMORY(copy, err);
    return tnio_tasks_add(tasks, &task, copy, part.size, err);
}

/* Threads share a long range, cut between members. */
static tnio_status read_range(void *state, const tnio_tensor *tensor, int64_t offset, int64_t size,
                              void *data, tnio_error **err) {
    source *self = state;
    TRY(place_once(self, tensor, err));
    if (size <= ZIP_LONG_MEMBER) {
        return read_pieces(&(range){self, tensor, offset, size, data}, err);
    }
    int64_t step = min_i64(size / LEAST_TASKS, ZIP_LONG_MEMBER);
    tnio_tasks *tasks = NULL;
    TRY(tnio_tasks_new(NULL, &tasks, err));
    for (int64_t at = offset, end = 0; !*err && at < offset + size; at = end) {
        end = min_i64(piece_at(self, at + step - 1)[1].offset, offset + size);
        add_task(tasks, (range){self, tensor, at, end - at, (char *)data + (at - offset)}, err);
    }
    return tnio_tasks_end(tasks, err);
}

static tnio_status fail_unmappable(const piece *self, const char *reason, tnio_error **err) {
    set_error(err, TNIO_ERR_UNSUPPORTED, "it cannot be mapped, as %s; load or read it", reason);
    return zip_blame(self->member, TNIO_ERR_UNSUPPORTED, err);
}

static tnio_status locate(source *self, const tnio_tensor *tensor, piece *wanted, bool verify,
                          int64_t *position, tnio_error **err) {
    SCOPED_LOCK(&self->lock);
    *position = wanted->position;
    if (*position > 0) {
        return TNIO_OK;
    }
    SCOPED_ZIP_CURSOR(cursor, self->zip);
    npy_info info;
    TRY(begin(self, tensor, wanted, &cursor, &info, err));
    if (!lies_verbatim(wanted, &info, tensor)) {
        return fail_unmappable(wanted, "it is compressed, big-endian or in the other order", err);
    }
    *position = zip_position(&cursor);
    return verify ? check_in_place(wanted, &cursor, err) : TNIO_OK;
}

static tnio_status map_range(void *state, const tnio_tensor *tensor, int64_t offset, int64_t size,
                             int32_t verify, const void **data, tnio_error **err) {
    source *self = state;
    TRY(place_once(self, tensor, err));
    piece *wanted = piece_at(self, offset);
    int64_t skip = offset - wanted->offset;
    if (size > size_of(wanted) - skip) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "its blocks are separate members; view them one by one");
    }
    int64_t position = 0;
    TRY(locate(self, tensor, wanted, verify, &position, err));
    TRY(tnio_input_map(zip_input(self->zip), position + skip, size, data, err));
    return (uintptr_t)*data % (uintptr_t)tnio_tensor_scalar_type(tensor)->swap_unit == 0
               ? TNIO_OK
               : fail_unmappable(wanted, "it is not aligned", err);
}

tnio_status array_attach(tnio_tensor *tensor, zip_reader *zip, int64_t count,
                         const zip_member *const *members, array_layout layout, tnio_error **err) {
    enum { FLAGS = TNIO_READER_LITTLE_ENDIAN | TNIO_READER_LOADS_WHOLE };
    static const tnio_reader readers[] = {
        {sizeof *readers, FLAGS, .read = read_range, .map = map_range, .release = release},
        {sizeof *readers, FLAGS | TNIO_READER_THREADED, .read = read_range, .map = map_range,
         .release = release}};
    /* Threads that each asked for a part of a long member would only wait for its one check. */
    bool is_threaded = true;
    for (int64_t i = 0; i < count; i++) {
        is_threaded &= members[i]->size <= ZIP_LONG_MEMBER;
    }
    source *self = calloc(1, sizeof *self + ((size_t)count + 1) * sizeof(piece));
    TRY_MEMORY(self, err);
    *self = (source){.zip = zip_retain(zip),
                     .packed = layout == ARRAY_PACKED,
                     .has_plugins = tnio_tensor_has_plugins(tensor),
                     .count = count,
                     .lock = PTHREAD_MUTEX_INITIALIZER};
    for (int64_t i = 0; i < count; i++) {
        self->pieces[i].member = members[i];
    }
    if (layout != ARRAY_BLOCKS_ON_DEMAND) {
        place_once(self, tensor, err);
    }
    return tnio_tensor_set_reader(tensor, &readers[is_threaded], self, err);
}
