/* A network's part of the summary: its nodes, its edges, and counts of the unusual ones. */
#include "cli/summary.h"
#include "support/private.h"

static const tnio_leg *leg_at(const tnio_network *network, tnio_end end) {
    return tnio_tensor_leg(tnio_network_node(network, end.node), end.axis);
}

static const int64_t *offset_at(const tnio_network *network, tnio_end end) {
    static const int64_t home[TNIO_MAX_TRANSLATIONS];
    const int64_t *offsets = tnio_network_node_offsets(network, end.node);
    return offsets ? offsets + end.axis * tnio_network_num_translations(network) : home;
}

static const char *shared_text(const char *so_far, const char *next) {
    return !so_far || same_text(so_far, next) ? next : "mixed";
}

static tnio_status summarise_storage(const tnio_network *network, tnio_value *out,
                                     tnio_error **err) {
    const char *scalar = NULL;
    const char *order = NULL;
    int64_t blocks = 0;
    int64_t bytes = 0;
    for (int64_t i = 0; i < tnio_network_num_nodes(network); i++) {
        const tnio_tensor *node = tnio_network_node(network, i);
        scalar = shared_text(scalar, tnio_tensor_scalar(node));
        order = shared_text(order, order_name(node));
        blocks += tnio_tensor_num_blocks(node);
        bytes += min_i64(tnio_tensor_size(node), INT64_MAX - bytes);
        put_missing_plugin(node, out, err);
    }
    for (int64_t i = 0; i < tnio_network_num_edges(network); i++) {
        const tnio_tensor *weights = tnio_network_weights(network, i, NULL, NULL);
        bytes += min_i64(tnio_tensor_size(weights), INT64_MAX - bytes);
    }
    tnio_value_put(out, "scalar", err);
    put_text(out, "scalar", scalar, err);
    put_int(out, "num_blocks", blocks, err);
    put_int(out, "bytes", bytes, err);
    return put_text(out, "order", order ? order : "row", err);
}

/* NULL without fermions. A kind in the graded gauge says so even if its plugin is missing. */
static const char *sign_convention(const tnio_symmetry *symmetry) {
    const char *convention = NULL;
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(symmetry); i++) {
        const tnio_symmetry *kind = tnio_symmetry_kind(symmetry, i);
        if (same_text(tnio_symmetry_property(kind, TNIO_PROPERTY_GAUGE), TNIO_GRADED_GAUGE)) {
            convention = "graded";
        } else if (tnio_symmetry_is_fermionic(kind)) {
            return "unknown";
        }
    }
    return convention;
}

static tnio_status summarise_node(const tnio_network *network, int64_t index, tnio_value *out,
                                  tnio_error **err) {
    const tnio_tensor *node = tnio_network_node(network, index);
    const tnio_symmetry *symmetry = tnio_network_symmetry(network);
    int64_t translations = tnio_network_num_translations(network);
    put_text(out, "name", tnio_network_node_name(network, index), err);
    put_text(out, "scalar", tnio_tensor_scalar(node), err);
    put_list(out, "shape", err);
    put_list(out, "edges", err);
    for (tnio_end end = {index, 0}; end.axis < tnio_tensor_rank(node); end.axis++) {
        int64_t edge = tnio_network_node_edges(network, index)[end.axis];
        tnio_value_set_int(tnio_value_push(tnio_value_get(out, "shape"), err),
                           tnio_leg_dim(leg_at(network, end)), err);
        tnio_value_set_text(tnio_value_push(tnio_value_get(out, "edges"), err),
                            tnio_network_edge_name(network, edge), err);
        if (translations > 0) {
            tnio_value_set_ints(tnio_value_push(tnio_value_put(out, "offsets", err), err),
                                translations, offset_at(network, end), err);
        }
    }
    if (tnio_symmetry_num_kinds(symmetry) > 0) {
        set_label(tnio_value_put(out, "flux", err), symmetry, tnio_tensor_flux(node), err);
    }
    return tnio_error_status(*err);
}

/* Its ends may lack each other's sectors, so the widest one stands for it. */
static tnio_status summarise_edge(const tnio_network *network, int64_t index, tnio_value *out,
                                  tnio_error **err) {
    int64_t count = 0;
    const tnio_end *ends = tnio_network_ends(network, index, &count);
    const tnio_leg *widest = NULL;
    put_text(out, "name", tnio_network_edge_name(network, index), err);
    tnio_value *nodes = put_list(out, "nodes", err);
    for (int64_t i = 0; i < count; i++) {
        const tnio_leg *leg = leg_at(network, ends[i]);
        widest = !widest || tnio_leg_dim(leg) > tnio_leg_dim(widest) ? leg : widest;
        tnio_value_set_text(tnio_value_push(nodes, err),
                            tnio_network_node_name(network, ends[i].node), err);
    }
    put_bool(out, "output", tnio_network_is_output(network, index), err);
    TRY(summarise_sectors(tnio_network_symmetry(network), widest, out, err));
    if (tnio_leg_basis(widest)) {
        TRY(tnio_private_describe_basis(tnio_leg_basis(widest), tnio_value_put(out, "basis", err),
                                        err));
    }
    double exponents[2];
    const tnio_tensor *weights = tnio_network_weights(network, index, &exponents[0], &exponents[1]);
    if (weights) {
        put_text(out, "weights", tnio_tensor_rank(weights) == 1 ? "vector" : "matrix", err);
        tnio_value *pair = put_list(out, "exponents", err);
        tnio_value_set_float(tnio_value_push(pair, err), exponents[0], err);
        tnio_value_set_float(tnio_value_push(pair, err), exponents[1], err);
    }
    return tnio_error_status(*err);
}

/* Counts the edge in `pairs`, under its two nodes and the step between their cells. */
static int64_t count_between(const tnio_network *network, const tnio_end *ends, tnio_value *pairs,
                             tnio_error **err) {
    int64_t translations = tnio_network_num_translations(network);
    const int64_t *from = offset_at(network, ends[0]);
    const int64_t *to = offset_at(network, ends[1]);
    bool is_backward = ends[0].node == ends[1].node && compare_integers(from, to, translations) > 0;
    SCOPED_BUFFER(key);
    buffer_printf(&key, "%" PRId64 " %" PRId64, ends[0].node, ends[1].node);
    for (int64_t i = 0; i < translations; i++) {
        buffer_printf(&key, " %" PRId64, is_backward ? from[i] - to[i] : to[i] - from[i]);
    }
    if (key.failed) {
        (void)FAIL_MEMORY(err);
    }
    int64_t count = int_member(pairs, buffer_text(&key)) + 1;
    put_int(pairs, buffer_text(&key), count, err);
    return count;
}

static tnio_status count_edges(const tnio_network *network, tnio_value *out, tnio_error **err) {
    int64_t hyperedges = 0, loops = 0, doubles = 0, summed = 0, crossing = 0, weighted = 0;
    SCOPED(value, pairs);
    TRY(tnio_value_new(&pairs, err));
    for (int64_t i = 0; i < tnio_network_num_edges(network); i++) {
        int64_t count = 0;
        const tnio_end *ends = tnio_network_ends(network, i, &count);
        bool is_output = tnio_network_is_output(network, i);
        bool leaves_cell = false;
        for (int64_t k = 1; k < count; k++) {
            leaves_cell |=
                compare_integers(offset_at(network, ends[0]), offset_at(network, ends[k]),
                                 tnio_network_num_translations(network)) != 0;
        }
        bool is_bond = count == 2 && !is_output;
        bool is_loop = is_bond && !leaves_cell && ends[0].node == ends[1].node;
        hyperedges += count + is_output > 2;
        summed += count == 1 && !is_output;
        loops += is_loop;
        doubles += is_bond && !is_loop && count_between(network, ends, pairs, err) == 2;
        crossing += leaves_cell;
        weighted += tnio_network_weights(network, i, NULL, NULL) != NULL;
    }
    put_int(out, "hyperedges", hyperedges, err);
    put_int(out, "loops", loops, err);
    put_int(out, "double_bonds", doubles, err);
    put_int(out, "summed_legs", summed, err);
    put_int(out, "edges_between_cells", crossing, err);
    return put_int(out, "weighted_edges", weighted, err);
}

tnio_status summarise_network(const tnio_network *network, tnio_value *out, tnio_error **err) {
    double prefactor[2];
    int64_t exponent = 0;
    TRY(summarise_storage(network, out, err));
    summarise_symmetry(tnio_network_symmetry(network), out, err);
    put_text(out, "signs", sign_convention(tnio_network_symmetry(network)), err);
    put_int(out, "translations", tnio_network_num_translations(network), err);
    tnio_network_scaled_prefactor(network, &prefactor[0], &prefactor[1], &exponent);
    summarise_prefactor(prefactor, exponent, out, err);
    TRY(count_edges(network, out, err));
    tnio_value *list = put_list(out, "nodes", err);
    for (int64_t i = 0; i < tnio_network_num_nodes(network); i++) {
        TRY(summarise_node(network, i, tnio_value_push(list, err), err));
    }
    list = put_list(out, "edges", err);
    for (int64_t i = 0; i < tnio_network_num_edges(network); i++) {
        TRY(summarise_edge(network, i, tnio_value_push(list, err), err));
    }
    list = put_list(out, "outputs", err);
    for (int64_t i = 0; i < tnio_network_num_outputs(network); i++) {
        tnio_value_set_text(tnio_value_push(list, err),
                            tnio_network_edge_name(network, tnio_network_outputs(network)[i]), err);
    }
    put_attributes(out, tnio_network_attributes(network), err);
    return tnio_error_status(*err);
}
