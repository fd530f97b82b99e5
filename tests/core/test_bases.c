/* The vocabulary of local bases, and what charges say about them. */
#include "tests/support/samples.h"

#define STATES(...) ((const char *[]){__VA_ARGS__})

static void assert_states(const tnio_basis *basis, const char *expected) {
    SCOPED_BUFFER(text);
    buffer_append_text(&text, basis ? tnio_basis_kind(basis) : "none");
    for (int64_t i = 0; i < tnio_basis_dim(basis); i++) {
        buffer_printf(&text, " %s", tnio_basis_state(basis, i));
    }
    assert_string_equal(buffer_text(&text), expected);
}

static void kinds_have_a_standard_order(void **state) {
    (void)state;
    const struct {
        const char *kind;
        int64_t dim;
        const char *expected;
    } cases[] = {{"spin", 2, "spin up down"},
                 {"spin", 3, "spin +1 0 -1"},
                 {"spin", 4, "spin +3/2 +1/2 -1/2 -3/2"},
                 {"fermion", 2, "fermion empty full"},
                 {"electron", 4, "electron empty up down full"},
                 {"tj", 3, "tj empty up down"},
                 {"boson", 3, "boson 0 1 2"},
                 {"qubit", 2, "qubit 0 1"},
                 {"clock", 3, "clock 0 1 2"}};
    for (int64_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(basis, basis);
        OK(tnio_basis_new(cases[i].kind, cases[i].dim, NULL, &basis, &error));
        assert_states(basis, cases[i].expected);
    }
}

static void states_are_known_by_name(void **state) {
    (void)state;
    SCOPED(basis, spin);
    SCOPED(basis, own);
    OK(tnio_basis_new("spin", 3, STATES("down", "0.0", "1"), &spin, &error));
    assert_states(spin, "spin -1 0 +1");
    assert_int_equal(tnio_basis_standard_index(spin, 0), 2);
    assert_int_equal(tnio_basis_amount(spin, 0, TNIO_COUNTS_TWICE_SZ), -2);
    OK(tnio_basis_new("rydberg", 2, STATES("r", "g"), &own, &error));
    assert_states(own, "rydberg r g");
    assert_int_equal(tnio_basis_standard_index(own, 0), 1);
    assert_false(tnio_basis_equal(spin, own));
}

static void a_basis_that_cannot_be_is_refused(void **state) {
    (void)state;
    SCOPED(basis, basis);
    FAILS(tnio_basis_new("electron", 3, NULL, &basis, &error), TNIO_ERR_ARGUMENT, "dimension 3");
    FAILS(tnio_basis_new("rydberg", 2, NULL, &basis, &error), TNIO_ERR_ARGUMENT, "need names");
    FAILS(tnio_basis_new("spin", 2, STATES("up", "left"), &basis, &error), TNIO_ERR_ARGUMENT,
          "no state \"left\"");
    FAILS(tnio_basis_new("spin", 2, STATES("up", "+1/2"), &basis, &error), TNIO_ERR_ARGUMENT,
          "listed twice");
    FAILS(tnio_basis_new("boson", 65537, NULL, &basis, &error), TNIO_ERR_LIMIT, "at most");
}

static void charges_imply_a_basis_only_without_doubt(void **state) {
    (void)state;
    const struct {
        const char *symmetry;
        int64_t count, labels[8];
        const char *asked, *expected;
        int32_t certainty;
    } cases[] = {
        {"U1", 2, {-1, 1}, NULL, "spin down up", TNIO_BASIS_IMPLIED},
        {"U1", 2, {0, 1}, NULL, "none", TNIO_BASIS_UNEXPLAINED},
        {"U1", 2, {1, 0}, "fermion", "fermion full empty", TNIO_BASIS_IMPLIED},
        {"Z2", 2, {0, 1}, NULL, "none", TNIO_BASIS_UNEXPLAINED},
        {"U1 x U1", 3, {1, -1, 0, 0, 1, 1}, NULL, "tj down empty up", TNIO_BASIS_IMPLIED},
        {"U1", 4, {0, 1, 1, 2}, "electron", "electron empty up down full", TNIO_BASIS_TIED},
        {"U1", 4, {5, 6, 7, 8}, "electron", "electron empty up down full", TNIO_BASIS_UNEXPLAINED}};
    for (int64_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(symmetry, symmetry);
        SCOPED(leg, leg);
        SCOPED(basis, basis);
        int32_t certainty = -1;
        symmetry = sample_symmetry(cases[i].symmetry);
        OK(tnio_leg_new(symmetry, TNIO_OUT, cases[i].count, cases[i].labels,
                        (int64_t[]){1, 1, 1, 1}, &leg, &error));
        OK(tnio_leg_find_basis(leg, cases[i].asked, 0, &certainty, &basis, &error));
        assert_states(basis, cases[i].expected);
        assert_int_equal(certainty, cases[i].certainty);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(kinds_have_a_standard_order), TEST(states_are_known_by_name),
        TEST(a_basis_that_cannot_be_is_refused), TEST(charges_imply_a_basis_only_without_doubt)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
