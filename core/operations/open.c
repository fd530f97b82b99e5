/* Opening a document, which reads its structure alone. */
#include "core/operations/open.h"

#include "core/bytes/input.h"
#include "core/bytes/tasks.h"
#include "core/operations/assemble.h"
#include "core/operations/detect.h"
#include "core/operations/expect.h"
#include "core/operations/isolation/isolate.h"
#include "core/operations/kinds.h"
#include "core/operations/reads.h"

/* Numbers are read long after the open, so each tensor remembers what its errors should name. */
static tnio_status remember_origins(const tnio_job *job, tnio_document *document, tnio_input *input,
                                    tnio_error **err) {
    document->pipe = input_is_pipe(input) ? tnio_input_retain(input) : NULL;
    bool is_whole = !tnio_job_option(job, "object");
    document->watched = is_whole && input_is_watched(input) ? tnio_input_retain(input) : NULL;
    for (tensor_walk at = {.document = document}; walk_next(&at);) {
        buffer origin = {0};
        buffer_printf(&origin, "%s: ", input_name(input));
        walk_append_place(&at, &origin);
        numbers *held = &at.tensor->numbers;
        free(held->origin);
        held->origin = buffer_take(&origin);
        held->from_pipe = document->pipe != NULL;
        held->stays_on_thread |= input_is_redirected(input);
        held->threads = job_threads(job);
        TRY_MEMORY(held->origin, err);
    }
    return TNIO_OK;
}

/* Compression, or parts that are stored once and used often, let a small file stand for many bytes.
 * Real numbers hardly compress, so the allowance lets through a real file of any size. */
static tnio_status check_expansion(tnio_document *document, tnio_input *input, tnio_error **err) {
    enum { ALLOWED_RATIO = 16 };
    int64_t limit = document->ctx->limits.max_expanded_bytes;
    int64_t total = 0;
    for (tensor_walk at = {.document = document}; walk_next(&at);) {
        total += min_i64(at.tensor->size, INT64_MAX - total);
    }
    int64_t stored = total > limit ? input_stored_bytes(input) : -1;
    if (stored < 0 || (total - limit) / ALLOWED_RATIO <= stored) {
        return TNIO_OK;
    }
    return FAIL(err, TNIO_ERR_LIMIT,
                "its %" PRId64 " bytes would expand to %" PRId64
                ", past the limit max_expanded_bytes = %" PRId64,
                stored, total, limit);
}

static tnio_status remember_source(const tnio_job *job, tnio_document *document, tnio_input *input,
                                   tnio_error **err) {
    struct stat status;
    const char *path = NULL;
    if (!input_identify(input, &status, &path)) {
        return TNIO_OK;
    }
    document->source = status;
    return reads_remember(job, document, path, &status, err);
}

/* Notes wait until the format has let go of its locks, and an open that is repeated gives them
 * once.
 */
static tnio_status open_whole(tnio_job *job, tnio_input *input, tnio_document **out,
                              tnio_error **err) {
    SCOPED_BUFFER(notes);
    tnio_tasks *alone = NULL;
    if (input_is_redirected(input)) {
        TRY(tasks_new_alone(&alone, err));
    }
    job->held_notes = &notes;
    tnio_status status = must_isolate(job, job->format) ? open_isolated(job, input, out, err)
                                                        : open_here(job, input, out, err);
    tnio_tasks_end(alone, NULL);
    job_release_notes(job);
    return status;
}

tnio_status open_input(tnio_job *job, tnio_input *input, tnio_document **out, tnio_error **err) {
    SCOPED(document, whole);
    SCOPED(document, selected);
    TRY(job_read_options(job, true, err));
    TRY(detect_input_format(job, input, err));
    TRY(job_read_options(job, false, err));
    TRY(open_whole(job, input, &whole, err));
    whole->format = job->format;
    TRY(assemble_chains(job, &whole, err));
    TRY(document_select(whole, tnio_job_option(job, "object"), &selected, err));
    TRY(check_expansion(selected, input, err));
    TRY(check_expectations(job, selected, err));
    if (tnio_job_option(job, "as")) {
        /* The tensors that it replaces live on as the sources of new ones. */
        TRY(remember_origins(job, selected, input, err));
        TRY(change_kinds(job, &selected, err));
    }
    for (int64_t i = 0; i < document_length(selected); i++) {
        if (document_object(selected, i)->chain) {
            TRY(tnio_chain_read_bases(document_object(selected, i)->chain, err));
        }
    }
    TRY(remember_source(job, selected, input, err));
    TRY(remember_origins(job, selected, input, err));
    *out = TAKE(selected);
    return TNIO_OK;
}

tnio_status tnio_open_from(tnio_context *ctx, tnio_input *input, const tnio_options *options,
                           tnio_document **out, tnio_error **err) {
    ENTER_OUT(err, out, ctx, input);
    SCOPED_JOB(job, ctx, options, TNIO_ON_OPEN);
    CANCELLABLE(&job);
    job.place = input_name(input);
    TRY_AT(open_input(&job, input, out, err), err, "%s", input_name(input));
    return TNIO_OK;
}

tnio_status tnio_document_admit(tnio_document *self, const tnio_options *options,
                                tnio_document **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    SCOPED_JOB(job, self->ctx, options, TNIO_ON_OPEN);
    SCOPED(document, selected);
    SCOPED(document, whole);
    whole = tnio_document_retain(self);
    TRY(job_read_options(&job, true, err));
    TRY(job_read_options(&job, false, err));
    TRY(assemble_chains(&job, &whole, err));
    TRY(document_select(whole, tnio_job_option(&job, "object"), &selected, err));
    TRY(check_expectations(&job, selected, err));
    TRY(change_kinds(&job, &selected, err));
    *out = TAKE(selected);
    return TNIO_OK;
}

tnio_status tnio_open(tnio_context *ctx, const char *path, const tnio_options *options,
                      tnio_document **out, tnio_error **err) {
    ENTER_OUT(err, out, ctx, path);
    SCOPED(input, input);
    TRY(tnio_input_from_path(path, &input, err));
    return tnio_open_from(ctx, input, options, out, err);
}
