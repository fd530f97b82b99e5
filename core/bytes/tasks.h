/* Queues of tasks, beyond the calls of format.h. */
#pragma once

#include "core/bytes/system.h"

/* The bytes that are worth a thread. It is also the size of a huge page. */
enum { THREAD_SHARE = 2 << 20 };

/* As tnio_tasks_new. `threads` applies if neither the job nor an outer queue sets the number, and
 * may be 0 too. */
tnio_status tasks_new(tnio_job *job, int64_t threads, tnio_tasks **out, tnio_error **err);
/* A queue that keeps its tasks, and those of a reader inside it, on this thread. */
tnio_status tasks_new_alone(tnio_tasks **out, tnio_error **err);
