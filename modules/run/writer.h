/* The one writer of a folder. A lock keeps others out. Locks may be missing or hold within one node
 * only, so a writer also signs the lock file, and only the last to sign can still change anything:
 *
 *   a writer       makes a temporary, checks the signature, and renames the temporary;
 *   its successor  signs, deletes all temporaries, and checks that what it has read is current.
 *
 * However these interleave, a rename either comes before the successor's check, or fails. */
#pragma once

#include <limits.h>

#include "modules/run/folder.h"
#include "support/system/lock.h"

/* What the owner of a writer does to take the folder over. */
typedef struct writer_duties {
    /* Sets `*out` to whether the folder is still as the owner knows it. */
    tnio_status (*is_current)(void *owner, bool *out, tnio_error **err);
    tnio_status (*clean)(void *owner, tnio_error **err);
    /* Further changes, once the folder is its own. It may be NULL. */
    tnio_status (*prepare)(void *owner, tnio_error **err);
} writer_duties;

typedef struct writer {
    /* The owner sets these, and must not move afterwards. */
    folder *place;
    const writer_duties *duties;
    void *owner;
    struct writer *outer; /* of the run that the folder belongs to; may be NULL */

    file_lock lock;
    bool lacks_locks;
    bool has_begun;
    bool is_anchored; /* it works while the program may change its working directory */
    uint64_t id;      /* random, and part of the signature */
    char signature[HOST_NAME_MAX + 80]; /* empty until it has signed */
} writer;

#define NO_WRITER ((writer){.lock.fd = -1})
#define SCOPED_WRITER(name) __attribute__((cleanup(writer_close))) writer name = NO_WRITER

/* Takes the lock. A folder that `is_finished` stays as it is, down to the lock file. */
tnio_status writer_open(writer *self, bool is_finished, tnio_job *job, tnio_error **err);
void writer_close(writer *self);
/* Fails if the folder was moved or another writer has taken it over. */
tnio_status writer_check(const writer *self, tnio_error **err);
/* The same, after following a change of the working directory. A forked child takes the lock anew,
 * which works only if its parent has let go. */
tnio_status writer_confirm(writer *self, tnio_error **err);
/* Comes before each change. It confirms, and the first time takes the folder over. */
tnio_status writer_begin(writer *self, tnio_error **err);
/* Passes `status` on. A takeover makes a write fail in odd ways, so it is named instead. */
tnio_status writer_explain(const writer *self, tnio_status status, tnio_error **err);
