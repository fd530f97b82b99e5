/* Numbers are fetched outside sessions, since that may run the host's code or take long. */
#include "plugins/formats/hdf5/native/saving.h"
#include "support/hash.h"
#include "support/manifest.h"

enum { LONGEST_COPIED = 1 << 14 }; /* integers of a table */

/* One tensor on its way into its group. */
typedef struct sink {
    const writer *out;
    hid_t group, type, dataset;
    uint64_t seed;
} sink;

static void sink_clear(sink *self) {
    h5_release(&self->dataset);
    h5_release(&self->type);
    h5_release(&self->group);
}

#define SCOPED_SINK(name)                                                                          \
    __attribute__((cleanup(sink_clear)))                                                           \
    sink name = {.group = H5I_INVALID_HID, .type = H5I_INVALID_HID, .dataset = H5I_INVALID_HID}

/* `*position` is that of its space in the file, or 0 if it is compressed or empty. Needs a session.
 */
static tnio_status create_placed(const sink *self, const char *name, hid_t type,
                                 const h5_array *array, hid_t *out, int64_t *position,
                                 tnio_error **err) {
    TRY(h5_create_dataset(&self->out->h5, self->group, name, type, array, out, err));
    haddr_t offset = H5Dget_offset(*out);
    *position = offset == HADDR_UNDEF ? 0 : (int64_t)offset;
    return TNIO_OK;
}

/* ---- The packed layout ----------------------------------------------------------------------- */

static tnio_status hash_stretch(const tnio_extent *record, int64_t chunk, int64_t count,
                                const void *const *parts, const int64_t *sizes, uint64_t *out,
                                tnio_error **err) {
    (void)err;
    *out = hash_parts(count, parts, sizes, record->tag + (uint64_t)chunk);
    return TNIO_OK;
}

static tnio_status create_vector(const sink *self, const char *name, hid_t type, int64_t count,
                                 hid_t *out, int64_t *position, tnio_error **err) {
    H5_SESSION();
    h5_array array = {
        .rank = 1, .shape = {count}, .count = count, .element_size = (int64_t)H5Tget_size(type)};
    return create_placed(self, name, type, &array, out, position, err);
}

static tnio_status create_checksums(const sink *self, tnio_extent *record, tnio_error **err) {
    H5_SESSION();
    SCOPED_ID(dataset);
    int64_t count = (record->size + record->chunk_size - 1) / record->chunk_size;
    return create_vector(self, CHECKSUMS_NAME, H5T_STD_U64LE, count, &dataset,
                         &record->checksums_position, err);
}

/* The numbers go straight into the space that libhdf5 has set aside, while it does the next. */
static tnio_status write_packed(sink *self, const tnio_tensor *tensor, tnio_extents *records,
                                tnio_error **err) {
    int64_t element_size = tnio_tensor_scalar_size(tensor);
    tnio_extent record = {.struct_size = sizeof record,
                          .tensor = tensor,
                          .size = tnio_tensor_size(tensor),
                          .chunk_size = native_stretch(element_size),
                          .tag = self->seed};
    TRY(create_vector(self, DATA_NAME, self->type, record.size / element_size, &self->dataset,
                      &record.position, err));
    TRY(create_checksums(self, &record, err));
    return tnio_extents_add(records, &record, err);
}

/* ---- A dataset for each block ---------------------------------------------------------------- */

static tnio_status write_block(const sink *self, int64_t block, const h5_array *array,
                               const void *data, tnio_error **err) {
    H5_SESSION();
    char name[48];
    (void)snprintf(name, sizeof name, BLOCKS_NAME "/%" PRId64, block);
    return h5_write_dataset(&self->out->h5, self->group, name, self->type, self->type, array, data,
                            NULL, err);
}

static tnio_status create_blocks(const sink *self, tnio_error **err) {
    H5_SESSION();
    SCOPED_ID(blocks);
    return h5_create_group(&self->out->h5, self->group, BLOCKS_NAME, &blocks, err);
}

static tnio_status write_blocks(const sink *self, const tnio_tensor *tensor, tnio_error **err) {
    SCOPED(tensor, fetched);
    SCOPED_BUFFER(bytes);
    SCOPED_BUFFER(checksums);
    TRY(create_blocks(self, err));
    TRY(tnio_tensor_fetch(tensor, &fetched, err));
    int32_t order = tnio_tensor_rank(tensor) > H5S_MAX_RANK ? TNIO_STORED_ORDER : TNIO_ROW_MAJOR;
    for (int64_t block = 0; block < tnio_tensor_num_blocks(tensor); block++) {
        h5_array array;
        TRY(native_block_array(tensor, block, &array, err));
        buffer_truncate(&bytes, 0);
        TRY_MEMORY(buffer_extend(&bytes, array.count * array.element_size), err);
        TRY(tnio_tensor_read_block(fetched, block, order, bytes.data, bytes.size, err));
        if (!HOST_IS_LITTLE_ENDIAN) {
            swap_bytes(bytes.data, bytes.size, tnio_tensor_scalar_type(tensor)->swap_unit);
        }
        uint64_t checksum = hash_bytes(bytes.data, bytes.size, self->seed + (uint64_t)block);
        buffer_append(&checksums, &checksum, sizeof checksum);
        TRY(write_block(self, block, &array, bytes.data, err));
        TRY(h5_writer_advance(&self->out->h5, bytes.size, err));
    }
    return writer_checksums(self->out, self->group, &checksums, err);
}

/* ---- Tensors and the document ---------------------------------------------------------------- */

static bool fits_32_bits(const table_part *part) {
    bool fits = true;
    for (int64_t i = 0; i < part->shape[0] * part->shape[1]; i++) {
        fits &= part->values[i] >= INT32_MIN && part->values[i] <= INT32_MAX;
    }
    return fits;
}

/* `*position` is that of its space in the file, which is left to fill, or else 0. */
static tnio_status create_part(const sink *self, const table_part *part, int width,
                               int64_t *position, tnio_error **err) {
    H5_SESSION();
    SCOPED_ID(dataset);
    hid_t type = width == sizeof(int32_t) ? H5T_STD_I32LE : H5T_STD_I64LE;
    /* A record spares this thread a call, and costs it a copy. */
    if (self->out->h5.compress || part->shape[0] * part->shape[1] > LONGEST_COPIED) {
        return writer_integers(self->out, self->group, part, type, err);
    }
    h5_array array = {.rank = part->rank,
                      .shape = {part->shape[0], part->shape[1]},
                      .count = part->shape[0] * part->shape[1],
                      .element_size = width};
    return create_placed(self, part->name, type, &array, &dataset, position, err);
}

static tnio_status write_part(const sink *self, const table_part *part, int width,
                              tnio_extents *records, tnio_error **err) {
    SCOPED_BUFFER(bytes);
    int64_t position = 0;
    int64_t count = part->shape[0] * part->shape[1];
    TRY(create_part(self, part, width, &position, err));
    if (position == 0) {
        return TNIO_OK;
    }
    char *stored = buffer_extend(&bytes, count * width);
    TRY_MEMORY(stored, err);
    for (int64_t i = 0; i < count; i++) {
        store_le(stored + i * width, (uint64_t)part->values[i], width);
    }
    tnio_extent record = {.struct_size = sizeof record,
                          .position = position + bytes.size,
                          .head = stored,
                          .head_size = bytes.size};
    return tnio_extents_add(records, &record, err);
}

static tnio_status write_table(const sink *self, const tnio_tensor *tensor, tnio_extents *records,
                               tnio_error **err) {
    SCOPED_TABLE(table);
    TRY(block_table_fill(&table, tensor, err));
    for (int i = 0; i < TABLE_PARTS; i++) {
        bool is_narrow = i != TABLE_OFFSETS && fits_32_bits(&table.parts[i]);
        TRY(write_part(self, &table.parts[i], is_narrow ? sizeof(int32_t) : sizeof(int64_t),
                       records, err));
    }
    return TNIO_OK;
}

/* The tensors of one document. */
typedef struct contents {
    const writer *out;
    tnio_tensor *const *tensors;
    const tnio_value *groups; /* the path of each */
    uint64_t checksum;        /* of the description */
    tnio_extents *records;
} contents;

static tnio_status create_group(sink *self, const tnio_tensor *tensor, const char *path,
                                tnio_error **err) {
    H5_SESSION();
    TRY(writer_group(self->out, path, &self->group, err));
    self->type = native_type(native_code(tensor), tnio_tensor_scalar_size(tensor));
    return TNIO_OK;
}

static tnio_status begin_tensor(const contents *all, int64_t index, sink *self, tnio_error **err) {
    const tnio_tensor *tensor = all->tensors[index];
    self->out = all->out;
    self->seed = native_seed(all->checksum, index);
    TRY(tnio_tensor_check_plugins(tensor, err));
    TRY(create_group(self, tensor, tnio_value_text(tnio_value_at(all->groups, index)), err));
    return write_table(self, tensor, all->records, err);
}

static tnio_status write_tensor(const contents *all, int64_t index, tnio_error **err) {
    SCOPED_SINK(self);
    TRY(begin_tensor(all, index, &self, err));
    if (all->out->packed) {
        TRY(write_packed(&self, all->tensors[index], all->records, err));
    } else {
        TRY(write_blocks(&self, all->tensors[index], err));
    }
    return h5_writer_advance(&all->out->h5, 0, err);
}

static tnio_status create_compressed(void *user, int64_t index, hid_t *group, hid_t *dataset,
                                     tnio_error **err) {
    const contents *all = user;
    const tnio_tensor *tensor = all->tensors[index];
    SCOPED_SINK(self);
    TRY(begin_tensor(all, index, &self, err));
    TRY(create_vector(&self, DATA_NAME, self.type,
                      tnio_tensor_size(tensor) / tnio_tensor_scalar_size(tensor), dataset,
                      &(int64_t){0}, err));
    *group = self.group;
    self.group = H5I_INVALID_HID;
    return TNIO_OK;
}

static tnio_status add_tensor(contents *all, int64_t index, tnio_tasks *compressing,
                              tnio_error **err) {
    const tnio_tensor *tensor = all->tensors[index];
    if (all->out->packed && all->out->h5.compress &&
        tnio_tensor_size(tensor) >= WORTH_COMPRESSING) {
        compressed_vector vector = {tensor, native_seed(all->checksum, index), create_compressed,
                                    all, index};
        return add_compressed(compressing, all->out, vector, err);
    }
    TRY(tnio_tasks_wait(compressing, err));
    return write_tensor(all, index, err);
}

static tnio_status write_tensors(contents all, tnio_output *output, tnio_error **err) {
    static const tnio_extent_hasher stretches = {.struct_size = sizeof stretches,
                                                 .hash = hash_stretch};
    int64_t total = 0;
    for (int64_t i = 0; i < tnio_value_count(all.groups); i++) {
        total += min_i64(tnio_tensor_size(all.tensors[i]), INT64_MAX - total);
    }
    if (!all.out->h5.compress) {
        TRY(tnio_output_reserve(output, total, err));
    }
    tnio_tasks *compressing = NULL;
    tnio_extents_new(output, &stretches, &all.records, err);
    tnio_tasks_new(all.out->h5.job, &compressing, err);
    for (int64_t i = 0; !*err && i < tnio_value_count(all.groups); i++) {
        add_tensor(&all, i, compressing, err);
    }
    tnio_tasks_end(compressing, err);
    return tnio_extents_end(all.records, err);
}

static tnio_status write_description(const writer *out, const char *text, uint64_t checksum,
                                     tnio_error **err) {
    H5_SESSION();
    SCOPED_ID(dataset);
    int64_t size = (int64_t)strlen(text);
    TRY(h5_write_numbers(&out->h5, out->home, DESCRIPTION_NAME, "u1", 1, &size, text, &dataset,
                         err));
    return h5_set_attribute(&out->h5, dataset, DESCRIPTION_CHECKSUM, H5T_STD_U64LE,
                            H5T_NATIVE_UINT64, -1, &checksum, err);
}

/* A chain or network without tensors has its group too. */
static tnio_status create_objects(const writer *out, const tnio_document *document,
                                  tnio_error **err) {
    H5_SESSION();
    for (int64_t i = 0; i < tnio_document_num_objects(document); i++) {
        SCOPED_BUFFER(path);
        SCOPED_ID(group);
        buffer_append_text(&path, OBJECTS_NAME);
        TRY_MEMORY(native_append_path(&path, tnio_document_path(document, i)), err);
        TRY(writer_group(out, path.data, &group, err));
    }
    return TNIO_OK;
}

/* Chains do not count, since their files keep their bytes. */
static bool has_many_nodes(const tnio_document *document) {
    enum { MANY = 512 };
    int64_t count = 0;
    for (int64_t i = 0; i < tnio_document_num_objects(document); i++) {
        count += tnio_network_num_nodes(tnio_document_network_at(document, i));
    }
    return count >= MANY;
}

tnio_status native_save(tnio_job *job, const tnio_document *document, tnio_output *output,
                        tnio_error **err) {
    SCOPED(value, description);
    SCOPED(value, groups);
    SCOPED_ARRAY(char, text);
    SCOPED_ARRAY(tnio_tensor *, tensors);
    int64_t count = 0;
    TRY(tnio_document_describe(document, &description, err));
    TRY(put_text(description, LAYOUT_KEY, tnio_job_option(job, LAYOUT_KEY), err));
    TRY(tnio_document_list_tensors(document, &tensors, &count, err));
    for (int64_t i = 0; i < count; i++) {
        if (same_text(tnio_tensor_scalar(tensors[i]), "bool")) {
            TRY(put_bool(description, ENUMS_KEY, true, err));
        }
    }
    TRY(print_manifest(tnio_job_context(job), description, INT64_MAX, &text, err));
    TRY(native_tensor_groups(description, &groups, err));
    if (tnio_value_count(groups) != count) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "hdf5 has no layout for one of these objects");
    }
    uint64_t checksum = hash_bytes(text, (int64_t)strlen(text), 0);

    __attribute__((cleanup(writer_clear))) writer out = {0};
    TRY(writer_begin(&out, job, output, has_many_nodes(document), err));
    TRY(write_description(&out, text, checksum, err));
    TRY(create_objects(&out, document, err));
    TRY(write_tensors((contents){&out, tensors, groups, checksum, NULL}, output, err));
    return writer_finish(&out, err);
}
