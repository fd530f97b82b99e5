#include "core/operations/diff_network.h"

#include "core/description/description.h"

enum { MOST_NAMES_SHOWN = 5 };

/* `own` and `other` map names to numbers. Returns how many only `own` has. */
static int64_t list_unshared(const tnio_value *own, const tnio_value *other, buffer *out) {
    int64_t count = 0;
    for (int64_t i = 0; i < tnio_value_count(own); i++) {
        if (!tnio_value_get(other, tnio_value_key(own, i)) && count++ < MOST_NAMES_SHOWN) {
            buffer_printf(out, "%s\"%.100s\"", count > 1 ? ", " : "", tnio_value_key(own, i));
        }
    }
    if (count > MOST_NAMES_SHOWN) {
        buffer_printf(out, " and %" PRId64 " more", count - MOST_NAMES_SHOWN);
    }
    buffer_append_text(out, count ? "" : "none");
    return count;
}

/* Reports `what` below the object, and leaves the place as it was. */
static tnio_status report_texts(comparison *self, const char *what, const buffer *first,
                                const buffer *second, tnio_error **err) {
    int64_t length = self->place.size;
    TRY_MEMORY(!first->failed && !second->failed, err);
    buffer_printf(&self->place, ", %s", what);
    TRY(report_difference(self, buffer_text(first), buffer_text(second), err));
    buffer_truncate(&self->place, length);
    return TNIO_OK;
}

static tnio_status compare_name_sets(comparison *self, const char *what, const tnio_value *a,
                                     const tnio_value *b, tnio_error **err) {
    SCOPED_BUFFER(first);
    SCOPED_BUFFER(second);
    bool differ = list_unshared(a, b, &first) + list_unshared(b, a, &second) > 0;
    return differ ? report_texts(self, what, &first, &second, err) : TNIO_OK;
}

/* Names the first two shared names that have changed places. */
static tnio_status compare_orders(comparison *self, const char *what, const tnio_value *a,
                                  const tnio_value *b, tnio_error **err) {
    const char *before = NULL;
    for (int64_t i = 0; i < tnio_value_count(a); i++) {
        const char *name = tnio_value_key(a, i);
        if (!tnio_value_get(b, name)) {
            continue;
        }
        if (before && int_member(b, name) < int_member(b, before)) {
            SCOPED_BUFFER(first);
            SCOPED_BUFFER(second);
            buffer_printf(&first, "\"%.100s\" before \"%.100s\"", before, name);
            buffer_printf(&second, "\"%.100s\" before \"%.100s\"", name, before);
            return report_texts(self, what, &first, &second, err);
        }
        before = name;
    }
    return TNIO_OK;
}

static tnio_status name_outputs(const tnio_network *network, tnio_value **out, tnio_error **err) {
    TRY(tnio_value_new(out, err));
    for (int64_t i = 0; i < tnio_network_num_outputs(network); i++) {
        TRY(put_int(*out, tnio_network_edge_name(network, tnio_network_outputs(network)[i]), i,
                    err));
    }
    return TNIO_OK;
}

static tnio_status compare_names(comparison *self, const tnio_network *a, const tnio_network *b,
                                 tnio_error **err) {
    SCOPED(value, first);
    SCOPED(value, second);
    TRY(name_outputs(a, &first, err));
    TRY(name_outputs(b, &second, err));
    TRY(compare_name_sets(self, "nodes that the other lacks", &a->node_names, &b->node_names, err));
    TRY(compare_name_sets(self, "edges that the other lacks", &a->edge_names, &b->edge_names, err));
    TRY(compare_name_sets(self, "outputs that the other lacks", first, second, err));
    TRY(compare_orders(self, "order of outputs", first, second, err));
    int64_t count = self->count;
    TRY(compare_orders(self, "order of nodes", &a->node_names, &b->node_names, err));
    /* Edges are mostly numbered as their nodes come, so their order would say the same again. */
    return self->count > count
               ? TNIO_OK
               : compare_orders(self, "order of edges", &a->edge_names, &b->edge_names, err);
}

/* Moves a node's wiring into the entries of its legs, with the edges by name. */
static tnio_status wire_legs(const tnio_network *network, int64_t node, bool with_offsets,
                             tnio_value *entry, tnio_error **err) {
    int64_t width = network->num_translations;
    tnio_value_remove(entry, "edges");
    tnio_value_remove(entry, "offsets");
    for (int64_t axis = 0; axis < tnio_tensor_rank(tnio_network_node(network, node)); axis++) {
        tnio_value *leg = tnio_value_at(tnio_value_get(entry, "legs"), axis);
        int64_t edge = tnio_network_node_edges(network, node)[axis];
        put_text(leg, "edge", tnio_network_edge_name(network, edge), err);
        if (with_offsets && width > 0) {
            put_ints(leg, "offset", width, tnio_network_node_offsets(network, node) + axis * width,
                     err);
        }
    }
    return tnio_error_status(*err);
}

/* The entry of each part in the description, or NULL for an edge without weights. */
static tnio_status list_entries(const object *self, const tnio_value *description,
                                bool with_offsets, tnio_value ***out, tnio_error **err) {
    const tnio_value *weights = tnio_value_get(description, "weights");
    int64_t nodes = object_num_sites(self);
    TRY_ALLOCATE(*out, object_num_parts(self), err);
    for (int64_t i = 0; i < nodes; i++) {
        (*out)[i] = tnio_value_at(tnio_value_get(description, "nodes"), i);
        TRY(wire_legs(self->network, i, with_offsets, (*out)[i], err));
    }
    for (int64_t i = 0; i < tnio_value_count(weights); i++) {
        tnio_value *entry = tnio_value_at(weights, i);
        (*out)[nodes + int_member(entry, "edge")] = entry;
        tnio_value_remove(entry, "edge");
    }
    return TNIO_OK;
}

/* The part of `b` that has the name of this part of `a`, or -1. */
static int64_t namesake(const object *a, const object *b, int64_t part) {
    int64_t edge = part - object_num_sites(a);
    if (edge < 0) {
        return tnio_network_find_node(b->network, tnio_network_node_name(a->network, part));
    }
    edge = tnio_network_find_edge(b->network, tnio_network_edge_name(a->network, edge));
    return edge < 0 ? -1 : object_num_sites(b) + edge;
}

static tnio_status compare_parts(comparison *self, const object *a, const object *b,
                                 tnio_value **first, tnio_value **second, bool of_numbers,
                                 tnio_error **err) {
    int64_t length = self->place.size;
    for (int64_t part = 0; part < object_num_parts(a); part++) {
        int64_t other = namesake(a, b, part);
        if (other < 0 || (!first[part] && !second[other])) {
            continue;
        }
        const tnio_tensor *x = *object_part(a, part);
        const tnio_tensor *y = *object_part(b, other);
        object_append_part(a, part, ", ", &self->place);
        if (of_numbers) {
            TRY(compare_numbers(self, x, y, err));
        } else if (x && y) {
            forgive_tensor(&self->tolerance, x, y, first[part], second[other]);
            TRY(compare_maps(self, first[part], second[other], false, err));
        } else {
            TRY(report_difference(self, x ? "present" : "missing", y ? "present" : "missing", err));
        }
        buffer_truncate(&self->place, length);
    }
    return TNIO_OK;
}

/* All that the description says of the network as a whole, but its attributes. */
static tnio_status copy_head(const tnio_value *description, tnio_value **out, tnio_error **err) {
    TRY(tnio_value_new(out, err));
    for (int64_t i = 0; i < tnio_value_count(description); i++) {
        const char *key = tnio_value_key(description, i);
        if (!is_one_of(key, NAMES(EDGES_KEY, "outputs", "nodes", "weights", "attributes"))) {
            TRY(put_copy(*out, key, tnio_value_at(description, i), err));
        }
    }
    return TNIO_OK;
}

tnio_status compare_networks(comparison *self, const object *a, const object *b, tnio_value *first,
                             tnio_value *second, tnio_error **err) {
    SCOPED(value, head_a);
    SCOPED(value, head_b);
    SCOPED_ARRAY(tnio_value *, of_a);
    SCOPED_ARRAY(tnio_value *, of_b);
    bool with_offsets = a->network->num_translations == b->network->num_translations;
    TRY(copy_head(first, &head_a, err));
    TRY(copy_head(second, &head_b, err));
    TRY(list_entries(a, first, with_offsets, &of_a, err));
    TRY(list_entries(b, second, with_offsets, &of_b, err));
    TRY(compare_maps(self, head_a, head_b, false, err));
    TRY(compare_names(self, a->network, b->network, err));
    TRY(compare_parts(self, a, b, of_a, of_b, false, err));
    TRY(compare_parts(self, a, b, of_a, of_b, true, err));
    /* These come last, since positions may differ at every node and change no number. */
    buffer_append_text(&self->place, ", attributes");
    return compare_maps(self, &a->network->attributes, &b->network->attributes, true, err);
}
