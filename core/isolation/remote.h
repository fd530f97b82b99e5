/* Conversations over a channel: results, errors, notes, and numbers that the other process has. */
#ifndef TNIO_CORE_REMOTE_H
#define TNIO_CORE_REMOTE_H

#include "core/isolation/channel.h"
#include "core/model/document.h"

/* In the child: makes `job` pass its notes and progress on. `storage` must outlive it. */
void remote_report(channel *link, tnio_job *job, tnio_options *storage);
/* Sends `*fault`, which it clears, or else the bytes. */
tnio_status remote_answer(channel *link, tnio_error **fault, const void *bytes, int64_t size,
                          tnio_error **err);
/* Waits for the other's answer, and appends it to `out`. Meanwhile it passes notes and progress on
 * to `job`, and serves reads of the tensors of `document`. Each of the three may be NULL. */
tnio_status remote_await(channel *link, tnio_job *job, const tnio_document *document, buffer *out,
                         tnio_error **err);

/* How a tensor is best read, for remote_attach. */
char remote_habit(const tnio_tensor *tensor);
/* Makes `tensor` read from the other's tensor with this place in tnio_document_list_tensors. */
tnio_status remote_attach(channel *link, tnio_tensor *tensor, int64_t index, char habit,
                          tnio_error **err);

#endif
