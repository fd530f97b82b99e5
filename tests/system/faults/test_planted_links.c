/* Someone who shares the directory has guessed the temporary name. */
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/system/files.h"
#include "tests/support/installed.h"
#include "tests/support/samples.h"

static uint32_t draws;

/* Makes the temporary names end in 0, 1, 2, ... */
__attribute__((visibility("default"))) ssize_t predictable(void *data, size_t size,
                                                           unsigned flags) __asm__("getrandom");
ssize_t predictable(void *data, size_t size, unsigned flags) {
    (void)flags;
    memset(data, 0, size);
    if (size == sizeof draws) {
        memcpy(data, &draws, size);
        draws++;
    }
    return (ssize_t)size;
}

static void links_are_not_followed(void **state) {
    (void)state;
    SCOPED(document, document);
    SCOPED_ARRAY(const tnio_format *, formats);
    document = sample_document((sample){.kind = TNIO_MPS});
    formats = installed_vtables(TNIO_FORMAT_INTERFACE, can_save);
    write_file("precious", "mine", 4);
    write_file("copy", "mine", 4);
    assert_int_equal(mkdir("folder", 0777), 0);
    assert_int_equal(symlink("precious", ".target.tnio-tmp-00000000"), 0);
    assert_int_equal(symlink("folder", ".target.tnio-tmp-00000001"), 0);
    assert_int_equal(symlink("absent", ".target.tnio-tmp-00000002"), 0);
    for (const tnio_format **format = formats; *format; format++) {
        tnio_options *options = OPTIONS("sync=false");
        OK(tnio_options_set(options, "format", (*format)->id, &error));
        draws = 0;
        OK(tnio_save(document, "target", options, &error));
        assert_true(draws >= 4);
        assert_same_files("precious", "copy");
        assert_int_equal(count_entries("folder"), 0);
        assert_int_equal(count_entries("."), 7);
        remove_tree("target");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(links_are_not_followed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
