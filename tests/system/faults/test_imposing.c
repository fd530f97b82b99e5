/* The option "symmetry" on two electrons, by new labels and by a projection. */
#include <tnio/format.h>

#include "tests/system/faults/sweep.h"

static tnio_document *source, *result;
static tnio_options *options;

static tnio_status impose(void) {
    tnio_document_fit(source, NULL, options, &result, &error);
    SCOPED(tensor, site);
    return tnio_tensor_fetch(tnio_chain_site(tnio_document_chain_at(result, 0), 0), &site, &error);
}

static void check_total(const tnio_error *failure) {
    const tnio_leg *edge = tnio_chain_leg(tnio_document_chain_at(result, 0), 0, TNIO_LEFT);
    assert_true(failure || tnio_leg_labels(edge)[1] == (tnio_leg_is_dual(edge) ? 2 : -2));
    tnio_document_free(TAKE(result));
}

static void sweep_with(const char *name, tnio_options *wanted) {
    options = wanted;
    tnio_options_on_note(options, NULL, NULL);
    /* This loads BLAS, which does not survive the faults. */
    OK(impose());
    check_total(NULL);
    sweep(&(operation){name, NULL, NULL, impose, check_total}, ALLOCATIONS);
}

static void imposing_a_symmetry(void **state) {
    (void)state;
    static const double up[] = {0, 1, 0, 0};
    SCOPED(symmetry, dense);
    SCOPED(basis, electron);
    SCOPED(leg, edge);
    SCOPED(leg, physical);
    SCOPED(tensor, site);
    SCOPED(chain, chain);
    tnio_symmetry_parse(context, "trivial", &dense, &error);
    tnio_basis_new("electron", 4, NULL, &electron, &error);
    tnio_leg_new(dense, TNIO_NO_DIRECTION, 1, NULL, (int64_t[]){1}, &edge, &error);
    tnio_leg_new(dense, TNIO_NO_DIRECTION, 1, NULL, (int64_t[]){4}, &physical, &error);
    tnio_leg_set_basis(physical, electron, &error);
    tnio_tensor_new(dense, "f64", TNIO_ROW_MAJOR, 3, (tnio_leg *[]){edge, physical, edge}, NULL,
                    &site, &error);
    tnio_tensor_set_data(site, up, sizeof up, &error);
    tnio_chain_new(dense, TNIO_MPS, TNIO_FINITE, &chain, &error);
    tnio_chain_add_site(chain, site, NULL, &error);
    tnio_chain_add_site(chain, site, NULL, &error);
    tnio_document_new(context, &source, &error);
    OK(tnio_document_add_chain(source, "/", chain, &error));
    sweep_with("project", OPTIONS("symmetry=fZ2 x U1 x SU2"));

    OK(impose());
    tnio_document_free(TAKE(source));
    OK(tnio_document_fit(result, NULL, OPTIONS("symmetry=U1 x U1"), &source, &error));
    tnio_document_free(TAKE(result));
    sweep_with("relabel", OPTIONS("symmetry=fZ2 x U1"));
    tnio_document_free(source);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(imposing_a_symmetry)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
