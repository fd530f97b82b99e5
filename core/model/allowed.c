/* Checks one block's key by following its path (see enumerate.c). */
#include "core/model/block_path.h"

static tnio_status check_conserved(const pattern *self, const int64_t *key, tnio_error **err) {
    int64_t sums[2][TNIO_MAX_LABEL_WIDTH];
    int64_t charge[TNIO_MAX_LABEL_WIDTH];
    sector_dual(self->symmetry, self->flux, sums[0]);
    for (int64_t axis = 0; axis < self->rank; axis++) {
        leg_charge(self->legs[axis], key[axis], charge);
        TRY(sector_add(self->symmetry, sums[axis % 2], charge, sums[(axis + 1) % 2], err));
    }
    return sector_is_unit(self->symmetry, sums[self->rank % 2])
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_ARGUMENT, "its charges do not add up to the flux");
}

/* The copies of c in a x b. Two large sectors may have too many outcomes to list, and then
 * reciprocity gives the number from a product with the third. Only c may be invalid. */
static tnio_status count_vertices(const tnio_symmetry *symmetry, const int64_t *a, const int64_t *b,
                                  const int64_t *c, int64_t *out, tnio_error **err) {
    SCOPED_BUFFER(rows);
    SCOPED(error, failure);
    int64_t dual[TNIO_MAX_LABEL_WIDTH];
    sector_dual(symmetry, b, dual);
    if (sector_is_unit(symmetry, c)) {
        *out = compare_integers(a, dual, symmetry->width) == 0;
        return TNIO_OK;
    }
    if (sector_fuse(symmetry, a, b, &rows, &(int64_t){INT64_MAX}, &failure) != TNIO_ERR_LIMIT) {
        *out = failure ? 0 : multiplicity_of(&rows, c, symmetry->width);
        return pass_error(err, &failure);
    }
    TRY(sector_validate(symmetry, c, err));
    TRY(sector_fuse(symmetry, c, dual, &rows, &(int64_t){INT64_MAX}, err));
    *out = multiplicity_of(&rows, a, symmetry->width);
    return TNIO_OK;
}

static tnio_status check_trees(const pattern *self, const int64_t *key, tnio_error **err) {
    const tnio_symmetry *symmetry = self->symmetry;
    int64_t axes[MAX_RANK];
    int64_t from[TNIO_MAX_LABEL_WIDTH];
    int64_t to[TNIO_MAX_LABEL_WIDTH];
    int64_t charge[TNIO_MAX_LABEL_WIDTH];
    order_axes(self, axes);
    sector_unit(symmetry, from);
    bool has_both_trees = self->num_out > 0 && self->num_out < self->rank;
    bool valid = has_both_trees || compare_integers(key + self->rank, from, symmetry->width) == 0;
    for (int64_t level = 0; valid && level < self->rank; level++) {
        int64_t label_at = label_position(self, level + 1);
        int64_t multiplicity_at = multiplicity_position(self, level);
        leg_charge(self->legs[axes[level]], key[axes[level]], charge);
        if (level + 1 == self->rank) {
            sector_unit(symmetry, to);
        } else if (label_at != NONE || level < self->num_out) {
            copy_integers(to, label_at != NONE ? key + label_at : charge, symmetry->width);
        } else {
            int64_t last[TNIO_MAX_LABEL_WIDTH];
            leg_charge(self->legs[axes[level + 1]], key[axes[level + 1]], last);
            sector_dual(symmetry, last, to);
        }
        int64_t copies = 0;
        TRY(count_vertices(symmetry, from, charge, to, &copies, err));
        valid = in_range(multiplicity_at == NONE ? 0 : key[multiplicity_at], copies);
        copy_integers(from, to, symmetry->width);
    }
    return valid ? TNIO_OK
                 : FAIL(err, TNIO_ERR_ARGUMENT, "its fusion trees break the rules of %s",
                        symmetry->name);
}

tnio_status check_block_allowed(const pattern *self, const int64_t *key, tnio_error **err) {
    return self->symmetry->is_abelian ? check_conserved(self, key, err)
                                      : check_trees(self, key, err);
}
