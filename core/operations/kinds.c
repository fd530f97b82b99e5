#include "core/operations/kinds.h"

#include "core/bytes/input.h"
#include "core/convert/steps.h"

static tnio_status change_kind(tnio_job *job, const object *source, object *out, tnio_error **err) {
    const shaping step = {.job = job, .path = source->path};
    if (source->chain) {
        *out = (object){.path = source->path, .class = OBJECT_NETWORK};
        return chain_to_network(&step, source->chain, &out->network, err);
    }
    *out = (object){.path = source->path, .class = OBJECT_CHAIN};
    int32_t kind = same_text(tnio_job_option(job, "as"), "mps") ? TNIO_MPS : TNIO_MPO;
    return network_to_chain(&step, source->network, kind, &out->chain, err);
}

tnio_status change_kinds(tnio_job *job, tnio_document **document, tnio_error **err) {
    const char *wanted = tnio_job_option(job, "as");
    object_class from = same_text(wanted, "network") ? OBJECT_CHAIN : OBJECT_NETWORK;
    bool changes = false;
    bool has_network = false;
    for (int64_t i = 0; wanted && i < document_length(*document); i++) {
        changes |= document_object(*document, i)->class == from;
        has_network |= document_object(*document, i)->class == OBJECT_NETWORK;
    }
    if (!changes) {
        return from == OBJECT_NETWORK || has_network
                   ? TNIO_OK
                   : FAIL(err, TNIO_ERR_NOT_FOUND, "it has no chain to take as a network");
    }
    /* The new object reads the old one's tensors in another order. */
    TRY(input_spool((*document)->pipe, err));
    SCOPED(document, result);
    TRY(document_new_like(*document, &result, err));
    for (int64_t i = 0; i < document_length(*document); i++) {
        const object *source = document_object(*document, i);
        SCOPED_OBJECT(changed);
        if (source->class == from && change_kind(job, source, &changed, err) != TNIO_OK) {
            return tnio_error_prefix(err, source->path[1] ? source->path : NULL);
        }
        TRY(document_add(result, source->class == from ? changed : *source, err));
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
