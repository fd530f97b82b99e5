/* Reading all the numbers of a document: into memory, or only to verify them. */
#include "core/base/job.h"
#include "core/bytes/input.h"
#include "core/model/arena.h"
#include "core/model/document.h"

tnio_status tnio_load(tnio_context *ctx, const char *path, const tnio_options *options,
                      tnio_document **out, tnio_error **err) {
    ENTER_OUT(err, out, ctx, path);
    SCOPED(document, document);
    TRY(tnio_open(ctx, path, options, &document, err));
    TRY(tnio_document_load(document, options, err));
    *out = TAKE(document);
    return TNIO_OK;
}

static int64_t aligned_end(int64_t offset, int64_t size) {
    int64_t end = 0;
    return checked_add(offset, size, &end) && checked_align(end, ARENA_ALIGNMENT, &end) ? end
                                                                                        : INT64_MAX;
}

static tnio_status load_all(tnio_document *self, tnio_job *job, tnio_error **err) {
    const char *origin = NULL;
    int64_t room = 0;
    for (tensor_walk at = {.document = self}; walk_next(&at);) {
        TRY(tensor_build_table(at.tensor, err));
        if (at.tensor->numbers.reader) {
            TRY(tnio_tensor_check_plugins(at.tensor, err));
            origin = origin ? origin : at.tensor->numbers.origin;
            room = aligned_end(room, at.tensor->size);
            job->total += min_i64(at.tensor->size, INT64_MAX - job->total);
        }
    }
    SCOPED_ARENA(memory);
    if (arena_new(room, &memory, err) != TNIO_OK) {
        return tnio_error_prefix(err, origin);
    }
    int64_t offset = 0;
    for (tensor_walk at = {.document = self}; walk_next(&at);) {
        if (at.tensor->numbers.reader) {
            TRY(tensor_load_into(at.tensor, memory, offset, job, err));
            offset = aligned_end(offset, at.tensor->size);
        }
    }
    return TNIO_OK;
}

tnio_status tnio_document_load(tnio_document *self, const tnio_options *options, tnio_error **err) {
    ENTER(err, self);
    SCOPED_JOB(job, self->ctx, options, 0);
    CANCELLABLE(&job);
    input_begin_pass(self->pipe);
    load_all(self, &job, err);
    TRY(input_end_pass(self->pipe, err));
    tnio_input_free(TAKE(self->pipe));
    return TNIO_OK;
}

static tnio_status count_bytes(void *job, int64_t count, const void *const *parts,
                               const int64_t *sizes, tnio_error **err) {
    (void)parts;
    int64_t total = 0;
    for (int64_t i = 0; i < count; i++) {
        total += sizes[i];
    }
    return tnio_job_advance(job, total, err);
}

tnio_status tnio_document_verify(const tnio_document *self, const tnio_options *options,
                                 tnio_error **err) {
    ENTER(err, self);
    SCOPED_JOB(job, self->ctx, options, 0);
    CANCELLABLE(&job);
    job.total = document_size(self);
    input_begin_pass(self->pipe);
    for (tensor_walk at = {.document = self}; !*err && walk_next(&at);) {
        tnio_tensor_stream(at.tensor, count_bytes, &job, err);
    }
    return input_end_pass(self->pipe, err);
}
