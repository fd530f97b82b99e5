/* Matrices in double precision, and lists of them. */
#pragma once

#include "modules/mps/kernels.h"
#include "support/support.h"

/* What one calculation shares. All its matrices are real, or all complex. */
typedef struct algebra {
    tnio_job *job;
    const kernels *kernels;
    bool is_complex;
} algebra;

tnio_status algebra_start(algebra *self, tnio_job *job, bool is_complex, tnio_error **err);
/* Refuses `count` numbers if they pass the limit max_expanded_bytes. */
tnio_status algebra_admit(const algebra *self, double count, tnio_error **err);

/* The doubles in one number. */
static inline int64_t number_width(const algebra *self) {
    return self->is_complex ? 2 : 1;
}

static inline double *matrix_at(const algebra *with, matrix self, int64_t row, int64_t column) {
    return self.data + (column * self.stride + row) * number_width(with);
}

/* A part of `self`, which keeps the memory. */
static inline matrix matrix_view(const algebra *with, matrix self, int64_t row, int64_t column,
                                 int64_t rows, int64_t columns) {
    return (matrix){rows, columns, self.stride, matrix_at(with, self, row, column)};
}

static inline void add_product(const algebra *with, product_form form, matrix a, matrix b,
                               matrix sum) {
    with->kernels->add_product(with->is_complex, form, a, b, sum);
}

/* All zero. */
tnio_status matrix_new(const algebra *with, int64_t rows, int64_t columns, matrix *out,
                       tnio_error **err);
void matrix_clear(matrix *self);
#define SCOPED_MATRIX(name) __attribute__((cleanup(matrix_clear))) matrix name = {0}
void matrix_copy(const algebra *with, matrix from, matrix to);
void matrix_scale(const algebra *with, matrix self, double factor);
/* Multiplies each row and each column by its factor. NULL stands for ones. */
void matrix_weigh(const algebra *with, matrix self, const double *rows, const double *columns);

/* A singular value decomposition, u diag(values) v. */
typedef struct factors {
    matrix u, v;
    double *values;
} factors;

tnio_status matrix_svd(const algebra *with, matrix self, factors *out, tnio_error **err);
void factors_clear(factors *self);
#define SCOPED_FACTORS(name) __attribute__((cleanup(factors_clear))) factors name = {0}

/* A matrix from one group of a bond's indices to one of another's. In a site, `state` is the joint
 * index of the other legs. */
typedef struct slice {
    int64_t left, state, right;
    matrix numbers;
    int64_t layer; /* see layers.h */
} slice;

/* Owns its slices. Those that are absent are zero. */
typedef struct slices {
    buffer items;
} slices;

static inline int64_t slices_count(const slices *self) {
    return BUFFER_COUNT(&self->items, slice);
}

static inline slice *slices_at(const slices *self, int64_t index) {
    return (slice *)self->items.data + index;
}

/* Appends a slice with the place of `like` and a copy of its numbers, or zeros of that shape if it
 * has no data. */
tnio_status slices_add(const algebra *with, slices *self, slice like, tnio_error **err);
/* Appends a slice of one number, in the first place. */
static inline tnio_status slices_add_number(const algebra *with, slices *self, double real,
                                            double imaginary, tnio_error **err) {
    return slices_add(with, self, (slice){.numbers = {1, 1, 1, (double[]){real, imaginary}}}, err);
}

static inline matrix slices_last(const slices *self) {
    return slices_at(self, slices_count(self) - 1)->numbers;
}

int compare_slices(const void *first, const void *second);
/* By (left, state, right, layer), which the look-ups need, or by the right group first. */
void slices_sort(slices *self);
void slices_sort_by_right(slices *self);
/* The first index that is not before (left, state). */
int64_t slices_seek(const slices *self, int64_t left, int64_t state);
/* The first slice at (left, state), or NULL. */
const slice *slices_find(const slices *self, int64_t left, int64_t state);
void slices_clear(slices *self);
/* Clears `self`, and empties `from` into it. */
void slices_move(slices *self, slices *from);
#define SCOPED_SLICES(name) __attribute__((cleanup(slices_clear))) slices name = {0}
