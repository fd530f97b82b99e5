/* Single cases: claims, notes, scalar types, preferences, refusals and limits. */
#include <math.h>

#include "tests/support/random_objects.h"

#define REFUSED(call, status, text)                                                                \
    do {                                                                                           \
        assert_null(call);                                                                         \
        FAILS(tnio_error_status(error), status, text);                                             \
    } while (0)

/* Sectors of dimension 1. */
typedef struct leg_spec {
    int32_t direction;
    int64_t count;
    int64_t labels[4];
} leg_spec;

#define LEGS(...) COUNT_OF(((leg_spec[]){__VA_ARGS__})), ((leg_spec[]){__VA_ARGS__})
static const leg_spec closed_left = {TNIO_OUT, 1, {0}};
static const leg_spec closed_right = {TNIO_IN, 1, {0}};
static const leg_spec two_out = {TNIO_OUT, 2, {0, 1}};
static const leg_spec two_in = {TNIO_IN, 2, {0, 1}};

static tnio_tensor *tensor_of(const char *name, int64_t flux, int64_t rank, const leg_spec *specs) {
    SCOPED(symmetry, symmetry);
    SCOPED_LEGS(legs);
    symmetry = sample_symmetry(name);
    assert_non_null(leg_list_allocate(&legs, rank));
    for (int64_t i = 0; i < rank; i++) {
        OK(tnio_leg_new(symmetry, specs[i].direction, specs[i].count, specs[i].labels,
                        (int64_t[]){1, 1, 1, 1}, &legs.items[i], &error));
    }
    tnio_tensor *tensor = NULL;
    OK(tnio_tensor_new(symmetry, "f64", TNIO_ROW_MAJOR, rank, legs.items, &flux, &tensor, &error));
    fill_tensor(tensor, &(uint64_t){1}, false);
    return tensor;
}

/* Takes `site` over. Rank 4 makes an MPO. */
static tnio_chain *repeated(tnio_tensor *site, int64_t length, int32_t boundary) {
    tnio_chain *chain = NULL;
    OK(tnio_chain_new(tnio_tensor_symmetry(site), tnio_tensor_rank(site) == 4 ? TNIO_MPO : TNIO_MPS,
                      boundary, &chain, &error));
    for (int64_t i = 0; i < length; i++) {
        OK(tnio_chain_add_site(chain, site, NULL, &error));
    }
    tnio_tensor_free(site);
    return chain;
}

static void set_numbers(tnio_tensor *tensor, const double *numbers) {
    void *data = NULL;
    OK(tnio_tensor_allocate(tensor, &data, &error));
    memcpy(data, numbers, (size_t)tnio_tensor_size(tensor));
}

static void weigh_bond(tnio_chain *chain, int64_t bond, double first, double second) {
    SCOPED(tensor, weights);
    weights = tensor_of("trivial", 0, LEGS(two_out));
    set_numbers(weights, (double[]){first, second});
    OK(tnio_chain_set_weights(chain, bond, weights, &error));
}

/* Each site is both a left and a right isometry. */
static tnio_chain *isometric_chain(int32_t boundary) {
    const double h = M_SQRT1_2;
    tnio_tensor *site = tensor_of("trivial", 0, LEGS(two_out, two_out, two_in));
    set_numbers(site, (double[]){h, 0, 0, h, 0, h, h, 0});
    return repeated(site, 4, boundary);
}

/* For a site of shape (2, 2, 2) and the stride of its open bond. */
static void assert_isometry(const tnio_tensor *site, int64_t stride) {
    SCOPED_FULL(full) = expand_tensor(site);
    double complex gram[2][2] = {{-1, 0}, {0, -1}};
    for (int64_t i = 0; i < full.size; i++) {
        gram[i / stride % 2][0] += conj(full.data[i]) * full.data[i & ~stride];
        gram[i / stride % 2][1] += conj(full.data[i]) * full.data[i | stride];
    }
    assert_true(cabs(gram[0][0]) + cabs(gram[0][1]) + cabs(gram[1][1]) < 1e-12);
}

static void assert_claim_is_true(const tnio_chain *chain) {
    int64_t a = 0;
    int64_t b = 0;
    int32_t form = tnio_chain_form(chain, &a, &b);
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        if (form == TNIO_FORM_LEFT || (form >= TNIO_FORM_MIXED && i < a)) {
            assert_isometry(tnio_chain_site(chain, i), 1);
        }
        if (form == TNIO_FORM_RIGHT || (form == TNIO_FORM_MIXED && i > a) ||
            (form == TNIO_FORM_PARTIAL && i >= b)) {
            assert_isometry(tnio_chain_site(chain, i), 4);
        }
    }
}

static void claims_stay_true_after_absorbing(void **unused) {
    (void)unused;
    for (uint64_t state = 0, run = 0; run < 500; run++) {
        SCOPED(chain, chain);
        SCOPED(chain, fitted);
        chain = isometric_chain(random_below(&state, 4) == 0);
        int32_t form = (int32_t)random_below(&state, TNIO_FORM_PARTIAL + 1);
        int64_t a = random_below(&state, 5);
        OK(tnio_chain_set_form(chain, form, a, random_below(&state, 5), &error));
        OK(tnio_chain_set_prefactor(chain, 1, (double)random_below(&state, 2), &error));
        for (int64_t count = random_below(&state, 3); count > 0; count--) {
            weigh_bond(chain, 1 + random_below(&state, 3), 0.8, 0.6);
        }
        fitted = fit_chain(chain, needing(TNIO_NEEDS_NO_WEIGHTS | TNIO_NEEDS_NO_PREFACTOR), NULL);
        assert_non_null(fitted);
        assert_claim_is_true(fitted);
    }
}

static void the_prefactor_goes_to_the_center(void **unused) {
    (void)unused;
    SCOPED(chain, chain);
    SCOPED(chain, fitted);
    chain = isometric_chain(TNIO_FINITE);
    tnio_chain_set_form(chain, TNIO_FORM_MIXED, 2, 0, &error);
    OK(tnio_chain_set_prefactor(chain, 3, 0, &error));
    fitted = fit_chain(chain, needing(TNIO_NEEDS_NO_PREFACTOR), OPTIONS("strict=true"));
    int64_t center = 0;
    assert_int_equal(tnio_chain_form(fitted, &center, NULL), TNIO_FORM_MIXED);
    assert_int_equal(center, 2);
}

static void a_zero_weight_has_the_inverse_zero(void **unused) {
    (void)unused;
    SCOPED(chain, chain);
    SCOPED(chain, fitted);
    chain = isometric_chain(TNIO_FINITE);
    weigh_bond(chain, 1, 0.5, 0);
    tnio_chain_set_exponents(chain, 0, 0, 1, &error);
    OK(tnio_chain_set_exponents(chain, 1, 1, 0, &error));
    fitted = fit_chain(chain, needing(TNIO_NEEDS_NO_WEIGHTS), NULL);
    SCOPED_FULL(site) = expand_tensor(tnio_chain_site(fitted, 1));
    assert_true(site.data[0] == 2 * M_SQRT1_2 && site.data[5] == 0);
}

static void a_chain_that_fits_is_shared_with_its_weights(void **unused) {
    (void)unused;
    SCOPED(chain, chain);
    SCOPED(chain, fitted);
    SCOPED(tensor, weights);
    chain = repeated(tensor_of("Z2", 0, LEGS(two_out, two_out, two_in)), 2, TNIO_INFINITE);
    weights = tensor_of("Z2", 0, LEGS(two_out, two_in));
    OK(tnio_chain_set_weights(chain, 0, weights, &error));
    uint32_t needs = (TNIO_NEEDS_CLOSED_MPO << 1) - 1 - TNIO_NEEDS_DENSE - TNIO_NEEDS_COLUMN_MAJOR -
                     TNIO_NEEDS_NO_WEIGHTS;
    fitted = fit_chain(chain, needing(needs), OPTIONS("strict=true"));
    assert_ptr_equal(tnio_chain_site(fitted, 0), tnio_chain_site(chain, 0));
    assert_ptr_equal(tnio_chain_weights(fitted, 0), weights);
}

static void the_left_edge_takes_the_flux(void **unused) {
    (void)unused;
    SCOPED(chain, chain);
    SCOPED(chain, fitted);
    chain = repeated(tensor_of("U1", 1, LEGS(closed_left, two_out, closed_right)), 3, TNIO_FINITE);
    fitted = fit_chain(chain, needing(TNIO_NEEDS_NO_FLUX), OPTIONS("strict=true"));
    assert_non_null(fitted);
    assert_int_equal(*tnio_leg_labels(site_leg(fitted, 0, TNIO_LEFT)), -3);
    assert_int_equal(*tnio_leg_labels(site_leg(fitted, 2, TNIO_RIGHT)), 0);
}

static void permutations_are_notes_and_strict_refuses_them(void **unused) {
    (void)unused;
    SCOPED(chain, chain);
    chain = repeated(
        tensor_of("U1", 0,
                  LEGS({TNIO_OUT, 2, {1, 0}}, {TNIO_OUT, 3, {1, -1, 0}}, {TNIO_IN, 2, {1, 0}})),
        3, TNIO_FINITE);
    tnio_chain_free(fit_chain(chain, needing(TNIO_NEEDS_SORTED_SECTORS), OPTIONS("strict=false")));
    assert_string_equal(buffer_text(&notes),
                        "the left edge is sorted by charge: its indices are now the old (1, 0)\n"
                        "the right edge is sorted by charge: its indices are now the old (1, 0)\n"
                        "the physical basis of sites 0 to 2 is sorted by charge: its states are "
                        "now the old (1, 2, 0)\n");
    REFUSED(fit_chain(chain, needing(TNIO_NEEDS_SORTED_SECTORS), OPTIONS("strict=true")),
            TNIO_ERR_LOSSY, "sorted by charge");
}

static void dropped_names_are_a_note(void **unused) {
    (void)unused;
    SCOPED(tensor, tensor);
    tensor = sample_tensor((sample){0});
    OK(tnio_value_set_text(tnio_leg_name(tnio_tensor_leg(tensor, 0)), "vL", &error));
    tnio_capabilities can = needing(0);
    can.holds = TNIO_HOLDS_TENSORS;
    tnio_tensor_free(fit_tensor(tensor, can, OPTIONS("strict=false")));
    assert_contains(buffer_text(&notes), "the names of legs");
    REFUSED(fit_tensor(tensor, can, OPTIONS("strict=true")), TNIO_ERR_LOSSY, "the names of legs");
}

static void assert_cast(tnio_tensor *tensor, tnio_capabilities can, const tnio_options *options,
                        const char *scalar, double tolerance) {
    SCOPED(tensor, fitted);
    fitted = fit_tensor(tensor, can, options);
    OK(tnio_error_status(error));
    assert_string_equal(tnio_tensor_scalar(fitted), scalar);
    SCOPED_FULL(before) = expand_tensor(tensor);
    SCOPED_FULL(after) = expand_tensor(fitted);
    assert_true(same_numbers(&before, &after, tolerance));
}

static void narrowing_needs_lossy(void **unused) {
    (void)unused;
    SCOPED(tensor, real);
    SCOPED(tensor, both);
    real = sample_tensor((sample){0});
    both = sample_tensor((sample){.scalar = "c128"});
    tnio_capabilities can = needing(0);
    assert_cast(real, can, OPTIONS("scalar=c128", "strict=true"), "c128", 0);
    REFUSED(fit_tensor(real, can, OPTIONS("scalar=f32")), TNIO_ERR_LOSSY, "--lossy");
    assert_cast(real, can, OPTIONS("scalar=f32", "lossy=true"), "f32", 1e-7);
    REFUSED(fit_tensor(both, can, OPTIONS("scalar=f64")), TNIO_ERR_LOSSY, "--lossy");
    REFUSED(fit_tensor(both, can, OPTIONS("scalar=f64", "lossy=true", "strict=true")),
            TNIO_ERR_LOSSY, "imaginary parts");
    can.scalars = (const char *const[]){"f32", "c128", NULL};
    assert_cast(real, can, OPTIONS("strict=false"), "c128", 0);
    assert_string_equal(buffer_text(&notes), "f64 numbers are written as c128\n");
    REFUSED(fit_tensor(real, can, OPTIONS("scalar=c64")), TNIO_ERR_UNSUPPORTED, "c64 numbers");
    can.scalars = (const char *const[]){"f32", "f64", NULL};
    REFUSED(fit_tensor(both, can, OPTIONS("lossy=true")), TNIO_ERR_UNSUPPORTED, "c128 numbers");
}

static void weights_are_cast_only_if_the_format_lacks_their_type(void **unused) {
    (void)unused;
    SCOPED(chain, chain);
    SCOPED(chain, asked);
    SCOPED(chain, forced);
    chain = isometric_chain(TNIO_FINITE);
    weigh_bond(chain, 1, 0.8, 0.6);
    tnio_capabilities can = needing(0);
    asked = fit_chain(chain, can, OPTIONS("scalar=c128"));
    assert_ptr_equal(tnio_chain_weights(asked, 1), tnio_chain_weights(chain, 1));
    can.scalars = (const char *const[]){"c128", NULL};
    forced = fit_chain(chain, can, NULL);
    assert_non_null(forced);
    assert_string_equal(tnio_tensor_scalar(tnio_chain_weights(forced, 1)), "c128");
}

static void the_order_asked_for_beats_a_preference_but_not_a_need(void **unused) {
    (void)unused;
    SCOPED(tensor, tensor);
    SCOPED(tensor, preferred);
    SCOPED(tensor, asked);
    tensor = sample_tensor((sample){0});
    tnio_capabilities can = needing(0);
    can.prefers = TNIO_NEEDS_COLUMN_MAJOR;
    preferred = fit_tensor(tensor, can, NULL);
    assert_int_equal(tnio_tensor_order(preferred), TNIO_COLUMN_MAJOR);
    asked = fit_tensor(preferred, can, OPTIONS("order=row"));
    assert_int_equal(tnio_tensor_order(asked), TNIO_ROW_MAJOR);
    REFUSED(fit_tensor(tensor, needing(TNIO_NEEDS_COLUMN_MAJOR), OPTIONS("order=row")),
            TNIO_ERR_UNSUPPORTED, "row-major");
}

static void a_preference_keeps_physical_labels(void **unused) {
    (void)unused;
    SCOPED(chain, chain);
    SCOPED(chain, fitted);
    chain = repeated(tensor_of("U1", 0, LEGS(closed_left, two_in, closed_right)), 1, TNIO_FINITE);
    tnio_capabilities can = needing(0);
    can.holds = TNIO_HOLDS_MPS;
    can.prefers = TNIO_NEEDS_SITE_DIRECTIONS;
    fitted = fit_chain(chain, can, NULL);
    const tnio_leg *physical = site_leg(fitted, 0, TNIO_PHYSICAL);
    assert_int_equal(tnio_leg_direction(physical), TNIO_OUT);
    assert_memory_equal(tnio_leg_labels(physical),
                        tnio_leg_labels(site_leg(chain, 0, TNIO_PHYSICAL)), 2 * sizeof(int64_t));
}

static void what_a_format_cannot_hold_is_refused(void **unused) {
    (void)unused;
    SCOPED(chain, chain);
    chain = repeated(tensor_of("Z3", 1, LEGS(two_out, two_out, two_in)), 2, TNIO_INFINITE);
    tnio_capabilities can = needing(0);
    can.holds = TNIO_HOLDS_TENSORS;
    REFUSED(fit_chain(chain, can, NULL), TNIO_ERR_UNSUPPORTED, "cannot hold an MPS");
    can.holds = TNIO_HOLDS_MPS;
    REFUSED(fit_chain(chain, can, NULL), TNIO_ERR_UNSUPPORTED, "an infinite chain");
    can.holds |= TNIO_HOLDS_INFINITE;
    can.kinds = (const char *const[]){"tnio.u1", "tnio.zn(2)", NULL};
    REFUSED(fit_chain(chain, can, NULL), TNIO_ERR_UNSUPPORTED, "the symmetry Z3");
    REFUSED(fit_chain(chain, needing(TNIO_NEEDS_NO_FLUX), NULL), TNIO_ERR_UNSUPPORTED,
            "unit cell has a charge");
}

static void bonds_that_disagree_are_refused(void **unused) {
    (void)unused;
    SCOPED(chain, chain);
    SCOPED(tensor, matrix);
    chain = repeated(tensor_of("U1", 0, LEGS(two_out, two_out, closed_right)), 2, TNIO_FINITE);
    REFUSED(fit_chain(chain, needing(TNIO_NEEDS_AGREEING_BONDS), NULL), TNIO_ERR_MISMATCH,
            "between sites 0 and 1");
    matrix = tensor_of("U1", 0, LEGS(two_out, two_in));
    OK(tnio_chain_set_weights(chain, 1, matrix, &error));
    REFUSED(fit_chain(chain, needing(TNIO_NEEDS_NO_WEIGHTS), NULL), TNIO_ERR_MISMATCH,
            "between sites 0 and 1");
    OK(tnio_chain_set_exponents(chain, 1, 0.5, 0, &error));
    REFUSED(fit_chain(chain, needing(TNIO_NEEDS_NO_WEIGHTS), NULL), TNIO_ERR_UNSUPPORTED,
            "its power 0.5");
}

static void operators_that_cannot_be_closed_are_refused(void **unused) {
    (void)unused;
    SCOPED(chain, open);
    SCOPED(chain, infinite);
    SCOPED(chain, raising);
    tnio_capabilities can = needing(TNIO_NEEDS_CLOSED_MPO);
    open = repeated(tensor_of("U1", 0, LEGS(two_out, two_out, two_in, two_in)), 2, TNIO_FINITE);
    REFUSED(fit_chain(open, can, NULL), TNIO_ERR_UNSUPPORTED, "left edge has dimension 2");
    infinite = repeated(tnio_tensor_retain(tnio_chain_site(open, 0)), 1, TNIO_INFINITE);
    OK(tnio_chain_set_plus_hc(infinite, 1, &error));
    REFUSED(fit_chain(infinite, can, NULL), TNIO_ERR_UNSUPPORTED, "plus its conjugate");
    raising = repeated(tensor_of("U1", 1, LEGS(closed_left, two_out, two_in, closed_right)), 1,
                       TNIO_FINITE);
    OK(tnio_chain_set_plus_hc(raising, 1, &error));
    REFUSED(fit_chain(raising, can, NULL), TNIO_ERR_UNSUPPORTED, "changes the charge");
}

static void sorting_never_changes_an_implied_conjugate(void **unused) {
    (void)unused;
    SCOPED(chain, chain);
    chain = repeated(
        tensor_of("U1", 0, LEGS(closed_left, two_out, {TNIO_OUT, 2, {0, -1}}, closed_right)), 1,
        TNIO_FINITE);
    OK(tnio_chain_set_plus_hc(chain, 1, &error));
    REFUSED(fit_chain(chain, needing(TNIO_NEEDS_SORTED_SECTORS), NULL), TNIO_ERR_UNSUPPORTED,
            "sort differently");
}

static void raw_sites_pass_only_where_they_are_held(void **unused) {
    (void)unused;
    SCOPED(tensor, site);
    SCOPED(chain, chain);
    SCOPED(chain, fitted);
    site = tensor_of("U1", 0, LEGS(two_out, two_in));
    tnio_chain_new(tnio_tensor_symmetry(site), TNIO_MPO, TNIO_FINITE, &chain, &error);
    OK(tnio_chain_add_site(chain, site, (int32_t[]){TNIO_EXTRA, TNIO_EXTRA}, &error));
    tnio_capabilities can = needing(TNIO_NEEDS_SITE_AXES | TNIO_NEEDS_CLOSED_MPO);
    fitted = fit_chain(chain, can, NULL);
    assert_ptr_equal(tnio_chain_site(fitted, 0), site);
    can.holds = TNIO_HOLDS_MPO;
    REFUSED(fit_chain(chain, can, NULL), TNIO_ERR_UNSUPPORTED, "neither bonds nor physical");
    can.holds |= TNIO_HOLDS_EXTRA_LEGS;
    REFUSED(fit_chain(chain, can, NULL), TNIO_ERR_UNSUPPORTED, "lacks a physical leg");
    OK(tnio_chain_set_plus_hc(chain, 1, &error));
    REFUSED(fit_chain(chain, can, NULL), TNIO_ERR_UNSUPPORTED, "neither bonds nor physical");
}

static int32_t parity_of(const int64_t *params, const int64_t *label) {
    (void)params;
    return (int32_t)(*label & 1);
}

/* "fU1" is U(1) with odd charges fermionic. */
static void add_fermionic_kind(void) {
    static tnio_sector_kind kind;
    static const void *const vtables[] = {&kind, NULL};
    static const tnio_plugin plugin = {sizeof plugin, 0, "fermions", "1", vtables, NULL};
    const void *found = NULL;
    OK(tnio_context_find(context, TNIO_SECTOR_INTERFACE, "tnio.u1", &found, &error));
    kind = *(const tnio_sector_kind *)found;
    kind.id = "test.fu1";
    kind.alias = "fU1";
    kind.parity = parity_of;
    OK(tnio_context_add_plugin(context, &plugin, &error));
}

static void steps_that_would_give_signs_are_refused(void **unused) {
    (void)unused;
    add_fermionic_kind();
    SCOPED(chain, chain);
    /* Both ends of the bond are out, so sorting each by its labels would mismatch them. */
    chain = repeated(tensor_of("fU1", 1, LEGS(two_out, two_out, {TNIO_OUT, 2, {0, -1}})), 2,
                     TNIO_FINITE);
    static const uint32_t needs[] = {TNIO_NEEDS_NO_FLUX, TNIO_NEEDS_SITE_DIRECTIONS,
                                     TNIO_NEEDS_SORTED_SECTORS};
    REFUSED(fit_chain(chain, needing(TNIO_NEEDS_DENSE), NULL), TNIO_ERR_UNSUPPORTED,
            "no plugin has coupling data for fU1");
    for (int64_t i = 0; i < COUNT_OF(needs); i++) {
        REFUSED(fit_chain(chain, needing(needs[i]), NULL), TNIO_ERR_UNSUPPORTED, "signs of a fU1");
    }
    tnio_capabilities can = needing(0);
    can.holds = TNIO_HOLDS_MPS;
    REFUSED(fit_chain(chain, can, NULL), TNIO_ERR_UNSUPPORTED, "fU1, which is fermionic");
}

static void expansion_is_limited(void **unused) {
    (void)unused;
    SCOPED(tensor, tensor);
    SCOPED(tensor, dense);
    tensor = tensor_of("U1", 0, LEGS(two_out, two_in));
    OK(tnio_context_set_limit(context, "max_expanded_bytes", 31, &error));
    REFUSED(fit_tensor(tensor, needing(TNIO_NEEDS_DENSE), NULL), TNIO_ERR_LIMIT,
            "32 bytes, past the limit max_expanded_bytes");
    assert_cast(tensor, needing(TNIO_NEEDS_COLUMN_MAJOR), OPTIONS("scalar=c128"), "c128", 0);
    OK(tnio_context_set_limit(context, "max_expanded_bytes", 32, &error));
    dense = fit_tensor(tensor, needing(TNIO_NEEDS_DENSE), NULL);
    assert_int_equal(tnio_tensor_size(dense), 32);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(claims_stay_true_after_absorbing),
        TEST(the_prefactor_goes_to_the_center),
        TEST(a_zero_weight_has_the_inverse_zero),
        TEST(a_chain_that_fits_is_shared_with_its_weights),
        TEST(the_left_edge_takes_the_flux),
        TEST(permutations_are_notes_and_strict_refuses_them),
        TEST(dropped_names_are_a_note),
        TEST(narrowing_needs_lossy),
        TEST(weights_are_cast_only_if_the_format_lacks_their_type),
        TEST(the_order_asked_for_beats_a_preference_but_not_a_need),
        TEST(a_preference_keeps_physical_labels),
        TEST(what_a_format_cannot_hold_is_refused),
        TEST(bonds_that_disagree_are_refused),
        TEST(operators_that_cannot_be_closed_are_refused),
        TEST(sorting_never_changes_an_implied_conjugate),
        TEST(raw_sites_pass_only_where_they_are_held),
        TEST(steps_that_would_give_signs_are_refused),
        TEST(expansion_is_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
