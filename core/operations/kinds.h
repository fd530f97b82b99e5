/* The option "as", between chains and networks. */
#pragma once

#include "core/base/job.h"
#include "core/model/document.h"

/* Replaces `*document` if any object changes. */
tnio_status change_kinds(tnio_job *job, tnio_document **document, tnio_error **err);
