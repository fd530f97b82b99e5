#include "core/convert/range.h"

#include <math.h>

#include "core/model/strided.h"

enum { STEP = 512 };

/* A factor's mantissa may add a bit to a number or take one away, and so may rounding. */
enum { MARGIN = 2 };

span span_room(span sizes, const tnio_scalar_type *type) {
    span range = span_of_type(type);
    if (span_is_empty(sizes)) {
        return (span){INT64_MIN / 4, INT64_MAX / 4};
    }
    return (span){min_i64(range.low + MARGIN - sizes.low, 0),
                  max_i64(range.high - MARGIN - sizes.high, 0)};
}

axis_place place_axis(const tnio_tensor *tensor, int64_t block, int64_t axis) {
    if (axis < 0) {
        return (axis_place){0, INT64_MAX, 1};
    }
    int64_t shape[MAX_RANK];
    int64_t strides[MAX_RANK];
    pattern_shape(tensor->pattern, block, shape);
    packed_strides(tensor->pattern->rank, shape, tensor->order, strides);
    const int64_t *offsets = tensor->pattern->legs[axis]->offsets;
    return (axis_place){offsets[pattern_key(tensor->pattern, block)[axis]], strides[axis],
                        shape[axis]};
}

static int64_t index_of(axis_place place, int64_t element) {
    return place.period == 1 ? place.start : place.start + element / place.stride % place.period;
}

static void measure_block(const tnio_tensor *tensor, int64_t block, const int64_t *powers,
                          axis_place scaled_axis, axis_place kept_axis, span *spans) {
    int64_t count = block_size(tensor, block) / tensor->scalar_size;
    double pairs[STEP][2];
    for (int64_t i = 0; i < count; i++) {
        if (i % STEP == 0) {
            tensor->scalar->to_pairs(block_data(tensor, block) + i * tensor->scalar_size,
                                     min_i64(count - i, STEP), (double *)pairs);
        }
        double size = fmax(fabs(pairs[i % STEP][0]), fabs(pairs[i % STEP][1]));
        int64_t power = powers ? powers[index_of(scaled_axis, i)] : 0;
        if (size != 0 && isfinite(size) && power != NO_EXPONENT) {
            span *own = &spans[index_of(kept_axis, i)];
            int64_t exponent = ilogb(size) + 1 + power;
            *own = span_join(*own, (span){exponent, exponent});
        }
    }
}

static int64_t count_spans(const tnio_tensor *tensor, int64_t axis) {
    return axis < 0 ? 1 : tensor->pattern->legs[axis]->dim;
}

tnio_status admit_indices(const tnio_tensor *tensor, int64_t count, tnio_error **err) {
    int64_t limit = tensor->pattern->symmetry->ctx->limits.max_expanded_bytes;
    if (count > tensor->pattern->num_elements + 1 && count > limit / (int64_t)sizeof(span)) {
        return FAIL(err, TNIO_ERR_LIMIT,
                    "a leg of %" PRId64 " indices is past the limit max_expanded_bytes = %" PRId64,
                    count, limit);
    }
    return TNIO_OK;
}

tnio_status measure_spans(const tnio_tensor *tensor, axis_powers scaling, int64_t axis, span **out,
                          tnio_error **err) {
    SCOPED(tensor, loaded);
    TRY(admit_indices(tensor, count_spans(tensor, axis), err));
    TRY(tnio_tensor_fetch(tensor, &loaded, err));
    TRY_ALLOCATE(*out, count_spans(tensor, axis), err);
    for (int64_t i = 0; i < count_spans(tensor, axis); i++) {
        (*out)[i] = EMPTY_SPAN;
    }
    for (int64_t block = 0; block < tensor->pattern->num_blocks; block++) {
        measure_block(loaded, block, scaling.powers,
                      place_axis(loaded, block, scaling.powers ? scaling.axis : -1),
                      place_axis(loaded, block, axis), *out);
    }
    return TNIO_OK;
}

tnio_status measure_peaks(const tnio_tensor *tensor, int64_t axis, int64_t **out,
                          tnio_error **err) {
    SCOPED_ARRAY(span, spans);
    TRY(measure_spans(tensor, (axis_powers){0}, axis, &spans, err));
    TRY_ALLOCATE(*out, count_spans(tensor, axis), err);
    for (int64_t i = 0; i < count_spans(tensor, axis); i++) {
        (*out)[i] = spans[i].high;
    }
    return TNIO_OK;
}

tnio_status check_no_index_vanishes(const tnio_tensor *tensor, axis_powers scaling, int64_t axis,
                                    const tnio_scalar_type *type, tnio_error **err) {
    SCOPED_ARRAY(span, before);
    SCOPED_ARRAY(span, after);
    TRY(measure_spans(tensor, (axis_powers){0}, axis, &before, err));
    TRY(measure_spans(tensor, scaling, axis, &after, err));
    for (int64_t i = 0; i < count_spans(tensor, axis); i++) {
        if (!span_is_empty(after[i]) && after[i].high < before[i].high &&
            after[i].high < span_of_type(type).low - ROUNDED_BITS) {
            return FAIL(err, TNIO_ERR_OVERFLOW,
                        "with its weights and prefactor, a part of a site falls to 10^%.0f, below "
                        "the range of %s",
                        (double)after[i].high * log10(2), type->id);
        }
    }
    return TNIO_OK;
}
