/* Draws a graph whose places are in pixels. */
#pragma once

#include "modules/plot/network/layout.h"
#include "modules/plot/network/pen.h"

typedef struct drawing {
    const graph *graph;
    pen *pen;
    double spacing; /* between neighbours */
    int height;     /* of the sheet, above its legend */
    bool has_labels, is_coarse;
    int64_t least_dims[NUM_BOND_INKS], most_dims[NUM_BOND_INKS]; /* of each class of bonds */
} drawing;

tnio_status draw_graph(const drawing *self, tnio_error **err);
