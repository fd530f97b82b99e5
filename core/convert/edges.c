/* Steps on the edges of a network. Factors go into its nodes by the steps for chains. */
#include "core/convert/steps.h"

/* Gives the end `other` the sectors of `first`, so that the two contract index by index. */
static tnio_status align_end(shaping *self, tnio_network *network, const tnio_leg *first,
                             tnio_end other, tnio_error **err) {
    tnio_tensor **slot = &network_node(network, other.node)->tensor;
    SCOPED_ARRAY(int64_t, partners);
    SCOPED_EDIT(edit);
    TRY(match_sectors(first, network_leg(network, other), &partners, err));
    TRY(edit_identity(&edit, *slot, err));
    TRY(edit_take_sectors(&edit, &edit.axes[other.axis], first, partners, err));
    return shaping_apply(self, &edit, slot, err);
}

tnio_status align_edges(shaping *self, tnio_network *network, tnio_error **err) {
    TRY(tnio_network_check_edges(network, err));
    for (int64_t i = 0; i < tnio_network_num_edges(network); i++) {
        const edge_entry *at = network_edge(network, i);
        if (edge_num_ends(at) != 2 ||
            (tnio_tensor_rank(at->weights) == 2 && edge_missing_exponent(at) != 0)) {
            continue;
        }
        const tnio_leg *first = network_leg(network, edge_end(at, 0));
        if (!leg_contracts_with(first, network_leg(network, edge_end(at, 1)))) {
            TRY(align_end(self, network, first, edge_end(at, 1), err));
        }
    }
    return TNIO_OK;
}

/* A chain without sites that has the network's prefactor. */
static tnio_status begin_chain(const tnio_network *network, int32_t boundary, tnio_chain **out,
                               tnio_error **err) {
    TRY(tnio_chain_new(network->symmetry, TNIO_MPS, boundary, out, err));
    return tnio_chain_set_scaled_prefactor(*out, network->prefactor[0], network->prefactor[1],
                                           network->prefactor_exponent, err);
}

/* Either axis may be -1. */
static tnio_status lend_node(tnio_chain *chain, const tnio_network *network, int64_t index,
                             int64_t left, int64_t right, tnio_error **err) {
    tnio_tensor *tensor = tnio_network_node(network, index);
    int32_t roles[MAX_RANK];
    for (int64_t axis = 0; axis < tensor->pattern->rank; axis++) {
        roles[axis] = axis == left ? TNIO_LEFT : axis == right ? TNIO_RIGHT : TNIO_EXTRA;
    }
    return tnio_chain_add_site(chain, tensor, roles, err);
}

static void take_node(shaping *self, tnio_network *network, int64_t index, tnio_tensor *tensor) {
    shaping_replace(self, &network_node(network, index)->tensor, tnio_tensor_retain(tensor));
}

static tnio_status take_prefactor(tnio_network *network, const tnio_chain *chain,
                                  tnio_error **err) {
    return tnio_network_set_scaled_prefactor(network, chain->prefactor[0], chain->prefactor[1],
                                             chain->prefactor_exponent, err);
}

/* The edge is the one bond of a chain of its two nodes, or of an infinite one if it is a loop. */
static tnio_status absorb_edge(shaping *self, tnio_network *network, int64_t index,
                               tnio_error **err) {
    const edge_entry *at = network_edge(network, index);
    tnio_end first = edge_end(at, 0);
    tnio_end second = edge_end(at, 1);
    bool is_loop = first.node == second.node;
    int64_t bond = !is_loop;
    SCOPED(chain, pair);
    TRY(begin_chain(network, is_loop ? TNIO_INFINITE : TNIO_FINITE, &pair, err));
    TRY(lend_node(pair, network, first.node, is_loop ? second.axis : -1, first.axis, err));
    if (!is_loop) {
        TRY(lend_node(pair, network, second.node, second.axis, -1, err));
    }
    TRY(tnio_chain_set_weights(pair, bond, at->weights, err));
    chain_site(pair, 0)->right_exponent = at->exponents[0];
    chain_site(pair, bond)->left_exponent = at->exponents[1];
    TRY(absorb_weights(self, pair, err));
    take_node(self, network, first.node, tnio_chain_site(pair, 0));
    take_node(self, network, second.node, tnio_chain_site(pair, bond));
    TRY(take_prefactor(network, pair, err));
    return tnio_network_set_weights(network, index, NULL, 0, 0, err);
}

tnio_status absorb_edge_weights(shaping *self, tnio_network *network, int64_t most_rank,
                                tnio_error **err) {
    for (int64_t i = 0; i < tnio_network_num_edges(network); i++) {
        const tnio_tensor *weights = network_edge(network, i)->weights;
        if (weights && weights->pattern->rank <= most_rank) {
            TRY_AT(absorb_edge(self, network, i, err), err, "edge \"%.100s\"",
                   tnio_network_edge_name(network, i));
        }
    }
    return TNIO_OK;
}

static tnio_status absorb_network_prefactor(shaping *self, tnio_network *network,
                                            tnio_error **err) {
    SCOPED(chain, all);
    TRY(begin_chain(network, TNIO_FINITE, &all, err));
    for (int64_t i = 0; i < tnio_network_num_nodes(network); i++) {
        TRY(lend_node(all, network, i, -1, -1, err));
    }
    TRY(absorb_prefactor(self, all, err));
    for (int64_t i = 0; i < tnio_network_num_nodes(network); i++) {
        take_node(self, network, i, tnio_chain_site(all, i));
    }
    return take_prefactor(network, all, err);
}

void set_network_symmetry(tnio_network *network, tnio_symmetry *symmetry) {
    tnio_symmetry *old = network->symmetry;
    network->symmetry = symmetry_use(symmetry);
    tnio_symmetry_free(old);
}

tnio_status make_network_dense(shaping *self, tnio_network *network, tnio_error **err) {
    SCOPED(symmetry, trivial);
    TRY(trivial_for(self, network->symmetry, &trivial, err));
    TRY(align_edges(self, network, err));
    for (int64_t i = 0; i < tnio_network_num_nodes(network); i++) {
        TRY_AT(densify(self, trivial, &network_node(network, i)->tensor, err), err,
               "node \"%.100s\"", tnio_network_node_name(network, i));
    }
    for (int64_t i = 0; i < tnio_network_num_edges(network); i++) {
        if (tnio_tensor_rank(network_edge(network, i)->weights) == 2) {
            TRY(densify(self, trivial, &network_edge(network, i)->weights, err));
        }
    }
    set_network_symmetry(network, trivial);
    return TNIO_OK;
}

static tnio_status shape_node(shaping *self, tnio_network *network, int64_t index,
                              tnio_error **err) {
    tnio_tensor **slot = &network_node(network, index)->tensor;
    if ((self->needs & TNIO_NEEDS_NO_FLUX) &&
        !sector_is_unit(network->symmetry, (*slot)->pattern->flux)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "it has a flux, which %s cannot hold", self->target);
    }
    return shape_tensor(self, slot, err);
}

tnio_status shape_network(shaping *self, tnio_network *network, tnio_error **err) {
    /* Weights describe an edge as it is now, so they go before its indices move. */
    uint32_t absorbing = TNIO_NEEDS_NO_WEIGHTS | TNIO_NEEDS_DENSE | TNIO_NEEDS_SORTED_SECTORS;
    if (self->needs & (absorbing | TNIO_NEEDS_AGREEING_BONDS | TNIO_NEEDS_PAIRED_BONDS)) {
        TRY(align_edges(self, network, err));
    }
    if (self->needs & absorbing) {
        TRY(absorb_edge_weights(self, network, 2, err));
    }
    if ((self->needs & TNIO_NEEDS_NO_PREFACTOR) ||
        (network->prefactor_exponent != 0 && !(self->holds & TNIO_HOLDS_SCALED_PREFACTOR))) {
        TRY(absorb_network_prefactor(self, network, err));
    }
    if (self->needs & TNIO_NEEDS_DENSE) {
        TRY(make_network_dense(self, network, err));
    }
    for (int64_t i = 0; i < tnio_network_num_nodes(network); i++) {
        TRY_AT(shape_node(self, network, i, err), err, "node \"%.100s\"",
               tnio_network_node_name(network, i));
    }
    return TNIO_OK;
}
