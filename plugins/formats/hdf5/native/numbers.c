/* Readers that verify the numbers of a document's tensors. */
#include "plugins/formats/hdf5/native/source.h"
#include "support/hash.h"

/* Stretches that are read at once, and hashed while they are in the processor's cache. */
enum { STRETCHES_PER_READ = 4 };

static void release_source(void *state) {
    source *self = state;
    store_release(self->shared);
    free(self->path);
    free(self->checksums);
    free(self->block_offsets);
    free((void *)self->seen_intact);
    free(self->small_copy);
    free(self);
}

static bool is_intact(const source *self, int64_t index, const char *bytes, int64_t size) {
    return hash_bytes(bytes, size, self->seed + (uint64_t)index) ==
           (uint64_t)self->checksums[index];
}

/* Little-endian, whatever the file and the host. */
static tnio_status read_rows(const h5_file *file, hid_t dataset, const h5_array *array,
                             int64_t first, int64_t count, void *data, tnio_error **err) {
    SCOPED_ID(type);
    type = native_type(array->code, array->element_size);
    return h5_read_rows_as(file, dataset, array, first, count, type, data, err);
}

/* ---- The packed layout ----------------------------------------------------------------------- */

/* `bytes` are those from `start`, where a stretch begins, to `end`, where one ends. */
static tnio_status verify(const source *self, int64_t start, int64_t end, const char *bytes,
                          tnio_error **err) {
    for (int64_t at = start; at < end; at += self->stretch) {
        int64_t size = min_i64(self->stretch, end - at);
        if (!is_intact(self, at / self->stretch, bytes + (at - start), size)) {
            return FAIL(err, TNIO_ERR_CHECKSUM,
                        "elements %" PRId64 " to %" PRId64 " of \"%s\" do not match their checksum",
                        at / self->element_size, (at + size) / self->element_size - 1, self->path);
        }
    }
    return TNIO_OK;
}

static tnio_status read_with_libhdf5(const source *self, const tnio_tensor *tensor, int64_t start,
                                     int64_t end, char *target, tnio_error **err) {
    H5_SESSION();
    SCOPED_ID(dataset);
    h5_array array;
    TRY(source_open_packed(self, tensor, &dataset, &array, err));
    return read_rows(self->shared->file, dataset, &array, start / self->element_size,
                     (end - start) / self->element_size, target, err);
}

static tnio_status read_stretches(const source *self, const tnio_tensor *tensor, int64_t start,
                                  int64_t end, char *target, tnio_error **err) {
    if (self->offset < 0) {
        TRY(read_with_libhdf5(self, tensor, start, end, target, err));
        return verify(self, start, end, target, err);
    }
    tnio_input *input = self->shared->input;
    for (int64_t at = start, size = 0; at < end; at += size, target += size) {
        size = min_i64(STRETCHES_PER_READ * self->stretch, end - at);
        TRY(tnio_input_read(input, self->offset + at, target, size, err));
        TRY(verify(self, at, at + size, target, err));
    }
    return TNIO_OK;
}

static _Atomic(window *) *own_window(store *shared) {
    static atomic_uint num_threads;
    static _Thread_local unsigned number;
    number = number ? number : ++num_threads;
    return &shared->windows[number % NUM_WINDOWS];
}

static tnio_status read_inside_window(const source *self, const tnio_tensor *tensor, int64_t offset,
                                      int64_t size, char *target, tnio_error **err) {
    int64_t start = offset - offset % self->window_size;
    SCOPED_ARRAY(window, kept);
    kept = atomic_exchange(own_window(self->shared), NULL);
    if (!kept || kept->source != self->number || kept->start != start) {
        int64_t length = min_i64(self->window_size, self->size - start);
        free(kept);
        kept = malloc(sizeof *kept + (size_t)length);
        TRY_MEMORY(kept, err);
        *kept = (window){.source = self->number, .start = start};
        TRY(read_stretches(self, tensor, start, start + length, kept->bytes, err));
    }
    memcpy(target, kept->bytes + (offset - start), (size_t)size);
    kept = atomic_exchange(own_window(self->shared), kept);
    return TNIO_OK;
}

static tnio_status read_packed(void *state, const tnio_tensor *tensor, int64_t offset, int64_t size,
                               void *data, tnio_error **err) {
    const source *self = state;
    TRY(source_prepare(state, tensor, err));
    int64_t end = offset + size;
    int64_t whole_end = end == self->size ? end : end - end % self->window_size;
    for (int64_t at = offset, next = 0; at < end; at = next) {
        char *target = (char *)data + (at - offset);
        bool is_whole = at % self->window_size == 0 && at < whole_end;
        next = is_whole ? whole_end : min_i64(end, at - at % self->window_size + self->window_size);
        if (is_whole) {
            TRY(read_stretches(self, tensor, at, next, target, err));
        } else {
            TRY(read_inside_window(self, tensor, at, next - at, target, err));
        }
    }
    return TNIO_OK;
}

static tnio_status map_small(source *self, const tnio_tensor *tensor, int64_t offset,
                             const void **data, tnio_error **err) {
    SCOPED_ARRAY(char, copy);
    if (!self->small_copy) {
        copy = aligned_alloc(DATA_ALIGNMENT, DATA_ALIGNMENT);
        TRY_MEMORY(copy, err);
        TRY(read_stretches(self, tensor, 0, self->size, copy, err));
        copy =
            atomic_compare_exchange_strong(&self->small_copy, &(char *){NULL}, copy) ? NULL : copy;
    }
    *data = self->small_copy + offset;
    return TNIO_OK;
}

static tnio_status map_packed(void *state, const tnio_tensor *tensor, int64_t offset, int64_t size,
                              int32_t verified, const void **data, tnio_error **err) {
    const source *self = state;
    TRY(source_prepare(state, tensor, err));
    if (self->size < DATA_ALIGNMENT) {
        return map_small(state, tensor, offset, data, err);
    }
    if (self->offset < 0 || self->offset % tnio_tensor_scalar_type(tensor)->swap_unit != 0) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "\"%s\" is chunked or not aligned, so it cannot be mapped; load or read it",
                    self->path);
    }
    const void *mapped = NULL;
    TRY(tnio_input_map(self->shared->input, self->offset, self->size, &mapped, err));
    const char *packed = mapped;
    for (int64_t i = offset / self->stretch; verified && i * self->stretch < offset + size; i++) {
        int64_t start = i * self->stretch;
        if (!self->seen_intact[i]) {
            TRY(verify(self, start, min_i64(start + self->stretch, self->size), packed + start,
                       err));
            self->seen_intact[i] = true;
        }
    }
    *data = packed + offset;
    return TNIO_OK;
}

/* ---- A dataset for each block ---------------------------------------------------------------- */

static tnio_status check_shape(const tnio_tensor *tensor, int64_t block, const h5_array *array,
                               int64_t room, tnio_error **err) {
    h5_array expected = *array;
    if (tnio_tensor_has_plugins(tensor)) {
        TRY(native_block_array(tensor, block, &expected, err));
    }
    if (array->count == 0 || array->count * array->element_size > room ||
        array->rank != expected.rank ||
        memcmp(array->shape, expected.shape, sizeof array->shape) != 0) {
        return FAIL(err, TNIO_ERR_CORRUPT, "it does not have the described shape");
    }
    return TNIO_OK;
}

/* The block's dataset, which may have at most `room` bytes. */
static tnio_status open_block(const source *self, const tnio_tensor *tensor, int64_t block,
                              int64_t room, hid_t *dataset, h5_array *array, tnio_error **err) {
    SCOPED_BUFFER(path);
    TRY_MEMORY(buffer_printf(&path, "%s/%" PRId64, self->path, block), err);
    TRY(native_open_numbers(self->shared->file, path.data, tensor, dataset, array, err));
    TRY_AT(check_shape(tensor, block, array, room, err), err, "\"%s\"", buffer_text(&path));
    return TNIO_OK;
}

static tnio_status read_row_major(const source *self, const tnio_tensor *tensor, int64_t block,
                                  int64_t room, h5_array *array, void *data, tnio_error **err) {
    if (self->block_offsets) {
        TRY(native_block_array(tensor, block, array, err));
        return tnio_input_read(self->shared->input, self->block_offsets[block], data, room, err);
    }
    H5_SESSION();
    SCOPED_ID(dataset);
    TRY(open_block(self, tensor, block, room, &dataset, array, err));
    return read_rows(self->shared->file, dataset, array, 0, array->rank ? array->shape[0] : 1, data,
                     err);
}

/* Reads a block of at most `*size` bytes into the tensor's order, and gives its size. */
static tnio_status read_dataset(const source *self, const tnio_tensor *tensor, int64_t block,
                                int64_t *size, void *data, tnio_error **err) {
    SCOPED_ARRAY(char, row_major);
    h5_array array = {0};
    TRY(read_row_major(self, tensor, block, *size, &array, data, err));
    *size = array.count * array.element_size;
    if (!is_intact(self, block, data, *size)) {
        return FAIL(err, TNIO_ERR_CHECKSUM, "\"%s/%" PRId64 "\" does not match its checksum",
                    self->path, block);
    }
    if (array.rank > 1 && tnio_tensor_order(tensor) == TNIO_COLUMN_MAJOR) {
        row_major = copy_array(data, *size, 1);
        TRY_MEMORY(row_major, err);
        tnio_block_reorder(array.rank, array.shape, array.element_size, TNIO_ROW_MAJOR, row_major,
                           data);
    }
    return TNIO_OK;
}

static tnio_status read_block(void *state, const tnio_tensor *tensor, int64_t block, int64_t size,
                              void *data, tnio_error **err) {
    TRY(source_prepare(state, tensor, err));
    return read_dataset(state, tensor, block, &size, data, err);
}

/* Without its plugins a tensor does not know its blocks, so the datasets say how large they are. */
static tnio_status read_all_blocks(void *state, const tnio_tensor *tensor, int64_t offset,
                                   int64_t size, void *data, tnio_error **err) {
    const source *self = state;
    TRY(source_prepare(state, tensor, err));
    for (int64_t block = 0; block < self->num_checksums; block++) {
        int64_t part = size - offset;
        TRY(read_dataset(self, tensor, block, &part, (char *)data + offset, err));
        offset += part;
    }
    return offset == size
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT, "\"%s\" has fewer numbers than described", self->path);
}

/* ---- Locations, for a reader in another process ---------------------------------------------- */

static tnio_status put_checksums(const source *self, tnio_value *location, tnio_error **err) {
    put_text(location, "path", self->path, err);
    put_int(location, "seed", (int64_t)self->seed, err);
    return put_ints(location, "checksums", self->num_checksums, self->checksums, err);
}

static tnio_status locate_packed(void *state, const tnio_tensor *tensor, tnio_value *location,
                                 tnio_error **err) {
    const source *self = state;
    TRY(source_prepare(state, tensor, err));
    if (self->offset < 0 && self->size > 0) {
        return TNIO_OK;
    }
    put_int(location, "offset", max_i64(self->offset, 0), err);
    return put_checksums(self, location, err);
}

static tnio_status locate_blocks(void *state, const tnio_tensor *tensor, tnio_value *location,
                                 tnio_error **err) {
    H5_SESSION();
    const source *self = state;
    TRY(source_prepare(state, tensor, err));
    SCOPED_ID(group);
    TRY(h5_open(self->shared->file, h5_file_id(self->shared->file), self->path, &group, err));
    tnio_value *offsets = put_list(location, "blocks", err);
    for (int64_t block = 0; block < self->num_checksums; block++) {
        SCOPED_ID(dataset);
        h5_array array = {0};
        if (native_peek_numbers(self->shared, group, h5_item(block).text, tensor, &array)) {
            TRY(check_shape(tensor, block, &array, INT64_MAX, err));
        } else {
            TRY(open_block(self, tensor, block, INT64_MAX, &dataset, &array, err));
            h5_learn(self->shared->file, &self->shared->templates, dataset, &array);
        }
        if (array.offset < 0) {
            return tnio_value_set_null(location, err);
        }
        TRY(tnio_value_set_int(tnio_value_push(offsets, err), array.offset, err));
    }
    return put_checksums(self, location, err);
}

/* ---- Attaching ------------------------------------------------------------------------------- */

enum { FLAGS = TNIO_READER_LITTLE_ENDIAN | TNIO_READER_LOCATES_SLOWLY | TNIO_READER_THREADED };

static const tnio_reader packed_reader = {.struct_size = sizeof(tnio_reader),
                                          .flags = FLAGS,
                                          .read = read_packed,
                                          .map = map_packed,
                                          .release = release_source,
                                          .locate = locate_packed};
static const tnio_reader block_reader = {.struct_size = sizeof(tnio_reader),
                                         .flags = FLAGS,
                                         .read_block = read_block,
                                         .release = release_source,
                                         .locate = locate_blocks};
static const tnio_reader blind_reader = {.struct_size = sizeof(tnio_reader),
                                         .flags = TNIO_READER_LITTLE_ENDIAN | TNIO_READER_WHOLE,
                                         .read = read_all_blocks,
                                         .release = release_source};

tnio_status store_attach(store *self, const stored_tensor *stored, tnio_tensor *tensor,
                         tnio_error **err) {
    source *added = malloc(sizeof *added);
    TRY_MEMORY(added, err);
    atomic_fetch_add(&self->references, 1);
    *added = (source){.shared = self,
                      .number = self->num_sources++,
                      .seed = stored->seed,
                      .is_packed = stored->packed,
                      .num_checksums = tnio_tensor_num_blocks(tensor)};
    const tnio_reader *by_blocks = tnio_tensor_has_plugins(tensor) ? &block_reader : &blind_reader;
    source_fill_stored(added, stored, tensor, err);
    return tnio_tensor_set_reader(tensor, stored->packed ? &packed_reader : by_blocks, added, err);
}

tnio_status native_attach(tnio_input *input, const tnio_value *location, tnio_tensor *tensor,
                          tnio_error **err) {
    source *added = allocate_array(1, sizeof *added);
    TRY_MEMORY(added, err);
    added->shared = store_new(NULL, input);
    added->is_prepared = true;
    source_fill_located(added, location, tensor, err);
    return tnio_tensor_set_reader(tensor, added->block_offsets ? &block_reader : &packed_reader,
                                  added, err);
}
