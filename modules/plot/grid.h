/* A tensor seen as a block-diagonal matrix: some legs make the rows, and the others the columns.
 * Both are grouped by the sector that passes between them. Places count elements, in doubles, as
 * the dense matrix may be far larger than any integer. */
#ifndef TNIO_PLOT_GRID_H
#define TNIO_PLOT_GRID_H

#include "modules/plot/objects.h"

typedef struct matrix_span {
    double start, length;
} matrix_span;

typedef struct matrix_group {
    const int64_t *sector;
    matrix_span span;
} matrix_group;

typedef struct matrix_side {
    buffer axes;         /* of int64_t */
    buffer groups;       /* of matrix_group, in ascending order */
    buffer lines;        /* what the groups' sectors point into */
    matrix_span *blocks; /* where each stored block lies */
    double length;
    bool is_partial; /* too large to list, so it has only what the stored blocks touch */
} matrix_side;

typedef struct matrix {
    matrix_side rows, columns;
} matrix;

/* `self` starts zeroed, and is to be cleared even after a failure. */
tnio_status matrix_arrange(matrix *self, const tnio_tensor *tensor, tnio_error **err);
void matrix_clear(matrix *self);

#endif
