/* Documents that a helper has parsed. Where the format can say where a tensor's numbers lie, the
 * program reads them itself. The others come from a helper, which opens the file again if the first
 * one is busy, has died or belongs to the parent of a fork. */
#include "core/bytes/system.h"
#include "core/operations/isolation/isolate.h"
#include "core/operations/isolation/request.h"

typedef struct remote_file {
    references references;
    tnio_context *ctx;
    const tnio_format *format;
    tnio_input *input;
    request opening;
    uint64_t digest; /* of the answer to that */
} remote_file;

static void release_file(remote_file **variable) {
    remote_file *self = *variable;
    if (self && drop_reference(&self->references)) {
        pool_forget(self->opening.head.file);
        request_clear(&self->opening);
        tnio_input_free(self->input);
        tnio_context_free(self->ctx);
        free(self);
    }
}

static uint64_t digest_of(const buffer *bytes) {
    uint64_t digest = 0;
    for (wire in = {.bytes = bytes}; !in.is_broken;) {
        digest = mix_hash(digest, (uint64_t)wire_take_int(&in));
    }
    return digest;
}

static tnio_status open_in(helper *worker, const remote_file *file, tnio_job *job, buffer *answer,
                           tnio_error **err) {
    TRY(request_make(&file->opening, worker, job, NULL, answer, err));
    return helper_keep(worker, file->opening.head.file, err);
}

static tnio_status ensure_open(helper *worker, const remote_file *file, tnio_error **err) {
    if (helper_keeps(worker, file->opening.head.file)) {
        return TNIO_OK;
    }
    SCOPED_JOB(silent, file->ctx, NULL, TNIO_ON_OPEN);
    SCOPED_BUFFER(answer);
    TRY(open_in(worker, file, &silent, &answer, err));
    if (digest_of(&answer) != file->digest) {
        set_error(err, TNIO_ERR_CORRUPT, "it was changed after it was opened");
        return channel_abandon(&worker->link, err);
    }
    return TNIO_OK;
}

/* ---- Tensors --------------------------------------------------------------------------------- */

typedef struct proxy {
    remote_tensor base;
    remote_file *file;
    atomic_bool may_locate;
    _Atomic(tnio_tensor *) located; /* a twin with the format's own reader */
} proxy;

static void release_proxy(void *state) {
    proxy *self = state;
    tnio_tensor_free(self->located);
    release_file(&self->file);
    free(self);
}

/* Gives the tensor the format's reader if the helper has sent a location, and not null. */
static tnio_status attach_location(const remote_file *file, wire *in, tnio_tensor *tensor,
                                   tnio_error **err) {
    SCOPED(value, location);
    TRY(tnio_value_new(&location, err));
    TRY(wire_take_value(in, location, err));
    if (tnio_value_type(location) == TNIO_NULL || !file->format->attach) {
        return TNIO_OK;
    }
    return tnio_error_set(err, file->format->attach(file->input, location, tensor, err), NULL);
}

typedef struct errand {
    const remote_file *file;
    message request;
    void *data; /* to read into */
    buffer *answer;
} errand;

static tnio_status run_errand(helper *worker, void *user, tnio_error **err) {
    const errand *self = user;
    TRY(ensure_open(worker, self->file, err));
    worker->link.seconds = self->request.seconds;
    if (self->data) {
        return remote_read(&worker->link, self->request, self->data, err);
    }
    return request_make(&(request){.head = self->request, .fd = -1}, worker, NULL, NULL,
                        self->answer, err);
}

static tnio_status ask(const proxy *self, const tnio_tensor *tensor, errand work,
                       tnio_error **err) {
    work.file = self->file;
    work.request.first = self->base.index;
    work.request.file = self->file->opening.head.file;
    work.request.seconds = self->file->opening.head.seconds +
                           remote_seconds(self->file->ctx, tensor->size) -
                           remote_seconds(self->file->ctx, 0);
    return with_helper(work.request.file, run_errand, &work, err);
}

static tnio_status locate(proxy *self, const tnio_tensor *tensor, tnio_error **err) {
    SCOPED_BUFFER(answer);
    SCOPED(tensor, twin);
    TRY(ask(self, tensor, (errand){.request = {.kind = MESSAGE_LOCATE}, .answer = &answer}, err));
    TRY(tensor_new(tensor->pattern, tensor->scalar, tensor->order, &twin, err));
    TRY(attach_location(self->file, &(wire){.bytes = &answer}, twin, err));
    if (twin->numbers.reader &&
        atomic_compare_exchange_strong(&self->located, &(tnio_tensor *){NULL}, twin)) {
        twin = NULL;
    }
    self->may_locate = false;
    return TNIO_OK;
}

static tnio_status read_proxy(void *state, const tnio_tensor *tensor, int64_t offset, int64_t size,
                              void *data, tnio_error **err) {
    proxy *self = state;
    TRY(check_not_cancelled(err));
    if (self->may_locate) {
        TRY(locate(self, tensor, err));
    }
    if (self->located) {
        return tensor_read_range(self->located, offset, size, data, err);
    }
    message read = {MESSAGE_READ, .second = offset, .third = size};
    return ask(self, tensor, (errand){.request = read, .data = data}, err);
}

static tnio_status attach_numbers(remote_file *file, wire *in, int64_t index, tnio_tensor *tensor,
                                  tnio_error **err) {
    int64_t habit = wire_take_int(in);
    TRY(attach_location(file, in, tensor, err));
    if (tensor->numbers.reader) {
        return TNIO_OK;
    }
    proxy *self = malloc(sizeof *self);
    TRY_MEMORY(self, err);
    add_reference(&file->references);
    *self = (proxy){.base = {.read = read_proxy, .index = index},
                    .file = file,
                    .may_locate = (habit & TNIO_READER_LOCATES_SLOWLY) && tensor->scalar};
    return remote_attach(tensor, &self->base, habit, release_proxy, err);
}

/* ---- Opening --------------------------------------------------------------------------------- */

typedef struct opening {
    const remote_file *file;
    tnio_job *job;
    buffer *answer;
} opening;

static tnio_status open_first(helper *worker, void *user, tnio_error **err) {
    const opening *self = user;
    buffer_truncate(self->job->held_notes, 0);
    return open_in(worker, self->file, self->job, self->answer, err);
}

tnio_status open_isolated(tnio_job *job, tnio_input *input, tnio_document **out, tnio_error **err) {
    static atomic_llong last_number;
    __attribute__((cleanup(release_file))) remote_file *file = malloc(sizeof *file);
    TRY_MEMORY(file, err);
    *file = (remote_file){.references = 1,
                          .ctx = tnio_context_retain(job->ctx),
                          .format = job->format,
                          .input = tnio_input_retain(input),
                          .opening = {.head = {.file = ++last_number}}};
    SCOPED_BUFFER(answer);
    SCOPED(document, document);
    TRY(request_begin(&file->opening, MESSAGE_OPEN, job, job->format, err));
    TRY(request_add_input(&file->opening, job, input, err));
    TRY(with_helper(0, open_first, &(opening){file, job, &answer}, err));
    file->digest = digest_of(&answer);
    wire in = {.bytes = &answer};
    TRY(remote_take_document(&in, job->ctx, &document, err));
    int64_t index = 0;
    for (tensor_walk at = {.document = document}; walk_next(&at); index++) {
        if (attach_numbers(file, &in, index, at.tensor, err) != TNIO_OK) {
            return walk_blame(&at, err);
        }
    }
    *out = TAKE(document);
    return TNIO_OK;
}
