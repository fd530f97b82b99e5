/* Building a network, what it lends, and what it refuses. */
#include <math.h>

#include "support/members.h"
#include "tests/support/samples.h"

#define WRONG(call, text) FAILS(call, TNIO_ERR_ARGUMENT, text)

static tnio_tensor *dense(int64_t rank, int64_t dim) {
    SCOPED(symmetry, trivial);
    SCOPED(leg, leg);
    tnio_tensor *tensor = NULL;
    trivial = sample_symmetry("trivial");
    tnio_leg_new(trivial, TNIO_NO_DIRECTION, 1, NULL, &dim, &leg, &error);
    OK(tnio_tensor_new(trivial, "f64", TNIO_ROW_MAJOR, rank, (tnio_leg *[]){leg, leg, leg}, NULL,
                       &tensor, &error));
    fill_tensor(tensor, &(uint64_t){1}, false);
    return tensor;
}

static tnio_network *with_edges(const char *name, int64_t translations, int64_t count) {
    SCOPED(symmetry, symmetry);
    tnio_network *network = NULL;
    symmetry = sample_symmetry(name);
    OK(tnio_network_new(symmetry, translations, &network, &error));
    while (count-- > 0) {
        OK(tnio_network_add_edge(network, NULL, &error));
    }
    return network;
}

static tnio_status save(tnio_network *network) {
    SCOPED(document, document);
    tnio_document_new(context, &document, &error);
    tnio_document_add_network(document, "/", network, &error);
    return tnio_save(document, "network.tnio", OPTIONS("sync=false"), &error);
}

static void assert_has_nothing_at(const tnio_network *network, int64_t index) {
    int64_t count = 1;
    double exponents[2] = {1, 1};
    assert_null(tnio_network_node(network, index));
    assert_null(tnio_network_node_name(network, index));
    assert_null(tnio_network_edge_name(network, index));
    assert_null(tnio_network_node_edges(network, index));
    assert_null(tnio_network_node_offsets(network, index));
    assert_null(tnio_network_ends(network, index, &count));
    assert_null(tnio_network_weights(network, index, &exponents[0], &exponents[1]));
    assert_false(tnio_network_is_output(network, index));
    assert_true(count == 0 && exponents[0] == 0 && exponents[1] == 0);
}

static void getters_take_null_and_any_index(void **state) {
    (void)state;
    SCOPED(network, network);
    network = sample_network((sample){0});
    assert_has_nothing_at(NULL, 0);
    assert_has_nothing_at(network, -1);
    assert_has_nothing_at(network, tnio_network_num_edges(network));
    assert_has_nothing_at(network, INT64_MAX);
    assert_true(tnio_network_num_nodes(NULL) == 0 && tnio_network_num_edges(NULL) == 0 &&
                tnio_network_num_outputs(NULL) == 0 && tnio_network_num_translations(NULL) == 0);
    assert_true(!tnio_network_symmetry(NULL) && !tnio_network_outputs(NULL) &&
                !tnio_network_attributes(NULL) && !tnio_network_retain(NULL));
    assert_int_equal(tnio_network_find_node(NULL, "n0"), -1);
    assert_int_equal(tnio_network_find_node(network, NULL), -1);
    assert_int_equal(tnio_network_find_edge(network, "n0"), -1);
    assert_int_equal(tnio_network_find_node(network, "n2"), 2);
    tnio_network_scaled_prefactor(network, NULL, NULL, NULL);
    tnio_network_free(NULL);
}

static void a_null_pointer_is_named(void **state) {
    (void)state;
    SCOPED(network, network);
    SCOPED(document, document);
    tnio_network *other = NULL;
    tnio_chain *chain = NULL;
    network = sample_network((sample){0});
    OK(tnio_document_new(context, &document, &error));
    WRONG(tnio_network_new(NULL, 0, &other, &error), "NULL for `symmetry`");
    WRONG(tnio_network_new(tnio_network_symmetry(network), 0, NULL, &error), "NULL for `out`");
    WRONG(tnio_network_copy(NULL, &other, &error), "NULL for `self`");
    WRONG(tnio_network_add_edge(NULL, "a", &error), "NULL for `self`");
    WRONG(tnio_network_add_node(network, "a", NULL, NULL, NULL, &error), "NULL for `tensor`");
    WRONG(tnio_network_add_node(network, "a", tnio_network_node(network, 0), NULL, NULL, &error),
          "`edges` is NULL");
    WRONG(tnio_network_add_output(NULL, 0, &error), "NULL for `self`");
    WRONG(tnio_network_set_weights(NULL, 0, NULL, 0, 0, &error), "NULL for `self`");
    WRONG(tnio_network_set_scaled_prefactor(NULL, 1, 0, 0, &error), "NULL for `self`");
    WRONG(tnio_network_check_edges(NULL, &error), "NULL for `self`");
    WRONG(tnio_network_to_chain(NULL, 0, NULL, &chain, &error), "NULL for `self`");
    WRONG(tnio_chain_to_network(NULL, NULL, &other, &error), "NULL for `self`");
    WRONG(tnio_document_add_network(document, "/", NULL, &error), "NULL for `network`");
    assert_int_equal(tnio_network_add_edge(network, "p0", NULL), TNIO_ERR_ARGUMENT);
    assert_int_equal(tnio_network_add_edge(network, "new", NULL), TNIO_OK);
    assert_true(!other && !chain);
}

static void a_refused_call_changes_nothing(void **state) {
    (void)state;
    SCOPED(network, network);
    SCOPED(tensor, matrix);
    SCOPED(tensor, charged);
    SCOPED(tensor, vector);
    tnio_network *other = NULL;
    tnio_chain *chain = NULL;
    char name[4098] = "";
    memset(name, 'x', sizeof name - 1);
    network = with_edges("trivial", 1, 2);
    matrix = dense(2, 2);
    vector = dense(1, 3);
    charged = sample_tensor((sample){0});
    const int64_t edges[] = {0, 1, 1};
    WRONG(tnio_network_new(tnio_tensor_symmetry(matrix), 9, &other, &error), "0 to 8 translations");
    WRONG(tnio_network_new(tnio_tensor_symmetry(matrix), -1, &other, &error), "not -1");
    OK(tnio_network_add_node(network, "A", matrix, edges, NULL, &error));
    WRONG(tnio_network_add_edge(network, "1", &error), "two edges have the name \"1\"");
    WRONG(tnio_network_add_edge(network, name, &error), "over 4096 bytes");
    WRONG(tnio_network_add_edge(network, "\xff", &error), "the name of edge 2");
    WRONG(tnio_network_add_node(network, "A", matrix, edges, NULL, &error), "two nodes");
    WRONG(tnio_network_add_node(network, "B", matrix, (int64_t[]){0, 2}, NULL, &error),
          "no edge 2 in a network of 2");
    WRONG(tnio_network_add_node(network, "B", matrix, edges, (int64_t[]){0, INT64_MIN}, &error),
          "beyond 2^20");
    WRONG(tnio_network_add_node(network, "B", charged, edges, NULL, &error), "symmetry (U1)");
    WRONG(tnio_network_add_output(network, -1, &error), "no edge -1");
    WRONG(tnio_network_set_weights(network, 0, matrix, 0, 0, &error), "between two ends");
    WRONG(tnio_network_to_chain(network, TNIO_NETWORK, NULL, &chain, &error), "not 4");
    assert_int_equal(tnio_network_num_nodes(network), 1);
    assert_int_equal(tnio_network_num_edges(network), 2);

    OK(tnio_network_add_node(network, name + 1, matrix, edges, NULL, &error));
    WRONG(tnio_network_set_weights(network, 0, vector, 0, 0, &error), "3 weights");
    WRONG(tnio_network_set_weights(network, 0, charged, 0, 0, &error), "a dense vector");
    WRONG(tnio_network_set_weights(network, 0, matrix, NAN, 0, &error), "not finite");
    assert_null(tnio_network_weights(network, 0, NULL, NULL));
    OK(tnio_network_set_weights(network, 1, matrix, 0, 0, &error));
    WRONG(tnio_network_add_node(network, "C", matrix, edges, NULL, &error), "no third end");
    OK(tnio_network_add_output(network, 0, &error));
    WRONG(tnio_network_add_output(network, 0, &error), "an output twice");
    int64_t count = 0;
    const tnio_end *ends = tnio_network_ends(network, 0, &count);
    assert_true(count == 2 && ends[1].node == 1 && ends[1].axis == 0);
    OK(save(network));
}

static void it_keeps_what_it_is_given(void **state) {
    (void)state;
    SCOPED(network, network);
    SCOPED(tensor, matrix);
    char name[] = "A";
    network = with_edges("trivial", 1, 2);
    matrix = dense(2, 2);
    OK(tnio_network_add_node(network, name, matrix, (int64_t[]){1, 0}, (int64_t[]){-3, 4}, &error));
    name[0] = 'B';
    tnio_tensor_free(TAKE(matrix));
    /* Each node is made of the arrays of the one before, which move as the network grows. */
    for (int64_t i = 0; i < 100; i++) {
        OK(tnio_network_add_node(network, NULL, tnio_network_node(network, i),
                                 tnio_network_node_edges(network, i),
                                 tnio_network_node_offsets(network, i), &error));
    }
    assert_string_equal(tnio_network_node_name(network, 0), "A");
    assert_string_equal(tnio_network_node_name(network, 100), "100");
    assert_memory_equal(tnio_network_node_edges(network, 100), ((int64_t[]){1, 0}), 16);
    assert_memory_equal(tnio_network_node_offsets(network, 100), ((int64_t[]){-3, 4}), 16);
    OK(save(network));
}

static void a_copy_changes_on_its_own(void **state) {
    (void)state;
    SCOPED(network, original);
    SCOPED(network, copy);
    double real = 0;
    double first = 0;
    original = sample_network((sample){0});
    OK(put_int(tnio_network_attributes(original), "sweep", 3, &error));
    tnio_tensor *weights = tnio_network_weights(original, 1, NULL, NULL);
    OK(tnio_network_set_weights(original, 1, weights, 0.25, 0, &error));
    OK(tnio_network_copy(original, &copy, &error));
    assert_ptr_equal(tnio_network_node(copy, 2), tnio_network_node(original, 2));
    tnio_network_set_weights(original, 1, NULL, 0, 0, &error);
    tnio_network_set_scaled_prefactor(original, 7, 0, 0, &error);
    OK(put_int(tnio_network_attributes(original), "sweep", 4, &error));
    tnio_network_free(TAKE(original));
    tnio_network_scaled_prefactor(copy, &real, NULL, NULL);
    assert_ptr_equal(tnio_network_weights(copy, 1, &first, NULL), weights);
    assert_true(real == 1 && first == 0.25);
    assert_int_equal(int_member(tnio_network_attributes(copy), "sweep"), 3);
    OK(save(copy));
}

static void a_document_lends_it(void **state) {
    (void)state;
    SCOPED(document, document);
    SCOPED(network, kept);
    document = sample_document((sample){.kind = TNIO_NETWORK});
    assert_int_equal(tnio_document_kind(document, 0), TNIO_NETWORK);
    assert_true(!tnio_document_chain_at(document, 0) && !tnio_document_tensor_at(document, 0) &&
                !tnio_document_network_at(document, 1));
    assert_null(tnio_document_chain(document, "/", &error));
    FAILS(tnio_error_status(error), TNIO_ERR_MISMATCH, "a network");
    kept = tnio_network_retain(tnio_document_network(document, NULL, &error));
    tnio_document_free(TAKE(document));
    OK(tnio_network_check_edges(kept, &error));
}

static void wrong_wirings_and_ends_are_named(void **state) {
    (void)state;
    SCOPED(network, loose);
    SCOPED(network, unequal);
    SCOPED(network, alike);
    SCOPED(tensor, two);
    SCOPED(tensor, three);
    SCOPED(tensor, site);
    loose = with_edges("trivial", 0, 1);
    WRONG(save(loose), "no leg lies on the edge \"0\"");

    unequal = with_edges("trivial", 0, 1);
    two = dense(1, 2);
    three = dense(1, 3);
    tnio_network_add_node(unequal, "A", two, (int64_t[]){0}, NULL, &error);
    OK(tnio_network_add_node(unequal, "B", three, (int64_t[]){0}, NULL, &error));
    OK(save(unequal));
    FAILS(tnio_network_check_edges(unequal, &error), TNIO_ERR_MISMATCH,
          "from \"A\" to \"B\": it has the dimension 2 at one end and 3");

    alike = with_edges("SU2", 0, 3);
    site = sample_tensor((sample){.symmetry = "SU2"});
    OK(tnio_network_add_node(alike, "A", site, (int64_t[]){0, 1, 2}, NULL, &error));
    WRONG(save(alike), "has 1 end and is no output");
    OK(tnio_network_add_node(alike, "B", site, (int64_t[]){0, 1, 2}, NULL, &error));
    FAILS(tnio_network_check_edges(alike, &error), TNIO_ERR_MISMATCH, "one end must be out");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(getters_take_null_and_any_index), TEST(a_null_pointer_is_named),
        TEST(a_refused_call_changes_nothing),  TEST(it_keeps_what_it_is_given),
        TEST(a_copy_changes_on_its_own),       TEST(a_document_lends_it),
        TEST(wrong_wirings_and_ends_are_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
