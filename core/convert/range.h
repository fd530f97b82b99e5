/* How much of their type's range the numbers of a tensor take. */
#pragma once

#include "core/model/tensor.h"

/* Magnitudes are known by their exponent e, as frexp gives it: 2^(e-1) <= x < 2^e. */
#define NO_EXPONENT INT64_MIN

/* To lose so many bits is mere rounding, which narrow types do all the time. */
enum { ROUNDED_BITS = 5 };

/* The least and the greatest exponent of some finite numbers other than zero. */
typedef struct span {
    int64_t low, high;
} span;

#define EMPTY_SPAN ((span){INT64_MAX, NO_EXPONENT})

static inline bool span_is_empty(span self) {
    return self.low > self.high;
}

static inline span span_join(span a, span b) {
    return (span){min_i64(a.low, b.low), max_i64(a.high, b.high)};
}

/* Where a type has its full precision. */
static inline span span_of_type(const tnio_scalar_type *type) {
    return (span){type->min_exponent + type->precision, type->max_exponent};
}

/* The powers of two by which the numbers can be multiplied without a loss. It always holds 0. */
span span_room(span sizes, const tnio_scalar_type *type);

/* Stands for a tensor whose index i of `axis` is multiplied by 2^powers[i], or by zero for
 * NO_EXPONENT. */
typedef struct axis_powers {
    int64_t axis;
    const int64_t *powers; /* NULL changes nothing */
} axis_powers;

/* Refuses to keep something for each index of a huge leg that the tensor has few numbers for. */
tnio_status admit_indices(const tnio_tensor *tensor, int64_t count, tnio_error **err);
/* Allocates one span for each index of `axis`, or one for the whole tensor if that is negative. */
tnio_status measure_spans(const tnio_tensor *tensor, axis_powers scaling, int64_t axis, span **out,
                          tnio_error **err);
/* Allocates the greatest exponent of each index, as the powers by which it scales a matrix that is
 * contracted with it. */
tnio_status measure_peaks(const tnio_tensor *tensor, int64_t axis, int64_t **out, tnio_error **err);
/* Refuses a scaling that takes all numbers of an index of `axis` below the range of `type`. They
 * may be a whole branch of a state, which other sites make large again. */
tnio_status check_no_index_vanishes(const tnio_tensor *tensor, axis_powers scaling, int64_t axis,
                                    const tnio_scalar_type *type, tnio_error **err);

/* Element i of a block has the index start + i / stride % period on an axis. */
typedef struct axis_place {
    int64_t start, stride, period;
} axis_place;

/* For a negative `axis`, every element has the index 0. */
axis_place place_axis(const tnio_tensor *tensor, int64_t block, int64_t axis);
