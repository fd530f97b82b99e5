/* The core's fusion trees against their definition in docs/reference/model.md. */
#include "tests/support/samples.h"

enum { MOST_LEGS = 5, MOST_WIDTH = 3, MOST_KEY = 64 };

/* Builds both trees from the left, the slow way, and looks every resulting key up. */
typedef struct oracle {
    const tnio_tensor *tensor;
    const tnio_symmetry *symmetry;
    int64_t width, found;
    int64_t key[MOST_KEY];
    int64_t count[2];
    int64_t uncoupled[2][MOST_LEGS][MOST_WIDTH];
    int64_t lines[2][MOST_LEGS + 1][MOST_WIDTH]; /* after fusing that many legs */
    int64_t vertices[2][MOST_LEGS];
} oracle;

static void expect_block(oracle *self) {
    size_t size = (size_t)self->width * sizeof(int64_t);
    if (memcmp(self->lines[0][self->count[0]], self->lines[1][self->count[1]], size) != 0) {
        return;
    }
    int64_t *next =
        mempcpy(self->key + tnio_tensor_rank(self->tensor), self->lines[0][self->count[0]], size);
    for (int side = 0; side < 2; side++) {
        for (int64_t i = 2; i < self->count[side]; i++) {
            next = mempcpy(next, self->lines[side][i], size);
        }
        for (int64_t i = 1; i < self->count[side]; i++) {
            *next++ = self->vertices[side][i];
        }
    }
    int64_t block = -1;
    assert_int_equal(next - self->key, tnio_tensor_key_width(self->tensor));
    OK(tnio_tensor_find_block(self->tensor, self->key, &block, &error));
    assert_true(block >= 0);
    self->found++;
}

static void grow_trees(oracle *self, int side, int64_t done) {
    if (done == self->count[side]) {
        side == 0 ? grow_trees(self, 1, 0) : expect_block(self);
        return;
    }
    SCOPED_ARRAY(int64_t, rows);
    int64_t count = 0;
    OK(tnio_sector_fuse(self->symmetry, self->lines[side][done], self->uncoupled[side][done], &rows,
                        &count, &error));
    for (const int64_t *row = rows; row < rows + count * (self->width + 1);
         row += self->width + 1) {
        memcpy(self->lines[side][done + 1], row, (size_t)self->width * sizeof *row);
        for (self->vertices[side][done] = 0; self->vertices[side][done] < row[self->width];
             self->vertices[side][done]++) {
            grow_trees(self, side, done + 1);
        }
    }
}

static void choose_sectors(oracle *self, int64_t axis) {
    const tnio_leg *leg = tnio_tensor_leg(self->tensor, axis);
    if (!leg) {
        grow_trees(self, 0, 0);
        return;
    }
    int side = tnio_leg_direction(leg) == TNIO_IN;
    int64_t *label = self->uncoupled[side][self->count[side]++];
    for (self->key[axis] = 0; self->key[axis] < tnio_leg_num_sectors(leg); self->key[axis]++) {
        memcpy(label, tnio_leg_labels(leg) + self->key[axis] * self->width,
               (size_t)self->width * sizeof *label);
        OK(tnio_leg_is_dual(leg) ? tnio_sector_dual(self->symmetry, label, label, &error)
                                 : TNIO_OK);
        choose_sectors(self, axis + 1);
    }
    self->count[side]--;
}

static tnio_tensor *random_tensor(tnio_symmetry *symmetry, uint64_t *seed, leg_list *legs) {
    assert_non_null(leg_list_allocate(legs, (int64_t)(next_random(seed) % (MOST_LEGS + 1))));
    for (int64_t axis = 0; axis < legs->count; axis++) {
        int64_t labels[2 * MOST_WIDTH];
        for (int i = 0; i < 2 * MOST_WIDTH; i++) {
            labels[i] = next_random(seed) % 3 > 0;
        }
        int32_t direction =
            (next_random(seed) % 2 ? TNIO_IN : TNIO_OUT) | (next_random(seed) % 2 ? TNIO_DUAL : 0);
        OK(tnio_leg_new(symmetry, direction, 2, labels, (int64_t[]){1, 2}, &legs->items[axis],
                        &error));
    }
    tnio_tensor *tensor = NULL;
    OK(tnio_tensor_new(symmetry, "f32", TNIO_ROW_MAJOR, legs->count, legs->items, NULL, &tensor,
                       &error));
    return tensor;
}

/* A listed key must be accepted exactly if enumeration gives it. */
static void check_listed_keys(const tnio_tensor *all, const leg_list *legs, uint64_t *seed) {
    int64_t width = tnio_tensor_key_width(all);
    for (int trial = 0; trial < 10 && tnio_tensor_num_blocks(all) > 0; trial++) {
        const int64_t *original = NULL;
        int64_t key[MOST_KEY];
        int64_t block = (int64_t)(next_random(seed) % (uint64_t)tnio_tensor_num_blocks(all));
        OK(tnio_tensor_block(all, block, &original, NULL, NULL, NULL, &error));
        memcpy(key, original, (size_t)width * sizeof *key);
        key[next_random(seed) % (uint64_t)width] += trial % 3 - 1;
        SCOPED(tensor, one);
        OK(tnio_tensor_find_block(all, key, &block, &error));
        tnio_status status =
            tnio_tensor_new_sparse(tnio_tensor_symmetry(all), "f32", TNIO_ROW_MAJOR, legs->count,
                                   legs->items, NULL, 1, key, &one, NULL);
        assert_int_equal(status, block >= 0 ? TNIO_OK : TNIO_ERR_ARGUMENT);
    }
}

static void blocks_are_the_pairs_of_trees(void **state) {
    (void)state;
    const char *names[] = {"SU2", "SU3", "fZ2 x SU3", "SU2 x (U1 x SU2)"};
    uint64_t seed = 4;
    for (int64_t i = 0; i < COUNT_OF(names); i++) {
        SCOPED(symmetry, symmetry);
        symmetry = sample_symmetry(names[i]);
        int64_t total = 0;
        for (int trial = 0; trial < 80; trial++) {
            SCOPED_LEGS(legs);
            SCOPED(tensor, tensor);
            tensor = random_tensor(symmetry, &seed, &legs);
            oracle slow = {
                .tensor = tensor, .symmetry = symmetry, .width = tnio_symmetry_width(symmetry)};
            choose_sectors(&slow, 0);
            assert_int_equal(slow.found, tnio_tensor_num_blocks(tensor));
            check_listed_keys(tensor, &legs, &seed);
            total += slow.found;
        }
        assert_true(total > 80);
    }
}

static void singlets_of_spins_are_counted_by_catalan_numbers(void **state) {
    (void)state;
    SCOPED(symmetry, su2);
    SCOPED(leg, spin);
    su2 = sample_symmetry("SU2");
    OK(tnio_leg_new(su2, TNIO_OUT, 1, (int64_t[]){1}, (int64_t[]){1}, &spin, &error));
    tnio_leg *legs[60];
    for (int i = 0; i < 60; i++) {
        legs[i] = spin;
    }
    int64_t blocks = 0;
    int64_t elements = 0;
    tnio_tensor *tensor = NULL;
    OK(tnio_tensor_measure(su2, 30, legs, NULL, &blocks, &elements, &error));
    assert_int_equal(blocks, 9694845);
    FAILS(tnio_tensor_new(su2, "f64", TNIO_ROW_MAJOR, 60, legs, NULL, &tensor, &error),
          TNIO_ERR_LIMIT, "max_blocks");
    FAILS(tnio_tensor_new(su2, "f64", TNIO_ROW_MAJOR, 1, legs, (int64_t[]){1}, &tensor, &error),
          TNIO_ERR_ARGUMENT, "has no flux");
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(blocks_are_the_pairs_of_trees),
                                       TEST(singlets_of_spins_are_counted_by_catalan_numbers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
