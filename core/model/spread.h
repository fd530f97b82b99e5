/* Reads of whole tensors, spread over threads. One thread uses a `spread`. */
#pragma once

#include "core/bytes/tasks.h"
#include "core/model/tensor.h"

typedef struct spread {
    tnio_job *job; /* counts the bytes; may be NULL */
    tnio_tasks *tasks;
    int64_t step;     /* the bytes of a task */
    int64_t position; /* of the next tensor in an arena, modulo `step` */
    int64_t left;     /* of the total */
    struct share *open;
} spread;

/* `total` is the bytes that will be read, and `threads` as for tasks_new. */
tnio_status spread_begin(spread *self, tnio_job *job, int64_t threads, int64_t total,
                         tnio_error **err);
/* Reads a tensor into `data`, or only verifies one that has a reader if that is NULL. One that is
 * not for threads is read before this returns. Others must last until the next wait. */
tnio_status spread_read(spread *self, const tnio_tensor *tensor, char *data, tnio_error **err);
tnio_status spread_wait(spread *self, tnio_error **err);
/* Waits too. Call it even if `*err` is set. */
tnio_status spread_end(spread *self, tnio_error **err);

/* All of one tensor, in memory or not. */
tnio_status tensor_read_all(const tnio_tensor *self, void *data, tnio_error **err);
