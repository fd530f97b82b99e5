/* What the program and its helper both do in a conversation: pass on jobs, documents, answers and
 * numbers. */
#pragma once

#include "core/base/job.h"
#include "core/model/document.h"
#include "core/operations/isolation/channel.h"
#include "core/operations/isolation/wire.h"

/* The processor time for work on `size` bytes. */
int64_t remote_seconds(const tnio_context *ctx, int64_t size);

/* Sends `*fault`, which it clears, or else the bytes. */
tnio_status remote_answer(channel *link, tnio_error **fault, const buffer *bytes, tnio_error **err);
/* Waits for the other's answer, and appends it to `out`. Meanwhile it passes notes and progress on
 * to `job`, and serves reads of the tensors of `document`. Both may be NULL. */
tnio_status remote_await(channel *link, tnio_job *job, const tnio_document *document, buffer *out,
                         tnio_error **err);

/* Asks for packed bytes with a MESSAGE_READ. */
tnio_status remote_read(channel *link, message request, void *data, tnio_error **err);
/* Answers one. `tensor` is NULL if there is no such tensor. `piece` is room to use again. */
tnio_status remote_serve_read(channel *link, const tnio_tensor *tensor, const message *request,
                              buffer *piece, tnio_error **err);

/* A document's structure. The one that is taken has no numbers yet. */
tnio_status remote_put_document(buffer *out, const tnio_document *document, tnio_error **err);
tnio_status remote_take_document(wire *in, tnio_context *ctx, tnio_document **out,
                                 tnio_error **err);

/* How a tensor is best read: its reader's flags, and these. */
enum { HABIT_READS_BLOCKS = 1 << 16, HABIT_MAPS = 1 << 17 };
int64_t remote_habit(const tnio_tensor *tensor);

/* The start of the state of a reader that gets its numbers from the other process. */
typedef struct remote_tensor {
    tnio_reader reader;
    tnio_status (*read)(void *state, const tnio_tensor *tensor, int64_t offset, int64_t size,
                        void *data, tnio_error **err);
    int64_t index; /* in tnio_document_list_tensors */
} remote_tensor;

/* Makes `tensor` call `self->read` as `habit` likes it. It keeps a `map` that `self->reader` has.
 * As tnio_tensor_set_reader otherwise. */
tnio_status remote_attach(tnio_tensor *tensor, remote_tensor *self, int64_t habit,
                          void (*release)(void *state), tnio_error **err);
