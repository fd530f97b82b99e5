/* The two panels of a chain's picture. Bond i lies left of site i, and bond 0 is not drawn. */
#pragma once

#include "modules/plot/objects.h"

/* A long chain has several bonds in each column. */
typedef struct bond_axis {
    int64_t bonds, bonds_per_column, columns;
} bond_axis;

static inline int64_t first_bond_of(bond_axis axis, int64_t column) {
    return 1 + min_i64(column * axis.bonds_per_column, axis.bonds);
}

static inline double bond_x(bond_axis axis, svg_box box, double bond) {
    return box.x + box.width * (bond - 0.5) / (double)axis.bonds;
}

/* bonds.c */
int64_t bond_dim(const tnio_chain *chain, int64_t bond);
/* The first of the widest bonds from `first` to before `end`. */
int64_t widest_bond(const tnio_chain *chain, int64_t first, int64_t end);
tnio_status draw_bonds(buffer *svg, const tnio_chain *chain, bond_axis axis, svg_box box,
                       svg_box legend, tnio_error **err);

/* entropy.c */
/* Fills `entropies`, by bond, or else `obstacle` with the reason. Only damaged data, a want of
 * memory and a cancellation are errors. `*is_multiplet` tells that they are of several states
 * together. */
tnio_status measure_entropies(const tnio_chain *chain, bond_axis axis, const tnio_options *options,
                              double *entropies, bool *is_multiplet, svg_phrase *obstacle,
                              tnio_error **err);
void draw_entropies(buffer *svg, const double *entropies, bond_axis axis, svg_box box);
