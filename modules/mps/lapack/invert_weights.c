/* The step for a matrix of weights that the sites on both its sides hold already. */
#include <float.h>
#include <math.h>

#include "modules/mps/state.h"

/* Appends the pseudo-inverse of `part` times 2^-exponent. The largest of all parts is near 1. */
static tnio_status add_inverse(const algebra *with, const slice *part, int64_t exponent,
                               slices *out, tnio_error **err) {
    matrix numbers = part->numbers;
    SCOPED_FACTORS(svd);
    SCOPED_MATRIX(diagonal);
    SCOPED_MATRIX(half);
    TRY(matrix_svd(with, numbers, &svd, err));
    int64_t count = svd.v.rows;
    TRY(matrix_new(with, count, count, &diagonal, err));
    TRY(matrix_new(with, count, numbers.rows, &half, err));
    for (int64_t i = 0; i < count && svd.values[i] > DBL_EPSILON * svd.values[0]; i++) {
        matrix_at(with, diagonal, i, i)[0] = scale_by(1 / svd.values[i], -exponent);
    }
    add_product(with, A_ADJOINT_B, diagonal, svd.u, half);
    slice inverse = {part->right, 0, part->left,
                     (matrix){.rows = numbers.columns, .columns = numbers.rows}};
    TRY(slices_add(with, out, inverse, err));
    add_product(with, ADJOINT_A_B, svd.v, half, slices_last(out));
    return TNIO_OK;
}

static tnio_status turn_leg(const tnio_leg *leg, tnio_leg **out, tnio_error **err) {
    int32_t direction = tnio_leg_direction(leg);
    direction = direction == TNIO_NO_DIRECTION ? direction : TNIO_OUT + TNIO_IN - direction;
    return leg_like(NULL, tnio_leg_symmetry(leg),
                    direction | (tnio_leg_is_dual(leg) ? TNIO_DUAL : 0), tnio_leg_num_sectors(leg),
                    tnio_leg_labels(leg), false, tnio_leg_dims(leg), out, err);
}

static tnio_status invert(tnio_job *job, const tnio_tensor *weights, tnio_tensor **out,
                          tnio_error **err) {
    static const site_axes axes = {.left = 0, .right = 1};
    algebra with;
    int64_t exponent = 0;
    int64_t flux[TNIO_MAX_LABEL_WIDTH];
    SCOPED_SLICES(parts);
    SCOPED_SLICES(inverse);
    SCOPED_LEGS(legs);
    TRY(algebra_start(&with, job, is_complex_tensor(weights), err));
    TRY(site_read(&with, weights, &axes, &parts, err));
    TRY(slices_rescale(&with, &parts, &exponent, err));
    for (int64_t i = 0; i < slices_count(&parts); i++) {
        TRY(add_inverse(&with, slices_at(&parts, i), exponent, &inverse, err));
    }
    slices_sort(&inverse);
    TRY(leg_list_allocate(&legs, 2) ? TNIO_OK : FAIL_MEMORY(err));
    for (int64_t axis = 0; axis < 2; axis++) {
        TRY(turn_leg(tnio_tensor_leg(weights, 1 - axis), &legs.items[axis], err));
        /* The new left leg of the site after it keeps the name that a left leg has. */
        TRY(tnio_value_set_copy(tnio_leg_name(legs.items[axis]),
                                tnio_leg_name(tnio_tensor_leg(weights, axis)), err));
    }
    TRY(tnio_sector_dual(tnio_tensor_symmetry(weights), tnio_tensor_flux(weights), flux, err));
    return site_write(&with, &inverse, &axes, legs.items, flux, out, err);
}

static tnio_status apply(tnio_job *job, tnio_chain *chain, tnio_chain **out, tnio_error **err) {
    int64_t length = tnio_chain_num_sites(chain);
    SCOPED(chain, result);
    TRY(tnio_chain_copy(chain, &result, err));
    for (int64_t i = 0; i < length; i++) {
        const tnio_tensor *weights = tnio_chain_weights(chain, i);
        if (tnio_tensor_rank(weights) != 2 || missing_exponent(chain, i) != -1) {
            continue;
        }
        SCOPED(tensor, inverse);
        TRY(require_plain_charges(chain, err));
        TRY_AT(invert(job, weights, &inverse, err), err, "bond %" PRId64, i);
        TRY(tnio_chain_set_weights(result, i, inverse, err));
        int64_t before = (i ? i : length) - 1;
        double other = 0;
        tnio_chain_exponents(result, before, &other, NULL);
        TRY(tnio_chain_set_exponents(result, before, other, 0, err));
        tnio_chain_exponents(result, i, NULL, &other);
        TRY(tnio_chain_set_exponents(result, i, 0, other, err));
    }
    *out = TAKE(result);
    return TNIO_OK;
}

const tnio_step invert_weights_step = {
    .struct_size = sizeof invert_weights_step,
    .interface = TNIO_STEP_INTERFACE,
    .id = "tnio.invert_weights",
    .summary = "replaces matrix weights to the power -1 by their pseudo-inverse",
    .apply = apply};
