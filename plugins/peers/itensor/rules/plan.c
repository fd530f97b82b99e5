/* The plan of one object: what a save decides about it before it writes anything. */
#include "plugins/peers/itensor/rules/plan.h"

void itensor_plan_clear(itensor_plan *self) {
    for (int64_t i = 0; i < self->num_parts; i++) {
        const itensor_part *part = &self->parts[i];
        for (int64_t axis = 0; part->identities && axis < tnio_tensor_rank(part->tensor); axis++) {
            buffer_clear(&part->identities[axis].tags);
        }
        free(part->identities);
    }
    free(self->parts);
    tnio_chain_free(self->chain);
}

void itensor_plan_use(itensor_plan *self, tnio_chain *edited) {
    for (int64_t i = 0; i < self->num_parts; i++) {
        self->parts[i].tensor = tnio_chain_site(edited, i);
    }
    tnio_chain_free(self->chain);
    self->chain = edited;
}

tnio_status itensor_tell(const itensor_plan *self, tnio_error **err, const char *format, ...) {
    SCOPED_BUFFER(text);
    SCOPED_BUFFER(printable);
    va_list arguments;
    buffer_printf(&text, "%s: ", self->path);
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    buffer_append_printable(&printable, buffer_text(&text));
    if (!err) {
        tnio_job_advise(self->job, buffer_text(&printable));
        return TNIO_OK;
    }
    return tnio_job_note(self->job, buffer_text(&printable), err);
}

static tnio_status list_parts(itensor_plan *self, const tnio_tensor *lone, tnio_error **err) {
    int64_t count = lone ? 1 : tnio_chain_num_sites(self->chain);
    TRY_ALLOCATE(self->parts, count, err);
    self->num_parts = count;
    for (int64_t i = 0; i < count; i++) {
        itensor_part *part = &self->parts[i];
        part->tensor = lone ? lone : tnio_chain_site(self->chain, i);
        TRY_ALLOCATE(part->identities, tnio_tensor_rank(part->tensor), err);
    }
    return TNIO_OK;
}

tnio_status itensor_plan_begin(tnio_job *job, const tnio_document *document, int64_t index,
                               itensor_plan *out, tnio_error **err) {
    static const char *const customary_paths[] = {
        [TNIO_TENSOR] = "/T", [TNIO_MPS] = "/psi", [TNIO_MPO] = "/H"};
    const char *path = tnio_document_path(document, index);
    const tnio_tensor *lone = tnio_document_tensor_at(document, index);
    out->job = job;
    /* What is written for Julia also loads in C++ wherever it can, so "both" is the same. */
    out->reader = same_text(tnio_job_option(job, "reader"), "cpp") ? FOR_CPP : FOR_JULIA;
    out->chain = tnio_chain_retain(tnio_document_chain_at(document, index));
    out->path = path[1] ? path : customary_paths[tnio_document_kind(document, index)];
    out->symmetry = tnio_document_symmetry(document, index);
    if (tnio_symmetry_num_kinds(out->symmetry) > QN_SLOTS) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "it has %" PRId64 " charges, and ITensor holds %d; choose them with the option "
                    "charges",
                    tnio_symmetry_num_kinds(out->symmetry), QN_SLOTS);
    }
    return list_parts(out, lone, err);
}
