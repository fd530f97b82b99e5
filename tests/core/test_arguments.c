/* An error for a wrong argument says what is wrong with it. */
#include "tests/support/samples.h"

#define WRONG(call, text) FAILS(call, TNIO_ERR_ARGUMENT, text)

static void a_null_pointer_is_named(void **state) {
    (void)state;
    SCOPED(document, document);
    WRONG(tnio_open(context, NULL, NULL, &document, &error), "tnio_open was given NULL for `path`");
    WRONG(tnio_open(NULL, "a", NULL, &document, &error), "NULL for `ctx`");
    WRONG(tnio_open(context, "a", NULL, NULL, &error), "NULL for `out`");
    assert_int_equal(tnio_open(context, NULL, NULL, &document, NULL), TNIO_ERR_ARGUMENT);
}

static void a_wrong_value_is_shown(void **state) {
    (void)state;
    SCOPED(chain, chain);
    SCOPED(chain, other);
    SCOPED(document, document);
    chain = sample_chain((sample){0});
    document = sample_document((sample){0});
    tnio_tensor *site = tnio_chain_site(chain, 0);
    WRONG(tnio_chain_set_exponents(chain, 9, 0, 0, &error), "no site 9 in a chain of 4");
    WRONG(tnio_chain_set_form(chain, 7, 0, 0, &error), "7 is not a valid value of `form`");
    WRONG(tnio_chain_new(tnio_chain_symmetry(chain), TNIO_TENSOR, TNIO_FINITE, &other, &error),
          "TNIO_MPS or TNIO_MPO, not 1");
    WRONG(tnio_tensor_set_data(site, NULL, 8, &error), "`data` is NULL, but needs the length 8");
    WRONG(tnio_tensor_set_data(site, "", -8, &error), "the negative length -8");
    WRONG(tnio_save(document, "", NULL, &error), "the path is empty");
    WRONG(tnio_document_add_from(document, "a", document, 3, &error),
          "no object 3 in a document of 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(a_null_pointer_is_named), TEST(a_wrong_value_is_shown)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
