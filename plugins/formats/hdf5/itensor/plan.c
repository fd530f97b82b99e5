/* What a save decides about an object before it writes anything. */
#include "plugins/formats/hdf5/itensor/writing.h"
#include "support/text.h"

void itensor_plan_clear(itensor_plan *self) {
    for (int64_t i = 0; i < self->num_parts; i++) {
        const itensor_part *part = &self->parts[i];
        for (int64_t axis = 0; part->identities && axis < tnio_tensor_rank(part->tensor); axis++) {
            buffer_clear(&part->identities[axis].tags);
            tnio_leg_free(part->identities[axis].relabelled);
        }
        free(part->identities);
        tnio_tensor_free(part->with_signs);
    }
    free(self->parts);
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

static bool has_foreign_attributes(tnio_context *ctx, const tnio_tensor *tensor) {
    bool found = tnio_attributes_matter(ctx, tnio_tensor_attributes(tensor), NULL);
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        found |= tnio_attributes_matter(ctx, tnio_leg_attributes(tnio_tensor_leg(tensor, axis)),
                                        "itensor") != 0;
    }
    return found;
}

static tnio_status note_losses(const itensor_plan *self, tnio_error **err) {
    tnio_context *ctx = tnio_job_context(self->job);
    bool has_attributes = tnio_attributes_matter(ctx, tnio_chain_attributes(self->chain), NULL);
    bool loses_flux = false;
    for (int64_t i = 0; i < self->num_parts; i++) {
        const tnio_tensor *tensor = self->parts[i].tensor;
        has_attributes |= has_foreign_attributes(ctx, tensor);
        loses_flux |= tnio_tensor_num_blocks(tensor) == 0 && itensor_has_flux(&self->parts[i]);
    }
    if (!self->chain && self->num_slots > 0 && tnio_tensor_rank(self->parts[0].tensor) == 0) {
        TRY(itensor_tell(self, err, "its symmetry is dropped, as it has no index to carry it"));
    }
    if (loses_flux) {
        TRY(itensor_tell(self, err, "the flux of a tensor without blocks is dropped"));
    }
    return has_attributes
               ? itensor_tell(self, err, "dropped, as itensor cannot hold them: its attributes")
               : TNIO_OK;
}

static tnio_status list_parts(itensor_plan *self, const tnio_tensor *lone, tnio_error **err) {
    int64_t count = lone ? 1 : tnio_chain_num_sites(self->chain);
    self->parts = allocate_array(count, sizeof *self->parts);
    TRY_MEMORY(self->parts, err);
    self->num_parts = count;
    for (int64_t i = 0; i < count; i++) {
        itensor_part *part = &self->parts[i];
        part->tensor = lone ? lone : tnio_chain_site(self->chain, i);
        part->identities = allocate_array(tnio_tensor_rank(part->tensor), sizeof *part->identities);
        TRY_MEMORY(part->identities, err);
        for (int64_t k = 0; k < tnio_symmetry_width(self->symmetry); k++) {
            part->flux[k] = tnio_tensor_flux(part->tensor)[k];
        }
    }
    return TNIO_OK;
}

/* The signs depend on the bonds and fluxes as they are written. */
static tnio_status sign_parts(itensor_plan *self, uint32_t fermionic, tnio_error **err) {
    itensor_sign_rule rule = {.fermionic = fermionic};
    for (int64_t i = self->num_parts - 1; i >= 0; i--) {
        itensor_part *part = &self->parts[i];
        for (int32_t role = TNIO_LEFT; role <= TNIO_RIGHT; role++) {
            rule.axes[role] = tnio_chain_axis(self->chain, i, role);
            rule.legs[role] = rule.axes[role] < 0 ? NULL : itensor_leg(part, rule.axes[role]);
        }
        TRY(itensor_sign_site(&rule, tnio_chain_site(self->chain, i), &part->with_signs, err));
        rule.is_rest_odd ^= itensor_is_odd(fermionic, part->flux);
    }
    return TNIO_OK;
}

static tnio_status plan_signs(itensor_plan *self, tnio_error **err) {
    uint32_t fermionic = 0;
    for (const itensor_slot *slot = self->slots; slot < self->slots + self->num_slots; slot++) {
        fermionic |= (uint32_t)(slot->modulus < 0) << slot->kind;
    }
    self->has_fermions = self->chain ? itensor_has_odd_site(fermionic, self->chain)
                                     : itensor_has_odd_sector(fermionic, self->parts->tensor);
    self->has_automatic_signs = self->has_fermions && itensor_asks_automatic_signs(self->job);
    if (!self->has_automatic_signs) {
        return TNIO_OK;
    }
    TRY(itensor_check_signs(self->chain, err));
    /* In this mode, closing an isometry against the arrow of its bond leaves a sign on odd states.
     */
    itensor_require_outward_bonds(self);
    return sign_parts(self, fermionic, err);
}

static const char *customary_path(const tnio_chain *chain) {
    return !chain ? "/T" : tnio_chain_kind(chain) == TNIO_MPS ? "/psi" : "/H";
}

tnio_status itensor_plan_object(tnio_job *job, const tnio_document *document, int64_t index,
                                itensor_plan *out, tnio_error **err) {
    const char *path = tnio_document_path(document, index);
    const tnio_tensor *lone = tnio_document_tensor_at(document, index);
    out->job = job;
    /* What is written for Julia also loads in C++ wherever it can, so "both" is the same. */
    out->reader = strcmp(tnio_job_option(job, "reader"), "cpp") == 0 ? FOR_CPP : FOR_JULIA;
    out->chain = tnio_document_chain_at(document, index);
    out->path = path[1] ? path : customary_path(out->chain);
    out->symmetry = lone ? tnio_tensor_symmetry(lone) : tnio_chain_symmetry(out->chain);
    if (tnio_symmetry_num_kinds(out->symmetry) > QN_SLOTS) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "it has %" PRId64 " charges, and ITensor holds %d; choose them with the option "
                    "charges",
                    tnio_symmetry_num_kinds(out->symmetry), QN_SLOTS);
    }
    TRY(list_parts(out, lone, err));
    TRY(itensor_keep_identities(out, err));
    if (out->chain && !out->keeps_sites) {
        TRY(itensor_plan_site_types(out, err));
    }
    if (out->chain) {
        TRY(itensor_plan_center(out, err));
    }
    TRY(itensor_plan_slots(out, err));
    TRY(itensor_make_identities(out, err));
    TRY(plan_signs(out, err));
    TRY(itensor_plan_readers(out, err));
    return note_losses(out, err);
}
