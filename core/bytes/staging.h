/* The atomic commit: a file or directory is built under a temporary name beside its target, and
 * renamed over it when it is whole. */
#pragma once

#include "core/bytes/turn.h"

typedef struct staging {
    char *target;    /* absolute, with links at its end followed */
    char *temporary; /* NULL before staging_begin and after the commit */
    bool is_directory;
    bool must_be_directory; /* its name ended in a slash */
    bool is_descriptor;     /* such as /dev/stdout: a file that is open, and cannot be replaced */

    turn turn;
    bool skips_turn;
    bool exists; /* the target, when the turn was taken */
    struct stat old;
    bool replaces_directory; /* even one that is not empty */
    bool must_be_unchanged;  /* at the commit, as the save relies on what the target holds */
    char *old_member;        /* of a directory that is replaced, for its permissions */
} staging;

tnio_status staging_init(staging *self, const char *path, tnio_error **err);
/* Waits for other saves to the target, and looks at it. */
tnio_status staging_take_turn(staging *self, tnio_error **err);
/* Creates the temporary, with the permissions of a target that exists, and opens it. */
tnio_status staging_begin(staging *self, bool is_directory, int *fd, tnio_error **err);
/* The same for a file in the temporary `directory`. `*fd` is to be closed even after a failure. */
tnio_status staging_add_member(const staging *self, int directory, const char *name, int *fd,
                               tnio_error **err);
/* The temporary must be closed, and synced if `sync` is set. */
tnio_status staging_commit(staging *self, bool sync, tnio_error **err);
/* Removes a temporary that was not committed, and ends the turn. */
void staging_discard(staging *self);
