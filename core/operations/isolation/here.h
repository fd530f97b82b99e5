/* A format's callbacks, run in this process. That may be the program or its helper. */
#pragma once

#include "core/base/job.h"

tnio_status probe_here(tnio_job *job, const tnio_format *format, tnio_input *input,
                       int32_t *confidence, tnio_error **err);
/* What the `open` of the job's format gives, unchecked. */
tnio_status open_here(tnio_job *job, tnio_input *input, tnio_document **out, tnio_error **err);
