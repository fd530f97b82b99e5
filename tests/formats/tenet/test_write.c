/* What the tenet writer reshapes and refuses, and how a directory behaves while it is open. */
#include <stdio.h>

#include "tests/support/samples.h"

#define TO_TENET OPTIONS("format=tenet", "sync=false")

static void save_and_load(const tnio_document *document, const char *path, tnio_document **out) {
    OK(tnio_save(document, path, TO_TENET, &error));
    OK(tnio_load(context, path, NULL, out, &error));
    assert_string_equal(tnio_document_format(*out), "tenet");
}

static void expect_refusal(const tnio_document *document, tnio_status status, const char *text) {
    FAILS(tnio_save(document, "out", TO_TENET, &error), status, text);
    assert_int_equal(count_entries("."), 0);
}

/* A tensor with `rank` legs, of 0 or 1, on the unit sector. */
static tnio_document *unit_document(tnio_symmetry *symmetry, int64_t rank) {
    SCOPED(leg, leg);
    SCOPED(tensor, tensor);
    tnio_document *document = NULL;
    tnio_leg_new(symmetry, TNIO_OUT, 1, (int64_t[]){0, 0}, (int64_t[]){1}, &leg, &error);
    tnio_tensor_new(symmetry, "f64", TNIO_ROW_MAJOR, rank, &leg, NULL, &tensor, &error);
    tnio_tensor_allocate(tensor, &(void *){NULL}, &error);
    tnio_document_new(context, &document, &error);
    OK(tnio_document_add_tensor(document, "/", tensor, &error));
    return document;
}

static void test_refuses_what_tenet_lacks(void **state) {
    (void)state;
    SCOPED(symmetry, u1);
    u1 = sample_symmetry("U1");
    SCOPED(document, number);
    number = unit_document(u1, 0);
    SCOPED(document, z3);
    z3 = sample_document((sample){.symmetry = "U1 x Z3"});
    SCOPED(document, mpo);
    mpo = sample_document((sample){.kind = TNIO_MPO});
    expect_refusal(number, TNIO_ERR_UNSUPPORTED, "rank 0");
    expect_refusal(z3, TNIO_ERR_UNSUPPORTED, "Z3");
    expect_refusal(mpo, TNIO_ERR_UNSUPPORTED, "MPO");
}

static void test_refuses_two_gauges_of_one_kind(void **state) {
    (void)state;
    SCOPED(symmetry, symmetry);
    OK(tnio_symmetry_parse(context, "SU2 x SU2", &symmetry, &error));
    OK(tnio_symmetry_set_property(tnio_symmetry_kind(symmetry, 0), TNIO_PROPERTY_GAUGE, "one",
                                  &error));
    OK(tnio_symmetry_set_property(tnio_symmetry_kind(symmetry, 1), TNIO_PROPERTY_GAUGE, "two",
                                  &error));
    SCOPED(document, document);
    document = unit_document(symmetry, 1);
    expect_refusal(document, TNIO_ERR_GAUGE, "the gauges \"one\" and \"two\"");
}

static void test_forms_become_centers(void **state) {
    (void)state;
    static const int centers[] = {[TNIO_FORM_UNKNOWN] = -1,
                                  [TNIO_FORM_LEFT] = 3,
                                  [TNIO_FORM_RIGHT] = 0,
                                  [TNIO_FORM_MIXED] = 1,
                                  [TNIO_FORM_PARTIAL] = -1};
    for (int32_t form = 0; form < COUNT_OF(centers); form++) {
        SCOPED(document, document);
        document = sample_document((sample){.kind = TNIO_MPS, .sites = 4});
        SCOPED(document, loaded);
        OK(tnio_chain_set_form(tnio_document_chain_at(document, 0), form, 1, 3, &error));
        save_and_load(document, (char[]){(char)('a' + form), '\0'}, &loaded);
        int64_t center = 0;
        int32_t found = tnio_chain_form(tnio_document_chain_at(loaded, 0), &center, NULL);
        assert_int_equal(found, centers[form] < 0 ? TNIO_FORM_UNKNOWN : TNIO_FORM_MIXED);
        assert_int_equal(found == TNIO_FORM_MIXED ? center : -1, centers[form]);
    }
}

/* ariadnetor files may claim one, and tenet would refuse it. */
static void test_center_beyond_the_sites_is_dropped(void **state) {
    (void)state;
    SCOPED(document, document);
    SCOPED(document, loaded);
    document = sample_document((sample){.kind = TNIO_MPS, .sites = 4});
    OK(tnio_chain_set_form(tnio_document_chain_at(document, 0), TNIO_FORM_MIXED, 4, 0, &error));
    save_and_load(document, "psi", &loaded);
    assert_int_equal(tnio_chain_form(tnio_document_chain_at(loaded, 0), NULL, NULL),
                     TNIO_FORM_UNKNOWN);
    assert_contains(buffer_text(&notes), "the center 4 is dropped");
}

static void add_site(tnio_chain *chain, const int32_t *directions, const int64_t *charges) {
    SCOPED_LEGS(legs);
    SCOPED(tensor, site);
    tnio_symmetry *u1 = tnio_chain_symmetry(chain);
    assert_non_null(leg_list_allocate(&legs, 3));
    for (int i = 0; i < 3; i++) {
        tnio_leg_new(u1, directions[i], 1, &charges[i], (int64_t[]){1}, &legs.items[i], &error);
    }
    OK(tnio_tensor_new(u1, "f64", TNIO_ROW_MAJOR, 3, legs.items, NULL, &site, &error));
    assert_int_equal(tnio_tensor_num_blocks(site), 1);
    tnio_tensor_allocate(site, &(void *){NULL}, &error);
    OK(tnio_chain_add_site(chain, site, NULL, &error));
}

/* The ends contract, but tenet wants them to be the same space. */
static void test_bond_with_one_dual_end(void **state) {
    (void)state;
    SCOPED(symmetry, u1);
    u1 = sample_symmetry("U1");
    SCOPED(chain, chain);
    SCOPED(document, document);
    SCOPED(document, loaded);
    OK(tnio_chain_new(u1, TNIO_MPS, TNIO_FINITE, &chain, &error));
    add_site(chain, (int32_t[]){TNIO_OUT, TNIO_OUT, TNIO_IN | TNIO_DUAL}, (int64_t[]){0, 1, -1});
    add_site(chain, (int32_t[]){TNIO_OUT, TNIO_OUT, TNIO_IN}, (int64_t[]){1, -1, 0});
    tnio_document_new(context, &document, &error);
    OK(tnio_document_add_chain(document, "/", chain, &error));
    save_and_load(document, "psi", &loaded);
    tnio_leg *end = tnio_tensor_leg(tnio_chain_site(tnio_document_chain_at(loaded, 0), 0), 2);
    assert_false(tnio_leg_is_dual(end));
    assert_int_equal(tnio_leg_labels(end)[0], 1);
}

static void test_replaced_directory_is_noticed(void **state) {
    (void)state;
    SCOPED(document, document);
    document = sample_document((sample){.kind = TNIO_MPS});
    SCOPED(document, opened);
    OK(tnio_save(document, "psi", TO_TENET, &error));
    OK(tnio_open(context, "psi", NULL, &opened, &error));
    fill_tensor(tnio_chain_site(tnio_document_chain_at(document, 0), 2), &(uint64_t){99}, false);
    assert_int_equal(rename("psi", "old"), 0);
    OK(tnio_save(document, "psi", TO_TENET, &error));
    FAILS(tnio_document_load(opened, NULL, &error), TNIO_ERR_CHECKSUM, "002.npz has changed");
}

static void test_bf16_is_widened(void **state) {
    (void)state;
    SCOPED(document, document);
    document = sample_document((sample){.scalar = "bf16"});
    SCOPED(document, loaded);
    save_and_load(document, "t.npz", &loaded);
    assert_string_equal(tnio_tensor_scalar(tnio_document_tensor_at(loaded, 0)), "f32");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_refuses_what_tenet_lacks), TEST(test_refuses_two_gauges_of_one_kind),
        TEST(test_forms_become_centers),     TEST(test_center_beyond_the_sites_is_dropped),
        TEST(test_bond_with_one_dual_end),   TEST(test_replaced_directory_is_noticed),
        TEST(test_bf16_is_widened),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
