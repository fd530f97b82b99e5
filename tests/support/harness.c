#include "tests/support/harness.h"

#include <dirent.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

tnio_context *context;
tnio_error *error;
buffer notes;

static buffer scratch;
static buffer live_options;

int harness_set_up(void **state) {
    (void)state;
    const char *root = getenv("TMPDIR");
    buffer_printf(&scratch, "%s/tnio-test-XXXXXX", root && *root ? root : "/tmp");
    unsetenv("TNIO_CONFIG");
    unsetenv("TNIO_PLUGIN_PATH");
    if (!mkdtemp(scratch.data) || chdir(scratch.data) != 0) {
        return -1;
    }
    return tnio_context_new(NULL, &context, &error);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

int harness_tear_down(void **state) {
    (void)state;
    int unchecked_error = error != NULL;
    if (error) {
        print_error("unchecked error: %s\n", tnio_error_message(error));
    }
    for (int64_t i = 0; i < BUFFER_COUNT(&live_options, tnio_options *); i++) {
        tnio_options_free(((tnio_options **)live_options.data)[i]);
    }
    tnio_error_free(TAKE(error));
    tnio_context_free(TAKE(context));
    int failed = chdir("/") || nftw(scratch.data, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    buffer_clear(&live_options);
    buffer_clear(&notes);
    buffer_clear(&scratch);
    return failed || unchecked_error;
}

void check_ok(tnio_status status, const char *file, int line) {
    if (status != TNIO_OK || error) {
        print_error("%s: %s\n", tnio_status_name(status), tnio_error_message(error));
        _fail(file, line);
    }
}

void check_fails(tnio_status status, tnio_status expected, const char *text, const char *file,
                 int line) {
    if (status != expected || tnio_error_status(error) != expected ||
        !strstr(tnio_error_message(error), text)) {
        print_error("expected %s with \"%s\", got %s: %s\n", tnio_status_name(expected), text,
                    tnio_status_name(status), tnio_error_message(error));
        _fail(file, line);
    }
    tnio_error_free(TAKE(error));
}

static void keep_note(void *user, const char *text) {
    buffer_printf(user, "%s\n", text);
}

tnio_options *make_options(const char *const *settings) {
    tnio_options *options = NULL;
    OK(tnio_options_new(&options, &error));
    buffer_append(&live_options, &options, sizeof(tnio_options *));
    tnio_options_on_note(options, keep_note, &notes);
    for (; *settings; settings++) {
        SCOPED_BUFFER(key);
        buffer_append(&key, *settings, (int64_t)strcspn(*settings, "="));
        assert_int_equal((*settings)[key.size], '=');
        OK(tnio_options_set(options, buffer_text(&key), *settings + key.size + 1, &error));
    }
    return options;
}

void read_file(const char *path, buffer *out) {
    SCOPED(input, input);
    OK(tnio_input_from_path(path, &input, &error));
    int64_t size = tnio_input_size(input);
    OK(tnio_input_read(input, 0, buffer_extend(out, size), size, &error));
}

void write_file(const char *path, const void *data, int64_t size) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, (size_t)size, file), size);
    assert_int_equal(fclose(file), 0);
}

void assert_same_files(const char *a, const char *b) {
    SCOPED_BUFFER(first);
    SCOPED_BUFFER(second);
    read_file(a, &first);
    read_file(b, &second);
    assert_int_equal(first.size, second.size);
    assert_true(memcmp(first.data, second.data, (size_t)first.size) == 0);
}

void assert_same_documents(const tnio_document *a, const tnio_document *b) {
    SCOPED_BUFFER(found);
    SCOPED(options, options);
    int64_t count = -1;
    OK(tnio_options_new(&options, &error));
    tnio_options_on_note(options, keep_note, &found);
    OK(tnio_document_diff(a, b, options, &count, &error));
    assert_string_equal(buffer_text(&found), "");
    assert_int_equal(count, 0);
}

void assert_contains(const char *text, const char *part) {
    if (!strstr(text, part)) {
        fail_msg("\"%s\" is not in \"%s\"", part, text);
    }
}

int64_t count_entries(const char *directory) {
    SCOPED(input, input);
    SCOPED(value, names);
    OK(tnio_input_from_path(directory, &input, &error));
    OK(tnio_input_list(input, &names, &error));
    return tnio_value_count(names);
}

int32_t cancel_at_once(void *user, int64_t done, int64_t total) {
    (void)user, (void)done, (void)total;
    return 1;
}
