/* Block enumeration against brute force, and its limits. */
#include "tests/support/samples.h"

enum { MOST_LEGS = 5, MOST_SECTORS = 4, WIDTH = 2 };

typedef struct problem {
    int64_t rank;
    int64_t counts[MOST_LEGS];
    int64_t signs[MOST_LEGS];
    int64_t labels[MOST_LEGS][MOST_SECTORS][WIDTH];
    int64_t dims[MOST_LEGS][MOST_SECTORS];
    int64_t flux[WIDTH];
} problem;

/* For U1 x Z3, with unsorted and repeated sectors, and legs without any. */
static problem random_problem(tnio_symmetry *symmetry, uint64_t *seed, leg_list *legs) {
    problem made = {.rank = random_below(seed, MOST_LEGS + 1),
                    .flux = {random_below(seed, 2), random_below(seed, 3)}};
    assert_non_null(leg_list_allocate(legs, made.rank));
    for (int64_t axis = 0; axis < made.rank; axis++) {
        made.counts[axis] = random_below(seed, 40) ? 1 + random_below(seed, MOST_SECTORS) : 0;
        for (int64_t i = 0; i < made.counts[axis]; i++) {
            made.labels[axis][i][0] = random_below(seed, 3) - 1;
            made.labels[axis][i][1] = random_below(seed, 3);
            made.dims[axis][i] = 1 + random_below(seed, 3);
        }
        bool in = random_below(seed, 2);
        bool dual = random_below(seed, 2);
        made.signs[axis] = in == dual ? 1 : -1;
        OK(tnio_leg_new(symmetry, (in ? TNIO_IN : TNIO_OUT) | (dual ? TNIO_DUAL : 0),
                        made.counts[axis], &made.labels[axis][0][0], made.dims[axis],
                        &legs->items[axis], &error));
    }
    return made;
}

/* Checks every combination of sectors, last leg fastest, and returns the number allowed. */
static int64_t check_by_brute_force(const problem *given, const tnio_tensor *tensor) {
    int64_t combinations = 1;
    for (int64_t axis = 0; axis < given->rank; axis++) {
        combinations *= given->counts[axis];
    }
    int64_t allowed = 0;
    int64_t bytes = 0;
    for (int64_t number = 0; number < combinations; number++) {
        int64_t key[MOST_LEGS] = {0};
        int64_t sum[WIDTH] = {-given->flux[0], -given->flux[1]};
        int64_t size = 8;
        for (int64_t axis = given->rank - 1, rest = number; axis >= 0;
             rest /= given->counts[axis--]) {
            key[axis] = rest % given->counts[axis];
            sum[0] += given->signs[axis] * given->labels[axis][key[axis]][0];
            sum[1] += given->signs[axis] * given->labels[axis][key[axis]][1];
            size *= given->dims[axis][key[axis]];
        }
        bool conserved = sum[0] == 0 && sum[1] % 3 == 0;
        int64_t block = 0;
        int64_t place[2] = {0};
        OK(tnio_tensor_find_block(tensor, key, &block, &error));
        assert_int_equal(block, conserved ? allowed++ : -1);
        if (conserved) {
            OK(tnio_tensor_block(tensor, block, NULL, NULL, &place[0], &place[1], &error));
            assert_int_equal(place[0], bytes);
            assert_int_equal(place[1], size);
            bytes += size;
        }
    }
    assert_int_equal(tnio_tensor_num_blocks(tensor), allowed);
    assert_int_equal(tnio_tensor_size(tensor), bytes);
    return allowed;
}

static void blocks_match_brute_force(void **state) {
    (void)state;
    SCOPED(symmetry, symmetry);
    symmetry = sample_symmetry("U1 x Z3");
    uint64_t seed = 1;
    int64_t total = 0;
    for (int trial = 0; trial < 2000; trial++) {
        SCOPED_LEGS(legs);
        SCOPED(tensor, tensor);
        problem given = random_problem(symmetry, &seed, &legs);
        int64_t measured[2] = {0};
        OK(tnio_tensor_new(symmetry, "f64", TNIO_ROW_MAJOR, given.rank, legs.items, given.flux,
                           &tensor, &error));
        OK(tnio_tensor_measure(symmetry, given.rank, legs.items, given.flux, &measured[0],
                               &measured[1], &error));
        total += check_by_brute_force(&given, tensor);
        assert_int_equal(measured[0], tnio_tensor_num_blocks(tensor));
        assert_int_equal(8 * measured[1], tnio_tensor_size(tensor));
    }
    assert_true(total > 2000);
}

/* `rank` out legs of U(1). Leg i has the charges 0 and step * base^i, each of dimension `dim`. */
static tnio_status two_sector_tensor(int64_t rank, int64_t step, int64_t base, int64_t dim,
                                     int64_t flux, tnio_tensor **out) {
    SCOPED(symmetry, u1);
    SCOPED_LEGS(legs);
    u1 = sample_symmetry("U1");
    assert_non_null(leg_list_allocate(&legs, rank));
    for (int64_t axis = 0; axis < rank; axis++, step *= base) {
        OK(tnio_leg_new(u1, TNIO_OUT, 2, (int64_t[]){0, step}, (int64_t[]){dim, dim},
                        &legs.items[axis], &error));
    }
    return tnio_tensor_new(u1, "f64", TNIO_ROW_MAJOR, rank, legs.items, &flux, out, &error);
}

static void few_blocks_among_countless_combinations_are_found(void **state) {
    (void)state;
    SCOPED(tensor, tensor);
    OK(two_sector_tensor(60, 1, 1, 1, 2, &tensor));
    assert_int_equal(tnio_tensor_num_blocks(tensor), 60 * 59 / 2);
}

static void impossible_tables_are_refused(void **state) {
    (void)state;
    tnio_tensor *tensor = NULL;
    FAILS(two_sector_tensor(60, 1, 1, 1, 30, &tensor), TNIO_ERR_LIMIT, "max_blocks");
    FAILS(two_sector_tensor(60, 2, 2, 1, 1, &tensor), TNIO_ERR_LIMIT, "max_search_steps");
    FAILS(two_sector_tensor(65, 1, 1, 1, 0, &tensor), TNIO_ERR_LIMIT, "max_rank");
    FAILS(two_sector_tensor(2, 1, 1, INT64_C(1) << 32, 0, &tensor), TNIO_ERR_OVERFLOW, "extents");
    FAILS(two_sector_tensor(2, 1, 1, INT64_C(1) << 31, 0, &tensor), TNIO_ERR_OVERFLOW, "bytes");
    FAILS(two_sector_tensor(3, INT64_MAX, 1, 1, 0, &tensor), TNIO_ERR_OVERFLOW, "cannot fuse");
    assert_null(tensor);
}

static void listed_keys_are_sorted_and_checked(void **state) {
    (void)state;
    SCOPED(symmetry, u1);
    SCOPED_LEGS(legs);
    u1 = sample_symmetry("U1");
    assert_non_null(leg_list_allocate(&legs, 2));
    for (int axis = 0; axis < 2; axis++) {
        OK(tnio_leg_new(u1, axis ? TNIO_IN : TNIO_OUT, 3, (int64_t[]){5, 6, 7},
                        (int64_t[]){1, 2, 3}, &legs.items[axis], &error));
    }
#define SPARSE(count, out, ...)                                                                    \
    tnio_tensor_new_sparse(u1, "f32", TNIO_ROW_MAJOR, 2, legs.items, NULL, count,                  \
                           (int64_t[]){__VA_ARGS__}, out, &error)
    SCOPED(tensor, some);
    SCOPED(tensor, all);
    FAILS(SPARSE(2, &some, 1, 1, 1, 1), TNIO_ERR_ARGUMENT, "block (1, 1): duplicate block key");
    FAILS(SPARSE(1, &some, 0, 1), TNIO_ERR_ARGUMENT, "do not add up to the flux");
    FAILS(SPARSE(1, &some, 3, 3), TNIO_ERR_ARGUMENT, "leg 0 has no sector 3");
    OK(SPARSE(2, &some, 2, 2, 0, 0));
    OK(SPARSE(3, &all, 2, 2, 0, 0, 1, 1));
    int64_t shape[2] = {0};
    OK(tnio_tensor_block(some, 1, NULL, shape, NULL, NULL, &error));
    assert_int_equal(shape[0], 3);
    assert_int_equal(tnio_tensor_size(some), 4 * (1 + 9));
    assert_false(tnio_tensor_has_all_blocks(some));
    assert_true(tnio_tensor_has_all_blocks(all));
}

static void bad_legs_are_refused(void **state) {
    (void)state;
    SCOPED(symmetry, z2);
    SCOPED(symmetry, u1);
    SCOPED(leg, leg);
    SCOPED(tensor, tensor);
    z2 = sample_symmetry("Z2");
    u1 = sample_symmetry("U1");
    const int64_t one[] = {1, 0};
    FAILS(tnio_leg_new(z2, TNIO_OUT, 2, one, one, &leg, &error), TNIO_ERR_ARGUMENT,
          "sector 1 has dimension 0");
    FAILS(tnio_leg_new(z2, TNIO_OUT, 1, (int64_t[]){2}, one, &leg, &error), TNIO_ERR_ARGUMENT,
          "not a sector of Z2");
    FAILS(tnio_leg_new(z2, TNIO_NO_DIRECTION, 1, one, one, &leg, &error), TNIO_ERR_ARGUMENT,
          "needs a direction");
    FAILS(tnio_leg_new(z2, TNIO_IN, 2, one, (int64_t[]){INT64_MAX, 1}, &leg, &error),
          TNIO_ERR_OVERFLOW, "dimensions");
    OK(tnio_leg_new(z2, TNIO_OUT, 1, one, one, &leg, &error));
    FAILS(tnio_tensor_new(u1, "f64", TNIO_ROW_MAJOR, 1, &leg, NULL, &tensor, &error),
          TNIO_ERR_ARGUMENT, "leg 0");
    FAILS(tnio_symmetry_set_property(z2, TNIO_PROPERTY_CHARGE_NAME, "P", &error), TNIO_ERR_ARGUMENT,
          "before using it");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(blocks_match_brute_force), TEST(few_blocks_among_countless_combinations_are_found),
        TEST(impossible_tables_are_refused), TEST(listed_keys_are_sorted_and_checked),
        TEST(bad_legs_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
