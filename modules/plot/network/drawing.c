/* A link bends where a straight one would hide, and a stub points where there is room. */
#include "modules/plot/network/drawing.h"

enum { NUM_DIRECTIONS = 24, DOWN = NUM_DIRECTIONS / 4, WIDE_GAP = NUM_DIRECTIONS / 8 };
static const double TURN = 2 * M_PI / NUM_DIRECTIONS;

/* The directions in which something leaves a vertex, as bits. */
typedef uint32_t compass;

static int nearest_direction(point step) {
    return (int)(lround(carg(step) / TURN) + NUM_DIRECTIONS) % NUM_DIRECTIONS;
}

/* How many directions away the nearest taken one is, up to `most`. */
static int gap_at(compass taken, int direction, int most) {
    int gap = 0;
    while (gap < most && !(taken >> (direction + gap) % NUM_DIRECTIONS & 1) &&
           !(taken >> (direction + NUM_DIRECTIONS - gap) % NUM_DIRECTIONS & 1)) {
        gap++;
    }
    return gap;
}

/* The side of a line that faces up or left, away from the outputs. */
static point upper_side(point along) {
    return creal(I * along) + 1.1 * cimag(I * along) < 0 ? I * along : -I * along;
}

static ink bond_ink(const drawing *self, ink narrowest, int64_t edge) {
    ink which = narrowest;
    for (int i = 1; i < self->pen->num_classes; i++) {
        which += self->graph->dims[edge] >= self->least_dims[i];
    }
    return which;
}

static bool has_weights(const drawing *self, int64_t edge) {
    return tnio_network_weights(self->graph->network, edge, NULL, NULL) != NULL;
}

static svg_phrase edge_tooltip(const drawing *self, const char *noun, int64_t edge) {
    const tnio_network *network = self->graph->network;
    return self->pen->is_large
               ? (svg_phrase){""}
               : svg_format("%s %.100s: dimension %" PRId64 "%s", noun,
                            tnio_network_edge_name(network, edge), self->graph->dims[edge],
                            has_weights(self, edge) ? ", with weights" : "");
}

static void label_dim(const drawing *self, int64_t edge, point middle, bool has_ground) {
    if (self->has_labels) {
        pen_label(self->pen, middle, self->spacing, has_ground,
                  svg_format("%" PRId64, self->graph->dims[edge]).text);
    }
}

/* The dimension stands on the line, or to the `side` of the mark of its weights. */
static tnio_status annotate(const drawing *self, int64_t edge, point middle, point side,
                            tnio_error **err) {
    if (!has_weights(self, edge)) {
        label_dim(self, edge, middle, true);
        return TNIO_OK;
    }
    label_dim(self, edge, middle + 13 * side, false);
    return pen_mark(self->pen, INK_WEIGHTS, &middle, 1, edge_tooltip(self, "edge", edge).text, err);
}

/* ---- Links ----------------------------------------------------------------------------------- */

static int64_t pixel_at(const drawing *self, point place) {
    int64_t x = lround(creal(place));
    int64_t y = lround(cimag(place));
    return in_range(x, WIDTH) && in_range(y, self->height) ? y * WIDTH + x : 0;
}

/* Marks the pixels inside each vertex with its number plus one. */
static void paint_vertices(const drawing *self, int32_t *owners) {
    int reach = (int)fmax(1, 0.7 * self->pen->radius);
    for (int64_t vertex = 0; vertex < self->graph->num_vertices; vertex++) {
        for (int x = -reach; x <= reach; x++) {
            for (int y = -reach; y <= reach; y++) {
                owners[pixel_at(self, self->graph->places[vertex] + x + I * (double)y)] =
                    (int32_t)vertex + 1;
            }
        }
    }
}

static bool passes_a_vertex(const drawing *self, const int32_t *owners, graph_link link) {
    point from = self->graph->places[link.from];
    point step = self->graph->places[link.to] - from;
    double length = cabs(step);
    int margin = (int)fmax(3, self->spacing / 2);
    for (int done = margin; done < length - margin; done++) {
        int64_t owner = owners[pixel_at(self, from + step * (done / length))] - 1;
        if (owner >= 0 && owner != link.from && owner != link.to) {
            return true;
        }
    }
    return false;
}

/* Lane 0 is straight. Odd ones bend to the upper side, and even ones to the other. */
static tnio_status draw_link(const drawing *self, graph_link link, int64_t lane, compass *taken,
                             tnio_error **err) {
    point from = self->graph->places[link.from];
    point to = self->graph->places[link.to];
    double length = cabs(to - from);
    point along = length > 0 ? (to - from) / length : 1;
    point side = upper_side(along);
    /* Longer links bend further, so that one can pass over another. */
    double spacing = fmax(self->spacing, 6);
    double bulge = spacing * (0.66 - 0.26 * fmin(1, spacing / fmax(length, 1))) *
                   fmin(2, sqrt(ceil((double)lane / 2)));
    point lead = along * fmin(bulge, length / 3);
    side *= lane > 0 && lane % 2 == 0 ? -1 : 1;
    point curve[] = {from, lane ? from + lead + bulge * side : to,
                     lane ? to - lead + bulge * side : from, to};
    taken[link.from] |= 1U << nearest_direction(curve[1] - from);
    taken[link.to] |= 1U << nearest_direction(curve[2] - to);
    bool is_spoke = link.to >= self->graph->num_nodes;
    TRY(pen_mark(self->pen, bond_ink(self, lane ? INK_BENT : INK_BOND, link.edge), curve,
                 lane ? 4 : 2, edge_tooltip(self, is_spoke ? "hyperedge" : "edge", link.edge).text,
                 err));
    /* The middle of a wrap-around edge is where another one crosses it. */
    double shift = length > 1.5 * spacing ? 0.2 * spacing : 0;
    return annotate(self, link.edge,
                    (from + to) / 2 + (lane ? 0.75 * bulge * side + shift * along : 0), side, err);
}

static tnio_status draw_links(const drawing *self, compass *taken, tnio_error **err) {
    SCOPED_ARRAY(int32_t, owners);
    TRY_ALLOCATE(owners, WIDTH * self->height, err);
    paint_vertices(self, owners);
    const graph_link *links = self->graph->links;
    for (int64_t i = 0, lane = 0; i < self->graph->num_links; i++) {
        bool repeats =
            i > 0 && links[i].from == links[i - 1].from && links[i].to == links[i - 1].to;
        lane = repeats ? lane + 1 : passes_a_vertex(self, owners, links[i]);
        TRY(draw_link(self, links[i], lane, taken, err));
    }
    return TNIO_OK;
}

/* ---- Stubs ----------------------------------------------------------------------------------- */

/* A direction that is free at every vertex with an output, or -1. */
static int common_direction(const graph *self, const compass *taken) {
    static const int choices[] = {DOWN, DOWN - WIDE_GAP, DOWN + WIDE_GAP, DOWN - 2, DOWN + 2};
    compass all = 0;
    for (int64_t i = 0; i < self->num_stubs; i++) {
        all |= self->stubs[i].kind == STUB_OUTPUT ? taken[self->stubs[i].vertex] : 0;
    }
    for (int64_t i = 0; i < COUNT_OF(choices); i++) {
        if (gap_at(all, choices[i], WIDE_GAP) == WIDE_GAP) {
            return choices[i];
        }
    }
    return -1;
}

/* Away from what leaves the vertex already, or else down. */
static point outward(compass taken) {
    point sum = 0.1 * I;
    for (int i = 0; i < NUM_DIRECTIONS; i++) {
        sum -= taken >> i & 1 ? cexp(I * TURN * i) : 0;
    }
    return sum;
}

/* An edge that leaves the cell on one side comes back on the other. */
static point toward_cell(const graph *self, const graph_stub *stub) {
    const point axes[] = {1, -I, DEPTH_STEP};
    point sum = 0;
    for (int i = 0; i < TNIO_MAX_TRANSLATIONS; i++) {
        sum += stub->step[i] * axes[i % COUNT_OF(axes)];
    }
    point away = self->places[stub->vertex] - self->places[stub->far];
    return (away != 0 ? away / cabs(away) : 0) + (sum != 0 ? 0.3 * sum / cabs(sum) : 0);
}

/* Among every `stride`th direction from `first`, the nearest to `wanted` that has enough room. */
static int choose_direction(compass taken, point wanted, int first, int stride, int room) {
    int best = 0;
    double best_score = -HUGE_VAL;
    for (int i = first; i < first + NUM_DIRECTIONS; i += stride) {
        int direction = i % NUM_DIRECTIONS;
        double score = 3 * gap_at(taken, direction, room) + cos(TURN * i - carg(wanted) + 0.01);
        best = score > best_score ? direction : best;
        best_score = fmax(score, best_score);
    }
    return best;
}

static svg_phrase name_cell(const graph *self, const graph_stub *stub) {
    svg_phrase steps = {""};
    for (int64_t i = 0; i < tnio_network_num_translations(self->network); i++) {
        steps = svg_format("%s%s%d", steps.text, i ? "," : "", stub->step[i]);
    }
    bool is_node = stub->far < self->num_nodes;
    return svg_format("%.100s%s(%s)",
                      is_node ? tnio_network_node_name(self->network, stub->far) : "",
                      is_node ? " " : "", steps.text);
}

static tnio_status draw_cell_stub(const drawing *self, const graph_stub *stub, point along,
                                  tnio_error **err) {
    point from = self->graph->places[stub->vertex];
    point to = from + 0.72 * self->spacing * along;
    svg_phrase far = name_cell(self->graph, stub);
    TRY(pen_mark(self->pen, INK_CELL, (const point[]){from, to}, 2,
                 edge_tooltip(self, "edge", stub->edge).text, err));
    TRY(pen_mark(self->pen, INK_GHOST, &to, 1, svg_format("in another cell: %s", far.text).text,
                 err));
    if (self->has_labels) {
        double away = self->pen->radius / 2 + 8;
        pen_label(self->pen, to + I * (cimag(along) < -0.1 ? -away : away), 0.9 * self->spacing,
                  false, far.text);
    }
    return annotate(self, stub->edge, from + 0.44 * self->spacing * along, upper_side(along), err);
}

static tnio_status draw_stub(const drawing *self, const graph_stub *stub, point along,
                             tnio_error **err) {
    point from = self->graph->places[stub->vertex];
    point reach = fmax(0.42 * self->spacing, 2.1 * self->pen->radius) * along;
    if (stub->kind == STUB_CELL) {
        return draw_cell_stub(self, stub, along, err);
    }
    if (stub->kind == STUB_LOOP) {
        point curve[] = {from, from + (1.6 + I) * reach, from + (1.6 - I) * reach, from};
        TRY(pen_mark(self->pen, bond_ink(self, INK_BOND, stub->edge), curve, 4,
                     edge_tooltip(self, "loop", stub->edge).text, err));
        return annotate(self, stub->edge, from + 1.2 * reach, along, err);
    }
    bool is_output = stub->kind == STUB_OUTPUT;
    svg_phrase tooltip = edge_tooltip(self, is_output ? "output" : "summed leg", stub->edge);
    label_dim(self, stub->edge, from + reach + 8 * along, false);
    TRY(pen_mark(self->pen, is_output ? INK_OUTPUT : INK_SUM, (const point[]){from, from + reach},
                 2, tooltip.text, err));
    point bar[] = {from + (1 + 0.15 * I) * reach, from + (1 - 0.15 * I) * reach};
    return is_output ? TNIO_OK : pen_mark(self->pen, INK_SUM, bar, 2, NULL, err);
}

/* These share the circle evenly with the links, as in the lattice. */
static tnio_status draw_cell_stubs(const drawing *self, compass *taken, tnio_error **err) {
    const graph *all = self->graph;
    for (int64_t first = 0, end = 0; first < all->num_stubs; first = max_i64(end, first + 1)) {
        int64_t vertex = all->stubs[first].vertex;
        for (end = first; end < all->num_stubs && all->stubs[end].vertex == vertex &&
                          all->stubs[end].kind == STUB_CELL;) {
            end++;
        }
        int64_t lines = max_i64(1, end - first + degree_of(all, vertex));
        int stride = NUM_DIRECTIONS % lines == 0 ? NUM_DIRECTIONS / (int)lines : 1;
        int start = taken[vertex] ? __builtin_ctz(taken[vertex]) : 0;
        for (int64_t i = first; i < end; i++) {
            int direction = choose_direction(taken[vertex], toward_cell(all, &all->stubs[i]), start,
                                             stride, WIDE_GAP);
            taken[vertex] |= 1U << direction;
            TRY(draw_stub(self, &all->stubs[i], cexp(I * TURN * direction), err));
        }
    }
    return TNIO_OK;
}

static tnio_status draw_stubs(const drawing *self, compass *taken, tnio_error **err) {
    const graph *all = self->graph;
    TRY(draw_cell_stubs(self, taken, err));
    int common = common_direction(all, taken);
    for (int64_t i = 0; i < all->num_stubs; i++) {
        const graph_stub *stub = &all->stubs[i];
        compass *own = &taken[stub->vertex];
        if (stub->kind == STUB_CELL) {
            continue;
        }
        bool is_loop = stub->kind == STUB_LOOP;
        bool is_second = i > 0 && stub[-1].vertex == stub->vertex && stub[-1].kind == STUB_OUTPUT;
        point wanted =
            common < 0 ? outward(*own) : cexp(I * TURN * common) * (is_loop || is_second ? -1 : 1);
        int direction = choose_direction(*own, wanted, 0, 1, is_loop ? 2 * WIDE_GAP : WIDE_GAP);
        for (int k = is_loop ? -2 : 0; k <= (is_loop ? 2 : 0); k++) {
            *own |= 1U << (direction + NUM_DIRECTIONS + k) % NUM_DIRECTIONS;
        }
        TRY(draw_stub(self, stub, cexp(I * TURN * direction), err));
    }
    return TNIO_OK;
}

/* ---- Vertices -------------------------------------------------------------------------------- */

static svg_phrase node_tooltip(const tnio_network *network, int64_t node) {
    const tnio_tensor *tensor = tnio_network_node(network, node);
    svg_phrase text = svg_format("node %.100s", tnio_network_node_name(network, node));
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        text = svg_format("%s%s%" PRId64, text.text, axis ? " × " : ": ",
                          tnio_leg_dim(tnio_tensor_leg(tensor, axis)));
    }
    return text;
}

static tnio_status draw_vertex(const drawing *self, int64_t vertex, tnio_error **err) {
    const graph *all = self->graph;
    const point *place = &all->places[vertex];
    if (vertex >= all->num_nodes) {
        int64_t edge = all->hub_edges[vertex - all->num_nodes];
        return pen_mark(self->pen, INK_HUB, place, 1, edge_tooltip(self, "hyperedge", edge).text,
                        err);
    }
    if (self->has_labels) {
        pen_label(self->pen, *place, 0.6 * self->spacing, false,
                  tnio_network_node_name(all->network, vertex));
    }
    return pen_mark(self->pen, INK_NODE, place, 1,
                    self->pen->is_large ? NULL : node_tooltip(all->network, vertex).text, err);
}

tnio_status draw_graph(const drawing *self, tnio_error **err) {
    SCOPED_ARRAY(compass, taken);
    TRY_ALLOCATE(taken, self->graph->num_vertices, err);
    TRY(draw_links(self, taken, err));
    TRY(draw_stubs(self, taken, err));
    for (int64_t vertex = 0; vertex < self->graph->num_vertices; vertex++) {
        TRY(draw_vertex(self, vertex, err));
    }
    return TNIO_OK;
}
