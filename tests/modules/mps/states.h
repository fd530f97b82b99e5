/* States for the module's tests. The caller frees them. */
#pragma once

#include <math.h>
#include <tnio/mps.h>

#include "support/members.h"
#include "tests/support/random_objects.h"

/* Sites of single precision absorb their weights in that precision. */
#define SINGLE 1e-5

#define NEAR(a, b, tolerance) check_near(a, b, tolerance, __FILE__, __LINE__)
void check_near(double complex a, double complex b, double tolerance, const char *file, int line);

/* A finite MPS in any spelling that the model allows. It may be zero. */
tnio_chain *random_state(uint64_t seed);
/* A row-major f64 tensor without symmetry. */
tnio_tensor *dense_tensor(int64_t rank, const int64_t *shape, const double *numbers);
/* `length` sites, each the vector (up, down). */
tnio_chain *product_state(int64_t length, double up, double down);
double complex inner_product(const array *a, const array *b);
