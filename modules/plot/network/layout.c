/* Lattices, paths and trees have layouts of their own. The pieces of a graph stand in rows. */
#include "modules/plot/network/layout.h"

enum { SPACING_SAMPLES = 128, LONGEST_ROW = 24, MOST_LEAVES_IN_A_ROW = 64, PIECE_GAP = 2 };

bounds bounds_of(const point *places, const int64_t *chosen, int64_t count) {
    double left = HUGE_VAL, top = HUGE_VAL, right = -HUGE_VAL, bottom = -HUGE_VAL;
    for (int64_t i = 0; i < count; i++) {
        point place = places[chosen ? chosen[i] : i];
        left = fmin(left, creal(place));
        right = fmax(right, creal(place));
        top = fmin(top, cimag(place));
        bottom = fmax(bottom, cimag(place));
    }
    return (bounds){left + I * top, right - left + I * (bottom - top)};
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double spacing_of(const point *places, const int64_t *chosen, int64_t count) {
    double nearest[SPACING_SAMPLES];
    int64_t samples = min_i64(count, SPACING_SAMPLES);
    for (int64_t i = 0; i < samples; i++) {
        int64_t own = i * count / samples;
        point place = places[chosen ? chosen[own] : own];
        nearest[i] = HUGE_VAL;
        for (int64_t k = 0; k < count; k++) {
            point step = places[chosen ? chosen[k] : k] - place;
            double distance = squared_length(step);
            nearest[i] = step != 0 && distance < nearest[i] ? distance : nearest[i];
        }
    }
    qsort(nearest, (size_t)samples, sizeof *nearest, ascending);
    return samples > 0 && isfinite(nearest[samples / 4]) ? sqrt(nearest[samples / 4]) : 0;
}

/* ---- Lattices -------------------------------------------------------------------------------- */

/* Whether the vertices, row after row, form a box of this shape, which may be periodic. */
static bool is_lattice(const graph *self, const int64_t shape[3]) {
    for (int64_t vertex = 0; vertex < self->num_vertices; vertex++) {
        int64_t unexplained = degree_of(self, vertex);
        for (int64_t axis = 0, stride = 1; axis < 3; stride *= shape[axis++]) {
            int64_t at = vertex / stride % shape[axis];
            int64_t missing = (at > 0) + (at < shape[axis] - 1);
            for (int64_t k = self->starts[vertex]; k < self->starts[vertex + 1]; k++) {
                int64_t step = (self->neighbours[k] - vertex) / stride;
                if (self->neighbours[k] == vertex + step * stride &&
                    in_range(at + step, shape[axis])) {
                    missing -= llabs(step) == 1;
                    unexplained -= llabs(step) == 1 || llabs(step) == shape[axis] - 1;
                }
            }
            if (missing > 0) {
                return false;
            }
        }
        if (unexplained > 0) {
            return false;
        }
    }
    return true;
}

/* No distances in a plane follow those on a torus, but the order of the nodes shows where to cut
 * it. The strides of a lattice are neighbours of its first vertex. */
static bool lay_out_lattice(graph *self) {
    int64_t count = self->num_vertices;
    int64_t degree = degree_of(self, 0);
    for (int64_t k = degree; degree <= 6 && k > 0; k--) {
        for (int64_t i = 1; i < k; i++) {
            int64_t row = self->neighbours[i];
            int64_t layer = k == degree ? count : self->neighbours[k];
            if (layer % row != 0 || count % layer != 0 ||
                !is_lattice(self, (const int64_t[]){row, layer / row, count / layer})) {
                continue;
            }
            bool is_tall = layer / row > row && layer / row > 8;
            for (int64_t vertex = 0; vertex < count; vertex++) {
                lldiv_t depth = lldiv(vertex, layer);
                lldiv_t at = lldiv(depth.rem, row);
                self->places[vertex] = (double)at.rem * (is_tall ? I : 1) +
                                       (double)at.quot * (is_tall ? 1 : I) +
                                       (double)depth.quot * DEPTH_STEP;
            }
            return true;
        }
    }
    return false;
}

/* ---- Trees ----------------------------------------------------------------------------------- */

/* After a search from one end. A long path winds to and fro. */
static void lay_out_path(graph *self, piece part) {
    int64_t width = max_i64(LONGEST_ROW, (int64_t)sqrt(3 * (double)part.count));
    for (int64_t i = 0; i < part.count; i++) {
        lldiv_t at = lldiv(i, width);
        self->places[part.queue[i]] =
            (double)(at.quot % 2 ? width - 1 - at.rem : at.rem) + 2 * I * (double)at.quot;
    }
}

/* After a search, the neighbour that is nearer to its start. */
static int64_t parent_of(const graph *self, piece part, int64_t vertex) {
    const int64_t *next = self->neighbours + self->starts[vertex];
    while (part.depths[*next] >= part.depths[vertex]) {
        next++;
    }
    return *next;
}

/* After a search from the root. Each vertex stands over the middle of its leaves, or in a large
 * tree inside them. `leaves` is zero for the piece. */
static void lay_out_tree(graph *self, piece part, double *leaves) {
    for (int64_t i = part.count - 1; i > 0; i--) {
        leaves[part.queue[i]] = fmax(1, leaves[part.queue[i]]);
        leaves[parent_of(self, part, part.queue[i])] += leaves[part.queue[i]];
    }
    double width = leaves[part.queue[0]];
    double height = (double)part.depths[part.queue[part.count - 1]];
    bool is_round = width > MOST_LEAVES_IN_A_ROW || (height == 1 && width > 2);
    double level = fmax(1, width / (is_round ? 2 * M_PI : 2.5) / height);
    self->places[part.queue[0]] = width / 2;
    for (int64_t i = 0; i < part.count; i++) {
        int64_t vertex = part.queue[i];
        double middle = creal(self->places[vertex]);
        double left = middle - leaves[vertex] / 2;
        for (int64_t k = self->starts[vertex]; k < self->starts[vertex + 1]; k++) {
            int64_t child = self->neighbours[k];
            if (part.depths[child] > part.depths[vertex]) {
                self->places[child] = left + leaves[child] / 2;
                left += leaves[child];
            }
        }
        double depth = level * (double)part.depths[vertex];
        self->places[vertex] =
            is_round ? depth * cexp(2 * M_PI * I * middle / width) : middle + I * depth;
    }
}

static tnio_status lay_out_piece(graph *self, piece part, double *leaves, tnio_job *job,
                                 tnio_error **err) {
    int64_t ends = 0;
    for (int64_t i = 0; i < part.count; i++) {
        ends += degree_of(self, part.vertices[i]);
    }
    if (ends != 2 * (part.count - 1)) {
        return lay_out_by_stress(self, part, job, err);
    }
    int64_t first = search_piece(self, part, part.vertices[0]);
    int64_t last = search_piece(self, part, first);
    int64_t diameter = part.depths[last];
    if (diameter == part.count - 1) {
        search_piece(self, part, min_i64(first, last));
        lay_out_path(self, part);
        return TNIO_OK;
    }
    /* A comb, unlike a balanced tree, has no root to hang from. */
    if ((double)diameter > 2.5 * log2((double)part.count)) {
        return lay_out_by_stress(self, part, job, err);
    }
    int64_t root = last;
    for (int64_t i = 0; i < diameter / 2; i++) {
        root = parent_of(self, part, root);
    }
    search_piece(self, part, root);
    lay_out_tree(self, part, leaves);
    return TNIO_OK;
}

/* ---- Pieces ---------------------------------------------------------------------------------- */

/* The pieces follow each other in `order`, and each starts with its one vertex of depth 0. */
static piece next_piece(const graph *self, const int64_t *order, const int64_t *depths,
                        int64_t start) {
    piece part = {.vertices = order + start, .count = 1};
    while (start + part.count < self->num_vertices && depths[order[start + part.count]] > 0) {
        part.count++;
    }
    return part;
}

static void pack(graph *self, const int64_t *order, const int64_t *depths, double width) {
    double x = 0, y = 0, bottom = 0;
    for (int64_t start = 0; start < self->num_vertices;) {
        piece part = next_piece(self, order, depths, start);
        bounds box = bounds_of(self->places, part.vertices, part.count);
        if (x > 0 && x + creal(box.size) > width) {
            x = 0;
            y = bottom + PIECE_GAP;
        }
        for (int64_t i = 0; i < part.count; i++) {
            self->places[part.vertices[i]] += x + I * y - box.corner;
        }
        x += creal(box.size) + PIECE_GAP;
        bottom = fmax(bottom, y + cimag(box.size));
        start += part.count;
    }
}

tnio_status lay_out(graph *self, tnio_job *job, tnio_error **err) {
    int64_t count = self->num_vertices;
    if (lay_out_lattice(self)) {
        return TNIO_OK;
    }
    SCOPED_ARRAY(int64_t, order);
    SCOPED_ARRAY(int64_t, depths);
    SCOPED_ARRAY(int64_t, scratch);
    SCOPED_ARRAY(double, leaves);
    TRY_ALLOCATE(order, count, err);
    TRY_ALLOCATE(depths, count, err);
    TRY_ALLOCATE(scratch, 2 * count, err);
    TRY_ALLOCATE(leaves, count, err);
    memset(depths, -1, (size_t)count * sizeof *depths);
    double area = 0;
    for (int64_t vertex = 0, done = 0; vertex < count; vertex++) {
        if (depths[vertex] < 0) {
            order[done] = vertex;
            piece part = {order + done, graph_search(self, order + done, 1, depths), scratch,
                          scratch + count};
            TRY(lay_out_piece(self, part, leaves, job, err));
            point size = bounds_of(self->places, part.vertices, part.count).size;
            area += (creal(size) + PIECE_GAP) * (cimag(size) + PIECE_GAP);
            done += part.count;
        }
    }
    pack(self, order, depths, sqrt(2 * area));
    return TNIO_OK;
}
