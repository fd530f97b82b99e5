/* A member of c is an eigenvector of the total spin's square, which is tridiagonal among the pairs
 * of members that have its weight. That gives a recursion with three terms. It is stable while the
 * numbers grow or oscillate, so it runs inwards from both ends. Racah's closed sum would cancel,
 * and lose ten digits at 2j = 100. */
#include "plugins/sectors/su2/coefficients.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

/* The pairs of members (k, sum - k), for k from `first` to `last`. */
typedef struct pairs {
    long double a, b, c; /* twice the spins */
    int64_t sum, first, last;
    long double *amplitudes; /* of pair k at k - first */
} pairs;

static long double *amplitude(const pairs *self, int64_t k) {
    return &self->amplitudes[k - self->first];
}

/* The element of J^2 - j_c (j_c + 1) between pair k and itself. */
static long double diagonal(const pairs *self, int64_t k) {
    long double squares =
        self->a * (self->a + 2) + self->b * (self->b + 2) - self->c * (self->c + 2);
    return squares / 4 + (self->a / 2 - k) * (self->b - 2 * (self->sum - k));
}

/* The element between the pairs k and k + 1. */
static long double off_diagonal(const pairs *self, int64_t k) {
    int64_t other = self->sum - k;
    return sqrtl((k + 1) * (self->a - k) * other * (self->b - other + 1));
}

/* Fills the amplitudes from one end, starting with 1, and returns the last pair filled. That is
 * `to`, or with `stops_at_peak` the first after which they would shrink. */
static int64_t recur(const pairs *self, int64_t from, int64_t to, bool stops_at_peak) {
    const long double large = 0x1p200L;
    int64_t step = to > from ? 1 : -1;
    int64_t oldest = from; /* all before it have underflowed, and need no rescaling */
    long double behind = 0;
    *amplitude(self, from) = 1;
    for (int64_t k = from; k != to; k += step) {
        long double ahead = off_diagonal(self, step > 0 ? k : k - 1);
        long double own = diagonal(self, k) * *amplitude(self, k);
        long double last = k == from ? 0 : behind * *amplitude(self, k - step);
        /* What is left when the two terms cancel is rounding, where the coefficient is zero. */
        long double next = fabsl(own + last) < 1e-15L * fabsl(own) ? 0 : -(own + last) / ahead;
        if (stops_at_peak && fabsl(next) <= fabsl(*amplitude(self, k))) {
            return k;
        }
        *amplitude(self, k + step) = next;
        for (int64_t i = oldest; fabsl(next) > large && i != k + 2 * step; i += step) {
            *amplitude(self, i) /= large;
        }
        while (*amplitude(self, oldest) == 0) {
            oldest += step;
        }
        behind = ahead;
    }
    return to;
}

/* Fills the amplitudes, and returns the factor that gives them norm 1 and makes the first positive.
 */
static long double solve(const pairs *self) {
    int64_t peak = recur(self, self->first, self->last, true);
    long double from_first = *amplitude(self, peak);
    recur(self, self->last, peak, false);
    long double match = *amplitude(self, peak) / from_first;
    long double norm = 0;
    for (int64_t k = self->first; k <= self->last; k++) {
        *amplitude(self, k) *= k < peak ? match : 1;
        norm += *amplitude(self, k) * *amplitude(self, k);
    }
    return copysignl(1 / sqrtl(norm), match);
}

const char *su2_coefficients(const int64_t *params, const int64_t *a, const int64_t *b,
                             const int64_t *c, int64_t copy, tnio_coefficient_fn emit, void *sink) {
    (void)params;
    (void)copy;
    pairs self = {.a = *a, .b = *b, .c = *c};
    self.amplitudes = calloc((size_t)(*a < *b ? *a : *b) + 1, sizeof *self.amplitudes);
    if (!self.amplitudes) {
        return "out of memory";
    }
    bool is_stopped = false;
    for (int64_t member = 0; member <= *c && !is_stopped; member++) {
        self.sum = (*a + *b - *c) / 2 + member;
        self.first = self.sum > *b ? self.sum - *b : 0;
        self.last = self.sum < *a ? self.sum : *a;
        long double factor = solve(&self);
        for (int64_t k = self.first; k <= self.last && !is_stopped; k++) {
            double value = (double)(factor * *amplitude(&self, k));
            is_stopped =
                value != 0 && emit(sink, &(tnio_coefficient){k, self.sum - k, member, value, 0});
        }
    }
    free(self.amplitudes);
    return NULL;
}
