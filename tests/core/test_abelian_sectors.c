/* U(1), Z_n and their products. */
#include "tests/support/samples.h"

enum { MAX_WIDTH = 3, TRIALS = 300 };
#define HUGE_MODULUS "Z9223372036854775807"

typedef struct label {
    int64_t at[MAX_WIDTH];
} label;

static const char *const groups[] = {
    "trivial", "U1", "Z2", "Z3", "Z12", HUGE_MODULUS, "U1 x Z2", "(U1 x Z3) x U1", "Z2 x (Z2 x Z5)",
};

static void assert_same_label(label a, label b) {
    assert_memory_equal(a.at, b.at, sizeof a.at);
}

static label random_label(const tnio_symmetry *symmetry, uint64_t *state) {
    label result = {0};
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(symmetry); i++) {
        const tnio_symmetry *kind = tnio_symmetry_kind(symmetry, i);
        int64_t bits = (int64_t)(next_random(state) >> 1);
        result.at[i] = tnio_symmetry_num_params(kind) ? bits % tnio_symmetry_params(kind)[0]
                                                      : bits / 2 - INT64_MAX / 4;
    }
    return result;
}

static label add(const tnio_symmetry *symmetry, label a, label b) {
    label sum = {0};
    OK(tnio_sector_add(symmetry, a.at, b.at, sum.at, &error));
    return sum;
}

static label dual(const tnio_symmetry *symmetry, label a) {
    OK(tnio_sector_dual(symmetry, a.at, a.at, &error));
    return a;
}

typedef void (*property_fn)(const tnio_symmetry *symmetry, label a, label b, label c);

static void check_every_group(property_fn check) {
    uint64_t state = 1;
    for (int64_t i = 0; i < COUNT_OF(groups); i++) {
        SCOPED(symmetry, symmetry);
        symmetry = sample_symmetry(groups[i]);
        for (int trial = 0; trial < TRIALS; trial++) {
            label a = random_label(symmetry, &state);
            label b = random_label(symmetry, &state);
            check(symmetry, a, b, random_label(symmetry, &state));
        }
    }
}

static void check_axioms(const tnio_symmetry *group, label a, label b, label c) {
    label unit = {0};
    OK(tnio_sector_unit(group, unit.at, &error));
    assert_same_label(add(group, a, unit), a);
    assert_same_label(add(group, a, dual(group, a)), unit);
    assert_same_label(dual(group, dual(group, a)), a);
    assert_same_label(add(group, a, b), add(group, b, a));
    assert_same_label(add(group, add(group, a, b), c), add(group, a, add(group, b, c)));
}

static void charges_form_an_abelian_group(void **state) {
    (void)state;
    check_every_group(check_axioms);
}

static void check_fusion(const tnio_symmetry *group, label a, label b, label c) {
    int64_t width = tnio_symmetry_width(group);
    SCOPED_ARRAY(int64_t, rows);
    int64_t count = 0;
    OK(tnio_sector_fuse(group, a.at, b.at, &rows, &count, &error));
    assert_int_equal(count, 1);
    label sum = add(group, a, b);
    assert_memory_equal(rows, sum.at, (size_t)width * sizeof(int64_t));
    assert_int_equal(rows[width], 1);

    double dimension = 0;
    int32_t parity = -1;
    OK(tnio_sector_describe(group, c.at, &dimension, &parity, &error));
    assert_true(dimension == 1 && parity == 0);
    assert_true(tnio_symmetry_is_abelian(group) && !tnio_symmetry_is_fermionic(group));
}

static void fusion_has_one_bosonic_outcome(void **state) {
    (void)state;
    check_every_group(check_fusion);
}

static void check_text_and_order(const tnio_symmetry *group, label a, label b, label c) {
    SCOPED_ARRAY(char, text);
    label parsed = {0};
    OK(tnio_sector_print(group, c.at, &text, &error));
    OK(tnio_sector_parse(group, text, parsed.at, &error));
    assert_same_label(parsed, c);

    int64_t first = 0;
    while (first < MAX_WIDTH - 1 && a.at[first] == b.at[first]) {
        first++;
    }
    int32_t order = tnio_sector_compare(group, a.at, b.at);
    assert_int_equal(order < 0, a.at[first] < b.at[first]);
    assert_int_equal(order > 0, a.at[first] > b.at[first]);
}

static void labels_parse_back_and_sort_kind_by_kind(void **state) {
    (void)state;
    check_every_group(check_text_and_order);
}

static void known_sums(void **state) {
    (void)state;
    static const struct {
        const char *group;
        label a, b, sum;
        const char *text;
    } cases[] = {
        {"U1", {{2}}, {{-5}}, {{-3}}, "-3"},
        {"U1", {{INT64_MAX - 1}}, {{1}}, {{INT64_MAX}}, "9223372036854775807"},
        {"U1", {{1 - INT64_MAX}}, {{-1}}, {{-INT64_MAX}}, "-9223372036854775807"},
        {"Z2", {{1}}, {{1}}, {{0}}, "0"},
        {"Z3", {{2}}, {{2}}, {{1}}, "1"},
        {HUGE_MODULUS,
         {{INT64_MAX - 1}},
         {{INT64_MAX - 1}},
         {{INT64_MAX - 2}},
         "9223372036854775805"},
        {"(U1 x Z3) x U1", {{1, 2, 3}}, {{1, 2, -7}}, {{2, 1, -4}}, "(2, 1, -4)"},
    };
    for (int64_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(symmetry, group);
        SCOPED_ARRAY(char, text);
        group = sample_symmetry(cases[i].group);
        assert_same_label(add(group, cases[i].a, cases[i].b), cases[i].sum);
        OK(tnio_sector_print(group, cases[i].sum.at, &text, &error));
        assert_string_equal(text, cases[i].text);
    }
}

static void u1_sums_that_overflow_are_refused(void **state) {
    (void)state;
    static const label cases[][2] = {
        {{{0, INT64_MAX}}, {{1, 1}}},
        {{{0, -INT64_MAX}}, {{1, -1}}},
        {{{0, -INT64_MAX}}, {{1, -INT64_MAX}}},
    };
    SCOPED(symmetry, group);
    group = sample_symmetry("Z2 x U1");
    for (int64_t i = 0; i < COUNT_OF(cases); i++) {
        label sum = {0};
        FAILS(tnio_sector_add(group, cases[i][0].at, cases[i][1].at, sum.at, &error),
              TNIO_ERR_OVERFLOW, "overflows 64 bits");
    }
}

static void labels_outside_the_group_are_refused(void **state) {
    (void)state;
    static const struct {
        const char *group;
        label bad;
        const char *text;
        const char *reason;
    } cases[] = {
        {"U1", {{INT64_MIN}}, "-9223372036854775808", "no dual"},
        {"Z3", {{3}}, "3", "from 0 to n - 1"},
        {"Z3", {{-1}}, "-1", "from 0 to n - 1"},
        {"U1 x Z2", {{5, 2}}, "(5, 2)", "from 0 to n - 1"},
    };
    for (int64_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(symmetry, group);
        SCOPED(leg, leg);
        group = sample_symmetry(cases[i].group);
        const int64_t *bad = cases[i].bad.at;
        const char *reason = cases[i].reason;
        label unit = {0};
        label out = {0};
        FAILS(tnio_sector_dual(group, bad, out.at, &error), TNIO_ERR_ARGUMENT, reason);
        FAILS(tnio_sector_add(group, unit.at, bad, out.at, &error), TNIO_ERR_ARGUMENT, reason);
        FAILS(tnio_sector_parse(group, cases[i].text, out.at, &error), TNIO_ERR_ARGUMENT, reason);
        FAILS(tnio_leg_new(group, TNIO_OUT, 1, bad, (int64_t[]){1}, &leg, &error),
              TNIO_ERR_ARGUMENT, reason);
    }
}

static void malformed_labels_are_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"U1", "1/2"},      {"U1", "1.0"},        {"U1", "9223372036854775808"}, {"U1", "1, 2"},
        {"U1 x Z2", "(1)"}, {"U1 x Z2", "(1, 0"}, {"U1 x Z2", "(1, 0, 0)"},
    };
    for (int64_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(symmetry, group);
        group = sample_symmetry(cases[i][0]);
        label out = {0};
        FAILS(tnio_sector_parse(group, cases[i][1], out.at, &error), TNIO_ERR_ARGUMENT,
              cases[i][1]);
    }
}

static void kinds_are_found_by_alias_or_id(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"u1", "U1"},
        {"tnio.u1", "U1"},
        {"z3", "Z3"},
        {"tnio.zn(3)", "Z3"},
        {"(u1 x tnio.zn(2)) x U1", "(U1 x Z2) x U1"},
    };
    for (int64_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(symmetry, group);
        group = sample_symmetry(cases[i][0]);
        assert_string_equal(tnio_symmetry_name(group), cases[i][1]);
    }
}

static void modulus_and_nesting_are_part_of_the_identity(void **state) {
    (void)state;
    for (int64_t i = 0; i < COUNT_OF(groups) * COUNT_OF(groups); i++) {
        SCOPED(symmetry, a);
        SCOPED(symmetry, b);
        a = sample_symmetry(groups[i / COUNT_OF(groups)]);
        b = sample_symmetry(groups[i % COUNT_OF(groups)]);
        assert_int_equal(tnio_symmetry_equal(a, b), i / COUNT_OF(groups) == i % COUNT_OF(groups));
    }
    SCOPED(symmetry, left);
    SCOPED(symmetry, right);
    left = sample_symmetry("(U1 x U1) x U1");
    right = sample_symmetry("U1 x (U1 x U1)");
    assert_false(tnio_symmetry_equal(left, right));
}

static void bad_parameters_are_refused(void **state) {
    (void)state;
    static const int64_t moduli[] = {1, 0, -2, INT64_MIN};
    SCOPED(symmetry, group);
    for (int64_t i = 0; i < COUNT_OF(moduli); i++) {
        FAILS(tnio_symmetry_new(context, "tnio.zn", 1, &moduli[i], &group, &error),
              TNIO_ERR_ARGUMENT, "at least 2");
    }
    FAILS(tnio_symmetry_new(context, "tnio.zn", 0, NULL, &group, &error), TNIO_ERR_ARGUMENT,
          "parameter");
    FAILS(tnio_symmetry_new(context, "tnio.u1", 1, moduli, &group, &error), TNIO_ERR_ARGUMENT,
          "parameter");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(charges_form_an_abelian_group),
        TEST(fusion_has_one_bosonic_outcome),
        TEST(labels_parse_back_and_sort_kind_by_kind),
        TEST(known_sums),
        TEST(u1_sums_that_overflow_are_refused),
        TEST(labels_outside_the_group_are_refused),
        TEST(malformed_labels_are_refused),
        TEST(kinds_are_found_by_alias_or_id),
        TEST(modulus_and_nesting_are_part_of_the_identity),
        TEST(bad_parameters_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
