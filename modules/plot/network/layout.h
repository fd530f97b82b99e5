/* Gives the vertices of a graph their places, the same ones each time. */
#pragma once

#include <math.h>

#include "modules/plot/network/graph.h"

/* A step along a third axis, seen at a slant. */
#define DEPTH_STEP (0.37 - 0.23 * I)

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

/* stress.c: makes distances in the plane follow those in the graph. */
tnio_status lay_out_by_stress(graph *self, piece part, tnio_job *job, tnio_error **err);

/* positions.c */
/* From the attribute "positions". `*placed` is the number of nodes that it places, or 0 if too few
 * are apart to go by them. */
tnio_status use_positions(graph *self, int64_t *placed, tnio_error **err);
