#include "core/bytes/system.h"

/* Cancellation stays out of support/: a plugin must have no thread-local variable (see forks.c). */
static _Thread_local tnio_job *watched_job;

tnio_job *watch_job(tnio_job *job) {
    tnio_job *outer = watched_job;
    watched_job = job;
    return outer;
}

void restore_watched_job(tnio_job **outer) {
    watched_job = *outer;
}

tnio_job *job_of_thread(void) {
    return watched_job;
}

tnio_status check_not_cancelled(tnio_error **err) {
    tnio_job *job = watched_job;
    CANCELLABLE(NULL); /* The callback may itself read files. */
    return job ? tnio_job_advance(job, 0, err) : TNIO_OK;
}
