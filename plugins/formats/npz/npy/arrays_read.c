/* Reads one member as an array. */
#include "plugins/formats/npz/npy/arrays.h"
#include "support/manifest.h"

enum { SHORT_HEADER = 256, MAX_HEADER = 1 << 20 };

const char *array_code(const tnio_scalar_type *type, char room[NPY_CODE_SIZE]) {
    if (type->alias) {
        return type->alias;
    }
    (void)snprintf(room, NPY_CODE_SIZE, "V%d", (int)type->size);
    return room;
}

static tnio_status read_header_length(zip_cursor *cursor, int64_t *length, tnio_error **err) {
    unsigned char start[NPY_LENGTH_OFFSET + 4] = {0};
    TRY(zip_read(cursor, start, NPY_LENGTH_OFFSET + 2, err));
    if (memcmp(start, NPY_MAGIC, NPY_MAGIC_SIZE) != 0) {
        return FAIL(err, TNIO_ERR_CORRUPT, "it does not start with the magic of an NPY array");
    }
    int major = start[NPY_MAGIC_SIZE];
    int minor = start[NPY_MAGIC_SIZE + 1];
    if (major < 1 || major > 3 || minor != 0) {
        return FAIL(err, TNIO_ERR_VERSION, "it has NPY version %d.%d, and tnio reads 1.0 to 3.0",
                    major, minor);
    }
    if (major > 1) {
        TRY(zip_read(cursor, start + NPY_LENGTH_OFFSET + 2, 2, err));
    }
    *length = (int64_t)load_le(start + NPY_LENGTH_OFFSET, 4);
    return *length <= MAX_HEADER
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_LIMIT,
                      "its NPY header claims %" PRId64 " bytes, past the limit of %d", *length,
                      MAX_HEADER);
}

static bool has_magic_at(tnio_input *input, int64_t offset) {
    char start[NPY_MAGIC_SIZE];
    return tnio_input_read(input, offset, start, sizeof start, NULL) == TNIO_OK &&
           memcmp(start, NPY_MAGIC, sizeof start) == 0;
}

static tnio_status read_info(zip_cursor *cursor, const zip_member *member, npy_info *out,
                             tnio_error **err) {
    int64_t length = 0;
    TRY(zip_begin(cursor, member, err));
    TRY(read_header_length(cursor, &length, err));
    char short_text[SHORT_HEADER];
    SCOPED_BUFFER(long_text);
    char *text = length < SHORT_HEADER ? short_text : buffer_extend(&long_text, length);
    TRY_MEMORY(text, err);
    TRY(zip_read(cursor, text, length, err));
    text[length] = '\0';
    TRY(npy_parse(text, length, out, err));
    int64_t left = member->size - cursor->done;
    if (member->bare && out->data_size < left &&
        has_magic_at(cursor->input, cursor->done + out->data_size)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "it has several arrays, one after another; save them with numpy.savez");
    }
    if (out->data_size != left) {
        bool cut = member->bare && left < out->data_size;
        return FAIL(err, cut ? TNIO_ERR_TRUNCATED : TNIO_ERR_CORRUPT,
                    "%sits type and shape claim %" PRId64 " bytes, but it has %" PRId64,
                    cut ? "truncated: " : "", out->data_size, left);
    }
    return TNIO_OK;
}

tnio_status array_read_info(zip_cursor *cursor, const zip_member *member, npy_info *out,
                            tnio_error **err) {
    return zip_blame(member, read_info(cursor, member, out, err), err);
}

tnio_status array_find_type(tnio_context *ctx, const npy_info *info, const tnio_scalar_type **out,
                            tnio_error **err) {
    SCOPED(error, fault);
    if (tnio_context_find(ctx, TNIO_SCALAR_INTERFACE, info->code, (const void **)out, &fault) ==
        TNIO_ERR_MEMORY) {
        return FAIL_MEMORY(err);
    }
    /* An id can look like a code: NumPy's f16 has 16 bytes, and tnio's 16 bits. */
    if (!*out || !(*out)->alias || strcmp((*out)->alias, info->code) != 0) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "no scalar plugin has the NumPy type %s",
                    info->code);
    }
    return TNIO_OK;
}

tnio_status array_check(const npy_info *info, const tnio_scalar_type *type, int64_t rank,
                        const int64_t *shape, tnio_error **err) {
    char room[NPY_CODE_SIZE];
    const char *code = array_code(type, room);
    if (strcmp(info->code, code) != 0 || info->item_size != type->size) {
        return FAIL(err, TNIO_ERR_CORRUPT, "it has the type %s instead of %s", info->code, code);
    }
    bool same = info->rank == rank;
    for (int64_t axis = 0; same && axis < info->rank; axis++) {
        same = info->shape[axis] == shape[axis];
    }
    if (same) {
        return TNIO_OK;
    }
    SCOPED_BUFFER(shapes);
    npy_append_shape(&shapes, info->rank, info->shape);
    buffer_append_text(&shapes, " instead of ");
    npy_append_shape(&shapes, rank, shape);
    return FAIL(err, TNIO_ERR_CORRUPT, "it has the shape %s", buffer_text(&shapes));
}

static bool needs_reordering(const npy_info *info, int32_t order) {
    int64_t long_axes = 0;
    for (int64_t axis = 0; info->order != order && axis < info->rank; axis++) {
        long_axes += info->shape[axis] > 1;
    }
    return long_axes > 1 && info->data_size > 0;
}

bool array_is_verbatim(const npy_info *info, int32_t order) {
    return !info->big_endian && !needs_reordering(info, order);
}

static int64_t swap_unit(const npy_info *info) {
    return info->code[0] == 'U' ? 4 : max_i64(info->item_size / (info->code[0] == 'c' ? 2 : 1), 1);
}

tnio_status array_read_data(zip_cursor *cursor, const npy_info *info, int32_t order, void *data,
                            tnio_error **err) {
    SCOPED_BUFFER(stored);
    bool reorder = needs_reordering(info, order);
    TRY_MEMORY(!reorder || buffer_extend(&stored, info->data_size), err);
    TRY(zip_blame(cursor->member, zip_read_rest(cursor, reorder ? stored.data : data, err), err));
    if (reorder) {
        tnio_block_reorder(info->rank, info->shape, info->item_size, info->order, stored.data,
                           data);
    }
    if (info->big_endian) {
        swap_bytes(data, info->data_size, swap_unit(info));
    }
    return TNIO_OK;
}

/* ---- Text ------------------------------------------------------------------------------------ */

/* In place, since no character is longer in UTF-8 than in UTF-32. */
static tnio_status encode_utf8(buffer *text, tnio_error **err) {
    static const unsigned char lead[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned char *bytes = text->data;
    int64_t size = 0;
    for (int64_t at = 0; at < text->size; at += 4) {
        uint32_t point = (uint32_t)load_le(bytes + at, 4);
        if (point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff)) {
            return FAIL(err, TNIO_ERR_CORRUPT, "its text has U+%04X, which is no character", point);
        }
        int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
        bytes[size++] = (unsigned char)(lead[more] | point >> 6 * more);
        while (more-- > 0) {
            bytes[size++] = (unsigned char)(0x80 | (point >> 6 * more & 0x3f));
        }
    }
    buffer_truncate(text, size);
    return TNIO_OK;
}

static tnio_status check_text(const tnio_context *ctx, const npy_info *info, char kind,
                              tnio_error **err) {
    if (info->code[0] != kind || info->rank != 0) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "it must be one text of NumPy's type %c, but has the type %s and %" PRId64
                    " axes",
                    kind, info->code, info->rank);
    }
    int64_t length = info->data_size / (kind == ARRAY_UNICODE ? 4 : 1);
    return check_manifest_size(ctx, (uint64_t)length, INT64_MAX, err);
}

tnio_status array_read_text(const tnio_context *ctx, const zip_reader *zip,
                            const zip_member *member, char kind, buffer *out, tnio_error **err) {
    SCOPED_ZIP_CURSOR(cursor, zip);
    npy_info info;
    TRY(array_read_info(&cursor, member, &info, err));
    TRY(zip_blame(member, check_text(ctx, &info, kind, err), err));
    buffer_truncate(out, 0);
    const char *text = buffer_extend(out, info.data_size);
    TRY_MEMORY(text, err);
    TRY(array_read_data(&cursor, &info, info.order, out->data, err));
    if (kind == ARRAY_UNICODE) {
        TRY(zip_blame(member, encode_utf8(out, err), err));
    }
    int64_t size = out->size;
    while (size > 0 && text[size - 1] == '\0') {
        size--;
    }
    buffer_truncate(out, size);
    return TNIO_OK;
}
