/* A call of a format, as the program sends it to a helper. */
#pragma once

#include "core/operations/isolation/pool.h"
#include "core/operations/isolation/remote.h"

typedef struct request {
    message head;
    buffer bytes;
    int fd; /* borrowed */
} request;

void request_clear(request *self);
#define SCOPED_REQUEST(name) __attribute__((cleanup(request_clear))) request name = {.fd = -1}

/* Starts it with the job: its context, `format` and its settings. */
tnio_status request_begin(request *self, message_kind kind, const tnio_job *job,
                          const tnio_format *format, tnio_error **err);
/* The input must outlive the request. */
tnio_status request_add_input(request *self, const tnio_job *job, tnio_input *input,
                              tnio_error **err);
/* Sends it, and waits as remote_await does. */
tnio_status request_make(const request *self, helper *worker, tnio_job *job,
                         const tnio_document *document, buffer *answer, tnio_error **err);

/* The number under which a helper keeps what the job's probes have kept, or 0. */
int64_t request_probed_file(const tnio_job *job);
/* The same, but it makes one if there is none. Helpers forget it when the job ends. */
tnio_status request_begin_probing(tnio_job *job, int64_t *file, tnio_error **err);

/* In the helper: the inverses. `job->ctx` is borrowed until the next job is taken. */
tnio_status request_take_job(wire *in, tnio_job *job, tnio_error **err);
tnio_status request_take_input(wire *in, int fd, tnio_input **out, tnio_error **err);

/* Has a helper do `work`. A crash may be the fault of a file that the helper read earlier, so the
 * work is then done again by a fresh one. */
typedef tnio_status (*work_fn)(helper *worker, void *user, tnio_error **err);
tnio_status with_helper(int64_t file, work_fn work, void *user, tnio_error **err);
