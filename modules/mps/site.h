/* A site as matrices: one for each charge on its left bond and each state of its open legs. Charge
 * conservation then fixes the charge on its right bond.
 *
 * In a non-Abelian site the two out legs fuse in several ways, and each way is a state of its own:
 * the open legs' index, plus their dimension times the outcome's number. Outcomes are numbered as
 * tnio_sector_fuse lists them, each as often as its multiplicity, so all chains agree on them. */
#pragma once

#include "modules/mps/matrix.h"

/* The most that the limit max_rank can be. */
enum { MAX_LEGS = 128 };

/* Which axes of a tensor are bonds (-1 for none), and the others, slowest first. */
typedef struct site_axes {
    int64_t left, right;
    int64_t num_open;
    int64_t open[MAX_LEGS];
    /* For each open leg, the index at which each sector starts. NULL: the leg's offsets. */
    const int64_t *starts[MAX_LEGS];
} site_axes;

/* With `opens_edges`, the outer bonds of a finite chain count as open legs, so the chain starts and
 * ends with one index. The open legs are (left edge, physical, extra legs, right edge). */
site_axes axes_of_site(const tnio_chain *chain, int64_t index, bool opens_edges);

typedef struct bond_sector {
    int64_t group, start;
} bond_sector;

typedef struct bond_group {
    int64_t first_sector, dim;
    int64_t start;  /* the sum of the dims of the groups before it */
    double members; /* the quantum dimension of its label */
} bond_group;

/* A leg's sectors, with those of one label joined to a group. Groups are numbered as they first
 * appear, so both ends of a bond agree on them. A missing leg is one index. */
typedef struct bond {
    int64_t num_groups;
    bond_group *groups;
    bond_sector *sectors;
} bond;

tnio_status bond_of_leg(const tnio_leg *leg, bond *out, tnio_error **err);
void bond_clear(bond *self);
#define SCOPED_BOND(name) __attribute__((cleanup(bond_clear))) bond name = {0}

/* The quantum dimension of a leg's sector. It is 1 for a missing leg. */
tnio_status sector_members(const tnio_leg *leg, int64_t sector, double *out, tnio_error **err);
/* Multiplies each slice by (the right group's members / the left one's)^power. With the power 1/2,
 * a right isometry gets orthonormal rows. */
void weigh_by_members(const algebra *with, slices *site, const bond *left, const bond *right,
                      double power);
/* The same for the right edge of a chain, if site `index` has it as its last open leg. */
tnio_status weigh_open_edge(const algebra *with, const tnio_chain *chain, int64_t index,
                            slices *site, double power, tnio_error **err);

/* Both take slices in the order of slices_sort, which hold the numbers as they are stored. A
 * non-Abelian tensor has at most two out legs and one in leg. */
tnio_status site_read(const algebra *with, const tnio_tensor *tensor, const site_axes *axes,
                      slices *out, tnio_error **err);
/* A row-major tensor with every allowed block. */
tnio_status site_write(const algebra *with, const slices *numbers, const site_axes *axes,
                       tnio_leg *const *legs, const int64_t *flux, tnio_tensor **out,
                       tnio_error **err);

bool is_complex_tensor(const tnio_tensor *tensor);

/* Where a kind's integers start in a label. */
static inline int64_t label_start(const tnio_symmetry *symmetry, int64_t kind) {
    int64_t start = 0;
    for (int64_t i = 0; i < kind; i++) {
        start += tnio_symmetry_width(tnio_symmetry_kind(symmetry, i));
    }
    return start;
}
