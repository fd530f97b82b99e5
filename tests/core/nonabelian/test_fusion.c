/* Fusion from mathematics: the axioms for every bundled kind, and known decompositions. */
#include "support/members.h"
#include "tests/support/installed.h"
#include "tests/support/samples.h"

enum { MOST_WIDTH = 8 };

/* Adds `times` times a x b to a map from printed sectors to multiplicities, and returns the sum of
 * their dimensions. With a `third`, each outcome is fused with that instead, on the given side. */
static double add_product(const tnio_symmetry *symmetry, const int64_t *a, const int64_t *b,
                          const int64_t *third, bool third_on_left, int64_t times,
                          tnio_value *sum) {
    SCOPED_ARRAY(int64_t, rows);
    int64_t count = 0;
    int64_t width = tnio_symmetry_width(symmetry);
    double total = 0;
    OK(tnio_sector_fuse(symmetry, a, b, &rows, &count, &error));
    for (const int64_t *row = rows; row < rows + count * (width + 1); row += width + 1) {
        if (third) {
            total += add_product(symmetry, third_on_left ? third : row, third_on_left ? row : third,
                                 NULL, false, times * row[width], sum);
            continue;
        }
        SCOPED_ARRAY(char, text);
        double dimension = 0;
        OK(tnio_sector_print(symmetry, row, &text, &error));
        OK(tnio_sector_describe(symmetry, row, &dimension, NULL, &error));
        OK(put_int(sum, text, int_member(sum, text) + times * row[width], &error));
        total += dimension * (double)(times * row[width]);
    }
    return total;
}

static int64_t multiplicity(const tnio_symmetry *symmetry, const int64_t *a, const int64_t *b,
                            const int64_t *c) {
    SCOPED(value, sum);
    SCOPED_ARRAY(char, text);
    OK(tnio_value_new(&sum, &error));
    OK(tnio_sector_print(symmetry, c, &text, &error));
    add_product(symmetry, a, b, NULL, false, 1, sum);
    return int_member(sum, text);
}

static void random_label(const tnio_symmetry *symmetry, int64_t bound, uint64_t *seed,
                         int64_t *label) {
    do {
        for (int64_t i = 0; i < tnio_symmetry_width(symmetry); i++) {
            label[i] = (int64_t)(next_random(seed) % (uint64_t)(2 * bound)) / 2 -
                       (next_random(seed) % 8 == 0);
        }
    } while (tnio_sector_describe(symmetry, label, NULL, NULL, NULL) != TNIO_OK);
}

static void check_axioms(const tnio_symmetry *symmetry, const int64_t *a, const int64_t *b,
                         const int64_t *c) {
    int64_t unit[MOST_WIDTH];
    int64_t dual[MOST_WIDTH];
    int64_t again[MOST_WIDTH];
    OK(tnio_sector_unit(symmetry, unit, &error));
    OK(tnio_sector_dual(symmetry, a, dual, &error));
    OK(tnio_sector_dual(symmetry, dual, again, &error));
    assert_int_equal(tnio_sector_compare(symmetry, a, again), 0);
    assert_int_equal(multiplicity(symmetry, unit, a, a), 1);
    assert_int_equal(multiplicity(symmetry, a, unit, b), tnio_sector_compare(symmetry, a, b) == 0);
    assert_int_equal(multiplicity(symmetry, a, dual, unit), 1);
    assert_int_equal(multiplicity(symmetry, a, b, unit),
                     tnio_sector_compare(symmetry, dual, b) == 0);
    assert_int_equal(multiplicity(symmetry, a, b, c), multiplicity(symmetry, dual, c, b));

    SCOPED(value, from_left);
    SCOPED(value, from_right);
    OK(tnio_value_new(&from_left, &error));
    OK(tnio_value_new(&from_right, &error));
    double total = add_product(symmetry, a, b, c, false, 1, from_left);
    add_product(symmetry, b, c, a, true, 1, from_right);
    assert_true(tnio_value_equal(from_left, from_right));
    double dimensions[3];
    for (int i = 0; i < 3; i++) {
        OK(tnio_sector_describe(symmetry,
                                i == 0   ? a
                                : i == 1 ? b
                                         : c,
                                &dimensions[i], NULL, &error));
    }
    assert_true(total == dimensions[0] * dimensions[1] * dimensions[2]);

    SCOPED_ARRAY(char, text);
    OK(tnio_sector_print(symmetry, a, &text, &error));
    OK(tnio_sector_parse(symmetry, text, again, &error));
    assert_int_equal(tnio_sector_compare(symmetry, a, again), 0);
}

static void every_bundled_kind_obeys_the_axioms(void **state) {
    (void)state;
    static const struct {
        const char *symmetry;
        int64_t bound, trials;
    } cases[] = {{"U1", 9, 50},          {"Z5", 5, 50},
                 {"fZ2", 2, 20},         {"SU2", 9, 100},
                 {"tnio.sun(2)", 9, 50}, {"SU3", 4, 60},
                 {"SU4", 3, 15},         {"SU5", 2, 15},
                 {"SU6", 2, 3},          {"(fZ2 x SU2) x SU3", 3, 20}};
    SCOPED(value, covered);
    OK(tnio_value_new(&covered, &error));
    uint64_t seed = 3;
    for (int64_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(symmetry, symmetry);
        symmetry = sample_symmetry(cases[i].symmetry);
        OK(put_bool(covered, tnio_symmetry_id(tnio_symmetry_kind(symmetry, 0)), true, &error));
        for (int64_t trial = 0; trial < cases[i].trials; trial++) {
            int64_t labels[3][MOST_WIDTH];
            for (int k = 0; k < 3; k++) {
                random_label(symmetry, cases[i].bound, &seed, labels[k]);
            }
            check_axioms(symmetry, labels[0], labels[1], labels[2]);
        }
    }
    SCOPED_ARRAY(const void *, kinds);
    kinds = installed_vtables(TNIO_SECTOR_INTERFACE, NULL);
    for (const void **kind = kinds; *kind; kind++) {
        assert_non_null(tnio_value_get(covered, ((const tnio_vtable *)*kind)->id));
    }
}

static void assert_product(const char *name, const char *a, const char *b, const char *expected) {
    SCOPED(symmetry, symmetry);
    SCOPED(value, sum);
    SCOPED_ARRAY(char, text);
    int64_t labels[2][MOST_WIDTH];
    symmetry = sample_symmetry(name);
    OK(tnio_sector_parse(symmetry, a, labels[0], &error));
    OK(tnio_sector_parse(symmetry, b, labels[1], &error));
    OK(tnio_value_new(&sum, &error));
    add_product(symmetry, labels[0], labels[1], NULL, false, 1, sum);
    OK(tnio_value_print(sum, TNIO_JSON, &text, &error));
    assert_string_equal(text, expected);
}

static void textbook_products_come_out(void **state) {
    (void)state;
    assert_product("SU(2)", "1.5", "1.0", "{\"1/2\":1,\"3/2\":1,\"5/2\":1}");
    assert_product("SU3", "[1,0]", "[1,0]", "{\"[0,1]\":1,\"[2,0]\":1}");
    /* 8 x 8 = 1 + 10* + 8 + 8 + 27 + 10 */
    assert_product("SU3", "[1,1]", "[1,1]",
                   "{\"[0,0]\":1,\"[0,3]\":1,\"[1,1]\":2,\"[2,2]\":1,\"[3,0]\":1}");
    /* 6 x 6 = 1 + 20' + 15, and 10 x 5* = 5 + 45 */
    assert_product("SU4", "[0,1,0]", "[0,1,0]", "{\"[0,0,0]\":1,\"[0,2,0]\":1,\"[1,0,1]\":1}");
    assert_product("SU5", "[0,1,0,0]", "[0,0,0,1]", "{\"[0,1,0,1]\":1,\"[1,0,0,0]\":1}");
    assert_product("fZ2 x SU2", "(1, 1/2)", "(1, 1/2)", "{\"(0, 0)\":1,\"(0, 1)\":1}");
}

static void a_large_n_is_cheap_for_small_representations(void **state) {
    (void)state;
    SCOPED(symmetry, symmetry);
    SCOPED(value, sum);
    static int64_t antifundamental[999] = {[998] = 1};
    symmetry = sample_symmetry("SU1000");
    OK(tnio_value_new(&sum, &error));
    assert_true(add_product(symmetry, antifundamental, antifundamental, NULL, false, 1, sum) ==
                1e6);
    assert_int_equal(tnio_value_count(sum), 2);
}

static void huge_fusions_are_refused(void **state) {
    (void)state;
    SCOPED(symmetry, su2);
    SCOPED(symmetry, su6);
    su2 = sample_symmetry("SU2");
    su6 = sample_symmetry("SU6");
    int64_t *rows = NULL;
    int64_t count = 0;
    const int64_t large[] = {INT64_C(1) << 40, 1000, 1000, 1000, 1000};
    const int64_t largest[] = {INT64_MAX};
    FAILS(tnio_sector_fuse(su2, large, large, &rows, &count, &error), TNIO_ERR_LIMIT,
          "max_search_steps");
    FAILS(tnio_sector_fuse(su6, large, large, &rows, &count, &error), TNIO_ERR_LIMIT,
          "max_search_steps");
    FAILS(tnio_sector_fuse(su2, largest, large, &rows, &count, &error), TNIO_ERR_OVERFLOW,
          "overflows");
    FAILS(tnio_sector_fuse(su6, (int64_t[]){0, -1, 0, 0, 0}, large, &rows, &count, &error),
          TNIO_ERR_ARGUMENT, "not a sector of SU6");
}

static void parity_adds_over_fermionic_kinds_only(void **state) {
    (void)state;
    SCOPED(symmetry, symmetry);
    symmetry = sample_symmetry("fZ2 x Z2 x fZ2");
    assert_true(tnio_symmetry_is_fermionic(symmetry) && tnio_symmetry_is_abelian(symmetry));
    for (int64_t bits = 0; bits < 8; bits++) {
        int32_t parity = -1;
        OK(tnio_sector_describe(symmetry, (int64_t[]){bits & 1, bits >> 1 & 1, bits >> 2}, NULL,
                                &parity, &error));
        assert_int_equal(parity, (bits ^ bits >> 2) & 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_bundled_kind_obeys_the_axioms), TEST(textbook_products_come_out),
        TEST(a_large_n_is_cheap_for_small_representations), TEST(huge_fusions_are_refused),
        TEST(parity_adds_over_fermionic_kinds_only)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
