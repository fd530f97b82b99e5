/* Steps that move charge between a chain's fluxes, bonds and edges. */
#include "core/convert/steps.h"

tnio_status turn_bonds(shaping *self, tnio_chain *chain, tensor_edit *edit, int64_t index,
                       tnio_error **err) {
    for (int64_t axis = 0; axis < edit->rank; axis++) {
        int32_t role = chain_site(chain, index)->roles[axis];
        if (is_bond(role) && edit->axes[axis].direction != side_of(role)) {
            TRY(require_plain_charges(self, chain->symmetry, "other directions on the bonds", err));
            edit_turn_axis(edit, &edit->axes[axis], side_of(role));
        }
    }
    return TNIO_OK;
}

bool has_flux(const tnio_chain *chain) {
    for (int64_t i = 0; i < chain_length(chain); i++) {
        const site *at = chain_site(chain, i);
        if (!sector_is_unit(chain->symmetry, at->tensor->layout->flux) ||
            (tnio_tensor_rank(at->weights) == 2 &&
             !sector_is_unit(chain->symmetry, at->weights->layout->flux))) {
            return true;
        }
    }
    return false;
}

/* What to add to the labels of bond 0, so that a finite chain's right edge ends up without charge.
 */
static tnio_status first_shift(const tnio_chain *chain, int64_t *shift, tnio_error **err) {
    const tnio_symmetry *symmetry = chain->symmetry;
    int64_t total[TNIO_MAX_LABEL_WIDTH];
    sector_unit(symmetry, total);
    for (int64_t i = 0; i < chain_length(chain); i++) {
        TRY(tnio_sector_add(symmetry, total, chain_site(chain, i)->tensor->layout->flux, total,
                            err));
    }
    if (chain->boundary == TNIO_INFINITE && !sector_is_unit(symmetry, total)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "its unit cell has a charge, which no bond can carry");
    }
    sector_dual(symmetry, total, shift);
    const tnio_leg *edge = tnio_chain_leg(chain, chain_length(chain) - 1, TNIO_RIGHT);
    if (chain->boundary == TNIO_FINITE && edge && edge->num_sectors == 1) {
        leg_charge(edge, 0, total);
        TRY(tnio_sector_add(symmetry, shift, total, shift, err));
    }
    return TNIO_OK;
}

tnio_status move_flux_to_edge(shaping *self, tnio_chain *chain, tnio_error **err) {
    int64_t shift[TNIO_MAX_LABEL_WIDTH];
    TRY(require_plain_charges(self, chain->symmetry, "the flux on the bonds", err));
    TRY(first_shift(chain, shift, err));
    for (int64_t i = 0; i < chain_length(chain); i++) {
        if (!tnio_chain_leg(chain, i, TNIO_LEFT) || !tnio_chain_leg(chain, i, TNIO_RIGHT)) {
            TRY_AT(standardise_site(self, chain, i, err), err,
                   "site %" PRId64 " has no bond to carry a flux", i);
        }
        int64_t left = tnio_chain_axis(chain, i, TNIO_LEFT);
        int64_t right = tnio_chain_axis(chain, i, TNIO_RIGHT);
        SCOPED_EDIT(edit);
        TRY(edit_identity(&edit, chain_site(chain, i)->tensor, err));
        TRY(turn_bonds(self, chain, &edit, i, err));
        TRY(edit_shift_labels(&edit, &edit.axes[left], shift, err));
        TRY(tnio_sector_add(chain->symmetry, shift, edit.flux, shift, err));
        TRY(edit_shift_labels(&edit, &edit.axes[right], shift, err));
        sector_unit(chain->symmetry, edit.flux);
        TRY(shaping_apply(self, &edit, &chain_site(chain, i)->tensor, err));
    }
    return TNIO_OK;
}

static const tnio_leg *edge_of(const tnio_chain *chain, int32_t role) {
    return tnio_chain_leg(chain, role == TNIO_LEFT ? 0 : chain_length(chain) - 1, role);
}

bool has_closed_edges(const tnio_chain *chain) {
    return chain->kind == TNIO_MPS && chain->boundary == TNIO_FINITE &&
           has_plain_charges(chain->symmetry) && tnio_leg_dim(edge_of(chain, TNIO_LEFT)) == 1 &&
           tnio_leg_dim(edge_of(chain, TNIO_RIGHT)) == 1;
}

bool is_edge_charged(const tnio_chain *chain, int32_t role) {
    return !sector_is_unit(chain->symmetry, leg_label(edge_of(chain, role), 0));
}

tnio_status dualise_left_edge(shaping *self, tnio_chain *chain, tnio_error **err) {
    if (!(self->holds & TNIO_HOLDS_DUAL_LEGS) || !has_closed_edges(chain) ||
        !is_edge_charged(chain, TNIO_LEFT)) {
        return TNIO_OK;
    }
    SCOPED_EDIT(edit);
    TRY(edit_identity(&edit, chain_site(chain, 0)->tensor, err));
    edit_turn_axis(&edit, &edit.axes[tnio_chain_axis(chain, 0, TNIO_LEFT)], TNIO_OUT | TNIO_DUAL);
    return shaping_apply(self, &edit, &chain_site(chain, 0)->tensor, err);
}

/* Keeps the same blocks allowed once `edge` no longer brings its charge. */
static tnio_status take_from_flux(tensor_edit *edit, const tnio_leg *edge, tnio_error **err) {
    int64_t charge[TNIO_MAX_LABEL_WIDTH];
    leg_charge(edge, 0, charge);
    TRY(tnio_sector_dual(edit->symmetry, charge, charge, err));
    return tnio_sector_add(edit->symmetry, edit->flux, charge, edit->flux, err);
}

tnio_status neutralise_left_edge(shaping *self, tnio_chain *chain, tnio_error **err) {
    const tnio_symmetry *symmetry = chain->symmetry;
    const tnio_leg *edge = edge_of(chain, TNIO_LEFT);
    int64_t shift[TNIO_MAX_LABEL_WIDTH];
    SCOPED_EDIT(edit);
    TRY(edit_identity(&edit, chain_site(chain, 0)->tensor, err));
    TRY(take_from_flux(&edit, edge, err));
    TRY(tnio_sector_dual(symmetry, leg_label(edge, 0), shift, err));
    TRY(edit_shift_labels(&edit, &edit.axes[tnio_chain_axis(chain, 0, TNIO_LEFT)], shift, err));
    return shaping_apply(self, &edit, &chain_site(chain, 0)->tensor, err);
}

static tnio_status drop_edge(shaping *self, tnio_chain *chain, int64_t index, int32_t role,
                             tnio_error **err) {
    site *at = chain_site(chain, index);
    int64_t dropped = tnio_chain_axis(chain, index, role);
    const tnio_leg *edge = tnio_chain_leg(chain, index, role);
    if (!edge) {
        return TNIO_OK;
    }
    if (edge->dim != 1) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "its %s edge has dimension %" PRId64 ", and %s has no outer bonds",
                    role == TNIO_LEFT ? "left" : "right", edge->dim, self->target);
    }
    TRY(require_plain_charges(self, chain->symmetry, "end sites without outer bonds", err));
    SCOPED_EDIT(edit);
    edit_begin(&edit, at->tensor, chain->symmetry);
    TRY(take_from_flux(&edit, edge, err));
    for (int64_t axis = 0; axis < at->tensor->layout->rank; axis++) {
        if (axis != dropped) {
            TRY(edit_keep_axis(&edit, axis, err));
        }
    }
    TRY(shaping_apply(self, &edit, &at->tensor, err));
    memmove(at->roles + dropped, at->roles + dropped + 1,
            (size_t)(edit.rank - dropped) * sizeof *at->roles);
    return TNIO_OK;
}

tnio_status drop_edges(shaping *self, tnio_chain *chain, tnio_error **err) {
    if (chain->boundary != TNIO_FINITE || chain_length(chain) == 0) {
        return TNIO_OK;
    }
    TRY(drop_edge(self, chain, 0, TNIO_LEFT, err));
    return drop_edge(self, chain, chain_length(chain) - 1, TNIO_RIGHT, err);
}

static bool is_inverted(const shaping *self, const tnio_chain *chain) {
    bool must_change = false;
    for (int64_t i = 0; i < chain_length(chain); i++) {
        for (int32_t role = TNIO_PHYSICAL; role <= TNIO_PHYSICAL_IN; role++) {
            const tnio_leg *leg = tnio_chain_leg(chain, i, role);
            if (leg && leg_is_negative(leg) == (side_of(role) == TNIO_IN)) {
                return false;
            }
            must_change |= leg && !(leg->is_dual && (self->holds & TNIO_HOLDS_DUAL_LEGS));
        }
    }
    return must_change;
}

static tnio_status reverse_arrows(shaping *self, tnio_tensor **slot, tnio_error **err) {
    SCOPED_EDIT(edit);
    TRY(edit_identity(&edit, *slot, err));
    sector_dual(edit.symmetry, (*slot)->layout->flux, edit.flux);
    for (int64_t axis = 0; axis < edit.rank; axis++) {
        edit.axes[axis].direction ^= TNIO_OUT | TNIO_IN;
    }
    return shaping_apply(self, &edit, slot, err);
}

tnio_status reverse_if_inverted(shaping *self, tnio_chain *chain, tnio_error **err) {
    if (chain->symmetry->num_kinds == 0 || !has_plain_charges(chain->symmetry) ||
        !is_inverted(self, chain)) {
        return TNIO_OK;
    }
    for (int64_t i = 0; i < chain_length(chain); i++) {
        site *at = chain_site(chain, i);
        TRY(reverse_arrows(self, &at->tensor, err));
        if (tnio_tensor_rank(at->weights) == 2) {
            TRY(reverse_arrows(self, &at->weights, err));
        }
    }
    return shaping_note(self, err,
                        "its physical legs point the wrong way, so all arrows and fluxes are "
                        "reversed; the physical charges keep their labels");
}
