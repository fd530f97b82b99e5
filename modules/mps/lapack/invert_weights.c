/* The step for a matrix of weights that the sites on both its sides hold already. */
#include <float.h>
#include <math.h>

#include "modules/mps/state.h"

/* A row or column that is 2^FAR_BELOW times smaller than the largest is scaled up first. Otherwise
 * the pseudo-inverse's cut-off would drop it, though the sites may make it large again. */
enum { FAR_BELOW = 40 };

/* Finds the powers of two by which the rows (`side` 0), and then the columns, are to be divided. */
static tnio_status level_lines(const algebra *with, matrix numbers, int side,
                               int64_t *const *powers, tnio_error **err) {
    int64_t sizes[] = {numbers.rows, numbers.columns};
    int64_t *peaks = powers[side];
    int64_t top = INT32_MIN;
    for (int64_t line = 0; line < sizes[side]; line++) {
        peaks[line] = INT32_MIN;
        for (int64_t i = 0; i < sizes[!side]; i++) {
            const double *number = matrix_at(with, numbers, side ? i : line, side ? line : i);
            scaled own =
                scaled_of(number[0], with->is_complex ? number[1] : 0, side ? -powers[0][i] : 0);
            if (!isfinite(cabs(own.value))) {
                return FAIL(err, TNIO_ERR_UNSUPPORTED, "it holds a number that is not finite");
            }
            peaks[line] = own.value == 0 ? peaks[line] : max_i64(peaks[line], own.exponent);
        }
        top = max_i64(top, peaks[line]);
    }
    for (int64_t line = 0; line < sizes[side]; line++) {
        peaks[line] = peaks[line] > INT32_MIN && peaks[line] < top - FAR_BELOW ? peaks[line] : top;
    }
    return TNIO_OK;
}

static tnio_status pseudo_invert(const algebra *with, matrix numbers, matrix *out,
                                 tnio_error **err) {
    SCOPED_FACTORS(svd);
    SCOPED_MATRIX(diagonal);
    SCOPED_MATRIX(half);
    TRY(matrix_svd(with, numbers, &svd, err));
    int64_t count = svd.v.rows;
    TRY(matrix_new(with, count, count, &diagonal, err));
    TRY(matrix_new(with, count, numbers.rows, &half, err));
    TRY(matrix_new(with, numbers.columns, numbers.rows, out, err));
    for (int64_t i = 0; i < count && svd.values[i] > DBL_EPSILON * svd.values[0]; i++) {
        matrix_at(with, diagonal, i, i)[0] = 1 / svd.values[i];
    }
    add_product(with, A_ADJOINT_B, diagonal, svd.u, half);
    add_product(with, ADJOINT_A_B, svd.v, half, *out);
    return TNIO_OK;
}

/* Appends the pseudo-inverse of `part` times 2^shift. It overwrites `part`. */
static tnio_status add_inverse(const algebra *with, const slice *part, int64_t shift, slices *out,
                               tnio_error **err) {
    matrix numbers = part->numbers;
    SCOPED_ARRAY(int64_t, room);
    SCOPED_MATRIX(inverse);
    TRY_ALLOCATE(room, numbers.rows + numbers.columns, err);
    int64_t *powers[] = {room, room + numbers.rows};
    TRY(level_lines(with, numbers, 0, powers, err));
    TRY(level_lines(with, numbers, 1, powers, err));
    for (int64_t column = 0; column < numbers.columns; column++) {
        for (int64_t i = 0; i < numbers.rows * number_width(with); i++) {
            double *number = matrix_at(with, numbers, 0, column) + i;
            *number = scale_by(*number, -powers[0][i >> with->is_complex] - powers[1][column]);
        }
    }
    TRY(pseudo_invert(with, numbers, &inverse, err));
    for (int64_t row = 0; row < numbers.rows; row++) {
        for (int64_t i = 0; i < numbers.columns * number_width(with); i++) {
            double *number = matrix_at(with, inverse, 0, row) + i;
            *number = scale_by(*number, shift - powers[0][row] - powers[1][i >> with->is_complex]);
            if (!isfinite(*number)) {
                return FAIL(err, TNIO_ERR_OVERFLOW, "its inverse lies outside the range of f64");
            }
        }
    }
    return slices_add(with, out, (slice){part->right, 0, part->left, .numbers = inverse}, err);
}

/* The power of two that centres the inverse in the range of a double, if it needs that. */
static int64_t choose_shift(const algebra *with, const slices *parts) {
    extent all = slices_extent(with, parts);
    bool is_extreme = all.low <= all.high && max_i64(-all.low, all.high) > DBL_MAX_EXP / 2;
    return is_extreme ? (all.low + all.high) / 2 : 0;
}

static tnio_status turn_leg(const tnio_leg *leg, tnio_leg **out, tnio_error **err) {
    int32_t direction = tnio_leg_direction(leg);
    direction = direction == TNIO_NO_DIRECTION ? direction : TNIO_OUT + TNIO_IN - direction;
    return tnio_leg_new(tnio_leg_symmetry(leg), direction | (tnio_leg_is_dual(leg) ? TNIO_DUAL : 0),
                        tnio_leg_num_sectors(leg), tnio_leg_labels(leg), tnio_leg_dims(leg), out,
                        err);
}

/* Gives the inverse times 2^`*shift`. */
static tnio_status invert(tnio_job *job, const tnio_tensor *weights, tnio_tensor **out,
                          int64_t *shift, tnio_error **err) {
    static const site_axes axes = {.left = 0, .right = 1};
    algebra with;
    int64_t flux[TNIO_MAX_LABEL_WIDTH];
    SCOPED_SLICES(parts);
    SCOPED_SLICES(inverse);
    SCOPED_LEGS(legs);
    TRY(algebra_start(&with, job, is_complex_tensor(weights), err));
    TRY(site_read(&with, weights, &axes, &parts, err));
    *shift = choose_shift(&with, &parts);
    for (int64_t i = 0; i < slices_count(&parts); i++) {
        TRY(add_inverse(&with, slices_at(&parts, i), *shift, &inverse, err));
    }
    slices_sort(&inverse);
    TRY_MEMORY(leg_list_allocate(&legs, 2), err);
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
        if (tnio_tensor_rank(weights) != 2 || tnio_chain_missing_exponent(chain, i) != -1) {
            continue;
        }
        SCOPED(tensor, inverse);
        int64_t shift = 0;
        TRY(require_plain_charges(chain, err));
        TRY_AT(invert(job, weights, &inverse, &shift, err), err, "bond %" PRId64, i);
        TRY(shift_prefactor(result, -shift, err));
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
    .flags = TNIO_STEP_INVERTS_WEIGHTS,
    .interface = TNIO_STEP_INTERFACE,
    .id = "tnio.invert_weights",
    .summary = "replaces matrix weights to the power -1 by their pseudo-inverse",
    .apply = apply};
