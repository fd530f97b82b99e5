/* The marks of a network's picture. In a small one each is an element with a tooltip. In a large
 * one those of an ink share one path, which bounds its size. */
#pragma once

#include "modules/plot/network/graph.h"

enum { NUM_BOND_INKS = 6 };
/* Later inks lie over earlier ones. */
typedef enum ink {
    INK_BENT, /* a paler INK_BOND, so that a lattice shows through its wrap-around edges */
    INK_BOND = INK_BENT + NUM_BOND_INKS, /* and one more for each wider class of bonds */
    INK_CELL = INK_BOND + NUM_BOND_INKS,
    INK_SUM,
    INK_OUTPUT,
    INK_WEIGHTS,
    INK_HUB,
    INK_GHOST,
    INK_NODE,
    NUM_INKS
} ink;

typedef struct pen {
    double radius; /* of a node, which the widths of lines follow */
    bool is_large;
    int num_classes;  /* of bonds */
    tnio_value *seen; /* the marks of a large picture */
    int64_t counts[NUM_INKS];
    bool is_full;
    buffer layers[NUM_INKS], labels;
} pen;

void pen_clear(pen *self);
#define SCOPED_PEN(name) __attribute__((cleanup(pen_clear))) pen name = {0}

/* One point is a dot, two are a line and four a cubic curve. `tooltip` may be NULL. */
tnio_status pen_mark(pen *self, ink which, const point *points, int count, const char *tooltip,
                     tnio_error **err);
/* Small text over all marks. With `has_ground` it hides the line below it. */
void pen_label(pen *self, point middle, double room, bool has_ground, const char *text);
/* Appends all that was drawn. */
void pen_finish(const pen *self, buffer *svg);
/* A sample of an ink for the legend. */
void pen_sample(const pen *self, ink which, point middle, buffer *svg);
