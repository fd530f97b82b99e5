#include <locale.h>
#include <tnio/plot.h>

#include "modules/plot/svg.h"
#include "tests/support/samples.h"

static int64_t count_of(const char *text, const char *part) {
    int64_t count = 0;
    for (; (text = strstr(text, part)); text++) {
        count++;
    }
    return count;
}

/* One site, which stores no block and has these sectors on every leg. */
static tnio_chain *infinite_chain(tnio_symmetry *symmetry, int64_t sectors, const int64_t *labels,
                                  const int64_t *dims) {
    SCOPED(leg, left);
    SCOPED(leg, right);
    SCOPED(tensor, site);
    tnio_chain *chain = NULL;
    tnio_leg_new(symmetry, TNIO_OUT, sectors, labels, dims, &left, &error);
    tnio_leg_new(symmetry, TNIO_IN, sectors, labels, dims, &right, &error);
    tnio_tensor_new_sparse(symmetry, "f64", TNIO_ROW_MAJOR, 3, (tnio_leg *[]){left, left, right},
                           NULL, 0, NULL, &site, &error);
    tnio_chain_new(symmetry, TNIO_MPS, TNIO_INFINITE, &chain, &error);
    OK(tnio_chain_add_site(chain, site, NULL, &error));
    return chain;
}

static void an_infinite_chain_has_the_entropy_of_its_weights(void **state) {
    (void)state;
    SCOPED(symmetry, dense);
    SCOPED(chain, chain);
    SCOPED(tensor, weights);
    SCOPED_ARRAY(char, without);
    SCOPED_ARRAY(char, with);
    dense = sample_symmetry("trivial");
    chain = infinite_chain(dense, 1, NULL, (int64_t[]){3});
    OK(tnio_plot_chain(chain, NULL, NULL, &without, &error));
    assert_contains(without, "stores no Schmidt values on bond 1");

    static const double values[] = {5e200, 0, 5e200};
    tnio_leg *leg = tnio_tensor_leg(tnio_chain_site(chain, 0), 0);
    tnio_tensor_new(dense, "f64", TNIO_ROW_MAJOR, 1, &leg, NULL, &weights, &error);
    tnio_tensor_set_data(weights, values, sizeof values, &error);
    tnio_chain_set_weights(chain, 0, weights, &error);
    OK(tnio_plot_chain(chain, NULL, NULL, &with, &error));
    assert_contains(with, "bond 1, entropy: 0.693147");
}

static void hundreds_of_sectors_get_a_short_legend(void **state) {
    (void)state;
    enum { SECTORS = 400, SPINS = 5 };
    int64_t pairs[SECTORS][2];
    int64_t charges[SECTORS];
    int64_t dims[SECTORS];
    for (int64_t i = 0; i < SECTORS; i++) {
        pairs[i][0] = i / SPINS;
        pairs[i][1] = 1001 + i % SPINS;
        charges[i] = i;
        dims[i] = 1;
    }
    for (int is_product = 0; is_product < 2; is_product++) {
        SCOPED(symmetry, symmetry);
        SCOPED(chain, chain);
        SCOPED_ARRAY(char, svg);
        symmetry = sample_symmetry(is_product ? "U1 x U1" : "U1");
        chain = infinite_chain(symmetry, SECTORS, is_product ? (int64_t *)pairs : charges, dims);
        OK(tnio_plot_chain(chain, NULL, NULL, &svg, &error));
        assert_contains(svg, is_product ? ">1005</text>" : ">396 to 399</text>");
        assert_int_equal(count_of(svg, is_product ? "80 sectors: 80<" : "22 sectors: 22<"),
                         is_product ? SPINS : 18);
    }
}

static void other_symmetries_have_bars_and_an_entropy(void **state) {
    (void)state;
    static const char *const symmetries[] = {"SU2", "fZ2"};
    for (int64_t i = 0; i < COUNT_OF(symmetries); i++) {
        SCOPED(chain, chain);
        SCOPED_ARRAY(char, svg);
        chain = sample_chain((sample){.symmetry = symmetries[i], .kind = TNIO_MPS});
        OK(tnio_plot_chain(chain, NULL, NULL, &svg, &error));
        assert_contains(svg, "bond 3, sector ");
        assert_contains(svg, "bond 3, entropy: ");
    }
}

static void absent_fusion_trees_keep_their_place(void **state) {
    (void)state;
    SCOPED(symmetry, su2);
    SCOPED(leg, out);
    SCOPED(leg, in);
    SCOPED(tensor, tensor);
    SCOPED_ARRAY(char, svg);
    void *data = NULL;
    su2 = sample_symmetry("SU2");
    tnio_leg_new(su2, TNIO_OUT, 1, (int64_t[]){1}, (int64_t[]){1}, &out, &error);
    tnio_leg_new(su2, TNIO_IN, 1, (int64_t[]){1}, (int64_t[]){1}, &in, &error);
    tnio_tensor_new_sparse(su2, "f64", TNIO_ROW_MAJOR, 4, (tnio_leg *[]){out, out, out, in}, NULL,
                           0, NULL, &tensor, &error);
    tnio_tensor_allocate(tensor, &data, &error);
    OK(tnio_plot_tensor(tensor, NULL, NULL, &svg, &error));
    /* Three spins 1/2 make a spin 1/2 in two ways. */
    assert_contains(svg, "matrix of 2 × 1 reduced");
    assert_contains(svg, "allowed, not stored");
}

static void a_cancelled_call_leaves_nothing(void **state) {
    (void)state;
    SCOPED(tensor, tensor);
    SCOPED(output, output);
    SCOPED_ARRAY(char, svg);
    tensor = sample_tensor((sample){0});
    tnio_options *options = OPTIONS("strict=false");
    tnio_options_on_progress(options, cancel_at_once, NULL);
    FAILS(tnio_plot_tensor(tensor, NULL, options, &svg, &error), TNIO_ERR_CANCELLED, "cancelled");
    assert_null(svg);
    OK(tnio_output_to_path("out.svg", &output, &error));
    FAILS(tnio_output_save_bytes(output, "new", 3, options, &error), TNIO_ERR_CANCELLED, "out.svg");
    assert_int_equal(count_entries("."), 0);
    FAILS(tnio_output_save_bytes(output, "new", 3, NULL, &error), TNIO_ERR_ARGUMENT, "one save");
}

static void a_decimal_comma_changes_nothing(void **state) {
    (void)state;
    SCOPED(chain, chain);
    SCOPED_ARRAY(char, plain);
    SCOPED_ARRAY(char, german);
    chain = sample_chain((sample){.symmetry = "U1", .kind = TNIO_MPS});
    OK(tnio_plot_chain(chain, NULL, NULL, &plain, &error));
    assert_contains(plain, "bond 1, entropy: ");
    assert_int_equal(setenv("LOCPATH", TEST_LOCALES, 1), 0);
    assert_non_null(setlocale(LC_NUMERIC, "comma"));
    OK(tnio_plot_chain(chain, NULL, NULL, &german, &error));
    assert_string_equal(localeconv()->decimal_point, ",");
    assert_non_null(setlocale(LC_NUMERIC, "C"));
    assert_string_equal(plain, german);
}

/* Node i has the edges i and i + 1, on a ring. */
static tnio_network *ring(int64_t nodes) {
    SCOPED(tensor, node);
    tnio_network *network = NULL;
    node = sample_tensor((sample){0});
    assert_int_equal(tnio_tensor_rank(node), 3);
    OK(tnio_network_new(tnio_tensor_symmetry(node), 0, &network, &error));
    for (int64_t i = 0; i < 2 * nodes; i++) {
        OK(tnio_network_add_edge(network, NULL, &error));
    }
    for (int64_t i = 0; i < nodes; i++) {
        const int64_t edges[] = {i, nodes + i, (i + 1) % nodes};
        OK(tnio_network_add_node(network, NULL, node, edges, NULL, &error));
        OK(tnio_network_add_output(network, nodes + i, &error));
    }
    return network;
}

static void rings_of_any_length_are_drawn(void **state) {
    (void)state;
    for (int64_t nodes = 0; nodes < 8; nodes++) {
        SCOPED(network, network);
        SCOPED_ARRAY(char, svg);
        network = ring(nodes);
        /* One that is still being built may have an edge without ends. */
        OK(tnio_network_add_edge(network, "unused", &error));
        OK(tnio_plot_network(network, NULL, NULL, &svg, &error));
        assert_int_equal(count_of(svg, "<circle"), nodes);
        assert_int_equal(count_of(svg, "<title>output "), nodes);
        assert_int_equal(count_of(svg, nodes == 1 ? "<title>loop " : "<title>edge "), nodes);
    }
}

static void a_network_heeds_a_cancellation_and_no_locale(void **state) {
    (void)state;
    SCOPED(network, network);
    SCOPED_ARRAY(char, plain);
    SCOPED_ARRAY(char, german);
    network = ring(7);
    tnio_options *options = OPTIONS("strict=false");
    tnio_options_on_progress(options, cancel_at_once, NULL);
    FAILS(tnio_plot_network(network, NULL, options, &plain, &error), TNIO_ERR_CANCELLED,
          "cancelled");
    OK(tnio_plot_network(network, NULL, NULL, &plain, &error));
    assert_int_equal(setenv("LOCPATH", TEST_LOCALES, 1), 0);
    assert_non_null(setlocale(LC_NUMERIC, "comma"));
    OK(tnio_plot_network(network, NULL, NULL, &german, &error));
    assert_non_null(setlocale(LC_NUMERIC, "C"));
    assert_string_equal(plain, german);
}

static void ticks_are_round(void **state) {
    (void)state;
    assert_float_equal(svg_tick_step(200, 10), 20, 0);
    assert_float_equal(svg_tick_step(201, 10), 50, 0);
    assert_float_equal(svg_tick_step(0.7, 6), 0.2, 1e-9);
    assert_float_equal(svg_tick_step(0, 6), 1, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(an_infinite_chain_has_the_entropy_of_its_weights),
                                       TEST(hundreds_of_sectors_get_a_short_legend),
                                       TEST(other_symmetries_have_bars_and_an_entropy),
                                       TEST(absent_fusion_trees_keep_their_place),
                                       TEST(a_cancelled_call_leaves_nothing),
                                       TEST(a_decimal_comma_changes_nothing),
                                       TEST(rings_of_any_length_are_drawn),
                                       TEST(a_network_heeds_a_cancellation_and_no_locale),
                                       TEST(ticks_are_round)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
