/* Checks what was opened against what the caller expects, before any number is read. */
#pragma once

#include "core/model/document.h"
#include "core/operations/settings.h"

tnio_status check_expectations(tnio_job *job, const tnio_document *document, tnio_error **err);
