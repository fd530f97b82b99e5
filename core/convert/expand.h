/* Tensors in which each multiplet has become its members. All directions and dual flags stay. */
#pragma once

#include <complex.h>

#include "core/model/coupler.h"
#include "core/model/tensor.h"

/* ---- trees.c --------------------------------------------------------------------------------- */

/* One element of a fusion tree's array. */
typedef struct tree_entry {
    int64_t coupled; /* a member of the coupled sector */
    int64_t members; /* one of each leg, as the digits of a number, the last leg fastest */
    double complex value;
} tree_entry;

/* Replaces `out` by the entries that are not zero, sorted. `side` is TNIO_OUT or TNIO_IN. */
tnio_status expand_tree(tnio_coupler *coupler, const pattern *structure, int64_t block,
                        int32_t side, buffer *out, tnio_error **err);

/* ---- expand_leg.c ---------------------------------------------------------------------------- */

/* Which charges of the coupler's subgroup the result has. */
typedef struct restriction {
    tnio_coupler *coupler;
    tnio_symmetry *symmetry;
    int64_t columns[TNIO_MAX_LABEL_WIDTH]; /* for each integer of a new label, that of a weight */
} restriction;

/* How the indices of a new leg lie. Any value from 0 keeps only that member of each multiplet. */
enum {
    IN_FULL_ORDER = -1, /* as in the full array: by sector, then multiplet, then member */
    BY_CHARGE = -2      /* and within one charge, in that order */
};

/* Where one member of some multiplets of a sector goes. */
typedef struct member_run {
    int64_t sector; /* of the new leg; -1 if it is left out */
    int64_t start, stride;
} member_run;

typedef struct sector_runs {
    int64_t members;
    int64_t parts; /* 1, or one for each multiplet */
    int64_t first; /* its runs go by member, then part */
} sector_runs;

typedef struct leg_map {
    sector_runs *sectors;
    member_run *runs;
} leg_map;

void leg_map_clear(leg_map *self);
#define SCOPED_LEG_MAP(name) __attribute__((cleanup(leg_map_clear))) leg_map name = {0}

/* The new leg has the old one's name and attributes, and no basis. */
tnio_status expand_leg(const restriction *how, const tnio_leg *leg, int64_t layout, leg_map *map,
                       tnio_leg **out, tnio_error **err);
/* The new index of a member of a sector's multiplet. It must not be left out. */
int64_t expanded_index(const leg_map *map, const tnio_leg *expanded, int64_t sector,
                       int64_t multiplet, int64_t member);

/* ---- expand.c -------------------------------------------------------------------------------- */

/* With a layout for each axis, and all numbers times `factor`. The result has legs of its own and
 * all its blocks, which are computed when they are read. */
tnio_status expand_tensor(const restriction *how, const tnio_tensor *source, const int64_t *layouts,
                          double complex factor, tnio_tensor **out, tnio_error **err);
