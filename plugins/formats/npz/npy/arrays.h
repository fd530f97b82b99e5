/* NumPy arrays as members of an archive. Numbers are little-endian here, whatever the host, so a
 * tnio_reader on top of this has TNIO_READER_LITTLE_ENDIAN. Errors name the member. */
#pragma once

#include "plugins/formats/npz/npy/header.h"
#include "plugins/formats/npz/zip/reader.h"
#include "plugins/formats/npz/zip/writer.h"

/* The code under which a type is stored: raw bytes, such as "V2", if NumPy lacks the type. The
 * result is static, or `room`. */
const char *array_code(const tnio_scalar_type *type, char room[NPY_CODE_SIZE]);

/* ---- Reading --------------------------------------------------------------------------------- */

/* Reads a member's NPY header, and checks that the data fill the rest of the member exactly. The
 * cursor is left at the data. Object and structured arrays are TNIO_ERR_UNSUPPORTED. */
tnio_status array_read_info(zip_cursor *cursor, const zip_member *member, npy_info *out,
                            tnio_error **err);
/* The scalar type for an array's code. TNIO_ERR_UNSUPPORTED if no plugin has it. */
tnio_status array_find_type(tnio_context *ctx, const npy_info *info, const tnio_scalar_type **out,
                            tnio_error **err);
/* Refuses an array of another type or shape. The caller names the member. */
tnio_status array_check(const npy_info *info, const tnio_scalar_type *type, int64_t rank,
                        const int64_t *shape, tnio_error **err);
/* After array_read_info, fills `data` in `order` and checks the CRC. */
tnio_status array_read_data(zip_cursor *cursor, const npy_info *info, int32_t order, void *data,
                            tnio_error **err);
/* Whether the data are stored as array_read_data would give them. */
bool array_is_verbatim(const npy_info *info, int32_t order);

enum { ARRAY_UNICODE = 'U', ARRAY_BYTES = 'S' };
/* Replaces `out` with the text, as UTF-8 without trailing NULs, of an array of this `kind` and the
 * shape (). The limit max_manifest_bytes applies. */
tnio_status array_read_text(const tnio_context *ctx, const zip_reader *zip,
                            const zip_member *member, char kind, buffer *out, tnio_error **err);

typedef enum array_layout {
    ARRAY_PACKED, /* `members[0]` is a vector of all the packed bytes */
    ARRAY_BLOCKS, /* block i is `members[i]`, with its shape, in either memory order and byte order
                   */
    ARRAY_BLOCKS_ON_DEMAND /* the same, for a tensor whose table of blocks waits for its first use
                            */
} array_layout;

/* Gives `tensor` a reader that reads ranges, batches neighbours and maps. `members` is copied and
 * `zip` retained. Members that are too small are refused now unless that needs the table, and other
 * differences when they are read. */
tnio_status array_attach(tnio_tensor *tensor, zip_reader *zip, int64_t count,
                         const zip_member *const *members, array_layout layout, tnio_error **err);

/* ---- Writing, within a zip_members_fn -------------------------------------------------------- */

/* `text` is valid UTF-8, and not empty. */
tnio_status array_add_text(zip_writer *zip, const char *name, char kind, const char *text,
                           tnio_error **err);
/* Adds block `order[i]`, or block i if `order` is NULL, as "<prefix>i.npy". With an `order`, the
 * tensor must be in memory. */
tnio_status array_add_blocks(zip_writer *zip, const char *prefix, const tnio_tensor *tensor,
                             const int64_t *order, tnio_error **err);
/* Adds all the packed bytes as one array. They must fill `shape`. `comment` may be NULL. */
tnio_status array_add_whole(zip_writer *zip, const char *name, const char *comment,
                            const tnio_tensor *tensor, int32_t order, int64_t rank,
                            const int64_t *shape, tnio_error **err);
/* Replaces `out` with "<prefix><index>.npy", faster than printf does. False if memory ran out. */
bool array_name(buffer *out, const char *prefix, int64_t index);
