#include "core/model/network.h"

#include <math.h>

enum { MOST_NAME_BYTES = 4096 };
/* Differences of offsets, times a number of nodes, stay far from overflowing. */
static const int64_t MOST_OFFSET = 1 << 20;

tnio_status tnio_network_new(tnio_symmetry *symmetry, int64_t num_translations, tnio_network **out,
                             tnio_error **err) {
    ENTER_OUT(err, out, symmetry);
    REQUIRE(in_range(num_translations, TNIO_MAX_TRANSLATIONS + 1), err,
            "a network has 0 to %d translations, not %" PRId64, TNIO_MAX_TRANSLATIONS,
            num_translations);
    TRY_ALLOCATE(*out, 1, err);
    **out = (tnio_network){.references = 1,
                           .symmetry = symmetry_use(symmetry),
                           .num_translations = num_translations,
                           .node_names = EMBEDDED_VALUE(TNIO_MAP),
                           .edge_names = EMBEDDED_VALUE(TNIO_MAP),
                           .prefactor = {1, 0},
                           .attributes = EMBEDDED_VALUE(TNIO_MAP)};
    return TNIO_OK;
}

tnio_network *tnio_network_retain(tnio_network *self) {
    if (self) {
        add_reference(&self->references);
    }
    return self;
}

void tnio_network_free(tnio_network *self) {
    if (!self || !drop_reference(&self->references)) {
        return;
    }
    for (int64_t i = 0; i < tnio_network_num_nodes(self); i++) {
        tnio_tensor_free(network_node(self, i)->tensor);
    }
    for (int64_t i = 0; i < tnio_network_num_edges(self); i++) {
        tnio_tensor_free(network_edge(self, i)->weights);
        buffer_clear(&network_edge(self, i)->ends);
    }
    buffer_clear(&self->nodes);
    buffer_clear(&self->edges);
    buffer_clear(&self->outputs);
    buffer_clear(&self->leg_edges);
    buffer_clear(&self->leg_offsets);
    value_clear(&self->node_names);
    value_clear(&self->edge_names);
    value_clear(&self->attributes);
    tnio_symmetry_free(self->symmetry);
    free(self);
}

/* Gives the name the next number. */
static tnio_status add_name(tnio_value *names, const char *noun, const char *name,
                            tnio_error **err) {
    int64_t count = tnio_value_count(names);
    char number[24];
    if (!name) {
        (void)snprintf(number, sizeof number, "%" PRId64, count);
        name = number;
    }
    REQUIRE(strlen(name) <= MOST_NAME_BYTES, err, "the name of %s %" PRId64 " has over %d bytes",
            noun, count, MOST_NAME_BYTES);
    tnio_value *entry = tnio_value_put(names, name, err);
    TRY_AT(tnio_error_status(*err), err, "the name of %s %" PRId64, noun, count);
    REQUIRE(tnio_value_count(names) > count, err, "two %ss have the name \"%.100s\"", noun, name);
    return tnio_value_set_int(entry, count, err);
}

static void drop_last_name(tnio_value *names) {
    tnio_value_remove(names, tnio_value_key(names, tnio_value_count(names) - 1));
}

tnio_status tnio_network_add_edge(tnio_network *self, const char *name, tnio_error **err) {
    ENTER(err, self);
    TRY(add_name(&self->edge_names, "edge", name, err));
    if (!buffer_try_append(&self->edges, &(edge_entry){0}, sizeof(edge_entry))) {
        drop_last_name(&self->edge_names);
        return FAIL_MEMORY(err);
    }
    return TNIO_OK;
}

static tnio_status check_edge(const tnio_network *self, int64_t index, tnio_error **err) {
    REQUIRE(in_range(index, tnio_network_num_edges(self)), err,
            "there is no edge %" PRId64 " in a network of %" PRId64, index,
            tnio_network_num_edges(self));
    return TNIO_OK;
}

static tnio_status check_node(const tnio_network *self, const tnio_tensor *tensor,
                              const int64_t *edges, const int64_t *offsets, tnio_error **err) {
    int64_t rank = tensor->pattern->rank;
    TRY(check_array("edges", edges, rank, err));
    REQUIRE(tnio_symmetry_equal(tensor->pattern->symmetry, self->symmetry), err,
            "the node's symmetry (%s), or its properties, are not the network's (%s)",
            tensor->pattern->symmetry->name, self->symmetry->name);
    for (int64_t axis = 0; axis < rank; axis++) {
        TRY(check_edge(self, edges[axis], err));
        REQUIRE(!network_edge(self, edges[axis])->weights, err,
                "the edge \"%.100s\" has weights, so it takes no third end",
                tnio_network_edge_name(self, edges[axis]));
    }
    for (int64_t i = 0; offsets && i < rank * self->num_translations; i++) {
        REQUIRE(offsets[i] >= -MOST_OFFSET && offsets[i] <= MOST_OFFSET, err,
                "the cell offset %" PRId64 " lies beyond 2^20", offsets[i]);
    }
    return TNIO_OK;
}

static void shorten(buffer *list, int64_t size) {
    buffer_truncate(list, list->size - size);
}

/* All or nothing. */
static bool append_node(tnio_network *self, tnio_tensor *tensor, const int64_t *edges,
                        const int64_t *offsets) {
    static const int64_t home[TNIO_MAX_TRANSLATIONS];
    int64_t count = self->num_translations;
    int64_t first = BUFFER_COUNT(&self->leg_edges, int64_t);
    tnio_end end = {.node = tnio_network_num_nodes(self)};
    for (; end.axis < tensor->pattern->rank; end.axis++) {
        if (!buffer_try_append(&self->leg_edges, &edges[end.axis], sizeof *edges) ||
            (count &&
             !buffer_try_append(&self->leg_offsets, offsets ? offsets + end.axis * count : home,
                                count * (int64_t)sizeof *home)) ||
            !buffer_try_append(&network_edge(self, edges[end.axis])->ends, &end, sizeof end)) {
            break;
        }
    }
    if (end.axis == tensor->pattern->rank &&
        buffer_try_append(&self->nodes, &(node_entry){tensor, first}, sizeof(node_entry))) {
        return true;
    }
    while (end.axis-- > 0) {
        shorten(&network_edge(self, edges[end.axis])->ends, sizeof end);
    }
    buffer_truncate(&self->leg_edges, first * (int64_t)sizeof *edges);
    buffer_truncate(&self->leg_offsets, first * count * (int64_t)sizeof *home);
    return false;
}

tnio_status tnio_network_add_node(tnio_network *self, const char *name, tnio_tensor *tensor,
                                  const int64_t *edges, const int64_t *offsets, tnio_error **err) {
    ENTER(err, self, tensor);
    TRY_AT(check_node(self, tensor, edges, offsets, err), err, "node \"%.100s\"", name ? name : "");
    /* They may be another node's, which the network moves when it grows. */
    int64_t own_edges[MAX_RANK];
    int64_t own_offsets[MAX_RANK * TNIO_MAX_TRANSLATIONS];
    copy_integers(own_edges, edges, tensor->pattern->rank);
    copy_integers(own_offsets, offsets,
                  offsets ? tensor->pattern->rank * self->num_translations : 0);
    TRY(add_name(&self->node_names, "node", name, err));
    if (!append_node(self, tensor, own_edges, offsets ? own_offsets : NULL)) {
        drop_last_name(&self->node_names);
        return FAIL_MEMORY(err);
    }
    tnio_tensor_retain(tensor);
    return TNIO_OK;
}

tnio_status tnio_network_add_output(tnio_network *self, int64_t index, tnio_error **err) {
    ENTER(err, self);
    TRY(check_edge(self, index, err));
    REQUIRE(!network_edge(self, index)->is_output, err, "the edge \"%.100s\" is an output twice",
            tnio_network_edge_name(self, index));
    TRY_MEMORY(buffer_try_append(&self->outputs, &index, sizeof index), err);
    network_edge(self, index)->is_output = true;
    return TNIO_OK;
}

tnio_status tnio_network_set_weights(tnio_network *self, int64_t index, tnio_tensor *weights,
                                     double first, double second, tnio_error **err) {
    ENTER(err, self);
    TRY(check_edge(self, index, err));
    edge_entry *at = network_edge(self, index);
    const char *name = tnio_network_edge_name(self, index);
    if (weights) {
        REQUIRE(edge_num_ends(at) == 2, err,
                "weights lie between two ends, and the edge \"%.100s\" has %" PRId64, name,
                edge_num_ends(at));
        REQUIRE(isfinite(first) && isfinite(second), err,
                "the exponents of the edge \"%.100s\" are not finite", name);
        TRY_AT(check_weights(self->symmetry, network_leg(self, edge_end(at, 0)), weights->pattern,
                             err),
               err, "edge \"%.100s\"", name);
    }
    tnio_tensor_retain(weights);
    tnio_tensor_free(at->weights);
    at->weights = weights;
    /* Adding zero turns -0.0 into 0.0, so that equal exponents have equal bits. */
    at->exponents[0] = weights ? first + 0.0 : 0;
    at->exponents[1] = weights ? second + 0.0 : 0;
    return TNIO_OK;
}

tnio_status tnio_network_set_scaled_prefactor(tnio_network *self, double real, double imaginary,
                                              int64_t exponent, tnio_error **err) {
    ENTER(err, self);
    return store_prefactor(real, imaginary, exponent, self->prefactor, &self->prefactor_exponent,
                           err);
}

tnio_status tnio_network_copy(const tnio_network *self, tnio_network **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    SCOPED(network, copy);
    TRY(tnio_network_new(self->symmetry, self->num_translations, &copy, err));
    for (int64_t i = 0; i < tnio_network_num_edges(self); i++) {
        TRY(tnio_network_add_edge(copy, tnio_network_edge_name(self, i), err));
    }
    for (int64_t i = 0; i < tnio_network_num_nodes(self); i++) {
        TRY(tnio_network_add_node(copy, tnio_network_node_name(self, i), tnio_network_node(self, i),
                                  tnio_network_node_edges(self, i),
                                  tnio_network_node_offsets(self, i), err));
    }
    for (int64_t i = 0; i < tnio_network_num_outputs(self); i++) {
        TRY(tnio_network_add_output(copy, tnio_network_outputs(self)[i], err));
    }
    for (int64_t i = 0; i < tnio_network_num_edges(self); i++) {
        const edge_entry *at = network_edge(self, i);
        TRY(tnio_network_set_weights(copy, i, at->weights, at->exponents[0], at->exponents[1],
                                     err));
    }
    memcpy(copy->prefactor, self->prefactor, sizeof copy->prefactor);
    copy->prefactor_exponent = self->prefactor_exponent;
    TRY(tnio_value_set_copy(&copy->attributes, &self->attributes, err));
    *out = TAKE(copy);
    return TNIO_OK;
}

tnio_symmetry *tnio_network_symmetry(const tnio_network *self) {
    return self ? self->symmetry : NULL;
}

int64_t tnio_network_num_translations(const tnio_network *self) {
    return self ? self->num_translations : 0;
}

int64_t tnio_network_num_nodes(const tnio_network *self) {
    return self ? BUFFER_COUNT(&self->nodes, node_entry) : 0;
}

int64_t tnio_network_num_edges(const tnio_network *self) {
    return self ? BUFFER_COUNT(&self->edges, edge_entry) : 0;
}

int64_t tnio_network_num_outputs(const tnio_network *self) {
    return self ? BUFFER_COUNT(&self->outputs, int64_t) : 0;
}

const int64_t *tnio_network_outputs(const tnio_network *self) {
    return self ? self->outputs.data : NULL;
}

tnio_tensor *tnio_network_node(const tnio_network *self, int64_t index) {
    return in_range(index, tnio_network_num_nodes(self)) ? network_node(self, index)->tensor : NULL;
}

const char *tnio_network_node_name(const tnio_network *self, int64_t index) {
    return self ? tnio_value_key(&self->node_names, index) : NULL;
}

const char *tnio_network_edge_name(const tnio_network *self, int64_t index) {
    return self ? tnio_value_key(&self->edge_names, index) : NULL;
}

static int64_t number_of(const tnio_value *names, const char *name) {
    const tnio_value *found = tnio_value_get(names, name);
    return found ? tnio_value_int(found) : -1;
}

int64_t tnio_network_find_node(const tnio_network *self, const char *name) {
    return number_of(self ? &self->node_names : NULL, name);
}

int64_t tnio_network_find_edge(const tnio_network *self, const char *name) {
    return number_of(self ? &self->edge_names : NULL, name);
}

const int64_t *tnio_network_node_edges(const tnio_network *self, int64_t index) {
    return tnio_tensor_rank(tnio_network_node(self, index)) > 0
               ? (const int64_t *)self->leg_edges.data + network_node(self, index)->first_leg
               : NULL;
}

const int64_t *tnio_network_node_offsets(const tnio_network *self, int64_t index) {
    return tnio_network_node_edges(self, index) && self->num_translations > 0
               ? (const int64_t *)self->leg_offsets.data +
                     network_node(self, index)->first_leg * self->num_translations
               : NULL;
}

static const edge_entry *edge_or_none(const tnio_network *self, int64_t index) {
    static const edge_entry none = {0};
    return in_range(index, tnio_network_num_edges(self)) ? network_edge(self, index) : &none;
}

const tnio_end *tnio_network_ends(const tnio_network *self, int64_t index, int64_t *count) {
    GIVE(count, edge_num_ends(edge_or_none(self, index)));
    return edge_or_none(self, index)->ends.data;
}

int32_t tnio_network_is_output(const tnio_network *self, int64_t index) {
    return edge_or_none(self, index)->is_output;
}

tnio_tensor *tnio_network_weights(const tnio_network *self, int64_t index, double *first,
                                  double *second) {
    GIVE(first, edge_or_none(self, index)->exponents[0]);
    GIVE(second, edge_or_none(self, index)->exponents[1]);
    return edge_or_none(self, index)->weights;
}

void tnio_network_scaled_prefactor(const tnio_network *self, double *real, double *imaginary,
                                   int64_t *exponent) {
    GIVE(real, self ? self->prefactor[0] : 0);
    GIVE(imaginary, self ? self->prefactor[1] : 0);
    GIVE(exponent, self ? self->prefactor_exponent : 0);
}

tnio_value *tnio_network_attributes(const tnio_network *self) {
    return self ? (tnio_value *)&self->attributes : NULL;
}
