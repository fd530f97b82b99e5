#include "modules/run/qslib/array.h"

#include "plugins/formats/npz/npy/header.h"

enum {
    ITEM_SIZE = sizeof(double),
    PREFIX_SIZE = NPY_LENGTH_OFFSET + 2, /* of version 1.0 */
    PIECE_SIZE = 256 << 10,
    /* An array up to this size is read at once, so that thousands of them hold no descriptors. */
    SMALL_ARRAY = 1 << 20
};

/* `bytes` are little-endian, and start with the array's element `first`. */
static tnio_status check_numbers(const uint8_t *bytes, int64_t size, int64_t first,
                                 tnio_status refusal, tnio_error **err) {
    for (int64_t at = 0; at < size; at += ITEM_SIZE) {
        if ((load_le(bytes + at + ITEM_SIZE - 2, 2) & 0x7ff0) == 0x7ff0) {
            return FAIL(err, refusal,
                        "element %" PRId64 " is an infinity or NaN, which qslib does not allow",
                        first + at / ITEM_SIZE);
        }
    }
    return TNIO_OK;
}

typedef struct writing {
    tnio_output *output;
    blake3_hasher hasher;
    int64_t elements;
} writing;

static tnio_status write_numbers(void *user, int64_t count, const void *const *parts,
                                 const int64_t *sizes, tnio_error **err) {
    writing *self = user;
    for (int64_t i = 0; i < count; i++) {
        TRY(check_numbers(parts[i], sizes[i], self->elements, TNIO_ERR_UNSUPPORTED, err));
        blake3_hasher_update(&self->hasher, parts[i], (size_t)sizes[i]);
        self->elements += sizes[i] / ITEM_SIZE;
    }
    return tnio_output_write_parts(self->output, count, parts, sizes, err);
}

tnio_status array_write(tnio_job *job, const folder *place, const tnio_tensor *tensor,
                        tnio_value *entry, int64_t *size, tnio_error **err) {
    int64_t dims[NPY_MAX_RANK];
    npy_header header = {"f8", TNIO_ROW_MAJOR, tnio_tensor_rank(tensor), dims};
    for (int64_t axis = 0; axis < header.rank; axis++) {
        dims[axis] = tnio_leg_dim(tnio_tensor_leg(tensor, axis));
    }
    SCOPED_BUFFER(head);
    SCOPED_ARRAY(char, path);
    SCOPED(output, output);
    TRY(npy_write_header(&header, &head, err));
    TRY(join_path(place->path, text_member(entry, "path"), &path, err));
    *size = head.size + tnio_tensor_size(tensor);
    tnio_job_expect(job, *size);
    tnio_output_to_path(path, &output, err);
    tnio_output_begin(output, job, err);
    tnio_output_reserve(output, *size, err);
    TRY(tnio_output_write(output, head.data, head.size, err));
    writing self = {.output = output};
    blake3_hasher_init(&self.hasher);
    blake3_hasher_update(&self.hasher, head.data, (size_t)head.size);
    tnio_tensor_stream(tensor, write_numbers, &self, err);
    tnio_output_commit(output, err);
    put_ints(entry, "shape", header.rank, dims, err);
    return put_text(entry, "checksum", digest_finish(&self.hasher).hex, err);
}

typedef struct array_file {
    char *path;
    tnio_input *input;
    int64_t start; /* of the numbers */
} array_file;

static void array_file_clear(array_file *self) {
    free(self->path);
    tnio_input_free(self->input);
}

#define SCOPED_ARRAY_FILE(name) __attribute__((cleanup(array_file_clear))) array_file name = {0}

static tnio_status read_header(array_file *self, const tnio_value *entry, npy_info *info,
                               tnio_error **err) {
    uint8_t prefix[PREFIX_SIZE];
    TRY(tnio_input_read(self->input, 0, prefix, sizeof prefix, err));
    if (memcmp(prefix, NPY_MAGIC "\1\0", NPY_LENGTH_OFFSET) != 0) {
        return INVALID(err, "it is no NPY file of version 1.0");
    }
    SCOPED_BUFFER(text);
    SCOPED(value, found);
    SCOPED(error, fault);
    TRY_MEMORY(buffer_extend(&text, (int64_t)load_le(prefix + NPY_LENGTH_OFFSET, 2)), err);
    TRY(tnio_input_read(self->input, sizeof prefix, text.data, text.size, err));
    /* What NumPy allows and qslib does not is damage here. */
    if (npy_parse(text.data, text.size, info, &fault) != TNIO_OK) {
        return INVALID(err, "%s", tnio_error_message(fault));
    }
    if (!same_text(info->code, "f8") || info->big_endian || info->order != TNIO_ROW_MAJOR) {
        return INVALID(err, "its numbers are not little-endian f64 in C order");
    }
    tnio_value_new(&found, err);
    TRY(tnio_value_set_ints(found, info->rank, info->shape, err));
    if (!tnio_value_equal(found, tnio_value_get(entry, "shape"))) {
        return INVALID(err, "its shape is not the one in " ENVELOPE_FILE);
    }
    self->start = PREFIX_SIZE + text.size;
    int64_t stored = tnio_input_size(self->input) - self->start;
    return stored == info->data_size
               ? TNIO_OK
               : INVALID(err, "it has %" PRId64 " bytes of numbers, and its shape needs %" PRId64,
                         stored, info->data_size);
}

static tnio_status open_file(array_file *self, const folder *place, const tnio_value *entry,
                             npy_info *info, tnio_error **err) {
    SCOPED_FD(fd);
    TRY(join_path(place->path, text_member(entry, "path"), &self->path, err));
    TRY(folder_open_file(place, text_member(entry, "path"), &fd, &(int64_t){0}, err));
    TRY(tnio_input_from_fd(fd, self->path, &self->input, err));
    TRY_AT(read_header(self, entry, info, err), err, "%s", self->path);
    return TNIO_OK;
}

static tnio_status check_file(tnio_job *job, const array_file *self, int64_t total,
                              tnio_error **err) {
    SCOPED_ARRAY(uint8_t, piece);
    piece = allocate_array(min_i64(total, PIECE_SIZE), 1);
    TRY_MEMORY(piece, err);
    tnio_job_expect(job, total);
    for (int64_t done = 0; done < total; done += PIECE_SIZE) {
        int64_t size = min_i64(total - done, PIECE_SIZE);
        TRY(tnio_input_read(self->input, self->start + done, piece, size, err));
        TRY(check_numbers(piece, size, done / ITEM_SIZE, TNIO_ERR_CORRUPT, err));
        TRY(tnio_job_advance(job, size, err));
    }
    return TNIO_OK;
}

tnio_status array_check(tnio_job *job, const folder *place, const tnio_value *entry,
                        tnio_error **err) {
    SCOPED_ARRAY_FILE(file);
    npy_info info = {0};
    TRY(open_file(&file, place, entry, &info, err));
    TRY_AT(check_file(job, &file, info.data_size, err), err, "%s", file.path);
    return TNIO_OK;
}

static tnio_status read_numbers(void *state, const tnio_tensor *tensor, int64_t offset,
                                int64_t size, void *data, tnio_error **err) {
    (void)tensor;
    const array_file *self = state;
    TRY_AT(tnio_input_read(self->input, self->start + offset, data, size, err), err, "%s",
           self->path);
    return TNIO_OK;
}

static tnio_status map_numbers(void *state, const tnio_tensor *tensor, int64_t offset, int64_t size,
                               int32_t verify, const void **data, tnio_error **err) {
    (void)tensor, (void)verify;
    const array_file *self = state;
    return self->start % ITEM_SIZE == 0
               ? tnio_input_map(self->input, self->start + offset, size, data, err)
               : FAIL(err, TNIO_ERR_UNSUPPORTED, "its numbers are not aligned");
}

static void release_file(void *state) {
    array_file_clear(state);
    free(state);
}

static const tnio_reader reader = {.struct_size = sizeof reader,
                                   .flags = TNIO_READER_LITTLE_ENDIAN,
                                   .read = read_numbers,
                                   .map = map_numbers,
                                   .release = release_file};

tnio_status array_open(tnio_context *ctx, const folder *place, const tnio_value *entry,
                       tnio_tensor **out, tnio_error **err) {
    SCOPED_ARRAY_FILE(file);
    SCOPED(symmetry, trivial);
    SCOPED(tensor, tensor);
    SCOPED_LEGS(legs);
    npy_info info = {0};
    TRY(open_file(&file, place, entry, &info, err));
    TRY(tnio_symmetry_new(ctx, NULL, 0, NULL, &trivial, err));
    TRY_MEMORY(leg_list_allocate(&legs, info.rank), err);
    for (int64_t axis = 0; axis < info.rank; axis++) {
        tnio_leg_new(trivial, TNIO_NO_DIRECTION, 1, NULL, &info.shape[axis], &legs.items[axis],
                     err);
    }
    TRY(tnio_tensor_new(trivial, "f64", TNIO_ROW_MAJOR, info.rank, legs.items, NULL, &tensor, err));
    array_file *state = copy_array(&file, 1, sizeof file);
    TRY_MEMORY(state, err);
    file = (array_file){0};
    TRY(tnio_tensor_set_reader(tensor, &reader, state, err));
    if (info.data_size <= SMALL_ARRAY) {
        TRY(tnio_tensor_load(tensor, err));
    }
    *out = TAKE(tensor);
    return TNIO_OK;
}
