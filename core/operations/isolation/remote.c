#include "core/operations/isolation/remote.h"

#include "core/bytes/system.h"

enum { MOST_TEXT = 1 << 24, MOST_KEPT = 1 << 24, BYTES_PER_SECOND = 1 << 20 };
enum {
    KEPT_FLAGS = TNIO_READER_WHOLE | TNIO_READER_LOADS_WHOLE | TNIO_READER_LOCATES_SLOWLY |
                 TNIO_READER_THREADED
};

int64_t remote_seconds(const tnio_context *ctx, int64_t size) {
    return ctx->limits.max_isolated_seconds + max_i64(size, 0) / BYTES_PER_SECOND;
}

/* ---- Answers --------------------------------------------------------------------------------- */

tnio_status remote_answer(channel *link, tnio_error **fault, const buffer *bytes,
                          tnio_error **err) {
    SCOPED(error, sent);
    sent = TAKE(*fault);
    if (bytes->failed) {
        (void)FAIL_MEMORY(&sent);
    }
    if (!sent) {
        return channel_send(link, (message){MESSAGE_RESULT, .size = bytes->size}, bytes->data, -1,
                            err);
    }
    const char *text = tnio_error_message(sent);
    message head = {MESSAGE_ERROR, (int64_t)strlen(text), tnio_error_status(sent),
                    .second = tnio_error_errno(sent)};
    return channel_send(link, head, text, -1, err);
}

static tnio_status receive_text(channel *link, const message *head, buffer *out, tnio_error **err) {
    return head->size <= MOST_TEXT ? channel_receive_buffer(link, head->size, out, err)
                                   : channel_reject(link, err);
}

static tnio_status receive_error(channel *link, const message *head, tnio_error **err) {
    SCOPED_BUFFER(text);
    if (head->kind != MESSAGE_ERROR || head->first <= 0 || head->first > INT32_MAX) {
        return channel_reject(link, err);
    }
    TRY(receive_text(link, head, &text, err));
    /* A library that has met damage may be damaged itself. */
    if (head->first == TNIO_ERR_CORRUPT && !link->is_helpers) {
        channel_close(link);
    }
    return error_set_exactly(err, (tnio_status)head->first, (int32_t)head->second,
                             buffer_text(&text));
}

static tnio_status pass_note_on(channel *link, tnio_job *job, const message *head,
                                tnio_error **err) {
    SCOPED_BUFFER(text);
    TRY(receive_text(link, head, &text, err));
    if (!head->first) {
        tnio_job_advise(job, buffer_text(&text));
    } else if (tnio_job_note(job, buffer_text(&text), err) != TNIO_OK) {
        return channel_abandon(link, err);
    }
    return TNIO_OK;
}

static tnio_status pass_progress_on(channel *link, tnio_job *job, const message *head,
                                    tnio_error **err) {
    job->total = max_i64(head->second, 0);
    job->done = max_i64(min_i64(head->first, job->total), 0);
    return tnio_job_advance(job, 0, err) == TNIO_OK ? TNIO_OK : channel_abandon(link, err);
}

tnio_status remote_await(channel *link, tnio_job *job, const tnio_document *document, buffer *out,
                         tnio_error **err) {
    SCOPED_ARRAY(tnio_tensor *, tensors);
    SCOPED_BUFFER(piece);
    int64_t count = 0;
    if (document && tnio_document_list_tensors(document, &tensors, &count, err) != TNIO_OK) {
        return channel_abandon(link, err);
    }
    for (;;) {
        message head;
        TRY(channel_receive_head(link, &head, NULL, err));
        if (head.kind == MESSAGE_READ) {
            TRY(remote_serve_read(link, in_range(head.first, count) ? tensors[head.first] : NULL,
                                  &head, &piece, err));
        } else if (head.kind == MESSAGE_NOTE && job) {
            TRY(pass_note_on(link, job, &head, err));
        } else if (head.kind == MESSAGE_PROGRESS && job) {
            TRY(pass_progress_on(link, job, &head, err));
        } else if (head.kind == MESSAGE_RESULT) {
            return channel_receive_buffer(link, head.size, out, err);
        } else {
            return receive_error(link, &head, err);
        }
    }
}

/* ---- Numbers --------------------------------------------------------------------------------- */

tnio_status remote_read(channel *link, message request, void *data, tnio_error **err) {
    message head;
    TRY(channel_send(link, request, NULL, -1, err));
    TRY(channel_receive_head(link, &head, NULL, err));
    return head.kind == MESSAGE_RESULT && head.size == request.third
               ? channel_receive(link, data, head.size, err)
               : receive_error(link, &head, err);
}

tnio_status remote_serve_read(channel *link, const tnio_tensor *tensor, const message *request,
                              buffer *piece, tnio_error **err) {
    int64_t offset = request->second;
    int64_t size = request->third;
    if (!tensor || !in_range(offset, tensor->size) || !in_range(size - 1, tensor->size - offset)) {
        return channel_reject(link, err);
    }
    if (tensor->numbers.packed) {
        return channel_send(link, (message){MESSAGE_RESULT, .size = size},
                            tensor->numbers.packed + offset, -1, err);
    }
    SCOPED(error, fault);
    buffer_truncate(piece, 0);
    if (buffer_extend(piece, size)) {
        tensor_read_range(tensor, offset, size, piece->data, &fault);
    }
    tnio_status status = remote_answer(link, &fault, piece, err);
    if (piece->failed || size > MOST_KEPT) {
        buffer_clear(piece);
    }
    return status;
}

int64_t remote_habit(const tnio_tensor *tensor) {
    const tnio_reader *reader = tensor->numbers.reader;
    if (!reader) {
        return 0;
    }
    bool swaps = !HOST_IS_LITTLE_ENDIAN && (reader->flags & TNIO_READER_LITTLE_ENDIAN);
    return (reader->flags & KEPT_FLAGS) | (tensor->numbers.from_pipe ? TNIO_READER_WHOLE : 0) |
           (reader->read ? 0 : HABIT_READS_BLOCKS) | (reader->map && !swaps ? HABIT_MAPS : 0);
}

static tnio_status read_block(void *state, const tnio_tensor *tensor, int64_t block, int64_t size,
                              void *data, tnio_error **err) {
    const remote_tensor *self = state;
    return self->read(state, tensor, block_offset(tensor, block), size, data, err);
}

tnio_status remote_attach(tnio_tensor *tensor, remote_tensor *self, int64_t habit,
                          void (*release)(void *state), tnio_error **err) {
    self->reader = (tnio_reader){.struct_size = sizeof self->reader,
                                 .flags = (uint32_t)habit & KEPT_FLAGS,
                                 .read = habit & HABIT_READS_BLOCKS ? NULL : self->read,
                                 .read_block = read_block,
                                 .map = self->reader.map,
                                 .release = release};
    return tnio_tensor_set_reader(tensor, &self->reader, self, err);
}

/* ---- Documents ------------------------------------------------------------------------------- */

tnio_status remote_put_document(buffer *out, const tnio_document *document, tnio_error **err) {
    SCOPED(value, description);
    TRY(tnio_document_describe(document, &description, err));
    wire_put_value(out, description);
    return TNIO_OK;
}

tnio_status remote_take_document(wire *in, tnio_context *ctx, tnio_document **out,
                                 tnio_error **err) {
    SCOPED(value, description);
    SCOPED(document, document);
    TRY(tnio_value_new(&description, err));
    TRY(wire_take_value(in, description, err));
    TRY(tnio_document_new(ctx, &document, err));
    TRY(tnio_document_restore(document, description, NULL, NULL, err));
    *out = TAKE(document);
    return TNIO_OK;
}
