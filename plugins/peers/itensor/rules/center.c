/* ITensor takes a chain's total charge from the sites between llim and rlim alone, and C++ checks
 * that bonds point away from those sites. Gathering the flux there meets both demands. */
#include "plugins/peers/itensor/rules/plan.h"

bool itensor_has_flux(const tnio_tensor *tensor) {
    bool found = false;
    for (int64_t i = 0; i < tnio_symmetry_width(tnio_tensor_symmetry(tensor)); i++) {
        found |= tnio_tensor_flux(tensor)[i] != 0;
    }
    return found;
}

void itensor_require_outward_bonds(itensor_plan *self) {
    for (int64_t i = 0; i < self->num_parts; i++) {
        if (tnio_leg_direction(tnio_chain_leg(self->chain, i, TNIO_RIGHT)) == TNIO_OUT) {
            self->limits.left_end = min_i64(self->limits.left_end, i);
        }
        if (tnio_leg_direction(tnio_chain_leg(self->chain, i, TNIO_LEFT)) == TNIO_OUT) {
            self->limits.right_start = max_i64(self->limits.right_start, i + 1);
        }
    }
}

tnio_status itensor_plan_center(itensor_plan *self, tnio_error **err) {
    itensor_limits *limits = &self->limits;
    tnio_chain_isometries(self->chain, &limits->left_end, &limits->right_start);
    /* One site always stays unclaimed, since ITensor's algorithms need a centre. */
    limits->left_end = max_i64(0, min_i64(limits->left_end, self->num_parts - 1));
    limits->right_start =
        min_i64(self->num_parts, max_i64(limits->right_start, limits->left_end + 1));
    if (!self->keeps_bonds && tnio_symmetry_width(self->symmetry) > 0) {
        tnio_chain *gathered = NULL;
        TRY(tnio_chain_gather_flux(self->chain, limits->left_end, &gathered, err));
        itensor_plan_use(self, gathered);
    }
    /* A flux that could not move must lie between the limits. */
    for (int64_t i = 0; i < self->num_parts; i++) {
        if (itensor_has_flux(self->parts[i].tensor)) {
            limits->left_end = min_i64(limits->left_end, i);
            limits->right_start = max_i64(limits->right_start, i + 1);
        }
    }
    return TNIO_OK;
}

tnio_status itensor_test_limits(const tnio_chain *chain, int64_t index, const tnio_tensor *loaded,
                                itensor_limits *claim, tnio_error **err) {
    bool is_left = index < claim->left_end;
    int32_t holds = true;
    if (is_left || index >= claim->right_start) {
        int64_t bond = tnio_chain_axis(chain, index, is_left ? TNIO_RIGHT : TNIO_LEFT);
        TRY(tnio_tensor_test_isometry(loaded, bond, &holds, err));
    }
    if (!holds && is_left) {
        claim->left_end = index;
    } else if (!holds) {
        claim->right_start = index + 1;
    }
    return TNIO_OK;
}
