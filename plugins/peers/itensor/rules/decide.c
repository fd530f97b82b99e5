/* The order of the decisions about one object, and its signs and losses. */
#include "plugins/peers/itensor/rules/plan.h"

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
        loses_flux |= tnio_tensor_num_blocks(tensor) == 0 && itensor_has_flux(tensor);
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

static bool wants_automatic_signs(const itensor_plan *self) {
    const char *named = tnio_job_option(self->job, ITENSOR_SIGNS);
    const char *assumed = tnio_job_option(self->job, ITENSOR_ASSUMED_SIGNS);
    return same_text(named || self->reader == FOR_CPP ? named : assumed, "automatic");
}

static tnio_status plan_signs(itensor_plan *self, tnio_error **err) {
    uint32_t fermionic = 0;
    for (const itensor_slot *slot = self->slots; slot < self->slots + self->num_slots; slot++) {
        fermionic |= (uint32_t)(slot->modulus < 0) << slot->kind;
    }
    /* In that mode ITensor's operators have no strings, so they would be those of bosons. */
    if (self->has_new_fermion_sites && !fermionic && wants_automatic_signs(self)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "automatic fermion signs need a charge that counts fermions, and it has none; "
                    "the option symmetry gives a state their parity, as \"Z2\", or \"Z2 x U1\" "
                    "beside the spin");
    }
    self->has_fermions = self->chain ? itensor_has_odd_site(fermionic, self->chain)
                                     : itensor_has_odd_sector(fermionic, self->parts->tensor);
    self->has_automatic_signs = self->has_fermions && wants_automatic_signs(self);
    if (!self->has_automatic_signs) {
        return TNIO_OK;
    }
    if (!self->chain) {
        return itensor_refuse_signs("a lone tensor", err);
    }
    tnio_chain *with_signs = NULL;
    TRY(itensor_sign_chain(fermionic, self->chain, &with_signs, err));
    itensor_plan_use(self, with_signs);
    /* With automatic signs, Julia finds an isometry only if its bond points away from the centre.
     */
    itensor_require_outward_bonds(self);
    return TNIO_OK;
}

tnio_status itensor_decide(itensor_plan *self, tnio_error **err) {
    TRY(itensor_keep_identities(self, err));
    self->keeps_sites &= !itensor_names_site_type(self->job);
    if (self->chain && !self->keeps_sites) {
        TRY(itensor_plan_site_types(self, err));
    }
    if (self->chain) {
        TRY(itensor_plan_center(self, err));
    }
    TRY(itensor_plan_slots(self, err));
    TRY(itensor_make_identities(self, err));
    TRY(plan_signs(self, err));
    TRY(itensor_plan_readers(self, err));
    return note_losses(self, err);
}
