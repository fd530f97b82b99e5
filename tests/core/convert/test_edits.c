/* The lazy edits that a format's own step may use. */
#include "tests/support/random_objects.h"

static bool is_neutral(const tnio_tensor *tensor) {
    const tnio_symmetry *symmetry = tnio_tensor_symmetry(tensor);
    int64_t unit[MAX_LABEL];
    OK(tnio_sector_unit(symmetry, unit, &error));
    return tnio_sector_compare(symmetry, unit, tnio_tensor_flux(tensor)) == 0;
}

static void check_gathered(const tnio_chain *source, const tnio_chain *gathered, int64_t center) {
    SCOPED_FULL(expected) = contract_chain(source);
    SCOPED_FULL(found) = contract_chain(gathered);
    assert_true(same_numbers(&expected, &found, 0));
    OK(tnio_chain_check_bonds(gathered, &error));
    for (int64_t i = 0; i < tnio_chain_num_sites(source); i++) {
        if (i != center) {
            assert_true(is_neutral(tnio_chain_site(gathered, i)));
            const tnio_leg *inner =
                tnio_chain_leg(gathered, i, i < center ? TNIO_RIGHT : TNIO_LEFT);
            assert_int_equal(tnio_leg_direction(inner), TNIO_IN);
        }
    }
}

static void gathering_the_flux_keeps_the_state(void **unused) {
    (void)unused;
    int64_t moved = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        uint64_t random = seed;
        SCOPED(chain, any);
        SCOPED(chain, source);
        SCOPED(chain, gathered);
        any = random_chain(&random);
        assert_non_null(
            source = fit_chain(any, needing(TNIO_NEEDS_NO_WEIGHTS | TNIO_NEEDS_SITE_AXES), NULL));
        int64_t center = random_below(&random, tnio_chain_num_sites(source));
        OK(tnio_chain_gather_flux(source, center, &gathered, &error));
        check_gathered(source, gathered, center);
        moved += center > 0 && !is_neutral(tnio_chain_site(source, 0));
    }
    assert_true(moved > 10);
}

static void a_flux_of_fermions_does_not_move(void **unused) {
    (void)unused;
    SCOPED(chain, source);
    SCOPED(chain, gathered);
    source = sample_chain((sample){.symmetry = "fZ2"});
    FAILS(tnio_chain_gather_flux(source, 0, &gathered, &error), TNIO_ERR_UNSUPPORTED, "fZ2");
    FAILS(tnio_chain_gather_flux(source, 4, &gathered, &error), TNIO_ERR_ARGUMENT, "no site 4");
}

static int reads;

static tnio_status count_reads(void *state, const tnio_tensor *tensor, int64_t offset, int64_t size,
                               void *data, tnio_error **err) {
    (void)state, (void)tensor, (void)err;
    reads++;
    memcpy(data, (const char *)(double[]){1, 2, 3} + offset, (size_t)size);
    return TNIO_OK;
}

static void relabelling_keeps_the_numbers_and_reads_them_late(void **unused) {
    (void)unused;
    static const tnio_reader reader = {.struct_size = sizeof reader, .read = count_reads};
    SCOPED(symmetry, u1);
    SCOPED_LEGS(legs);
    SCOPED(tensor, source);
    SCOPED(tensor, result);
    SCOPED(tensor, refused);
    u1 = sample_symmetry("U1");
    assert_non_null(leg_list_allocate(&legs, 3));
    tnio_leg_new(u1, TNIO_OUT, 1, &(int64_t){2}, &(int64_t){3}, &legs.items[0], &error);
    tnio_leg_new(u1, TNIO_IN, 1, &(int64_t){5}, &(int64_t){3}, &legs.items[1], &error);
    tnio_leg_new(u1, TNIO_IN, 1, &(int64_t){5}, &(int64_t){4}, &legs.items[2], &error);
    tnio_tensor_new(u1, "f64", TNIO_ROW_MAJOR, 1, legs.items, &(int64_t){2}, &source, &error);
    tnio_tensor_set_reader(source, &reader, NULL, &error);
    OK(tnio_tensor_relabel(source, &legs.items[1], &(int64_t){-5}, &result, &error));
    assert_ptr_equal(tnio_tensor_leg(result, 0), legs.items[1]);
    assert_int_equal(reads, 0);
    FAILS(tnio_tensor_relabel(source, &legs.items[1], NULL, &refused, &error), TNIO_ERR_ARGUMENT,
          "block (0)");
    FAILS(tnio_tensor_relabel(source, &legs.items[2], &(int64_t){-5}, &refused, &error),
          TNIO_ERR_ARGUMENT, "other dims");
    tnio_tensor_free(TAKE(source));
    double numbers[3];
    OK(tnio_tensor_read(result, TNIO_STORED_ORDER, numbers, sizeof numbers, &error));
    assert_memory_equal(numbers, ((double[]){1, 2, 3}), sizeof numbers);
}

static void a_site_is_replaced_in_one_chain_only(void **unused) {
    (void)unused;
    SCOPED(chain, source);
    SCOPED(chain, copy);
    SCOPED(chain, mpo);
    source = sample_chain((sample){0});
    mpo = sample_chain((sample){.kind = TNIO_MPO});
    tnio_chain_copy(source, &copy, &error);
    OK(tnio_chain_set_site(copy, 1, tnio_chain_site(source, 2), &error));
    assert_ptr_equal(tnio_chain_site(copy, 1), tnio_chain_site(source, 2));
    assert_ptr_not_equal(tnio_chain_site(source, 1), tnio_chain_site(source, 2));
    FAILS(tnio_chain_set_site(copy, 1, tnio_chain_site(mpo, 0), &error), TNIO_ERR_ARGUMENT,
          "site 1 has rank 3, not 4");
}

static void a_new_site_must_suit_weights_and_channels(void **unused) {
    (void)unused;
    SCOPED(chain, chain);
    SCOPED(symmetry, dense);
    SCOPED(leg, leg);
    SCOPED(tensor, weights);
    chain = sample_chain((sample){.kind = TNIO_MPO});
    dense = sample_symmetry("trivial");
    tnio_tensor *narrow = tnio_chain_site(chain, 0);
    int64_t dim = tnio_leg_dim(tnio_chain_leg(chain, 2, TNIO_LEFT));
    assert_true(dim > tnio_leg_dim(tnio_chain_leg(chain, 0, TNIO_LEFT)));
    OK(tnio_chain_set_channels(chain, 2, dim - 1, -1, &error));
    FAILS(tnio_chain_set_site(chain, 2, narrow, &error), TNIO_ERR_ARGUMENT, "a channel of bond 2");
    tnio_chain_set_channels(chain, 2, -1, -1, &error);
    tnio_leg_new(dense, TNIO_NO_DIRECTION, 1, NULL, &dim, &leg, &error);
    tnio_tensor_new(dense, "f64", TNIO_ROW_MAJOR, 1, &leg, NULL, &weights, &error);
    OK(tnio_chain_set_weights(chain, 2, weights, &error));
    FAILS(tnio_chain_set_site(chain, 2, narrow, &error), TNIO_ERR_ARGUMENT, "weights on a bond");
    OK(tnio_chain_set_site(chain, 3, tnio_chain_site(chain, 1), &error));
    OK(tnio_chain_set_channels(chain, 4, -1, dim - 1, &error));
    SCOPED(document, document);
    tnio_chain_set_weights(chain, 2, NULL, &error);
    tnio_chain_add_site(chain, narrow, NULL, &error);
    tnio_document_new(context, &document, &error);
    OK(tnio_document_add_chain(document, "/", chain, &error));
    FAILS(tnio_save(document, "a.tnio", NULL, &error), TNIO_ERR_ARGUMENT, "a channel of bond 4");
}

static void relabelling_keeps_signs_and_the_basis(void **unused) {
    (void)unused;
    SCOPED(symmetry, fermions);
    SCOPED(basis, basis);
    SCOPED_LEGS(legs);
    SCOPED(tensor, source);
    SCOPED(tensor, result);
    fermions = sample_symmetry("fZ2");
    assert_non_null(leg_list_allocate(&legs, 3));
    for (int i = 0; i < 3; i++) {
        tnio_leg_new(fermions, i == 1 ? TNIO_IN : TNIO_OUT, 2, (int64_t[]){0, 1}, (int64_t[]){1, 1},
                     &legs.items[i], &error);
    }
    tnio_basis_new("fermion", 2, NULL, &basis, &error);
    tnio_leg_set_basis(legs.items[0], basis, &error);
    OK(tnio_tensor_new(fermions, "f64", TNIO_ROW_MAJOR, 1, legs.items, NULL, &source, &error));
    FAILS(tnio_tensor_relabel(source, &legs.items[1], NULL, &result, &error), TNIO_ERR_ARGUMENT,
          "signs of a fZ2");
    FAILS(tnio_tensor_relabel(source, &legs.items[2], NULL, &result, &error), TNIO_ERR_ARGUMENT,
          "lacks the old one's basis");
}

static void no_flux_overrides_a_neutral_left_edge(void **unused) {
    (void)unused;
    for (uint64_t seed = 0; seed < 100; seed++) {
        SCOPED(chain, any);
        SCOPED(chain, fitted);
        any = random_chain(&(uint64_t){seed});
        assert_non_null(
            fitted = fit_chain(any, needing(TNIO_NEEDS_NO_FLUX | TNIO_NEEDS_NEUTRAL_LEFT), NULL));
        assert_true(is_neutral(tnio_chain_site(fitted, 0)));
    }
}

static tnio_status refuse(tnio_job *job, tnio_chain *chain, tnio_chain **out, tnio_error **err) {
    (void)chain, (void)out;
    tnio_job_free(job); /* It is only lent, so this must do nothing. */
    return tnio_error_set(err, TNIO_ERR_UNSUPPORTED, "our own inverse was asked for");
}

static const tnio_step inverting = {.struct_size = sizeof inverting,
                                    .flags = TNIO_STEP_INVERTS_WEIGHTS,
                                    .interface = TNIO_STEP_INTERFACE,
                                    .id = "test.invert",
                                    .apply = refuse};
TNIO_PLUGIN(inverting, "1", &inverting)

static void any_step_may_offer_to_invert_weights(void **unused) {
    (void)unused;
    SCOPED(chain, chain);
    SCOPED(tensor, matrix);
    OK(tnio_context_add_plugin(context, tnio_plugin_v1(), &error));
    chain = sample_chain((sample){0});
    tnio_leg *legs[] = {tnio_chain_leg(chain, 1, TNIO_LEFT), tnio_chain_leg(chain, 0, TNIO_RIGHT)};
    tnio_tensor_new(tnio_chain_symmetry(chain), "f64", TNIO_ROW_MAJOR, 2, legs, NULL, &matrix,
                    &error);
    tnio_chain_set_weights(chain, 1, matrix, &error);
    OK(tnio_chain_set_exponents(chain, 1, 2, 0, &error));
    assert_null(fit_chain(chain, needing(TNIO_NEEDS_NO_WEIGHTS), NULL));
    FAILS(tnio_error_status(error), TNIO_ERR_UNSUPPORTED, "our own inverse");
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(a_new_site_must_suit_weights_and_channels),
                                       TEST(relabelling_keeps_signs_and_the_basis),
                                       TEST(no_flux_overrides_a_neutral_left_edge),
                                       TEST(gathering_the_flux_keeps_the_state),
                                       TEST(a_flux_of_fermions_does_not_move),
                                       TEST(relabelling_keeps_the_numbers_and_reads_them_late),
                                       TEST(a_site_is_replaced_in_one_chain_only),
                                       TEST(any_step_may_offer_to_invert_weights)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
