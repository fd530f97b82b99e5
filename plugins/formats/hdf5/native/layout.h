/* What the reader and the writer of the format `hdf5` agree on (docs/formats/hdf5.md). */
#pragma once

#include "plugins/formats/hdf5/common/survey.h"

/* Of packed datasets that have at least as many bytes. */
enum { DATA_ALIGNMENT = 64 };

#define MARK_NAME "tnio"
#define MARK_TEXT "document"
#define DESCRIPTION_NAME "description"
#define DESCRIPTION_CHECKSUM "xxh3"
#define OBJECTS_NAME "objects"
#define DATA_NAME "data"
#define BLOCKS_NAME "blocks"
#define CHECKSUMS_NAME "checksums"
#define LAYOUT_KEY "layout"
/* Release 0.1 would take the enumeration of a `bool` dataset for damage. */
#define ENUMS_KEY "!enumerations"
#define GROUP_KEY "group"

/* H5_OBJECT for a group that is marked as a document. Needs a session. */
tnio_status native_claims(const h5_file *file, hid_t group, int32_t *claim, tnio_error **err);
static inline bool is_native(const h5_dialect *dialect) {
    return dialect && dialect->claims == native_claims;
}
/* The option "group" as "/" or "/a/b". `out` stays empty without it. */
tnio_status native_group_option(const tnio_job *job, buffer *out, tnio_error **err);
/* Appends a path that starts with a slash, so that "/" adds nothing to any but an empty `out`. */
bool native_append_path(buffer *out, const char *path);
/* A list of each tensor's group, relative to the document's. The description may be malformed,
 * and an object of an unknown kind adds nothing. */
tnio_status native_tensor_groups(const tnio_value *description, tnio_value **out, tnio_error **err);

/* The NumPy code under which a tensor's numbers are stored; "" for raw bytes. Needs a session and
 * the scalar plugin. */
const char *native_code(const tnio_tensor *tensor);
/* The little-endian type of a code, or raw bytes for "". To be closed. Needs a session. */
hid_t native_type(const char *code, int64_t element_size);

/* The packed bytes that one checksum covers. */
static inline int64_t native_stretch(int64_t element_size) {
    return max_i64((1 << 16) / element_size, 1) * element_size;
}

/* Ties checksums to the description and to their place: the nth of a tensor has this seed + n. */
static inline uint64_t native_seed(uint64_t description_checksum, int64_t tensor) {
    return description_checksum + ((uint64_t)tensor << 40U);
}

/* One dataset of the block table. */
typedef struct table_part {
    const char *name;
    int rank;
    int64_t shape[2];
    int64_t *values;
} table_part;

enum { TABLE_KEYS, TABLE_OFFSETS, TABLE_SHAPES, TABLE_PARTS };
#define OFFSETS_NAME "offsets"

typedef struct block_table {
    table_part parts[TABLE_PARTS];
} block_table;

tnio_status block_table_fill(block_table *self, const tnio_tensor *tensor, tnio_error **err);
void block_table_clear(block_table *self);
#define SCOPED_TABLE(name) __attribute__((cleanup(block_table_clear))) block_table name = {0}

/* The shape of a block's own dataset: flat if HDF5 does not have that many axes. */
tnio_status native_block_array(const tnio_tensor *tensor, int64_t block, h5_array *out,
                               tnio_error **err);
