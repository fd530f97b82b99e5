/* The header of an NPY file, NumPy's format for one array. */
#ifndef TNIO_NPZ_NPY_H
#define TNIO_NPZ_NPY_H

#include <tnio/format.h>

#include "support/buffer.h"

typedef struct npy_header {
    const char *code; /* NumPy's type code without a byte order, such as "f8" or "U12" */
    int32_t order;    /* TNIO_ROW_MAJOR or TNIO_COLUMN_MAJOR */
    int64_t rank;
    const int64_t *shape;
} npy_header;

/* Replaces the content of `out` with all that precedes the little-endian data, a multiple of 64
 * bytes. The version is 1.0, or 2.0 for a header too long for that. */
tnio_status npy_write_header(const npy_header *header, buffer *out, tnio_error **err);

#endif
