/* Documents that a helper has parsed. Where the format can say where a tensor's numbers lie, the
 * program reads them itself. The others come from a helper, which opens the file again if the first
 * one is busy, has died or belongs to the parent of a fork. */
#include <time.h>

#include "core/bytes/system.h"
#include "core/operations/isolation/isolate.h"
#include "core/operations/isolation/request.h"

/* What a helper has said about where a tensor lies. */
typedef struct whereabouts {
    _Atomic(tnio_value *) location; /* NULL until then */
    atomic_bool is_unreadable, is_used;
} whereabouts;

typedef struct remote_file {
    references references;
    tnio_context *ctx;
    const tnio_format *format;
    tnio_input *input;
    request opening;
    uint64_t digest; /* of the answer to that */
    whereabouts *places;
    int64_t num_tensors;
    atomic_bool is_locating; /* so that other threads start no helpers of their own for that */
    atomic_bool has_failed_ahead;
} remote_file;

static void release_file(remote_file **variable) {
    remote_file *self = *variable;
    if (self && drop_reference(&self->references)) {
        pool_forget(self->opening.head.file);
        for (int64_t i = 0; i < self->num_tensors; i++) {
            tnio_value_free(self->places[i].location);
        }
        free(self->places);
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

static tnio_status take_location(wire *in, whereabouts *out, tnio_error **err) {
    SCOPED(value, location);
    out->is_unreadable = wire_take_int(in) != 0;
    TRY(tnio_value_new(&location, err));
    TRY(wire_take_value(in, location, err));
    if (atomic_compare_exchange_strong(&out->location, &(tnio_value *){NULL}, location)) {
        location = NULL;
    }
    return TNIO_OK;
}

/* Gives the tensor the format's reader, unless the location is null. */
static tnio_status attach_location(const remote_file *file, const tnio_value *location,
                                   tnio_tensor *tensor, tnio_error **err) {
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
    work.request.file = self->file->opening.head.file;
    work.request.seconds = self->file->opening.head.seconds +
                           remote_seconds(self->file->ctx, tensor->size) -
                           remote_seconds(self->file->ctx, 0);
    return with_helper(work.request.file, run_errand, &work, err);
}

/* Asks for up to `count` tensors from `first` on. */
static tnio_status fetch_locations(const proxy *self, const tnio_tensor *tensor, int64_t first,
                                   int64_t count, tnio_error **err) {
    SCOPED_BUFFER(answer);
    message batch = {MESSAGE_LOCATE, .first = first, .second = count};
    TRY(ask(self, tensor, (errand){.request = batch, .answer = &answer}, err));
    wire in = {.bytes = &answer};
    for (int64_t i = 0; i < count && (i == 0 || in.position < answer.size); i++) {
        TRY(take_location(&in, &self->file->places[first + i], err));
    }
    return TNIO_OK;
}

/* Tensors that are used in order are located in batches, and ahead of their use, so that other
 * threads have some to read meanwhile. One that is used alone is located alone. */
static tnio_status look_ahead(const proxy *self, const tnio_tensor *tensor, tnio_error **err) {
    enum { MAX_BATCH = 16 };
    remote_file *file = self->file;
    int64_t index = self->base.index;
    int64_t behind = 0;
    int64_t first = index;
    while (behind < min_i64(index, MAX_BATCH) && file->places[index - behind - 1].is_used) {
        behind++;
    }
    while (first < min_i64(index + behind + 1, file->num_tensors) && file->places[first].location) {
        first++;
    }
    int64_t count = min_i64(min_i64(2 * behind, MAX_BATCH), file->num_tensors - first);
    if (first > index + behind || count < 1 || file->has_failed_ahead ||
        atomic_exchange(&file->is_locating, true)) {
        return TNIO_OK;
    }
    /* What is wrong with a later tensor must not fail this one. */
    SCOPED(error, failure);
    tnio_status status = fetch_locations(self, tensor, first, count, &failure);
    file->has_failed_ahead = status != TNIO_OK;
    file->is_locating = false;
    return status == TNIO_ERR_CANCELLED ? pass_error(err, &failure) : TNIO_OK;
}

/* It takes no lock, and does not wait for good: the thread that was locating may belong to the
 * parent of a fork, or be this one in a callback. */
static tnio_status await_location(const proxy *self, const tnio_tensor *tensor, tnio_error **err) {
    enum { FIRST_NAP = 20000, LONGEST_NAP = 100000000 }; /* ns; they add up to about a second */
    remote_file *file = self->file;
    const whereabouts *place = &file->places[self->base.index];
    for (long nap = FIRST_NAP; !place->location; nap += nap / 8) {
        if (!atomic_exchange(&file->is_locating, true) || nap > LONGEST_NAP) {
            if (!place->location) {
                fetch_locations(self, tensor, self->base.index, 1, err);
            }
            file->is_locating = false;
            return tnio_error_status(*err);
        }
        TRY(check_not_cancelled(err));
        nanosleep(&(struct timespec){.tv_nsec = nap}, NULL);
    }
    return TNIO_OK;
}

static tnio_status locate(proxy *self, const tnio_tensor *tensor, tnio_error **err) {
    whereabouts *place = &self->file->places[self->base.index];
    SCOPED(tensor, twin);
    if (!self->may_locate) {
        return TNIO_OK;
    }
    place->is_used = true;
    TRY(look_ahead(self, tensor, err));
    TRY(await_location(self, tensor, err));
    TRY(tensor_new(tensor->pattern, tensor->scalar, tensor->order, &twin, err));
    TRY(attach_location(self->file, place->location, twin, err));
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
    TRY(locate(self, tensor, err));
    if (self->located) {
        return tensor_read_range(self->located, offset, size, data, err);
    }
    message read = {MESSAGE_READ, .first = self->base.index, .second = offset, .third = size};
    return ask(self, tensor, (errand){.request = read, .data = data}, err);
}

static tnio_status map_proxy(void *state, const tnio_tensor *tensor, int64_t offset, int64_t size,
                             int32_t verify, const void **data, tnio_error **err) {
    proxy *self = state;
    TRY(locate(self, tensor, err));
    const tnio_tensor *twin = self->located;
    if (twin && twin->numbers.reader->map) {
        return twin->numbers.reader->map(twin->numbers.state, twin, offset, size, verify, data,
                                         err);
    }
    if (self->file->places[self->base.index].is_unreadable) {
        /* A read gives the cause. */
        SCOPED_ARRAY(char, element);
        TRY_ALLOCATE(element, tensor->scalar_size, err);
        TRY(read_proxy(self, tensor, offset, tensor->scalar_size, element, err));
    }
    return FAIL(err, TNIO_ERR_UNSUPPORTED, "these numbers cannot be mapped; load or read them");
}

static tnio_status attach_numbers(remote_file *file, wire *in, int64_t index, tnio_tensor *tensor,
                                  tnio_error **err) {
    int64_t habit = wire_take_int(in);
    SCOPED(value, location);
    TRY(tnio_value_new(&location, err));
    wire_take_int(in);
    TRY(wire_take_value(in, location, err));
    TRY(attach_location(file, location, tensor, err));
    if (tensor->numbers.reader) {
        return TNIO_OK;
    }
    proxy *self = malloc(sizeof *self);
    TRY_MEMORY(self, err);
    add_reference(&file->references);
    *self = (proxy){.base = {.reader.map = habit & HABIT_MAPS ? map_proxy : NULL,
                             .read = read_proxy,
                             .index = index},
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
    __attribute__((cleanup(release_file))) remote_file *file = malloc(sizeof *file);
    TRY_MEMORY(file, err);
    *file = (remote_file){
        .references = 1,
        .ctx = tnio_context_retain(job->ctx),
        .format = job->format,
        .input = tnio_input_retain(input),
        .opening = {.head = {.first = request_probed_file(job), .file = pool_new_file()}}};
    SCOPED_BUFFER(answer);
    SCOPED(document, document);
    TRY(request_begin(&file->opening, MESSAGE_OPEN, job, job->format, err));
    TRY(request_add_input(&file->opening, job, input, err));
    TRY(with_helper(file->opening.head.first, open_first, &(opening){file, job, &answer}, err));
    file->digest = digest_of(&answer);
    wire in = {.bytes = &answer};
    TRY(remote_take_document(&in, job->ctx, &document, err));
    int64_t count = 0;
    for (tensor_walk at = {.document = document}; walk_next(&at);) {
        count++;
    }
    TRY_ALLOCATE(file->places, count, err);
    file->num_tensors = count;
    int64_t index = 0;
    for (tensor_walk at = {.document = document}; walk_next(&at); index++) {
        if (attach_numbers(file, &in, index, at.tensor, err) != TNIO_OK) {
            return walk_blame(&at, err);
        }
    }
    document_tie_to_file(document, input);
    *out = TAKE(document);
    return TNIO_OK;
}
