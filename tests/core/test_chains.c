/* What a chain accepts. */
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
                                       TEST(the_scalar_of_a_chain_holds_all_its_sites)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
