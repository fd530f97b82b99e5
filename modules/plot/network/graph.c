#include "modules/plot/network/graph.h"

void graph_clear(graph *self) {
    free(self->links);
    free(self->stubs);
    free(self->hub_edges);
    free(self->dims);
    free(self->starts);
    free(self->neighbours);
    free(self->places);
}

static int64_t edge_dim(const tnio_network *network, int64_t edge) {
    int64_t count = 0;
    int64_t dim = 0;
    const tnio_end *ends = tnio_network_ends(network, edge, &count);
    for (int64_t i = 0; i < count; i++) {
        const tnio_tensor *node = tnio_network_node(network, ends[i].node);
        dim = max_i64(dim, tnio_leg_dim(tnio_tensor_leg(node, ends[i].axis)));
    }
    return dim;
}

static int64_t offset_of(const tnio_network *network, tnio_end end, int64_t translation) {
    return tnio_network_node_offsets(
        network, end.node)[end.axis * tnio_network_num_translations(network) + translation];
}

static void add_stub(graph *self, stub_kind kind, int64_t vertex, int64_t edge) {
    self->stubs[self->num_stubs++] = (graph_stub){.kind = kind, .vertex = vertex, .edge = edge};
}

/* Joins the vertex `from`, which lies in the cell of the end `home`, to the end `to`. */
static void join(graph *self, int64_t edge, int64_t from, tnio_end home, tnio_end to) {
    graph_stub there = {.kind = STUB_CELL, .vertex = from, .edge = edge, .far = to.node};
    graph_stub back = {.kind = STUB_CELL, .vertex = to.node, .edge = edge, .far = from};
    bool leaves_cell = false;
    for (int64_t i = 0; i < tnio_network_num_translations(self->network); i++) {
        there.step[i] =
            (int32_t)(offset_of(self->network, to, i) - offset_of(self->network, home, i));
        back.step[i] = -there.step[i];
        leaves_cell |= there.step[i] != 0;
    }
    if (leaves_cell) {
        self->stubs[self->num_stubs++] = there;
        self->stubs[self->num_stubs++] = back;
    } else if (from == to.node) {
        add_stub(self, STUB_LOOP, from, edge);
    } else {
        self->links[self->num_links++] =
            (graph_link){min_i64(from, to.node), max_i64(from, to.node), edge};
    }
}

static void add_edge(graph *self, int64_t edge) {
    int64_t count = 0;
    const tnio_end *ends = tnio_network_ends(self->network, edge, &count);
    bool is_output = tnio_network_is_output(self->network, edge);
    if (count == 1) {
        add_stub(self, is_output ? STUB_OUTPUT : STUB_SUM, ends[0].node, edge);
    } else if (count == 2 && !is_output) {
        join(self, edge, ends[0].node, ends[0], ends[1]);
    } else if (count > 0) {
        int64_t hub = self->num_vertices++;
        self->hub_edges[hub - self->num_nodes] = edge;
        for (int64_t i = 0; i < count; i++) {
            join(self, edge, hub, ends[0], ends[i]);
        }
        if (is_output) {
            add_stub(self, STUB_OUTPUT, hub, edge);
        }
    }
}

static int compare_links(const void *a, const void *b) {
    const graph_link *x = a;
    const graph_link *y = b;
    return compare_integers((const int64_t[]){x->from, x->to, x->edge},
                            (const int64_t[]){y->from, y->to, y->edge}, 3);
}

static int compare_stubs(const void *a, const void *b) {
    const graph_stub *x = a;
    const graph_stub *y = b;
    int order = compare_integers((const int64_t[]){x->vertex, x->kind, x->edge, x->far},
                                 (const int64_t[]){y->vertex, y->kind, y->edge, y->far}, 4);
    for (int i = 0; order == 0 && i < TNIO_MAX_TRANSLATIONS; i++) {
        order = y->step[i] - x->step[i];
    }
    return order;
}

static bool repeats(const graph *self, int64_t index) {
    const graph_link *link = &self->links[index];
    return index > 0 && link[-1].from == link->from && link[-1].to == link->to;
}

static tnio_status list_neighbours(graph *self, tnio_error **err) {
    TRY_ALLOCATE(self->starts, self->num_vertices + 1, err);
    TRY_ALLOCATE(self->neighbours, 2 * self->num_links, err);
    for (int64_t i = 0; i < self->num_links; i++) {
        self->starts[self->links[i].from] += !repeats(self, i);
        self->starts[self->links[i].to] += !repeats(self, i);
    }
    for (int64_t i = 0; i < self->num_vertices; i++) {
        self->starts[i + 1] += self->starts[i];
    }
    /* Each list fills from its end, which leaves it ascending and `starts` at its start. */
    for (int64_t i = self->num_links - 1; i >= 0; i--) {
        if (!repeats(self, i)) {
            self->neighbours[--self->starts[self->links[i].from]] = self->links[i].to;
            self->neighbours[--self->starts[self->links[i].to]] = self->links[i].from;
        }
    }
    return TNIO_OK;
}

tnio_status graph_build(const tnio_network *network, graph *out, tnio_error **err) {
    int64_t nodes = tnio_network_num_nodes(network);
    int64_t edges = tnio_network_num_edges(network);
    int64_t ends = 0;
    for (int64_t i = 0; i < nodes; i++) {
        ends += tnio_tensor_rank(tnio_network_node(network, i));
    }
    *out = (graph){.network = network, .num_nodes = nodes, .num_vertices = nodes};
    TRY_ALLOCATE(out->links, ends, err);
    TRY_ALLOCATE(out->stubs, 2 * ends, err);
    TRY_ALLOCATE(out->hub_edges, edges, err);
    TRY_ALLOCATE(out->dims, edges, err);
    for (int64_t i = 0; i < edges; i++) {
        out->dims[i] = edge_dim(network, i);
        add_edge(out, i);
    }
    qsort(out->links, (size_t)out->num_links, sizeof *out->links, compare_links);
    qsort(out->stubs, (size_t)out->num_stubs, sizeof *out->stubs, compare_stubs);
    TRY_ALLOCATE(out->places, out->num_vertices, err);
    return list_neighbours(out, err);
}

int64_t graph_search(const graph *self, int64_t *queue, int64_t count, int64_t *depths) {
    for (int64_t i = 0; i < count; i++) {
        depths[queue[i]] = 0;
    }
    for (int64_t i = 0; i < count; i++) {
        for (int64_t k = self->starts[queue[i]]; k < self->starts[queue[i] + 1]; k++) {
            if (depths[self->neighbours[k]] < 0) {
                depths[self->neighbours[k]] = depths[queue[i]] + 1;
                queue[count++] = self->neighbours[k];
            }
        }
    }
    return count;
}

int64_t search_piece(const graph *self, piece part, int64_t start) {
    for (int64_t i = 0; i < part.count; i++) {
        part.depths[part.vertices[i]] = -1;
    }
    part.queue[0] = start;
    return part.queue[graph_search(self, part.queue, 1, part.depths) - 1];
}
