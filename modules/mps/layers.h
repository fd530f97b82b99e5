/* Products of slices whose numbers differ by more than the range of a double, as the branches of a
 * state do on a long chain.
 *
 * A slice counts times 2^(LAYER_BITS * layer), and slices in one place add up. Within a layer,
 * numbers are so close that no product of two underflows or overflows. Ordinary states have one
 * layer. */
#pragma once

#include "modules/mps/matrix.h"
#include "support/scaled.h"

enum { LAYER_BITS = 960 };

typedef struct extent {
    int64_t low, high; /* exponents, as from frexp; low > high if all numbers are zero */
    bool is_finite;
} extent;

extent slices_extent(const algebra *with, const slices *self);
/* Makes the slices fit for a product, and sorts them. They are divided by a power of two, which is
 * added to `*exponent`. Refuses numbers that are not finite. */
tnio_status slices_rescale(const algebra *with, slices *self, int64_t *exponent, tnio_error **err);
/* The numbers of the slice from `first` on that has the place and layer of `like`. If there is
 * none, zeros of that shape are appended. */
tnio_status find_layer(const algebra *with, slices *self, int64_t first, slice like, matrix *out,
                       tnio_error **err);
/* Adds 2^shift times the magnitudes on the diagonal of an environment's parts. */
tnio_status add_diagonal(const algebra *with, slices *self, const slices *from, int64_t shift,
                         tnio_error **err);
/* The value of rescaled slices that hold one number between them, times 2^exponent. */
scaled only_number(const algebra *with, const slices *self, int64_t exponent);

/* A product of two slices, which adds to the slice in this place. */
typedef struct term {
    int64_t left, state, right;
    const slice *a, *b;
} term;

/* Replaces `out`, which may hold the factors, by the sorted sums. `form` is A_B or ADJOINT_A_B. */
tnio_status sum_terms(const algebra *with, product_form form, buffer *terms, slices *out,
                      tnio_error **err);
