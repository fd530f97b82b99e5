#include "core/isolation/remote.h"

#include "core/io/system.h"

enum { MOST_TEXT = 1 << 24, READS_BLOCKS = 1 << 4, HABIT_BASE = '@' };
enum { KEPT_FLAGS = TNIO_READER_WHOLE | TNIO_READER_LOADS_WHOLE };

static void send_note(void *link, const char *text) {
    SCOPED(error, unseen);
    channel_send(link, (message){MESSAGE_NOTE, .size = (int64_t)strlen(text)}, text, &unseen);
}

/* Whoever reports progress is not stuck in a library, so its time starts afresh. */
static int32_t send_progress(void *link, int64_t done, int64_t total) {
    SCOPED(error, unseen);
    channel_allow(link, 0);
    return channel_send(link, (message){MESSAGE_PROGRESS, .first = done, .second = total}, NULL,
                        &unseen);
}

void remote_report(channel *link, tnio_job *job, tnio_options *storage) {
    *storage = *job->options;
    tnio_options_on_note(storage, send_note, link);
    tnio_options_on_progress(storage, send_progress, link);
    job->options = storage;
}

tnio_status remote_answer(channel *link, tnio_error **fault, const void *bytes, int64_t size,
                          tnio_error **err) {
    SCOPED(error, sent);
    sent = TAKE(*fault);
    const char *text = tnio_error_message(sent);
    return sent ? channel_send(link,
                               (message){MESSAGE_ERROR, (int64_t)strlen(text),
                                         tnio_error_status(sent), .second = tnio_error_errno(sent)},
                               text, err)
                : channel_send(link, (message){MESSAGE_RESULT, .size = size}, bytes, err);
}

static tnio_status receive_bytes(channel *link, int64_t size, int64_t most, buffer *out,
                                 tnio_error **err) {
    TRY(size >= 0 && size <= most ? TNIO_OK : channel_reject(link, err));
    char *bytes = buffer_extend(out, size);
    if (!bytes) {
        (void)FAIL_MEMORY(err);
        return channel_abandon(link, err);
    }
    return channel_receive(link, bytes, size, err);
}

static tnio_status receive_error(channel *link, const message *head, tnio_error **err) {
    SCOPED_BUFFER(text);
    TRY(head->kind == MESSAGE_ERROR && head->first > 0 && head->first <= INT32_MAX
            ? TNIO_OK
            : channel_reject(link, err));
    TRY(receive_bytes(link, head->size, MOST_TEXT, &text, err));
    return error_set_exactly(err, (tnio_status)head->first, (int32_t)head->second,
                             buffer_text(&text));
}

typedef struct server {
    tnio_tensor **tensors;
    int64_t count;
    buffer piece;
} server;

static void server_clear(server *self) {
    tnio_free((void *)self->tensors);
    buffer_clear(&self->piece);
}

static tnio_status serve_read(channel *link, server *self, const message *request,
                              tnio_error **err) {
    const tnio_tensor *tensor =
        in_range(request->first, self->count) ? self->tensors[request->first] : NULL;
    int64_t size = request->third;
    if (!tensor || !in_range(request->second, tensor->size) ||
        !in_range(size - 1, tensor->size - request->second)) {
        return channel_reject(link, err);
    }
    SCOPED(error, fault);
    if (link->child == 0) {
        channel_allow(link, tensor->size);
    }
    buffer_truncate(&self->piece, 0);
    char *bytes = buffer_extend(&self->piece, size);
    (void)(bytes ? tensor_read_range(tensor, request->second, size, bytes, &fault)
                 : FAIL_MEMORY(&fault));
    tnio_status status = remote_answer(link, &fault, bytes, size, err);
    if (self->piece.failed || size > MOST_TEXT) {
        buffer_clear(&self->piece);
    }
    return status;
}

static tnio_status pass_note_on(channel *link, const tnio_job *job, int64_t size,
                                tnio_error **err) {
    SCOPED_BUFFER(text);
    SCOPED_BUFFER(printable);
    TRY(receive_bytes(link, size, MOST_TEXT, &text, err));
    buffer_append_printable(&printable, buffer_text(&text));
    if (job->options->on_note) {
        job->options->on_note(job->options->note_user, printable.failed
                                                           ? "a note was lost: out of memory"
                                                           : buffer_text(&printable));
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
    __attribute__((cleanup(server_clear))) server source = {0};
    if (document &&
        tnio_document_list_tensors(document, &source.tensors, &source.count, err) != TNIO_OK) {
        return channel_abandon(link, err);
    }
    for (;;) {
        message head;
        TRY(channel_receive(link, &head, sizeof head, err));
        if (head.kind == MESSAGE_READ) {
            TRY(serve_read(link, &source, &head, err));
        } else if (head.kind == MESSAGE_NOTE && job) {
            TRY(pass_note_on(link, job, head.size, err));
        } else if (head.kind == MESSAGE_PROGRESS && job) {
            TRY(pass_progress_on(link, job, &head, err));
        } else if (head.kind == MESSAGE_RESULT && out) {
            return receive_bytes(link, head.size, INT64_C(1) << 40, out, err);
        } else {
            return receive_error(link, &head, err);
        }
    }
}

typedef struct remote_tensor {
    tnio_reader reader;
    channel *link;
    int64_t index;
} remote_tensor;

static tnio_status read_range(void *state, const tnio_tensor *tensor, int64_t offset, int64_t size,
                              void *data, tnio_error **err) {
    const remote_tensor *self = state;
    channel *link = self->link;
    message head;
    TRY(channel_check_owner(link, err));
    TRY(check_not_cancelled(err));
    SCOPED_LOCK(&link->lock);
    if (link->child != 0) {
        channel_allow(link, tensor->size);
    }
    TRY(channel_send(link, (message){MESSAGE_READ, 0, self->index, offset, size}, NULL, err));
    TRY(channel_receive(link, &head, sizeof head, err));
    return head.kind == MESSAGE_RESULT && head.size == size ? channel_receive(link, data, size, err)
                                                            : receive_error(link, &head, err);
}

static tnio_status read_block(void *state, const tnio_tensor *tensor, int64_t block, int64_t size,
                              void *data, tnio_error **err) {
    return read_range(state, tensor, block_offset(tensor, block), size, data, err);
}

static void release_remote(void *state) {
    channel_release(((remote_tensor *)state)->link);
    free(state);
}

char remote_habit(const tnio_tensor *tensor) {
    const tnio_reader *reader = tensor->numbers.reader;
    uint32_t whole = tensor->numbers.from_pipe ? TNIO_READER_WHOLE : 0;
    return (char)(HABIT_BASE |
                  (reader ? (reader->flags & KEPT_FLAGS) | whole | (reader->read ? 0 : READS_BLOCKS)
                          : 0));
}

tnio_status remote_attach(channel *link, tnio_tensor *tensor, int64_t index, char habit,
                          tnio_error **err) {
    remote_tensor *self = malloc(sizeof *self);
    TRY(self ? TNIO_OK : FAIL_MEMORY(err));
    *self = (remote_tensor){{sizeof self->reader, (uint32_t)habit & KEPT_FLAGS,
                             habit & READS_BLOCKS ? NULL : read_range, read_block, NULL,
                             release_remote},
                            channel_retain(link),
                            index};
    return tnio_tensor_set_reader(tensor, &self->reader, self, err);
}
