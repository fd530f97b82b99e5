/* True claims pass, false ones fail, and what cannot be checked says so. */
#include "tests/modules/mps/states.h"

/* `summary` lists the checks that did not pass, and `detail` occurs in the report. Gives the norm,
 * or -1. */
static double expect(tnio_chain *chain, const char *summary, const char *detail) {
    SCOPED(document, document);
    SCOPED(value, report);
    SCOPED_BUFFER(results);
    SCOPED_BUFFER(details);
    tnio_document_new(context, &document, &error);
    tnio_document_add_chain(document, "/psi", chain, &error);
    OK(tnio_mps_check(document, NULL, &report, &error));
    const tnio_value *object = tnio_value_at(report, 0);
    const tnio_value *checks = tnio_value_get(object, "checks");
    for (int64_t i = 0; i < tnio_value_count(checks); i++) {
        const tnio_value *check = tnio_value_at(checks, i);
        if (strcmp(text_member(check, "result"), "passed") != 0) {
            buffer_printf(&results, "%s%s %s", results.size ? ", " : "", text_member(check, "name"),
                          text_member(check, "result"));
        }
        buffer_append_text(&details, text_member(check, "detail"));
    }
    assert_string_equal(buffer_text(&results), summary);
    assert_contains(buffer_text(&details), detail);
    assert_int_equal(int_member(object, "ok"), strstr(summary, "failed") == NULL);
    return tnio_value_get(object, "norm") ? tnio_value_float(tnio_value_get(object, "norm")) : -1;
}

static double *numbers_of(const tnio_tensor *tensor) {
    const void *data = NULL;
    OK(tnio_tensor_view(tensor, 0, &data, &error));
    return (double *)data;
}

static void every_schmidt_form_passes_until_it_is_changed(void **state) {
    (void)state;
    int changed = 0;
    for (uint64_t seed = 0; seed < 500; seed++) {
        SCOPED(chain, chain);
        SCOPED(chain, canonical);
        chain = random_state(seed);
        SCOPED_FULL(full) = contract_chain(chain);
        if (is_zero(&full) || full.rank < 2) {
            continue;
        }
        OK(tnio_mps_canonicalize(chain, NULL, &canonical, &error));
        NEAR(expect(canonical, "", "they are the Schmidt values") /
                 sqrt(creal(inner_product(&full, &full))),
             1, SINGLE);
        double *weight = numbers_of(tnio_chain_weights(canonical, 1));
        double kept = *weight;
        *weight = -kept;
        expect(canonical, "weights failed", "is negative");
        *weight = kept + 0.01;
        expect(canonical, "weights failed", "are not its Schmidt values");
        *weight = NAN;
        expect(canonical, "numbers failed, form skipped, weights skipped, norm skipped",
               "bond 1 holds a number that is not finite");
        *weight = kept;
        tnio_tensor *site = tnio_chain_site(canonical, 1);
        for (int64_t i = 0; i < tnio_tensor_size(site) / (int64_t)sizeof(double); i++) {
            numbers_of(site)[i] *= 1.001;
        }
        expect(canonical, "form failed, weights failed",
               "site 1 is claimed to be a right isometry, and is off by 2.0e-03");
        changed++;
    }
    assert_true(changed > 200);
}

static void each_form_claims_its_own_sites(void **state) {
    (void)state;
    static const struct {
        int32_t form;
        int64_t a, b;
        const char *summary, *detail;
    } cases[] = {{TNIO_FORM_UNKNOWN, 0, 0, "form skipped", "no site is claimed"},
                 {TNIO_FORM_LEFT, 0, 0, "form failed", "site 1 is claimed to be a left"},
                 {TNIO_FORM_RIGHT, 0, 0, "form failed", "site 1 is claimed to be a right"},
                 {TNIO_FORM_MIXED, 0, 0, "form failed", "site 1 is claimed to be a right"},
                 {TNIO_FORM_MIXED, 1, 0, "", "1 left and 2 right"},
                 {TNIO_FORM_MIXED, 2, 0, "form failed", "site 1 is claimed to be a left"},
                 {TNIO_FORM_PARTIAL, 1, 3, "", "1 left and 1 right"},
                 {TNIO_FORM_PARTIAL, 0, 1, "form failed", "site 1 is claimed to be a right"}};
    SCOPED(chain, chain);
    SCOPED(tensor, center);
    chain = product_state(1, 0.6, 0.8);
    center = dense_tensor(1, (int64_t[]){2}, (double[]){3, 4});
    for (int i = 1; i < 4; i++) {
        tnio_chain_add_site(chain, i == 1 ? center : tnio_chain_site(chain, 0),
                            (int32_t[]){TNIO_PHYSICAL}, &error);
    }
    for (int64_t i = 0; i < COUNT_OF(cases); i++) {
        OK(tnio_chain_set_form(chain, cases[i].form, cases[i].a, cases[i].b, &error));
        NEAR(expect(chain, cases[i].summary, cases[i].detail), 5, 1e-14);
    }
}

static void an_index_counts_as_much_as_its_weight(void **state) {
    (void)state;
    SCOPED(chain, chain);
    SCOPED(chain, canonical);
    SCOPED(tensor, first);
    SCOPED(tensor, second);
    first = dense_tensor(2, (int64_t[]){2, 2}, (double[]){1, 0, 0, 1e-4});
    second = dense_tensor(2, (int64_t[]){2, 2}, (double[]){1, 0, 0, 1});
    tnio_chain_new(tnio_tensor_symmetry(first), TNIO_MPS, TNIO_FINITE, &chain, &error);
    tnio_chain_add_site(chain, first, (int32_t[]){TNIO_PHYSICAL, TNIO_RIGHT}, &error);
    tnio_chain_add_site(chain, second, (int32_t[]){TNIO_LEFT, TNIO_PHYSICAL}, &error);
    OK(tnio_mps_canonicalize(chain, NULL, &canonical, &error));
    numbers_of(tnio_chain_site(canonical, 1))[3] *= 2;
    expect(canonical, "", "to within 3.0e+00, or 3.0e-08 if weighted");
    numbers_of(tnio_chain_site(canonical, 1))[3] *= 100;
    expect(canonical, "form failed, weights failed", "site 1 is claimed to be a right isometry");
}

static void the_tolerance_follows_the_scalar_type(void **state) {
    (void)state;
    SCOPED(chain, chain);
    SCOPED(chain, narrow);
    chain = product_state(2, 0.6, 0.80001);
    OK(tnio_chain_set_form(chain, TNIO_FORM_LEFT, 0, 0, &error));
    expect(chain, "form failed", "off by 1.6e-05 (tolerance 1.1e-08)");
    narrow = fit_chain(chain, needing(0), OPTIONS("scalar=f32", "lossy=true"));
    expect(narrow, "", "to within 1.6e-05");
}

static void broken_bonds_and_numbers_fail(void **state) {
    (void)state;
    SCOPED(chain, chain);
    SCOPED(chain, endless);
    SCOPED(tensor, site);
    chain = product_state(1, 1, 0);
    site = dense_tensor(2, (int64_t[]){2, 2}, (double[]){1, 0, 0, 1});
    OK(tnio_chain_add_site(chain, site, (int32_t[]){TNIO_LEFT, TNIO_PHYSICAL}, &error));
    expect(chain, "bonds failed, form skipped, norm skipped", "between sites 0 and 1");
    endless = product_state(2, 1, -INFINITY);
    expect(endless, "numbers failed, form skipped, norm skipped", "site 0 holds");
}

static void what_cannot_be_checked_is_named(void **state) {
    (void)state;
    /* The bosonic operator is checked after restriction. */
    static const char *const cases[][3] = {
        {"SU2", "form failed", "site 0 is claimed to be a left isometry"},
        {"fZ2", "form skipped", "it is an MPO, and its symmetry fZ2 is fermionic"}};
    for (int64_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(chain, chain);
        chain = sample_chain((sample){.kind = TNIO_MPO, .symmetry = cases[i][0]});
        OK(tnio_chain_set_form(chain, TNIO_FORM_LEFT, 0, 0, &error));
        expect(chain, cases[i][1], cases[i][2]);
        numbers_of(tnio_chain_site(chain, 2))[0] = NAN;
        expect(chain, "numbers failed, form skipped", "site 2 holds");
    }
    SCOPED(chain, infinite);
    SCOPED(tensor, site);
    site = dense_tensor(3, (int64_t[]){1, 2, 1}, (double[]){0.6, 0.8});
    tnio_chain_new(tnio_tensor_symmetry(site), TNIO_MPS, TNIO_INFINITE, &infinite, &error);
    tnio_chain_add_site(infinite, site, NULL, &error);
    OK(tnio_chain_set_form(infinite, TNIO_FORM_RIGHT, 0, 0, &error));
    expect(infinite, "norm skipped", "it is infinite");
    numbers_of(site)[0] = 1;
    expect(infinite, "form failed, norm skipped", "off by 6.4e-01");
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(every_schmidt_form_passes_until_it_is_changed),
                                       TEST(each_form_claims_its_own_sites),
                                       TEST(an_index_counts_as_much_as_its_weight),
                                       TEST(the_tolerance_follows_the_scalar_type),
                                       TEST(broken_bonds_and_numbers_fail),
                                       TEST(what_cannot_be_checked_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
