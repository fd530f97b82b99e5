/* Checks of a claimed form, from the Gram matrices of single sites. */
#include <math.h>

#include "modules/mps/state.h"

/* The larger of two errors. NaN counts as infinite, where fmax would ignore it. */
static double worse(double a, double b) {
    return isnan(b) ? INFINITY : fmax(a, b);
}

/* One end of a site. */
typedef struct site_end {
    bond groups;
    double *weights; /* group by group; NULL stands for ones, here and below */
    double *powers;  /* of the weights, as far as the site lacks them */
} site_end;

static void end_clear(site_end *self) {
    bond_clear(&self->groups);
    free(self->weights);
    free(self->powers);
}

#define SCOPED_END(name) __attribute__((cleanup(end_clear))) site_end name = {0}

static const double *of_group(const site_end *self, const double *numbers, int64_t group) {
    return numbers ? numbers + self->groups.groups[group].start : NULL;
}

static double distance_from_squares(const algebra *with, matrix gram, const double *weights) {
    double error = 0;
    for (int64_t column = 0; column < gram.columns; column++) {
        matrix_at(with, gram, column, column)[0] -= weights ? weights[column] * weights[column] : 1;
        for (int64_t row = 0; row <= column; row++) {
            const double *number = matrix_at(with, gram, row, column);
            error = worse(error, with->is_complex ? hypot(number[0], number[1]) : fabs(number[0]));
        }
    }
    return error;
}

/* Contracts the site with its conjugate over all but the bond `end`, on the side `kept`. */
static tnio_status gram_error(const algebra *with, slices *site, int32_t kept, const site_end *end,
                              double *out, tnio_error **err) {
    bool keeps_left = kept == TNIO_LEFT;
    (keeps_left ? slices_sort : slices_sort_by_right)(site);
    *out = 0;
    for (int64_t group = 0, next = 0; group < end->groups.num_groups; group++) {
        int64_t dim = end->groups.groups[group].dim;
        const double *weights = of_group(end, end->weights, group);
        /* A multiplet's share of the norm is that of all its members. */
        double share = weights ? end->groups.groups[group].members : 1;
        SCOPED_MATRIX(gram);
        for (; next < slices_count(site); next++) {
            const slice *at = slices_at(site, next);
            if ((keeps_left ? at->left : at->right) != group) {
                break;
            }
            if (!gram.data) {
                TRY(matrix_new(with, dim, dim, &gram, err));
            }
            add_product(with, keeps_left ? A_ADJOINT_B : ADJOINT_A_B, at->numbers, at->numbers,
                        gram);
        }
        for (int64_t i = 0; !gram.data && i < (weights ? dim : 1); i++) {
            *out = worse(*out, weights ? share * weights[i] * weights[i] : 1);
        }
        *out = worse(*out, share * distance_from_squares(with, gram, weights));
    }
    return TNIO_OK;
}

tnio_status isometry_error(tnio_job *job, const tnio_chain *chain, int64_t index, int32_t side,
                           double *out, tnio_error **err) {
    const tnio_tensor *tensor = tnio_chain_site(chain, index);
    site_axes axes = axes_of_site(chain, index, false);
    int32_t kept = side == TNIO_LEFT ? TNIO_RIGHT : TNIO_LEFT;
    algebra with;
    SCOPED_SLICES(site);
    SCOPED_END(left);
    SCOPED_END(right);
    TRY(algebra_start(&with, job, is_complex_tensor(tensor), err));
    TRY(site_read(&with, tensor, &axes, &site, err));
    TRY(bond_of_leg(tnio_tensor_leg(tensor, axes.left), &left.groups, err));
    TRY(bond_of_leg(tnio_tensor_leg(tensor, axes.right), &right.groups, err));
    if (side == TNIO_RIGHT) {
        weigh_by_members(&with, &site, &left.groups, &right.groups, 0.5);
    }
    TRY(gram_error(&with, &site, kept, kept == TNIO_LEFT ? &left : &right, out, err));
    return tnio_job_advance(job, tnio_tensor_size(tensor), err);
}

bool has_weight_vectors(const tnio_chain *chain) {
    bool has_all = true;
    for (int64_t i = tnio_chain_boundary(chain) == TNIO_FINITE; i < tnio_chain_num_sites(chain);
         i++) {
        has_all &= tnio_tensor_rank(tnio_chain_weights(chain, i)) == 1;
    }
    return has_all;
}

/* `held` is the power of the weights that the site holds. A complex weight becomes NaN. */
static tnio_status read_end(const algebra *with, const tnio_leg *leg, const tnio_tensor *weights,
                            double held, site_end *out, double *least, tnio_error **err) {
    TRY(bond_of_leg(leg, &out->groups, err));
    if (!weights) {
        return TNIO_OK;
    }
    int64_t dim = tnio_leg_dim(tnio_tensor_leg(weights, 0));
    algebra pairs = *with;
    pairs.is_complex = true;
    SCOPED_SLICES(vector);
    TRY(algebra_admit(&pairs, (double)dim, err));
    TRY(site_read(&pairs, weights, &(site_axes){.left = 0, .right = -1}, &vector, err));
    TRY_ALLOCATE(out->weights, dim, err);
    TRY_ALLOCATE(out->powers, dim, err);
    const double *stored = slices_count(&vector) ? slices_last(&vector).data : NULL;
    for (int64_t sector = 0, index = 0; index < dim; sector++) {
        bond_sector place = out->groups.sectors[sector];
        int64_t to = out->groups.groups[place.group].start + place.start;
        for (int64_t k = 0; k < (leg ? tnio_leg_dims(leg)[sector] : 1); k++, index++, to++) {
            double weight = !stored ? 0 : stored[2 * index + 1] == 0 ? stored[2 * index] : NAN;
            out->weights[to] = weight;
            out->powers[to] = weight == 0 && held != 1 ? 0 : pow(weight, 1 - held);
            *least = fmin(*least, weight);
        }
    }
    return TNIO_OK;
}

/* `errors` are those of the density matrices of its left and right bond. */
static tnio_status check_site_weights(const algebra *with, const tnio_chain *chain, int64_t index,
                                      double *errors, double *least, tnio_error **err) {
    const tnio_tensor *tensor = tnio_chain_site(chain, index);
    site_axes axes = axes_of_site(chain, index, true);
    double held[2];
    tnio_chain_exponents(chain, index, &held[0], &held[1]);
    SCOPED_SLICES(site);
    SCOPED_END(left);
    SCOPED_END(right);
    TRY(site_read(with, tensor, &axes, &site, err));
    TRY(read_end(with, tnio_tensor_leg(tensor, axes.left), tnio_chain_weights(chain, index),
                 held[0], &left, least, err));
    TRY(read_end(with, tnio_tensor_leg(tensor, axes.right),
                 tnio_chain_weights(chain, (index + 1) % tnio_chain_num_sites(chain)), held[1],
                 &right, least, err));
    for (int64_t i = 0; i < slices_count(&site); i++) {
        const slice *at = slices_at(&site, i);
        matrix_weigh(with, at->numbers, of_group(&left, left.powers, at->left),
                     of_group(&right, right.powers, at->right));
    }
    TRY(weigh_open_edge(with, chain, index, &site, 0.5, err));
    TRY(gram_error(with, &site, TNIO_RIGHT, &right, &errors[1], err));
    weigh_by_members(with, &site, &left.groups, &right.groups, 0.5);
    return gram_error(with, &site, TNIO_LEFT, &left, &errors[0], err);
}

tnio_status weighted_isometry_error(tnio_job *job, const tnio_chain *chain, int64_t index,
                                    int32_t side, double *out, tnio_error **err) {
    algebra with;
    double errors[2];
    TRY(algebra_start(&with, job, is_complex_tensor(tnio_chain_site(chain, index)), err));
    TRY(check_site_weights(&with, chain, index, errors, &(double){0}, err));
    *out = errors[side == TNIO_LEFT];
    return TNIO_OK;
}

tnio_status check_weights(tnio_job *job, const tnio_chain *chain, weights_report *out,
                          tnio_error **err) {
    algebra with;
    *out = (weights_report){.least = INFINITY};
    TRY(tnio_chain_check_bonds(chain, err));
    TRY(algebra_start(&with, job, is_complex_chain(chain), err));
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        double errors[2];
        TRY(check_site_weights(&with, chain, i, errors, &out->least, err));
        if (fmax(errors[0], errors[1]) > out->error) {
            out->error = fmax(errors[0], errors[1]);
            out->worst_site = i;
        }
        TRY(tnio_job_advance(job, tnio_tensor_size(tnio_chain_site(chain, i)), err));
    }
    return TNIO_OK;
}
