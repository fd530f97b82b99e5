/* Writes bytes at chosen offsets of a file, gathering those that follow each other. Each thread has
 * a placer of its own. */
#pragma once

#include "core/bytes/system.h"
#include "support/system/gather.h"

/* Where placers write. All of it is borrowed. */
typedef struct destination_file {
    int fd;                        /* -1 if the offsets must ascend */
    tnio_share in_order;           /* then its `write` takes the bytes */
    const tnio_observer *observer; /* may be NULL */
} destination_file;

typedef struct placer {
    const destination_file *file;
    gatherer unwritten;
    bool is_open;
    void *stretch; /* the observer's */
} placer;

tnio_status placer_write(placer *self, int64_t offset, int64_t count, const void *const *parts,
                         const int64_t *sizes, tnio_error **err);
/* Writes what is gathered. Call it even if `*err` is set, on the thread that wrote. */
tnio_status placer_flush(placer *self, tnio_error **err);
void placer_clear(placer *self);
