/* Gives the vertices of a graph their places, the same ones each time. */
#pragma once

#include <math.h>

#include "modules/plot/network/graph.h"

/* A step along a third axis, seen at a slant. */
#define DEPTH_STEP (0.37 - 0.23 * I)

/* A connected part of a graph. The two arrays for searching have room for the whole graph. */
typedef struct piece {
    const int64_t *vertices;
    int64_t count;
    int64_t *queue, *depths;
} piece;

typedef struct bounds {
    point corner, size;
} bounds;

static inline double squared_length(point step) {
    return creal(step) * creal(step) + cimag(step) * cimag(step);
}

/* Point `index` of a spiral that fills a disc evenly, with about 1 between its points. */
static inline point spiral(int64_t index) {
    return 0.6 * sqrt((double)index) * cexp(2.39996 * I * (double)index);
}

/* layout.c */
/* From the wiring alone, with links about 1 long. */
tnio_status lay_out(graph *self, tnio_job *job, tnio_error **err);
/* Of `count` places, or with `chosen` of those that it lists. */
bounds bounds_of(const point *places, const int64_t *chosen, int64_t count);
/* The usual distance from one of these to the nearest other place, or 0 if there is none. */
double spacing_of(const point *places, const int64_t *chosen, int64_t count);
/* Fills the piece's queue and depths from one vertex, and returns a farthest one. */
int64_t search_piece(const graph *self, piece part, int64_t start);

/* stress.c: makes distances in the plane follow those in the graph. */
tnio_status lay_out_by_stress(graph *self, piece part, tnio_job *job, tnio_error **err);

/* positions.c */
/* From the attribute "positions". `*placed` is the number of nodes that it places, or 0 if too few
 * are apart to go by them. */
tnio_status use_positions(graph *self, int64_t *placed, tnio_error **err);
