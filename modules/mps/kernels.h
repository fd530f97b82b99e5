/* The private interface between the module and the plugin that loads BLAS and LAPACK. */
#pragma once

#include <stdbool.h>
#include <tnio/format.h>

#define KERNELS_INTERFACE "tnio.private.mps_kernels/1"
#define KERNELS_ID "tnio.lapack"
#define KERNELS_SYMBOL "tnio_blas_kernels"

/* Column-major. Sizes are in numbers, at least 1, and fit 32 bits. */
typedef struct matrix {
    int64_t rows, columns;
    int64_t stride; /* from one column to the next */
    double *data;   /* real numbers, or (real, imaginary) pairs */
} matrix;

typedef enum product_form { A_B, ADJOINT_A_B, A_ADJOINT_B } product_form;

/* The caller allocates every matrix. Below, k is the lesser of `a`'s sizes. */
typedef struct kernels {
    /* Has BLAS take its own memory now, before the matrices can. */
    tnio_status (*claim_buffers)(tnio_error **err);
    void (*add_product)(bool is_complex, product_form form, matrix a, matrix b, matrix sum);
    /* Leaves Q in the first k columns of `a`. `r` has k rows, and is zero on entry. */
    tnio_status (*qr)(bool is_complex, matrix a, matrix r, tnio_error **err);
    /* a = u diag(values) v, with k values in descending order. */
    tnio_status (*svd)(bool is_complex, matrix a, matrix u, double *values, matrix v,
                       tnio_error **err);
} kernels;

typedef struct kernel_source {
    TNIO_VTABLE_HEAD;
    /* The kernels last as long as the process. Any thread may call it. */
    tnio_status (*load)(const kernels **out, tnio_error **err);
} kernel_source;
