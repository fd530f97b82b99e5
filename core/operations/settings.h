/* Checks the options that the caller and the configuration give, and puts them into a job. */
#pragma once

#include "core/base/job.h"
#include "core/context/context.h"

/* Checks one setting against the options of the core and of the job's format, and keeps it. */
tnio_status job_set(tnio_job *job, const char *key, const char *value, tnio_error **err);
/* job_set for the configuration's options and then the caller's. With `core_only`, those that the
 * core does not know are left for a second call, once the format is known. */
tnio_status job_read_options(tnio_job *job, bool core_only, tnio_error **err);
/* The configured format, else the built-in default. */
const char *default_format(const tnio_context *ctx);
/* Looks up the sector kind that a user names by its id, alias or name, to declare a gauge. */
tnio_status find_gauged_kind(tnio_context *ctx, const char *name, const tnio_sector_kind **kind,
                             tnio_error **err);
/* Takes the option "threads" alone, for a call that ignores the others. */
tnio_status job_read_threads(tnio_job *job, tnio_error **err);
