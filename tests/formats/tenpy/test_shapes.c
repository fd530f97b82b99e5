/* The writer on documents that only a program can build. All are without symmetry. */
#include "tests/support/harness.h"

static tnio_symmetry *trivial(void) {
    tnio_symmetry *symmetry = NULL;
    OK(tnio_symmetry_parse(context, "trivial", &symmetry, &error));
    return symmetry;
}

/* It holds 1, 2, 3, ... */
static tnio_tensor *counting(int64_t rank, const int64_t *shape) {
    SCOPED(symmetry, symmetry);
    SCOPED_LEGS(legs);
    tnio_tensor *tensor = NULL;
    void *data = NULL;
    symmetry = trivial();
    assert_non_null(leg_list_allocate(&legs, rank));
    for (int64_t axis = 0; axis < rank; axis++) {
        OK(tnio_leg_new(symmetry, TNIO_NO_DIRECTION, 1, NULL, &shape[axis], &legs.items[axis],
                        &error));
    }
    OK(tnio_tensor_new(symmetry, "f64", TNIO_ROW_MAJOR, rank, legs.items, NULL, &tensor, &error));
    OK(tnio_tensor_allocate(tensor, &data, &error));
    for (int64_t i = 0; i < tnio_tensor_size(tensor) / 8; i++) {
        ((double *)data)[i] = (double)i + 1;
    }
    return tensor;
}

static tnio_chain *uniform(int32_t kind, int32_t boundary, int64_t length, int64_t rank,
                           const int64_t *shape, const int32_t *roles) {
    SCOPED(symmetry, symmetry);
    SCOPED(tensor, site);
    tnio_chain *chain = NULL;
    symmetry = trivial();
    site = counting(rank, shape);
    OK(tnio_chain_new(symmetry, kind, boundary, &chain, &error));
    for (int64_t i = 0; i < length; i++) {
        OK(tnio_chain_add_site(chain, site, roles, &error));
    }
    return chain;
}

/* Takes the chain over. */
static tnio_status save(tnio_chain *chain) {
    SCOPED(document, document);
    OK(tnio_document_new(context, &document, &error));
    OK(tnio_document_add_chain(document, "/a/b", chain, &error));
    tnio_chain_free(chain);
    return tnio_save(document, "out.h5", OPTIONS("format=tenpy"), &error);
}

static tnio_chain *reload(void) {
    SCOPED(document, document);
    OK(tnio_load(context, "out.h5", NULL, &document, &error));
    return tnio_chain_retain(tnio_document_chain(document, "/a/b", &error));
}

static void assert_numbers(const tnio_tensor *tensor, int64_t count, const double *wanted) {
    const void *data = NULL;
    assert_int_equal(tnio_tensor_size(tensor), 8 * count);
    OK(tnio_tensor_view(tensor, 0, &data, &error));
    assert_memory_equal(data, wanted, (size_t)(8 * count));
}

static void an_operators_prefactor_goes_into_a_site(void **unused) {
    (void)unused;
    SCOPED(chain, again);
    tnio_chain *chain = uniform(TNIO_MPO, TNIO_FINITE, 2, 2, (int64_t[]){2, 2},
                                (int32_t[]){TNIO_PHYSICAL_IN, TNIO_PHYSICAL});
    OK(tnio_chain_set_prefactor(chain, -2, 0, &error));
    OK(save(chain));
    assert_contains(buffer_text(&notes), "prefactor");
    again = reload();
    assert_numbers(tnio_chain_site(again, 0), 4, (double[]){-2, -6, -4, -8});
    assert_numbers(tnio_chain_site(again, 1), 4, (double[]){1, 3, 2, 4});
}

static void absent_weights_are_zeros_and_axes_take_tenpys_order(void **unused) {
    (void)unused;
    SCOPED(leg, leg);
    SCOPED(tensor, weights);
    SCOPED(chain, again);
    tnio_chain *chain = uniform(TNIO_MPS, TNIO_INFINITE, 1, 3, (int64_t[]){2, 2, 1},
                                (int32_t[]){TNIO_RIGHT, TNIO_LEFT, TNIO_PHYSICAL});
    tnio_symmetry *symmetry = tnio_chain_symmetry(chain);
    OK(tnio_leg_new(symmetry, TNIO_NO_DIRECTION, 2, NULL, (int64_t[]){1, 1}, &leg, &error));
    OK(tnio_tensor_new_sparse(symmetry, "f64", TNIO_ROW_MAJOR, 1, &leg, NULL, 1, (int64_t[]){1},
                              &weights, &error));
    static const double one = 1;
    OK(tnio_tensor_set_data(weights, &one, sizeof one, &error));
    OK(tnio_chain_set_weights(chain, 0, weights, &error));
    OK(save(chain));
    again = reload();
    assert_numbers(tnio_chain_weights(again, 0), 2, (double[]){0, 1});
    assert_numbers(tnio_chain_site(again, 0), 4, (double[]){1, 3, 2, 4});
}

static void what_tenpy_cannot_mean_is_refused(void **unused) {
    (void)unused;
    static const int32_t extra[] = {TNIO_PHYSICAL, TNIO_PHYSICAL_IN, TNIO_EXTRA};
    static const int64_t square[] = {1, 2, 2, 1};
    const tnio_status refused = TNIO_ERR_UNSUPPORTED;
    FAILS(save(uniform(TNIO_MPO, TNIO_FINITE, 0, 4, square, NULL)), refused, "without sites");
    FAILS(save(uniform(TNIO_MPS, TNIO_FINITE, 0, 3, square, NULL)), refused, "no sites");
    FAILS(save(uniform(TNIO_MPO, TNIO_FINITE, 2, 4, (int64_t[]){1, 2, 3, 1}, NULL)), refused,
          "/a/b: site 0: its input and output legs");
    FAILS(save(uniform(TNIO_MPO, TNIO_FINITE, 1, 3, (int64_t[]){2, 2, 2}, extra)), refused,
          "neither bonds nor physical");
    FAILS(save(uniform(TNIO_MPS, TNIO_FINITE, 2, 3, (int64_t[]){2, 2, 2}, NULL)), refused, "edge");
    tnio_chain *chain = uniform(TNIO_MPO, TNIO_INFINITE, 1, 4, square, NULL);
    OK(tnio_chain_set_prefactor(chain, 2, 0, &error));
    FAILS(save(chain), refused, "prefactor");

    SCOPED(document, document);
    SCOPED(tensor, number);
    number = counting(0, NULL);
    OK(tnio_document_new(context, &document, &error));
    FAILS(tnio_save(document, "out.h5", OPTIONS("format=tenpy"), &error), refused, "objects");
    OK(tnio_document_add_tensor(document, "/", number, &error));
    FAILS(tnio_save(document, "out.h5", OPTIONS("format=tenpy"), &error), refused, "rank 0");
    assert_int_equal(count_entries("."), 0);
}

static void a_sites_identity_is_limited(void **unused) {
    (void)unused;
    OK(tnio_context_set_limit(context, "max_expanded_bytes", 1 << 16, &error));
    FAILS(save(uniform(TNIO_MPS, TNIO_FINITE, 1, 3, (int64_t[]){1, 100, 1}, NULL)), TNIO_ERR_LIMIT,
          "max_expanded_bytes");
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(an_operators_prefactor_goes_into_a_site),
                                       TEST(absent_weights_are_zeros_and_axes_take_tenpys_order),
                                       TEST(what_tenpy_cannot_mean_is_refused),
                                       TEST(a_sites_identity_is_limited)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
