/* Reading all the numbers of a document: into memory, or only to verify them. */
#include "core/base/job.h"
#include "core/bytes/input.h"
#include "core/model/document.h"
#include "core/model/spread.h"
#include "core/operations/settings.h"

tnio_status tnio_load(tnio_context *ctx, const char *path, const tnio_options *options,
                      tnio_document **out, tnio_error **err) {
    ENTER_OUT(err, out, ctx, path);
    SCOPED(document, document);
    SCOPED(options, loading);
    tnio_options_copy(options, &loading, err);
    TRY_AT(tnio_options_set(loading, "will_load", "true", err), err, "%s", path);
    TRY(tnio_open(ctx, path, loading, &document, err));
    TRY(tnio_document_load(document, options, err));
    *out = TAKE(document);
    return TNIO_OK;
}

static tnio_status check_other_bytes(const tnio_document *self, tnio_error **err) {
    TRY_AT(input_check_all(self->watched, err), err, "%s", input_name(self->watched));
    return TNIO_OK;
}

/* A tensor that is being read, and its place in the arena. */
typedef struct placement {
    tnio_tensor *tensor;
    int64_t offset;
} placement;

typedef struct loading {
    spread reading;
    arena *memory;
    buffer placements;
    int64_t num_moved;
} loading;

static void loading_clear(loading *self) {
    for (int64_t i = 0; i < BUFFER_COUNT(&self->placements, placement); i++) {
        ((placement *)self->placements.data)[i].tensor->numbers.is_planned = false;
    }
    buffer_clear(&self->placements);
    arena_release(self->memory);
}

static tnio_status plan_load(loading *self, tnio_document *document, tnio_job *job,
                             tnio_error **err) {
    const char *origin = NULL;
    int64_t room = 0;
    for (tensor_walk at = {.document = document}; walk_next(&at);) {
        numbers *held = &at.tensor->numbers;
        /* A read builds the table, on its own thread. */
        if (held->reader && (at.tensor->size == 0 || !tnio_tensor_has_plugins(at.tensor))) {
            TRY(tnio_tensor_check_plugins(at.tensor, err));
        }
        if (held->reader && !held->is_planned) {
            placement added = {at.tensor, room};
            TRY_MEMORY(buffer_append(&self->placements, &added, sizeof added), err);
            held->is_planned = true;
            origin = origin ? origin : held->origin;
            room = arena_end_of(room, at.tensor->size);
            tnio_job_expect(job, at.tensor->size);
        }
    }
    arena_new(room, &self->memory, err);
    return tnio_error_prefix(err, origin);
}

/* Tensors let go of their readers only while no thread is at work, as one may read another. */
static tnio_status move_until(loading *self, int64_t count, tnio_error **err) {
    TRY(spread_wait(&self->reading, err));
    for (; self->num_moved < count; self->num_moved++) {
        const placement *next = (const placement *)self->placements.data + self->num_moved;
        TRY(tensor_move_into(next->tensor, self->memory, next->offset, err));
    }
    return TNIO_OK;
}

static tnio_status read_planned(loading *self, tnio_error **err) {
    int64_t count = BUFFER_COUNT(&self->placements, placement);
    for (int64_t i = 0; i < count; i++) {
        const placement *next = (const placement *)self->placements.data + i;
        TRY(spread_read(&self->reading, next->tensor, self->memory->data + next->offset, err));
        if (!tensor_is_threaded(next->tensor)) {
            TRY(move_until(self, i + 1, err));
        }
    }
    return move_until(self, count, err);
}

static tnio_status load_all(tnio_document *document, tnio_job *job, tnio_error **err) {
    __attribute__((cleanup(loading_clear))) loading self = {0};
    TRY(plan_load(&self, document, job, err));
    TRY(spread_begin(&self.reading, job, document_threads(document), job->total, err));
    read_planned(&self, err);
    return spread_end(&self.reading, err);
}

tnio_status tnio_document_load(tnio_document *self, const tnio_options *options, tnio_error **err) {
    ENTER(err, self);
    SCOPED_JOB(job, self->ctx, options, TNIO_ON_OPEN);
    job.format = self->format;
    TRY(job_read_threads(&job, err));
    CANCELLABLE(&job);
    input_begin_pass(self->pipe);
    load_all(self, &job, err);
    TRY(input_end_pass(self->pipe, err));
    tnio_input_free(TAKE(self->pipe));
    TRY(check_other_bytes(self, err));
    tnio_input_free(TAKE(self->watched));
    return TNIO_OK;
}

static tnio_status verify_all(const tnio_document *self, spread *reading, tnio_error **err) {
    for (tensor_walk at = {.document = self}; walk_next(&at);) {
        if (at.tensor->numbers.reader && at.tensor->size > 0) {
            TRY(spread_read(reading, at.tensor, NULL, err));
        } else {
            TRY(tensor_build_table(at.tensor, err));
            TRY(tensor_check_numbers(at.tensor, err));
            TRY(tnio_job_advance(reading->job, at.tensor->size, err));
        }
    }
    return TNIO_OK;
}

tnio_status tnio_document_verify(const tnio_document *self, const tnio_options *options,
                                 tnio_error **err) {
    ENTER(err, self);
    SCOPED_JOB(job, self->ctx, options, TNIO_ON_OPEN);
    job.format = self->format;
    TRY(job_read_threads(&job, err));
    CANCELLABLE(&job);
    job.total = document_size(self);
    spread reading;
    TRY(spread_begin(&reading, &job, document_threads(self), job.total, err));
    input_begin_pass(self->pipe);
    verify_all(self, &reading, err);
    spread_end(&reading, err);
    TRY(input_end_pass(self->pipe, err));
    return check_other_bytes(self, err);
}
