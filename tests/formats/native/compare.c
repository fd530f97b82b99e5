#include "tests/formats/native/compare.h"

/* These compare what `getter` gives for `a` and for `b`. */
#define SAME_INT(getter) assert_int_equal(getter(a), getter(b))
#define SAME_TEXT(getter) compare_texts(getter(a), getter(b))
#define SAME_VALUE(getter) compare_values(getter(a), getter(b))
#define SAME_INTS(getter, count) assert_same_integers(getter(a), getter(b), count)

static void compare_texts(const char *a, const char *b) {
    assert_int_equal(a == NULL, b == NULL);
    if (a && b) {
        assert_string_equal(a, b);
    }
}

static void assert_same_integers(const int64_t *a, const int64_t *b, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        assert_int_equal(a[i], b[i]);
    }
}

static void compare_values(const tnio_value *a, const tnio_value *b) {
    SAME_INT(tnio_value_type);
    SAME_INT(tnio_value_int);
    SAME_INT(tnio_value_uint);
    SAME_INT(tnio_value_count);
    SAME_TEXT(tnio_value_text);
    double numbers[] = {tnio_value_float(a), tnio_value_float(b)};
    assert_memory_equal(&numbers[0], &numbers[1], sizeof(double));
    for (int64_t i = 0; i < tnio_value_count(a); i++) {
        const tnio_value *other = tnio_value_type(a) == TNIO_MAP
                                      ? tnio_value_get(b, tnio_value_key(a, i))
                                      : tnio_value_at(b, i);
        assert_non_null(other);
        compare_values(tnio_value_at(a, i), other);
    }
}

static void compare_symmetries(const tnio_symmetry *a, const tnio_symmetry *b) {
    SAME_TEXT(tnio_symmetry_name);
    SAME_TEXT(tnio_symmetry_id);
    SAME_INT(tnio_symmetry_width);
    SAME_INT(tnio_symmetry_counts_fermions);
    SAME_INT(tnio_symmetry_num_factors);
    SAME_INT(tnio_symmetry_num_params);
    SAME_INTS(tnio_symmetry_params, tnio_symmetry_num_params(a));
    for (int32_t property = TNIO_PROPERTY_DISPLAY_NAME; property <= TNIO_PROPERTY_GAUGE;
         property++) {
        compare_texts(tnio_symmetry_property(a, property), tnio_symmetry_property(b, property));
    }
    for (int64_t i = 0; i < tnio_symmetry_num_factors(a); i++) {
        compare_symmetries(tnio_symmetry_factor(a, i), tnio_symmetry_factor(b, i));
    }
}

static void compare_legs(const tnio_leg *a, const tnio_leg *b) {
    int64_t count = tnio_leg_num_sectors(a);
    compare_symmetries(tnio_leg_symmetry(a), tnio_leg_symmetry(b));
    SAME_INT(tnio_leg_direction);
    SAME_INT(tnio_leg_is_dual);
    SAME_INT(tnio_leg_num_sectors);
    SAME_INTS(tnio_leg_labels, count * tnio_symmetry_width(tnio_leg_symmetry(a)));
    SAME_INTS(tnio_leg_dims, count);
    SAME_VALUE(tnio_leg_name);
    SAME_VALUE(tnio_leg_attributes);
}

static void compare_blocks(const tnio_tensor *a, const tnio_tensor *b) {
    for (int64_t block = 0; block < tnio_tensor_num_blocks(a); block++) {
        const int64_t *keys[2];
        int64_t offsets[2];
        OK(tnio_tensor_block(a, block, &keys[0], NULL, &offsets[0], NULL, &error));
        OK(tnio_tensor_block(b, block, &keys[1], NULL, &offsets[1], NULL, &error));
        assert_same_integers(keys[0], keys[1], tnio_tensor_key_width(a));
        assert_int_equal(offsets[0], offsets[1]);
    }
    int64_t size = tnio_tensor_size(a);
    SCOPED_BUFFER(first);
    SCOPED_BUFFER(second);
    OK(tnio_tensor_read(a, TNIO_STORED_ORDER, buffer_extend(&first, size), size, &error));
    OK(tnio_tensor_read(b, TNIO_STORED_ORDER, buffer_extend(&second, size), size, &error));
    assert_true(memcmp(first.data, second.data, (size_t)size) == 0);
}

static void compare_tensors(const tnio_tensor *a, const tnio_tensor *b) {
    assert_int_equal(a == NULL, b == NULL);
    if (!a) {
        return;
    }
    compare_symmetries(tnio_tensor_symmetry(a), tnio_tensor_symmetry(b));
    SAME_TEXT(tnio_tensor_scalar);
    SAME_INT(tnio_tensor_order);
    SAME_INT(tnio_tensor_rank);
    SAME_INT(tnio_tensor_num_blocks);
    SAME_INT(tnio_tensor_has_all_blocks);
    SAME_INT(tnio_tensor_key_width);
    SAME_INT(tnio_tensor_size);
    SAME_INTS(tnio_tensor_flux, tnio_symmetry_width(tnio_tensor_symmetry(a)));
    SAME_VALUE(tnio_tensor_attributes);
    for (int64_t axis = 0; axis < tnio_tensor_rank(a); axis++) {
        compare_legs(tnio_tensor_leg(a, axis), tnio_tensor_leg(b, axis));
    }
    compare_blocks(a, b);
}

static void compare_bonds(const tnio_chain *a, const tnio_chain *b, int64_t bond) {
    int64_t channels[2][2] = {{0}};
    tnio_chain_channels(a, bond, &channels[0][0], &channels[0][1]);
    tnio_chain_channels(b, bond, &channels[1][0], &channels[1][1]);
    assert_same_integers(channels[0], channels[1], 2);
    compare_tensors(tnio_chain_weights(a, bond), tnio_chain_weights(b, bond));
}

static void compare_sites(const tnio_chain *a, const tnio_chain *b, int64_t site) {
    double exponents[2][2];
    tnio_chain_exponents(a, site, &exponents[0][0], &exponents[0][1]);
    tnio_chain_exponents(b, site, &exponents[1][0], &exponents[1][1]);
    assert_memory_equal(exponents[0], exponents[1], sizeof exponents[0]);
    compare_tensors(tnio_chain_site(a, site), tnio_chain_site(b, site));
    for (int64_t axis = 0; axis < tnio_tensor_rank(tnio_chain_site(a, site)); axis++) {
        assert_int_equal(tnio_chain_roles(a, site)[axis], tnio_chain_roles(b, site)[axis]);
    }
}

static void compare_chains(const tnio_chain *a, const tnio_chain *b) {
    assert_int_equal(a == NULL, b == NULL);
    if (!a) {
        return;
    }
    compare_symmetries(tnio_chain_symmetry(a), tnio_chain_symmetry(b));
    SAME_INT(tnio_chain_kind);
    SAME_INT(tnio_chain_boundary);
    SAME_INT(tnio_chain_num_sites);
    SAME_INT(tnio_chain_plus_hc);
    SAME_VALUE(tnio_chain_attributes);
    int64_t marks[2][2] = {{0}};
    assert_int_equal(tnio_chain_form(a, &marks[0][0], &marks[0][1]),
                     tnio_chain_form(b, &marks[1][0], &marks[1][1]));
    assert_same_integers(marks[0], marks[1], 2);
    double prefactors[2][2];
    int64_t powers[2];
    tnio_chain_scaled_prefactor(a, &prefactors[0][0], &prefactors[0][1], &powers[0]);
    tnio_chain_scaled_prefactor(b, &prefactors[1][0], &prefactors[1][1], &powers[1]);
    assert_int_equal(powers[0], powers[1]);
    assert_memory_equal(prefactors[0], prefactors[1], sizeof prefactors[0]);
    for (int64_t site = 0; site < tnio_chain_num_sites(a); site++) {
        compare_sites(a, b, site);
    }
    for (int64_t bond = 0; bond <= tnio_chain_num_sites(a); bond++) {
        compare_bonds(a, b, bond);
    }
}

static void compare_nodes(const tnio_network *a, const tnio_network *b, int64_t node) {
    int64_t rank = tnio_tensor_rank(tnio_network_node(a, node));
    compare_texts(tnio_network_node_name(a, node), tnio_network_node_name(b, node));
    compare_tensors(tnio_network_node(a, node), tnio_network_node(b, node));
    assert_same_integers(tnio_network_node_edges(a, node), tnio_network_node_edges(b, node), rank);
    assert_same_integers(tnio_network_node_offsets(a, node), tnio_network_node_offsets(b, node),
                         rank * tnio_network_num_translations(a));
}

static void compare_edges(const tnio_network *a, const tnio_network *b, int64_t edge) {
    double exponents[2][2];
    compare_texts(tnio_network_edge_name(a, edge), tnio_network_edge_name(b, edge));
    compare_tensors(tnio_network_weights(a, edge, &exponents[0][0], &exponents[0][1]),
                    tnio_network_weights(b, edge, &exponents[1][0], &exponents[1][1]));
    assert_memory_equal(exponents[0], exponents[1], sizeof exponents[0]);
}

static void compare_networks(const tnio_network *a, const tnio_network *b) {
    assert_int_equal(a == NULL, b == NULL);
    if (!a) {
        return;
    }
    compare_symmetries(tnio_network_symmetry(a), tnio_network_symmetry(b));
    SAME_INT(tnio_network_num_translations);
    SAME_INT(tnio_network_num_nodes);
    SAME_INT(tnio_network_num_edges);
    SAME_INT(tnio_network_num_outputs);
    SAME_INTS(tnio_network_outputs, tnio_network_num_outputs(a));
    SAME_VALUE(tnio_network_attributes);
    double prefactors[2][2];
    int64_t powers[2];
    tnio_network_scaled_prefactor(a, &prefactors[0][0], &prefactors[0][1], &powers[0]);
    tnio_network_scaled_prefactor(b, &prefactors[1][0], &prefactors[1][1], &powers[1]);
    assert_int_equal(powers[0], powers[1]);
    assert_memory_equal(prefactors[0], prefactors[1], sizeof prefactors[0]);
    for (int64_t node = 0; node < tnio_network_num_nodes(a); node++) {
        compare_nodes(a, b, node);
    }
    for (int64_t edge = 0; edge < tnio_network_num_edges(a); edge++) {
        compare_edges(a, b, edge);
    }
}

void compare_documents(const tnio_document *a, const tnio_document *b) {
    SAME_INT(tnio_document_num_objects);
    SAME_VALUE(tnio_document_attributes);
    for (int64_t i = 0; i < tnio_document_num_objects(a); i++) {
        assert_string_equal(tnio_document_path(a, i), tnio_document_path(b, i));
        compare_tensors(tnio_document_tensor_at(a, i), tnio_document_tensor_at(b, i));
        compare_chains(tnio_document_chain_at(a, i), tnio_document_chain_at(b, i));
        compare_networks(tnio_document_network_at(a, i), tnio_document_network_at(b, i));
    }
}
