/* The norm, the Schmidt form and the steps of conversion, against the full state. */
#include "tests/modules/mps/states.h"

enum { RUNS = 1500 };

static tnio_chain *with_step(tnio_chain *chain, uint32_t needs, const tnio_options *options) {
    tnio_capabilities can = needing(needs);
    can.steps = (const char *const[]){"tnio.schmidt_form", NULL};
    return fit_chain(chain, can, options);
}

static void assert_same_state(const tnio_chain *a, const tnio_chain *b, double tolerance) {
    SCOPED_FULL(first) = contract_chain(a);
    SCOPED_FULL(second) = contract_chain(b);
    assert_true(same_numbers(&first, &second, tolerance));
}

/* The trace of the square of the density matrix of the first `sites`. */
static double purity(const array *state, int64_t sites) {
    int64_t columns = 1;
    for (int64_t axis = sites; axis < state->rank; axis++) {
        columns *= state->shape[axis];
    }
    double sum = 0;
    for (int64_t a = 0; a < state->size; a += columns) {
        for (int64_t b = 0; b < state->size; b += columns) {
            sum += pow(cabs(inner_product(&(array){.size = columns, .data = state->data + a},
                                          &(array){.size = columns, .data = state->data + b})),
                       2);
        }
    }
    return sum / pow(creal(inner_product(state, state)), 2);
}

static double sum_of_powers(const array *weights, double power) {
    double sum = 0;
    for (int64_t i = 0; i < weights->size; i++) {
        assert_true(creal(weights->data[i]) > 0);
        sum += pow(creal(weights->data[i]), power);
    }
    return sum;
}

/* Each site B is a right isometry, and S B has orthogonal columns of the next weights' lengths. */
static void assert_schmidt_form(const tnio_chain *chain) {
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        SCOPED(tensor, one);
        one = dense_tensor(1, (int64_t[]){1}, (double[]){1});
        const tnio_tensor *next = tnio_chain_weights(chain, i + 1);
        SCOPED_FULL(site) = expand_tensor(tnio_chain_site(chain, i));
        SCOPED_FULL(left) = expand_tensor(i ? tnio_chain_weights(chain, i) : one);
        SCOPED_FULL(right) = expand_tensor(next ? next : one);
        int64_t row = site.size / left.size;
        for (int64_t cell = 0; cell < left.size * left.size; cell++) {
            int64_t a = cell / left.size;
            int64_t b = cell % left.size;
            NEAR(inner_product(&(array){.size = row, .data = site.data + a * row},
                               &(array){.size = row, .data = site.data + b * row}),
                 a == b, 1e-12);
        }
        for (int64_t cell = 0; cell < right.size * right.size; cell++) {
            int64_t a = cell / right.size;
            int64_t b = cell % right.size;
            double complex sum = 0;
            for (int64_t at = 0; at < site.size; at += right.size) {
                sum += left.data[at / row] * left.data[at / row] * conj(site.data[at + a]) *
                       site.data[at + b];
            }
            NEAR(sum, a == b ? right.data[a] * right.data[a] : 0, 1e-12);
        }
    }
}

static void check_values(const tnio_chain *chain, const tnio_chain *canonical, const array *full) {
    SCOPED(value, values);
    OK(tnio_mps_schmidt_values(chain, NULL, &values, &error));
    assert_int_equal(tnio_value_count(values), full->rank - 1);
    for (int64_t i = 1; i < full->rank; i++) {
        SCOPED_FULL(weights) = expand_tensor(tnio_chain_weights(canonical, i));
        const tnio_value *list = tnio_value_at(values, i - 1);
        NEAR(sum_of_powers(&weights, 4), purity(full, i), SINGLE);
        assert_int_equal(tnio_value_count(list), weights.size);
        double sum = 0;
        for (int64_t k = 0; k < weights.size; k++) {
            sum += tnio_value_float(tnio_value_at(list, k));
            assert_true(tnio_value_float(tnio_value_at(list, k)) >=
                        tnio_value_float(tnio_value_at(list, k + 1)));
        }
        NEAR(sum, sum_of_powers(&weights, 1), 1e-12);
    }
}

static void any_state_gets_its_schmidt_form(void **state) {
    (void)state;
    int zero_states = 0;
    for (uint64_t seed = 0; seed < RUNS; seed++) {
        SCOPED(chain, chain);
        SCOPED(chain, canonical);
        chain = random_state(seed);
        SCOPED_FULL(full) = contract_chain(chain);
        double norm = -1;
        OK(tnio_mps_norm(chain, NULL, &norm, &error));
        NEAR(norm, sqrt(creal(inner_product(&full, &full))), SINGLE * norm);
        if (is_zero(&full)) {
            zero_states++;
            FAILS(tnio_mps_canonicalize(chain, NULL, &canonical, &error), TNIO_ERR_UNSUPPORTED,
                  "the state is zero");
            continue;
        }
        OK(tnio_mps_canonicalize(chain, NULL, &canonical, &error));
        OK(tnio_chain_check_bonds(canonical, &error));
        assert_same_state(chain, canonical, SINGLE);
        assert_schmidt_form(canonical);
        check_values(chain, canonical, &full);
    }
    assert_in_range(zero_states, 1, RUNS / 2);
}

static void the_step_keeps_only_true_weights(void **state) {
    (void)state;
    uint32_t needs = TNIO_NEEDS_SITE_AXES | TNIO_NEEDS_SITE_DIRECTIONS | TNIO_NEEDS_SORTED_SECTORS;
    for (uint64_t seed = 0; seed < RUNS / 3; seed++) {
        SCOPED(chain, chain);
        SCOPED(chain, shaped);
        SCOPED(chain, once);
        SCOPED(chain, twice);
        chain = random_state(seed);
        SCOPED_FULL(full) = contract_chain(chain);
        if (is_zero(&full)) {
            continue;
        }
        shaped = fit_chain(chain, needing(needs), NULL);
        once = with_step(chain, needs, NULL);
        twice = with_step(once, needs, OPTIONS("strict=true"));
        assert_non_null(twice);
        assert_string_equal(buffer_text(&notes), "");
        assert_same_state(shaped, once, SINGLE);
        for (int64_t i = 0; i < full.rank; i++) {
            assert_ptr_equal(tnio_chain_site(once, i), tnio_chain_site(twice, i));
        }
        assert_schmidt_form(once);
    }
}

static tnio_chain *canonical_sample(void) {
    SCOPED(chain, chain);
    tnio_chain *canonical = NULL;
    chain = sample_chain((sample){.kind = TNIO_MPS, .seed = 3});
    OK(tnio_mps_canonicalize(chain, NULL, &canonical, &error));
    return canonical;
}

static void stale_weights_are_replaced(void **state) {
    (void)state;
    SCOPED(chain, chain);
    SCOPED(chain, fixed);
    SCOPED(tensor, flat);
    chain = canonical_sample();
    int64_t dim = tnio_leg_dim(site_leg(chain, 2, TNIO_LEFT));
    double equal[MAX_DIM];
    assert_true(dim > 1);
    for (int64_t i = 0; i < dim; i++) {
        equal[i] = 1 / sqrt((double)dim);
    }
    flat = dense_tensor(1, &dim, equal);
    OK(tnio_chain_set_weights(chain, 2, flat, &error));
    fixed = with_step(chain, 0, OPTIONS("strict=true"));
    assert_contains(buffer_text(&notes), "they are not the positive Schmidt values");
    assert_schmidt_form(fixed);
    assert_same_state(chain, fixed, 1e-12);
}

static void a_complex_prefactor_goes_into_the_sites(void **state) {
    (void)state;
    SCOPED(chain, chain);
    SCOPED(chain, fixed);
    double real = 0;
    double imaginary = 0;
    chain = canonical_sample();
    OK(tnio_chain_set_prefactor(chain, 3, -4, &error));
    fixed = with_step(chain, 0, NULL);
    tnio_chain_prefactor(fixed, &real, &imaginary);
    NEAR(real + I * imaginary, 5, 1e-12);
    assert_same_state(chain, fixed, 1e-12);
}

static void the_step_passes_operators_and_refuses_bare_infinite_states(void **state) {
    (void)state;
    SCOPED(chain, mpo);
    SCOPED(chain, same);
    SCOPED(chain, infinite);
    SCOPED(chain, kept);
    SCOPED(tensor, site);
    SCOPED(tensor, weights);
    mpo = sample_chain((sample){.kind = TNIO_MPO});
    same = with_step(mpo, 0, NULL);
    assert_ptr_equal(tnio_chain_site(same, 1), tnio_chain_site(mpo, 1));
    site = dense_tensor(3, (int64_t[]){1, 2, 1}, (double[]){0.6, 0.7});
    weights = dense_tensor(1, (int64_t[]){1}, (double[]){1});
    tnio_chain_new(tnio_tensor_symmetry(site), TNIO_MPS, TNIO_INFINITE, &infinite, &error);
    OK(tnio_chain_add_site(infinite, site, NULL, &error));
    assert_null(with_step(infinite, 0, NULL));
    FAILS(tnio_error_status(error), TNIO_ERR_UNSUPPORTED, "no Schmidt values on bond 0");
    OK(tnio_chain_set_weights(infinite, 0, weights, &error));
    kept = with_step(infinite, 0, OPTIONS("strict=false"));
    assert_ptr_equal(tnio_chain_site(kept, 0), site);
    assert_contains(buffer_text(&notes), "only to within 1.5e-01");
}

static void a_norm_may_leave_the_range_of_a_double(void **state) {
    (void)state;
    for (int power = -300; power <= 300; power += 600) {
        SCOPED(chain, chain);
        SCOPED(chain, canonical);
        double norm = 0;
        chain = product_state(50, 0.6 * pow(10, power), 0.8 * pow(10, power));
        FAILS(tnio_mps_norm(chain, NULL, &norm, &error), TNIO_ERR_OVERFLOW, "15000.000000 fits no");
        OK(tnio_mps_canonicalize(chain, OPTIONS("strict=true"), &canonical, &error));
        OK(tnio_mps_log10_norm(canonical, NULL, &norm, &error));
        NEAR(norm, 50 * power, 1e-9);
        OK(tnio_chain_set_prefactor(canonical, 1, 0, &error));
        assert_schmidt_form(canonical);
    }
}

static void extra_legs_and_wide_edges_stay_open(void **state) {
    (void)state;
    SCOPED(chain, chain);
    SCOPED(chain, canonical);
    SCOPED(tensor, first);
    SCOPED(tensor, second);
    /* The first site copies its edge onto a bond, of which the second uses two indices. */
    first = dense_tensor(3, (int64_t[]){3, 1, 3}, (double[]){1, 0, 0, 0, 1, 0, 0, 0, 1});
    second = dense_tensor(3, (int64_t[]){2, 3, 1}, (double[]){3, 0, 0, 0, 4, 0});
    tnio_chain_new(tnio_tensor_symmetry(first), TNIO_MPS, TNIO_FINITE, &chain, &error);
    tnio_chain_add_site(chain, first, NULL, &error);
    tnio_chain_add_site(chain, second, (int32_t[]){TNIO_EXTRA, TNIO_LEFT, TNIO_PHYSICAL}, &error);
    OK(tnio_mps_canonicalize(chain, NULL, &canonical, &error));
    SCOPED_FULL(weights) = expand_tensor(tnio_chain_weights(canonical, 1));
    assert_int_equal(weights.size, 2);
    NEAR(weights.data[0], 0.8, 1e-15);
    NEAR(weights.data[1], 0.6, 1e-15);
    assert_int_equal(tnio_chain_axis(canonical, 1, TNIO_EXTRA), 2);
    assert_int_equal(tnio_leg_dim(site_leg(canonical, 0, TNIO_LEFT)), 3);
    double deviation = 1;
    OK(tnio_mps_isometry_error(canonical, 1, TNIO_RIGHT, &deviation, &error));
    NEAR(deviation, 0, 1e-15);
    OK(tnio_mps_isometry_error(chain, 1, TNIO_RIGHT, &deviation, &error));
    NEAR(deviation, 15, 0);
    OK(tnio_mps_isometry_error(chain, 1, TNIO_LEFT, &deviation, &error));
    NEAR(deviation, 24, 0);
}

static void the_step_takes_multiplets(void **state) {
    (void)state;
    static const char *const symmetries[] = {"SU2", "SU3", "fZ2 x U1 x SU2"};
    const tnio_capabilities can = {.struct_size = sizeof can,
                                   .holds = UINT32_MAX,
                                   .steps = (const char *const[]){"tnio.schmidt_form", NULL}};
    for (int64_t i = 0; i < COUNT_OF(symmetries); i++) {
        SCOPED(chain, chain);
        SCOPED(chain, formed);
        SCOPED(chain, again);
        SCOPED(value, report);
        chain = sample_chain((sample){.kind = TNIO_MPS, .symmetry = symmetries[i]});
        OK(tnio_chain_fit(chain, &can, NULL, &formed, &error));
        OK(tnio_mps_overlap(chain, formed, NULL, &report, &error));
        NEAR(float_member(report, "fidelity"), 1, 1e-12);
        assert_non_null(tnio_chain_weights(formed, 1));
        /* Its own check finds the weights true, so it keeps them. */
        OK(tnio_chain_fit(formed, &can, NULL, &again, &error));
        assert_ptr_equal(tnio_chain_weights(again, 1), tnio_chain_weights(formed, 1));
    }
}

static void what_is_no_plain_state_is_refused(void **state) {
    (void)state;
    SCOPED(value, values);
    SCOPED(chain, mpo);
    mpo = sample_chain((sample){.kind = TNIO_MPO});
    FAILS(tnio_mps_schmidt_values(mpo, NULL, &values, &error), TNIO_ERR_UNSUPPORTED,
          "it is an MPO");
    SCOPED(chain, chain);
    chain = product_state(2, 1, NAN);
    FAILS(tnio_mps_schmidt_values(chain, NULL, &values, &error), TNIO_ERR_UNSUPPORTED,
          "site 0: it holds a number that is not finite");
}

/* With a matrix M on the bond, the sites (M, M) with the power -1 stand for M itself. */
static void matrix_weights_are_inverted(void **state) {
    (void)state;
    int tried = 0;
    for (uint64_t seed = 0; tried < 200; seed++) {
        SCOPED(tensor, matrix);
        SCOPED(chain, chain);
        SCOPED(chain, plain);
        matrix = random_tensor(&(uint64_t){seed});
        if (tnio_tensor_rank(matrix) != 2) {
            continue;
        }
        tried++;
        tnio_chain_new(tnio_tensor_symmetry(matrix), TNIO_MPS, TNIO_FINITE, &chain, &error);
        tnio_chain_add_site(chain, matrix, (int32_t[]){TNIO_PHYSICAL, TNIO_RIGHT}, &error);
        tnio_chain_add_site(chain, matrix, (int32_t[]){TNIO_LEFT, TNIO_PHYSICAL}, &error);
        tnio_chain_set_exponents(chain, 0, 0, 1, &error);
        tnio_chain_set_exponents(chain, 1, 1, 0, &error);
        OK(tnio_chain_set_weights(chain, 1, matrix, &error));
        plain = fit_chain(chain, needing(TNIO_NEEDS_NO_WEIGHTS), NULL);
        OK(tnio_chain_check_bonds(plain, &error));
        SCOPED_FULL(expected) = expand_tensor(matrix);
        SCOPED_FULL(found) = contract_chain(plain);
        assert_true(same_numbers(&expected, &found, 1e-10));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(any_state_gets_its_schmidt_form),
        TEST(the_step_keeps_only_true_weights),
        TEST(stale_weights_are_replaced),
        TEST(a_complex_prefactor_goes_into_the_sites),
        TEST(the_step_passes_operators_and_refuses_bare_infinite_states),
        TEST(a_norm_may_leave_the_range_of_a_double),
        TEST(extra_legs_and_wide_edges_stay_open),
        TEST(the_step_takes_multiplets),
        TEST(what_is_no_plain_state_is_refused),
        TEST(matrix_weights_are_inverted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
