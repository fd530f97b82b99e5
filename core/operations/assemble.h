/* The option "as": numbered arrays as a chain (docs/guides/plain-arrays.md). */
#pragma once

#include "core/base/job.h"

/* Replaces `*document` by one with such chains, if the job asks for them. */
tnio_status assemble_chains(tnio_job *job, tnio_document **document, tnio_error **err);
