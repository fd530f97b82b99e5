/* What a format's own code adds to a conversion: steps from plugins, and an order of the basis. */
#include "tests/support/random_objects.h"

static int calls;

static tnio_status set_prefactor(tnio_job *job, tnio_chain *chain, tnio_chain **out,
                                 tnio_error **err) {
    double real = 0;
    tnio_chain_prefactor(chain, &real, NULL);
    assert_true(real == 1);
    calls++;
    tnio_job_note(job, "doubled", err);
    tnio_chain_copy(chain, out, err);
    return tnio_chain_set_prefactor(*out, 2, 0, err);
}

static tnio_status lose_sites(tnio_job *job, tnio_chain *chain, tnio_chain **out,
                              tnio_error **err) {
    (void)job;
    return tnio_chain_new(tnio_chain_symmetry(chain), tnio_chain_kind(chain), TNIO_FINITE, out,
                          err);
}

#define STEP(name, function)                                                                       \
    {                                                                                              \
        .struct_size = sizeof(tnio_step), .interface = TNIO_STEP_INTERFACE, .id = (name),          \
        .summary = "for tests", .apply = (function)                                                \
    }
static const tnio_step doubling = STEP("test.double", set_prefactor);
static const tnio_step losing = STEP("test.lose", lose_sites);
TNIO_PLUGIN(steps, "1", &doubling, &losing)

static tnio_chain *with_step(tnio_chain *chain, const char *id, const tnio_options *options) {
    tnio_capabilities can = needing(TNIO_NEEDS_NO_PREFACTOR);
    can.steps = (const char *const[]){id, NULL};
    return fit_chain(chain, can, options);
}

static void a_step_runs_between_two_fittings(void **unused) {
    (void)unused;
    SCOPED(chain, source);
    SCOPED(chain, fitted);
    OK(tnio_context_add_plugin(context, tnio_plugin_v1(), &error));
    source = random_chain(&(uint64_t){3});
    tnio_chain_set_plus_hc(source, 0, &error);
    OK(tnio_chain_set_prefactor(source, 3, 0, &error));
    assert_non_null(fitted = with_step(source, "test.double", OPTIONS("strict=false")));
    assert_int_equal(calls, 1);
    assert_contains(buffer_text(&notes), "doubled");
    double real = 0;
    tnio_chain_prefactor(fitted, &real, NULL);
    assert_true(real == 1);
    OK(tnio_chain_set_prefactor(source, 6, 0, &error));
    SCOPED_FULL(expected) = contract_chain(source);
    SCOPED_FULL(found) = contract_chain(fitted);
    assert_false(is_zero(&expected));
    assert_true(same_numbers(&expected, &found, 1e-5));

    assert_null(with_step(source, "test.double", OPTIONS("strict=true")));
    FAILS(tnio_error_status(error), TNIO_ERR_LOSSY, "doubled");
    assert_null(with_step(source, "test.lose", NULL));
    FAILS(tnio_error_status(error), TNIO_ERR_PLUGIN, "test.lose gave another kind or length");
    assert_null(with_step(source, "test.absent", NULL));
    FAILS(tnio_error_status(error), TNIO_ERR_PLUGIN, "test.absent");
}

static int32_t no_permutation(const tnio_job *job, const tnio_tensor *site, int64_t axis,
                              int64_t *order) {
    (void)job, (void)site, (void)axis;
    order[0] = -1;
    return 1;
}

static void a_bad_order_is_refused(void **unused) {
    (void)unused;
    SCOPED(chain, source);
    source = random_chain(&(uint64_t){3});
    tnio_capabilities can = needing(0);
    can.order_basis = no_permutation;
    assert_null(fit_chain(source, can, NULL));
    FAILS(tnio_error_status(error), TNIO_ERR_PLUGIN, "gave no permutation");
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(a_step_runs_between_two_fittings),
                                       TEST(a_bad_order_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
