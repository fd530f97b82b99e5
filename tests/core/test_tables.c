/* Tables of blocks are built at first use, and with work in proportion to their size. */
#include <tnio/plugin.h>

#include "tests/support/samples.h"

static int64_t additions, drift;

static void negate(const int64_t *params, const int64_t *label, int64_t *out) {
    (void)params;
    *out = -*label;
}

static const char *add(const int64_t *params, const int64_t *a, const int64_t *b, int64_t *out) {
    (void)params;
    additions++;
    *out = *a + *b + drift;
    return NULL;
}

/* U(1), which counts its additions, and whose rule changes with `drift`. */
static void register_counted(void) {
    static const tnio_sector_kind kind = {.struct_size = sizeof kind,
                                          .interface = TNIO_SECTOR_INTERFACE,
                                          .id = "test.counted",
                                          .alias = "Counted",
                                          .summary = "U(1)",
                                          .dual = negate,
                                          .add = add};
    static const void *const vtables[] = {&kind, NULL};
    static const tnio_plugin plugin = {
        .struct_size = sizeof plugin, .name = "counted", .version = "1", .vtables = vtables};
    OK(tnio_context_add_plugin(context, &plugin, &error));
    additions = drift = 0;
}

/* Its labels are 0, 1, 2 and so on, in each kind. */
static tnio_leg *ladder(tnio_symmetry *symmetry, int32_t direction, int64_t count) {
    int64_t width = tnio_symmetry_width(symmetry);
    SCOPED_ARRAY(int64_t, labels);
    SCOPED_ARRAY(int64_t, dims);
    labels = allocate_array(count * width, sizeof *labels);
    dims = allocate_array(count, sizeof *dims);
    for (int64_t i = 0; i < count * width; i++) {
        labels[i] = i / width;
        dims[i / width] = 1;
    }
    tnio_leg *leg = NULL;
    OK(tnio_leg_new(symmetry, direction, count, labels, dims, &leg, &error));
    return leg;
}

/* Saves `sites` of 5 blocks each. If `is_sparse` they list 2 of them. */
static void save_chain(const char *path, int64_t sites, bool is_sparse) {
    SCOPED(symmetry, symmetry);
    SCOPED(chain, chain);
    SCOPED(document, document);
    SCOPED_LEGS(legs);
    symmetry = sample_symmetry("Counted");
    assert_true(leg_list_allocate(&legs, 3));
    legs.items[0] = ladder(symmetry, TNIO_OUT, 3);
    legs.items[1] = ladder(symmetry, TNIO_OUT, 2);
    legs.items[2] = ladder(symmetry, TNIO_IN, 3);
    OK(tnio_chain_new(symmetry, TNIO_MPS, TNIO_INFINITE, &chain, &error));
    for (uint64_t seed = 0; sites-- > 0;) {
        SCOPED(tensor, site);
        OK(is_sparse ? tnio_tensor_new_sparse(symmetry, "f64", TNIO_ROW_MAJOR, 3, legs.items, NULL,
                                              2, (int64_t[]){0, 0, 0, 1, 1, 2}, &site, &error)
                     : tnio_tensor_new(symmetry, "f64", TNIO_ROW_MAJOR, 3, legs.items, NULL, &site,
                                       &error));
        fill_tensor(site, &seed, false);
        OK(tnio_chain_add_site(chain, site, NULL, &error));
    }
    OK(tnio_document_new(context, &document, &error));
    OK(tnio_document_add_chain(document, "/psi", chain, &error));
    OK(tnio_save(document, path,
                 strstr(path, "npz") ? OPTIONS("sync=false", "layout=packed")
                                     : OPTIONS("sync=false"),
                 &error));
}

static tnio_tensor *site_of(const tnio_document *document, int64_t index) {
    return tnio_chain_site(tnio_document_chain_at(document, 0), index);
}

static void only_the_tables_that_are_used_are_built(void **state) {
    (void)state;
    register_counted();
    for (int variant = 0; variant < 4; variant++) {
        const char *path = variant % 2 ? "a.npz" : "a.tnio";
        bool is_sparse = variant / 2;
        SCOPED(document, document);
        SCOPED(value, description);
        save_chain(path, 10, is_sparse);
        additions = 0;
        OK(tnio_open(context, path, NULL, &document, &error));
        OK(tnio_document_describe(document, &description, &error));
        assert_true(tnio_tensor_has_plugins(site_of(document, 4)));
        assert_int_equal(tnio_tensor_num_blocks(site_of(document, 4)), is_sparse ? 2 : 5);
        assert_int_equal(additions, 0);
        assert_memory_equal(tnio_tensor_keys(site_of(document, 4)) + 3,
                            is_sparse ? ((int64_t[]){1, 1, 2}) : ((int64_t[]){0, 1, 1}),
                            3 * sizeof(int64_t));
        int64_t for_one = additions;
        assert_true(for_one > 0);
        OK(tnio_tensor_load(site_of(document, 4), &error));
        assert_int_equal(additions, for_one);
        OK(tnio_document_verify(document, NULL, &error));
        assert_int_equal(additions, 10 * for_one);
    }
}

static tnio_status ignore(void *user, int64_t count, const void *const *parts, const int64_t *sizes,
                          tnio_error **err) {
    (void)user, (void)count, (void)parts, (void)sizes, (void)err;
    return TNIO_OK;
}

enum { NUM_USES = 21 };

static tnio_status use(int which, tnio_document *document) {
    tnio_tensor *site = site_of(document, 0);
    int64_t size = tnio_tensor_size(site);
    SCOPED(tensor, tensor);
    SCOPED(document, other);
    double numbers[5] = {0};
    const void *view = NULL;
    void *data = NULL;
    int64_t index = 0;
    int32_t flag = 0;
    switch (which) {
    case 0:
        return tnio_tensor_check_plugins(site, &error);
    case 1:
        return tnio_tensor_block(site, 0, NULL, NULL, NULL, NULL, &error);
    case 2:
        return tnio_tensor_find_block(site, (int64_t[]){0, 0, 0}, &index, &error);
    case 3:
        return tnio_tensor_read(site, TNIO_STORED_ORDER, numbers, size, &error);
    case 4:
        return tnio_tensor_read_block(site, 0, TNIO_STORED_ORDER, numbers, 8, &error);
    case 5:
        return tnio_tensor_view(site, TNIO_VIEW_UNVERIFIED, &view, &error);
    case 6:
        return tnio_tensor_view_block(site, 0, 0, &view, &error);
    case 7:
        return tnio_tensor_load(site, &error);
    case 8:
        return tnio_tensor_fetch(site, &tensor, &error);
    case 9:
        return tnio_tensor_stream(site, ignore, NULL, &error);
    case 10:
        return tnio_tensor_set_data(site, numbers, size, &error);
    case 11:
        return tnio_tensor_set_block(site, 0, numbers, 8, &error);
    case 12:
        return tnio_tensor_allocate(site, &data, &error);
    case 13:
        return tnio_tensor_relabel(site, NULL, NULL, &tensor, &error);
    case 14:
        return tnio_tensor_test_isometry(site, 2, &flag, &error);
    case 15:
        return tnio_document_load(document, NULL, &error);
    case 16:
        return tnio_document_verify(document, NULL, &error);
    case 17:
        return tnio_save(document, "b.tnio", NULL, &error);
    case 18:
        return tnio_document_fit(document, NULL, OPTIONS("order=column"), &other, &error);
    case 19:
        return tnio_document_diff(document, document, NULL, &index, &error);
    default:
        return tnio_load(context, "a.tnio", NULL, &other, &error);
    }
}

static void a_table_that_is_not_as_claimed_fails_every_use(void **state) {
    (void)state;
    static const char *const messages[] = {
        "a.tnio: /psi, site 0: its legs give 1 blocks with 1 numbers",
        "a.tnio: /psi, site 0: block (0, 0, 0): its charges do not add up"};
    register_counted();
    for (int is_sparse = 0; is_sparse < 2; is_sparse++) {
        drift = 0;
        save_chain("a.tnio", 2, is_sparse);
        drift = 1;
        for (int first = 0; first < NUM_USES; first++) {
            SCOPED(document, document);
            OK(tnio_open(context, "a.tnio", NULL, &document, &error));
            FAILS(use(first, document), TNIO_ERR_CORRUPT, messages[is_sparse]);
            assert_null(tnio_tensor_keys(site_of(document, 0)));
            int64_t before = additions;
            FAILS(use(1, document), TNIO_ERR_CORRUPT, messages[is_sparse]);
            assert_int_equal(additions, before);
        }
    }
    assert_int_equal(count_entries("."), 1);
}

static void the_tensors_of_a_description_share_their_steps(void **state) {
    (void)state;
    enum { COUNT = 8, SECTORS = 1000 };
    SCOPED(symmetry, symmetry);
    SCOPED(document, document);
    SCOPED(document, restored);
    SCOPED(value, description);
    SCOPED(tensor, tensor);
    SCOPED(leg, leg);
    symmetry = sample_symmetry("U1");
    int64_t labels[SECTORS];
    int64_t dims[SECTORS];
    for (int64_t i = 0; i < SECTORS; i++) {
        labels[i] = 2 * i;
        dims[i] = 1;
    }
    /* Even charges never add up to an odd flux, so every step is in vain. */
    OK(tnio_leg_new(symmetry, TNIO_OUT, SECTORS, labels, dims, &leg, &error));
    OK(tnio_tensor_new(symmetry, "f64", TNIO_ROW_MAJOR, 3, (tnio_leg *[]){leg, leg, leg},
                       (int64_t[]){1}, &tensor, &error));
    OK(tnio_document_new(context, &document, &error));
    for (char name[] = "a"; *name < 'a' + COUNT; (*name)++) {
        OK(tnio_document_add_tensor(document, name, tensor, &error));
    }
    OK(tnio_document_describe(document, &description, &error));
    /* One search takes about 1,060,000 steps, and its sectors earn 768,000. */
    SCOPED(context, strict);
    OK(tnio_context_new(NULL, &strict, &error));
    OK(tnio_context_set_limit(strict, "max_search_steps", 1500000, &error));
    OK(tnio_document_new(strict, &restored, &error));
    OK(tnio_document_restore(restored, description, NULL, NULL, &error));
    OK(tnio_tensor_check_plugins(tnio_document_tensor_at(restored, COUNT - 1), &error));
    FAILS(tnio_document_verify(restored, NULL, &error), TNIO_ERR_LIMIT, "max_search_steps");
}

static void two_large_legs_are_never_fused_with_each_other(void **state) {
    (void)state;
    enum { SECTORS = 5000 };
    register_counted();
    /* With U(1), each of the 4 pairs of physical sectors has a block for about every sector of the
     * bond. With SU(2), each coupled spin has 3 trees on either side, but for those at the ends. */
    const char *const names[] = {"Counted", "Counted x U1", "SU2"};
    const int64_t blocks[] = {4 * SECTORS - 2, 4 * SECTORS - 2, 9 * SECTORS - 9};
    for (int kind = 0; kind < 3; kind++) {
        SCOPED(symmetry, symmetry);
        SCOPED_LEGS(made);
        symmetry = sample_symmetry(names[kind]);
        assert_true(leg_list_allocate(&made, 4));
        for (int i = 0; i < 4; i++) {
            made.items[i] = ladder(symmetry, i % 2 ? TNIO_IN : TNIO_OUT, i < 2 ? SECTORS : 2);
        }
        for (int order = 0; order < 256; order++) {
            tnio_leg *legs[4];
            int used = 0;
            for (int axis = 0; axis < 4; axis++) {
                legs[axis] = made.items[order >> 2 * axis & 3];
                used |= 1 << (order >> 2 * axis & 3);
            }
            if (used == 15) {
                SCOPED(tensor, tensor);
                additions = 0;
                OK(tnio_tensor_new(symmetry, "f64", TNIO_ROW_MAJOR, 4, legs, NULL, &tensor,
                                   &error));
                assert_int_equal(tnio_tensor_num_blocks(tensor), blocks[kind]);
                assert_true(additions <= 2 * blocks[kind]);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(only_the_tables_that_are_used_are_built),
                                       TEST(a_table_that_is_not_as_claimed_fails_every_use),
                                       TEST(the_tensors_of_a_description_share_their_steps),
                                       TEST(two_large_legs_are_never_fused_with_each_other)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
