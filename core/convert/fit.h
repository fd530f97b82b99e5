/* Reshapes a document to what a format can hold (docs/reference/conversion.md). */
#pragma once

#include "core/base/job.h"
#include "core/model/document.h"

/* NULL capabilities hold anything, so only the job's options apply. With `is_foreign`, the
 * preferences are met even by objects that would fit as they are. */
tnio_status document_fit(tnio_job *job, const tnio_document *self,
                         const tnio_capabilities *capabilities, bool is_foreign,
                         tnio_document **out, tnio_error **err);
/* Whether `self` was read from the format of another library than that of `target`. */
bool comes_from_afar(const tnio_document *self, const tnio_format *target);
/* Whether its options change objects, whatever the format. */
bool asks_to_reshape(const tnio_job *job);
/* Refuses a kind of object that a native format has not declared. */
tnio_status check_native_kinds(const tnio_format *format, const tnio_document *document,
                               tnio_error **err);
