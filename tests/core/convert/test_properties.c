/* Whatever a format needs, the result has that shape and means the same. */
#include "tests/support/random_objects.h"

enum { NEED_BITS = 19, RUNS = 4000 };

static uint64_t seed;

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fail_msg("seed %d: %s; %s %s", (int)seed, #condition,                                  \
                     error ? tnio_error_message(error) : "", buffer_text(&notes));                 \
        }                                                                                          \
    } while (0)

/* Even seeds take each need in turn, and odd ones a random set. */
static tnio_capabilities random_capabilities(uint64_t *state) {
    uint32_t needs = 1U << (seed / 2 % NEED_BITS);
    for (int bit = 0; seed % 2 && bit < NEED_BITS; bit++) {
        needs |= random_below(state, 3) == 0 ? 1U << bit : 0;
    }
    tnio_capabilities can =
        needing(needs & TNIO_NEEDS_ROW_MAJOR ? needs & ~(uint32_t)TNIO_NEEDS_COLUMN_MAJOR : needs);
    can.holds &= random_below(state, 3) == 0 ? ~(uint32_t)TNIO_HOLDS_DUAL_LEGS : UINT32_MAX;
    return can;
}

static int32_t descending(const tnio_job *job, const tnio_tensor *site, int64_t axis,
                          int64_t *order) {
    (void)job;
    const tnio_leg *leg = tnio_tensor_leg(site, axis);
    const tnio_symmetry *symmetry = tnio_leg_symmetry(leg);
    int64_t width = tnio_symmetry_width(symmetry);
    for (int64_t i = 0; i < tnio_leg_num_sectors(leg); i++) {
        int64_t at = i;
        for (; at > 0 && tnio_sector_compare(symmetry, tnio_leg_labels(leg) + order[at - 1] * width,
                                             tnio_leg_labels(leg) + i * width) < 0;
             at--) {
            order[at] = order[at - 1];
        }
        order[at] = i;
    }
    return width > 0;
}

static bool same_label(const tnio_symmetry *symmetry, const int64_t *a, const int64_t *b) {
    return tnio_sector_compare(symmetry, a, b) == 0;
}

static void check_shape(const tnio_tensor *tensor, tnio_capabilities can) {
    tnio_symmetry *symmetry = tnio_tensor_symmetry(tensor);
    int64_t width = tnio_symmetry_width(symmetry);
    tnio_leg *legs[MAX_AXES];
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        legs[axis] = tnio_tensor_leg(tensor, axis);
        const int64_t *labels = tnio_leg_labels(legs[axis]);
        CHECK((can.holds & TNIO_HOLDS_DUAL_LEGS) || !tnio_leg_is_dual(legs[axis]));
        for (int64_t k = 1; k < tnio_leg_num_sectors(legs[axis]); k++) {
            CHECK(!(can.needs & TNIO_NEEDS_SORTED_SECTORS) ||
                  tnio_sector_compare(symmetry, labels + (k - 1) * width, labels + k * width) < 0);
        }
    }
    int64_t allowed = 0;
    OK(tnio_tensor_measure(symmetry, tnio_tensor_rank(tensor), legs, tnio_tensor_flux(tensor),
                           &allowed, &(int64_t){0}, &error));
    CHECK(!(can.needs & TNIO_NEEDS_ALL_BLOCKS) || tnio_tensor_num_blocks(tensor) == allowed);
    CHECK(!(can.needs & TNIO_NEEDS_DENSE) || (width == 0 && tnio_tensor_num_blocks(tensor) == 1));
    CHECK(!(can.needs & TNIO_NEEDS_WHOLE_DENSE) || width || tnio_tensor_num_blocks(tensor) == 1);
    CHECK(!(can.needs & TNIO_NEEDS_NO_FLUX) ||
          same_label(symmetry, tnio_tensor_flux(tensor), (int64_t[MAX_LABEL]){0}));
    CHECK(!(can.needs & TNIO_NEEDS_ROW_MAJOR) || tnio_tensor_order(tensor) == TNIO_ROW_MAJOR);
    CHECK(!(can.needs & TNIO_NEEDS_COLUMN_MAJOR) || tnio_tensor_order(tensor) == TNIO_COLUMN_MAJOR);
}

/* Applies the list "(2, 0, 1)" at `text`, or none if that is NULL, and compares the charges. */
static void follow_note(array *full, int64_t axis, const char *text, const tnio_leg *before,
                        const tnio_leg *after) {
    int64_t old[MAX_DIM];
    CHECK(tnio_leg_dim(before) == tnio_leg_dim(after));
    for (int64_t i = 0; i < tnio_leg_dim(before); i++) {
        char *end = NULL;
        old[i] = text ? strtoll(text + 1, &end, 10) : i;
        text = end;
        int64_t was[MAX_LABEL];
        int64_t is[MAX_LABEL];
        index_charge(before, old[i], was);
        index_charge(after, i, is);
        if (strstr(buffer_text(&notes), "fluxes are reversed")) {
            OK(tnio_sector_dual(tnio_leg_symmetry(after), is, is, &error));
        }
        CHECK(same_label(tnio_leg_symmetry(after), was, is));
    }
    CHECK(!text || *text == ')');
    permute_axis(full, axis, old);
}

static const char *physical_note(int64_t site, int32_t role) {
    static const char lead[] = "the physical basis of sites ";
    for (const char *at = buffer_text(&notes); (at = strstr(at, lead)); at++) {
        char *end = NULL;
        int64_t first = strtoll(at + strlen(lead), &end, 10);
        if (site < first || site > strtoll(end + strlen(" to "), NULL, 10)) {
            continue;
        }
        for (at = strpbrk(at, "(\n"); *at == '('; at = strpbrk(at + 1, "(\n")) {
            if ((strncmp(strchr(at, ')'), ") on the input", 14) == 0) ==
                (role == TNIO_PHYSICAL_IN)) {
                return at;
            }
        }
    }
    return NULL;
}

static void tensors_keep_their_meaning(void **unused) {
    (void)unused;
    const tnio_options *options = OPTIONS("strict=false");
    for (seed = 0; seed < RUNS; seed++) {
        uint64_t state = seed;
        tnio_capabilities can = random_capabilities(&state);
        SCOPED(tensor, source);
        SCOPED(tensor, fitted);
        SCOPED(tensor, again);
        source = random_tensor(&state);
        CHECK((fitted = fit_tensor(source, can, options)));
        check_shape(fitted, can);
        SCOPED_FULL(expected) = expand_tensor(source);
        SCOPED_FULL(found) = expand_tensor(fitted);
        CHECK(found.rank == expected.rank + (strstr(buffer_text(&notes), "new last leg") != NULL));
        for (int64_t axis = 0; axis < expected.rank; axis++) {
            SCOPED_BUFFER(lead);
            buffer_printf(&lead, "leg %d is sorted", (int)axis);
            const char *note = strstr(buffer_text(&notes), buffer_text(&lead));
            follow_note(&expected, axis, note ? strchr(note, '(') : NULL,
                        tnio_tensor_leg(source, axis), tnio_tensor_leg(fitted, axis));
        }
        CHECK(same_numbers(&expected, &found, 0));
        again = fit_tensor(fitted, can, options);
        CHECK(again == fitted && notes.size == 0);
    }
}

static void check_site(const tnio_chain *chain, int64_t site, tnio_capabilities can) {
    const tnio_tensor *tensor = tnio_chain_site(chain, site);
    check_shape(tensor, can);
    if (tnio_chain_weights(chain, site)) {
        CHECK(!(can.needs & TNIO_NEEDS_NO_WEIGHTS));
        check_shape(tnio_chain_weights(chain, site), can);
    }
    CHECK(!(can.needs & TNIO_NEEDS_ONE_SCALAR) ||
          strcmp(tnio_tensor_scalar(tensor), tnio_tensor_scalar(tnio_chain_site(chain, 0))) == 0);
    const int32_t *roles = tnio_chain_roles(chain, site);
    bool has_axes = tnio_tensor_rank(tensor) == (tnio_chain_kind(chain) == TNIO_MPO ? 4 : 3);
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        has_axes &= axis == 0 || roles[axis - 1] < roles[axis];
        CHECK(!(can.needs & TNIO_NEEDS_SITE_DIRECTIONS) ||
              tnio_leg_direction(tnio_tensor_leg(tensor, axis)) ==
                  (roles[axis] <= TNIO_PHYSICAL ? TNIO_OUT : TNIO_IN));
    }
    CHECK(!(can.needs & TNIO_NEEDS_SITE_AXES) || has_axes);
    const tnio_leg *physical = site_leg(chain, site, TNIO_PHYSICAL);
    int64_t order[MAX_DIM] = {0};
    if (can.order_basis &&
        descending(NULL, tensor, tnio_chain_axis(chain, site, TNIO_PHYSICAL), order)) {
        for (int64_t i = 0; i < tnio_leg_num_sectors(physical); i++) {
            CHECK(order[i] == i);
        }
    }
}

static void check_bond(const tnio_chain *chain, int64_t bond, tnio_capabilities can) {
    const tnio_leg *after = site_leg(chain, bond, TNIO_LEFT);
    int64_t length = tnio_chain_num_sites(chain);
    const tnio_leg *before = site_leg(chain, (bond + length - 1) % length, TNIO_RIGHT);
    int64_t width = tnio_symmetry_width(tnio_chain_symmetry(chain));
    if (bond == 0 && tnio_chain_boundary(chain) == TNIO_FINITE) {
        CHECK(!(can.needs & TNIO_NEEDS_NO_EDGES) || (!after && !before));
    } else if ((can.needs & TNIO_NEEDS_PAIRED_BONDS) && width && after && before &&
               !tnio_chain_weights(chain, bond)) {
        int64_t count = tnio_leg_num_sectors(after);
        CHECK(tnio_leg_direction(after) != tnio_leg_direction(before));
        CHECK(count == tnio_leg_num_sectors(before));
        CHECK(memcmp(tnio_leg_labels(after), tnio_leg_labels(before),
                     (size_t)(count * width) * sizeof(int64_t)) == 0);
    }
}

static void check_edges(const tnio_chain *chain, tnio_capabilities can) {
    int64_t length = tnio_chain_num_sites(chain);
    const tnio_leg *left = site_leg(chain, 0, TNIO_LEFT);
    const tnio_leg *right = site_leg(chain, length - 1, TNIO_RIGHT);
    if (tnio_chain_kind(chain) != TNIO_MPS || tnio_chain_boundary(chain) != TNIO_FINITE ||
        tnio_leg_dim(left) != 1 || tnio_leg_dim(right) != 1) {
        return;
    }
    for (int64_t k = 0; k < tnio_symmetry_width(tnio_chain_symmetry(chain)); k++) {
        bool is_charged = tnio_leg_labels(left)[k] != 0;
        CHECK(!(can.needs & TNIO_NEEDS_NEUTRAL_LEFT) || !is_charged);
        if (can.needs & TNIO_NEEDS_LEFT_CHARGE) {
            CHECK(tnio_leg_labels(right)[k] == 0);
            CHECK(!is_charged || !(can.holds & TNIO_HOLDS_DUAL_LEGS) || tnio_leg_is_dual(left));
        }
    }
}

static void check_chain(const tnio_chain *chain, tnio_capabilities can) {
    int64_t length = tnio_chain_num_sites(chain);
    double real = 0;
    double imaginary = 0;
    tnio_chain_prefactor(chain, &real, &imaginary);
    CHECK(!(can.needs & TNIO_NEEDS_NO_PREFACTOR) || (real == 1 && imaginary == 0));
    CHECK(!(can.needs & TNIO_NEEDS_CLOSED_MPO) || !tnio_chain_plus_hc(chain));
    CHECK(tnio_chain_check_bonds(chain, &error) == TNIO_OK);
    check_edges(chain, can);
    for (int64_t site = 0; site < length; site++) {
        int64_t left = 0;
        int64_t right = 0;
        tnio_chain_channels(chain, site, &left, &right);
        int64_t dim = max_i64(tnio_leg_dim(site_leg(chain, site, TNIO_LEFT)), 1);
        CHECK(max_i64(left, right) < (can.needs & TNIO_NEEDS_CLOSED_MPO ? 0 : dim));
        check_site(chain, site, can);
        check_bond(chain, site, can);
    }
}

static void chains_keep_their_meaning(void **unused) {
    (void)unused;
    const tnio_options *options = OPTIONS("strict=false");
    int64_t vanishing = 0;
    for (seed = 0; seed < RUNS; seed++) {
        uint64_t state = seed;
        tnio_capabilities can = random_capabilities(&state);
        SCOPED(chain, source);
        SCOPED(chain, fitted);
        SCOPED(chain, again);
        source = random_chain(&state);
        if (seed % 3 == 0 && !(can.needs & TNIO_NEEDS_SORTED_SECTORS)) {
            can.order_basis = descending;
        }
        if (can.needs & (TNIO_NEEDS_NO_FLUX | TNIO_NEEDS_LEFT_CHARGE)) {
            can.needs &= ~(uint32_t)TNIO_NEEDS_NEUTRAL_LEFT;
        }
        /* Without edges, only the end sites can have the charge, and channels select nothing. */
        if (can.needs & TNIO_NEEDS_NO_EDGES) {
            can.needs &= ~(uint32_t)(TNIO_NEEDS_NO_FLUX | TNIO_NEEDS_SITE_AXES);
            can.needs |= TNIO_NEEDS_CLOSED_MPO;
        }
        CHECK(tnio_chain_check_bonds(source, &error) == TNIO_OK);
        CHECK((fitted = fit_chain(source, can, options)));
        check_chain(fitted, can);
        SCOPED_FULL(expected) = contract_chain(source);
        SCOPED_FULL(found) = contract_chain(fitted);
        int64_t length = tnio_chain_num_sites(source);
        for (int64_t axis = 0; axis < expected.rank; axis++) {
            int32_t role = axis < length ? TNIO_PHYSICAL : TNIO_PHYSICAL_IN;
            int64_t site = axis % length;
            follow_note(&expected, axis, physical_note(site, role), site_leg(source, site, role),
                        site_leg(fitted, site, role));
        }
        CHECK(same_numbers(&expected, &found, 1e-4));
        vanishing += is_zero(&expected);
        CHECK((again = fit_chain(fitted, can, options)));
        for (int64_t site = 0; site < length; site++) {
            CHECK(tnio_chain_site(again, site) == tnio_chain_site(fitted, site));
            CHECK(tnio_chain_weights(again, site) == tnio_chain_weights(fitted, site));
        }
    }
    assert_true(vanishing < RUNS / 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(tensors_keep_their_meaning),
                                       TEST(chains_keep_their_meaning)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
