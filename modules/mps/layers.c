#include "modules/mps/layers.h"

#include <float.h>

/* A layer's numbers have exponents, as frexp gives them, above -HALF_LAYER and up to HALF_LAYER. */
enum { HALF_LAYER = LAYER_BITS / 2 };

static int64_t count_doubles(const algebra *with, matrix self) {
    return self.rows * self.columns * number_width(with);
}

static double from_bits(uint64_t bits) {
    double number = 0;
    memcpy(&number, &bits, sizeof number);
    return number;
}

/* Magnitudes are ordered as their bits are, and integers are faster to compare. */
static void extend(const algebra *with, const slice *at, extent *self) {
    uint64_t most = 0;
    uint64_t below_least = UINT64_MAX;
    for (int64_t i = 0, count = count_doubles(with, at->numbers); i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, &at->numbers.data[i], sizeof bits);
        bits &= INT64_MAX;
        most = bits > most ? bits : most;
        below_least = bits - 1 < below_least ? bits - 1 : below_least;
    }
    self->is_finite &= from_bits(most) <= DBL_MAX;
    if (most != 0 && self->is_finite) {
        int64_t offset = LAYER_BITS * at->layer + 1;
        self->low = min_i64(self->low, ilogb(from_bits(below_least + 1)) + offset);
        self->high = max_i64(self->high, ilogb(from_bits(most)) + offset);
    }
}

extent slices_extent(const algebra *with, const slices *self) {
    extent all = {INT64_MAX, INT64_MIN, true};
    for (int64_t i = 0; i < slices_count(self); i++) {
        extend(with, slices_at(self, i), &all);
    }
    return all;
}

static void shift_slice(const algebra *with, const slice *at, int64_t power) {
    /* The whole factor may fit no double. */
    double first = scale_by(1, power / 2);
    double second = scale_by(1, power - power / 2);
    for (int64_t i = 0, count = count_doubles(with, at->numbers); i < count; i++) {
        at->numbers.data[i] = at->numbers.data[i] * first * second;
    }
}

/* One element of `count` slices in one place, which ascend by layer. */
static scaled sum_layers(const slice *run, int64_t count, int64_t element) {
    scaled sum = {0};
    for (const slice *at = run; at < run + count; at++) {
        if (at->numbers.data[element] != 0) {
            scaled next = scaled_of(at->numbers.data[element], 0, LAYER_BITS * at->layer);
            int64_t top = sum.value == 0 ? next.exponent : max_i64(sum.exponent, next.exponent);
            sum = scaled_of(scale_by(creal(sum.value), sum.exponent - top) +
                                scale_by(creal(next.value), next.exponent - top),
                            0, top);
        }
    }
    return sum;
}

static int64_t layer_of(int64_t exponent) {
    int64_t above = exponent + HALF_LAYER - 1;
    return above / LAYER_BITS - (above % LAYER_BITS < 0);
}

static bool share_place(const slice *a, const slice *b) {
    return a->left == b->left && a->state == b->state && a->right == b->right;
}

tnio_status find_layer(const algebra *with, slices *self, int64_t first, slice like, matrix *out,
                       tnio_error **err) {
    int64_t found = first;
    while (found < slices_count(self) && compare_slices(slices_at(self, found), &like) != 0) {
        found++;
    }
    if (found == slices_count(self)) {
        double size = (double)like.numbers.rows * (double)like.numbers.columns;
        double layers = 1;
        for (int64_t i = first; i < found; i++) {
            layers += share_place(slices_at(self, i), &like);
        }
        like.numbers.data = NULL;
        TRY(algebra_admit(with, layers * size, err));
        TRY(slices_add(with, self, like, err));
    }
    *out = slices_at(self, found)->numbers;
    return TNIO_OK;
}

/* Appends the slices of one place, divided by 2^shift, with each number in its proper layer. */
static tnio_status deal_to_layers(const algebra *with, const slice *run, int64_t count,
                                  int64_t shift, slices *out, tnio_error **err) {
    int64_t first = slices_count(out);
    int64_t size = count_doubles(with, run->numbers);
    for (int64_t element = 0; element < size; element++) {
        scaled sum = sum_layers(run, count, element);
        if (sum.value == 0) {
            continue;
        }
        int64_t layer = layer_of(sum.exponent - shift);
        slice like = *run;
        matrix to = {0};
        like.layer = layer;
        TRY(find_layer(with, out, first, like, &to, err));
        to.data[element] = scale_by(creal(sum.value), sum.exponent - shift - LAYER_BITS * layer);
    }
    return TNIO_OK;
}

static tnio_status rebuild_layers(const algebra *with, slices *self, int64_t shift,
                                  tnio_error **err) {
    SCOPED_SLICES(rebuilt);
    for (int64_t first = 0, end = 0; first < slices_count(self); first = end) {
        while (end < slices_count(self) &&
               share_place(slices_at(self, first), slices_at(self, end))) {
            end++;
        }
        TRY(deal_to_layers(with, slices_at(self, first), end - first, shift, &rebuilt, err));
    }
    slices_sort(&rebuilt);
    slices_move(self, &rebuilt);
    return TNIO_OK;
}

tnio_status slices_rescale(const algebra *with, slices *self, int64_t *exponent, tnio_error **err) {
    extent all = slices_extent(with, self);
    bool is_flat = true;
    slices_sort(self);
    for (int64_t i = 0; i < slices_count(self); i++) {
        is_flat &= slices_at(self, i)->layer == 0;
    }
    if (!all.is_finite) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "it holds a number that is not finite");
    }
    if (all.low > all.high) {
        slices_clear(self);
        return TNIO_OK;
    }
    if (is_flat && all.low > -HALF_LAYER && all.high <= HALF_LAYER) {
        return TNIO_OK;
    }
    bool fits_one = all.high - all.low < LAYER_BITS - 2;
    int64_t shift = fits_one ? all.low + (all.high - all.low) / 2 : all.high - HALF_LAYER;
    *exponent += shift;
    if (!is_flat || !fits_one) {
        return rebuild_layers(with, self, shift, err);
    }
    for (int64_t i = 0; i < slices_count(self); i++) {
        shift_slice(with, slices_at(self, i), -shift);
    }
    return TNIO_OK;
}

tnio_status add_diagonal(const algebra *with, slices *self, const slices *from, int64_t shift,
                         tnio_error **err) {
    for (int64_t k = 0; k < slices_count(from); k++) {
        slice like = *slices_at(from, k);
        int64_t offset = shift + LAYER_BITS * like.layer;
        for (int64_t i = 0; like.left == like.state && i < like.numbers.rows; i++) {
            scaled size = scaled_of(fabs(matrix_at(with, like.numbers, i, i)[0]), 0, offset);
            if (size.value != 0) {
                matrix to = {0};
                like.layer = layer_of(size.exponent);
                TRY(find_layer(with, self, 0, like, &to, err));
                matrix_at(with, to, i, i)[0] +=
                    scale_by(creal(size.value), size.exponent - LAYER_BITS * like.layer);
            }
        }
    }
    return TNIO_OK;
}

static slice target_of(const term *self) {
    return (slice){self->left, self->state, self->right, .layer = self->a->layer + self->b->layer};
}

/* The order is total, so that sums round alike on every run. */
static int compare_terms(const void *first, const void *second) {
    const term *x = first;
    const term *y = second;
    slice targets[] = {target_of(x), target_of(y)};
    int order = compare_slices(&targets[0], &targets[1]);
    order = order ? order : (x->a > y->a) - (x->a < y->a);
    return order ? order : (x->b > y->b) - (x->b < y->b);
}

tnio_status sum_terms(const algebra *with, product_form form, buffer *terms, slices *out,
                      tnio_error **err) {
    TRY_MEMORY(!terms->failed, err);
    if (terms->size) {
        qsort(terms->data, (size_t)BUFFER_COUNT(terms, term), sizeof(term), compare_terms);
    }
    SCOPED_SLICES(sums);
    for (int64_t i = 0; i < BUFFER_COUNT(terms, term); i++) {
        const term *at = (const term *)terms->data + i;
        matrix a = at->a->numbers;
        slice sum = target_of(at);
        if (i == 0 || compare_slices(&sum, slices_at(&sums, slices_count(&sums) - 1)) != 0) {
            sum.numbers = (matrix){.rows = form == A_B ? a.rows : a.columns,
                                   .columns = at->b->numbers.columns};
            TRY(slices_add(with, &sums, sum, err));
        }
        add_product(with, form, a, at->b->numbers, slices_last(&sums));
    }
    slices_move(out, &sums);
    return TNIO_OK;
}

scaled only_number(const algebra *with, const slices *self, int64_t exponent) {
    /* The real and the imaginary part may lie in different layers. */
    double parts[2] = {0, 0};
    int64_t top = slices_count(self) ? slices_at(self, slices_count(self) - 1)->layer : 0;
    for (int64_t i = 0; i < slices_count(self); i++) {
        const slice *at = slices_at(self, i);
        for (int64_t k = 0; k < number_width(with); k++) {
            parts[k] += scale_by(at->numbers.data[k], LAYER_BITS * (at->layer - top));
        }
    }
    return scaled_of(parts[0], parts[1], exponent + LAYER_BITS * top);
}
