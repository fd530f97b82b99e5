/* Where a tensor's blocks lie in its picture: some legs make the rows, and the others the columns.
 * Both are grouped by the sector that passes between them. Places count elements, in doubles, as
 * the dense tensor may have more than fit an integer. */
#pragma once

#include "modules/plot/objects.h"

typedef struct grid_span {
    double start, length;
} grid_span;

typedef struct grid_group {
    const int64_t *sector;
    grid_span span;
} grid_group;

typedef struct grid_side {
    buffer axes;       /* of int64_t */
    buffer groups;     /* of grid_group, in ascending order */
    buffer lines;      /* what the groups' sectors point into */
    grid_span *blocks; /* where each stored block lies */
    double length;
    bool is_partial; /* too large to list, so it has only what the stored blocks touch */
} grid_side;

typedef struct grid {
    grid_side rows, columns;
} grid;

/* `self` starts zeroed, and is to be cleared even after a failure. */
tnio_status grid_arrange(grid *self, const tnio_tensor *tensor, tnio_error **err);
void grid_clear(grid *self);
