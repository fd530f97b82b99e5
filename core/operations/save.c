/* Saving documents. */
#include <errno.h>
#include <unistd.h>

#include "core/bytes/input.h"
#include "core/bytes/output.h"
#include "core/convert/fit.h"
#include "core/operations/detect.h"
#include "core/operations/guard.h"
#include "core/operations/isolation/isolate.h"

static tnio_status check_numbers(const tnio_document *document, tnio_error **err) {
    for (tensor_walk at = {.document = document}; walk_next(&at);) {
        TRY(tensor_build_table(at.tensor, err));
        if (tensor_check_numbers(at.tensor, err) != TNIO_OK) {
            return walk_blame(&at, err);
        }
    }
    return TNIO_OK;
}

/* A reshaped tensor may read several of its source's, so only those that pass as they are count. */
static bool reads_in_order(const tnio_format *format, const tnio_document *source,
                           const tnio_document *fitted) {
    tensor_walk before = {.document = source};
    tensor_walk after = {.document = fitted};
    while (walk_next(&before)) {
        if (!walk_next(&after) || before.tensor != after.tensor) {
            return false;
        }
    }
    return format->flags & TNIO_FORMAT_WRITES_IN_ORDER;
}

static tnio_status write_guarded(tnio_job *job, const tnio_document *selected,
                                 const tnio_document *fitted, tnio_output *output,
                                 tnio_error **err) {
    TRY(tnio_output_guard(output, selected, err));
    if (input_is_pipe(selected->pipe)) {
        output_forbid_reserving(output);
    }
    const char *target = tnio_output_target(output);
    bool parses_target =
        keeps_target(job) && target && (access(target, F_OK) == 0 || errno != ENOENT);
    return (parses_target || (selected->is_snapshot && target)) && must_isolate(job, job->format)
               ? save_isolated(job, fitted, output, err)
               : job->format->save(job, fitted, output, err);
}

static tnio_status save(tnio_job *job, const tnio_document *document, tnio_output *output,
                        tnio_error **err) {
    TRY(read_save_options(job, output_given_path(output), err));
    const tnio_format *format = job->format;
    SCOPED(document, selected);
    SCOPED(document, fitted);
    TRY(document_select(document, tnio_job_option(job, "object"), &selected, err));
    TRY(check_numbers(selected, err));
    job->usual_threads = document_threads(selected);
    TRY(document_fit(job, selected, format->capabilities, comes_from_afar(document, format),
                     &fitted, err));
    job->total = document_size(fitted);
    if (reads_in_order(format, selected, fitted)) {
        input_begin_pass(selected->pipe);
    } else {
        TRY_AT(input_spool(selected->pipe, err), err, "%s", input_name(selected->pipe));
    }
    GUARD_SIGNALS();
    TRY(output_begin(output, job, job_flag(job, "sync"), err));
    tnio_error_set(err, write_guarded(job, selected, fitted, output, err), NULL);
    input_end_pass(selected->pipe, err);
    return output_end(output, err);
}

tnio_status tnio_save_to(const tnio_document *document, tnio_output *output,
                         const tnio_options *options, tnio_error **err) {
    ENTER(err, document, output);
    SCOPED_JOB(job, document->ctx, options, TNIO_ON_SAVE);
    CANCELLABLE(&job);
    job.place = output_name(output);
    TRY_AT(save(&job, document, output, err), err, "cannot save %s", output_name(output));
    return TNIO_OK;
}

tnio_status tnio_job_new_shared(const tnio_document *document, const char *path,
                                const tnio_options *options, tnio_job **out,
                                const tnio_format **format, tnio_error **err) {
    ENTER_OUT(err, out, document, path, format);
    SCOPED_JOB(job, document->ctx, options, TNIO_ON_SAVE);
    job.place = path;
    TRY(job_read_options(&job, true, err));
    TRY(choose_output_format(&job, path, err));
    if (!job.format->save_share) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "the format %s cannot have several writers",
                    job.format->id);
    }
    TRY(job_read_options(&job, false, err));
    if (tnio_job_option(&job, "object") || asks_to_reshape(&job)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "with several writers, no option may select or reshape objects");
    }
    TRY(check_native_kinds(job.format, document, err));
    job.place = NULL;
    *format = job.format;
    return job_hand_over(&job, out, err);
}

tnio_status tnio_output_save_bytes(tnio_output *self, const void *data, int64_t size,
                                   const tnio_options *options, tnio_error **err) {
    ENTER(err, self);
    TRY(check_array("data", data, size, err));
    SCOPED_JOB(job, NULL, options, TNIO_ON_SAVE);
    job.total = size;
    GUARD_SIGNALS();
    output_skip_turn(self);
    TRY_AT(output_begin(self, &job, true, err), err, "cannot save %s", output_name(self));
    tnio_output_write(self, data, size, err);
    TRY_AT(output_end(self, err), err, "cannot save %s", output_name(self));
    return TNIO_OK;
}

tnio_status tnio_save(const tnio_document *document, const char *path, const tnio_options *options,
                      tnio_error **err) {
    ENTER(err, document, path);
    TRY(check_file_name(path, err));
    SCOPED(output, output);
    TRY(tnio_output_to_path(path, &output, err));
    return tnio_save_to(document, output, options, err);
}

tnio_status tnio_document_fit(const tnio_document *self, const tnio_capabilities *capabilities,
                              const tnio_options *options, tnio_document **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    REQUIRE(!capabilities || HAS_MEMBER(capabilities, tnio_capabilities, kinds), err,
            "the struct_size of the capabilities is too small");
    SCOPED_JOB(job, self->ctx, options, TNIO_ON_SAVE);
    SCOPED(document, selected);
    TRY(job_read_options(&job, true, err));
    const char *name = capabilities ? NULL : tnio_job_option(&job, "format");
    if (name) {
        TRY(tnio_context_find(self->ctx, TNIO_FORMAT_INTERFACE, name, (const void **)&job.format,
                              err));
    }
    TRY(job_read_options(&job, false, err));
    TRY(document_select(self, tnio_job_option(&job, "object"), &selected, err));
    return document_fit(&job, selected, job.format ? job.format->capabilities : capabilities,
                        !job.format || comes_from_afar(self, job.format), out, err);
}

tnio_status tnio_chain_fit(const tnio_chain *self, const tnio_capabilities *capabilities,
                           const tnio_options *options, tnio_chain **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    SCOPED(document, document);
    SCOPED(document, fitted);
    TRY(tnio_document_new(self->symmetry->ctx, &document, err));
    TRY(tnio_document_add_chain(document, "/", (tnio_chain *)self, err));
    TRY(tnio_document_fit(document, capabilities, options, &fitted, err));
    *out = tnio_chain_retain(tnio_document_chain_at(fitted, 0));
    return TNIO_OK;
}
