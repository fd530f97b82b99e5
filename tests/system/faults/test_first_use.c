/* A new context: its configuration, and its first look at each plugin. */
#include "tests/system/faults/sweep.h"

static const char *path;
static tnio_document *expected;
static tnio_context *fresh;
static tnio_document *loaded;

static tnio_status start_and_load(void) {
    tnio_context_new("tnio.yaml", &fresh, &error);
    return tnio_load(fresh, path, NULL, &loaded, &error);
}

/* The context must not remember a plugin as broken for a passing lack of memory. */
static void check_loaded(const tnio_error *failure) {
    if (failure && fresh) {
        assert_null(loaded);
        OK(tnio_load(fresh, path, NULL, &loaded, &error));
    }
    if (fresh) {
        assert_same_documents(expected, loaded);
    }
    tnio_document_free(TAKE(loaded));
    tnio_context_free(TAKE(fresh));
}

static void a_new_context(void **state) {
    (void)state;
    static const char config[] = "format: npz\noptions: {compress: true}\nlimits: {max_rank: 9}\n";
    write_file("tnio.yaml", config, sizeof config - 1);
    path = TEST_DATA "/tenet/z2_c64_compressed.npz";
    OK(tnio_load(context, path, NULL, &expected, &error));
    sweep(&(operation){"start and load", path, NULL, start_and_load, check_loaded}, ALLOCATIONS);
    tnio_document_free(expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(a_new_context)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
