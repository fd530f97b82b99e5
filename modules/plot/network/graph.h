/* A network as the points and lines of a drawing. */
#pragma once

#include <complex.h>

#include "modules/plot/objects.h"

/* x + iy, with y down. */
typedef double complex point;

/* A line between two vertices, for all or a part of an edge. */
typedef struct graph_link {
    int64_t from, to, edge;
} graph_link;

typedef enum stub_kind { STUB_CELL, STUB_LOOP, STUB_OUTPUT, STUB_SUM } stub_kind;

/* What hangs from one vertex. One into another cell leads to `far`, which is `step` cells away. */
typedef struct graph_stub {
    stub_kind kind;
    int64_t vertex, edge, far;
    int32_t step[TNIO_MAX_TRANSLATIONS];
} graph_stub;

/* Its vertices are the nodes, and then a hub for each hyperedge. */
typedef struct graph {
    const tnio_network *network;
    int64_t num_nodes, num_vertices, num_links, num_stubs;
    graph_link *links; /* with from < to, and sorted by these */
    graph_stub *stubs; /* sorted by vertex, and then by kind */
    int64_t *hub_edges;
    int64_t *dims;                /* of each edge, at its widest end */
    int64_t *starts, *neighbours; /* those of vertex v start at starts[v], and are distinct */
    point *places;
} graph;

tnio_status graph_build(const tnio_network *network, graph *out, tnio_error **err);
void graph_clear(graph *self);
#define SCOPED_GRAPH(name) __attribute__((cleanup(graph_clear))) graph name = {0}

static inline int64_t degree_of(const graph *self, int64_t vertex) {
    return self->starts[vertex + 1] - self->starts[vertex];
}

/* Breadth first from the `count` vertices in `queue`, through those whose depth is -1. It gives
 * them their depths, and returns the queue's new length. */
int64_t graph_search(const graph *self, int64_t *queue, int64_t count, int64_t *depths);

/* A connected part of a graph. The two arrays for searching have room for the whole graph. */
typedef struct piece {
    const int64_t *vertices;
    int64_t count;
    int64_t *queue, *depths;
} piece;

/* Fills the piece's queue and depths from one vertex, and returns a farthest one. */
int64_t search_piece(const graph *self, piece part, int64_t start);
