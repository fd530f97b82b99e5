/* The three ways to use an output, through a small format that this program registers. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/fail.h"
#include "tests/support/samples.h"

static tnio_status save_words(tnio_job *job, const tnio_document *document, tnio_output *output,
                              tnio_error **err) {
    (void)document;
    const char *way = tnio_job_option(job, "way");
    if (strcmp(way, "bytes") == 0) {
        TRY(tnio_output_reserve(output, 1 << 21, err));
        TRY(tnio_output_write(output, "words", 5, err));
    } else if (strcmp(way, "path") == 0) {
        const char *path = NULL;
        int32_t fd = -1;
        TRY(tnio_output_path(output, &path, &fd, err));
        write_file(path, "words", 5);
    } else {
        for (int i = 0; i < 2; i++) {
            tnio_output *member = NULL;
            TRY(tnio_output_member(output, i ? "second" : "first", &member, err));
            TRY(tnio_output_write(member, "words", 5, err));
        }
    }
    return strcmp(tnio_job_option(job, "fail"), "true") == 0
               ? FAIL(err, TNIO_ERR_UNSUPPORTED, "as asked")
               : TNIO_OK;
}

static const tnio_option way_option = {sizeof way_option,      TNIO_ON_SAVE, "way",
                                       "bytes|path|directory", "bytes",      ""};
static const tnio_option fail_option = {
    sizeof fail_option, TNIO_ON_SAVE, "fail", "bool", "false", ""};
static const tnio_option *const options[] = {&way_option, &fail_option, NULL};
static const tnio_format words = {.struct_size = sizeof words,
                                  .interface = TNIO_FORMAT_INTERFACE,
                                  .id = "words",
                                  .options = options,
                                  .save = save_words};
TNIO_LINKED_PLUGIN(words, "1", &words)

static tnio_document *empty_document(void) {
    tnio_document *document = NULL;
    OK(tnio_context_add_plugin(context, tnio_plugin_v1(), &error));
    OK(tnio_document_new(context, &document, &error));
    return document;
}

static void assert_holds(const char *path, const char *text) {
    SCOPED_BUFFER(content);
    read_file(path, &content);
    assert_int_equal(content.size, strlen(text));
    assert_string_equal(content.data, text);
}

static void files_are_replaced_whole_or_not_at_all(void **state) {
    (void)state;
    SCOPED(document, document);
    document = empty_document();
    const char *ways[] = {"way=bytes", "way=PATH"};
    for (int64_t i = 0; i < COUNT_OF(ways); i++) {
        struct stat status;
        write_file("out", "old", 3);
        assert_int_equal(chmod("out", 0640), 0);
        FAILS(tnio_save(document, "out", OPTIONS("format=words", ways[i], "fail=true"), &error),
              TNIO_ERR_UNSUPPORTED, "out: as asked");
        assert_holds("out", "old");
        OK(tnio_save(document, "out", OPTIONS("format=words", ways[i]), &error));
        assert_holds("out", "words");
        assert_int_equal(stat("out", &status), 0);
        assert_int_equal(status.st_mode & 0777, 0640);
        assert_int_equal(count_entries("."), 1);
    }
}

static void directories_appear_whole_and_never_replace_content(void **state) {
    (void)state;
    SCOPED(document, document);
    document = empty_document();
    FAILS(tnio_save(document, "out", OPTIONS("format=words", "way=directory", "fail=yes"), &error),
          TNIO_ERR_UNSUPPORTED, "as asked");
    assert_int_equal(count_entries("."), 0);
    assert_int_equal(mkdir("out", 0777), 0);
    OK(tnio_save(document, "out/", OPTIONS("format=words", "way=directory"), &error));
    assert_holds("out/second", "words");
    FAILS(tnio_save(document, "out", OPTIONS("format=words", "way=directory"), &error), TNIO_ERR_IO,
          "not empty");
    FAILS(tnio_save(document, "out", OPTIONS("format=words"), &error), TNIO_ERR_IO,
          "Is a directory");
    FAILS(tnio_save(document, "out/first", OPTIONS("format=words", "way=directory"), &error),
          TNIO_ERR_IO, "a file is there");
    assert_int_equal(count_entries("."), 1);
    assert_int_equal(count_entries("out"), 2);
}

static void a_format_that_writes_by_path_can_save_to_memory(void **state) {
    (void)state;
    SCOPED(document, document);
    SCOPED(output, output);
    int64_t size = 0;
    document = empty_document();
    OK(tnio_output_to_memory(&output, &error));
    OK(tnio_save_to(document, output, OPTIONS("format=words", "way=path"), &error));
    assert_memory_equal(tnio_output_data(output, &size), "words", 5);
    assert_int_equal(size, 5);
    FAILS(tnio_save_to(document, output, NULL, &error), TNIO_ERR_ARGUMENT, "only one save");
}

static void a_closed_pipe_is_an_error_and_not_a_signal(void **state) {
    (void)state;
    SCOPED(document, document);
    SCOPED(output, output);
    int ends[2];
    document = empty_document();
    assert_int_equal(pipe(ends), 0);
    close(ends[0]);
    OK(tnio_output_to_fd(ends[1], "the pipe", &output, &error));
    FAILS(tnio_save_to(document, output, NULL, &error), TNIO_ERR_IO,
          "the pipe: cannot write: Broken pipe");
    close(ends[1]);
}

static void a_descriptor_is_read_from_its_position(void **state) {
    (void)state;
    SCOPED(document, saved);
    SCOPED(document, opened);
    SCOPED(output, output);
    SCOPED(input, input);
    saved = sample_document((sample){0});
    int fd = open("joined", O_RDWR | O_CREAT, 0600);
    assert_int_equal(write(fd, "preamble", 8), 8);
    OK(tnio_output_to_fd(fd, NULL, &output, &error));
    OK(tnio_save_to(saved, output, NULL, &error));
    assert_int_equal(lseek(fd, 8, SEEK_SET), 8);
    OK(tnio_input_from_fd(fd, NULL, &input, &error));
    close(fd);
    OK(tnio_open_from(context, input, NULL, &opened, &error));
    assert_same_documents(saved, opened);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(files_are_replaced_whole_or_not_at_all),
                                       TEST(directories_appear_whole_and_never_replace_content),
                                       TEST(a_format_that_writes_by_path_can_save_to_memory),
                                       TEST(a_closed_pipe_is_an_error_and_not_a_signal),
                                       TEST(a_descriptor_is_read_from_its_position)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
