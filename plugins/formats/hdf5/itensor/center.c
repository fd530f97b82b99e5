/* ITensor takes a chain's total charge from the sites between llim and rlim alone, and C++ checks
 * that bonds point away from them. Relabelling the bonds meets both demands, and changes no number.
 */
#include "plugins/formats/hdf5/itensor/writing.h"

/* One site always stays unclaimed, since ITensor's algorithms need a centre. */
static itensor_gauge claimed_gauge(const tnio_chain *chain) {
    int64_t length = tnio_chain_num_sites(chain);
    itensor_gauge claim = {0, length};
    switch (tnio_chain_form(chain, &claim.left_end, &claim.right_start)) {
    case TNIO_FORM_LEFT:
        claim = (itensor_gauge){length, length};
        break;
    case TNIO_FORM_RIGHT:
        claim = (itensor_gauge){0, 0};
        break;
    case TNIO_FORM_MIXED:
        claim.right_start = claim.left_end + 1;
        break;
    case TNIO_FORM_PARTIAL:
        break;
    default:
        claim = (itensor_gauge){0, length};
    }
    claim.left_end = max_i64(0, min_i64(claim.left_end, length - 1));
    claim.right_start = min_i64(length, max_i64(claim.right_start, claim.left_end + 1));
    return claim;
}

/* Gives the flux of `outer` to its neighbour `inner`. `side` is where that lies. */
static tnio_status pass_flux(itensor_plan *self, int64_t outer, int64_t inner, int32_t side,
                             tnio_error **err) {
    int64_t near = tnio_chain_axis(self->chain, outer, side);
    int64_t far = tnio_chain_axis(self->chain, inner, side == TNIO_LEFT ? TNIO_RIGHT : TNIO_LEFT);
    if (near < 0 || far < 0) {
        return TNIO_OK;
    }
    itensor_part *from = &self->parts[outer];
    itensor_part *to = &self->parts[inner];
    const tnio_leg *old = tnio_tensor_leg(from->tensor, near);
    int64_t width = tnio_symmetry_width(self->symmetry);
    int64_t count = tnio_leg_num_sectors(old);
    SCOPED_ARRAY(int64_t, labels);
    labels = allocate_array(count * width, sizeof *labels);
    TRY_MEMORY(labels, err);
    for (int64_t i = 0; i < count; i++) {
        int64_t label[QN_SLOTS];
        const int64_t *stored = tnio_leg_labels(old) + i * width;
        memcpy(label, stored, (size_t)width * sizeof *label);
        if (tnio_leg_direction(old) == TNIO_OUT) {
            TRY(tnio_sector_dual(self->symmetry, stored, label, err));
        }
        TRY(tnio_sector_add(self->symmetry, label, from->flux, labels + i * width, err));
    }
    int64_t sum[QN_SLOTS] = {0};
    TRY(tnio_sector_add(self->symmetry, from->flux, to->flux, sum, err));
    memcpy(to->flux, sum, sizeof sum);
    memset(from->flux, 0, sizeof from->flux);
    tnio_symmetry *symmetry = tnio_leg_symmetry(old);
    TRY(tnio_leg_new(symmetry, TNIO_IN, count, labels, tnio_leg_dims(old),
                     &from->identities[near].relabelled, err));
    return tnio_leg_new(symmetry, TNIO_OUT, count, labels, tnio_leg_dims(old),
                        &to->identities[far].relabelled, err);
}

const tnio_leg *itensor_leg(const itensor_part *part, int64_t axis) {
    const tnio_leg *relabelled = part->identities[axis].relabelled;
    return relabelled ? relabelled : tnio_tensor_leg(part->tensor, axis);
}

bool itensor_has_flux(const itensor_part *part) {
    return memcmp(part->flux, (const int64_t[QN_SLOTS]){0}, sizeof part->flux) != 0;
}

static bool points_out(const itensor_plan *self, int64_t site, int32_t side) {
    int64_t axis = tnio_chain_axis(self->chain, site, side);
    return axis >= 0 && tnio_leg_direction(itensor_leg(&self->parts[site], axis)) == TNIO_OUT;
}

void itensor_require_outward_bonds(itensor_plan *self) {
    for (int64_t i = 0; i < self->num_parts; i++) {
        if (points_out(self, i, TNIO_RIGHT)) {
            self->gauge.left_end = min_i64(self->gauge.left_end, i);
        }
        if (points_out(self, i, TNIO_LEFT)) {
            self->gauge.right_start = max_i64(self->gauge.right_start, i + 1);
        }
    }
}

tnio_status itensor_plan_center(itensor_plan *self, tnio_error **err) {
    self->gauge = claimed_gauge(self->chain);
    int64_t center = self->gauge.left_end;
    if (!self->keeps_bonds && tnio_symmetry_width(self->symmetry) > 0) {
        for (int64_t i = 0; i < center; i++) {
            TRY(pass_flux(self, i, i + 1, TNIO_RIGHT, err));
        }
        for (int64_t i = self->num_parts - 1; i > center; i--) {
            TRY(pass_flux(self, i, i - 1, TNIO_LEFT, err));
        }
    }
    /* What could not move must lie between the limits. */
    for (int64_t i = 0; i < self->num_parts; i++) {
        if (itensor_has_flux(&self->parts[i])) {
            self->gauge.left_end = min_i64(self->gauge.left_end, i);
            self->gauge.right_start = max_i64(self->gauge.right_start, i + 1);
        }
    }
    return TNIO_OK;
}
