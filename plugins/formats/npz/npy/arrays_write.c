/* Adds arrays to an archive. */
#include "plugins/formats/npz/npy/arrays.h"

/* The bytes of a member. The blocks of a tensor reuse one of these, to spare allocations. */
typedef struct content {
    buffer header;
    buffer converted;
    const void *data; /* little-endian */
    int64_t size;
    const tnio_tensor *tensor; /* instead of `data` */
} content;

static void content_clear(content *self) {
    buffer_clear(&self->header);
    buffer_clear(&self->converted);
}

#define SCOPED_CONTENT(name) __attribute__((cleanup(content_clear))) content name = {0}

static tnio_status pass_content(void *source, tnio_consume_fn consume, void *user,
                                tnio_error **err) {
    const content *self = source;
    const void *parts[] = {self->header.data, self->data};
    const int64_t sizes[] = {self->header.size, self->size};
    TRY(consume(user, self->tensor ? 1 : 2, parts, sizes, err));
    return self->tensor ? tnio_tensor_stream(self->tensor, consume, user, err) : TNIO_OK;
}

static tnio_status add_content(zip_writer *zip, const char *name, const npy_header *header,
                               content *self, tnio_error **err) {
    TRY(npy_write_header(header, &self->header, err));
    int64_t size = 0;
    if (!checked_add(self->header.size, self->size, &size)) {
        return FAIL(err, TNIO_ERR_OVERFLOW, "the size of member %s overflows 64 bits", name);
    }
    return zip_add(zip, name, size, pass_content, self, err);
}

static bool append_utf32(buffer *out, const char *text) {
    uint32_t point = 0;
    for (int length = 0; *text && (length = utf8_decode(text, &point)) > 0; text += length) {
        unsigned char bytes[4];
        store_le(bytes, point, sizeof bytes);
        buffer_append(out, bytes, sizeof bytes);
    }
    return !out->failed;
}

tnio_status array_add_text(zip_writer *zip, const char *name, char kind, const char *text,
                           tnio_error **err) {
    SCOPED_CONTENT(array);
    bool wide = kind == ARRAY_UNICODE;
    TRY_MEMORY(!wide || append_utf32(&array.converted, text), err);
    array.data = wide ? array.converted.data : text;
    array.size = wide ? array.converted.size : (int64_t)strlen(text);
    char code[NPY_CODE_SIZE];
    (void)snprintf(code, sizeof code, "%c%" PRId64, kind, array.size / (wide ? 4 : 1));
    return add_content(zip, name, &(npy_header){.code = code, .order = TNIO_ROW_MAJOR}, &array,
                       err);
}

bool array_name(buffer *out, const char *prefix, int64_t index) {
    buffer_truncate(out, 0);
    buffer_append_text(out, prefix);
    buffer_append_integer(out, index);
    return buffer_append_text(out, ".npy");
}

/* Leaves `*out` NULL in the run that only measures. */
static tnio_status fetch(const zip_writer *zip, const tnio_tensor *tensor, tnio_tensor **out,
                         tnio_error **err) {
    return zip_is_measuring(zip) ? tnio_tensor_check_plugins(tensor, err)
                                 : tnio_tensor_fetch(tensor, out, err);
}

tnio_status array_add_blocks(zip_writer *zip, const char *prefix, const tnio_tensor *tensor,
                             const int64_t *order, tnio_error **err) {
    SCOPED(tensor, fetched);
    SCOPED_CONTENT(array);
    SCOPED_BUFFER(name);
    TRY(fetch(zip, tensor, &fetched, err));
    int64_t shape[NPY_MAX_RANK];
    char room[NPY_CODE_SIZE];
    const tnio_scalar_type *type = tnio_tensor_scalar_type(tensor);
    npy_header header = {array_code(type, room), tnio_tensor_order(tensor),
                         tnio_tensor_rank(tensor), shape};
    for (int64_t i = 0, count = tnio_tensor_num_blocks(tensor); i < count; i++) {
        int64_t block = order ? order[i] : i;
        TRY_MEMORY(array_name(&name, prefix, i), err);
        TRY(tnio_tensor_block(tensor, block, NULL, shape, NULL, &array.size, err));
        if (fetched) {
            TRY(tnio_tensor_view_block(fetched, block, 0, &array.data, err));
        }
        if (fetched && !HOST_IS_LITTLE_ENDIAN) {
            buffer_truncate(&array.converted, 0);
            TRY_MEMORY(buffer_append(&array.converted, array.data, array.size), err);
            swap_bytes(array.converted.data, array.size, type->swap_unit);
            array.data = array.converted.data;
        }
        TRY(add_content(zip, name.data, &header, &array, err));
    }
    return TNIO_OK;
}

tnio_status array_add_whole(zip_writer *zip, const char *name, const tnio_tensor *tensor,
                            int32_t order, int64_t rank, const int64_t *shape, tnio_error **err) {
    SCOPED(tensor, fetched);
    SCOPED_CONTENT(array);
    TRY(fetch(zip, tensor, &fetched, err));
    array.tensor = fetched;
    array.size = tnio_tensor_size(tensor);
    char room[NPY_CODE_SIZE];
    npy_header header = {array_code(tnio_tensor_scalar_type(tensor), room), order, rank, shape};
    return add_content(zip, name, &header, &array, err);
}
