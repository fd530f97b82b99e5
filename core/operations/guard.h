/* A save never takes other data with it, unless the option "overwrite" says so. */
#pragma once

#include "core/base/job.h"

/* Whether the job's options make its format keep what else the target holds. */
bool keeps_target(const tnio_job *job);
