/* The helper programs of this process. One is started, without a fork, only when all others are
 * busy, and serves until the process ends or it fails. Safe from many threads, and across forks. */
#pragma once

#include <sys/stat.h>

#include "core/operations/isolation/channel.h"

typedef struct helper {
    channel link;
    bool is_fresh; /* no earlier call can have harmed it */

    /* The rest is the pool's. */
    bool is_busy;
    bool is_extra;  /* started to share the work on one file, and ended with it */
    int64_t serves; /* the file that it was lent for */
    struct stat socket_status;
    pthread_t borrower; /* the last */
    uid_t user;
    gid_t group;
    buffer files; /* int64_t: those that it keeps, negated once they are to be forgotten */
    struct helper *next;
} helper;

/* Lends a helper to this thread: if possible one that keeps `file`, which may be 0. If none can be
 * started, it waits for one that is at work on that file. */
tnio_status pool_take(int64_t file, bool must_be_fresh, helper **out, tnio_error **err);
/* Ends it if its channel is closed. `*self` may be NULL. */
void pool_give_back(helper **self);
#define SCOPED_HELPER(name) __attribute__((cleanup(pool_give_back))) helper *name = NULL

/* Files are documents or probed inputs that a helper has open, under positive numbers. */
int64_t pool_new_file(void);
bool helper_keeps(const helper *self, int64_t file);
tnio_status helper_keep(helper *self, int64_t file, tnio_error **err);
/* Every helper closes it, as soon as it is idle. */
void pool_forget(int64_t file);
