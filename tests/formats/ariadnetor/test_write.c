/* Documents that ariadnetor cannot hold as they are: each keeps its state, or is refused. */
#include "tests/formats/ariadnetor/chains.h"

#include <complex.h>

enum { MAX_DIM = 8 };
typedef double complex site_array[MAX_DIM][MAX_DIM][MAX_DIM];

static const space edge = {{0}, {1}};
static const space spin = {{-1, 1}, {1, 1}};
static const space bond = {{-1, 1}, {2, 3}};

static int64_t sector_start(const tnio_tensor *site, int64_t axis, int64_t sector) {
    int64_t start = 0;
    for (int64_t i = 0; i < sector; i++) {
        start += tnio_leg_dims(tnio_tensor_leg(site, axis))[i];
    }
    return start;
}

static void expand_site(const tnio_tensor *site, site_array out) {
    const tnio_scalar_type *type = tnio_tensor_scalar_type(site);
    for (int64_t block = 0; block < tnio_tensor_num_blocks(site); block++) {
        const int64_t *key = NULL;
        int64_t shape[3];
        int64_t size = 0;
        site_array stored;
        OK(tnio_tensor_block(site, block, &key, shape, NULL, &size, &error));
        OK(tnio_tensor_read_block(site, block, TNIO_ROW_MAJOR, stored, size, &error));
        for (int64_t i = 0; i < size / type->size; i++) {
            int64_t left = sector_start(site, 0, key[0]) + i / shape[2] / shape[1];
            int64_t physical = sector_start(site, 1, key[1]) + i / shape[2] % shape[1];
            int64_t right = sector_start(site, 2, key[2]) + i % shape[2];
            type->to_pairs((char *)stored + i * type->size, 1,
                           (double *)&out[left][physical][right]);
        }
    }
}

/* Of a chain of two sites, with `weights` (or ones) on its bond. */
static double complex amplitude(const tnio_document *document, int first, int second,
                                const double *weights) {
    site_array sites[2] = {0};
    expand_site(tnio_chain_site(chain_of(document), 0), sites[0]);
    expand_site(tnio_chain_site(chain_of(document), 1), sites[1]);
    double complex sum = 0;
    for (int i = 0; i < MAX_DIM; i++) {
        sum += sites[0][0][first][i] * (weights ? weights[i] : 1) * sites[1][i][second][0];
    }
    return sum;
}

static tnio_document *save_and_load(const tnio_document *document) {
    tnio_document *loaded = NULL;
    OK(tnio_save(document, "out.mps", OPTIONS("sync=false"), &error));
    OK(tnio_load(context, "out.mps", NULL, &loaded, &error));
    return loaded;
}

/* Also expects a file that DMRG can use. `flip` is 1 if both physical bases are reversed. */
static void assert_state_is_kept(const tnio_document *document, const double *weights, int flip) {
    SCOPED(document, loaded);
    loaded = save_and_load(document);
    double largest = 0;
    for (int i = 0; i < 4; i++) {
        double complex expected = amplitude(document, i / 2, i % 2, weights);
        assert_true(cabs(amplitude(loaded, i / 2 ^ flip, i % 2 ^ flip, NULL) - expected) < 1e-14);
        largest = cabs(expected) > largest ? cabs(expected) : largest;
    }
    assert_true(largest > 1e-3);
    OK(tnio_chain_check_bonds(chain_of(loaded), &error));
    for (int64_t i = 0; i < 2; i++) {
        const tnio_tensor *site = tnio_chain_site(chain_of(loaded), i);
        assert_int_equal(tnio_tensor_order(site), TNIO_COLUMN_MAJOR);
        assert_int_equal(tnio_leg_direction(tnio_tensor_leg(site, 0)), TNIO_OUT);
        assert_int_equal(tnio_leg_direction(tnio_tensor_leg(site, 2)), TNIO_IN);
    }
}

#define TWO_SITES(...) make_state("U1", 2, (const site_plan[]){__VA_ARGS__})

static tnio_document *plain_state(void) {
    return TWO_SITES({.legs = {&edge, &spin, &bond}}, {.legs = {&bond, &spin, &edge}});
}

static void bond_sectors_are_sorted_and_merged(void **state) {
    (void)state;
    static const space shuffled = {{1, -1, 1}, {2, 3, 1}};
    SCOPED(document, document);
    document = TWO_SITES({.legs = {&edge, &spin, &shuffled}, .order = TNIO_ROW_MAJOR},
                         {.legs = {&shuffled, &spin, &edge}, .order = TNIO_ROW_MAJOR});
    assert_state_is_kept(document, NULL, 0);
}

static void sorting_unknown_states_is_noted(void **state) {
    (void)state;
    static const space up_first = {{1, -1}, {1, 1}};
    static const space unknown = {{2, -2}, {1, 1}};
    static const space wide = {{-2, 2}, {2, 3}};
    SCOPED(document, spins);
    SCOPED(document, document);
    spins = TWO_SITES({.legs = {&edge, &up_first, &bond}}, {.legs = {&bond, &up_first, &edge}});
    assert_state_is_kept(spins, NULL, 1);
    assert_string_equal(buffer_text(&notes), "");
    document = TWO_SITES({.legs = {&edge, &unknown, &wide}}, {.legs = {&wide, &unknown, &edge}});
    assert_state_is_kept(document, NULL, 1);
    assert_contains(buffer_text(&notes), "physical");
    FAILS(tnio_save(document, "strict.mps", OPTIONS("strict=true"), &error), TNIO_ERR_LOSSY,
          "physical");
}

static void absent_blocks_become_zeros(void **state) {
    (void)state;
    SCOPED(document, document);
    document =
        TWO_SITES({.legs = {&edge, &spin, &bond}, .num_blocks = 1, .keys = (int64_t[]){0, 1, 1}},
                  {.legs = {&bond, &spin, &edge}});
    assert_state_is_kept(document, NULL, 0);
}

static void dual_legs_become_plain(void **state) {
    (void)state;
    SCOPED(document, document);
    document = TWO_SITES({.legs = {&edge, &spin, &bond}, .directions[2] = TNIO_IN | TNIO_DUAL},
                         {.legs = {&bond, &spin, &edge}, .directions[0] = TNIO_OUT | TNIO_DUAL});
    assert_state_is_kept(document, NULL, 0);
}

static void mixed_scalars_are_widened(void **state) {
    (void)state;
    SCOPED(document, document);
    SCOPED(document, loaded);
    document = TWO_SITES({.legs = {&edge, &spin, &bond}, .scalar = "c64"},
                         {.legs = {&bond, &spin, &edge}, .scalar = "f64"});
    assert_state_is_kept(document, NULL, 0);
    loaded = save_and_load(document);
    assert_string_equal(tnio_tensor_scalar(tnio_chain_site(chain_of(loaded), 0)), "c128");
}

static void weights_and_prefactor_are_absorbed(void **state) {
    (void)state;
    static const double weights[MAX_DIM] = {0.5, 0.25, 2, 3, 0.125};
    static const double scaled[MAX_DIM] = {-1, -0.5, -4, -6, -0.25};
    SCOPED(document, document);
    SCOPED(symmetry, trivial);
    SCOPED(leg, leg);
    SCOPED(tensor, vector);
    document = plain_state();
    tnio_symmetry_new(context, NULL, 0, NULL, &trivial, &error);
    tnio_leg_new(trivial, TNIO_NO_DIRECTION, 1, NULL, (int64_t[]){5}, &leg, &error);
    tnio_tensor_new(trivial, "f64", TNIO_ROW_MAJOR, 1, &leg, NULL, &vector, &error);
    OK(tnio_tensor_set_data(vector, weights, 5 * sizeof(double), &error));
    OK(tnio_chain_set_weights(chain_of(document), 1, vector, &error));
    OK(tnio_chain_set_prefactor(chain_of(document), -2, 0, &error));
    assert_state_is_kept(document, scaled, 0);
}

static void sites_without_roles_are_made_loadable_too(void **state) {
    (void)state;
    static const space shuffled = {{1, -1}, {1, 2}};
    SCOPED(document, source);
    SCOPED(document, document);
    SCOPED(document, loaded);
    SCOPED(chain, chain);
    source = TWO_SITES({.legs = {&edge, &spin, &shuffled},
                        .directions[2] = TNIO_IN | TNIO_DUAL,
                        .scalar = "f32",
                        .num_blocks = 1,
                        .keys = (int64_t[]){0, 0, 0}},
                       {.legs = {&bond, &spin, &edge}});
    OK(tnio_chain_new(tnio_chain_symmetry(chain_of(source)), TNIO_MPS, TNIO_FINITE, &chain,
                      &error));
    for (int64_t i = 0; i < 2; i++) {
        /* Without its edge, a site has a rank that gives its legs no roles. */
        const tnio_tensor *whole = tnio_chain_site(chain_of(source), i);
        tnio_leg *legs[] = {tnio_tensor_leg(whole, 1 - i), tnio_tensor_leg(whole, 2 - i)};
        SCOPED(tensor, site);
        OK(tnio_tensor_new_sparse(tnio_chain_symmetry(chain), tnio_tensor_scalar(whole),
                                  TNIO_COLUMN_MAJOR, 2, legs, NULL, 1 - i, (int64_t[]){0, 0}, &site,
                                  &error));
        fill_tensor(site, &(uint64_t){1}, false);
        OK(tnio_chain_add_site(chain, site, (int32_t[]){TNIO_EXTRA, TNIO_EXTRA}, &error));
    }
    document = wrap_chain(chain);
    loaded = save_and_load(document);
    const tnio_tensor *first = tnio_chain_site(chain_of(loaded), 0);
    assert_int_equal(tnio_tensor_num_blocks(first), 2);
    assert_int_equal(tnio_tensor_size(first), 3 * sizeof(double));
}

static void products_become_pairs(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"U1 x (Z2 x U1)", "U1 x (Z2 x U1)"},
        {"U1 x Z2 x U1", "(U1 x Z2) x U1"},
        {"Z2 x (U1 x U1 x Z2) x U1", "(Z2 x ((U1 x U1) x Z2)) x U1"},
        {"trivial x U1 x trivial x Z2", "U1 x Z2"},
        {"Z2 x (trivial x trivial)", "Z2"},
        {"trivial x trivial", "trivial"}};
    for (int64_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(document, document);
        SCOPED(document, loaded);
        SCOPED(document, expected);
        sample spec = {.symmetry = cases[i][0], .kind = TNIO_MPS, .order = TNIO_COLUMN_MAJOR};
        document = sample_document(spec);
        spec.symmetry = cases[i][1];
        expected = sample_document(spec);
        buffer_clear(&notes);
        loaded = save_and_load(document);
        assert_same_documents(loaded, expected);
        assert_int_equal(strstr(buffer_text(&notes), "left-nested pairs") != NULL, i > 0);
    }
}

static void dropped_attributes_are_noted(void **state) {
    (void)state;
    for (int i = 0; i < 4; i++) {
        SCOPED(document, document);
        document = plain_state();
        tnio_tensor *site = tnio_chain_site(chain_of(document), 1);
        tnio_value *maps[] = {
            tnio_document_attributes(document), tnio_chain_attributes(chain_of(document)),
            tnio_tensor_attributes(site), tnio_leg_attributes(tnio_tensor_leg(site, 1))};
        OK(tnio_value_set_int(tnio_value_put(maps[i], "sweeps", &error), 3, &error));
        FAILS(tnio_save(document, "out.mps", OPTIONS("strict=true"), &error), TNIO_ERR_LOSSY,
              "attributes");
    }
}

static void row_major_sites_get_advice_that_works(void **state) {
    (void)state;
    SCOPED(document, dense);
    SCOPED(document, sparse);
    dense = sample_document((sample){.symmetry = "trivial", .kind = TNIO_MPS});
    sparse = sample_document((sample){.kind = TNIO_MPS});
    OK(tnio_save(dense, "out.mps", OPTIONS("strict=true"), &error));
    OK(tnio_save(sparse, "out.mps", OPTIONS("order=column"), &error));
    assert_string_equal(buffer_text(&notes), "");
    OK(tnio_save(sparse, "out.mps", OPTIONS("strict=true"), &error));
    assert_contains(buffer_text(&notes), "-o order=column");
}

/* Takes `document` over. Not one byte may reach the output, which could be a pipe. */
static void assert_refused(tnio_document *document, tnio_status status, const char *text) {
    SCOPED(output, output);
    OK(tnio_output_to_memory(&output, &error));
    FAILS(tnio_save_to(document, output, OPTIONS("format=ariadnetor"), &error), status, text);
    assert_int_equal(tnio_output_position(output), 0);
    tnio_document_free(document);
}

static void other_objects_are_refused(void **state) {
    (void)state;
    assert_refused(sample_document((sample){.symmetry = "U1 x Z3", .kind = TNIO_MPS}),
                   TNIO_ERR_UNSUPPORTED, "Z3");
    assert_refused(sample_document((sample){.kind = TNIO_MPO}), TNIO_ERR_UNSUPPORTED, "MPO");
    assert_refused(sample_document((sample){.kind = TNIO_TENSOR}), TNIO_ERR_UNSUPPORTED, "tensor");
    SCOPED(document, finite);
    SCOPED(chain, infinite);
    finite = plain_state();
    OK(tnio_chain_new(tnio_chain_symmetry(chain_of(finite)), TNIO_MPS, TNIO_INFINITE, &infinite,
                      &error));
    for (int64_t i = 0; i < 2; i++) {
        OK(tnio_chain_add_site(infinite, tnio_chain_site(chain_of(finite), i), NULL, &error));
    }
    assert_refused(wrap_chain(infinite), TNIO_ERR_UNSUPPORTED, "infinite");
}

static tnio_document *charged_state(int64_t left, int64_t physical, int64_t right, int64_t flux) {
    space legs[] = {{{left}, {1}}, {{physical}, {1}}, {{right}, {1}}};
    return TWO_SITES({.legs = {&edge, &spin, &bond}},
                     {.legs = {&legs[0], &legs[1], &legs[2]}, .flux = {flux}});
}

static void charges_must_fit_32_bits(void **state) {
    (void)state;
    const int64_t big = INT64_C(1) << 31;
    assert_refused(charged_state(0, big, big, 0), TNIO_ERR_OVERFLOW,
                   "site 1: leg 1: the sector's charge 2147483648");
    assert_refused(charged_state(0, 0, 0, -big - 1), TNIO_ERR_OVERFLOW,
                   "site 1: the flux's charge -2147483649");
    assert_refused(charged_state(big - 1, 1, 1, big - 1), TNIO_ERR_OVERFLOW,
                   "site 1: leg 1: adding its charges reaches 2147483648");
    assert_refused(charged_state(-big, 0, -big, 0), TNIO_ERR_OVERFLOW,
                   "site 1: leg 2: adding its charges reaches 2147483648");
    SCOPED(document, extreme);
    SCOPED(document, loaded);
    extreme = charged_state(-big, big - 1, big - 1, -big);
    loaded = save_and_load(extreme);
    assert_same_documents(extreme, loaded);
}

static void too_many_combinations_are_refused(void **state) {
    (void)state;
    int64_t labels[257];
    int64_t dims[257];
    for (int64_t i = 0; i < COUNT_OF(labels); i++) {
        labels[i] = i;
        dims[i] = 1;
    }
    SCOPED(symmetry, symmetry);
    SCOPED(chain, chain);
    SCOPED(leg, leg);
    SCOPED(tensor, site);
    void *numbers = NULL;
    symmetry = sample_symmetry("U1");
    tnio_leg_new(symmetry, TNIO_OUT, COUNT_OF(labels), labels, dims, &leg, &error);
    tnio_tensor_new(symmetry, "f64", TNIO_COLUMN_MAJOR, 3, (tnio_leg *[]){leg, leg, leg}, NULL,
                    &site, &error);
    tnio_tensor_allocate(site, &numbers, &error);
    tnio_chain_new(symmetry, TNIO_MPS, TNIO_FINITE, &chain, &error);
    OK(tnio_chain_add_site(chain, site, NULL, &error));
    assert_refused(wrap_chain(chain), TNIO_ERR_UNSUPPORTED, "site 0: its legs have more than 2^24");
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(bond_sectors_are_sorted_and_merged),
                                       TEST(sorting_unknown_states_is_noted),
                                       TEST(absent_blocks_become_zeros),
                                       TEST(dual_legs_become_plain),
                                       TEST(mixed_scalars_are_widened),
                                       TEST(weights_and_prefactor_are_absorbed),
                                       TEST(sites_without_roles_are_made_loadable_too),
                                       TEST(products_become_pairs),
                                       TEST(dropped_attributes_are_noted),
                                       TEST(row_major_sites_get_advice_that_works),
                                       TEST(other_objects_are_refused),
                                       TEST(charges_must_fit_32_bits),
                                       TEST(too_many_combinations_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
