/* Building, copying and converting networks, with each allocation failing in turn. */
#include "tests/support/networks.h"
#include "tests/system/faults/sweep.h"

static struct {
    tnio_document *source, *expected, *result;
    tnio_network *network;
    tnio_chain *chain;
    tnio_status (*convert)(void);
} subject;

static const tnio_network *source_network(void) {
    return tnio_document_network_at(subject.source, 0);
}

static tnio_status copy(void) {
    tnio_network_copy(source_network(), &subject.network, &error);
    tnio_document_new(context, &subject.result, &error);
    return tnio_document_add_network(subject.result, "/", subject.network, &error);
}

static tnio_status there_and_back(void) {
    tnio_chain_to_network(tnio_document_chain_at(subject.source, 0), NULL, &subject.network,
                          &error);
    tnio_network_check_edges(subject.network, &error);
    tnio_network_to_chain(subject.network, 0, NULL, &subject.chain, &error);
    tnio_document_new(context, &subject.result, &error);
    return tnio_document_add_chain(subject.result, "/", subject.chain, &error);
}

static tnio_status make_dense(void) {
    static const tnio_capabilities dense = {.struct_size = sizeof dense,
                                            .holds = TNIO_HOLDS_NETWORKS,
                                            .needs = TNIO_NEEDS_DENSE | TNIO_NEEDS_NO_PREFACTOR};
    return tnio_document_fit(subject.source, &dense, NULL, &subject.result, &error);
}

/* The conversions are lazy, so their numbers are computed too. */
static tnio_status convert_and_load(void) {
    subject.convert();
    return tnio_document_load(subject.result, NULL, &error);
}

static void check_result(const tnio_error *failure) {
    if (!failure) {
        assert_same_documents(subject.expected, subject.result);
    }
    tnio_document_free(TAKE(subject.result));
    tnio_network_free(TAKE(subject.network));
    tnio_chain_free(TAKE(subject.chain));
}

/* Takes `source` over. */
static void sweep_conversion(const char *name, tnio_document *source,
                             tnio_status (*convert)(void)) {
    subject.source = source;
    subject.convert = convert;
    OK(convert_and_load());
    subject.expected = tnio_document_retain(subject.result);
    check_result(NULL);
    sweep(&(operation){name, NULL, NULL, convert_and_load, check_result}, ALLOCATIONS);
    tnio_document_free(TAKE(subject.expected));
    tnio_document_free(TAKE(subject.source));
}

static void conversions(void **state) {
    (void)state;
    static const char *const symmetries[] = {"U1", "fZ2", "SU2"};
    sweep_conversion("copy a unit cell", rich_networks(), copy);
    for (int64_t i = 0; i < COUNT_OF(symmetries); i++) {
        sample spec = {.symmetry = symmetries[i], .kind = TNIO_MPS, .sites = 3, .max_dim = 1};
        sweep_conversion("chain to network and back", sample_document(spec), there_and_back);
        spec.kind = TNIO_NETWORK;
        tnio_document *ring = sample_document(spec);
        OK(tnio_network_set_scaled_prefactor(tnio_document_network_at(ring, 0), 2, 1, 0, &error));
        sweep_conversion("network to full arrays", ring, make_dense);
    }
}

enum { NUM_ADDED = 20 };

static void start_empty(void) {
    OK(tnio_network_new(tnio_network_symmetry(source_network()), 2, &subject.network, &error));
}

/* Node i has two ends on edge 0, and two on edge i. */
static tnio_status grow(void) {
    for (int64_t i = tnio_network_num_nodes(subject.network); !error && i < NUM_ADDED; i++) {
        if (tnio_network_num_edges(subject.network) == i) {
            tnio_network_add_edge(subject.network, NULL, &error);
        }
        tnio_network_add_node(subject.network, NULL, tnio_network_node(source_network(), 0),
                              (int64_t[]){0, i, i, 0}, (int64_t[8]){[7] = i}, &error);
    }
    return tnio_error_status(error);
}

static void check_and_go_on(const tnio_error *failure) {
    (void)failure;
    int64_t count = 0;
    OK(grow());
    for (int64_t i = 0; i < NUM_ADDED; i++) {
        tnio_network_ends(subject.network, i, &count);
        assert_int_equal(count, i ? 2 : 2 * NUM_ADDED + 2);
        assert_int_equal(tnio_network_node_edges(subject.network, i)[1], i);
        assert_int_equal(tnio_network_node_offsets(subject.network, i)[7], i);
        assert_int_equal(strtol(tnio_network_node_name(subject.network, i), NULL, 10), i);
    }
    tnio_network_free(TAKE(subject.network));
}

static void a_failed_addition_can_be_repeated(void **state) {
    (void)state;
    subject.source = rich_networks();
    sweep(&(operation){"build a network", NULL, start_empty, grow, check_and_go_on}, ALLOCATIONS);
    tnio_document_free(TAKE(subject.source));
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(conversions), TEST(a_failed_addition_can_be_repeated)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
