#include "core/operations/kinds.h"

#include "core/bytes/input.h"
#include "core/convert/steps.h"

static tnio_status change_kind(tnio_job *job, const object *source, int32_t kind, object *out,
                               tnio_error **err) {
    const shaping step = {.job = job, .path = source->path};
    *out = (object){.path = source->path, .class = object_kinds[kind].class};
    if (source->chain) {
        chain_to_network(&step, source->chain, &out->network, err);
    } else {
        network_to_chain(&step, source->network, kind, &out->chain, err);
    }
    return tnio_error_prefix(err, source->path[1] ? source->path : NULL);
}

static bool would_change(const object *self, int32_t kind) {
    return kind == TNIO_NETWORK ? self->chain != NULL : self->network != NULL;
}

/* `*refusal` gets why the first object that cannot change does not. */
static tnio_status add_changed(tnio_job *job, const object *source, int32_t kind,
                               tnio_document *result, tnio_error **refusal, tnio_error **err) {
    SCOPED_OBJECT(changed);
    SCOPED(error, failure);
    tnio_status status = change_kind(job, source, kind, &changed, &failure);
    if (status != TNIO_OK && status != TNIO_ERR_UNSUPPORTED) {
        return pass_error(err, &failure);
    }
    pass_error(refusal, &failure);
    return document_add(result, status == TNIO_OK ? changed : *source, err);
}

tnio_status change_kinds(tnio_job *job, tnio_document **document, tnio_error **err) {
    const char *wanted = tnio_job_option(job, "as");
    if (!wanted) {
        return TNIO_OK;
    }
    int32_t kind = same_text(wanted, "network") ? TNIO_NETWORK
                   : same_text(wanted, "mps")   ? TNIO_MPS
                                                : TNIO_MPO;
    bool changes = false;
    bool has_kind = false;
    SCOPED(document, result);
    SCOPED(error, refusal);
    TRY(document_new_like(*document, &result, err));
    for (int64_t i = 0; i < document_length(*document); i++) {
        const object *source = document_object(*document, i);
        if (would_change(source, kind)) {
            /* The new object reads the old one's tensors in another order. */
            TRY(input_spool((*document)->pipe, err));
            TRY(add_changed(job, source, kind, result, &refusal, err));
        } else {
            TRY(document_add(result, *source, err));
        }
        changes |= document_object(result, i)->class != source->class;
        has_kind |= object_kind(document_object(result, i)) == kind;
    }
    if (!has_kind && (refusal || kind == TNIO_NETWORK)) {
        return refusal ? pass_error(err, &refusal)
                       : FAIL(err, TNIO_ERR_NOT_FOUND, "it has no chain to take as a network");
    }
    if (refusal) {
        SCOPED_BUFFER(text);
        buffer_printf(&text, "left as it is: %s", tnio_error_message(refusal));
        tnio_job_advise(job, buffer_text(&text));
    }
    if (!changes) {
        return TNIO_OK;
    }
    /* A save over the source would take away what only the old kind has, such as names. */
    job->first_loss = job->first_loss ? job->first_loss : strdup("its objects as they are stored");
    TRY_MEMORY(job->first_loss, err);
    tnio_document_free(*document);
    *document = TAKE(result);
    return TNIO_OK;
}

tnio_status tnio_network_to_chain(const tnio_network *self, int32_t kind,
                                  const tnio_options *options, tnio_chain **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    REQUIRE(kind == 0 || kind == TNIO_MPS || kind == TNIO_MPO, err,
            "a chain's kind is TNIO_MPS or TNIO_MPO, not %d", kind);
    SCOPED(job, job);
    TRY(tnio_job_new(self->symmetry->ctx, options, 0, &job, err));
    return network_to_chain(&(shaping){.job = job, .path = "/"}, self, kind, out, err);
}

tnio_status tnio_chain_to_network(const tnio_chain *self, const tnio_options *options,
                                  tnio_network **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    SCOPED(job, job);
    TRY(tnio_job_new(self->symmetry->ctx, options, 0, &job, err));
    return chain_to_network(&(shaping){.job = job, .path = "/"}, self, out, err);
}
