/* The options for charges and the basis change labels and order, and never the numbers. */
#include "tests/support/random_objects.h"

enum { RUNS = 1500 };

static tnio_chain *relabelled(tnio_chain *chain, const char *const *keys, const buffer *values) {
    SCOPED(options, options);
    OK(tnio_options_new(&options, &error));
    for (int64_t i = 0; keys[i]; i++) {
        OK(tnio_options_set(options, keys[i], buffer_text(&values[i]), &error));
    }
    tnio_chain *result = fit_chain(chain, needing(0), options);
    OK(tnio_chain_check_bonds(result, &error));
    return result;
}

static void shuffle(uint64_t *state, int64_t *items, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        int64_t other = random_below(state, i + 1);
        items[i] = other < i ? items[other] : i;
        items[other] = i;
    }
}

static int64_t label_at(const tnio_leg *leg, int64_t index, int64_t column) {
    int64_t sector = 0;
    for (; index >= tnio_leg_dims(leg)[sector]; sector++) {
        index -= tnio_leg_dims(leg)[sector];
    }
    return tnio_leg_labels(leg)[sector * tnio_symmetry_width(tnio_leg_symmetry(leg)) + column];
}

static int64_t modulus_of(const tnio_chain *chain, int64_t column) {
    const tnio_symmetry *kind = tnio_symmetry_kind(tnio_chain_symmetry(chain), column);
    return tnio_symmetry_num_params(kind) ? tnio_symmetry_params(kind)[0] : 0;
}

/* Charge `to` of `after` is scale * (charge `from` of `before`) + shift, on every physical state.
 */
static void assert_formula(const tnio_chain *before, int64_t from, const tnio_chain *after,
                           int64_t to, int64_t scale, int64_t shift) {
    int64_t modulus = modulus_of(before, from);
    for (int64_t site = 0; site < tnio_chain_num_sites(before); site++) {
        const tnio_leg *old = site_leg(before, site, TNIO_PHYSICAL);
        for (int64_t i = 0; i < tnio_leg_dim(old); i++) {
            int64_t wanted = scale * label_at(old, i, from) + shift;
            assert_int_equal(label_at(site_leg(after, site, TNIO_PHYSICAL), i, to),
                             modulus ? (wanted % modulus + modulus) % modulus : wanted);
        }
    }
}

static void assert_same_state(const tnio_chain *a, const tnio_chain *b) {
    SCOPED_FULL(expected) = contract_chain(a);
    SCOPED_FULL(found) = contract_chain(b);
    assert_true(same_numbers(&expected, &found, 1e-12));
}

static void charges_follow_their_formula(void **unused) {
    (void)unused;
    for (uint64_t seed = 0; seed < RUNS; seed++) {
        uint64_t state = seed;
        SCOPED(chain, source);
        SCOPED(chain, result);
        source = random_chain(&state);
        int64_t width = tnio_symmetry_width(tnio_chain_symmetry(source));
        int64_t count = random_below(&state, width + 1);
        int64_t chosen[MAX_LABEL] = {0};
        int64_t scales[MAX_LABEL];
        int64_t shifts[MAX_LABEL];
        buffer values[3] = {0};
        shuffle(&state, chosen, width);
        buffer_append_text(&values[0], count ? "" : "none");
        for (int64_t i = 0; i < count; i++) {
            scales[i] = (int64_t[]){1, -1, 2, -3}[random_below(&state, 4)];
            shifts[i] = random_below(&state, 5) - 2;
            buffer_printf(&values[0], "%s%d", i ? "," : "", (int)chosen[i]);
            buffer_printf(&values[1], "%s%d", i ? ", " : "", (int)scales[i]);
            buffer_printf(&values[2], "%s%d", i ? "," : "", (int)shifts[i]);
        }
        const char *keys[] = {"charges", count ? "charge_scales" : NULL, "charge_shifts", NULL};
        result = relabelled(source, keys, values);
        assert_int_equal(tnio_symmetry_width(tnio_chain_symmetry(result)), count);
        for (int64_t i = 0; i < count; i++) {
            assert_formula(source, chosen[i], result, i, scales[i], shifts[i]);
        }
        assert_same_state(source, result);
        for (int64_t i = 0; i < COUNT_OF(values); i++) {
            buffer_clear(&values[i]);
        }
    }
}

/* As from a particle number to 2 Sz and back, where the bonds' labels are odd on every other one.
 */
static void fractions_undo_a_formula(void **unused) {
    (void)unused;
    static const char *const keys[] = {"charge_scales", "charge_shifts", NULL};
    int64_t tried = 0;
    for (uint64_t seed = 0; seed < RUNS; seed++) {
        SCOPED(chain, source);
        SCOPED(chain, doubled);
        SCOPED(chain, result);
        source = random_chain(&(uint64_t){seed});
        if (strcmp(tnio_symmetry_name(tnio_chain_symmetry(source)), "U1") != 0 ||
            tnio_chain_boundary(source) != TNIO_FINITE) {
            continue;
        }
        SCOPED(chain, neutral);
        doubled = relabelled(source, keys, (buffer[]){{.data = "2"}, {.data = "-1"}});
        neutral = fit_chain(doubled, needing(TNIO_NEEDS_NO_FLUX), NULL);
        result = relabelled(neutral, keys, (buffer[]){{.data = "1/2"}, {.data = "1/2"}});
        assert_formula(source, 0, result, 0, 1, 0);
        assert_same_state(neutral, result);
        tried++;
    }
    assert_true(tried > RUNS / 10);
}

static void the_basis_is_permuted_with_its_charges(void **unused) {
    (void)unused;
    for (uint64_t seed = 0; seed < RUNS; seed++) {
        uint64_t state = seed;
        SCOPED(chain, source);
        SCOPED(chain, result);
        SCOPED_BUFFER(pattern);
        source = random_chain(&state);
        int64_t length = tnio_chain_num_sites(source);
        int64_t old[MAX_AXES][MAX_DIM] = {0};
        for (int64_t site = 0; site < length; site++) {
            int64_t dim = tnio_leg_dim(site_leg(source, site, TNIO_PHYSICAL));
            shuffle(&state, old[site], dim);
            for (int64_t i = 0; i < dim; i++) {
                buffer_printf(&pattern, "%s%d", i ? "," : site ? "; " : "", (int)old[site][i]);
            }
        }
        result = relabelled(source, (const char *[]){"basis", NULL}, &pattern);
        SCOPED_FULL(expected) = contract_chain(source);
        SCOPED_FULL(found) = contract_chain(result);
        for (int64_t axis = 0; axis < expected.rank; axis++) {
            const tnio_leg *before = site_leg(source, axis % length, TNIO_PHYSICAL);
            const tnio_leg *after = site_leg(result, axis % length, TNIO_PHYSICAL);
            permute_axis(&expected, axis, old[axis % length]);
            for (int64_t i = 0; i < tnio_leg_dim(before); i++) {
                int64_t charges[2][MAX_LABEL] = {0};
                index_charge(before, old[axis % length][i], charges[0]);
                index_charge(after, i, charges[1]);
                assert_memory_equal(charges[0], charges[1], sizeof charges[0]);
            }
        }
        assert_true(same_numbers(&expected, &found, 1e-12));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(charges_follow_their_formula),
                                       TEST(fractions_undo_a_formula),
                                       TEST(the_basis_is_permuted_with_its_charges)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
