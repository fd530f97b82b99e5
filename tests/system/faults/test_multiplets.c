/* The module mps on a multiplet, where an attempt that fails must not hide a want of memory. */
#include <math.h>
#include <tnio/format.h>
#include <tnio/mps.h>

#include "tests/support/samples.h"
#include "tests/system/faults/sweep.h"

static tnio_chain *triplet, *member, *canonical;
static tnio_value *report, *bonds;

static tnio_status measure(void) {
    tnio_mps_canonicalize(triplet, NULL, &canonical, &error);
    tnio_mps_entanglement(triplet, NULL, &bonds, &error);
    return tnio_mps_overlap(triplet, member, NULL, &report, &error);
}

static void check_fidelity(const tnio_error *failure) {
    assert_true(failure || fabs(tnio_value_float(tnio_value_get(report, "fidelity")) - 1) < 1e-12);
    tnio_chain_free(TAKE(canonical));
    tnio_value_free(TAKE(bonds));
    tnio_value_free(TAKE(report));
}

static void measuring_a_multiplet(void **state) {
    (void)state;
    SCOPED(symmetry, spins);
    SCOPED(leg, out);
    SCOPED(leg, in);
    SCOPED(leg, edge);
    SCOPED(tensor, first);
    SCOPED(tensor, last);
    void *data = NULL;
    spins = sample_symmetry("SU2");
    tnio_leg_new(spins, TNIO_OUT, 1, (int64_t[]){1}, (int64_t[]){1}, &out, &error);
    tnio_leg_new(spins, TNIO_IN, 1, (int64_t[]){1}, (int64_t[]){1}, &in, &error);
    tnio_leg_new(spins, TNIO_IN, 1, (int64_t[]){2}, (int64_t[]){1}, &edge, &error);
    tnio_tensor_new(spins, "f64", TNIO_ROW_MAJOR, 2, (tnio_leg *[]){out, in}, NULL, &first, &error);
    tnio_tensor_new(spins, "f64", TNIO_ROW_MAJOR, 3, (tnio_leg *[]){out, out, edge}, NULL, &last,
                    &error);
    for (int i = 0; i < 2; i++) {
        OK(tnio_tensor_allocate(i ? last : first, &data, &error));
        *(double *)data = 1;
    }
    tnio_chain_new(spins, TNIO_MPS, TNIO_FINITE, &triplet, &error);
    tnio_chain_add_site(triplet, first, (int32_t[]){TNIO_PHYSICAL, TNIO_RIGHT}, &error);
    tnio_chain_add_site(triplet, last, NULL, &error);
    OK(tnio_chain_fit(triplet, NULL, OPTIONS("symmetry=U1", "member=0"), &member, &error));
    /* This loads BLAS, which does not survive the faults. */
    OK(measure());
    check_fidelity(NULL);
    sweep(&(operation){"measure", NULL, NULL, measure, check_fidelity}, ALLOCATIONS);
    tnio_chain_free(member);
    tnio_chain_free(triplet);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(measuring_a_multiplet)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
