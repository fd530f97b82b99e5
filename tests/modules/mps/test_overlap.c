/* The overlap against that of the full states, and the matching of physical states. */
#include "tests/modules/mps/states.h"

static tnio_value *overlap_of(const tnio_chain *a, const tnio_chain *b) {
    tnio_value *report = NULL;
    const tnio_options *options = OPTIONS("strict=false");
    buffer_truncate(&notes, 0);
    OK(tnio_mps_overlap(a, b, options, &report, &error));
    return report;
}

static double number(const tnio_value *report, const char *key) {
    assert_int_equal(tnio_value_type(tnio_value_get(report, key)), TNIO_FLOAT);
    return tnio_value_float(tnio_value_get(report, key));
}

static double complex overlap_in(const tnio_value *report) {
    const tnio_value *parts = tnio_value_get(report, "overlap");
    assert_int_equal(tnio_value_count(parts), 2);
    return tnio_value_float(tnio_value_at(parts, 0)) +
           I * tnio_value_float(tnio_value_at(parts, 1));
}

/* The same state as some other library would store it. */
static tnio_chain *respelled(tnio_chain *chain, uint64_t *random) {
    static const uint32_t steps[] = {TNIO_NEEDS_SORTED_SECTORS, TNIO_NEEDS_NO_FLUX,
                                     TNIO_NEEDS_SITE_AXES,      TNIO_NEEDS_SITE_DIRECTIONS,
                                     TNIO_NEEDS_COLUMN_MAJOR,   TNIO_NEEDS_NO_PREFACTOR,
                                     TNIO_NEEDS_ALL_BLOCKS};
    tnio_capabilities can = needing(0);
    for (int64_t i = 0; i < COUNT_OF(steps); i++) {
        can.needs |= random_below(random, 2) ? steps[i] : 0;
    }
    can.holds &= random_below(random, 2) ? ~(uint32_t)TNIO_HOLDS_DUAL_LEGS : UINT32_MAX;
    tnio_chain *result =
        fit_chain(chain, random_below(random, 8) ? can : needing(TNIO_NEEDS_DENSE), NULL);
    OK(tnio_error_status(error));
    return result;
}

static void any_two_states_overlap_as_their_full_vectors(void **state) {
    (void)state;
    int compared = 0;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        SCOPED(chain, a);
        SCOPED(chain, b);
        SCOPED(chain, other);
        SCOPED(value, report);
        uint64_t random = ~seed;
        a = random_state(seed);
        b = random_state(seed);
        for (int64_t i = 0; i < tnio_chain_num_sites(b); i++) {
            fill_tensor(tnio_chain_site(b, i), &random, false);
        }
        OK(tnio_chain_set_prefactor(b, 0.5, (double)random_below(&random, 2), &error));
        SCOPED_FULL(first) = contract_chain(a);
        SCOPED_FULL(second) = contract_chain(b);
        if (is_zero(&first)) {
            FAILS(tnio_mps_overlap(a, b, NULL, &report, &error), TNIO_ERR_UNSUPPORTED,
                  "the first state is zero");
            continue;
        }
        other = respelled(b, &random);
        report = overlap_of(a, other);
        double complex expected = inner_product(&first, &second);
        double norm_a = sqrt(creal(inner_product(&first, &first)));
        double norm_b = sqrt(creal(inner_product(&second, &second)));
        NEAR(number(report, "norm_a") / norm_a, 1, 10 * SINGLE);
        NEAR(number(report, "norm_b") / norm_b, 1, 10 * SINGLE);
        NEAR(overlap_in(report), expected, 10 * SINGLE * norm_a * norm_b);
        NEAR(number(report, "fidelity"), pow(cabs(expected) / (norm_a * norm_b), 2), 10 * SINGLE);
        bool is_dense = tnio_symmetry_num_kinds(tnio_chain_symmetry(other)) == 0;
        assert_int_equal(strcmp(text_member(report, "matched_by"), "order") == 0, is_dense);
        assert_int_equal(strcmp(text_member(report, "matched_by"), "charge") != 0,
                         strstr(buffer_text(&notes), "in stored order") != NULL);
        compared++;
    }
    assert_true(compared > 1000);
}

/* One site with two states, of which `occupied` has the amplitude 1. */
typedef struct lone_site {
    const char *symmetry, *names[2];
    int32_t direction;
    int64_t labels[4];
    int64_t occupied;
} lone_site;

static tnio_chain *build(lone_site spec) {
    SCOPED(symmetry, symmetry);
    SCOPED(leg, leg);
    SCOPED(tensor, site);
    tnio_chain *chain = NULL;
    int64_t flux[MAX_LABEL];
    symmetry = sample_symmetry(spec.symmetry);
    for (int64_t i = 0; i < 2 && spec.names[i]; i++) {
        tnio_symmetry_set_property(tnio_symmetry_kind(symmetry, i), TNIO_PROPERTY_CHARGE_NAME,
                                   spec.names[i], &error);
    }
    OK(tnio_leg_new(symmetry, spec.direction, 2, spec.labels, (int64_t[]){1, 1}, &leg, &error));
    index_charge(leg, spec.occupied, flux);
    tnio_tensor_new_sparse(symmetry, "f64", TNIO_ROW_MAJOR, 1, &leg, flux, 1, &spec.occupied, &site,
                           &error);
    static const double one = 1;
    tnio_tensor_set_data(site, &one, sizeof one, &error);
    tnio_chain_new(symmetry, TNIO_MPS, TNIO_FINITE, &chain, &error);
    OK(tnio_chain_add_site(chain, site, (int32_t[]){TNIO_PHYSICAL}, &error));
    return chain;
}

static void states_are_matched_by_charge_or_with_a_note(void **state) {
    (void)state;
    const lone_site up = {"U1", {"Sz"}, TNIO_OUT, {-1, 1}, 1};
    const lone_site first_kind = {"U1 x U1", {"Na", "Nb"}, TNIO_OUT, {1, 0, 0, 1}, 0};
    const struct {
        lone_site a, b;
        double fidelity;
        const char *matched_by, *note;
    } cases[] = {
        {up, {"U1", {"SZ"}, TNIO_OUT, {1, -1}, 0}, 1, "charge", ""},
        {up, {"U1", {NULL}, TNIO_OUT, {1, -1}, 1}, 0, "charge", ""},
        {up, {"U1", {NULL}, TNIO_IN | TNIO_DUAL, {1, -1}, 0}, 1, "charge", ""},
        {up, {"U1", {NULL}, TNIO_IN, {1, -1}, 0}, 1, "charge", "the opposite convention"},
        {up, {"U1", {"2*Sz"}, TNIO_OUT, {1, -1}, 0}, 1, "charge", "\"Sz\" and \"2*Sz\" are taken"},
        {up, {"U1 x Z2", {"Sz", "P"}, TNIO_OUT, {1, 0, -1, 1}, 0}, 1, "charge", ""},
        {up, {"U1", {"Sz"}, TNIO_OUT, {1, 0}, 0}, 0, "order", "as their charges differ"},
        {up, {"Z2", {"Sz"}, TNIO_OUT, {1, 0}, 1}, 1, "order", "the symmetries are U1 and Z2"},
        {first_kind, {"U1 x U1", {"Nb", "Na"}, TNIO_OUT, {1, 0, 0, 1}, 1}, 1, "charge", ""},
        {first_kind, {"U1 x U1", {"Nb"}, TNIO_OUT, {1, 0, 0, 1}, 1}, 1, "charge", ""},
        {first_kind, {"U1 x U1", {NULL}, TNIO_OUT, {1, 0, 0, 1}, 1}, 0, "charge", ""},
        {first_kind, {"U1", {NULL}, TNIO_OUT, {0, 1}, 0}, 1, "order", "no charge is known"},
        {{"Z3", {NULL}, TNIO_OUT, {0, 1}, 0},
         {"Z2", {NULL}, TNIO_OUT, {1, 0}, 0},
         1,
         "order",
         "are Z3 and Z2"},
        {{"U1", {NULL}, TNIO_OUT, {1, 1}, 0},
         {"U1", {NULL}, TNIO_OUT, {1, 1}, 1},
         0,
         "charge_then_order",
         "of equal charge are matched in stored order"}};
    for (int64_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(chain, a);
        SCOPED(chain, b);
        SCOPED(value, report);
        SCOPED(value, strict);
        a = build(cases[i].a);
        b = build(cases[i].b);
        report = overlap_of(a, b);
        NEAR(number(report, "fidelity"), cases[i].fidelity, 0);
        assert_string_equal(text_member(report, "matched_by"), cases[i].matched_by);
        assert_contains(buffer_text(&notes), cases[i].note);
        assert_int_equal(notes.size == 0, !*cases[i].note);
        assert_int_equal(tnio_mps_overlap(b, a, OPTIONS("strict=true"), &strict, NULL),
                         strcmp(cases[i].matched_by, "charge") ? TNIO_ERR_LOSSY : TNIO_OK);
    }
}

static void long_chains_neither_overflow_nor_underflow(void **state) {
    (void)state;
    SCOPED(chain, huge);
    SCOPED(chain, tiny);
    SCOPED(value, between);
    SCOPED(value, itself);
    huge = product_state(5000, 1e300, 0);
    tiny = product_state(5000, 0.6e-300, 0.8e-300);
    between = overlap_of(huge, tiny);
    NEAR(number(between, "log10_fidelity"), 10000 * log10(0.6), 1e-8);
    NEAR(number(between, "log10_norm_a"), 1.5e6, 1e-8);
    NEAR(number(between, "log10_norm_b"), -1.5e6, 1e-8);
    itself = overlap_of(tiny, tiny);
    NEAR(number(itself, "fidelity"), 1, 1e-12);
    assert_int_equal(tnio_value_type(tnio_value_get(itself, "overlap")), TNIO_NULL);
    assert_int_equal(tnio_value_type(tnio_value_get(itself, "norm_a")), TNIO_NULL);
}

static tnio_chain *one_site(int64_t rank, const int64_t *shape, const int32_t *roles) {
    SCOPED(tensor, site);
    tnio_chain *chain = NULL;
    site = dense_tensor(rank, shape, (double[]){1, 2, 3, 4, 5, 6});
    tnio_chain_new(tnio_tensor_symmetry(site), TNIO_MPS, TNIO_FINITE, &chain, &error);
    OK(tnio_chain_add_site(chain, site, roles, &error));
    return chain;
}

static void extra_legs_are_contracted_and_other_spaces_refused(void **state) {
    (void)state;
    SCOPED(chain, a);
    SCOPED(chain, b);
    SCOPED(chain, wide);
    SCOPED(chain, spin);
    SCOPED(chain, longer);
    SCOPED(chain, broken);
    SCOPED(value, report);
    SCOPED(value, none);
    a = one_site(2, (int64_t[]){2, 3}, (int32_t[]){TNIO_PHYSICAL, TNIO_EXTRA});
    b = one_site(2, (int64_t[]){3, 2}, (int32_t[]){TNIO_EXTRA, TNIO_PHYSICAL});
    report = overlap_of(a, b);
    NEAR(overlap_in(report), 1 * 1 + 2 * 3 + 3 * 5 + 4 * 2 + 5 * 4 + 6 * 6, 1e-13);
    wide = one_site(1, (int64_t[]){6}, (int32_t[]){TNIO_PHYSICAL});
    spin = product_state(1, 1, 0);
    longer = product_state(2, 1, 0);
    broken = product_state(1, 1, INFINITY);
    FAILS(tnio_mps_overlap(a, wide, NULL, &none, &error), TNIO_ERR_MISMATCH,
          "site 0: their extra legs or open edges differ");
    FAILS(tnio_mps_overlap(spin, wide, NULL, &none, &error), TNIO_ERR_MISMATCH,
          "physical legs have the dimensions 2 and 6");
    FAILS(tnio_mps_overlap(spin, longer, NULL, &none, &error), TNIO_ERR_MISMATCH,
          "they have 1 and 2 sites");
    FAILS(tnio_mps_overlap(spin, broken, NULL, &none, &error), TNIO_ERR_UNSUPPORTED,
          "the second state: site 0: it holds a number that is not finite");
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(any_two_states_overlap_as_their_full_vectors),
                                       TEST(states_are_matched_by_charge_or_with_a_note),
                                       TEST(long_chains_neither_overflow_nor_underflow),
                                       TEST(extra_legs_are_contracted_and_other_spaces_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
