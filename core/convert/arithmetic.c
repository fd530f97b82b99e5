/* The few sums and products that reshaping needs. They work on any scalar type, through pairs of
 * doubles, a block at a time. */
#include <float.h>

#include "core/convert/derived.h"
#include "core/convert/range.h"
#include "core/model/scalar.h"
#include "core/model/strided.h"

enum { STEP = 512 };

typedef struct pair {
    double re, im;
} pair;

/* A real factor must not mix the parts, or an infinity in one would spoil the other. */
static pair times(pair x, pair factor) {
    return factor.im == 0
               ? (pair){x.re * factor.re, x.im * factor.re}
               : (pair){x.re * factor.re - x.im * factor.im, x.re * factor.im + x.im * factor.re};
}

static tnio_status store(const tnio_tensor *result, const pair *values, int64_t count, char *target,
                         tnio_error **err) {
    return scalar_from_pairs(result->scalar, (const double *)values, count, target, err);
}

static bool is_finite(pair x) {
    return fabs(x.re) <= DBL_MAX && fabs(x.im) <= DBL_MAX;
}

static tnio_status fail_overflow(const tnio_tensor *result, tnio_error **err) {
    return FAIL(err, TNIO_ERR_OVERFLOW, "a number lies outside the range of %s", result->scalar_id);
}

static bool is_all_zero(const tnio_scalar_type *type, const char *data, int64_t size) {
    for (int64_t done = 0; done < size; done += type->size) {
        pair value;
        type->to_pairs(data + done, 1, (double *)&value);
        if (value.re != 0 || value.im != 0) {
            return false;
        }
    }
    return true;
}

static tnio_status compute_cast(const void *settings, const tnio_tensor *source,
                                const tnio_tensor *unused, const tnio_tensor *result, char *data,
                                tnio_error **err) {
    (void)settings, (void)unused;
    for (int64_t block = 0; block < source->pattern->num_blocks; block++) {
        TRY_AT(tnio_scalar_cast(source->scalar, block_data(source, block), result->scalar,
                                data + block_offset(result, block),
                                block_size(source, block) / source->scalar_size, err),
               err, "block %" PRId64, block);
    }
    bool vanishes = is_all_zero(result->scalar, data, result->size);
    for (int64_t block = 0; vanishes && block < source->pattern->num_blocks; block++) {
        if (!is_all_zero(source->scalar, block_data(source, block), block_size(source, block))) {
            return FAIL(err, TNIO_ERR_OVERFLOW, "as %s, all numbers of a tensor would be zero",
                        result->scalar_id);
        }
    }
    return TNIO_OK;
}

tnio_status cast_tensor(const tnio_tensor *source, const tnio_scalar_type *to, tnio_tensor **out,
                        tnio_error **err) {
    if (strcmp(source->scalar_id, to->id) == 0) {
        *out = tnio_tensor_retain((tnio_tensor *)source);
        return TNIO_OK;
    }
    TRY(tnio_tensor_check_plugins(source, err));
    return derive_tensor(source->pattern, to, source->order,
                         (derivation){compute_cast, source, NULL, NULL, free}, out, err);
}

typedef struct multiplier {
    scaled exact;
    pair plain;
    bool is_plain; /* whether `plain` has its value */
} multiplier;

typedef struct factor_list {
    int64_t axis, bonds[2], count;
    multiplier items[];
} factor_list;

/* Only the last step can leave the range of a double. */
static pair times_scaled(pair x, scaled by) {
    scaled own = scaled_of(x.re, x.im, 0);
    pair product =
        times((pair){creal(own.value), cimag(own.value)}, (pair){creal(by.value), cimag(by.value)});
    return (pair){scale_by(product.re, own.exponent + by.exponent),
                  scale_by(product.im, own.exponent + by.exponent)};
}

/* Element i of the block is multiplied by factors[i / stride % period]. */
static tnio_status scale_block(const tnio_tensor *source, int64_t block, const multiplier *factors,
                               int64_t stride, int64_t period, const tnio_tensor *result,
                               char *data, bool *underflows, tnio_error **err) {
    int64_t count = block_size(source, block) / source->scalar_size;
    double least = fmax(scale_by(1, span_of_type(result->scalar).low), DBL_MIN);
    for (int64_t done = 0, index = 0, left = stride; done < count; done += STEP) {
        pair values[STEP];
        int64_t step = min_i64(count - done, STEP);
        source->scalar->to_pairs(block_data(source, block) + done * source->scalar_size, step,
                                 (double *)values);
        for (int64_t i = 0; i < step; i++) {
            const multiplier *by = &factors[index];
            pair x = values[i];
            values[i] = by->is_plain ? times(x, by->plain) : times_scaled(x, by->exact);
            if (!is_finite(values[i]) && is_finite(x) && isfinite(cabs(by->exact.value))) {
                return fail_overflow(result, err);
            }
            *underflows |=
                fabs(values[i].re) + fabs(values[i].im) < least && (x.re != 0 || x.im != 0);
            if (--left == 0) {
                left = stride;
                index = index + 1 == period ? 0 : index + 1;
            }
        }
        TRY(store(result, values, step,
                  data + block_offset(result, block) + done * result->scalar_size, err));
    }
    return TNIO_OK;
}

static tnio_status check_bonds_survive(const factor_list *how, const tnio_tensor *source,
                                       const tnio_tensor *result, tnio_error **err) {
    SCOPED_ARRAY(int64_t, powers);
    TRY_ALLOCATE(powers, how->count, err);
    for (int64_t i = 0; i < how->count; i++) {
        scaled own = how->items[i].exact;
        powers[i] = own.value == 0 ? NO_EXPONENT : own.exponent;
    }
    for (int64_t i = 0; i < COUNT_OF(how->bonds); i++) {
        TRY(check_no_index_vanishes(source, (axis_powers){how->axis, powers}, how->bonds[i],
                                    result->scalar, err));
    }
    return TNIO_OK;
}

static tnio_status compute_scaled(const void *settings, const tnio_tensor *source,
                                  const tnio_tensor *unused, const tnio_tensor *result, char *data,
                                  tnio_error **err) {
    (void)unused;
    const factor_list *how = settings;
    bool underflows = false;
    for (int64_t block = 0; block < source->pattern->num_blocks; block++) {
        axis_place at = place_axis(source, block, how->axis);
        TRY(scale_block(source, block, how->items + at.start, at.stride, at.period, result, data,
                        &underflows, err));
    }
    return underflows ? check_bonds_survive(how, source, result, err) : TNIO_OK;
}

tnio_status scale_tensor(const tnio_tensor *source, scaling how, tnio_tensor **out,
                         tnio_error **err) {
    int64_t count = how.axis < 0 ? 1 : source->pattern->legs[how.axis]->dim;
    SCOPED_ARRAY(factor_list, list);
    TRY(tnio_tensor_check_plugins(source, err));
    list = allocate_array((int64_t)sizeof *list + count * (int64_t)sizeof(multiplier), 1);
    TRY_MEMORY(list, err);
    *list = (factor_list){how.axis, {how.bonds[0], how.bonds[1]}, count};
    bool is_complex = false;
    for (int64_t i = 0; i < count; i++) {
        scaled own = how.factors[i];
        list->items[i] = (multiplier){
            own,
            {scale_by(creal(own.value), own.exponent), scale_by(cimag(own.value), own.exponent)},
            llabs(own.exponent) < DBL_MAX_EXP - DBL_MANT_DIG};
        is_complex |= cimag(own.value) != 0;
    }
    const tnio_scalar_type *type = NULL;
    TRY(scalar_common(source->pattern->symmetry->ctx, source->scalar,
                      how.least ? how.least : source->scalar, is_complex ? TNIO_COMPLEX : TNIO_REAL,
                      &type, err));
    return derive_tensor(source->pattern, type, source->order,
                         (derivation){compute_scaled, source, NULL, TAKE(list), free}, out, err);
}

static tnio_status compute_negated(const void *negated, const tnio_tensor *source,
                                   const tnio_tensor *unused, const tnio_tensor *result, char *data,
                                   tnio_error **err) {
    (void)unused;
    bool underflows = false;
    for (int64_t block = 0; block < source->pattern->num_blocks; block++) {
        double sign = ((const bool *)negated)[block] ? -1 : 1;
        multiplier by = {{sign, 0}, {sign, 0}, true};
        TRY(scale_block(source, block, &by, 1, 1, result, data, &underflows, err));
    }
    return TNIO_OK;
}

tnio_status negate_blocks(const tnio_tensor *source, const bool *negated, tnio_tensor **out,
                          tnio_error **err) {
    int64_t count = source->pattern->num_blocks;
    if (!memchr(negated, true, (size_t)count)) {
        *out = tnio_tensor_retain((tnio_tensor *)source);
        return TNIO_OK;
    }
    const tnio_scalar_type *type = NULL;
    TRY(scalar_common(source->pattern->symmetry->ctx, source->scalar, source->scalar, TNIO_REAL,
                      &type, err));
    derivation how = {compute_negated, source, NULL, copy_array(negated, count, sizeof *negated),
                      free};
    return how.settings ? derive_tensor(source->pattern, type, source->order, how, out, err)
                        : FAIL_MEMORY(err);
}

static tnio_status block_as_pairs(const tnio_tensor *tensor, int64_t block, buffer *out,
                                  tnio_error **err) {
    int64_t count = block_size(tensor, block) / tensor->scalar_size;
    buffer_truncate(out, 0);
    TRY_MEMORY(buffer_extend(out, count * (int64_t)sizeof(pair)), err);
    tensor->scalar->to_pairs(block_data(tensor, block), count, out->data);
    return TNIO_OK;
}

/* Adds matrix block `factor` times source block `block` to `sum`. */
static tnio_status add_product(const tnio_tensor *matrix, int64_t factor, const tnio_tensor *source,
                               int64_t block, int64_t axis, pair *sum, tnio_error **err) {
    SCOPED_BUFFER(left);
    SCOPED_BUFFER(right);
    TRY(block_as_pairs(matrix, factor, &left, err));
    TRY(block_as_pairs(source, block, &right, err));
    int64_t size[2];
    int64_t steps[2];
    int64_t shape[MAX_RANK];
    int64_t strides[MAX_RANK];
    pattern_shape(matrix->pattern, factor, size);
    packed_strides(2, size, matrix->order, steps);
    pattern_shape(source->pattern, block, shape);
    packed_strides(source->pattern->rank, shape, source->order, strides);
    int64_t inner = strides[axis];
    for (int64_t outer = 0; outer < BUFFER_COUNT(&right, pair) / (inner * size[1]); outer++) {
        for (int64_t cell = 0; cell < size[0] * size[1]; cell++) {
            int64_t row = cell / size[1];
            int64_t column = cell % size[1];
            pair weight = ((const pair *)left.data)[row * steps[0] + column * steps[1]];
            const pair *from = (const pair *)right.data + (outer * size[1] + column) * inner;
            pair *to = sum + (outer * size[0] + row) * inner;
            for (int64_t i = 0; i < inner; i++) {
                pair term = times(from[i], weight);
                to[i] = (pair){to[i].re + term.re, to[i].im + term.im};
            }
        }
    }
    return TNIO_OK;
}

/* Refuses a product in which a term could overflow, or all terms of a row underflow. */
static tnio_status check_product(const tnio_tensor *source, int64_t axis, const tnio_tensor *matrix,
                                 const tnio_tensor *result, tnio_error **err) {
    int64_t inner = matrix->pattern->legs[1]->dim;
    SCOPED_ARRAY(span, terms);
    SCOPED_ARRAY(int64_t, peaks);
    TRY(measure_peaks(source, axis, &peaks, err));
    TRY(measure_spans(matrix, (axis_powers){1, peaks}, -1, &terms, err));
    if (terms[0].high > DBL_MAX_EXP - 2 - ilogb((double)inner + 1)) {
        return fail_overflow(result, err);
    }
    return check_no_index_vanishes(matrix, (axis_powers){1, peaks}, 0, result->scalar, err);
}

static tnio_status compute_product(const void *settings, const tnio_tensor *source,
                                   const tnio_tensor *matrix, const tnio_tensor *result, char *data,
                                   tnio_error **err) {
    int64_t axis = *(const int64_t *)settings;
    TRY(check_product(source, axis, matrix, result, err));
    for (int64_t block = 0; block < result->pattern->num_blocks; block++) {
        int64_t count = block_size(result, block) / result->scalar_size;
        int64_t key[MAX_RANK];
        copy_integers(key, pattern_key(result->pattern, block), result->pattern->rank);
        int64_t row = key[axis];
        SCOPED_ARRAY(pair, sum);
        TRY_ALLOCATE(sum, count, err);
        int64_t first = pattern_first_from(matrix->pattern, (const int64_t[]){row, 0});
        for (int64_t i = first;
             i < matrix->pattern->num_blocks && pattern_key(matrix->pattern, i)[0] == row; i++) {
            key[axis] = pattern_key(matrix->pattern, i)[1];
            int64_t found = pattern_find(source->pattern, key);
            if (found >= 0) {
                TRY(add_product(matrix, i, source, found, axis, sum, err));
            }
        }
        TRY(store(result, sum, count, data + block_offset(result, block), err));
    }
    return TNIO_OK;
}

tnio_status multiply_axis(const tnio_tensor *source, int64_t axis, const tnio_tensor *matrix,
                          tnio_tensor **out, tnio_error **err) {
    const pattern *old = source->pattern;
    tnio_leg *legs[MAX_RANK];
    int64_t flux[TNIO_MAX_LABEL_WIDTH];
    memcpy(legs, old->legs, (size_t)old->rank * sizeof(tnio_leg *));
    legs[axis] = matrix->pattern->legs[0];
    SCOPED_PATTERN(structure);
    TRY(tnio_sector_add(old->symmetry, old->flux, matrix->pattern->flux, flux, err));
    TRY(pattern_new(old->symmetry, old->rank, legs, flux, &structure, err));
    TRY(pattern_set_all_blocks(structure, err));
    const tnio_scalar_type *type = NULL;
    TRY(tnio_tensor_check_plugins(source, err));
    TRY(tnio_tensor_check_plugins(matrix, err));
    TRY(scalar_common(old->symmetry->ctx, source->scalar, matrix->scalar, TNIO_REAL, &type, err));
    derivation how = {compute_product, source, matrix, copy_array(&axis, 1, sizeof axis), free};
    return how.settings ? derive_tensor(structure, type, source->order, how, out, err)
                        : FAIL_MEMORY(err);
}

static tnio_status compute_sum(const void *settings, const tnio_tensor *a, const tnio_tensor *b,
                               const tnio_tensor *result, char *data, tnio_error **err) {
    (void)settings;
    SCOPED_BUFFER(first);
    SCOPED_BUFFER(second);
    for (int64_t block = 0; block < result->pattern->num_blocks; block++) {
        TRY(block_as_pairs(a, block, &first, err));
        TRY(block_as_pairs(b, block, &second, err));
        pair *x = first.data;
        const pair *y = second.data;
        for (int64_t i = 0; i < BUFFER_COUNT(&first, pair); i++) {
            pair sum = {x[i].re + y[i].re, x[i].im - y[i].im};
            if (!is_finite(sum) && is_finite(x[i]) && is_finite(y[i])) {
                return fail_overflow(result, err);
            }
            x[i] = sum;
        }
        TRY(store(result, x, BUFFER_COUNT(&first, pair), data + block_offset(result, block), err));
    }
    return TNIO_OK;
}

tnio_status add_conjugate(const tnio_tensor *a, const tnio_tensor *b, tnio_tensor **out,
                          tnio_error **err) {
    if (a->pattern->fingerprint != b->pattern->fingerprint || a->size != b->size) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "the operator and its conjugate have different charges or legs");
    }
    return derive_tensor(a->pattern, a->scalar, a->order,
                         (derivation){compute_sum, a, b, NULL, free}, out, err);
}
