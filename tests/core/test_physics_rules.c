/* The public rules of physics, against values worked out by hand. */
#include "tests/support/samples.h"

static tnio_leg *new_leg(tnio_symmetry *symmetry, int32_t direction, int64_t count,
                         const int64_t *labels) {
    tnio_leg *leg = NULL;
    OK(tnio_leg_new(symmetry, direction, count, labels, (int64_t[]){1, 3, 2}, &leg, &error));
    return leg;
}

static void a_leg_has_a_sign_and_offsets(void **state) {
    (void)state;
    static const int32_t signs[][2] = {
        {TNIO_OUT, 1}, {TNIO_IN, -1}, {TNIO_OUT | TNIO_DUAL, -1}, {TNIO_IN | TNIO_DUAL, 1}};
    SCOPED(symmetry, u1);
    u1 = sample_symmetry("U1");
    for (int64_t i = 0; i < COUNT_OF(signs); i++) {
        SCOPED(leg, leg);
        leg = new_leg(u1, signs[i][0], 3, (int64_t[]){4, -1, 4});
        assert_int_equal(tnio_leg_sign(leg), signs[i][1]);
        assert_memory_equal(tnio_leg_offsets(leg), ((int64_t[]){0, 1, 4, 6}), 4 * sizeof(int64_t));
    }
    SCOPED(leg, empty);
    empty = new_leg(u1, TNIO_OUT, 0, NULL);
    assert_int_equal(tnio_leg_offsets(empty)[0], 0);
    assert_int_equal(tnio_leg_sign(NULL), 0);
    assert_null(tnio_leg_offsets(NULL));
}

static void expect_key_parts(const char *name, const int64_t *counts) {
    SCOPED(symmetry, symmetry);
    SCOPED(leg, out);
    SCOPED(leg, in);
    SCOPED(tensor, tensor);
    symmetry = sample_symmetry(name);
    out = new_leg(symmetry, TNIO_OUT, 1, (int64_t[]){0, 0});
    in = new_leg(symmetry, TNIO_IN, 1, (int64_t[]){0, 0});
    tnio_leg *legs[] = {out, in, out, in, out, in, out};
    OK(tnio_tensor_new(symmetry, "f64", TNIO_ROW_MAJOR, COUNT_OF(legs), legs, NULL, &tensor,
                       &error));
    int64_t start = 0;
    for (int32_t part = TNIO_KEY_SECTORS; part <= TNIO_KEY_IN_MULTIPLICITIES; part++) {
        int64_t count = -1;
        assert_int_equal(tnio_tensor_key_part(tensor, part, &count), start);
        assert_int_equal(count, counts[part]);
        start += count;
    }
    assert_int_equal(tnio_tensor_key_width(tensor), start);
}

static void a_key_has_its_parts_in_order(void **state) {
    (void)state;
    expect_key_parts("U1 x SU2", (int64_t[]){7, 2, 4, 3, 2, 2});
    expect_key_parts("U1 x Z2", (int64_t[]){7, 0, 0, 0, 0, 0});
}

static void a_form_claims_a_range_of_isometries(void **state) {
    (void)state;
    static const int64_t cases[][5] = {
        {TNIO_FORM_UNKNOWN, 0, 0, 0, 4},       {TNIO_FORM_LEFT, 0, 0, 4, 4},
        {TNIO_FORM_RIGHT, 0, 0, 0, 0},         {TNIO_FORM_MIXED, 1, 0, 1, 2},
        {TNIO_FORM_MIXED, INT64_MAX, 0, 4, 4}, {TNIO_FORM_PARTIAL, 1, 3, 1, 3},
        {TNIO_FORM_PARTIAL, 0, 9, 0, 4}};
    SCOPED(chain, chain);
    chain = sample_chain((sample){0});
    for (int64_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t found[2];
        OK(tnio_chain_set_form(chain, (int32_t)cases[i][0], cases[i][1], cases[i][2], &error));
        tnio_chain_isometries(chain, &found[0], &found[1]);
        assert_memory_equal(found, &cases[i][3], sizeof found);
    }
}

static void a_bond_lacks_what_its_sites_do_not_hold(void **state) {
    (void)state;
    SCOPED(chain, chain);
    chain = sample_chain((sample){0});
    OK(tnio_chain_set_exponents(chain, 0, 0.25, 1, &error));
    OK(tnio_chain_set_exponents(chain, 1, 1, 0.5, &error));
    OK(tnio_chain_set_exponents(chain, 3, 0, 0.5, &error));
    const double expected[] = {0.25, -1, 0.5, 1, 0};
    for (int64_t bond = 0; bond < COUNT_OF(expected); bond++) {
        assert_true(tnio_chain_missing_exponent(chain, bond) == expected[bond]);
    }
}

/* A tensor whose legs have one state each. */
static tnio_tensor *one_number(tnio_symmetry *u1, int64_t rank, const int32_t *directions,
                               const int64_t *labels, int64_t flux) {
    SCOPED_LEGS(legs);
    tnio_tensor *tensor = NULL;
    assert_non_null(leg_list_allocate(&legs, rank));
    for (int64_t i = 0; i < rank; i++) {
        legs.items[i] = new_leg(u1, directions[i], 1, &labels[i]);
    }
    OK(tnio_tensor_new(u1, "f64", TNIO_ROW_MAJOR, rank, legs.items, &flux, &tensor, &error));
    assert_int_equal(tnio_tensor_num_blocks(tensor), 1);
    return tensor;
}

/* The two sites hold the charges 2 and 3, however fluxes, edges and weights share them. */
static void the_total_charge_is_that_of_the_sites(void **state) {
    (void)state;
    for (int64_t power = -1; power <= 1; power++) {
        SCOPED(symmetry, u1);
        SCOPED(chain, chain);
        SCOPED(tensor, first);
        SCOPED(tensor, second);
        SCOPED(tensor, weights);
        int64_t after = 10 - 4 * power;
        u1 = sample_symmetry("U1");
        first = one_number(u1, 3, (int32_t[]){TNIO_OUT | TNIO_DUAL, TNIO_OUT, TNIO_IN},
                           (int64_t[]){7, 2, 10}, -15);
        second = one_number(u1, 3, (int32_t[]){TNIO_OUT, TNIO_OUT, TNIO_IN},
                            (int64_t[]){after, 3, 1}, after + 2);
        weights = one_number(u1, 2, (int32_t[]){TNIO_OUT, TNIO_IN},
                             power < 0 ? (int64_t[]){14, 10} : (int64_t[]){10, 6}, 4);
        tnio_chain_new(u1, TNIO_MPS, TNIO_FINITE, &chain, &error);
        tnio_chain_add_site(chain, first, NULL, &error);
        tnio_chain_add_site(chain, second, NULL, &error);
        tnio_chain_set_weights(chain, 1, weights, &error);
        tnio_chain_set_exponents(chain, 1, (double)(1 - power), 0, &error);
        OK(tnio_chain_check_bonds(chain, &error));
        int64_t total = 0;
        OK(tnio_chain_total_charge(chain, &total, &error));
        assert_int_equal(total, 5);
    }
}

static void some_chains_have_no_total_charge(void **state) {
    (void)state;
    SCOPED(chain, spins);
    SCOPED(chain, whole);
    SCOPED(chain, part);
    int64_t total = 0;
    spins = sample_chain((sample){.symmetry = "SU2", .kind = TNIO_MPO});
    FAILS(tnio_chain_total_charge(spins, &total, &error), TNIO_ERR_UNSUPPORTED, "not Abelian");
    whole = sample_chain((sample){0});
    tnio_chain_new(tnio_chain_symmetry(whole), TNIO_MPS, TNIO_FINITE, &part, &error);
    OK(tnio_chain_add_site(part, tnio_chain_site(whole, 0), NULL, &error));
    FAILS(tnio_chain_total_charge(part, &total, &error), TNIO_ERR_UNSUPPORTED,
          "its right edge has");
    OK(tnio_chain_add_site(part, tnio_chain_site(whole, 0), NULL, &error));
    FAILS(tnio_chain_total_charge(part, &total, &error), TNIO_ERR_MISMATCH, "sites 0 and 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_leg_has_a_sign_and_offsets),          TEST(a_key_has_its_parts_in_order),
        TEST(a_form_claims_a_range_of_isometries),   TEST(a_bond_lacks_what_its_sites_do_not_hold),
        TEST(the_total_charge_is_that_of_the_sites), TEST(some_chains_have_no_total_charge)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
