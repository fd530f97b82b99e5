/* The system's calls (support/system/), and the core's way to cancel those that wait. */
#pragma once

#include "core/base/base.h"
#include "support/system/files.h"
#include "support/system/signals.h"

/* For the rest of a scope that has CANCELLABLE(job), this thread asks the job whether to go on
 * before each read or write that may block. A signal can then stop a wait for a stalled pipe. */
tnio_job *watch_job(tnio_job *job);
void restore_watched_job(tnio_job **outer);
#define CANCELLABLE(job)                                                                           \
    __attribute__((cleanup(restore_watched_job), unused)) tnio_job *outer_job = watch_job(job)
tnio_job *job_of_thread(void);
tnio_status check_not_cancelled(tnio_error **err);

/* read_up_to and write_all_vectors, which the thread's job can cancel. */
static inline tnio_status read_fully(int fd, int64_t offset, void *data, int64_t size, int64_t *got,
                                     tnio_error **err) {
    return read_up_to(fd, offset, data, size, got, check_not_cancelled, err);
}

static inline tnio_status write_fully(int fd, struct iovec *parts, int64_t count,
                                      tnio_error **err) {
    return write_all_vectors(fd, -1, parts, count, check_not_cancelled, err);
}
