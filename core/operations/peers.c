/* Handing objects to another library, and taking them from it, without a file. */
#include "core/convert/fit.h"
#include "core/operations/settings.h"

/* Options and conversions go by a format, so `format` stands in for the peer during the job. */
static tnio_status begin(tnio_job *job, const char *id, tnio_format *format, const tnio_peer **peer,
                         tnio_error **err) {
    TRY(tnio_context_find(job->ctx, TNIO_PEER_INTERFACE, id, (const void **)peer, err));
    *format = (tnio_format){
        .id = (*peer)->id, .options = (*peer)->options, .capabilities = (*peer)->capabilities};
    TRY(job_read_options(job, true, err));
    job->format = format;
    return job_read_options(job, false, err);
}

tnio_status tnio_document_export(const tnio_document *self, int64_t index, const char *peer,
                                 const tnio_options *options, tnio_document **out,
                                 tnio_error **err) {
    ENTER_OUT(err, out, self, peer);
    REQUIRE(tnio_document_path(self, index), err, "the document has no object %" PRId64, index);
    tnio_format format;
    const tnio_peer *vtable = NULL;
    SCOPED_JOB(job, self->ctx, options, TNIO_ON_SAVE);
    SCOPED(document, alone);
    SCOPED(document, fitted);
    SCOPED(document, result);
    TRY(begin(&job, peer, &format, &vtable, err));
    TRY(tnio_document_new(self->ctx, &alone, err));
    TRY(tnio_document_add_from(alone, tnio_document_path(self, index), self, index, err));
    TRY(document_fit(&job, alone, vtable->capabilities, comes_from_afar(self, &format), &fitted,
                     err));
    TRY(tnio_document_new(self->ctx, &result, err));
    TRY(tnio_error_set(err, vtable->export_object(&job, fitted, result, err), NULL));
    *out = TAKE(result);
    return TNIO_OK;
}

tnio_status tnio_document_import(tnio_document *self, const char *peer, const tnio_options *options,
                                 tnio_document **out, tnio_error **err) {
    ENTER_OUT(err, out, self, peer);
    REQUIRE(tnio_document_num_objects(self) == 1, err, "the document must have one object");
    tnio_format format;
    const tnio_peer *vtable = NULL;
    SCOPED_JOB(job, self->ctx, options, TNIO_ON_OPEN);
    SCOPED(document, result);
    TRY(begin(&job, peer, &format, &vtable, err));
    TRY(tnio_document_new(self->ctx, &result, err));
    TRY(tnio_error_set(err, vtable->import_object(&job, self, result, err), NULL));
    *out = TAKE(result);
    return TNIO_OK;
}
