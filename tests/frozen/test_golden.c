/* Files that a release wrote open whole, and any machine writes the same bytes. */
#include "tests/frozen/golden.h"

static void each_opens_whole(void **state) {
    (void)state;
    SCOPED(document, expected);
    expected = golden_document();
    for (const golden_file *file = golden_files; file->path; file++) {
        SCOPED(document, found);
        SCOPED_BUFFER(path);
        buffer_printf(&path, FROZEN "/%s", file->path);
        bool is_group = strstr(file->path, "group") != NULL;
        OK(tnio_open(context, path.data,
                     OPTIONS("strict=true", is_group ? "group=/results/first" : NULL), &found,
                     &error));
        OK(tnio_document_verify(found, NULL, &error));
        assert_same_documents(expected, found);
        OK(tnio_document_load(found, NULL, &error));
        assert_same_documents(expected, found);
    }
}

static void a_save_gives_the_same_bytes(void **state) {
    (void)state;
    SCOPED(document, document);
    document = golden_document();
    for (const golden_file *file = golden_files; file->path; file++) {
        SCOPED_BUFFER(path);
        buffer_printf(&path, FROZEN "/%s", file->path);
        if (file->is_reproducible) {
            OK(tnio_save(document, "again", make_options(file->options), &error));
            assert_same_files(path.data, "again");
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(each_opens_whole), TEST(a_save_gives_the_same_bytes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
