/* The places that a file gives. Some may be missing, equal, enormous or no numbers at all. */
#include "modules/plot/network/layout.h"

static bool read_position(const tnio_value *position, point *out) {
    static const point axes[] = {1, -I, DEPTH_STEP};
    int32_t type = tnio_value_type(position);
    int64_t count = type == TNIO_LIST ? tnio_value_count(position) : 1;
    *out = 0;
    for (int64_t i = 0; i < min_i64(count, COUNT_OF(axes)); i++) {
        const tnio_value *number = type == TNIO_LIST ? tnio_value_at(position, i) : position;
        int32_t own = tnio_value_type(number);
        if ((own != TNIO_INT && own != TNIO_UINT && own != TNIO_FLOAT) ||
            !isfinite(tnio_value_float(number))) {
            return false;
        }
        /* A quarter of each cannot overflow in the sum. */
        *out += tnio_value_float(number) / 4 * axes[i];
    }
    return count >= 1 && count <= COUNT_OF(axes);
}

/* Scales the places to a spacing of 1. False if they are all one, or a few lie so far off that the
 * others would look like one. */
static bool normalise(graph *self, const int64_t *placed, int64_t count) {
    bounds box = bounds_of(self->places, placed, count);
    double extent = fmax(creal(box.size), cimag(box.size));
    for (int64_t i = 0; i < count; i++) {
        self->places[placed[i]] = extent > 0 ? (self->places[placed[i]] - box.corner) / extent : 0;
    }
    double spacing = count == 1 ? 1 : spacing_of(self->places, placed, count);
    if (spacing * 100 * (double)count < 1) {
        return false;
    }
    for (int64_t i = 0; i < count; i++) {
        self->places[placed[i]] /= spacing;
    }
    return true;
}

/* A vertex without a place goes amid its neighbours that the search found before it. */
static void place_between(graph *self, const int64_t *depths, int64_t vertex) {
    point sum = 0;
    double count = 0;
    for (int64_t k = self->starts[vertex]; k < self->starts[vertex + 1]; k++) {
        if (depths[self->neighbours[k]] < depths[vertex]) {
            sum += self->places[self->neighbours[k]];
            count++;
        }
    }
    self->places[vertex] = sum / count + (count == 1 ? 0.5 - 0.5 * I : 0);
}

/* Those that no place leads to stand in rows below the others. */
static void place_strays(graph *self, const int64_t *depths, bounds box) {
    int64_t width = (int64_t)fmax(creal(box.size) + 1, sqrt((double)self->num_vertices));
    for (int64_t vertex = 0, count = 0; vertex < self->num_vertices; vertex++) {
        if (depths[vertex] < 0) {
            lldiv_t at = lldiv(count++, width);
            self->places[vertex] =
                box.corner + (double)at.rem + I * (cimag(box.size) + 2 + (double)at.quot);
        }
    }
}

/* Vertices at one place, such as those of a bra and its ket, move apart. */
static tnio_status separate(graph *self, tnio_error **err) {
    SCOPED(value, crowds);
    TRY(tnio_value_new(&crowds, err));
    for (int64_t vertex = 0; vertex < self->num_vertices; vertex++) {
        point *place = &self->places[vertex];
        char key[48];
        (void)snprintf(key, sizeof key, "%lld %lld", llround(16 * creal(*place)),
                       llround(16 * cimag(*place)));
        int64_t before = int_member(crowds, key);
        TRY(put_int(crowds, key, before + 1, err));
        *place += DEPTH_STEP * spiral(before) / spiral(1);
    }
    return TNIO_OK;
}

tnio_status use_positions(graph *self, int64_t *placed, tnio_error **err) {
    const tnio_value *positions =
        tnio_value_get(tnio_network_attributes(self->network), "positions");
    SCOPED_ARRAY(int64_t, queue);
    SCOPED_ARRAY(int64_t, depths);
    TRY_ALLOCATE(queue, self->num_vertices, err);
    TRY_ALLOCATE(depths, self->num_vertices, err);
    memset(depths, -1, (size_t)self->num_vertices * sizeof *depths);
    int64_t count = 0;
    for (int64_t node = 0; node < self->num_nodes; node++) {
        const char *name = tnio_network_node_name(self->network, node);
        if (read_position(tnio_value_get(positions, name), &self->places[node])) {
            queue[count++] = node;
        }
    }
    bool is_usable = 2 * count >= self->num_nodes && normalise(self, queue, count);
    *placed = is_usable ? count : 0;
    if (!is_usable) {
        return TNIO_OK;
    }
    int64_t reached = graph_search(self, queue, count, depths);
    for (int64_t i = count; i < reached; i++) {
        place_between(self, depths, queue[i]);
    }
    place_strays(self, depths, bounds_of(self->places, queue, reached));
    return separate(self, err);
}
