/* The core finds coupling data by kind and gauge, joins it over products, and distrusts it. */
#include <math.h>

#include "tests/support/harness.h"

#define LABEL(...) ((const int64_t[]){__VA_ARGS__})

static const void *find(const char *interface, const char *id) {
    const void *vtable = NULL;
    OK(tnio_context_find(context, interface, id, &vtable, &error));
    return vtable;
}

/* With a NULL `gauge`, each kind has its usual one. */
static tnio_status new_coupler(const char *name, const char *gauge, tnio_coupler **out) {
    SCOPED(symmetry, symmetry);
    OK(tnio_symmetry_parse(context, name, &symmetry, &error));
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(symmetry); i++) {
        tnio_symmetry *kind = tnio_symmetry_kind(symmetry, i);
        const tnio_sector_kind *vtable = find(TNIO_SECTOR_INTERFACE, tnio_symmetry_id(kind));
        if (vtable->gauges) {
            OK(tnio_symmetry_set_property(kind, TNIO_PROPERTY_GAUGE,
                                          gauge ? gauge : vtable->gauges[0], &error));
        }
    }
    return tnio_coupler_new(symmetry, out, &error);
}

static int64_t count;
static const tnio_coefficient *items;
static const int64_t *weights;

static tnio_status couple(tnio_coupler *coupler, const int64_t *a, const int64_t *b,
                          const int64_t *c, int64_t copy) {
    return tnio_coupler_coefficients(coupler, a, b, c, copy, &count, &items, &error);
}

static tnio_status weigh(tnio_coupler *coupler, const int64_t *label) {
    return tnio_coupler_weights(coupler, label, &count, &weights, &error);
}

static void the_subgroup_is_flat_and_the_last_kind_runs_fastest(void **state) {
    (void)state;
    SCOPED(coupler, coupler);
    OK(new_coupler("(fZ2 x SU2) x (U1 x SU3)", NULL, &coupler));
    const tnio_symmetry *subgroup = tnio_coupler_subgroup(coupler);
    assert_string_equal(tnio_symmetry_name(subgroup), "Z2 x U1 x U1 x U1 x U1");
    for (int64_t i = 0; i < 5; i++) {
        const tnio_symmetry *kind = tnio_symmetry_kind(subgroup, i);
        const char *name = tnio_symmetry_property(kind, TNIO_PROPERTY_CHARGE_NAME);
        assert_int_equal(tnio_symmetry_counts_fermions(kind), i == 0);
        assert_string_equal(name ? name : "", i == 1 ? "2*Sz" : "");
    }
    static const int64_t expected[6][5] = {{1, 1, 7, 0, -1},  {1, 1, 7, -1, 1},  {1, 1, 7, 1, 0},
                                           {1, -1, 7, 0, -1}, {1, -1, 7, -1, 1}, {1, -1, 7, 1, 0}};
    OK(weigh(coupler, LABEL(1, 1, 7, 1, 0)));
    assert_int_equal(count, 6);
    assert_memory_equal(weights, expected, sizeof expected);
    assert_false(tnio_coupler_is_complex(coupler));
}

static void a_product_is_the_kronecker_product(void **state) {
    (void)state;
    SCOPED(coupler, one);
    SCOPED(coupler, two);
    OK(new_coupler("SU3", NULL, &one));
    OK(new_coupler("SU3 x U1 x SU3", NULL, &two));
    const int64_t *octet = LABEL(1, 1);
    double single[2][8][8][8] = {0};
    int64_t sizes[2] = {0};
    for (int64_t copy = 0; copy < 2; copy++) {
        OK(couple(one, octet, octet, octet, copy));
        for (sizes[copy] = count; count--; items++) {
            single[copy][items->a][items->b][items->c] = items->real;
        }
    }
    for (int64_t copy = 0; copy < 4; copy++) {
        OK(couple(two, LABEL(1, 1, 2, 1, 1), LABEL(1, 1, 3, 1, 1), LABEL(1, 1, 5, 1, 1), copy));
        assert_int_equal(count, sizes[copy / 2] * sizes[copy % 2]);
        for (int64_t last = -1; count--; items++) {
            assert_true(fabs(single[copy / 2][items->a / 8][items->b / 8][items->c / 8] *
                                 single[copy % 2][items->a % 8][items->b % 8][items->c % 8] -
                             items->real) < 1e-15);
            int64_t place = (items->a * 64 + items->b) * 64 + items->c;
            assert_true(place > last);
            last = place;
        }
    }
}

static void abelian_kinds_need_no_data(void **state) {
    (void)state;
    SCOPED(coupler, charges);
    SCOPED(coupler, dense);
    OK(new_coupler("U1 x Z3", NULL, &charges));
    OK(couple(charges, LABEL(1, 2), LABEL(4, 2), LABEL(5, 1), 0));
    assert_true(count == 1 && items->real == 1);
    FAILS(couple(charges, LABEL(1, 2), LABEL(4, 2), LABEL(5, 0), 0), TNIO_ERR_ARGUMENT, "0 copies");
    OK(new_coupler("trivial", NULL, &dense));
    OK(weigh(dense, NULL));
    assert_int_equal(count, 1);
    OK(couple(dense, NULL, NULL, NULL, 0));
    assert_true(count == 1 && items->real == 1);
}

static void only_a_known_gauge_is_served(void **state) {
    (void)state;
    SCOPED(coupler, coupler);
    const char *const names[] = {"SU2", "U1 x SU3", "fZ2"};
    for (int64_t i = 0; i < COUNT_OF(names); i++) {
        FAILS(new_coupler(names[i], "", &coupler), TNIO_ERR_GAUGE, "no gauge was recorded");
        FAILS(new_coupler(names[i], "mine", &coupler), TNIO_ERR_GAUGE, "in the gauge \"mine\"");
        assert_null(coupler);
    }
    const tnio_sector_kind *su2 = find(TNIO_SECTOR_INTERFACE, "tnio.su2");
    for (int64_t i = 0; i < 3; i++) {
        OK(new_coupler("SU2", su2->gauges[i], &coupler));
        tnio_coupler_free(TAKE(coupler));
    }
}

/* ---- A plugin that gives what the test says, for SU(2) in the gauge "mine" ------------------- */

static tnio_coefficient given;
static const char *reason;
static tnio_charge own_charge;
static int64_t num_charges, num_calls;
static tnio_coupling own;

static const char *give(const int64_t *params, const int64_t *a, const int64_t *b, const int64_t *c,
                        int64_t copy, tnio_coefficient_fn emit, void *sink) {
    (void)params, (void)a, (void)b, (void)c, (void)copy;
    num_calls++;
    emit(sink, &given);
    return reason;
}

static const tnio_charge *give_charge(const int64_t *params, int64_t index) {
    (void)params;
    return index < num_charges ? &own_charge : NULL;
}

static const char *give_weights(const int64_t *params, const int64_t *label, int64_t *out) {
    (void)params;
    out[0] = *label;
    return reason;
}

static void add_plugin(void (*edit)(void)) {
    static const char *const gauges[] = {"mine", NULL};
    static const void *const vtables[] = {&own, NULL};
    static const tnio_plugin plugin = {sizeof plugin, 0, "test", "1", vtables, NULL};
    given = (tnio_coefficient){.real = 0.5};
    reason = NULL;
    own_charge = (tnio_charge){.struct_size = sizeof own_charge, .kind = "Z2"};
    num_charges = 1;
    num_calls = 0;
    own = (tnio_coupling){.struct_size = sizeof own,
                          .interface = TNIO_COUPLING_INTERFACE,
                          .id = "test.coupling",
                          .alias = "tnio.su2",
                          .gauges = gauges,
                          .coefficients = give,
                          .charge = give_charge,
                          .weights = give_weights};
    if (edit) {
        edit();
    }
    OK(tnio_context_add_plugin(context, &plugin, &error));
}

static tnio_status couple_to_singlet(tnio_coupler *coupler) {
    return couple(coupler, LABEL(1), LABEL(1), LABEL(0), 0);
}

static void each_gauge_has_its_own_data_which_is_asked_once(void **state) {
    (void)state;
    SCOPED(coupler, mine);
    SCOPED(coupler, usual);
    add_plugin(NULL);
    OK(new_coupler("SU2", "mine", &mine));
    OK(new_coupler("SU2", NULL, &usual));
    OK(couple_to_singlet(usual));
    assert_true(count == 2 && num_calls == 0);
    OK(couple_to_singlet(mine));
    const tnio_coefficient *first = items;
    OK(couple_to_singlet(mine));
    assert_true(count == 1 && items == first && items->real == 0.5 && num_calls == 1);
    assert_string_equal(tnio_symmetry_name(tnio_coupler_subgroup(mine)), "Z2");
}

static void make_complex(void) {
    own.flags = TNIO_COUPLING_COMPLEX;
    own.charge = NULL;
    own.weights = NULL;
    given = (tnio_coefficient){.real = 1, .imaginary = 2};
}

static void complex_data_without_a_subgroup(void **state) {
    (void)state;
    SCOPED(coupler, coupler);
    add_plugin(make_complex);
    OK(new_coupler("SU2 x SU2", "mine", &coupler));
    assert_true(tnio_coupler_is_complex(coupler));
    assert_string_equal(tnio_symmetry_name(tnio_coupler_subgroup(coupler)), "trivial");
    OK(weigh(coupler, LABEL(1, 2)));
    assert_int_equal(count, 6);
    OK(couple(coupler, LABEL(0, 0), LABEL(0, 0), LABEL(0, 0), 0));
    assert_true(items->real == -3 && items->imaginary == 4);
}

static void faulty_numbers_are_refused(void **state) {
    (void)state;
    static const struct {
        tnio_coefficient item;
        const char *words;
    } cases[] = {{{2, 0, 0, 1, 0}, "beyond"},           {{0, -1, 0, 1, 0}, "beyond"},
                 {{0, 0, 1, 1, 0}, "beyond"},           {{0, 0, 0, NAN, 0}, "not finite"},
                 {{0, 0, 0, 1, 1}, "without the flag"}, {{0, 0, 0, 0, 0}, "gives none"}};
    SCOPED(coupler, coupler);
    add_plugin(NULL);
    OK(new_coupler("SU2", "mine", &coupler));
    for (int64_t i = 0; i < COUNT_OF(cases); i++) {
        given = cases[i].item;
        FAILS(couple_to_singlet(coupler), TNIO_ERR_PLUGIN, cases[i].words);
    }
    FAILS(weigh(coupler, LABEL(2)), TNIO_ERR_PLUGIN, "a weight of SU2");
    reason = "too hard";
    FAILS(couple_to_singlet(coupler), TNIO_ERR_UNSUPPORTED, "SU2 for 1/2 x 1/2 to 0: too hard");
    FAILS(weigh(coupler, LABEL(1)), TNIO_ERR_UNSUPPORTED, "no weights of SU2 for 1/2: too hard");
    reason = TNIO_PLUGIN_FAULT "no table";
    FAILS(couple_to_singlet(coupler), TNIO_ERR_PLUGIN, "no table");
    reason = "out of memory";
    FAILS(weigh(coupler, LABEL(1)), TNIO_ERR_MEMORY, "out of memory");
    reason = NULL;
    given.real = 1;
    OK(couple_to_singlet(coupler));
}

static void faulty_charges_are_refused(void **state) {
    (void)state;
    SCOPED(coupler, coupler);
    add_plugin(NULL);
    const char *const kinds[] = {"SU2", "fZ2", "U1 x U1", "trivial", NULL};
    for (int64_t i = 0; i < COUNT_OF(kinds); i++) {
        own_charge.kind = kinds[i];
        FAILS(new_coupler("SU2", "mine", &coupler), TNIO_ERR_PLUGIN,
              "charge 0 of \"test.coupling\"");
    }
    own_charge.kind = "U1";
    num_charges = INT64_MAX;
    FAILS(new_coupler("SU2", "mine", &coupler), TNIO_ERR_LIMIT, "over 1024 charges");
}

static void drop_alias(void) {
    own.alias = NULL;
}

static void drop_weights(void) {
    own.weights = NULL;
}

static void drop_coefficients(void) {
    own.coefficients = NULL;
}

static void faulty_vtables_are_refused(void **state) {
    (void)state;
    SCOPED(coupler, coupler);
    const void *vtable = NULL;
    add_plugin(drop_alias);
    FAILS(tnio_context_find(context, TNIO_COUPLING_INTERFACE, own.id, &vtable, &error),
          TNIO_ERR_PLUGIN, "its alias must be");
    void (*const edits[])(void) = {drop_weights, drop_coefficients};
    for (int i = 0; i < 2; i++) {
        tnio_context_free(context);
        OK(tnio_context_new(NULL, &context, &error));
        add_plugin(edits[i]);
        FAILS(new_coupler("SU2", "mine", &coupler), TNIO_ERR_PLUGIN,
              i ? "lacks \"coefficients\"" : "or neither");
    }
}

const tnio_plugin *tnio_plugin_fibonacci_v1(void);

static void serve_fibonacci(void) {
    own.alias = "example.fibonacci";
}

static void anyons_have_no_members(void **state) {
    (void)state;
    SCOPED(coupler, coupler);
    OK(tnio_context_add_plugin(context, tnio_plugin_fibonacci_v1(), &error));
    FAILS(new_coupler("U1 x Fib", NULL, &coupler), TNIO_ERR_UNSUPPORTED,
          "no plugin has coupling data for Fib");
    add_plugin(serve_fibonacci);
    OK(new_coupler("Fib", "mine", &coupler));
    FAILS(weigh(coupler, LABEL(1)), TNIO_ERR_UNSUPPORTED, "the dimension 1.618");
    FAILS(couple_to_singlet(coupler), TNIO_ERR_UNSUPPORTED, "the dimension 1.618");
}

/* ---- Limits and arguments -------------------------------------------------------------------- */

static void limits(void **state) {
    (void)state;
    SCOPED(coupler, coupler);
    OK(tnio_context_set_limit(context, "max_expanded_bytes", 1 << 16, &error));
    OK(new_coupler("SU2 x SU2", NULL, &coupler));
    FAILS(weigh(coupler, LABEL(INT64_MAX, 0)), TNIO_ERR_LIMIT, "1048576 members");
    FAILS(weigh(coupler, LABEL(1024, 1024)), TNIO_ERR_LIMIT, "1048576 members");
    FAILS(weigh(coupler, LABEL(100, 100)), TNIO_ERR_LIMIT, "max_expanded_bytes");
    /* The plugin stops when it is asked to, long before these 10^10 numbers. */
    const int64_t *huge = LABEL(0, 100000);
    FAILS(couple(coupler, huge, huge, huge, 0), TNIO_ERR_LIMIT, "max_expanded_bytes");
    const int64_t *both = LABEL(10, 10);
    FAILS(couple(coupler, both, both, both, 0), TNIO_ERR_LIMIT, "of a product");
}

static void bad_arguments(void **state) {
    (void)state;
    SCOPED(coupler, coupler);
    const int64_t *one = LABEL(2);
    FAILS(tnio_coupler_new(NULL, &coupler, &error), TNIO_ERR_ARGUMENT, "symmetry");
    FAILS(new_coupler("SU2", NULL, NULL), TNIO_ERR_ARGUMENT, "out");
    FAILS(weigh(NULL, one), TNIO_ERR_ARGUMENT, "self");
    FAILS(couple(NULL, one, one, one, 0), TNIO_ERR_ARGUMENT, "self");
    assert_null(tnio_coupler_subgroup(NULL));
    assert_null(tnio_coupler_retain(NULL));
    assert_false(tnio_coupler_is_complex(NULL));
    OK(new_coupler("SU2", NULL, &coupler));
    tnio_coupler_free(tnio_coupler_retain(coupler));
    FAILS(weigh(coupler, NULL), TNIO_ERR_ARGUMENT, "label");
    FAILS(weigh(coupler, LABEL(-1)), TNIO_ERR_ARGUMENT, "not negative");
    FAILS(tnio_coupler_weights(coupler, one, NULL, &weights, &error), TNIO_ERR_ARGUMENT, "count");
    FAILS(couple(coupler, one, one, NULL, 0), TNIO_ERR_ARGUMENT, "label");
    FAILS(couple(coupler, one, one, LABEL(1), 0), TNIO_ERR_ARGUMENT, "0 copies");
    FAILS(couple(coupler, one, one, one, 1), TNIO_ERR_ARGUMENT, "no copy 1");
    FAILS(couple(coupler, one, one, one, -1), TNIO_ERR_ARGUMENT, "no copy -1");
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(the_subgroup_is_flat_and_the_last_kind_runs_fastest),
                                       TEST(a_product_is_the_kronecker_product),
                                       TEST(abelian_kinds_need_no_data),
                                       TEST(only_a_known_gauge_is_served),
                                       TEST(each_gauge_has_its_own_data_which_is_asked_once),
                                       TEST(complex_data_without_a_subgroup),
                                       TEST(faulty_numbers_are_refused),
                                       TEST(faulty_charges_are_refused),
                                       TEST(faulty_vtables_are_refused),
                                       TEST(anyons_have_no_members),
                                       TEST(limits),
                                       TEST(bad_arguments)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
