/* The header of an NPY file, NumPy's format for one array. */
#pragma once

#include "support/support.h"

#define NPY_MAGIC "\x93NUMPY"
enum { NPY_MAGIC_SIZE = sizeof NPY_MAGIC - 1, NPY_LENGTH_OFFSET = NPY_MAGIC_SIZE + 2 };

typedef struct npy_header {
    const char *code; /* NumPy's type code without a byte order, such as "f8" or "U12" */
    int32_t order;    /* TNIO_ROW_MAJOR or TNIO_COLUMN_MAJOR */
    int64_t rank;
    const int64_t *shape;
} npy_header;

/* Replaces the content of `out` with all that precedes the little-endian data, a multiple of 64
 * bytes. The version is 1.0, or 2.0 for a header too long for that. */
tnio_status npy_write_header(const npy_header *header, buffer *out, tnio_error **err);

enum { NPY_MAX_RANK = 128, NPY_CODE_SIZE = 24 };
enum { NUMPY_1_MAX_RANK = 32, NUMPY_MAX_RANK = 64 }; /* what NumPy itself loads */

/* What a header says. */
typedef struct npy_info {
    char code[NPY_CODE_SIZE]; /* as in npy_header */
    bool big_endian;
    bool structured, pickled; /* why it was refused, if it was */
    int32_t order;
    int64_t item_size;
    int64_t data_size;
    int64_t rank;
    int64_t shape[NPY_MAX_RANK];
} npy_info;

/* Parses the dictionary of a header, which has a NUL after its `size` bytes. */
tnio_status npy_parse(const char *text, int64_t size, npy_info *out, tnio_error **err);
/* Appends a shape as Python prints it. */
void npy_append_shape(buffer *out, int64_t rank, const int64_t *shape);
