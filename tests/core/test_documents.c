/* Paths, expectations on a load, and callbacks. */
#include <stdio.h>

#include "tests/support/samples.h"

static void objects_are_ordered_and_never_nested(void **state) {
    (void)state;
    SCOPED(document, document);
    SCOPED(tensor, tensor);
    tensor = sample_tensor((sample){0});
    OK(tnio_document_new(context, &document, &error));
    const char *added[] = {"a-b", "/a/z/", "/a/b", "..."};
    const char *ordered[] = {"/...", "/a/b", "/a/z", "/a-b"};
    for (int64_t i = 0; i < COUNT_OF(added); i++) {
        OK(tnio_document_add_tensor(document, added[i], tensor, &error));
    }
    for (int64_t i = 0; i < COUNT_OF(added); i++) {
        assert_string_equal(tnio_document_path(document, i), ordered[i]);
    }
    const char *clashing[] = {"/", "/a", "/a/b", "/a/b/c"};
    for (int64_t i = 0; i < COUNT_OF(clashing); i++) {
        FAILS(tnio_document_add_tensor(document, clashing[i], tensor, &error), TNIO_ERR_ARGUMENT,
              "inside the one at");
    }
    const char *malformed[] = {"/x//y", "/x/../y", "/.", "/x\n", "/\xff"};
    for (int64_t i = 0; i < COUNT_OF(malformed); i++) {
        FAILS(tnio_document_add_tensor(document, malformed[i], tensor, &error), TNIO_ERR_ARGUMENT,
              "not an object's path");
    }
    assert_ptr_equal(tnio_document_tensor(document, "a/z", &error), tensor);
    assert_null(tnio_document_tensor(document, "/psi", &error));
    FAILS(tnio_error_status(error), TNIO_ERR_NOT_FOUND,
          "no object at /psi; it holds /... (a tensor), /a/b");
    assert_null(tnio_document_chain(document, "/a/b", &error));
    FAILS(tnio_error_status(error), TNIO_ERR_MISMATCH, "/a/b is a tensor, not a chain");
}

static void a_mismatch_is_found_before_any_number_is_read(void **state) {
    (void)state;
    SCOPED(document, saved);
    SCOPED(document, loaded);
    saved = sample_document((sample){.kind = TNIO_MPS, .max_dim = 40});
    OK(tnio_save(saved, "psi.tnio", NULL, &error));
    OK(tnio_load(
        context, "psi.tnio",
        OPTIONS("expect_symmetry=U(1)", "expect_scalar=f64", "expect_storage=block_sparse"),
        &loaded, &error));
    tnio_document_free(TAKE(loaded));

    SCOPED_BUFFER(bytes);
    read_file("psi.tnio", &bytes);
    ((char *)bytes.data)[bytes.size / 2] ^= 1;
    write_file("psi.tnio", bytes.data, bytes.size);
    FAILS(tnio_load(context, "psi.tnio", NULL, &loaded, &error), TNIO_ERR_CHECKSUM,
          "psi.tnio: site ");
    FAILS(tnio_load(context, "psi.tnio", OPTIONS("expect_symmetry=Z2"), &loaded, &error),
          TNIO_ERR_MISMATCH, "its symmetry is U1, but Z2 is expected");
    FAILS(tnio_load(context, "psi.tnio", OPTIONS("expect_scalar=c128"), &loaded, &error),
          TNIO_ERR_MISMATCH, "it holds f64 numbers, but c128");
    FAILS(tnio_load(context, "psi.tnio", OPTIONS("expect_storage=dense"), &loaded, &error),
          TNIO_ERR_MISMATCH, "its storage is block_sparse");
    FAILS(tnio_load(context, "psi.tnio", OPTIONS("expect_symetry=U1"), &loaded, &error),
          TNIO_ERR_OPTION, "did you mean \"expect_symmetry\"");
    assert_null(loaded);
}

static void the_configuration_changes_the_format_of_an_unchanged_program(void **state) {
    (void)state;
    const char *configs[] = {"", "format: ariadnetor\n"};
    const char *formats[] = {"cbor", "ariadnetor"};
    for (int64_t i = 0; i < COUNT_OF(configs); i++) {
        SCOPED(document, saved);
        SCOPED(document, loaded);
        write_file("tnio.yaml", configs[i], (int64_t)strlen(configs[i]));
        tnio_context_free(TAKE(context));
        OK(tnio_context_new("tnio.yaml", &context, &error));
        saved = sample_document((sample){.kind = TNIO_MPS});
        OK(tnio_save(saved, "state", NULL, &error));
        OK(tnio_load(context, "state", NULL, &loaded, &error));
        assert_string_equal(tnio_document_format(loaded), formats[i]);
        assert_same_documents(saved, loaded);
    }
}

static int32_t cancel_halfway(void *user, int64_t done, int64_t total) {
    (void)user;
    return done > total / 2;
}

static void a_cancelled_save_leaves_the_old_file(void **state) {
    (void)state;
    SCOPED(document, document);
    SCOPED_BUFFER(left);
    document = sample_document((sample){.kind = TNIO_MPS, .max_dim = 200});
    write_file("psi.tnio", "old", 3);
    tnio_options *options = OPTIONS("sync=false");
    tnio_options_on_progress(options, cancel_halfway, NULL);
    FAILS(tnio_save(document, "psi.tnio", options, &error), TNIO_ERR_CANCELLED, "psi.tnio");
    read_file("psi.tnio", &left);
    assert_string_equal(left.data, "old");
    assert_int_equal(count_entries("."), 1);
}

static void a_site_outlives_its_document_context_and_file(void **state) {
    (void)state;
    SCOPED(document, document);
    SCOPED(tensor, site);
    SCOPED_BUFFER(expected);
    SCOPED_BUFFER(got);
    document = sample_document((sample){.kind = TNIO_MPS});
    const tnio_tensor *original = tnio_chain_site(tnio_document_chain_at(document, 0), 2);
    int64_t size = tnio_tensor_size(original);
    OK(tnio_tensor_read(original, TNIO_STORED_ORDER, buffer_extend(&expected, size), size, &error));
    OK(tnio_save(document, "psi.tnio", NULL, &error));
    tnio_document_free(TAKE(document));
    OK(tnio_open(context, "psi.tnio", NULL, &document, &error));
    site = tnio_tensor_retain(tnio_chain_site(tnio_document_chain(document, NULL, &error), 2));
    tnio_document_free(TAKE(document));
    document = sample_document((sample){.seed = 9});
    OK(tnio_save(document, "psi.tnio", NULL, &error));
    tnio_document_free(TAKE(document));
    tnio_context_free(TAKE(context));
    OK(tnio_tensor_read(site, TNIO_STORED_ORDER, buffer_extend(&got, size), size, &error));
    assert_memory_equal(got.data, expected.data, (size_t)size);
}

static void an_object_tells_its_kind_and_tensors(void **state) {
    (void)state;
    SCOPED(document, both);
    SCOPED(document, lone);
    SCOPED(chain, chain);
    SCOPED(tensor, weights);
    lone = sample_document((sample){.symmetry = "Z2"});
    chain = sample_chain((sample){.kind = TNIO_MPO, .sites = 3});
    tnio_leg *legs[] = {tnio_chain_leg(chain, 2, TNIO_LEFT), tnio_chain_leg(chain, 1, TNIO_RIGHT)};
    tnio_tensor_new(tnio_chain_symmetry(chain), "f64", TNIO_ROW_MAJOR, 2, legs, NULL, &weights,
                    &error);
    tnio_chain_set_weights(chain, 2, weights, &error);
    tnio_document_new(context, &both, &error);
    tnio_document_add_chain(both, "H", chain, &error);
    OK(tnio_document_add_from(both, "T", lone, 0, &error));
    assert_string_equal(tnio_kind_name(tnio_document_kind(both, 0)), "mpo");
    assert_string_equal(tnio_kind_name(tnio_document_kind(both, 1)), "tensor");
    assert_null(tnio_kind_name(tnio_document_kind(both, 2)));
    assert_string_equal(tnio_symmetry_name(tnio_document_symmetry(both, 1)), "Z2");
    const tnio_tensor *expected[][6] = {
        {tnio_chain_site(chain, 0), tnio_chain_site(chain, 1), tnio_chain_site(chain, 2), weights},
        {tnio_document_tensor_at(lone, 0)},
        {NULL}};
    for (int64_t index = 0; index < COUNT_OF(expected); index++) {
        int64_t cursor = 0;
        for (int64_t i = 0; i < COUNT_OF(expected[0]); i++) {
            assert_ptr_equal(tnio_document_next_tensor(both, index, &cursor), expected[index][i]);
        }
    }
}

static void an_unknown_kind_needs_a_newer_tnio(void **state) {
    (void)state;
    SCOPED(document, source);
    SCOPED(document, restored);
    SCOPED(value, description);
    source = sample_document((sample){0});
    tnio_document_describe(source, &description, &error);
    tnio_value *object = tnio_value_at(tnio_value_get(description, "objects"), 0);
    tnio_value_set_text(tnio_value_get(object, "kind"), "lattice", &error);
    tnio_value_remove(object, "symmetry");
    OK(tnio_document_new(context, &restored, &error));
    FAILS(tnio_document_restore(restored, description, NULL, NULL, &error), TNIO_ERR_VERSION,
          "needs a newer tnio: the kind of object \"lattice\"");
}

static void a_state_is_found_among_arrays_and_by_its_second_name(void **state) {
    (void)state;
    SCOPED(document, saved);
    SCOPED(document, loaded);
    int64_t index = -1;
    saved = sample_results();
    tnio_save(saved, "a.tnio", NULL, &error);
    OK(tnio_load(context, "a.tnio", NULL, &loaded, &error));
    assert_true(tnio_value_equal(tnio_document_types(saved), tnio_document_types(loaded)));
    assert_true(tnio_document_is_array(loaded, 0));
    assert_false(tnio_document_is_array(loaded, 1) || tnio_document_is_array(loaded, 2));
    OK(tnio_document_find(loaded, NULL, &index, &error));
    assert_int_equal(index, 1);
    assert_ptr_equal(tnio_document_chain(loaded, "best", NULL), tnio_document_chain_at(loaded, 1));
    FAILS(tnio_document_find(loaded, "E", &index, &error), TNIO_ERR_NOT_FOUND, "it holds /Sz");
}

static void many_objects_are_found_in_whatever_order_they_came(void **state) {
    (void)state;
    enum { COUNT = 20011 };
    static const int64_t strides[] = {1, COUNT - 1, 7919};
    SCOPED(tensor, tensor);
    tensor = sample_tensor((sample){0});
    for (int64_t k = 0; k < COUNT_OF(strides); k++) {
        SCOPED(document, document);
        char path[24];
        OK(tnio_document_new(context, &document, &error));
        for (int64_t i = 0; i < COUNT; i++) {
            (void)snprintf(path, sizeof path, "/%05d", (int)(i * strides[k] % COUNT));
            OK(tnio_document_add_tensor(document, path, tensor, &error));
        }
        for (int i = 0; i < COUNT; i++) {
            int64_t index = -1;
            (void)snprintf(path, sizeof path, "/%05d", i);
            assert_string_equal(tnio_document_path(document, i), path);
            OK(tnio_document_find(document, path, &index, &error));
            assert_int_equal(index, i);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(an_object_tells_its_kind_and_tensors),
        TEST(a_state_is_found_among_arrays_and_by_its_second_name),
        TEST(an_unknown_kind_needs_a_newer_tnio),
        TEST(many_objects_are_found_in_whatever_order_they_came),
        TEST(objects_are_ordered_and_never_nested),
        TEST(a_mismatch_is_found_before_any_number_is_read),
        TEST(the_configuration_changes_the_format_of_an_unchanged_program),
        TEST(a_cancelled_save_leaves_the_old_file),
        TEST(a_site_outlives_its_document_context_and_file)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
