/* The calls of module.h, in right and wrong orders. */
#include <tnio/module.h>

#include "tests/support/samples.h"

static void assert_holds(const char *path, const char *text) {
    SCOPED_BUFFER(content);
    read_file(path, &content);
    assert_string_equal(buffer_text(&content), text);
}

static void a_commit_replaces_the_file_once(void **state) {
    (void)state;
    SCOPED(job, job);
    SCOPED(output, output);
    write_file("a", "old", 3);
    tnio_job_new(context, NULL, 0, &job, &error);
    OK(tnio_output_to_path("a", &output, &error));
    FAILS(tnio_output_write(output, "new", 3, &error), TNIO_ERR_ARGUMENT, "not between the start");
    tnio_output_free(TAKE(output));
    tnio_output_to_path("a", &output, &error);
    tnio_output_begin(output, job, &error);
    OK(tnio_output_write(output, "new", 3, &error));
    assert_holds("a", "old");
    OK(tnio_output_commit(output, &error));
    assert_holds("a", "new");
    FAILS(tnio_output_commit(output, &error), TNIO_ERR_ARGUMENT, "has ended it");
}

static void an_ignored_failure_stops_the_commit(void **state) {
    (void)state;
    SCOPED(job, job);
    SCOPED(output, output);
    write_file("a", "old", 3);
    tnio_job_new(context, NULL, 0, &job, &error);
    tnio_output_to_path("a", &output, &error);
    OK(tnio_output_begin(output, job, &error));
    assert_int_equal(tnio_output_write(output, NULL, 3, NULL), TNIO_ERR_ARGUMENT);
    FAILS(tnio_output_commit(output, &error), TNIO_ERR_ARGUMENT, "an earlier call on it failed");
    assert_holds("a", "old");
    assert_int_equal(count_entries("."), 1);
}

static void a_refused_guard_stops_the_commit(void **state) {
    (void)state;
    SCOPED(document, document);
    SCOPED(job, job);
    SCOPED(output, output);
    const tnio_format *format = NULL;
    document = sample_document((sample){0});
    write_file("a.tnio", "old", 3);
    tnio_job_new_shared(document, "a.tnio", NULL, &job, &format, &error);
    tnio_output_to_path("a.tnio", &output, &error);
    tnio_output_begin(output, job, &error);
    OK(tnio_output_guard(output, document, &error));
    FAILS(tnio_output_guard(output, document, &error), TNIO_ERR_ARGUMENT, "guarded already");
    FAILS(tnio_output_commit(output, &error), TNIO_ERR_ARGUMENT, "an earlier call on it failed");
    assert_holds("a.tnio", "old");
}

static void a_member_is_committed_with_its_directory(void **state) {
    (void)state;
    SCOPED(job, job);
    SCOPED(output, output);
    tnio_output *member = NULL;
    tnio_job_new(context, NULL, 0, &job, &error);
    tnio_output_to_path("d", &output, &error);
    tnio_output_begin(output, job, &error);
    tnio_output_member(output, "a", &member, &error);
    OK(tnio_output_write(member, "new", 3, &error));
    FAILS(tnio_output_commit(member, &error), TNIO_ERR_ARGUMENT, "with its directory");
    OK(tnio_output_commit(output, &error));
    assert_holds("d/a", "new");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_commit_replaces_the_file_once), TEST(an_ignored_failure_stops_the_commit),
        TEST(a_refused_guard_stops_the_commit), TEST(a_member_is_committed_with_its_directory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
