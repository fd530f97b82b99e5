/* The records around the members of an archive that is being written. Nothing here does I/O, and
 * a failure shows in the buffer. */
#pragma once

#include "support/buffer.h"

typedef struct zip_entry {
    const char *name;
    int64_t name_size;
    const char *comment; /* for the directory; may be NULL */
    int64_t offset;      /* of the local header */
    int64_t size, packed_size;
    uint32_t crc;
    bool deflated;
    bool wide; /* its sizes may need 64 bits */
} zip_entry;

/* Where the CRC lies in each header. */
enum { ZIP_LOCAL_CRC = 14, ZIP_CENTRAL_CRC = 16 };

/* Before a member is deflated its CRC and sizes are zero, which is what a descriptor asks for. */
void zip_append_local_header(buffer *out, const zip_entry *self);
void zip_append_descriptor(buffer *out, const zip_entry *self);
void zip_append_central_header(buffer *out, const zip_entry *self);
int64_t zip_central_header_size(const zip_entry *self);
/* After a directory of `count` members, `size` bytes from `start`. */
void zip_append_end(buffer *out, int64_t count, int64_t start, int64_t size);
