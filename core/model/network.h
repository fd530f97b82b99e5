/* Named tensors, and the edges that join their legs. */
#pragma once

#include "core/model/chain.h"

typedef struct node_entry {
    tnio_tensor *tensor;
    int64_t first_leg; /* among the legs of all nodes */
} node_entry;

typedef struct edge_entry {
    buffer ends; /* tnio_end, ascending */
    bool is_output;
    tnio_tensor *weights;
    double exponents[2];
} edge_entry;

struct tnio_network {
    references references;
    tnio_symmetry *symmetry;
    int64_t num_translations;
    buffer nodes, edges, outputs;
    buffer leg_edges, leg_offsets;     /* for each leg: its edge, and one integer per translation */
    tnio_value node_names, edge_names; /* maps from a name to its number, in that order */
    double prefactor[2];
    int64_t prefactor_exponent;
    tnio_value attributes;
};

static inline node_entry *network_node(const tnio_network *self, int64_t index) {
    return (node_entry *)self->nodes.data + index;
}

static inline edge_entry *network_edge(const tnio_network *self, int64_t index) {
    return (edge_entry *)self->edges.data + index;
}

static inline int64_t edge_num_ends(const edge_entry *self) {
    return BUFFER_COUNT(&self->ends, tnio_end);
}

static inline tnio_end edge_end(const edge_entry *self, int64_t which) {
    return ((const tnio_end *)self->ends.data)[which];
}

static inline tnio_leg *network_leg(const tnio_network *self, tnio_end at) {
    return network_node(self, at.node)->tensor->pattern->legs[at.axis];
}

/* The power of its weights that its two nodes do not hold yet. */
static inline double edge_missing_exponent(const edge_entry *self) {
    return 1 - (self->exponents[0] + self->exponents[1]);
}

/* TNIO_ERR_ARGUMENT unless each edge has as many ends as the symmetry allows. */
tnio_status network_check_wiring(const tnio_network *self, tnio_error **err);
/* For each sector of `a`, the sector of `b` that has the opposite charge, or -1. It fails if a
 * charge repeats on either leg, or has two dimensions. */
tnio_status match_sectors(const tnio_leg *a, const tnio_leg *b, int64_t **out, tnio_error **err);
