#include "plugins/formats/npz/npy/header.h"

enum { ALIGNMENT = 64 };

void npy_append_shape(buffer *out, int64_t rank, const int64_t *shape) {
    buffer_append_text(out, "(");
    for (int64_t axis = 0; axis < rank; axis++) {
        buffer_append_text(out, axis > 0 ? ", " : "");
        buffer_append_integer(out, shape[axis]);
    }
    buffer_append_text(out, rank == 1 ? ",)" : ")");
}

static void append_dictionary(buffer *out, const npy_header *header) {
    /* As NumPy spells them: a number of one byte has no byte order. */
    bool is_byte = strchr("biu", header->code[0]) && strcmp(header->code + 1, "1") == 0;
    buffer_append_text(out, is_byte ? "{'descr': '|" : "{'descr': '<");
    buffer_append_text(out, header->code);
    buffer_append_text(out, "', 'fortran_order': ");
    buffer_append_text(out, header->order == TNIO_COLUMN_MAJOR ? "True" : "False");
    buffer_append_text(out, ", 'shape': ");
    npy_append_shape(out, header->rank, header->shape);
    buffer_append_text(out, ", }");
}

/* Version 1 has two bytes for the length, and version 2 has four. False if they are too few. */
static bool write_version(const npy_header *header, int version, buffer *out) {
    int width = 2 * version;
    buffer_truncate(out, 0);
    buffer_extend(out, NPY_LENGTH_OFFSET + width);
    append_dictionary(out, header);
    int64_t padding = ALIGNMENT - out->size % ALIGNMENT;
    char *tail = buffer_extend(out, padding);
    int64_t length = out->size - NPY_LENGTH_OFFSET - width;
    if (!tail || length >> (8 * width) != 0) {
        return false;
    }
    memset(tail, ' ', (size_t)padding - 1);
    tail[padding - 1] = '\n';
    unsigned char *head = out->data;
    memcpy(head, NPY_MAGIC, NPY_MAGIC_SIZE);
    store_le(head + NPY_MAGIC_SIZE, (uint64_t)version, 2);
    store_le(head + NPY_LENGTH_OFFSET, (uint64_t)length, width);
    return true;
}

tnio_status npy_write_header(const npy_header *header, buffer *out, tnio_error **err) {
    /* NumPy refuses such a shape even if another axis makes the array empty. */
    int64_t size = max_i64(strtol(header->code + 1, NULL, 10), 1);
    for (int64_t axis = 0; axis < header->rank; axis++) {
        if (!checked_mul(size, max_i64(header->shape[axis], 1), &size)) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED, "its shape is too large for NumPy");
        }
    }
    if (write_version(header, 1, out) || write_version(header, 2, out)) {
        return TNIO_OK;
    }
    return out->failed ? FAIL_MEMORY(err)
                       : FAIL(err, TNIO_ERR_UNSUPPORTED, "an NPY header cannot pass 4 GiB");
}
