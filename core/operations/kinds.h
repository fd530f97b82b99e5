/* Chains as networks and networks as chains, by a call or by the option "as". */
#pragma once

#include "core/base/job.h"
#include "core/model/document.h"

/* Replaces `*document` if any object changes. */
tnio_status change_kinds(tnio_job *job, tnio_document **document, tnio_error **err);
