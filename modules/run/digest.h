/* BLAKE3 checksums of memory and of files. */
#pragma once

#include <blake3.h>

#include "modules/run/common.h"

typedef struct digest {
    char hex[65];
} digest;

digest digest_of(const void *data, int64_t size);
digest digest_finish(const blake3_hasher *hasher);

/* Fills in the checksum of each range of an open file, on several threads. */
tnio_status digest_ranges(tnio_job *job, int fd, int64_t count, tnio_run_range *ranges,
                          tnio_error **err);
