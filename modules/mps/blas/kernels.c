/* The only file that calls BLAS and LAPACK. It allocates their workspace itself, since LAPACKE
 * would print when that fails. */
#include <cblas.h>
#include <lapacke.h>

#include "modules/mps/matrix.h"

/* The OpenBLAS of wheels has a prefix on its names, which its pkg-config file defines. */
#ifndef BLAS_SYMBOL_PREFIX
#define BLAS_SYMBOL_PREFIX
#endif
#define JOINED(prefix, name) prefix##name
#define PREFIXED(prefix, name) JOINED(prefix, name)
#define BLAS(name) PREFIXED(BLAS_SYMBOL_PREFIX, name)

#define SIZES(m) (int)(m).rows, (int)(m).columns
#define PLACE(m) (void *)(m).data, (int)(m).stride

static void multiply(bool is_complex, product_form form, matrix a, matrix b, matrix sum) {
    static const double one[] = {1, 0};
    CBLAS_TRANSPOSE adjoint = is_complex ? CblasConjTrans : CblasTrans;
    CBLAS_TRANSPOSE of_a = form == ADJOINT_A_B ? adjoint : CblasNoTrans;
    CBLAS_TRANSPOSE of_b = form == A_ADJOINT_B ? adjoint : CblasNoTrans;
    int inner = (int)(form == ADJOINT_A_B ? a.rows : a.columns);
    if (is_complex) {
        BLAS(cblas_zgemm)
        (CblasColMajor, of_a, of_b, SIZES(sum), inner, one, PLACE(a), PLACE(b), one, PLACE(sum));
    } else {
        BLAS(cblas_dgemm)
        (CblasColMajor, of_a, of_b, SIZES(sum), inner, 1, PLACE(a), PLACE(b), 1, PLACE(sum));
    }
}

/* The arguments of one decomposition. */
typedef struct call {
    bool is_complex;
    matrix a, u, v;
    double *values; /* singular values, or the factors of reflections */
    double *real_work;
    int *integer_work;
} call;

typedef int (*routine)(const call *self, void *work, int size);

static int reflect(const call *self, void *work, int size) {
    void *tau = self->values;
    return self->is_complex ? BLAS(LAPACKE_zgeqrf_work)(LAPACK_COL_MAJOR, SIZES(self->a),
                                                        PLACE(self->a), tau, work, size)
                            : BLAS(LAPACKE_dgeqrf_work)(LAPACK_COL_MAJOR, SIZES(self->a),
                                                        PLACE(self->a), tau, work, size);
}

static int form_q(const call *self, void *work, int size) {
    const void *tau = self->values;
    int rows = (int)self->a.rows;
    int k = (int)min_i64(rows, self->a.columns);
    return self->is_complex ? BLAS(LAPACKE_zungqr_work)(LAPACK_COL_MAJOR, rows, k, k,
                                                        PLACE(self->a), tau, work, size)
                            : BLAS(LAPACKE_dorgqr_work)(LAPACK_COL_MAJOR, rows, k, k,
                                                        PLACE(self->a), tau, work, size);
}

static int divide_and_conquer(const call *self, void *work, int size) {
    return self->is_complex
               ? BLAS(LAPACKE_zgesdd_work)(LAPACK_COL_MAJOR, 'S', SIZES(self->a), PLACE(self->a),
                                           self->values, PLACE(self->u), PLACE(self->v), work, size,
                                           self->real_work, self->integer_work)
               : BLAS(LAPACKE_dgesdd_work)(LAPACK_COL_MAJOR, 'S', SIZES(self->a), PLACE(self->a),
                                           self->values, PLACE(self->u), PLACE(self->v), work, size,
                                           self->integer_work);
}

static int iterate(const call *self, void *work, int size) {
    return self->is_complex
               ? BLAS(LAPACKE_zgesvd_work)(LAPACK_COL_MAJOR, 'S', 'S', SIZES(self->a),
                                           PLACE(self->a), self->values, PLACE(self->u),
                                           PLACE(self->v), work, size, self->real_work)
               : BLAS(LAPACKE_dgesvd_work)(LAPACK_COL_MAJOR, 'S', 'S', SIZES(self->a),
                                           PLACE(self->a), self->values, PLACE(self->u),
                                           PLACE(self->v), work, size);
}

static tnio_status run(routine step, const call *self, tnio_error **err) {
    double size[2] = {0};
    step(self, size, -1);
    if (!(size[0] >= 1 && size[0] <= INT32_MAX)) {
        return FAIL(err, TNIO_ERR_OVERFLOW, "a matrix is too large for LAPACK");
    }
    /* The workspace holds matrices too, so it gets a spare column as they do. */
    SCOPED_ARRAY(double, work);
    work = allocate_array((int64_t)size[0] + self->a.rows + self->a.columns,
                          self->is_complex ? 2 * sizeof(double) : sizeof(double));
    TRY_MEMORY(work, err);
    return step(self, work, (int)size[0]) == 0
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_UNSUPPORTED, "a decomposition did not converge");
}

static tnio_status qr(bool is_complex, matrix a, matrix r, tnio_error **err) {
    const algebra with = {.is_complex = is_complex};
    SCOPED_ARRAY(double, tau);
    TRY_ALLOCATE(tau, 2 * r.rows, err);
    call self = {.is_complex = is_complex, .a = a, .values = tau};
    TRY(run(reflect, &self, err));
    for (int64_t column = 0; column < a.columns; column++) {
        matrix_copy(&with, matrix_view(&with, a, 0, column, min_i64(column + 1, r.rows), 1),
                    matrix_view(&with, r, 0, column, r.rows, 1));
    }
    return run(form_q, &self, err);
}

static tnio_status svd(bool is_complex, matrix a, matrix u, double *values, matrix v,
                       tnio_error **err) {
    const algebra with = {.is_complex = is_complex};
    int64_t k = v.rows;
    int64_t real_size = k * max_i64(5 * k + 7, 2 * (a.rows + a.columns) + 1);
    SCOPED_ARRAY(double, copy);
    SCOPED_ARRAY(double, real_work);
    SCOPED_ARRAY(int, integer_work);
    TRY_ALLOCATE(copy, a.rows * (a.columns + 1) * number_width(&with), err);
    TRY_ALLOCATE(real_work, is_complex ? real_size : 0, err);
    TRY_ALLOCATE(integer_work, 8 * k, err);
    call self = {is_complex,  {a.rows, a.columns, a.rows, copy}, u, v, NULL, real_work,
                 integer_work};
    self.values = values;
    /* The fast method fails to converge on a few matrices that the slow one can take. */
    SCOPED(error, failure);
    matrix_copy(&with, a, self.a);
    if (run(divide_and_conquer, &self, &failure) == TNIO_OK ||
        tnio_error_status(failure) == TNIO_ERR_MEMORY) {
        return pass_error(err, &failure);
    }
    matrix_copy(&with, a, self.a);
    return run(iterate, &self, err);
}

/* The long daxpy waits for every worker thread, which by then has its buffer. The dsyrk makes the
 * calling thread take its own. */
static tnio_status claim_buffers(tnio_error **err) {
    enum { LENGTH = 1 << 14 };
    SCOPED_ARRAY(double, zeros);
    TRY_ALLOCATE(zeros, (int64_t)2 * LENGTH, err);
    BLAS(cblas_daxpy)(LENGTH, 1, zeros, 1, zeros + LENGTH, 1);
    BLAS(cblas_dsyrk)
    (CblasColMajor, CblasUpper, CblasNoTrans, 1, 1, 1, zeros, 1, 1, zeros + LENGTH, 1);
    return TNIO_OK;
}

TNIO_API const kernels tnio_blas_kernels = {claim_buffers, multiply, qr, svd};
