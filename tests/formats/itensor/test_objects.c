/* ITensor's objects in memory, as a binding takes and gives them. */
#include "support/support.h"
#include "tests/support/random_objects.h"

#define FROM_JULIA TEST_DATA "/julia/itensors.tnio"

static tnio_document *export_object(const char *file, const char *path,
                                    const tnio_options *options) {
    SCOPED(document, source);
    tnio_document *exported = NULL;
    int64_t index = 0;
    OK(tnio_open(context, file, NULL, &source, &error));
    OK(tnio_document_find(source, path, &index, &error));
    tnio_document_export(source, index, "itensor", options, &exported, &error);
    return exported;
}

/* What a binding would build of the exported object: no roles, and the limits beside it. */
static tnio_document *without_roles(const tnio_document *exported) {
    static const int32_t extras[] = {TNIO_EXTRA, TNIO_EXTRA, TNIO_EXTRA, TNIO_EXTRA};
    const tnio_chain *source = tnio_document_chain_at(exported, 0);
    SCOPED(chain, chain);
    tnio_document *given = NULL;
    tnio_chain_new(tnio_chain_symmetry(source), tnio_chain_kind(source), TNIO_FINITE, &chain,
                   &error);
    for (int64_t i = 0; i < tnio_chain_num_sites(source); i++) {
        tnio_chain_add_site(chain, tnio_chain_site(source, i), extras, &error);
    }
    tnio_document_new(context, &given, &error);
    tnio_document_add_chain(given, "/", chain, &error);
    OK(tnio_value_set_copy(tnio_document_attributes(given), tnio_document_attributes(exported),
                           &error));
    return given;
}

static void a_chain_comes_back_in_either_mode(void **unused) {
    (void)unused;
    for (int i = 0; i < 4; i++) {
        const char *path = i % 2 ? "H" : "psi";
        SCOPED(document, plain);
        SCOPED(document, exported);
        SCOPED(document, given);
        SCOPED(document, imported);
        assert_non_null(plain = export_object(FROM_JULIA, path, OPTIONS("strict=true")));
        const char *mode = i < 2 ? "fermion_signs=plain" : "fermion_signs=automatic";
        assert_non_null(exported = export_object(FROM_JULIA, path, OPTIONS(mode)));
        SCOPED_FULL(before) = contract_chain(tnio_document_chain_at(plain, 0));
        SCOPED_FULL(signed_numbers) = contract_chain(tnio_document_chain_at(exported, 0));
        assert_int_equal(same_numbers(&before, &signed_numbers, 0), i < 2);
        given = without_roles(exported);
        OK(tnio_document_import(given, "itensor", OPTIONS(mode), &imported, &error));
        OK(tnio_value_set_map(tnio_document_attributes(plain), &error));
        assert_same_documents(plain, imported);
    }
}

static void a_foreign_state_gets_indices_and_charges(void **unused) {
    (void)unused;
    SCOPED(document, exported);
    assert_non_null(exported = export_object(TEST_DATA "/julia/mpskit.tnio", "psi", NULL));
    const tnio_value *details = tnio_document_attributes(exported);
    const tnio_value *number = tnio_value_at(tnio_value_get(details, "charges"), 0);
    const tnio_value *second = tnio_value_at(tnio_value_get(details, "indices"), 1);
    assert_string_equal(text_member(number, "name"), "Nf");
    assert_int_equal(int_member(number, "modulus"), -1);
    assert_string_equal(text_member(tnio_value_at(second, 0), "tags"), "Link,l=1");
    assert_string_equal(text_member(tnio_value_at(second, 1), "tags"), "Site,n=2,Electron");
    assert_int_equal(int_member(details, "llim"), 0);
    assert_int_equal(int_member(details, "rlim"), 5);
}

static void mistakes_are_refused(void **unused) {
    (void)unused;
    SCOPED(document, document);
    SCOPED(document, result);
    OK(tnio_open(context, FROM_JULIA, NULL, &document, &error));
    FAILS(tnio_document_export(document, 99, "itensor", NULL, &result, &error), TNIO_ERR_ARGUMENT,
          "no object 99");
    FAILS(tnio_document_export(document, 0, "absent", NULL, &result, &error), TNIO_ERR_PLUGIN,
          "absent");
    FAILS(tnio_document_export(document, 0, "itensor", OPTIONS("reader=cpp"), &result, &error),
          TNIO_ERR_OPTION, "reader");
    FAILS(tnio_document_import(document, "itensor", NULL, &result, &error), TNIO_ERR_ARGUMENT,
          "one object");
    tnio_document_free(TAKE(document));
    OK(tnio_open(context, FROM_JULIA, OPTIONS("object=hopping"), &document, &error));
    FAILS(tnio_document_import(document, "itensor", NULL, &result, &error), TNIO_ERR_ARGUMENT,
          "leg 0 has no attribute itensor");
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(a_chain_comes_back_in_either_mode),
                                       TEST(a_foreign_state_gets_indices_and_charges),
                                       TEST(mistakes_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
