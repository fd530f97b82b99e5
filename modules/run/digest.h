/* BLAKE3 checksums of memory and of files. */
#pragma once

#include <blake3.h>

#include "modules/run/common.h"

typedef struct digest {
    char hex[65];
} digest;

digest digest_of(const void *data, int64_t size);
digest digest_finish(const blake3_hasher *hasher);
/* Call it before several threads hash: BLAKE3 notes the processor's features in a plain global. */
void digest_prepare(void);

/* BLAKE3 has its full speed only on runs this long that start at a multiple of their length. */
enum { DIGEST_RUN = 32 << 10 };

/* Takes parts of any sizes, and hashes them in such runs. */
typedef struct digester {
    blake3_hasher hasher;
    int64_t size;          /* so far */
    char held[DIGEST_RUN]; /* the last `size % DIGEST_RUN` bytes, which `hasher` lacks */
} digester;

void digester_start(digester *self);
void digester_add(digester *self, const void *data, int64_t size);
/* Adds bytes of an open file. `job` counts them; it is NULL on a task's thread. */
tnio_status digester_read(digester *self, int fd, int64_t offset, int64_t size, tnio_job *job,
                          tnio_error **err);
/* Fills in the range's checksum. */
void digester_finish(digester *self, tnio_run_range *range);

/* Fills in the checksum of each range of an open file. Several ranges share the job's threads. */
tnio_status digest_ranges(tnio_job *job, int fd, int64_t count, tnio_run_range *ranges,
                          tnio_error **err);
/* Fails unless the range has this checksum. */
tnio_status check_range(const tnio_run_range *found, const char *checksum, tnio_error **err);
