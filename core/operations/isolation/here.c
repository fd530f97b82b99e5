#include "core/operations/isolation/here.h"

#include "core/bytes/system.h"
#include "core/model/document.h"

tnio_status probe_here(tnio_job *job, const tnio_format *format, tnio_input *input,
                       int32_t *confidence, tnio_error **err) {
    take_system_failure();
    *confidence = format->probe(job, input);
    /* A probe that could not look has no opinion, and another format might misread the input. */
    int32_t failure = take_system_failure();
    return failure ? fail_errno(err, failure, "cannot find out its format") : TNIO_OK;
}

tnio_status open_here(tnio_job *job, tnio_input *input, tnio_document **out, tnio_error **err) {
    SCOPED(document, whole);
    TRY(tnio_document_new(job->ctx, &whole, err));
    SHARE_SEARCH_STEPS(job->ctx, err);
    tnio_error_set(err, job->format->open(job, input, whole, err), NULL);
    error_change_status(err, TNIO_ERR_ARGUMENT, TNIO_ERR_CORRUPT);
    TRY(tnio_error_status(*err));
    document_tie_to_file(whole, input);
    *out = TAKE(whole);
    return TNIO_OK;
}
