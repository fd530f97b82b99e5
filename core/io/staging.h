/* The atomic commit: a file or directory is built under a temporary name beside its target, and
 * renamed over it when it is whole. */
#ifndef TNIO_CORE_STAGING_H
#define TNIO_CORE_STAGING_H

#include "core/io/system.h"

typedef struct staging {
    char *target;    /* absolute, with links at its end followed */
    char *temporary; /* NULL before staging_begin and after the commit */
    bool is_directory;
    bool must_be_directory; /* its name ended in a slash */
    bool is_descriptor;     /* such as /dev/stdout: a file that is open, and cannot be replaced */
} staging;

tnio_status staging_init(staging *self, const char *path, tnio_error **err);
/* Creates the temporary, with the permissions of a target that exists, and opens it. */
tnio_status staging_begin(staging *self, bool is_directory, int *fd, tnio_error **err);
/* The temporary must be closed, and synced if `sync` is set. */
tnio_status staging_commit(staging *self, bool sync, tnio_error **err);
/* Removes a temporary that was not committed. */
void staging_discard(staging *self);

#endif
