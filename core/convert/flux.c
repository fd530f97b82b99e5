/* Steps that move charge between a chain's fluxes, bonds and edges. */
#include "core/convert/steps.h"

bool has_flux(const tnio_chain *chain) {
    for (int64_t i = 0; i < chain_length(chain); i++) {
        const site *at = chain_site(chain, i);
        if (!sector_is_unit(chain->symmetry, at->tensor->pattern->flux) ||
            (tnio_tensor_rank(at->weights) == 2 &&
             !sector_is_unit(chain->symmetry, at->weights->pattern->flux))) {
            return true;
        }
    }
    return false;
}

/* How one end of a bond changes. `shift` is added to its labels as a bond (out, in) has them. */
typedef struct end_change {
    int64_t shift[TNIO_MAX_LABEL_WIDTH];
    bool is_reversed; /* it becomes (in, out) */
    bool is_kept;     /* it stays as it is, and its shift is the unit */
} end_change;

/* Changes a site's two bonds, and its flux so that the same blocks stay allowed. */
static tnio_status shift_bonds(shaping *self, site *at, const end_change *left,
                               const end_change *right, tnio_error **err) {
    int64_t lost[TNIO_MAX_LABEL_WIDTH];
    SCOPED_EDIT(edit);
    TRY(edit_identity(&edit, at->tensor, err));
    for (int64_t axis = 0; axis < edit.rank; axis++) {
        const end_change *change = at->roles[axis] == TNIO_LEFT ? left : right;
        if (is_bond(at->roles[axis]) && !change->is_kept) {
            int32_t standard = side_of(at->roles[axis]);
            edit_turn_axis(&edit, &edit.axes[axis], standard);
            TRY(edit_shift_labels(&edit, &edit.axes[axis], change->shift, err));
            edit_turn_axis(&edit, &edit.axes[axis],
                           change->is_reversed ? standard ^ (TNIO_OUT | TNIO_IN) : standard);
        }
    }
    sector_dual(edit.symmetry, right->shift, lost);
    TRY(tnio_sector_add(edit.symmetry, left->shift, edit.flux, edit.flux, err));
    TRY(tnio_sector_add(edit.symmetry, edit.flux, lost, edit.flux, err));
    return shaping_apply(self, &edit, &at->tensor, err);
}

/* Passes the flux of each site, from the chain's end `outer` up to `center`, to the next one
 * inwards. `*change` is that of the edge, and becomes that of the bond at `center`. A `center` of
 * -1 passes all to the left edge. */
static tnio_status pass_flux(shaping *self, tnio_chain *chain, int32_t outer, int64_t center,
                             end_change *change, tnio_error **err) {
    bool from_left = outer == TNIO_LEFT;
    for (int64_t i = from_left ? 0 : chain_length(chain) - 1; i != center;
         i += from_left ? 1 : -1) {
        site *at = chain_site(chain, i);
        int64_t bond = from_left ? i + 1 : i;
        bool is_cut = !tnio_chain_leg(chain, bond, TNIO_LEFT) ||
                      (bond > 0 && !tnio_chain_leg(chain, bond - 1, TNIO_RIGHT));
        end_change inner = {.is_reversed = !from_left && center >= 0, .is_kept = is_cut};
        if (is_cut) {
            sector_unit(chain->symmetry, inner.shift);
        } else if (from_left) {
            TRY(sector_add(chain->symmetry, change->shift, at->tensor->pattern->flux, inner.shift,
                           err));
        } else {
            sector_dual(chain->symmetry, at->tensor->pattern->flux, inner.shift);
            TRY(tnio_sector_add(chain->symmetry, change->shift, inner.shift, inner.shift, err));
        }
        TRY(shift_bonds(self, at, from_left ? change : &inner, from_left ? &inner : change, err));
        *change = inner;
    }
    return TNIO_OK;
}

tnio_status move_flux_to_edge(shaping *self, tnio_chain *chain, tnio_error **err) {
    end_change change = {0};
    TRY(require_plain_charges(self, chain->symmetry, "the flux on the bonds", err));
    TRY(chain_total_flux(chain, change.shift, err));
    if (chain->boundary == TNIO_INFINITE && !sector_is_unit(chain->symmetry, change.shift)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "its unit cell has a charge, which no bond can carry");
    }
    for (int64_t i = 0; i < chain_length(chain); i++) {
        if (!tnio_chain_leg(chain, i, TNIO_LEFT) || !tnio_chain_leg(chain, i, TNIO_RIGHT)) {
            TRY_AT(standardise_site(self, chain, i, err), err,
                   "site %" PRId64 " has no bond to carry a flux", i);
        }
    }
    /* The right edge gives up its own charge too, if it has just one. */
    const tnio_leg *edge = chain_edge(chain, TNIO_RIGHT);
    sector_unit(chain->symmetry, change.shift);
    if (chain->boundary == TNIO_FINITE && tnio_leg_num_sectors(edge) == 1) {
        leg_charge(edge, 0, change.shift);
    }
    return pass_flux(self, chain, TNIO_RIGHT, -1, &change, err);
}

tnio_status tnio_chain_gather_flux(const tnio_chain *self, int64_t center, tnio_chain **out,
                                   tnio_error **err) {
    ENTER_OUT(err, out, self);
    TRY(check_site(self, center, err));
    TRY(symmetry_check_plugins(self->symmetry, err));
    shaping gathering = {.target = "gathering the flux"};
    TRY(require_plain_charges(&gathering, self->symmetry, "other labels on the bonds", err));
    if (has_matrix_weights(self)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "a flux cannot pass a matrix of weights; absorb it first");
    }
    SCOPED(chain, chain);
    end_change left = {.is_kept = true};
    sector_unit(self->symmetry, left.shift);
    end_change right = left;
    TRY(tnio_chain_copy(self, &chain, err));
    TRY(pass_flux(&gathering, chain, TNIO_LEFT, center, &left, err));
    TRY(pass_flux(&gathering, chain, TNIO_RIGHT, center, &right, err));
    TRY(shift_bonds(&gathering, chain_site(chain, center), &left, &right, err));
    *out = TAKE(chain);
    return TNIO_OK;
}

bool has_closed_edges(const tnio_chain *chain) {
    return chain->kind == TNIO_MPS && chain->boundary == TNIO_FINITE &&
           has_plain_charges(chain->symmetry) && tnio_leg_dim(chain_edge(chain, TNIO_LEFT)) == 1 &&
           tnio_leg_dim(chain_edge(chain, TNIO_RIGHT)) == 1;
}

bool is_edge_charged(const tnio_chain *chain, int32_t role) {
    return !sector_is_unit(chain->symmetry, leg_label(chain_edge(chain, role), 0));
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
    const tnio_leg *edge = chain_edge(chain, TNIO_LEFT);
    SCOPED_EDIT(edit);
    TRY(edit_identity(&edit, chain_site(chain, 0)->tensor, err));
    TRY(take_from_flux(&edit, edge, err));
    sector_unit(chain->symmetry, edit.axes[tnio_chain_axis(chain, 0, TNIO_LEFT)].labels);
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
    for (int64_t axis = 0; axis < at->tensor->pattern->rank; axis++) {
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

/* Whether every physical leg is dual, and the format can keep it so. */
static bool stays_dual(const shaping *self, const tnio_chain *chain) {
    bool stays = self->holds & TNIO_HOLDS_DUAL_LEGS;
    for (int64_t i = 0; i < chain_length(chain); i++) {
        for (int32_t role = TNIO_PHYSICAL; role <= TNIO_PHYSICAL_IN; role++) {
            const tnio_leg *leg = tnio_chain_leg(chain, i, role);
            stays &= !leg || leg->is_dual;
        }
    }
    return stays;
}

static tnio_status reverse_arrows(shaping *self, tnio_tensor **slot, tnio_error **err) {
    SCOPED_EDIT(edit);
    TRY(edit_identity(&edit, *slot, err));
    sector_dual(edit.symmetry, (*slot)->pattern->flux, edit.flux);
    for (int64_t axis = 0; axis < edit.rank; axis++) {
        edit.axes[axis].direction ^= TNIO_OUT | TNIO_IN;
    }
    return shaping_apply(self, &edit, slot, err);
}

tnio_status reverse_if_inverted(shaping *self, tnio_chain *chain, tnio_error **err) {
    if (chain->symmetry->num_kinds == 0 || !has_plain_charges(chain->symmetry) ||
        !chain_is_inverted(chain) || stays_dual(self, chain)) {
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
