/* The two sweeps that project a state onto one total sector.
 *
 * A reduced site is a list of slices from a sector of its left bond to one of its right bond. Their
 * `state` is a channel: an index of the new physical leg, plus its dimension times the copy of the
 * fusion. Each block is held times the root of d_right / d_left. Isometries and weights are then
 * those of plain matrices, and the factors cancel along the chain. */
#pragma once

#include "modules/mps/lapack/impose.h"

typedef struct reduced_state {
    algebra with;
    const imposing *task;
    slices *sites;
    buffer *labels; /* the tree labels of each bond's sectors */
    scaled prefactor;
    double log_kept;
    int64_t most_multiplets; /* on a bond, after the first sweep */
    int64_t member;
} reduced_state;

static inline const int64_t *bond_label(const reduced_state *self, int64_t index, int64_t sector) {
    return (const int64_t *)self->labels[index].data +
           sector * tnio_symmetry_width(self->task->symmetry);
}

/* The decomposition of one sector of a bond. */
typedef struct sector_svd {
    factors svd;
    int64_t first, end; /* the range of the caller's list that it came from */
    int64_t rank;       /* how many values are kept */
} sector_svd;

/* A bond's sectors, of which it owns the factors. */
typedef struct bond_svd {
    buffer sectors;
    double kept; /* the sum of the squares of the values that are kept */
} bond_svd;

void bond_svd_clear(bond_svd *self);
#define SCOPED_BOND_SVD(name) __attribute__((cleanup(bond_svd_clear))) bond_svd name = {0}
tnio_status bond_svd_add(const algebra *with, bond_svd *self, matrix whole, int64_t first,
                         int64_t end, tnio_error **err);
/* Drops the smallest values, up to the fraction `allowance` of the weight and then down to `cap`
 * values. It counts them in the state's weight. */
tnio_status bond_svd_truncate(bond_svd *self, double allowance, int64_t cap, reduced_state *state,
                              tnio_error **err);

/* A projection with no more multiplets on a bond is small, and stays exact. */
enum { FEW_MULTIPLETS = 64 };
/* The weight of a bond's values that are rounding noise. */
#define NOISE_WEIGHT 1e-26

/* The first sweep, from the right. `schmidt` is the state in Schmidt form. Every site becomes a
 * right isometry, and the left edge has one sector. */
tnio_status couple_sites(reduced_state *self, const tnio_chain *schmidt, tnio_error **err);
