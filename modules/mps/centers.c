/* With each matrix as U S V, a site becomes U(left)^dagger A U(right). */
#include "modules/mps/centers.h"

#include <math.h>

/* A bond's U, and its S as a real column: one slice for each group that keeps any. */
typedef struct turn {
    slices vectors, values;
} turn;

typedef struct turning {
    algebra with;
    const tnio_chain *chain;
    turn *bonds;
} turning;

static void turning_clear(turning *self) {
    for (int64_t i = 0; self->bonds && i < tnio_chain_num_sites(self->chain); i++) {
        slices_clear(&self->bonds[i].vectors);
        slices_clear(&self->bonds[i].values);
    }
    free(self->bonds);
}

bool has_centers(const tnio_chain *chain) {
    bool has_all = tnio_chain_num_sites(chain) > 0 && tnio_chain_kind(chain) == TNIO_MPS &&
                   tnio_chain_boundary(chain) == TNIO_INFINITE;
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        double left = 0;
        double right = 0;
        tnio_chain_exponents(chain, i, &left, &right);
        has_all &= left == 1 && right == 0 && tnio_tensor_rank(tnio_chain_weights(chain, i)) == 2 &&
                   tnio_chain_leg(chain, i, TNIO_LEFT) && tnio_chain_leg(chain, i, TNIO_RIGHT);
    }
    return has_all;
}

/* The check of bonds passes over a matrix that the sites hold. */
static tnio_status require_same_groups(const tnio_leg *a, const tnio_leg *b, tnio_error **err) {
    SCOPED_BOND(first);
    SCOPED_BOND(second);
    TRY(bond_of_leg(a, &first, err));
    TRY(bond_of_leg(b, &second, err));
    bool are_same = first.num_groups == second.num_groups;
    for (int64_t i = 0; are_same && i < first.num_groups; i++) {
        are_same = first.groups[i].dim == second.groups[i].dim;
    }
    return are_same ? TNIO_OK
                    : FAIL(err, TNIO_ERR_MISMATCH, "its matrix has other sectors than its sites");
}

static tnio_status measure_norm(const algebra *with, const slices *parts, double *out,
                                tnio_error **err) {
    *out = 0;
    for (int64_t i = 0; i < slices_count(parts); i++) {
        matrix part = slices_at(parts, i)->numbers;
        for (int64_t k = 0; k < part.rows * part.columns * number_width(with); k++) {
            *out = hypot(*out, part.data[k]);
        }
    }
    return isnormal(*out) ? TNIO_OK
                          : FAIL(err, TNIO_ERR_UNSUPPORTED, "its matrix is zero or not finite");
}

static tnio_status decompose_center(turning *self, int64_t index, tnio_error **err) {
    const algebra *with = &self->with;
    const algebra reals = {with->job, with->kernels, false};
    const tnio_tensor *center = tnio_chain_weights(self->chain, index);
    SCOPED_SLICES(parts);
    double norm = 0;
    TRY(require_same_groups(tnio_tensor_leg(center, 0),
                            tnio_chain_leg(self->chain, index, TNIO_LEFT), err));
    TRY(site_read(with, center, &(site_axes){.left = 0, .right = 1}, &parts, err));
    TRY(measure_norm(with, &parts, &norm, err));
    for (int64_t i = 0; i < slices_count(&parts); i++) {
        const slice *part = slices_at(&parts, i);
        SCOPED_FACTORS(svd);
        int64_t rank = 0;
        TRY(matrix_svd(with, part->numbers, &svd, err));
        while (rank < svd.v.rows && svd.values[rank] / norm >= SMALLEST_SCHMIDT_VALUE) {
            svd.values[rank++] /= norm;
        }
        if (rank > 0) {
            slice kept = {.left = part->left, .numbers = {rank, 1, rank, svd.values}};
            TRY(slices_add(&reals, &self->bonds[index].values, kept, err));
            kept.numbers = matrix_view(with, svd.u, 0, 0, svd.u.rows, rank);
            TRY(slices_add(with, &self->bonds[index].vectors, kept, err));
        }
    }
    return TNIO_OK;
}

/* The groups that were dropped leave no gaps in the numbering of `out`. */
static tnio_status turn_slices(const algebra *with, const slices *left, const slices *site,
                               const slices *right, slices *out, tnio_error **err) {
    for (int64_t i = 0; i < slices_count(site); i++) {
        const slice *at = slices_at(site, i);
        const slice *before = slices_find(left, at->left, 0);
        const slice *after = slices_find(right, at->right, 0);
        if (!before || !after) {
            continue;
        }
        SCOPED_MATRIX(half);
        slice zeros = {
            slices_seek(left, at->left, 0), at->state, slices_seek(right, at->right, 0),
            .numbers = {.rows = before->numbers.columns, .columns = after->numbers.columns}};
        TRY(matrix_new(with, at->numbers.rows, after->numbers.columns, &half, err));
        TRY(slices_add(with, out, zeros, err));
        add_product(with, A_B, at->numbers, after->numbers, half);
        add_product(with, ADJOINT_A_B, before->numbers, half, slices_last(out));
    }
    return TNIO_OK;
}

static tnio_status turn_site(const turning *self, int64_t index, tnio_chain *out,
                             tnio_error **err) {
    const tnio_tensor *old = tnio_chain_site(self->chain, index);
    const turn *left = &self->bonds[index];
    const turn *right = &self->bonds[(index + 1) % tnio_chain_num_sites(self->chain)];
    site_axes axes = axes_of_site(self->chain, index, false);
    SCOPED_SLICES(stored);
    SCOPED_SLICES(turned);
    SCOPED_LEGS(legs);
    SCOPED(tensor, site);
    TRY_MEMORY(leg_list_allocate(&legs, tnio_tensor_rank(old)), err);
    for (int64_t i = 0; i < axes.num_open; i++) {
        legs.items[axes.open[i]] = tnio_leg_retain(tnio_tensor_leg(old, axes.open[i]));
    }
    TRY(schmidt_leg(tnio_tensor_leg(old, axes.left), TNIO_OUT, &left->values,
                    &legs.items[axes.left], err));
    TRY(schmidt_leg(tnio_tensor_leg(old, axes.right), TNIO_IN, &right->values,
                    &legs.items[axes.right], err));
    TRY(site_read(&self->with, old, &axes, &stored, err));
    TRY(turn_slices(&self->with, &left->vectors, &stored, &right->vectors, &turned, err));
    TRY(site_write(&self->with, &turned, &axes, legs.items, tnio_tensor_flux(old), &site, err));
    TRY(tnio_value_set_copy(tnio_tensor_attributes(site), tnio_tensor_attributes(old), err));
    TRY(tnio_chain_set_site(out, index, site, err));
    return set_schmidt_values(out, index, &left->values, err);
}

tnio_status diagonalise_centers(tnio_job *job, const tnio_chain *chain, tnio_chain **out,
                                tnio_error **err) {
    __attribute__((cleanup(turning_clear))) turning self = {.chain = chain};
    SCOPED(chain, result);
    int64_t length = tnio_chain_num_sites(chain);
    TRY(require_plain_charges(chain, err));
    TRY(tnio_chain_check_bonds(chain, err));
    TRY(algebra_start(&self.with, job, is_complex_chain(chain), err));
    TRY_ALLOCATE(self.bonds, length, err);
    for (int64_t i = 0; i < length; i++) {
        TRY_AT(decompose_center(&self, i, err), err, "bond %" PRId64, i);
    }
    TRY(tnio_chain_copy(chain, &result, err));
    for (int64_t i = 0; i < length; i++) {
        TRY(turn_site(&self, i, result, err));
    }
    *out = TAKE(result);
    return TNIO_OK;
}
