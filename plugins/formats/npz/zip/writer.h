/* Writes ZIP archives without seeking, and without times or owners, so equal members give equal
 * bytes. ZIP64 is used where a size, an offset or the count needs it.
 *
 * A stored member starts at a multiple of 64, and has its size and CRC in front: nothing
 * else marks its end, so readers of streams would refuse it otherwise. A deflated member has them
 * behind, in a data descriptor.
 *
 * Everything is borrowed for the call. The work is done on the job's threads. */
#pragma once

#include <stdbool.h>
#include <tnio/format.h>

typedef struct zip_writer zip_writer;

/* Adds every member. It runs twice, alike. The first run only measures and asks for no content, so
 * whatever it refuses is refused before the first write. */
typedef tnio_status (*zip_members_fn)(const void *user, zip_writer *zip, tnio_error **err);
tnio_status zip_write(tnio_job *job, tnio_output *output, bool deflate, zip_members_fn add_members,
                      const void *user, tnio_error **err);

/* Some bytes, and then numbers, little-endian. */
typedef struct zip_content {
    const void *prefix;
    int64_t prefix_size;
    const tnio_tensor *tensor; /* may be NULL */
    int64_t block;             /* or -1 for all of the tensor */
    const char *comment;       /* at most 65,535 bytes of ASCII; may be NULL */
} zip_content;

/* `name` is UTF-8 and new to the archive. A tensor's blocks come in their order, unless it is in
 * memory. */
tnio_status zip_add(zip_writer *self, const char *name, zip_content content, tnio_error **err);
