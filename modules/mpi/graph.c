#include "modules/mpi/graph.h"

tnio_status graph_new_frame(const tnio_network *network, tnio_network **out, tnio_error **err) {
    double real = 0;
    double imaginary = 0;
    int64_t exponent = 0;
    tnio_network_scaled_prefactor(network, &real, &imaginary, &exponent);
    tnio_network_new(tnio_network_symmetry(network), tnio_network_num_translations(network), out,
                     err);
    TRY(tnio_network_set_scaled_prefactor(*out, real, imaginary, exponent, err));
    return tnio_value_set_copy(tnio_network_attributes(*out), tnio_network_attributes(network),
                               err);
}

/* ---- Describing ------------------------------------------------------------------------------ */

tnio_status graph_describe_edges(const tnio_network *network, tnio_value *out, tnio_error **err) {
    tnio_value *names = put_list(out, "edges", err);
    for (int64_t i = 0; i < tnio_network_num_edges(network); i++) {
        tnio_value_set_text(tnio_value_push(names, err), tnio_network_edge_name(network, i), err);
    }
    return put_ints(out, "outputs in order", tnio_network_num_outputs(network),
                    tnio_network_outputs(network), err);
}

tnio_status graph_describe_node(const tnio_network *network, int64_t node, tnio_value *out,
                                tnio_error **err) {
    int64_t rank = tnio_tensor_rank(tnio_network_node(network, node));
    put_text(out, "name", tnio_network_node_name(network, node), err);
    put_ints(out, "edges", rank, tnio_network_node_edges(network, node), err);
    return put_ints(out, "offsets", rank * tnio_network_num_translations(network),
                    tnio_network_node_offsets(network, node), err);
}

tnio_status graph_describe_weights(const tnio_network *network, int64_t edge, tnio_value *out,
                                   tnio_error **err) {
    double exponents[2];
    tnio_network_weights(network, edge, &exponents[0], &exponents[1]);
    tnio_value *list = put_list(out, "exponents", err);
    tnio_value_set_float(tnio_value_push(list, err), exponents[0], err);
    return tnio_value_set_float(tnio_value_push(list, err), exponents[1], err);
}

/* ---- Adding ---------------------------------------------------------------------------------- */

tnio_status graph_add_edges(tnio_network *network, const tnio_value *keys, tnio_error **err) {
    const tnio_value *names = tnio_value_get(keys, "edges");
    const tnio_value *outputs = tnio_value_get(keys, "outputs in order");
    for (int64_t i = 0; i < tnio_value_count(names); i++) {
        TRY(tnio_network_add_edge(network, tnio_value_text(tnio_value_at(names, i)), err));
    }
    for (int64_t i = 0; i < tnio_value_count(outputs); i++) {
        TRY(tnio_network_add_output(network, tnio_value_int(tnio_value_at(outputs, i)), err));
    }
    return TNIO_OK;
}

static tnio_status read_integers(const tnio_value *list, int64_t **out, tnio_error **err) {
    TRY_ALLOCATE(*out, tnio_value_count(list), err);
    for (int64_t i = 0; i < tnio_value_count(list); i++) {
        (*out)[i] = tnio_value_int(tnio_value_at(list, i));
    }
    return TNIO_OK;
}

tnio_status graph_add_node(tnio_network *network, const tnio_value *keys, tnio_tensor *tensor,
                           tnio_error **err) {
    SCOPED_ARRAY(int64_t, edges);
    SCOPED_ARRAY(int64_t, offsets);
    TRY(read_integers(tnio_value_get(keys, "edges"), &edges, err));
    TRY(read_integers(tnio_value_get(keys, "offsets"), &offsets, err));
    return tnio_network_add_node(network, text_member(keys, "name"), tensor, edges, offsets, err);
}

tnio_status graph_add_weights(tnio_network *network, int64_t edge, const tnio_value *keys,
                              tnio_tensor *weights, tnio_error **err) {
    const tnio_value *exponents = tnio_value_get(keys, "exponents");
    return tnio_network_set_weights(network, edge, weights,
                                    tnio_value_float(tnio_value_at(exponents, 0)),
                                    tnio_value_float(tnio_value_at(exponents, 1)), err);
}

/* ---- Checking -------------------------------------------------------------------------------- */

/* The end lies on edge 0, and each other leg on an output of its own. */
static tnio_status add_end(tnio_network *pair, const tnio_network *network, tnio_end end,
                           tnio_error **err) {
    tnio_tensor *tensor = tnio_network_node(network, end.node);
    SCOPED_ARRAY(int64_t, edges);
    TRY_ALLOCATE(edges, tnio_tensor_rank(tensor), err);
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        if (axis != end.axis) {
            edges[axis] = tnio_network_num_edges(pair);
            tnio_network_add_edge(pair, NULL, err);
            tnio_network_add_output(pair, edges[axis], err);
        }
    }
    return tnio_network_add_node(pair, NULL, tensor, edges, NULL, err);
}

tnio_status graph_check_end(const tnio_network *network, tnio_end end, const char *path,
                            tnio_error **err) {
    int64_t edge = tnio_network_node_edges(network, end.node)[end.axis];
    int64_t count = 0;
    const tnio_end *ends = tnio_network_ends(network, edge, &count);
    bool is_first = ends[0].node == end.node && ends[0].axis == end.axis;
    tnio_end other = ends[is_first ? count - 1 : 0];
    double exponents[2];
    tnio_tensor *weights = tnio_network_weights(network, edge, &exponents[0], &exponents[1]);
    SCOPED(network, pair);
    SCOPED(error, fault);
    tnio_network_new(tnio_network_symmetry(network), 0, &pair, err);
    TRY(tnio_network_add_edge(pair, NULL, err));
    TRY(add_end(pair, network, ends[0], err));
    TRY(add_end(pair, network, is_first ? other : end, err));
    TRY(tnio_network_set_weights(pair, 0, weights, exponents[0], exponents[1], err));
    if (tnio_network_check_edges(pair, &fault) == TNIO_ERR_MISMATCH) {
        return FAIL(err, TNIO_ERR_MISMATCH,
                    "its node \"%.100s\" of %s does not fit node \"%.100s\": the edge \"%.100s\" "
                    "has other sectors, dimensions or directions at its two ends",
                    tnio_network_node_name(network, end.node), path,
                    tnio_network_node_name(network, other.node),
                    tnio_network_edge_name(network, edge));
    }
    return pass_error(err, &fault);
}
