/* A network means the same after each conversion. */
#include <math.h>

#include "support/members.h"
#include "tests/support/random_objects.h"

enum { NEED_BITS = 19, RUNS = 600 };

static uint64_t seed;

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fail_msg("seed %d: %s; %s", (int)seed, #condition, tnio_error_message(error));         \
        }                                                                                          \
    } while (0)

static double squared_norm(const array *self) {
    double sum = 0;
    for (int64_t i = 0; i < self->size; i++) {
        sum += creal(self->data[i] * conj(self->data[i]));
    }
    return sum;
}

/* Even seeds take each need in turn, and odd ones a random set. A flux has nowhere to go. */
static uint32_t random_needs(uint64_t *state) {
    uint32_t needs = 1U << (seed / 2 % NEED_BITS);
    for (int bit = 0; seed % 2 && bit < NEED_BITS; bit++) {
        needs |= random_below(state, 3) == 0 ? 1U << bit : 0;
    }
    needs &= needs & TNIO_NEEDS_ROW_MAJOR ? ~(uint32_t)TNIO_NEEDS_COLUMN_MAJOR : UINT32_MAX;
    return needs & ~(uint32_t)TNIO_NEEDS_NO_FLUX;
}

static void check_shape(const tnio_network *network, uint32_t needs) {
    double real = 0;
    tnio_network_scaled_prefactor(network, &real, NULL, NULL);
    CHECK(!(needs & TNIO_NEEDS_NO_PREFACTOR) || real == 1);
    CHECK(!(needs & TNIO_NEEDS_DENSE) || tnio_symmetry_width(tnio_network_symmetry(network)) == 0);
    CHECK(tnio_network_check_edges(network, &error) == TNIO_OK);
    for (int64_t i = 0; i < tnio_network_num_edges(network); i++) {
        CHECK(!(needs & TNIO_NEEDS_NO_WEIGHTS) || !tnio_network_weights(network, i, NULL, NULL));
    }
    for (int64_t i = 0; i < tnio_network_num_nodes(network); i++) {
        CHECK(!(needs & TNIO_NEEDS_ROW_MAJOR) ||
              tnio_tensor_order(tnio_network_node(network, i)) == TNIO_ROW_MAJOR);
    }
}

static void networks_keep_their_meaning(void **unused) {
    (void)unused;
    const tnio_options *options = OPTIONS("strict=false");
    int64_t vanishing = 0;
    for (seed = 0; seed < RUNS; seed++) {
        uint64_t state = seed;
        tnio_capabilities can = needing(random_needs(&state));
        can.holds &= seed % 3 ? UINT32_MAX : ~(uint32_t)TNIO_HOLDS_DUAL_LEGS;
        SCOPED(network, source);
        SCOPED(network, fitted);
        source = random_network(&state);
        CHECK(tnio_network_check_edges(source, &error) == TNIO_OK);
        CHECK((fitted = fit_network(source, can, options)));
        check_shape(fitted, can.needs);
        SCOPED_FULL(expected) = contract_network(source);
        SCOPED_FULL(found) = contract_network(fitted);
        /* Sorting moves the indices of the outputs, which keeps the norm. */
        double norms[] = {squared_norm(&expected), squared_norm(&found)};
        CHECK(can.needs & TNIO_NEEDS_SORTED_SECTORS ? fabs(norms[0] - norms[1]) <= 1e-3 * norms[0]
                                                    : same_numbers(&expected, &found, 1e-3));
        vanishing += is_zero(&expected);
    }
    assert_true(vanishing < RUNS / 4);
}

static void chains_come_back(void **unused) {
    (void)unused;
    for (seed = 0; seed < RUNS; seed++) {
        SCOPED(chain, source);
        SCOPED(network, network);
        SCOPED(chain, back);
        source = random_chain(&(uint64_t){seed});
        CHECK(tnio_chain_to_network(source, NULL, &network, &error) == TNIO_OK);
        CHECK(tnio_network_to_chain(network, 0, NULL, &back, &error) == TNIO_OK);
        CHECK(tnio_chain_kind(back) == tnio_chain_kind(source));
        CHECK(tnio_chain_boundary(back) == tnio_chain_boundary(source));
        SCOPED_FULL(expected) = contract_chain(source);
        SCOPED_FULL(as_network) = contract_network(network);
        SCOPED_FULL(as_chain) = contract_chain(back);
        CHECK(same_numbers(&expected, &as_network, 1e-4));
        CHECK(same_numbers(&expected, &as_chain, 1e-4));
    }
}

/* Takes `network` over. */
static array contract_full_arrays(tnio_network *network) {
    SCOPED(network, dense);
    CHECK((dense = fit_network(network, needing(TNIO_NEEDS_DENSE), NULL)));
    tnio_network_free(network);
    return contract_network(dense);
}

/* The same tensors and edges, with the last node first. */
static tnio_network *rotated(const tnio_network *network) {
    tnio_network *result = NULL;
    int64_t count = tnio_network_num_nodes(network);
    tnio_network_new(tnio_network_symmetry(network), 0, &result, &error);
    for (int64_t i = 0; i < tnio_network_num_edges(network); i++) {
        tnio_network_add_edge(result, NULL, &error);
    }
    for (int64_t i = count - 1; i < 2 * count - 1; i++) {
        tnio_network_add_node(result, NULL, tnio_network_node(network, i % count),
                              tnio_network_node_edges(network, i % count), NULL, &error);
    }
    for (int64_t i = 0; i < tnio_network_num_outputs(network); i++) {
        tnio_network_add_output(result, tnio_network_outputs(network)[i], &error);
    }
    OK(tnio_error_status(error));
    return result;
}

static const char *const hard_symmetries[] = {"fZ2", "U1 x fZ2", "fZ2 x fZ2", "SU2", "SU2 x fZ2"};

/* Even nodes commute, although their order decides which edges cross. */
static void the_order_of_nodes_does_not_matter(void **unused) {
    (void)unused;
    for (seed = 0; seed < 2 * COUNT_OF(hard_symmetries); seed++) {
        tnio_network *ring = sample_network((sample){
            .symmetry = hard_symmetries[seed / 2], .sites = 3, .max_dim = 1, .seed = seed});
        OK(tnio_network_set_weights(ring, 1, NULL, 0, 0, &error));
        SCOPED_FULL(found) = contract_full_arrays(rotated(ring));
        SCOPED_FULL(expected) = contract_full_arrays(ring);
        CHECK(!is_zero(&expected) && same_numbers(&expected, &found, 1e-12));
    }
}

static void fermions_and_multiplets_come_back(void **unused) {
    (void)unused;
    for (seed = 0; seed < 2 * COUNT_OF(hard_symmetries); seed++) {
        SCOPED(chain, source);
        SCOPED(chain, back);
        tnio_network *first = NULL;
        tnio_network *second = NULL;
        source = sample_chain((sample){
            .symmetry = hard_symmetries[seed / 2], .sites = 3, .max_dim = 1, .seed = seed});
        tnio_chain_to_network(source, NULL, &first, &error);
        tnio_network_to_chain(first, TNIO_MPS, NULL, &back, &error);
        CHECK(tnio_chain_to_network(back, NULL, &second, &error) == TNIO_OK);
        CHECK(tnio_symmetry_equal(tnio_chain_symmetry(source), tnio_chain_symmetry(back)));
        SCOPED_FULL(expected) = contract_full_arrays(first);
        SCOPED_FULL(found) = contract_full_arrays(second);
        CHECK(!is_zero(&expected) && same_numbers(&expected, &found, 1e-12));
    }
}

static void what_is_in_the_way_is_named(void **unused) {
    (void)unused;
    SCOPED(network, ring);
    SCOPED(network, fermions);
    tnio_chain *chain = NULL;
    ring = sample_network((sample){0});
    FAILS(tnio_network_to_chain(ring, 0, NULL, &chain, &error), TNIO_ERR_UNSUPPORTED,
          "the edge \"e0\" joins \"n0\" and \"n3\"");
    fermions = sample_network((sample){.symmetry = "fZ2"});
    OK(tnio_context_set_limit(context, "max_expanded_bytes", 1, &error));
    assert_null(fit_network(fermions, needing(TNIO_NEEDS_DENSE), NULL));
    FAILS(tnio_error_status(error), TNIO_ERR_LIMIT, "max_expanded_bytes");
}

static void a_missing_scalar_type_stops_them(void **unused) {
    (void)unused;
    for (int32_t kind = TNIO_MPO; kind <= TNIO_NETWORK; kind++) {
        SCOPED(document, source);
        SCOPED(document, restored);
        SCOPED(value, description);
        tnio_network *network = NULL;
        tnio_chain *chain = NULL;
        source = sample_document((sample){.kind = kind, .sites = 1});
        OK(tnio_document_describe(source, &description, &error));
        tnio_value *object = tnio_value_at(tnio_value_get(description, "objects"), 0);
        tnio_value *tensors = tnio_value_get(object, kind == TNIO_MPO ? "sites" : "weights");
        put_text(tnio_value_at(tensors, 0), "scalar", "acme.unknown", &error);
        tnio_document_new(context, &restored, &error);
        OK(tnio_document_restore(restored, description, NULL, NULL, &error));
        FAILS(kind == TNIO_MPO ? tnio_chain_to_network(tnio_document_chain_at(restored, 0), NULL,
                                                       &network, &error)
                               : tnio_network_to_chain(tnio_document_network_at(restored, 0), 0,
                                                       NULL, &chain, &error),
              TNIO_ERR_PLUGIN, "acme.unknown");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(networks_keep_their_meaning),        TEST(chains_come_back),
        TEST(the_order_of_nodes_does_not_matter), TEST(fermions_and_multiplets_come_back),
        TEST(a_missing_scalar_type_stops_them),   TEST(what_is_in_the_way_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
