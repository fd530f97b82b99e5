/* Finds out where a tensor's numbers lie, and checks the datasets beside them. */
#include "plugins/formats/hdf5/native/source.h"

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
        for (int i = 0; i < NUM_WINDOWS; i++) {
            free(self->windows[i]);
        }
        free(self->templates.items);
        free(self);
    }
}

/* ---- From the file --------------------------------------------------------------------------- */

/* Reads a member without opening it, if it is like an earlier one and holds `count` integers of
 * one of the types that we write. Otherwise `*out` stays NULL. */
static tnio_status read_quickly(store *self, hid_t group, const char *name,
                                const char *const *codes, int64_t count, h5_array *array,
                                int64_t **out, tnio_error **err) {
    if (!h5_peek(self->file, &self->templates, group, name, array) || array->count != count ||
        !is_one_of(array->code, codes)) {
        return TNIO_OK;
    }
    SCOPED_ARRAY(int64_t, integers);
    TRY_ALLOCATE(integers, count, err);
    TRY(h5_file_read(self->file, array->offset, count * array->element_size, integers, err));
    for (int64_t i = count; array->element_size == sizeof(int32_t) && i-- > 0;) {
        int32_t narrow = 0;
        memcpy(&narrow, (const char *)integers + i * array->element_size, sizeof narrow);
        integers[i] = narrow;
    }
    *out = TAKE(integers);
    return TNIO_OK;
}

static tnio_status open_member(store *self, hid_t group, const char *name, hid_t *dataset,
                               h5_array *array, tnio_error **err) {
    TRY(h5_open(self->file, group, name, dataset, err));
    TRY_AT(h5_inspect(self->file, *dataset, array, err), err, "\"%s\"", name);
    h5_learn(self->file, &self->templates, *dataset, array);
    return TNIO_OK;
}

static tnio_status check_part(store *self, hid_t group, const table_part *part, tnio_error **err) {
    SCOPED_ARRAY(int64_t, stored);
    h5_array array;
    TRY(read_quickly(self, group, part->name, NAMES("i4", "i8"), part->shape[0] * part->shape[1],
                     &array, &stored, err));
    if (!stored) {
        SCOPED_ID(dataset);
        TRY(open_member(self, group, part->name, &dataset, &array, err));
        TRY_AT(h5_dataset_integers(self->file, dataset, &array, &stored, err), err, "\"%s\"",
               part->name);
    }
    if (array.rank != part->rank || array.shape[0] != part->shape[0] ||
        array.count != part->shape[0] * part->shape[1]) {
        return FAIL(err, TNIO_ERR_CORRUPT, "the block table's \"%s\" has the wrong shape",
                    part->name);
    }
    for (int64_t i = 0; i < array.count; i++) {
        if (stored[i] != part->values[i]) {
            return FAIL(err, TNIO_ERR_CORRUPT,
                        "the block table's \"%s\" has %" PRId64 " in row %" PRId64
                        ", where the description gives %" PRId64,
                        part->name, stored[i], i / part->shape[1], part->values[i]);
        }
    }
    return TNIO_OK;
}

static tnio_status count_offsets(store *self, hid_t group, int64_t num_blocks, tnio_error **err) {
    SCOPED_ID(offsets);
    h5_array array;
    TRY(open_member(self, group, OFFSETS_NAME, &offsets, &array, err));
    return array.count - 1 == num_blocks ? TNIO_OK
                                         : FAIL(err, TNIO_ERR_CORRUPT,
                                                "the block table's \"" OFFSETS_NAME
                                                "\" is not for the %" PRId64 " blocks described",
                                                num_blocks);
}

static tnio_status check_table(store *self, hid_t group, const tnio_tensor *tensor,
                               tnio_error **err) {
    bool has_plugins = tnio_tensor_has_plugins(tensor);
    int64_t num_blocks = tnio_tensor_num_blocks(tensor);
    /* No table is built for more blocks than the file has offsets. */
    if (!has_plugins || num_blocks > h5_file_size(self->file) / (int64_t)sizeof(int64_t)) {
        TRY(count_offsets(self, group, num_blocks, err));
    }
    if (!has_plugins) {
        return TNIO_OK;
    }
    SCOPED_TABLE(table);
    TRY(block_table_fill(&table, tensor, err));
    for (int i = 0; i < TABLE_PARTS; i++) {
        TRY(check_part(self, group, &table.parts[i], err));
    }
    return TNIO_OK;
}

static tnio_status read_checksums(source *self, hid_t group, tnio_error **err) {
    SCOPED_ID(dataset);
    h5_array array;
    free(TAKE(self->checksums)); /* of an attempt that failed */
    TRY(read_quickly(self->shared, group, CHECKSUMS_NAME, NAMES("u8"), self->num_checksums, &array,
                     &self->checksums, err));
    if (self->checksums) {
        return TNIO_OK;
    }
    TRY(open_member(self->shared, group, CHECKSUMS_NAME, &dataset, &array, err));
    if (array.count != self->num_checksums || strcmp(array.code, "u8") != 0) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "\"" CHECKSUMS_NAME "\": it must have %" PRId64 " unsigned 64-bit integers",
                    self->num_checksums);
    }
    TRY_ALLOCATE(self->checksums, array.count, err);
    TRY_AT(h5_read_all(self->shared->file, dataset, &array, "u8", self->checksums, err), err,
           "\"" CHECKSUMS_NAME "\"");
    return TNIO_OK;
}

tnio_status native_open_numbers(const h5_file *file, const char *path, const tnio_tensor *tensor,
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

bool native_peek_numbers(const store *shared, hid_t parent, const char *name,
                         const tnio_tensor *tensor, h5_array *array) {
    const tnio_scalar_type *scalar = tnio_tensor_scalar_type(tensor);
    return scalar && h5_peek(shared->file, &shared->templates, parent, name, array) &&
           *array->code && same_text(array->code, scalar->alias) &&
           array->element_size == scalar->size;
}

tnio_status source_open_packed(const source *self, const tnio_tensor *tensor, hid_t *dataset,
                               h5_array *array, tnio_error **err) {
    TRY(native_open_numbers(self->shared->file, self->path, tensor, dataset, array, err));
    int64_t count = self->size / self->element_size;
    return array->rank == 1 && array->count == count
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT,
                      "\"%s\" is not a vector of the described %" PRId64 " elements", self->path,
                      count);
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

static tnio_status find_packed(source *self, hid_t group, const tnio_tensor *tensor,
                               tnio_error **err) {
    SCOPED_ID(dataset);
    SCOPED_ID(creation);
    h5_array array;
    if (!native_peek_numbers(self->shared, group, DATA_NAME, tensor, &array) || array.rank != 1 ||
        array.count != self->size / self->element_size) {
        TRY(source_open_packed(self, tensor, &dataset, &array, err));
        h5_learn(self->shared->file, &self->shared->templates, dataset, &array);
    }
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

static tnio_status check_group(source *self, const char *path, const tnio_tensor *tensor,
                               tnio_error **err) {
    const h5_file *file = self->shared->file;
    SCOPED_ID(group);
    TRY(h5_open(file, h5_file_id(file), path, &group, err));
    TRY(check_table(self->shared, group, tensor, err));
    if (self->is_packed) {
        TRY(find_packed(self, group, tensor, err));
    }
    return read_checksums(self, group, err);
}

static tnio_status prepare(source *self, const tnio_tensor *tensor, tnio_error **err) {
    H5_SESSION();
    SCOPED_BUFFER(group);
    if (!self->is_prepared) {
        TRY_MEMORY(buffer_append(&group, self->path, strrchr(self->path, '/') - self->path), err);
        TRY_AT(check_group(self, group.data, tensor, err), err, "%s", buffer_text(&group));
        self->is_prepared = true;
    }
    return TNIO_OK;
}

tnio_status source_prepare(source *self, const tnio_tensor *tensor, tnio_error **err) {
    return self->is_prepared ? TNIO_OK : prepare(self, tensor, err);
}

tnio_status source_fill_stored(source *self, const stored_tensor *stored, const tnio_tensor *tensor,
                               tnio_error **err) {
    SCOPED_BUFFER(path);
    buffer_printf(&path, "%s/%s", stored->path, stored->packed ? DATA_NAME : BLOCKS_NAME);
    self->path = buffer_take(&path);
    TRY_MEMORY(self->path, err);
    if (stored->packed) {
        TRY(measure_packed(self, tensor, err));
    }
    return stored->checks_now ? source_prepare(self, tensor, err) : TNIO_OK;
}

/* ---- From a location that a helper gave ------------------------------------------------------ */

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

tnio_status source_fill_located(source *self, const tnio_value *location, const tnio_tensor *tensor,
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
