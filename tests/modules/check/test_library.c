/* tnio_check_symmetry. tests/core/plugins/test_check.py breaks each check through the command. */
#include <tnio/check.h>

#include "support/members.h"
#include "support/text.h"
#include "tests/support/harness.h"

static int64_t count_results(const tnio_value *report, const char *id, const char *result) {
    int64_t count = 0;
    for (int64_t i = 0; i < tnio_value_count(report); i++) {
        const tnio_value *finding = tnio_value_at(report, i);
        assert_non_null(text_member(finding, "name"));
        assert_true(!text_member(finding, "detail") ==
                    same_text(text_member(finding, "result"), "passed"));
        count += same_text(text_member(finding, "id"), id) &&
                 same_text(text_member(finding, "result"), result);
    }
    return count;
}

static void a_kind_is_checked_with_its_coupling_data(void **state) {
    (void)state;
    SCOPED(value, report);
    setenv("TMPDIR", ".", 1);
    OK(tnio_check_symmetry(context, "tnio.sun(3)", &report, &error));
    unsetenv("TMPDIR");
    assert_int_equal(count_entries("."), 0);
    assert_int_equal(count_results(report, "tnio.sun", "passed"), 9);
    assert_int_equal(count_results(report, "tnio.sun.coupling", "passed"), 10);
    assert_int_equal(tnio_value_count(report), 19);
}

/* Each is a fermion parity that forgets its signs, by having no charge that counts fermions. */
static void all_coupling_data_of_a_kind_is_checked(void **state) {
    (void)state;
    static tnio_coupling own[2];
    static const void *const vtables[] = {&own[0], &own[1], NULL};
    static const tnio_plugin plugin = {sizeof plugin, 0, "test", "1", vtables, NULL};
    static const char *const mine[] = {"mine", NULL};
    for (int i = 0; i < 2; i++) {
        own[i] = (tnio_coupling){.struct_size = sizeof own[i],
                                 .interface = TNIO_COUPLING_INTERFACE,
                                 .id = i ? "test.hidden" : "test.first",
                                 .alias = "tnio.fz2",
                                 .gauges = mine};
    }
    SCOPED(value, report);
    OK(tnio_context_add_plugin(context, &plugin, &error));
    OK(tnio_check_symmetry(context, "fZ2", &report, &error));
    assert_int_equal(count_results(report, "test.first", "failed"), 1);
    assert_int_equal(count_results(report, "test.first", "passed"), 9);
    assert_int_equal(count_results(report, "test.hidden", "skipped"), 10);
    assert_int_equal(count_results(report, "tnio.fz2.coupling", "passed"), 10);
}

static void bad_arguments(void **state) {
    (void)state;
    SCOPED(value, report);
    FAILS(tnio_check_symmetry(NULL, "U1", &report, &error), TNIO_ERR_ARGUMENT, "ctx");
    FAILS(tnio_check_symmetry(context, NULL, &report, &error), TNIO_ERR_ARGUMENT, "id");
    FAILS(tnio_check_symmetry(context, "U1", NULL, &error), TNIO_ERR_ARGUMENT, "out");
    FAILS(tnio_check_symmetry(context, "tnio.zn(", &report, &error), TNIO_ERR_ARGUMENT, "bracket");
    FAILS(tnio_check_symmetry(context, "acme.none", &report, &error), TNIO_ERR_PLUGIN, "acme.none");
    assert_null(report);
    OK(tnio_check_symmetry(context, "tnio.zn(0)", &report, &error));
    assert_contains(text_member(tnio_value_at(report, 0), "detail"), "in brackets after its id");
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(a_kind_is_checked_with_its_coupling_data),
                                       TEST(all_coupling_data_of_a_kind_is_checked),
                                       TEST(bad_arguments)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
