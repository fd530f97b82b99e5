/* Numbers are fetched outside sessions, since that may run the host's code or take long. */
#include <errno.h>
#include <fcntl.h>

#include "plugins/formats/hdf5/native/saving.h"
#include "support/hash.h"
#include "support/manifest.h"
#include "support/system/descriptors.h"
#include "support/system/gather.h"

enum { RESERVE_SIZE = 1 << 20, WRITE_BACK_SIZE = 1 << 23 };

/* One tensor on its way into its group. */
typedef struct sink {
    const writer *out;
    hid_t group, type;
    uint64_t seed;
    buffer checksums; /* uint64_t */

    /* The rest is for the packed layout. */
    hid_t dataset;
    h5_array array; /* `offset` is -1 if it is compressed */
    int64_t hashed, written, written_back;
    XXH3_state_t *state;
    gatherer *unwritten; /* one serves all tensors, for its memory */
    buffer chunk;        /* what waits to be compressed */
} sink;

static void sink_clear(sink *self) {
    h5_release(&self->dataset);
    h5_release(&self->type);
    h5_release(&self->group);
    XXH3_freeState(self->state);
    buffer_clear(&self->checksums);
    buffer_clear(&self->chunk);
}

static uint64_t next_seed(const sink *self) {
    return self->seed + (uint64_t)BUFFER_COUNT(&self->checksums, uint64_t);
}

static void add_checksum(sink *self, uint64_t checksum) {
    buffer_append(&self->checksums, &checksum, sizeof checksum);
}

/* ---- The packed layout ----------------------------------------------------------------------- */

static int64_t packed_size(const sink *self) {
    return self->array.count * self->array.element_size;
}

static void hash_bytes(sink *self, const char *data, int64_t size) {
    int64_t stretch = native_stretch(self->array.element_size);
    for (int64_t part = 0; size > 0; data += part, size -= part, self->hashed += part) {
        int64_t before = self->hashed % stretch;
        int64_t lacking = min_i64(stretch - before, packed_size(self) - self->hashed);
        part = min_i64(size, lacking);
        if (before == 0 && part == lacking) {
            add_checksum(self, XXH3_64bits_withSeed(data, (size_t)part, next_seed(self)));
            continue;
        }
        if (before == 0) {
            XXH3_64bits_reset_withSeed(self->state, next_seed(self));
        }
        XXH3_64bits_update(self->state, data, (size_t)part);
        if (part == lacking) {
            add_checksum(self, XXH3_64bits_digest(self->state));
        }
    }
}

/* Writes straight into the space that libhdf5 has set aside, as libhdf5 has no gathered write. */
static tnio_status write_in_place(void *user, int64_t offset, struct iovec *vectors, int64_t count,
                                  tnio_error **err) {
    sink *self = user;
    self->written = offset - self->array.offset;
    for (int64_t i = 0; i < count; i++) {
        self->written += (int64_t)vectors[i].iov_len;
    }
    return write_all_vectors(self->out->h5.fd, offset, vectors, count, NULL, err);
}

/* Lets the disk start early. Only a hint: the final fsync reports any failure. */
static void start_write_back(sink *self) {
    int64_t waiting = self->written - self->written_back;
    bool is_due = waiting >= (self->written == packed_size(self) ? RESERVE_SIZE : WRITE_BACK_SIZE);
    if (is_due && self->out->h5.is_final &&
        strcmp(tnio_job_option(self->out->h5.job, "sync"), "true") == 0) {
        sync_file_range(self->out->h5.fd, self->array.offset + self->written_back, waiting,
                        SYNC_FILE_RANGE_WRITE);
        self->written_back = self->written;
    }
}

static tnio_status write_chunk(sink *self, tnio_error **err) {
    H5_SESSION();
    int64_t element_size = self->array.element_size;
    TRY(h5_write_rows(&self->out->h5, self->dataset, &self->array, self->written / element_size,
                      self->chunk.size / element_size, self->type, self->chunk.data, err));
    self->written += self->chunk.size;
    buffer_truncate(&self->chunk, 0);
    return TNIO_OK;
}

static tnio_status compress_bytes(sink *self, const char *data, int64_t size, tnio_error **err) {
    int64_t element_size = self->array.element_size;
    int64_t chunk_size = max_i64(COMPRESSED_CHUNK_SIZE / element_size, 1) * element_size;
    for (int64_t part = 0; size > 0; data += part, size -= part) {
        int64_t whole = min_i64(chunk_size, packed_size(self) - self->written);
        part = min_i64(size, whole - self->chunk.size);
        TRY_MEMORY(buffer_append(&self->chunk, data, part), err);
        if (self->chunk.size == whole) {
            TRY(write_chunk(self, err));
        }
    }
    return TNIO_OK;
}

static tnio_status take_parts(void *user, int64_t count, const void *const *parts,
                              const int64_t *sizes, tnio_error **err) {
    sink *self = user;
    int64_t before = self->hashed;
    for (int64_t i = 0; i < count; i++) {
        hash_bytes(self, parts[i], sizes[i]);
        if (self->array.offset < 0) {
            TRY(compress_bytes(self, parts[i], sizes[i], err));
        }
    }
    if (self->array.offset >= 0) {
        TRY(gather_parts(self->unwritten, count, parts, sizes, self->hashed - before,
                         write_in_place, self, err));
        if (self->hashed == packed_size(self)) {
            TRY(gather_flush(self->unwritten, write_in_place, self, err));
        }
        start_write_back(self);
    }
    return h5_writer_advance(&self->out->h5, self->hashed - before, err);
}

static tnio_status create_packed(sink *self, tnio_error **err) {
    H5_SESSION();
    TRY(h5_create_dataset(&self->out->h5, self->group, DATA_NAME, self->type, &self->array,
                          &self->dataset, err));
    haddr_t offset = H5Dget_offset(self->dataset);
    self->array.offset = offset == HADDR_UNDEF ? -1 : (int64_t)offset;
    self->unwritten->offset = self->array.offset;
    return TNIO_OK;
}

static tnio_status write_packed(sink *self, const tnio_tensor *tensor, tnio_error **err) {
    int64_t element_size = tnio_tensor_scalar_size(tensor);
    int64_t count = tnio_tensor_size(tensor) / element_size;
    self->array =
        (h5_array){.rank = 1, .shape = {count}, .count = count, .element_size = element_size};
    self->state = XXH3_createState();
    TRY_MEMORY(self->state, err);
    TRY(create_packed(self, err));
    if (self->array.offset >= 0 && packed_size(self) >= RESERVE_SIZE) {
        /* Only for speed: the writes report a full disk. */
        (void)fallocate(self->out->h5.fd, 0, self->array.offset, packed_size(self));
    }
    return tnio_tensor_stream(tensor, take_parts, self, err);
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

static tnio_status write_blocks(sink *self, const tnio_tensor *tensor, tnio_error **err) {
    SCOPED(tensor, fetched);
    SCOPED_BUFFER(bytes);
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
        add_checksum(self, XXH3_64bits_withSeed(bytes.data, (size_t)bytes.size, next_seed(self)));
        TRY(write_block(self, block, &array, bytes.data, err));
        TRY(h5_writer_advance(&self->out->h5, bytes.size, err));
    }
    return TNIO_OK;
}

/* ---- Tensors and the document ---------------------------------------------------------------- */

static bool fits_32_bits(const table_part *part) {
    bool fits = true;
    for (int64_t i = 0; i < part->shape[0] * part->shape[1]; i++) {
        fits &= part->values[i] >= INT32_MIN && part->values[i] <= INT32_MAX;
    }
    return fits;
}

/* Stores the part's 64-bit integers as `type`. Needs a session. */
static tnio_status write_integers(const writer *self, hid_t parent, const table_part *part,
                                  hid_t type, tnio_error **err) {
    h5_array array = {.rank = part->rank,
                      .shape = {part->shape[0], part->shape[1]},
                      .count = part->shape[0] * part->shape[1],
                      .element_size = (int64_t)H5Tget_size(type)};
    hid_t in_memory = H5Tget_sign(type) == H5T_SGN_NONE ? H5T_NATIVE_UINT64 : H5T_NATIVE_INT64;
    return h5_write_dataset(&self->h5, parent, part->name, type, in_memory, &array, part->values,
                            NULL, err);
}

static tnio_status begin_tensor(sink *self, const tnio_tensor *tensor, const char *path,
                                tnio_error **err) {
    SCOPED_TABLE(table);
    TRY(block_table_fill(&table, tensor, err));
    H5_SESSION();
    TRY(writer_group(self->out, path, &self->group, err));
    self->type = native_type(native_code(tensor), tnio_tensor_scalar_size(tensor));
    for (int i = 0; i < TABLE_PARTS; i++) {
        bool is_narrow = i != TABLE_OFFSETS && fits_32_bits(&table.parts[i]);
        TRY(write_integers(self->out, self->group, &table.parts[i],
                           is_narrow ? H5T_STD_I32LE : H5T_STD_I64LE, err));
    }
    if (!self->out->packed) {
        SCOPED_ID(blocks);
        TRY(h5_create_group(&self->out->h5, self->group, BLOCKS_NAME, &blocks, err));
    }
    return TNIO_OK;
}

static tnio_status write_tensor(const writer *out, const tnio_tensor *tensor, const char *path,
                                uint64_t seed, gatherer *unwritten, tnio_error **err) {
    __attribute__((cleanup(sink_clear))) sink self = {.out = out,
                                                      .unwritten = unwritten,
                                                      .seed = seed,
                                                      .group = H5I_INVALID_HID,
                                                      .type = H5I_INVALID_HID,
                                                      .dataset = H5I_INVALID_HID};
    TRY(begin_tensor(&self, tensor, path, err));
    if (out->packed) {
        TRY(write_packed(&self, tensor, err));
    } else {
        TRY(write_blocks(&self, tensor, err));
    }
    TRY_MEMORY(!self.checksums.failed, err);
    H5_SESSION();
    table_part checksums = {
        CHECKSUMS_NAME, 1, {BUFFER_COUNT(&self.checksums, uint64_t), 1}, self.checksums.data};
    return write_integers(out, self.group, &checksums, H5T_STD_U64LE, err);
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

/* A chain without sites has its group too. */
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

tnio_status native_save(tnio_job *job, const tnio_document *document, tnio_output *output,
                        tnio_error **err) {
    SCOPED(value, description);
    SCOPED(value, groups);
    SCOPED_ARRAY(char, text);
    SCOPED_ARRAY(tnio_tensor *, tensors);
    int64_t count = 0;
    TRY(tnio_document_describe(document, &description, err));
    TRY(put_text(description, LAYOUT_KEY, tnio_job_option(job, LAYOUT_KEY), err));
    TRY(print_manifest(tnio_job_context(job), description, INT64_MAX, &text, err));
    TRY(native_tensor_groups(description, &groups, err));
    TRY(tnio_document_list_tensors(document, &tensors, &count, err));
    if (tnio_value_count(groups) != count) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "hdf5 holds only tensors, MPS and MPO");
    }
    uint64_t checksum = XXH3_64bits(text, strlen(text));

    __attribute__((cleanup(writer_clear))) writer out = {0};
    __attribute__((cleanup(gatherer_clear))) gatherer unwritten = {0};
    TRY(writer_begin(&out, job, output, err));
    TRY(write_description(&out, text, checksum, err));
    TRY(create_objects(&out, document, err));
    for (int64_t i = 0; i < count; i++) {
        TRY(write_tensor(&out, tensors[i], tnio_value_text(tnio_value_at(groups, i)),
                         native_seed(checksum, i), &unwritten, err));
        TRY(h5_writer_advance(&out.h5, 0, err));
    }
    return writer_finish(&out, err);
}
