/* What a chain's fields mean for its state: isometries, powers of weights, bonds and charge. */
#include "core/model/chain.h"

void tnio_chain_isometries(const tnio_chain *self, int64_t *left_end, int64_t *right_start) {
    int64_t length = tnio_chain_num_sites(self);
    int64_t left = 0;
    int64_t right = length;
    switch (tnio_chain_form(self, NULL, NULL)) {
    case TNIO_FORM_LEFT:
        left = length;
        break;
    case TNIO_FORM_RIGHT:
        right = 0;
        break;
    case TNIO_FORM_MIXED:
        left = min_i64(self->form_a, length);
        right = left + 1;
        break;
    case TNIO_FORM_PARTIAL:
        left = min_i64(self->form_a, length);
        right = self->form_b;
        break;
    default:
        break;
    }
    GIVE(left_end, left);
    GIVE(right_start, min_i64(right, length));
}

double tnio_chain_missing_exponent(const tnio_chain *self, int64_t bond) {
    if (!tnio_chain_site(self, bond)) {
        return 0;
    }
    const site *before = chain_site(self, site_before(self, bond));
    /* The sum comes first, so that exponents such as 0.7 and 0.3 leave exactly 0. */
    return 1 - (before->right_exponent + chain_site(self, bond)->left_exponent);
}

/* Only with plain charges is a dual leg the same as a reversed one. Otherwise a map with signs lies
 * between the two, and no chain says which. */
bool are_turned_alike(const tnio_leg *a, const tnio_leg *b, bool are_opposite) {
    return has_plain_charges(a->symmetry) ||
           (a->is_dual == b->is_dual && (a->direction != b->direction) == are_opposite);
}

/* A missing leg is one index without charge. */
static bool ends_agree(const tnio_leg *a, const tnio_leg *b) {
    if (a && b) {
        return leg_contracts_with(a, b) && are_turned_alike(a, b, true);
    }
    const tnio_leg *only = a ? a : b;
    return !only || (only->dim == 1 && sector_is_unit(only->symmetry, only->labels));
}

bool bond_contracts(const tnio_leg *before, const tnio_leg *after, const tnio_tensor *weights,
                    double exponent) {
    if (tnio_tensor_rank(weights) != 2 || exponent == 0) {
        return ends_agree(before, after);
    }
    tnio_leg *const *legs = weights->pattern->legs;
    if (exponent > 0) {
        return ends_agree(before, legs[0]) && ends_agree(legs[1], after);
    }
    /* The inverse has the matrix's legs, swapped and conjugated. */
    return before && after && before->dim == legs[1]->dim && after->dim == legs[0]->dim &&
           are_turned_alike(before, legs[1], false) && are_turned_alike(after, legs[0], false);
}

tnio_status tnio_chain_check_bonds(const tnio_chain *self, tnio_error **err) {
    ENTER(err, self);
    TRY(symmetry_check_plugins(self->symmetry, err));
    for (int64_t bond = self->boundary == TNIO_FINITE; bond < chain_length(self); bond++) {
        if (!bond_contracts(tnio_chain_leg(self, site_before(self, bond), TNIO_RIGHT),
                            tnio_chain_leg(self, bond, TNIO_LEFT), chain_site(self, bond)->weights,
                            tnio_chain_missing_exponent(self, bond))) {
            return FAIL(err, TNIO_ERR_MISMATCH,
                        "the bond between sites %" PRId64 " and %" PRId64
                        " has other sectors, dimensions or directions at its two ends%s",
                        site_before(self, bond), bond,
                        has_plain_charges(self->symmetry) ? "" : ", or is dual at one end only");
        }
    }
    return TNIO_OK;
}

static tnio_status add_signed(const tnio_symmetry *symmetry, int32_t sign, const int64_t *label,
                              int64_t *total, tnio_error **err) {
    int64_t dual[TNIO_MAX_LABEL_WIDTH];
    sector_dual(symmetry, label, dual);
    return tnio_sector_add(symmetry, total, sign < 0 ? dual : label, total, err);
}

tnio_status chain_total_flux(const tnio_chain *self, int64_t *out, tnio_error **err) {
    sector_unit(self->symmetry, out);
    for (int64_t i = 0; i < chain_length(self); i++) {
        const site *at = chain_site(self, i);
        double power = tnio_chain_missing_exponent(self, i);
        TRY(add_signed(self->symmetry, 1, at->tensor->pattern->flux, out, err));
        if (tnio_tensor_rank(at->weights) != 2 || power == 0 ||
            sector_is_unit(self->symmetry, at->weights->pattern->flux)) {
            continue;
        }
        if (power != 1 && power != -1) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED,
                        "the weights of bond %" PRId64 " have a flux, and the power %g", i, power);
        }
        TRY(add_signed(self->symmetry, (int32_t)power, at->weights->pattern->flux, out, err));
    }
    return TNIO_OK;
}

bool chain_is_inverted(const tnio_chain *self) {
    bool has_any = false;
    for (int64_t i = 0; i < chain_length(self); i++) {
        int32_t output = tnio_leg_sign(tnio_chain_leg(self, i, TNIO_PHYSICAL));
        int32_t input = tnio_leg_sign(tnio_chain_leg(self, i, TNIO_PHYSICAL_IN));
        if (output > 0 || input < 0) {
            return false;
        }
        has_any |= output != 0 || input != 0;
    }
    return has_any;
}

bool chain_conjugates_edge(const tnio_chain *self, const tnio_leg *edge) {
    return leg_is_negative(edge) == chain_is_inverted(self);
}

const char *tnio_chain_site_irregularity(const tnio_chain *self, int64_t index) {
    const tnio_tensor *tensor = tnio_chain_site(self, index);
    if (!tensor || symmetry_missing_plugin(self->symmetry)) {
        return tensor ? "a plugin of its symmetry is missing" : "there is no such site";
    }
    const int32_t *roles = chain_site(self, index)->roles;
    for (int64_t axis = 0; axis < tensor->pattern->rank; axis++) {
        const tnio_leg *leg = tensor->pattern->legs[axis];
        if (roles[axis] == TNIO_EXTRA || roles[axis] == TNIO_PHYSICAL_IN) {
            return "it has an extra leg";
        }
        if (axis > 0 && roles[axis] < roles[axis - 1]) {
            return "its legs are not in the order (left, physical, right)";
        }
        if ((leg->direction == TNIO_IN) != (roles[axis] == TNIO_RIGHT)) {
            return "the directions of its legs are not (out, out, in)";
        }
        if (roles[axis] == TNIO_PHYSICAL && leg->is_dual && self->symmetry->is_fermionic) {
            return "its physical leg is dual";
        }
    }
    if (tnio_chain_axis(self, index, TNIO_PHYSICAL) < 0) {
        return "it lacks a physical leg";
    }
    return sector_is_unit(self->symmetry, tensor->pattern->flux) ? NULL : "it has a flux";
}

/* Takes from `total` what an edge of a finite chain carries. A channel selects one of its indices.
 */
static tnio_status subtract_edge(const tnio_chain *self, int32_t role, int64_t channel,
                                 int64_t *total, tnio_error **err) {
    const tnio_leg *edge = chain_edge(self, role);
    if (!edge || self->symmetry->width == 0) {
        return TNIO_OK;
    }
    if (channel < 0 && edge->num_sectors != 1) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "it has no one total charge, as its %s edge has %" PRId64 " sectors",
                    role == TNIO_LEFT ? "left" : "right", edge->num_sectors);
    }
    int64_t sector = 0;
    while (edge->offsets[sector + 1] <= channel) {
        sector++;
    }
    return add_signed(self->symmetry, -tnio_leg_sign(edge), leg_label(edge, sector), total, err);
}

/* What the two edges of a state fuse to. It goes kind by kind, since a fusion can take long. */
static tnio_status total_multiplet(const tnio_chain *self, int64_t *out, tnio_error **err) {
    const tnio_symmetry *symmetry = self->symmetry;
    int64_t labels[2][TNIO_MAX_LABEL_WIDTH];
    bool is_one = self->kind == TNIO_MPS && self->boundary == TNIO_FINITE;
    TRY(tnio_chain_check_bonds(self, err));
    for (int side = 0; side < 2; side++) {
        const tnio_leg *edge = chain_edge(self, side ? TNIO_RIGHT : TNIO_LEFT);
        is_one &= !edge || edge->dim == 1;
        if (!edge || !is_one) {
            sector_unit(symmetry, labels[side]);
        } else if (chain_conjugates_edge(self, edge)) {
            sector_dual(symmetry, edge->labels, labels[side]);
        } else {
            copy_integers(labels[side], edge->labels, symmetry->width);
        }
    }
    for (int64_t i = 0, at = 0; i < symmetry->num_kinds; at += symmetry->kinds[i++]->width) {
        const tnio_symmetry *kind = symmetry->kinds[i];
        int64_t *total = labels[0] + at;
        if (kind->is_abelian) {
            TRY(tnio_sector_add(kind, total, labels[1] + at, total, err));
        } else if (sector_is_unit(kind, total)) {
            copy_integers(total, labels[1] + at, kind->width);
        } else {
            is_one &= sector_is_unit(kind, labels[1] + at);
        }
    }
    if (!is_one) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "%s is not Abelian, so only a finite state with one multiplet on one edge has "
                    "a total charge",
                    symmetry->name);
    }
    copy_integers(out, labels[0], symmetry->width);
    return TNIO_OK;
}

/* Inner bonds cancel, so the other legs carry the fluxes less what the edges carry. */
tnio_status tnio_chain_total_charge(const tnio_chain *self, int64_t *out, tnio_error **err) {
    ENTER(err, self);
    const tnio_symmetry *symmetry = self->symmetry;
    TRY(check_array("out", out, symmetry->width, err));
    if (!symmetry->is_abelian) {
        return total_multiplet(self, out, err);
    }
    int64_t total[TNIO_MAX_LABEL_WIDTH];
    int64_t dual[TNIO_MAX_LABEL_WIDTH];
    TRY(tnio_chain_check_bonds(self, err));
    TRY(chain_total_flux(self, total, err));
    if (self->boundary == TNIO_FINITE) {
        TRY(subtract_edge(self, TNIO_LEFT, chain_channels(self, 0)->id_left, total, err));
        TRY(subtract_edge(self, TNIO_RIGHT, self->last_channels.id_right, total, err));
    }
    sector_dual(symmetry, total, dual);
    if (self->plus_hc && compare_integers(total, dual, symmetry->width) != 0) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "it has no one total charge, as its conjugate has the opposite one");
    }
    copy_integers(out, chain_is_inverted(self) ? dual : total, symmetry->width);
    return TNIO_OK;
}
