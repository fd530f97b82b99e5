/* Artifact manifests. */
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/runs.h"

/* From BLAKE3's published test vectors. */
#define OF_NOTHING "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262"

static tnio_status bind(void) {
    SCOPED(value, config);
    config = sample_config(1);
    return tnio_manifest_write(context, "out", config, NULL, &error);
}

static tnio_status audit(void) {
    return tnio_audit(context, "out", NULL, OPTIONS("strict=false"), NULL, &error);
}

static void make_files(void) {
    assert_int_equal(mkdir("out", 0777), 0);
    assert_int_equal(mkdir("out/sub", 0777), 0);
    write_text("out/empty", "");
    write_text("out/sub/energies.txt", "-1.5\n");
    write_text("out/z", "last");
    OK(bind());
}

static void files_are_bound_to_checksum_and_length(void **unused) {
    (void)unused;
    SCOPED(value, report);
    SCOPED(value, other);
    SCOPED_BUFFER(text);
    make_files();
    read_file("out/manifest.json", &text);
    assert_contains(buffer_text(&text), OF_NOTHING);
    OK(tnio_audit(context, "out", NULL, NULL, &report, &error));
    assert_string_equal(text_member(report, "kind"), "manifest");
    assert_int_equal(int_member(report, "files"), 3);
    assert_int_equal(int_member(report, "bytes"), 9);
    other = sample_config(2);
    FAILS(tnio_audit(context, "out", other, NULL, NULL, &error), TNIO_ERR_MISMATCH, "another");
    write_text("out/sub/energies.txt", "-2.5\n");
    write_text("out/z", "las");
    FAILS(audit(), TNIO_ERR_CHECKSUM, "out/sub/energies.txt");
    assert_contains(buffer_text(&notes), "out/z: it has 3 bytes, and was written with 4");
}

static void a_large_file_is_bound_in_ranges(void **unused) {
    (void)unused;
    SCOPED(value, manifest);
    make_files();
    assert_int_equal(truncate("out/z", (32 << 20) + 5), 0);
    OK(bind());
    OK(audit());
    OK(tnio_record_load(context, "out/manifest.json", &manifest, &error));
    const tnio_value *entry = tnio_value_at(tnio_value_get(manifest, "entries"), 2);
    assert_int_equal(tnio_value_count(tnio_value_get(entry, "ranges")), 3);
    flip_bit("out/z", -6);
    FAILS(audit(), TNIO_ERR_CHECKSUM, "16777216 bytes from offset 16777216");
    edit_text("out/manifest.json", "\"bytes\": 16777216", "\"bytes\": 16777215");
    FAILS(audit(), TNIO_ERR_CORRUPT, "do not add up");
}

static void no_path_leads_outside(void **unused) {
    (void)unused;
    const char *paths[] = {"\"../z\"",   "\"/z\"", "\"sub/../z\"", "\"./z\"",
                           "\"sub//z\"", "\"z/\"", "\"\"",         "\"..\\\\z\""};
    make_files();
    write_text("z", "last");
    for (int64_t i = 0; i < COUNT_OF(paths); i++) {
        edit_text("out/manifest.json", "\"z\"", paths[i]);
        FAILS(audit(), TNIO_ERR_CORRUPT, "entries[2].path: it must be a relative path");
        edit_text("out/manifest.json", paths[i], "\"z\"");
    }
    assert_int_equal(symlink("..", "out/up"), 0);
    edit_text("out/manifest.json", "\"z\"", "\"up/z\"");
    FAILS(audit(), TNIO_ERR_CORRUPT, "out/up/z: a symbolic link");
    FAILS(bind(), TNIO_ERR_CORRUPT, "out/up: a symbolic link");
    assert_int_equal(mkfifo("out/pipe", 0666), 0);
    edit_text("out/manifest.json", "\"up/z\"", "\"pipe\"");
    FAILS(audit(), TNIO_ERR_CORRUPT, "out/pipe: not a regular file");
    edit_text("out/manifest.json", "\"pipe\"", "\"empty\"");
    FAILS(audit(), TNIO_ERR_CORRUPT, "\"empty\" is listed twice");
}

static void a_foreign_manifest_is_not_replaced(void **unused) {
    (void)unused;
    assert_int_equal(mkdir("out", 0777), 0);
    FAILS(audit(), TNIO_ERR_FORMAT, "out: it is no run");
    write_text("out/manifest.json", "{\"name\": \"mine\"}");
    FAILS(bind(), TNIO_ERR_CORRUPT, "will not replace: out/manifest.json");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(files_are_bound_to_checksum_and_length), TEST(a_large_file_is_bound_in_ranges),
        TEST(no_path_leads_outside), TEST(a_foreign_manifest_is_not_replaced)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
