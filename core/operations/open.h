/* Opening, for the rest of the core. */
#pragma once

#include "core/base/job.h"

/* As tnio_open_from, with a job that stays the caller's. */
tnio_status open_input(tnio_job *job, tnio_input *input, tnio_document **out, tnio_error **err);
