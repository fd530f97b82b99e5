/* The option "isolate": opens and saves that run a format that may crash in a child process. */
#ifndef TNIO_CORE_ISOLATE_H
#define TNIO_CORE_ISOLATE_H

#include "core/context/job.h"

/* Whether the job must not call `format` in this process. */
bool must_isolate(const tnio_job *job, const tnio_format *format);

typedef tnio_status (*open_fn)(tnio_job *job, tnio_input *input, tnio_document **out,
                               tnio_error **err);
/* Runs `open` in a child, which serves the numbers until the last tensor is loaded or freed. */
tnio_status open_isolated(tnio_job *job, tnio_input *input, open_fn open, tnio_document **out,
                          tnio_error **err);
/* Runs the format's `save` in a child, which gets the numbers from us. */
tnio_status save_isolated(tnio_job *job, const tnio_document *document, tnio_output *output,
                          tnio_error **err);

#endif
