/* A chain becomes a network. */
#include "core/convert/steps.h"

/* An edge needs two legs where a chain lets a missing one stand for dimension 1. */
static bool lacks_an_end(const tnio_chain *chain) {
    bool found = false;
    for (int64_t bond = chain->boundary == TNIO_FINITE; bond < chain_length(chain); bond++) {
        int64_t ends = (tnio_chain_leg(chain, site_before(chain, bond), TNIO_RIGHT) != NULL) +
                       (tnio_chain_leg(chain, bond, TNIO_LEFT) != NULL);
        found |= ends == 1 || (ends == 0 && tnio_chain_weights(chain, bond));
    }
    return found;
}

/* A site gets both of its bonds, which could leave its other neighbour short. So all get them. */
static tnio_status pad_bonds(shaping *self, tnio_chain *chain, tnio_error **err) {
    for (int64_t i = 0; i < chain_length(chain); i++) {
        if (!tnio_chain_leg(chain, i, TNIO_LEFT) || !tnio_chain_leg(chain, i, TNIO_RIGHT)) {
            TRY(standardise_site(self, chain, i, err));
        }
    }
    return TNIO_OK;
}

/* Makes its plain product all that it stands for, with no legs that say nothing. */
static tnio_status simplify(shaping *self, tnio_chain *chain, tnio_error **err) {
    TRY(tnio_chain_check_bonds(chain, err));
    if (chain->symmetry->is_fermionic) {
        SCOPED(coupler, of_known_gauge);
        TRY(tnio_coupler_new(chain->symmetry, &of_known_gauge, err));
        TRY(require_no_signs(&(object){.class = OBJECT_CHAIN, .chain = chain}, err));
    }
    if (has_channels(chain) && chain->boundary == TNIO_INFINITE) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "an infinite operator is a sum only by its channels, which a network lacks");
    }
    if (has_channels(chain)) {
        self->needs = TNIO_NEEDS_CLOSED_MPO;
        TRY(shape_chain(self, chain, err));
    }
    if (lacks_an_end(chain)) {
        TRY(pad_bonds(self, chain, err));
    }
    return chain->symmetry->is_abelian && !has_wide_edge(chain) ? drop_edges(self, chain, err)
                                                                : TNIO_OK;
}

/* The name of the edge that a leg lies on. */
static void name_edge(const tnio_chain *chain, int64_t index, int64_t axis, char name[64]) {
    int32_t role = chain_site(chain, index)->roles[axis];
    bool wraps = chain->boundary == TNIO_INFINITE && index == chain_length(chain) - 1;
    if (role == TNIO_EXTRA) {
        (void)snprintf(name, 64, "extra%" PRId64 ".%" PRId64, index, axis);
    } else {
        (void)snprintf(name, 64, "%s%" PRId64,
                       is_bond(role)           ? "bond"
                       : role == TNIO_PHYSICAL ? "physical"
                                               : "physical_in",
                       role != TNIO_RIGHT ? index
                       : wraps            ? 0
                                          : index + 1);
    }
}

static int64_t edge_of(const tnio_network *network, int64_t index, int64_t axis) {
    return tnio_network_node_edges(network, index)[axis];
}

static tnio_status add_site(const tnio_chain *chain, int64_t index, tnio_network *network,
                            tnio_error **err) {
    const site *at = chain_site(chain, index);
    int64_t edges[MAX_RANK];
    int64_t offsets[MAX_RANK];
    for (int64_t axis = 0; axis < at->tensor->pattern->rank; axis++) {
        char name[64];
        name_edge(chain, index, axis, name);
        if (tnio_network_find_edge(network, name) < 0) {
            TRY(tnio_network_add_edge(network, name, err));
        }
        edges[axis] = tnio_network_find_edge(network, name);
        /* Bond 0 of a cell ends on the last site of the cell before. */
        offsets[axis] = -(at->roles[axis] == TNIO_RIGHT && index == chain_length(chain) - 1);
    }
    SCOPED(tensor, tensor);
    TRY(regauge_tensor(at->tensor, network->symmetry, &tensor, err));
    return tnio_network_add_node(network, NULL, tensor, edges, offsets, err);
}

/* Role by role, so that an operator's array is a matrix. */
static tnio_status add_outputs(const tnio_chain *chain, tnio_network *network, tnio_error **err) {
    static const int32_t roles[] = {TNIO_LEFT, TNIO_PHYSICAL, TNIO_PHYSICAL_IN, TNIO_EXTRA,
                                    TNIO_RIGHT};
    for (int64_t k = 0; k < COUNT_OF(roles); k++) {
        for (int64_t i = 0; i < chain_length(chain); i++) {
            const site *at = chain_site(chain, i);
            for (int64_t axis = 0; axis < at->tensor->pattern->rank; axis++) {
                int64_t index = edge_of(network, i, axis);
                if (at->roles[axis] == roles[k] &&
                    edge_num_ends(network_edge(network, index)) == 1) {
                    TRY(tnio_network_add_output(network, index, err));
                }
            }
        }
    }
    return TNIO_OK;
}

static tnio_status add_weights(shaping *self, const tnio_chain *chain, int64_t bond,
                               tnio_network *network, tnio_error **err) {
    const site *after = chain_site(chain, bond);
    int64_t axis = tnio_chain_axis(chain, bond, TNIO_LEFT);
    int64_t index = edge_of(network, bond, axis);
    tnio_end first = edge_end(network_edge(network, index), 0);
    bool is_reversed = first.node == bond && first.axis == axis;
    double exponents[2] = {chain_site(chain, site_before(chain, bond))->right_exponent,
                           after->left_exponent};
    SCOPED(tensor, weights);
    weights = tnio_tensor_retain(after->weights);
    if (is_reversed) {
        TRY(transpose_weights(self, &weights, err));
    }
    return tnio_network_set_weights(network, index, weights, exponents[is_reversed],
                                    exponents[!is_reversed], err);
}

tnio_status chain_to_network(const shaping *outer, const tnio_chain *source, tnio_network **out,
                             tnio_error **err) {
    shaping step = {.job = outer->job,
                    .path = outer->path,
                    .target = "a network",
                    .holds = UINT32_MAX,
                    .has_explicit_signs = true};
    SCOPED(chain, chain);
    SCOPED(symmetry, symmetry);
    SCOPED(network, network);
    TRY(tnio_chain_copy(source, &chain, err));
    TRY(object_check_plugins(&(object){.class = OBJECT_CHAIN, .chain = chain}, err));
    TRY(simplify(&step, chain, err));
    TRY(regauge_symmetry(chain->symmetry, true, &symmetry, err));
    TRY(tnio_network_new(symmetry, chain->boundary == TNIO_INFINITE, &network, err));
    for (int64_t i = 0; i < chain_length(chain); i++) {
        TRY(add_site(chain, i, network, err));
    }
    TRY(add_outputs(chain, network, err));
    for (int64_t bond = 0; bond < chain_length(chain); bond++) {
        if (tnio_chain_weights(chain, bond)) {
            TRY(add_weights(&step, chain, bond, network, err));
        }
    }
    TRY(tnio_value_set_copy(&network->attributes, &chain->attributes, err));
    /* Its wiring does not tell a purification from an operator. */
    const tnio_value *view = tnio_value_get(&network->attributes, "view");
    if (!view || view->type == TNIO_MAP) {
        TRY(put_text(tnio_value_put(&network->attributes, "view", err), "kind",
                     tnio_kind_name(chain->kind), err));
    }
    TRY(tnio_network_set_scaled_prefactor(network, chain->prefactor[0], chain->prefactor[1],
                                          chain->prefactor_exponent, err));
    *out = TAKE(network);
    return TNIO_OK;
}
