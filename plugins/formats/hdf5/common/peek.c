/* The layout is that of "Version 2 Object Header" in the HDF5 File Format Specification. */
#include "plugins/formats/hdf5/common/peek.h"

enum { MESSAGE_NIL = 0, MESSAGE_DATASPACE = 1, MESSAGE_LAYOUT = 8, MESSAGE_CONTINUATION = 16 };
enum { MESSAGE_HEAD = 4, DATASPACE_HEAD = 4, LAYOUT_HEAD = 2, WORD = 8 };

/* Negative from 2^63 on. */
static int64_t little_endian(const unsigned char *bytes, int64_t size) {
    uint64_t number = 0;
    while (size-- > 0) {
        number = number << 8U | bytes[size];
    }
    return (int64_t)number;
}

/* libhdf5 follows the links, and verifies the header's checksum. */
static int64_t find_header(const h5_file *file, hid_t parent, const char *name) {
#if H5_VERSION_GE(1, 12, 0)
    H5O_info2_t info;
    return H5Oget_info_by_name3(parent, name, &info, H5O_INFO_BASIC, h5_file_links(file)) < 0
               ? -1
               : little_endian((const unsigned char *)&info.token, WORD);
#else
    H5O_info_t info;
    return H5Oget_info_by_name2(parent, name, &info, H5O_INFO_BASIC, h5_file_links(file)) < 0
               ? -1
               : (int64_t)info.addr;
#endif
}

typedef struct header {
    h5_template rest;
    h5_array array; /* without its type */
    int64_t stored; /* bytes */
} header;

/* The shape is followed by the greatest shape, which must be the same. */
static bool take_shape(const unsigned char *body, int64_t size, h5_array *out) {
    int64_t rank = size > DATASPACE_HEAD ? body[1] : 0;
    const unsigned char *shape = body + DATASPACE_HEAD;
    if (out->rank || rank == 0 || rank > H5S_MAX_RANK || size != DATASPACE_HEAD + 2 * rank * WORD ||
        memcmp(shape, shape + rank * WORD, (size_t)(rank * WORD)) != 0) {
        return false;
    }
    out->rank = (int)rank;
    out->count = 1;
    for (int64_t axis = 0; axis < rank; axis++) {
        out->shape[axis] = little_endian(shape + axis * WORD, WORD);
        if (out->shape[axis] <= 0 || !checked_mul(out->count, out->shape[axis], &out->count)) {
            return false;
        }
    }
    return true;
}

static bool take_message(const unsigned char *message, int64_t size, header *out) {
    const unsigned char *body = message + MESSAGE_HEAD;
    int64_t kept = size;
    switch (*message) {
    case MESSAGE_NIL:
        return true;
    case MESSAGE_CONTINUATION:
        return false;
    case MESSAGE_DATASPACE:
        if (!take_shape(body, size, &out->array)) {
            return false;
        }
        kept = DATASPACE_HEAD;
        break;
    case MESSAGE_LAYOUT:
        if (out->stored || size != LAYOUT_HEAD + 2 * WORD) {
            return false;
        }
        out->array.offset = little_endian(body + LAYOUT_HEAD, WORD);
        out->stored = little_endian(body + LAYOUT_HEAD + WORD, WORD);
        kept = LAYOUT_HEAD;
        break;
    default:
        break;
    }
    memcpy(out->rest.bytes + out->rest.size, message, (size_t)(MESSAGE_HEAD + kept));
    out->rest.size += MESSAGE_HEAD + kept;
    return true;
}

static bool read_header(const h5_file *file, hid_t parent, const char *name, header *out) {
    enum { FLAGS_AT = 5, SIZE_AT = 6 };
    unsigned char bytes[H5_MAX_HEADER] = {0};
    SCOPED(error, failure);
    int64_t address = find_header(file, parent, name);
    /* The flags 0 and 1 give the size in one byte and two. Others add fields. */
    if (!in_range(address, h5_file_size(file)) ||
        h5_file_read(file, address, min_i64(H5_MAX_HEADER, h5_file_size(file) - address), bytes,
                     &failure) != TNIO_OK ||
        memcmp(bytes, "OHDR\2", FLAGS_AT) != 0 || bytes[FLAGS_AT] > 1) {
        return false;
    }
    int64_t at = SIZE_AT + 1 + bytes[FLAGS_AT];
    int64_t end = at + little_endian(bytes + SIZE_AT, at - SIZE_AT);
    if (end > H5_MAX_HEADER) {
        return false;
    }
    for (int64_t size = 0; at + MESSAGE_HEAD <= end; at += MESSAGE_HEAD + size) {
        size = little_endian(bytes + at + 1, 2);
        if (at + MESSAGE_HEAD + size > end || !take_message(bytes + at, size, out)) {
            return false;
        }
    }
    return out->array.rank > 0 && out->stored > 0 && out->array.offset >= 0 &&
           out->stored <= h5_file_size(file) - out->array.offset;
}

static const h5_template *find_template(const h5_templates *known, const h5_template *wanted) {
    for (int64_t i = 0; i < known->count; i++) {
        const h5_template *each = &known->items[i];
        if (each->size == wanted->size &&
            memcmp(each->bytes, wanted->bytes, (size_t)each->size) == 0) {
            return each;
        }
    }
    return NULL;
}

/* What we read in the header must be what libhdf5 has. It is not behind a user block, for one. */
void h5_learn(const h5_file *file, h5_templates *known, hid_t dataset, const h5_array *array) {
    header found = {0};
    if (array->offset < 0 || known->count == H5_MAX_TEMPLATES ||
        !read_header(file, dataset, ".", &found) || found.array.offset != array->offset ||
        memcmp(found.array.shape, array->shape, sizeof array->shape) != 0 ||
        find_template(known, &found.rest)) {
        return;
    }
    /* Without memory, reading is only slower. */
    known->items =
        known->items ? known->items : allocate_array(H5_MAX_TEMPLATES, sizeof found.rest);
    if (known->items) {
        memcpy(found.rest.code, array->code, sizeof array->code);
        found.rest.element_size = array->element_size;
        known->items[known->count++] = found.rest;
    }
}

bool h5_peek(const h5_file *file, const h5_templates *known, hid_t parent, const char *name,
             h5_array *out) {
    header found = {0};
    int64_t size = 0;
    const h5_template *like = known->count > 0 && read_header(file, parent, name, &found)
                                  ? find_template(known, &found.rest)
                                  : NULL;
    if (!like || !checked_mul(found.array.count, like->element_size, &size) ||
        size != found.stored) {
        return false;
    }
    *out = found.array;
    memcpy(out->code, like->code, sizeof out->code);
    out->element_size = like->element_size;
    return true;
}
