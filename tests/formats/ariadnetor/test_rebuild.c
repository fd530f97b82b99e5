/* Chains that ariadnetor saved, built again block by block from plain arrays. tnio's reader and
 * its order of blocks play no part: the test applies the selection rule itself. */
#include "tests/formats/ariadnetor/chains.h"

#include "support/bytes.h"

typedef struct original {
    const char *path;
    const char *symmetry;
    int64_t moduli[MAX_WIDTH]; /* 0 for U(1) */
    int32_t form;
    int64_t form_sites[2];
    int64_t num_sites;
    const site_plan *sites;
} original;

/* The doubles that follow the manifest. */
static void read_numbers(const char *path, buffer *numbers) {
    SCOPED_BUFFER(file);
    read_file(path, &file);
    const char *bytes = file.data;
    int64_t start = 16 + (int64_t)load_le(bytes + 8, 8);
    assert_true(buffer_append(numbers, bytes + start, file.size - start));
    if (!HOST_IS_LITTLE_ENDIAN) {
        swap_bytes(numbers->data, numbers->size, sizeof(double));
    }
}

static bool conserves_charge(const original *chain, const site_plan *site, int64_t width,
                             const int64_t *key) {
    for (int64_t k = 0; k < width; k++) {
        int64_t excess = -site->flux[k];
        for (int axis = 0; axis < 3; axis++) {
            excess += (axis < 2 ? 1 : -1) * site->legs[axis]->labels[key[axis] * width + k];
        }
        if (chain->moduli[k] ? excess % chain->moduli[k] : excess) {
            return false;
        }
    }
    return true;
}

/* Lends the site its blocks from `numbers`, and returns how many numbers that took. */
static int64_t lend_blocks(const original *chain, const site_plan *plan, tnio_tensor *site,
                           const double *numbers) {
    int64_t width = tnio_symmetry_width(tnio_tensor_symmetry(site));
    int64_t physicals = count_sectors(plan->legs[1]);
    int64_t rights = count_sectors(plan->legs[2]);
    int64_t used = 0;
    for (int64_t i = 0; i < count_sectors(plan->legs[0]) * physicals * rights; i++) {
        int64_t key[3] = {i / rights / physicals, i / rights % physicals, i % rights};
        int64_t block = 0;
        OK(tnio_tensor_find_block(site, key, &block, &error));
        assert_int_equal(block >= 0, conserves_charge(chain, plan, width, key));
        if (block >= 0) {
            int64_t count = plan->legs[0]->dims[key[0]] * plan->legs[1]->dims[key[1]] *
                            plan->legs[2]->dims[key[2]];
            OK(tnio_tensor_set_block(site, block, numbers + used, count * (int64_t)sizeof(double),
                                     &error));
            used += count;
        }
    }
    return used;
}

static void assert_rebuilds(const original *wanted) {
    SCOPED_BUFFER(numbers);
    SCOPED(symmetry, symmetry);
    SCOPED(chain, chain);
    SCOPED(document, document);
    read_numbers(wanted->path, &numbers);
    OK(tnio_symmetry_parse(context, wanted->symmetry, &symmetry, &error));
    OK(tnio_chain_new(symmetry, TNIO_MPS, TNIO_FINITE, &chain, &error));
    int64_t used = 0;
    for (int64_t i = 0; i < wanted->num_sites; i++) {
        SCOPED(tensor, site);
        site = make_site(symmetry, &wanted->sites[i]);
        used += lend_blocks(wanted, &wanted->sites[i], site, (double *)numbers.data + used);
        OK(tnio_chain_add_site(chain, site, NULL, &error));
    }
    assert_int_equal(used, BUFFER_COUNT(&numbers, double));
    OK(tnio_chain_set_form(chain, wanted->form, wanted->form_sites[0], wanted->form_sites[1],
                           &error));
    document = wrap_chain(chain);
    OK(tnio_save(document, "rebuilt.mps", OPTIONS("strict=true"), &error));
    assert_same_files("rebuilt.mps", wanted->path);
}

static void heisenberg_ground_state(void **state) {
    (void)state;
    static const space spin = {{-1, 1}, {1, 1}};
    static const space bonds[] = {{{0}, {1}},
                                  {{-1, 1}, {1, 1}},
                                  {{-2, 0, 2}, {1, 2, 1}},
                                  {{-3, -1, 1, 3}, {1, 3, 3, 1}},
                                  {{-4, -2, 0, 2, 4}, {1, 4, 6, 4, 1}},
                                  {{-5, -3, -1, 1, 3, 5}, {1, 5, 10, 10, 5, 1}}};
    site_plan sites[10];
    for (int64_t i = 0; i < 10; i++) {
        sites[i] =
            (site_plan){.legs = {&bonds[min_i64(i, 10 - i)], &spin, &bonds[min_i64(i + 1, 9 - i)]}};
    }
    assert_rebuilds(&(original){.path = ARIADNETOR_FILE("u1_f64_heisenberg_l10"),
                                .symmetry = "U1",
                                .form = TNIO_FORM_MIXED,
                                .num_sites = 10,
                                .sites = sites});
    assert_string_equal(buffer_text(&notes), "");
}

static void product_symmetry_in_both_orders(void **state) {
    (void)state;
    static const space edge = {{0, 0}, {1}};
    static const space physical = {{-1, 1, 0, 0, 0, 1, 1, 1}, {1, 2, 1, 1}};
    static const space outer = {{-1, 1, 0, 0, 0, 1, 1, 1}, {1, 1, 1, 1}};
    static const space middle = {{-1, 1, 0, 0, 0, 1, 1, 0, 1, 1, 2, 0}, {1, 2, 1, 3, 2, 3}};
    const site_plan sites[] = {{.legs = {&edge, &physical, &outer}, .order = TNIO_ROW_MAJOR},
                               {.legs = {&outer, &physical, &middle}},
                               {.legs = {&middle, &physical, &outer}, .flux = {1, 1}},
                               {.legs = {&outer, &physical, &edge}, .order = TNIO_ROW_MAJOR}};
    assert_rebuilds(&(original){.path = ARIADNETOR_FILE("u1z2_f64_bothorders_partial"),
                                .symmetry = "U1 x Z2",
                                .moduli = {0, 2},
                                .form = TNIO_FORM_PARTIAL,
                                .form_sites = {1, 3},
                                .num_sites = COUNT_OF(sites),
                                .sites = sites});
    assert_contains(buffer_text(&notes), "-o order=column");
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(heisenberg_ground_state),
                                       TEST(product_symmetry_in_both_orders)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
