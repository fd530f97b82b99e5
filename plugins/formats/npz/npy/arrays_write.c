/* Adds arrays to an archive. */
#include "plugins/formats/npz/npy/arrays.h"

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
    SCOPED_BUFFER(converted);
    SCOPED_BUFFER(member);
    bool wide = kind == ARRAY_UNICODE;
    TRY_MEMORY(!wide || append_utf32(&converted, text), err);
    int64_t size = wide ? converted.size : (int64_t)strlen(text);
    char code[NPY_CODE_SIZE];
    (void)snprintf(code, sizeof code, "%c%" PRId64, kind, size / (wide ? 4 : 1));
    TRY(npy_write_header(&(npy_header){.code = code, .order = TNIO_ROW_MAJOR}, &member, err));
    TRY_MEMORY(buffer_append(&member, wide ? converted.data : text, size), err);
    return zip_add(zip, name, (zip_content){.prefix = member.data, .prefix_size = member.size},
                   err);
}

bool array_name(buffer *out, const char *prefix, int64_t index) {
    buffer_truncate(out, 0);
    buffer_append_text(out, prefix);
    buffer_append_integer(out, index);
    return buffer_append_text(out, ".npy");
}

tnio_status array_add_blocks(zip_writer *zip, const char *prefix, const tnio_tensor *tensor,
                             const int64_t *order, tnio_error **err) {
    SCOPED_BUFFER(head);
    SCOPED_BUFFER(name);
    TRY(tnio_tensor_check_plugins(tensor, err));
    int64_t shape[NPY_MAX_RANK];
    char room[NPY_CODE_SIZE];
    npy_header header = {array_code(tnio_tensor_scalar_type(tensor), room),
                         tnio_tensor_order(tensor), tnio_tensor_rank(tensor), shape};
    for (int64_t i = 0, count = tnio_tensor_num_blocks(tensor); i < count; i++) {
        int64_t block = order ? order[i] : i;
        TRY_MEMORY(array_name(&name, prefix, i), err);
        TRY(tnio_tensor_block(tensor, block, NULL, shape, NULL, NULL, err));
        TRY(npy_write_header(&header, &head, err));
        TRY(zip_add(zip, name.data, (zip_content){head.data, head.size, tensor, block, NULL}, err));
    }
    return TNIO_OK;
}

tnio_status array_add_whole(zip_writer *zip, const char *name, const char *comment,
                            const tnio_tensor *tensor, int32_t order, int64_t rank,
                            const int64_t *shape, tnio_error **err) {
    SCOPED_BUFFER(head);
    TRY(tnio_tensor_check_plugins(tensor, err));
    char room[NPY_CODE_SIZE];
    npy_header header = {array_code(tnio_tensor_scalar_type(tensor), room), order, rank, shape};
    TRY(npy_write_header(&header, &head, err));
    return zip_add(zip, name, (zip_content){head.data, head.size, tensor, -1, comment}, err);
}
