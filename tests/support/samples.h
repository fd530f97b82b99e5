/* Seeded sample objects, whose numbers are in memory of their own. The caller frees them. The
 * golden files hold some, so a seed must keep giving the same object. */
#pragma once

#include "tests/support/harness.h"

typedef struct sample {
    const char *symmetry; /* as tnio_symmetry_parse reads it; default "U1" */
    const char *scalar;   /* default "f64" */
    int32_t order;        /* default row-major */
    int32_t kind;         /* TNIO_TENSOR (the default, of rank 3), or any other */
    int64_t sites;        /* default 4 */
    int64_t max_dim;      /* of a sector; default 3 */
    uint64_t seed;
    bool raw_bits; /* any bit patterns, NaNs too, instead of numbers in [-1, 1] */
} sample;

uint64_t next_random(uint64_t *state);
int64_t random_below(uint64_t *state, int64_t bound);
/* With the first known gauge declared for each kind that has one. */
tnio_symmetry *sample_symmetry(const char *text);
/* Legs are sorted, and chains have the standard axes and directions. */
tnio_tensor *sample_tensor(sample spec);
tnio_chain *sample_chain(sample spec);
/* A ring of the nodes n0, n1, ..., with fermions in the graded gauge. Edge i, named ei, lies before
 * node i, and edge 1 has weights. The outputs p0, p1, ... follow. */
tnio_network *sample_network(sample spec);
/* One object, at "/". */
tnio_document *sample_document(sample spec);
/* Positive weights for a bond. */
tnio_tensor *sample_weights(int64_t dim, uint64_t *state);
void fill_tensor(tnio_tensor *tensor, uint64_t *state, bool raw_bits);

/* A tree of a state at /psi and /best, an array at /Sz, and values with types. */
tnio_document *sample_results(void);
