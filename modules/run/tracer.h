/* Hashes a state's file while it is being saved. */
#pragma once

#include <pthread.h>

#include "modules/run/digest.h"

typedef struct tracer {
    tnio_observer observer;
    int64_t range_size;
    pthread_mutex_t lock; /* guards `ranges` */
    buffer ranges;        /* tnio_run_range, in any order */
} tracer;

#define SCOPED_TRACER(name)                                                                        \
    __attribute__((cleanup(tracer_clear))) tracer name = {.lock = PTHREAD_MUTEX_INITIALIZER}

/* Makes a save with these options report to it. `size` is the bytes of the state's numbers. */
tnio_status tracer_attach(tracer *self, int64_t size, tnio_options *options, tnio_error **err);
/* Hashes the rest of the saved file, and binds `entry` to all of it. */
tnio_status tracer_bind(tracer *self, tnio_job *job, int fd, int64_t size, tnio_value *entry,
                        tnio_error **err);
void tracer_clear(tracer *self);
