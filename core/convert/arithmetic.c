/* The few sums and products that reshaping needs. They work on any scalar type, through pairs of
 * doubles, a block at a time. */
#include <math.h>

#include "core/convert/derived.h"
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

static tnio_status result_type(const tnio_tensor *a, const tnio_tensor *b, int32_t least_class,
                               const tnio_scalar_type **out, tnio_error **err) {
    TRY(tnio_tensor_check_plugins(a, err));
    TRY(tnio_tensor_check_plugins(b, err));
    return scalar_common(a->layout->symmetry->ctx, a->scalar, b->scalar, least_class, out, err);
}

static tnio_status compute_cast(const void *settings, const tnio_tensor *source,
                                const tnio_tensor *unused, const tnio_tensor *result, char *data,
                                tnio_error **err) {
    (void)settings, (void)unused;
    for (int64_t block = 0; block < source->layout->num_blocks; block++) {
        TRY_AT(tnio_scalar_cast(source->scalar, block_data(source, block), result->scalar,
                                data + block_offset(result, block),
                                block_size(source, block) / source->scalar_size, err),
               err, "block %" PRId64, block);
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
    return derive_tensor(source->layout, to, source->order,
                         (derivation){compute_cast, source, NULL, NULL}, out, err);
}

/* Element i of the block is multiplied by factors[i / stride % period]. */
static tnio_status scale_block(const tnio_tensor *source, int64_t block, const pair *factors,
                               int64_t stride, int64_t period, const tnio_tensor *result,
                               char *data, tnio_error **err) {
    int64_t count = block_size(source, block) / source->scalar_size;
    for (int64_t done = 0, index = 0, left = stride; done < count; done += STEP) {
        pair values[STEP];
        int64_t step = min_i64(count - done, STEP);
        source->scalar->to_pairs(block_data(source, block) + done * source->scalar_size, step,
                                 (double *)values);
        for (int64_t i = 0; i < step; i++) {
            values[i] = times(values[i], factors[index]);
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

static tnio_status compute_scaled(const void *factor, const tnio_tensor *source,
                                  const tnio_tensor *unused, const tnio_tensor *result, char *data,
                                  tnio_error **err) {
    (void)unused;
    for (int64_t block = 0; block < source->layout->num_blocks; block++) {
        TRY(scale_block(source, block, factor, INT64_MAX, 1, result, data, err));
    }
    return TNIO_OK;
}

tnio_status scale_tensor(const tnio_tensor *source, const double factor[2], tnio_tensor **out,
                         tnio_error **err) {
    const tnio_scalar_type *type = NULL;
    TRY(result_type(source, source, factor[1] != 0 ? TNIO_COMPLEX : TNIO_REAL, &type, err));
    pair *settings = copy_array(&(pair){factor[0], factor[1]}, 1, sizeof(pair));
    TRY(settings ? TNIO_OK : FAIL_MEMORY(err));
    return derive_tensor(source->layout, type, source->order,
                         (derivation){compute_scaled, source, NULL, settings}, out, err);
}

typedef struct weighing {
    int64_t axis;
    double exponent;
} weighing;

/* The first index of each sector. */
static int64_t *sector_starts(const tnio_leg *leg) {
    int64_t *starts = allocate_array(leg->num_sectors, sizeof *starts);
    for (int64_t i = 1; starts && i < leg->num_sectors; i++) {
        starts[i] = starts[i - 1] + leg->dims[i - 1];
    }
    return starts;
}

static tnio_status read_powers(const tnio_tensor *weights, double exponent, pair *out,
                               tnio_error **err) {
    const layout *vector = weights->layout;
    SCOPED_ARRAY(int64_t, starts);
    starts = sector_starts(vector->legs[0]);
    TRY(starts ? TNIO_OK : FAIL_MEMORY(err));
    for (int64_t block = 0; block < vector->num_blocks; block++) {
        int64_t sector = layout_key(vector, block)[0];
        weights->scalar->to_pairs(block_data(weights, block), vector->legs[0]->dims[sector],
                                  (double *)(out + starts[sector]));
    }
    for (int64_t i = 0; exponent != 1 && i < vector->legs[0]->dim; i++) {
        if (out[i].im != 0 || (out[i].re < 0 && exponent != floor(exponent))) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED,
                        "weight %" PRId64 " is negative or complex, so it has no power %g", i,
                        exponent);
        }
        out[i].re = out[i].re == 0 ? 0 : pow(out[i].re, exponent);
    }
    return TNIO_OK;
}

static tnio_status compute_weighed(const void *settings, const tnio_tensor *source,
                                   const tnio_tensor *weights, const tnio_tensor *result,
                                   char *data, tnio_error **err) {
    const weighing *how = settings;
    const tnio_leg *leg = source->layout->legs[how->axis];
    SCOPED_ARRAY(pair, factors);
    SCOPED_ARRAY(int64_t, starts);
    factors = allocate_array(leg->dim, sizeof *factors);
    starts = sector_starts(leg);
    TRY(factors && starts ? read_powers(weights, how->exponent, factors, err) : FAIL_MEMORY(err));
    for (int64_t block = 0; block < source->layout->num_blocks; block++) {
        int64_t shape[MAX_RANK];
        int64_t strides[MAX_RANK];
        layout_shape(source->layout, block, shape);
        packed_strides(source->layout->rank, shape, source->order, strides);
        const pair *own = factors + starts[layout_key(source->layout, block)[how->axis]];
        TRY(scale_block(source, block, own, strides[how->axis], shape[how->axis], result, data,
                        err));
    }
    return TNIO_OK;
}

static tnio_status derive_on_axis(layout *structure, derivation how, weighing settings,
                                  tnio_tensor **out, tnio_error **err) {
    const tnio_scalar_type *type = NULL;
    TRY(result_type(how.first, how.second, TNIO_REAL, &type, err));
    how.settings = copy_array(&settings, 1, sizeof settings);
    return how.settings ? derive_tensor(structure, type, how.first->order, how, out, err)
                        : FAIL_MEMORY(err);
}

tnio_status weigh_axis(const tnio_tensor *source, int64_t axis, const tnio_tensor *weights,
                       double exponent, tnio_tensor **out, tnio_error **err) {
    return derive_on_axis(source->layout, (derivation){compute_weighed, source, weights, NULL},
                          (weighing){axis, exponent}, out, err);
}

static tnio_status block_as_pairs(const tnio_tensor *tensor, int64_t block, buffer *out,
                                  tnio_error **err) {
    int64_t count = block_size(tensor, block) / tensor->scalar_size;
    buffer_truncate(out, 0);
    TRY(buffer_extend(out, count * (int64_t)sizeof(pair)) ? TNIO_OK : FAIL_MEMORY(err));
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
    layout_shape(matrix->layout, factor, size);
    packed_strides(2, size, matrix->order, steps);
    layout_shape(source->layout, block, shape);
    packed_strides(source->layout->rank, shape, source->order, strides);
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

static tnio_status compute_product(const void *settings, const tnio_tensor *source,
                                   const tnio_tensor *matrix, const tnio_tensor *result, char *data,
                                   tnio_error **err) {
    int64_t axis = ((const weighing *)settings)->axis;
    for (int64_t block = 0; block < result->layout->num_blocks; block++) {
        int64_t count = block_size(result, block) / result->scalar_size;
        int64_t key[MAX_RANK];
        copy_integers(key, layout_key(result->layout, block), result->layout->rank);
        int64_t row = key[axis];
        SCOPED_ARRAY(pair, sum);
        sum = allocate_array(count, sizeof *sum);
        TRY(sum ? TNIO_OK : FAIL_MEMORY(err));
        int64_t first = layout_first_from(matrix->layout, (const int64_t[]){row, 0});
        for (int64_t i = first;
             i < matrix->layout->num_blocks && layout_key(matrix->layout, i)[0] == row; i++) {
            key[axis] = layout_key(matrix->layout, i)[1];
            int64_t found = layout_find(source->layout, key);
            TRY(found < 0 ? TNIO_OK : add_product(matrix, i, source, found, axis, sum, err));
        }
        TRY(store(result, sum, count, data + block_offset(result, block), err));
    }
    return TNIO_OK;
}

tnio_status multiply_axis(const tnio_tensor *source, int64_t axis, const tnio_tensor *matrix,
                          tnio_tensor **out, tnio_error **err) {
    const layout *old = source->layout;
    tnio_leg *legs[MAX_RANK];
    int64_t flux[TNIO_MAX_LABEL_WIDTH];
    memcpy(legs, old->legs, (size_t)old->rank * sizeof(tnio_leg *));
    legs[axis] = matrix->layout->legs[0];
    SCOPED_LAYOUT(structure);
    TRY(tnio_sector_add(old->symmetry, old->flux, matrix->layout->flux, flux, err));
    TRY(layout_new(old->symmetry, old->rank, legs, flux, &structure, err));
    TRY(layout_set_all_blocks(structure, INT64_MAX, err));
    return derive_on_axis(structure, (derivation){compute_product, source, matrix, NULL},
                          (weighing){axis, 1}, out, err);
}

static tnio_status compute_sum(const void *settings, const tnio_tensor *a, const tnio_tensor *b,
                               const tnio_tensor *result, char *data, tnio_error **err) {
    (void)settings;
    SCOPED_BUFFER(first);
    SCOPED_BUFFER(second);
    for (int64_t block = 0; block < result->layout->num_blocks; block++) {
        TRY(block_as_pairs(a, block, &first, err));
        TRY(block_as_pairs(b, block, &second, err));
        pair *x = first.data;
        const pair *y = second.data;
        for (int64_t i = 0; i < BUFFER_COUNT(&first, pair); i++) {
            x[i] = (pair){x[i].re + y[i].re, x[i].im - y[i].im};
        }
        TRY(store(result, x, BUFFER_COUNT(&first, pair), data + block_offset(result, block), err));
    }
    return TNIO_OK;
}

tnio_status add_conjugate(const tnio_tensor *a, const tnio_tensor *b, tnio_tensor **out,
                          tnio_error **err) {
    if (a->layout->fingerprint != b->layout->fingerprint || a->size != b->size) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "the operator and its conjugate have different charges or legs");
    }
    return derive_tensor(a->layout, a->scalar, a->order, (derivation){compute_sum, a, b, NULL}, out,
                         err);
}
