/* Coupling data, in the core and in the bundled plugins. */
#include "tests/system/faults/sweep.h"

static tnio_symmetry *symmetry;
static tnio_coupler *coupler;
static int64_t counts[2];

static tnio_status couple(void) {
    static const int64_t label[] = {2, 1, 1};
    const int64_t *weights = NULL;
    const tnio_coefficient *items = NULL;
    tnio_coupler_new(symmetry, &coupler, &error);
    tnio_coupler_weights(coupler, label, &counts[0], &weights, &error);
    return tnio_coupler_coefficients(coupler, label, label, label, 1, &counts[1], &items, &error);
}

static void check_counts(const tnio_error *failure) {
    static int64_t usual;
    if (!failure) {
        usual = usual ? usual : counts[1];
        assert_int_equal(counts[0], 24);
        assert_int_equal(counts[1], usual);
    }
    tnio_coupler_free(TAKE(coupler));
}

static void a_product(void **state) {
    (void)state;
    OK(tnio_symmetry_parse(context, "SU2 x SU3", &symmetry, &error));
    for (int64_t i = 0; i < 2; i++) {
        tnio_symmetry *kind = tnio_symmetry_kind(symmetry, i);
        const tnio_sector_kind *vtable = NULL;
        OK(tnio_context_find(context, TNIO_SECTOR_INTERFACE, tnio_symmetry_id(kind),
                             (const void **)&vtable, &error));
        OK(tnio_symmetry_set_property(kind, TNIO_PROPERTY_GAUGE, vtable->gauges[0], &error));
    }
    OK(couple());
    check_counts(NULL);
    sweep(&(operation){"couple", NULL, NULL, couple, check_counts}, ALLOCATIONS);
    tnio_symmetry_free(symmetry);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(a_product)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
