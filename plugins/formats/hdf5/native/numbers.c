/* Readers that verify the numbers of a document's tensors. */
#include <stdatomic.h>

#include "plugins/formats/hdf5/native/reading.h"
#include "support/hash.h"

/* Stretches that are read at once, and hashed while they are in the processor's cache. */
enum { STRETCHES_PER_READ = 4 };

/* Verified bytes of a packed tensor, kept because only a part of them was asked for. */
typedef struct window {
    int64_t source, start;
    char bytes[];
} window;

struct store {
    atomic_long references;
    h5_file *file;
    tnio_input *input;
    int64_t num_sources;
    _Atomic(window *) last; /* NULL while a thread is using it */
};

typedef struct source {
    store *shared;
    int64_t number;
    char *path; /* of the packed dataset, or of the group of blocks */
    uint64_t seed;
    int64_t *checksums; /* unsigned, but signed in a location */
    int64_t num_checksums;
    int64_t *block_offsets; /* in the file, where a helper has located the blocks */

    /* The rest is for the packed layout. */
    int64_t size, element_size, stretch;
    int64_t offset;             /* in the file, or -1 if libhdf5 must read it */
    int64_t window_size;        /* whole stretches, and no less than libhdf5 decompresses at once */
    atomic_bool *seen_intact;   /* for each stretch, in the mapping */
    _Atomic(char *) small_copy; /* replaces the mapping if the tensor is too small to be aligned */
} source;

store *store_new(h5_file *file, tnio_input *input) {
    store *self = allocate_array(1, sizeof *self);
    if (self) {
        self->references = 1;
        self->file = file ? h5_file_retain(file) : NULL;
        self->input = tnio_input_retain(input);
    }
    return self;
}

void store_release(store *self) {
    if (self && atomic_fetch_sub(&self->references, 1) == 1) {
        h5_file_release(self->file);
        tnio_input_free(self->input);
        free(self->last);
        free(self);
    }
}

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
    return XXH3_64bits_withSeed(bytes, (size_t)size, self->seed + (uint64_t)index) ==
           (uint64_t)self->checksums[index];
}

/* Opens and inspects a dataset that must have the tensor's scalar type. */
static tnio_status open_numbers(const h5_file *file, const char *path, const tnio_tensor *tensor,
                                hid_t *dataset, h5_array *array, tnio_error **err) {
    TRY(h5_open(file, h5_file_id(file), path, dataset, err));
    TRY_AT(h5_inspect(file, *dataset, array, err), err, "\"%s\"", path);
    SCOPED_ID(type);
    type = H5Dget_type(*dataset);
    if (array->element_size != tnio_tensor_scalar_size(tensor) ||
        (!*array->code && H5Tget_class(type) != H5T_OPAQUE) ||
        (tnio_tensor_scalar_type(tensor) && strcmp(array->code, native_code(tensor)) != 0)) {
        return FAIL(err, TNIO_ERR_CORRUPT, "\"%s\" does not have the described type, %s", path,
                    tnio_tensor_scalar(tensor));
    }
    return TNIO_OK;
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

static tnio_status open_packed(const source *self, const tnio_tensor *tensor, hid_t *dataset,
                               h5_array *array, tnio_error **err) {
    TRY(open_numbers(self->shared->file, self->path, tensor, dataset, array, err));
    int64_t count = self->size / self->element_size;
    return array->rank == 1 && array->count == count
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT,
                      "\"%s\" is not a vector of the described %" PRId64 " elements", self->path,
                      count);
}

static tnio_status read_with_libhdf5(const source *self, const tnio_tensor *tensor, int64_t start,
                                     int64_t end, char *target, tnio_error **err) {
    H5_SESSION();
    SCOPED_ID(dataset);
    h5_array array;
    TRY(open_packed(self, tensor, &dataset, &array, err));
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

static tnio_status read_inside_window(const source *self, const tnio_tensor *tensor, int64_t offset,
                                      int64_t size, char *target, tnio_error **err) {
    int64_t start = offset - offset % self->window_size;
    SCOPED_ARRAY(window, kept);
    kept = atomic_exchange(&self->shared->last, NULL);
    if (!kept || kept->source != self->number || kept->start != start) {
        int64_t length = min_i64(self->window_size, self->size - start);
        free(kept);
        kept = malloc(sizeof *kept + (size_t)length);
        TRY_MEMORY(kept, err);
        *kept = (window){.source = self->number, .start = start};
        TRY(read_stretches(self, tensor, start, start + length, kept->bytes, err));
    }
    memcpy(target, kept->bytes + (offset - start), (size_t)size);
    kept = atomic_exchange(&self->shared->last, kept);
    return TNIO_OK;
}

static tnio_status read_packed(void *state, const tnio_tensor *tensor, int64_t offset, int64_t size,
                               void *data, tnio_error **err) {
    const source *self = state;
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

static int64_t stretches_in(const source *self, int64_t size) {
    return size / self->stretch + (size % self->stretch != 0);
}

static tnio_status measure_packed(source *self, const tnio_tensor *tensor, tnio_error **err) {
    self->size = tnio_tensor_size(tensor);
    self->element_size = tnio_tensor_scalar_size(tensor);
    self->window_size = self->stretch = native_stretch(self->element_size);
    self->num_checksums = stretches_in(self, self->size);
    self->seen_intact = allocate_array(self->num_checksums, sizeof *self->seen_intact);
    return self->seen_intact ? TNIO_OK : FAIL_MEMORY(err);
}

static tnio_status find_packed(source *self, const tnio_tensor *tensor, tnio_error **err) {
    SCOPED_ID(dataset);
    SCOPED_ID(creation);
    h5_array array;
    TRY(measure_packed(self, tensor, err));
    TRY(open_packed(self, tensor, &dataset, &array, err));
    hsize_t chunk = 1;
    creation = array.offset < 0 ? H5Dget_create_plist(dataset) : H5I_INVALID_HID;
    if (creation >= 0 && H5Pget_layout(creation) == H5D_CHUNKED) {
        H5_TRY(H5Pget_chunk(creation, 1, &chunk), self->shared->file, err, "cannot read chunks");
    }
    int64_t at_once = max_i64(min_i64((int64_t)chunk, array.count), 1) * self->element_size;
    self->offset = array.offset;
    self->window_size = stretches_in(self, at_once) * self->stretch;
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
    TRY(open_numbers(self->shared->file, path.data, tensor, dataset, array, err));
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
    return read_dataset(state, tensor, block, &size, data, err);
}

/* Without its plugins a tensor does not know its blocks, so the datasets say how large they are. */
static tnio_status read_all_blocks(void *state, const tnio_tensor *tensor, int64_t offset,
                                   int64_t size, void *data, tnio_error **err) {
    const source *self = state;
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
    (void)tensor;
    const source *self = state;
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
    tnio_value *offsets = put_list(location, "blocks", err);
    for (int64_t block = 0; block < self->num_checksums; block++) {
        SCOPED_ID(dataset);
        h5_array array = {0};
        TRY(open_block(self, tensor, block, INT64_MAX, &dataset, &array, err));
        if (array.offset < 0) {
            return tnio_value_set_null(location, err);
        }
        TRY(tnio_value_set_int(tnio_value_push(offsets, err), array.offset, err));
    }
    return put_checksums(self, location, err);
}

/* ---- Attaching ------------------------------------------------------------------------------- */

static const tnio_reader packed_reader = {.struct_size = sizeof(tnio_reader),
                                          .flags = TNIO_READER_LITTLE_ENDIAN,
                                          .read = read_packed,
                                          .map = map_packed,
                                          .release = release_source,
                                          .locate = locate_packed};
static const tnio_reader block_reader = {.struct_size = sizeof(tnio_reader),
                                         .flags =
                                             TNIO_READER_LITTLE_ENDIAN | TNIO_READER_LOCATES_SLOWLY,
                                         .read_block = read_block,
                                         .release = release_source,
                                         .locate = locate_blocks};
static const tnio_reader blind_reader = {.struct_size = sizeof(tnio_reader),
                                         .flags = TNIO_READER_LITTLE_ENDIAN | TNIO_READER_WHOLE,
                                         .read = read_all_blocks,
                                         .release = release_source};

static tnio_status read_checksums(source *self, hid_t dataset, tnio_error **err) {
    h5_array array;
    TRY(h5_inspect(self->shared->file, dataset, &array, err));
    if (array.count != self->num_checksums || strcmp(array.code, "u8") != 0) {
        return FAIL(err, TNIO_ERR_CORRUPT, "it must have %" PRId64 " unsigned 64-bit integers",
                    self->num_checksums);
    }
    TRY_ALLOCATE(self->checksums, array.count, err);
    return h5_read_all(self->shared->file, dataset, &array, "u8", self->checksums, err);
}

static tnio_status fill_source(source *self, const stored_tensor *stored, const tnio_tensor *tensor,
                               tnio_error **err) {
    SCOPED_BUFFER(path);
    SCOPED_ID(dataset);
    buffer_printf(&path, "%s/%s", stored->path, stored->packed ? DATA_NAME : BLOCKS_NAME);
    self->path = buffer_take(&path);
    TRY_MEMORY(self->path, err);
    if (stored->packed) {
        TRY(find_packed(self, tensor, err));
    }
    TRY(h5_open(self->shared->file, stored->group, CHECKSUMS_NAME, &dataset, err));
    TRY_AT(read_checksums(self, dataset, err), err, "\"" CHECKSUMS_NAME "\"");
    return TNIO_OK;
}

tnio_status store_attach(store *self, const stored_tensor *stored, tnio_tensor *tensor,
                         tnio_error **err) {
    source *added = malloc(sizeof *added);
    TRY_MEMORY(added, err);
    atomic_fetch_add(&self->references, 1);
    *added = (source){.shared = self,
                      .number = self->num_sources++,
                      .seed = stored->seed,
                      .num_checksums = stored->num_blocks};
    bool knows_blocks = tnio_tensor_has_plugins(tensor);
    const tnio_reader *by_blocks = knows_blocks ? &block_reader : &blind_reader;
    fill_source(added, stored, tensor, err);
    return tnio_tensor_set_reader(tensor, stored->packed ? &packed_reader : by_blocks, added, err);
}

/* Copies a list that must have `count` integers. The caller frees `*out`. */
static tnio_status copy_integers(const tnio_value *list, int64_t count, int64_t **out,
                                 tnio_error **err) {
    if (tnio_value_count(list) != count) {
        return FAIL(err, TNIO_ERR_CORRUPT, "the places of its numbers make no sense");
    }
    TRY_ALLOCATE(*out, count, err);
    for (int64_t i = 0; i < count; i++) {
        (*out)[i] = tnio_value_int(tnio_value_at(list, i));
    }
    return TNIO_OK;
}

static tnio_status fill_located(source *self, const tnio_value *location, const tnio_tensor *tensor,
                                tnio_error **err) {
    const char *path = text_member(location, "path");
    const tnio_value *blocks = tnio_value_get(location, "blocks");
    self->path = strdup(path ? path : "");
    self->seed = (uint64_t)int_member(location, "seed");
    self->offset =
        min_i64(max_i64(int_member(location, "offset"), 0), INT64_MAX - tnio_tensor_size(tensor));
    TRY_MEMORY(self->shared && self->path, err);
    if (blocks) {
        self->num_checksums = tnio_tensor_num_blocks(tensor);
        TRY(copy_integers(blocks, self->num_checksums, &self->block_offsets, err));
    } else {
        TRY(measure_packed(self, tensor, err));
    }
    return copy_integers(tnio_value_get(location, "checksums"), self->num_checksums,
                         &self->checksums, err);
}

tnio_status native_attach(tnio_input *input, const tnio_value *location, tnio_tensor *tensor,
                          tnio_error **err) {
    source *added = allocate_array(1, sizeof *added);
    TRY_MEMORY(added, err);
    added->shared = store_new(NULL, input);
    fill_located(added, location, tensor, err);
    return tnio_tensor_set_reader(tensor, added->block_offsets ? &block_reader : &packed_reader,
                                  added, err);
}
