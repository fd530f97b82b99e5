/* Notices that a file was overwritten in place between two reads, as by `cp`. Each part of the new
 * file may match its own checksum, and yet not belong with the parts that were read before.
 *
 * A new time of modification alone proves nothing: the file may have been touched, or have had
 * another group added. So samples of the earlier reads are read again. Safe from many threads. */
#pragma once

#include "core/bytes/system.h"

typedef struct witness {
    atomic_bool is_on;
    pthread_mutex_t lock; /* guards the rest */
    struct timespec modified;
    buffer samples;
    int64_t reads, stride; /* it keeps every stride-th */
} witness;

#define NO_WITNESS ((witness){.lock = PTHREAD_MUTEX_INITIALIZER, .stride = 1})

/* False if `fd` is no regular file. */
bool witness_begin(witness *self, int fd);
/* Call it after each read of the file, and with NULL `data` for each view. It does nothing until
 * witness_begin. */
tnio_status witness_read(witness *self, int fd, int64_t offset, const char *data, int64_t size,
                         tnio_error **err);
/* Call it before what was read is handed out. */
tnio_status witness_check(witness *self, int fd, tnio_error **err);
void witness_clear(witness *self);
