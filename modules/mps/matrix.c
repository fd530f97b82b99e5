#include "modules/mps/matrix.h"

tnio_status algebra_start(algebra *self, tnio_job *job, bool is_complex, tnio_error **err) {
    *self = (algebra){.job = job, .is_complex = is_complex};
    const kernel_source *source = NULL;
    TRY(tnio_context_find(tnio_job_context(job), KERNELS_INTERFACE, KERNELS_ID,
                          (const void **)&source, err));
    return source->load(&self->kernels, err);
}

tnio_status algebra_admit(const algebra *self, double count, tnio_error **err) {
    int64_t limit = tnio_context_limit(tnio_job_context(self->job), "max_expanded_bytes");
    double size = count * (double)number_width(self) * sizeof(double);
    return size <= (double)limit
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_LIMIT,
                      "it needs %.0f bytes at once, past the limit max_expanded_bytes = %" PRId64,
                      size, limit);
}

tnio_status matrix_new(const algebra *with, int64_t rows, int64_t columns, matrix *out,
                       tnio_error **err) {
    TRY(algebra_admit(with, (double)rows * (double)columns, err));
    if (max_i64(rows, columns) > INT32_MAX) {
        return FAIL(err, TNIO_ERR_OVERFLOW, "a matrix is too long for BLAS");
    }
    /* The spare column is for OpenBLAS's complex kernels, which read one step past a row's end. */
    *out = (matrix){rows, columns, rows,
                    allocate_array(rows * (columns + 1) * number_width(with), sizeof(double))};
    return out->data ? TNIO_OK : FAIL_MEMORY(err);
}

void matrix_clear(matrix *self) {
    free(self->data);
    *self = (matrix){0};
}

void matrix_copy(const algebra *with, matrix from, matrix to) {
    for (int64_t column = 0; column < from.columns; column++) {
        memcpy(matrix_at(with, to, 0, column), matrix_at(with, from, 0, column),
               (size_t)(from.rows * number_width(with)) * sizeof(double));
    }
}

void matrix_scale(const algebra *with, matrix self, double factor) {
    for (int64_t column = 0; factor != 1 && column < self.columns; column++) {
        double *numbers = matrix_at(with, self, 0, column);
        for (int64_t i = 0; i < self.rows * number_width(with); i++) {
            numbers[i] *= factor;
        }
    }
}

void matrix_weigh(const algebra *with, matrix self, const double *rows, const double *columns) {
    for (int64_t column = 0; column < self.columns; column++) {
        double *numbers = matrix_at(with, self, 0, column);
        for (int64_t i = 0; i < self.rows * number_width(with); i++) {
            numbers[i] *= rows ? rows[i >> with->is_complex] : 1;
            numbers[i] *= columns ? columns[column] : 1;
        }
    }
}

tnio_status matrix_svd(const algebra *with, matrix self, factors *out, tnio_error **err) {
    int64_t count = min_i64(self.rows, self.columns);
    TRY(matrix_new(with, self.rows, count, &out->u, err));
    TRY(matrix_new(with, count, self.columns, &out->v, err));
    TRY_ALLOCATE(out->values, count, err);
    return with->kernels->svd(with->is_complex, self, out->u, out->values, out->v, err);
}

void factors_clear(factors *self) {
    matrix_clear(&self->u);
    matrix_clear(&self->v);
    free(TAKE(self->values));
}

tnio_status slices_add(const algebra *with, slices *self, slice like, tnio_error **err) {
    matrix source = like.numbers;
    TRY(matrix_new(with, source.rows, source.columns, &like.numbers, err));
    if (!buffer_append(&self->items, &like, sizeof like)) {
        matrix_clear(&like.numbers);
        return FAIL_MEMORY(err);
    }
    if (source.data) {
        matrix_copy(with, source, like.numbers);
    }
    return TNIO_OK;
}

static int compare(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static int compare_left(const void *first, const void *second) {
    const slice *a = first;
    const slice *b = second;
    return a->left != b->left ? compare(a->left, b->left) : compare(a->state, b->state);
}

int compare_slices(const void *first, const void *second) {
    const slice *a = first;
    const slice *b = second;
    int order = compare_left(a, b);
    return order                  ? order
           : a->right != b->right ? compare(a->right, b->right)
                                  : compare(a->layer, b->layer);
}

static int compare_right(const void *first, const void *second) {
    int order = compare(((const slice *)first)->right, ((const slice *)second)->right);
    return order ? order : compare_slices(first, second);
}

static void sort_by(slices *self, int (*order)(const void *, const void *)) {
    if (slices_count(self) > 1) {
        qsort(self->items.data, (size_t)slices_count(self), sizeof(slice), order);
    }
}

void slices_sort(slices *self) {
    sort_by(self, compare_slices);
}

void slices_sort_by_right(slices *self) {
    sort_by(self, compare_right);
}

int64_t slices_seek(const slices *self, int64_t left, int64_t state) {
    int64_t low = 0;
    for (int64_t high = slices_count(self); low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (compare_left(slices_at(self, middle), &(slice){.left = left, .state = state}) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

const slice *slices_find(const slices *self, int64_t left, int64_t state) {
    int64_t index = slices_seek(self, left, state);
    const slice *found = index < slices_count(self) ? slices_at(self, index) : NULL;
    return found && found->left == left && found->state == state ? found : NULL;
}

void slices_clear(slices *self) {
    for (int64_t i = 0; i < slices_count(self); i++) {
        matrix_clear(&slices_at(self, i)->numbers);
    }
    buffer_clear(&self->items);
}

void slices_move(slices *self, slices *from) {
    slices_clear(self);
    *self = *from;
    *from = (slices){0};
}
