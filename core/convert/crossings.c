/* The signs of a fermionic network, made explicit. With all legs in a row, node after node, each
 * edge is an arc. The graded product is the plain one, with -1 wherever two odd arcs cross and for
 * each odd arc that runs from an out leg to an in leg. */
#include "core/convert/derived.h"
#include "core/convert/steps.h"
#include "core/model/scalar.h"

enum { MOST_FERMIONIC_KINDS = 64, MOST_CROSSINGS = 1 << 18 };

/* Different kinds of fermions commute, so each has a bit of its own. */
static tnio_status parities_of(const tnio_symmetry *symmetry, const int64_t *label, uint64_t *out,
                               tnio_error **err) {
    *out = 0;
    for (int64_t i = 0; i < symmetry->num_kinds; label += symmetry->kinds[i++]->width) {
        int32_t parity = 0;
        if (symmetry->kinds[i]->is_fermionic) {
            TRY(tnio_sector_describe(symmetry->kinds[i], label, NULL, &parity, err));
            *out = *out << 1 | (parity != 0);
        }
    }
    return TNIO_OK;
}

/* Of each sector. */
static tnio_status list_parities(const tnio_leg *leg, uint64_t **out, tnio_error **err) {
    TRY_ALLOCATE(*out, leg->num_sectors, err);
    for (int64_t i = 0; i < leg->num_sectors; i++) {
        TRY(parities_of(leg->symmetry, leg_label(leg, i), &(*out)[i], err));
    }
    return TNIO_OK;
}

static tnio_status require_graded(const tnio_network *network, tnio_error **err) {
    int64_t count = 0;
    for (int64_t i = 0; i < network->symmetry->num_kinds; i++) {
        const tnio_symmetry *kind = network->symmetry->kinds[i];
        const char *gauge = kind->properties[TNIO_PROPERTY_GAUGE];
        count += kind->is_fermionic;
        if (kind->is_fermionic && !same_text(gauge, TNIO_GRADED_GAUGE)) {
            return FAIL(err, TNIO_ERR_GAUGE,
                        "the signs of a network are known in the gauge \"%s\", and its %s has "
                        "\"%s\"",
                        TNIO_GRADED_GAUGE, kind->name, gauge ? gauge : "");
        }
    }
    if (count > MOST_FERMIONIC_KINDS) {
        return FAIL(err, TNIO_ERR_LIMIT, "it has more than %d kinds of fermions",
                    MOST_FERMIONIC_KINDS);
    }
    return network->num_translations == 0
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_UNSUPPORTED,
                      "the fermionic signs of an infinite network are no part of its unit cell");
}

/* Two axes of a node whose parities multiply to a sign. They may be the same. */
typedef struct axis_pair {
    int64_t axes[2];
} axis_pair;

typedef struct sweep {
    tnio_network *network;
    buffer open;      /* the edges that have begun and not ended, of those that can be odd */
    buffer *of_nodes; /* for each node, its axis_pairs */
    buffer *crossings;
} sweep;

static void sweep_clear(sweep *self) {
    for (int64_t i = 0; self->of_nodes && i < tnio_network_num_nodes(self->network); i++) {
        buffer_clear(&self->of_nodes[i]);
    }
    free(self->of_nodes);
    buffer_clear(&self->open);
}

/* A node that has both edges takes their sign. */
static tnio_status cross(sweep *self, int64_t first, int64_t second, tnio_error **err) {
    const edge_entry *a = network_edge(self->network, first);
    const edge_entry *b = network_edge(self->network, second);
    for (int64_t i = 0; i < edge_num_ends(a); i++) {
        for (int64_t k = 0; k < edge_num_ends(b); k++) {
            if (edge_end(a, i).node == edge_end(b, k).node) {
                axis_pair pair = {{edge_end(a, i).axis, edge_end(b, k).axis}};
                TRY_MEMORY(buffer_append(&self->of_nodes[edge_end(a, i).node], &pair, sizeof pair),
                           err);
                return TNIO_OK;
            }
        }
    }
    if (BUFFER_COUNT(self->crossings, crossing) == MOST_CROSSINGS) {
        return FAIL(err, TNIO_ERR_LIMIT,
                    "its fermionic edges cross more than %d times, which is the limit",
                    MOST_CROSSINGS);
    }
    TRY_MEMORY(buffer_append(self->crossings, &(crossing){{first, second}}, sizeof(crossing)), err);
    return TNIO_OK;
}

static tnio_status close_arc(sweep *self, int64_t index, const tnio_leg *later, tnio_error **err) {
    int64_t *open = self->open.data;
    int64_t count = BUFFER_COUNT(&self->open, int64_t);
    int64_t at = count - 1;
    for (; at > 0 && open[at] != index; at--) {
        TRY(cross(self, index, open[at], err));
    }
    for (; at + 1 < count; at++) {
        open[at] = open[at + 1];
    }
    buffer_truncate(&self->open, self->open.size - (int64_t)sizeof *open);
    return later->direction == TNIO_IN ? cross(self, index, index, err) : TNIO_OK;
}

static tnio_status can_be_odd(const tnio_leg *leg, bool *out, tnio_error **err) {
    SCOPED_ARRAY(uint64_t, parities);
    TRY(list_parities(leg, &parities, err));
    for (int64_t i = 0; i < leg->num_sectors; i++) {
        *out |= parities[i] != 0;
    }
    return TNIO_OK;
}

static tnio_status follow_arcs(sweep *self, const int64_t *order, tnio_error **err) {
    const tnio_network *network = self->network;
    SCOPED_ARRAY(bool, is_open);
    TRY_ALLOCATE(is_open, tnio_network_num_edges(network), err);
    for (int64_t i = 0; i < tnio_network_num_nodes(network); i++) {
        int64_t index = order ? order[i] : i;
        const pattern *structure = tnio_network_node(network, index)->pattern;
        for (int64_t axis = 0; axis < structure->rank; axis++) {
            int64_t arc = tnio_network_node_edges(network, index)[axis];
            if (is_open[arc]) {
                TRY(close_arc(self, arc, structure->legs[axis], err));
                continue;
            }
            /* The ends of a matrix of weights may differ, and one that is even decides. */
            const edge_entry *at = network_edge(network, arc);
            bool is_odd[2] = {false, false};
            TRY(can_be_odd(network_leg(network, edge_end(at, 0)), &is_odd[0], err));
            TRY(can_be_odd(network_leg(network, edge_end(at, edge_num_ends(at) - 1)), &is_odd[1],
                           err));
            is_open[arc] = is_odd[0] && is_odd[1];
            TRY_MEMORY(!is_open[arc] || buffer_append(&self->open, &arc, sizeof arc), err);
        }
    }
    return TNIO_OK;
}

/* The arcs that stay open are the outputs, which cross as they get their order. */
static tnio_status sort_outputs(sweep *self, tnio_error **err) {
    SCOPED_ARRAY(int64_t, places);
    TRY_ALLOCATE(places, tnio_network_num_edges(self->network), err);
    for (int64_t i = 0; i < tnio_network_num_outputs(self->network); i++) {
        places[tnio_network_outputs(self->network)[i]] = i;
    }
    int64_t *open = self->open.data;
    for (int64_t i = 1; i < BUFFER_COUNT(&self->open, int64_t); i++) {
        int64_t moved = open[i];
        int64_t at = i;
        for (; at > 0 && places[open[at - 1]] > places[moved]; at--) {
            TRY(cross(self, open[at - 1], moved, err));
            open[at] = open[at - 1];
        }
        open[at] = moved;
    }
    return TNIO_OK;
}

/* Whether it costs a sign to bring the nodes into `order`. Each exchange of two odd ones does. */
static tnio_status is_order_odd(const tnio_network *network, const int64_t *order, bool *out,
                                tnio_error **err) {
    int64_t count = tnio_network_num_nodes(network);
    SCOPED_ARRAY(uint64_t, parities);
    SCOPED_ARRAY(int64_t, ranks);
    SCOPED_ARRAY(int64_t, odd);
    TRY_ALLOCATE(parities, count, err);
    TRY_ALLOCATE(ranks, count, err);
    TRY_ALLOCATE(odd, count, err);
    uint64_t any = 0;
    for (int64_t i = 0; i < count; i++) {
        TRY(parities_of(network->symmetry, tnio_network_node(network, i)->pattern->flux,
                        &parities[i], err));
        any |= parities[i];
    }
    for (; any; any &= any - 1) {
        uint64_t kind = any & ~(any - 1);
        int64_t num_odd = 0;
        for (int64_t i = 0, rank = 0; i < count; i++) {
            ranks[i] = rank;
            rank += (parities[i] & kind) != 0;
        }
        for (int64_t i = 0; i < count; i++) {
            odd[num_odd] = ranks[order[i]];
            num_odd += (parities[order[i]] & kind) != 0;
        }
        for (int64_t i = 0; i < num_odd; i++) {
            for (int64_t place = odd[i]; place != i; place = odd[i]) {
                odd[i] = odd[place];
                odd[place] = place;
                *out = !*out;
            }
        }
    }
    return TNIO_OK;
}

static tnio_status sign_node(shaping *self, const buffer *pairs, bool is_negated,
                             tnio_tensor **slot, tnio_error **err) {
    TRY(tnio_tensor_check_plugins(*slot, err));
    const pattern *structure = (*slot)->pattern;
    SCOPED_ARRAY(bool, negated);
    TRY_ALLOCATE(negated, structure->num_blocks, err);
    memset(negated, is_negated, (size_t)structure->num_blocks);
    for (int64_t i = 0; i < BUFFER_COUNT(pairs, axis_pair); i++) {
        const int64_t *axes = ((const axis_pair *)pairs->data)[i].axes;
        SCOPED_ARRAY(uint64_t, first);
        SCOPED_ARRAY(uint64_t, second);
        TRY(list_parities(structure->legs[axes[0]], &first, err));
        TRY(list_parities(structure->legs[axes[1]], &second, err));
        for (int64_t block = 0; block < structure->num_blocks; block++) {
            const int64_t *key = pattern_key(structure, block);
            negated[block] ^= __builtin_parityll(first[key[axes[0]]] & second[key[axes[1]]]);
        }
    }
    tnio_tensor *result = NULL;
    TRY(negate_blocks(*slot, negated, &result, err));
    shaping_replace(self, slot, result);
    return TNIO_OK;
}

tnio_status resolve_signs(shaping *self, tnio_network *network, const int64_t *order,
                          buffer *crossings, tnio_error **err) {
    __attribute__((cleanup(sweep_clear)))
    sweep state = {.network = network, .crossings = crossings};
    bool is_negated = false;
    TRY(require_graded(network, err));
    TRY_ALLOCATE(state.of_nodes, tnio_network_num_nodes(network), err);
    TRY(follow_arcs(&state, order, err));
    TRY(sort_outputs(&state, err));
    if (order) {
        TRY(is_order_odd(network, order, &is_negated, err));
    }
    for (int64_t i = 0; i < tnio_network_num_nodes(network); i++) {
        TRY(sign_node(self, &state.of_nodes[i], is_negated && i == 0,
                      &network_node(network, i)->tensor, err));
    }
    return TNIO_OK;
}

/* ---- Crossings as nodes of a dense network --------------------------------------------------- */

/* Of each index of the leg's full array, which has `dim`. */
static tnio_status list_full_parities(const tnio_leg *leg, int64_t dim, uint64_t **out,
                                      tnio_error **err) {
    SCOPED_ARRAY(uint64_t, parities);
    TRY(list_parities(leg, &parities, err));
    TRY_ALLOCATE(*out, dim, err);
    for (int64_t sector = 0, index = 0; sector < leg->num_sectors; sector++) {
        double members = 1;
        TRY(tnio_sector_describe(leg->symmetry, leg_label(leg, sector), &members, NULL, err));
        for (int64_t i = 0; i < leg->dims[sector] * llround(members) && index < dim; i++) {
            (*out)[index++] = parities[sector];
        }
    }
    return TNIO_OK;
}

static tnio_status new_swap_gate(const tnio_network *graded, const tnio_network *dense,
                                 const crossing *at, int64_t *bytes_left, tnio_tensor **out,
                                 tnio_error **err) {
    tnio_context *ctx = dense->symmetry->ctx;
    const tnio_scalar_type *type = NULL;
    tnio_end ends[2];
    int64_t dims[2];
    SCOPED_LEGS(legs);
    TRY_MEMORY(leg_list_allocate(&legs, 2), err);
    for (int side = 0; side < 2; side++) {
        ends[side] = edge_end(network_edge(graded, at->edges[side]), 0);
        dims[side] = network_leg(dense, ends[side])->dim;
        TRY(tnio_leg_new(dense->symmetry, TNIO_NO_DIRECTION, 1, NULL, &dims[side],
                         &legs.items[side], err));
    }
    const tnio_scalar_type *own = tnio_network_node(dense, ends[0].node)->scalar;
    TRY(scalar_common(ctx, own, own, TNIO_REAL, &type, err));
    TRY(tnio_tensor_new(dense->symmetry, type->id, TNIO_ROW_MAJOR, 2, legs.items, NULL, out, err));
    if ((*out)->size > *bytes_left) {
        return FAIL(err, TNIO_ERR_LIMIT, "its signs pass the limit max_expanded_bytes");
    }
    *bytes_left -= (*out)->size;
    SCOPED_ARRAY(uint64_t, rows);
    SCOPED_ARRAY(uint64_t, columns);
    char *data = NULL;
    TRY(list_full_parities(network_leg(graded, ends[0]), dims[0], &rows, err));
    TRY(list_full_parities(network_leg(graded, ends[1]), dims[1], &columns, err));
    TRY(tnio_tensor_allocate(*out, (void **)&data, err));
    for (int64_t i = 0; i < dims[0] * dims[1]; i++) {
        double sign[2] = {__builtin_parityll(rows[i / dims[1]] & columns[i % dims[1]]) ? -1 : 1, 0};
        TRY(scalar_from_pairs(type, sign, 1, data + i * type->size, err));
    }
    return TNIO_OK;
}

tnio_status add_swap_gates(const tnio_network *graded, const buffer *crossings, tnio_network *dense,
                           tnio_error **err) {
    int64_t bytes_left = dense->symmetry->ctx->limits.max_expanded_bytes;
    for (int64_t i = 0, number = 0; i < BUFFER_COUNT(crossings, crossing); i++) {
        const crossing *at = (const crossing *)crossings->data + i;
        char name[32];
        do {
            (void)snprintf(name, sizeof name, "swap%" PRId64, number++);
        } while (tnio_network_find_node(dense, name) >= 0);
        SCOPED(tensor, gate);
        TRY(new_swap_gate(graded, dense, at, &bytes_left, &gate, err));
        TRY(tnio_network_add_node(dense, name, gate, at->edges, NULL, err));
    }
    return TNIO_OK;
}

/* ---- Between the gauge of networks and a kind's usual one ------------------------------------ */

tnio_status regauge_symmetry(tnio_symmetry *symmetry, bool is_graded, tnio_symmetry **out,
                             tnio_error **err) {
    if (!symmetry->is_fermionic) {
        *out = tnio_symmetry_retain(symmetry);
        return TNIO_OK;
    }
    if (symmetry->num_factors == 0) {
        const char *const *gauges = symmetry->vtable->gauges;
        if (!gauges || !is_one_of(TNIO_GRADED_GAUGE, gauges)) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED, "%s lacks the gauge of networks, \"%s\"",
                        symmetry->name, TNIO_GRADED_GAUGE);
        }
        TRY(symmetry_copy_kind(symmetry, out, err));
        return tnio_symmetry_set_property(*out, TNIO_PROPERTY_GAUGE,
                                          is_graded ? TNIO_GRADED_GAUGE : gauges[0], err);
    }
    SCOPED_SYMMETRIES(factors);
    TRY_MEMORY(symmetry_list_allocate(&factors, symmetry->num_factors), err);
    for (int64_t i = 0; i < factors.count; i++) {
        TRY(regauge_symmetry(symmetry->factors[i], is_graded, &factors.items[i], err));
    }
    return tnio_symmetry_new_product(factors.count, factors.items, out, err);
}

tnio_status regauge_tensor(const tnio_tensor *tensor, tnio_symmetry *symmetry, tnio_tensor **out,
                           tnio_error **err) {
    SCOPED_EDIT(edit);
    TRY(edit_identity(&edit, tensor, err));
    edit.symmetry = edit.symmetry->is_fermionic ? symmetry : edit.symmetry;
    return edit_apply(&edit, out, err);
}
