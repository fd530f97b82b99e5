/* Choosing a format. Only the libraries of formats that might fit are loaded. */
#ifndef TNIO_CORE_DETECT_H
#define TNIO_CORE_DETECT_H

#include "core/context/job.h"

/* Sets the job's format from the option "format", else from the input's content. It stops at the
 * first candidate that must be isolated, without asking it: the child then starts again. */
tnio_status detect_input_format(tnio_job *job, tnio_input *input, tnio_error **err);
/* Sets it from the option, else the suffix of `path` (which may be NULL), else the default. */
tnio_status choose_output_format(tnio_job *job, const char *path, tnio_error **err);

#endif
