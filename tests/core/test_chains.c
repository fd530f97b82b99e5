/* What a chain accepts. */
#include <math.h>

#include "tests/support/samples.h"

static void sites_must_suit_the_chain(void **state) {
    (void)state;
    SCOPED(chain, chain);
    SCOPED(tensor, other_symmetry);
    chain = sample_chain((sample){0});
    other_symmetry = sample_tensor((sample){.symmetry = "Z2"});
    tnio_tensor *site = tnio_chain_site(chain, 0);
    FAILS(tnio_chain_add_site(chain, other_symmetry, NULL, &error), TNIO_ERR_ARGUMENT, "(Z2)");
    FAILS(tnio_chain_add_site(chain, site, (int32_t[]){TNIO_LEFT, TNIO_LEFT, TNIO_RIGHT}, &error),
          TNIO_ERR_ARGUMENT, "leg 1");
    FAILS(tnio_chain_add_site(chain, site, (int32_t[]){TNIO_LEFT, TNIO_PHYSICAL_IN, TNIO_RIGHT},
                              &error),
          TNIO_ERR_ARGUMENT, "leg 1");
    FAILS(tnio_chain_set_weights(chain, 0, site, &error), TNIO_ERR_ARGUMENT, "between two sites");
    FAILS(tnio_chain_set_weights(chain, 1, site, &error), TNIO_ERR_ARGUMENT,
          "a dense vector, or a matrix");
    FAILS(tnio_chain_set_channels(chain, 0, 0, 0, &error), TNIO_ERR_ARGUMENT, "MPO");
    FAILS(tnio_chain_set_plus_hc(chain, 1, &error), TNIO_ERR_ARGUMENT, "only an MPO");
    assert_int_equal(tnio_chain_num_sites(chain), 4);
}

static void bonds_that_disagree_are_named(void **state) {
    (void)state;
    SCOPED(chain, chain);
    chain = sample_chain((sample){0});
    OK(tnio_chain_check_bonds(chain, &error));
    OK(tnio_chain_add_site(chain, tnio_chain_site(chain, 2), NULL, &error));
    FAILS(tnio_chain_check_bonds(chain, &error), TNIO_ERR_MISMATCH, "between sites 3 and 4");
}

static tnio_status check_pair(const char *name, int32_t before, int32_t after) {
    SCOPED(symmetry, symmetry);
    SCOPED(chain, chain);
    SCOPED(error, fault);
    symmetry = sample_symmetry(name);
    OK(tnio_chain_new(symmetry, TNIO_MPS, TNIO_FINITE, &chain, &error));
    for (int i = 0; i < 2; i++) {
        SCOPED_LEGS(legs);
        SCOPED(tensor, site);
        assert_non_null(leg_list_allocate(&legs, 2));
        for (int axis = 0; axis < 2; axis++) {
            int32_t direction = axis == 0 ? TNIO_OUT : i == 0 ? before : after;
            OK(tnio_leg_new(symmetry, direction, 1, &(int64_t){1}, &(int64_t){1}, &legs.items[axis],
                            &error));
        }
        OK(tnio_tensor_new(symmetry, "f64", TNIO_ROW_MAJOR, 2, legs.items, NULL, &site, &error));
        OK(tnio_chain_add_site(chain, site, (int32_t[]){TNIO_PHYSICAL, i ? TNIO_LEFT : TNIO_RIGHT},
                               &error));
    }
    return tnio_chain_check_bonds(chain, &fault);
}

static void only_plain_charges_may_turn_one_end_of_a_bond(void **state) {
    (void)state;
    static const int32_t ends[] = {TNIO_OUT, TNIO_IN, TNIO_OUT | TNIO_DUAL, TNIO_IN | TNIO_DUAL};
    for (int a = 0; a < 4; a++) {
        for (int b = 0; b < 4; b++) {
            tnio_status expected = (a ^ b) == 1 ? TNIO_OK : TNIO_ERR_MISMATCH;
            assert_int_equal(check_pair("SU2", ends[a], ends[b]), expected);
            assert_int_equal(check_pair("fZ2", ends[a], ends[b]), expected);
            assert_int_equal(check_pair("Z2", ends[a], ends[b]), TNIO_OK);
        }
    }
}

static void a_prefactor_has_an_exponent_only_if_it_needs_one(void **state) {
    (void)state;
    SCOPED(chain, chain);
    double real = 0;
    double imaginary = 0;
    int64_t exponent = 0;
    chain = sample_chain((sample){0});
    OK(tnio_chain_set_scaled_prefactor(chain, 3, -1, 10, &error));
    tnio_chain_scaled_prefactor(chain, &real, &imaginary, &exponent);
    assert_true(real == 3072 && imaginary == -1024 && exponent == 0);
    OK(tnio_chain_set_scaled_prefactor(chain, 3, -1, -5000, &error));
    tnio_chain_scaled_prefactor(chain, &real, &imaginary, &exponent);
    assert_true(real == 0.75 && imaginary == -0.25 && exponent == -4998);
    tnio_chain_prefactor(chain, &real, &imaginary);
    assert_true(isnan(real) && isnan(imaginary));
    FAILS(tnio_chain_set_scaled_prefactor(chain, 1, 0, INT64_MIN, &error), TNIO_ERR_OVERFLOW,
          "exponent");
    OK(tnio_chain_set_prefactor(chain, 2, 0, &error));
    tnio_chain_prefactor(chain, &real, NULL);
    assert_true(real == 2);
}

static void the_scalar_of_a_chain_holds_all_its_sites(void **state) {
    (void)state;
    SCOPED(chain, chain);
    SCOPED(tensor, complex_site);
    const char *id = NULL;
    chain = sample_chain((sample){.scalar = "f64"});
    complex_site = sample_tensor((sample){.scalar = "c64"});
    OK(tnio_chain_common_scalar(chain, &id, &error));
    assert_string_equal(id, "f64");
    OK(tnio_chain_add_site(chain, complex_site, NULL, &error));
    OK(tnio_chain_common_scalar(chain, &id, &error));
    assert_string_equal(id, "c128");
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(sites_must_suit_the_chain),
                                       TEST(bonds_that_disagree_are_named),
                                       TEST(only_plain_charges_may_turn_one_end_of_a_bond),
                                       TEST(a_prefactor_has_an_exponent_only_if_it_needs_one),
                                       TEST(the_scalar_of_a_chain_holds_all_its_sites)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
