/* The option "isolate": a format that may crash parses files in a helper program. Each call here
 * stands in for the format's own. */
#pragma once

#include "core/operations/isolation/here.h"

/* Whether the job must not let `format` parse a file in this process. */
bool must_isolate(const tnio_job *job, const tnio_format *format);

tnio_status probe_isolated(tnio_job *job, const tnio_format *format, tnio_input *input,
                           int32_t *confidence, tnio_error **err);
/* The job must hold its notes. */
tnio_status open_isolated(tnio_job *job, tnio_input *input, tnio_document **out, tnio_error **err);
tnio_status list_isolated(tnio_job *job, const tnio_format *format, tnio_input *input,
                          tnio_value *names, tnio_error **err);
/* The helper gets the numbers from us. */
tnio_status save_isolated(tnio_job *job, const tnio_document *document, tnio_output *output,
                          tnio_error **err);
