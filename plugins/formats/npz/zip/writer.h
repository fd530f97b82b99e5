/* Writes ZIP archives without seeking, and without times or owners, so equal members give equal
 * bytes. ZIP64 is used where a size, an offset or the count needs it.
 *
 * A stored member starts at a multiple of ZIP_ALIGNMENT, and has its size and CRC in front: nothing
 * else marks its end, so readers of streams would refuse it otherwise. A deflated member has them
 * behind, in a data descriptor.
 *
 * Everything is borrowed for the call, and callbacks run on the calling thread. */
#pragma once

#include <stdbool.h>
#include <tnio/format.h>

enum { ZIP_ALIGNMENT = 64 };

typedef struct zip_writer zip_writer;

/* Adds every member. It runs twice, alike. The first run only measures and asks for no content, so
 * whatever it refuses is refused before the first write. */
typedef tnio_status (*zip_members_fn)(const void *user, zip_writer *zip, tnio_error **err);
tnio_status zip_write(tnio_output *output, bool deflate, zip_members_fn add_members,
                      const void *user, tnio_error **err);
/* Whether this is the first run. */
bool zip_is_measuring(const zip_writer *self);

/* Passes a member's bytes to `consume`. A stored member is asked twice in a row, first for its CRC,
 * so keep the bytes in memory after the first time. */
typedef tnio_status (*zip_content_fn)(void *source, tnio_consume_fn consume, void *user,
                                      tnio_error **err);
/* `name` is UTF-8 and new to the archive. `size` is that of the content. */
tnio_status zip_add(zip_writer *self, const char *name, int64_t size, zip_content_fn content,
                    void *source, tnio_error **err);
