/* Saves that look at their target first, or wait for another, under each fault. */
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/system/files.h"
#include "tests/support/failing_calls.h"
#include "tests/support/samples.h"
#include "tests/system/faults/sweep.h"

#define TARGET "saved/target"

static tnio_document *documents[2]; /* the old one and the new one */
static tnio_document *expected[2];
static tnio_options *options;

static void save_old(void) {
    remove_tree("saved");
    mkdir("saved", 0777);
    OK(tnio_save(documents[0], TARGET, options, &error));
}

static tnio_status save_new(void) {
    return tnio_save(documents[1], TARGET, options, &error);
}

static void check_target(const tnio_error *failure) {
    SCOPED(document, found);
    bool is_new = !failure || strstr(tnio_error_message(failure), "saved whole");
    OK(tnio_load(context, TARGET, NULL, &found, &error));
    assert_same_documents(expected[is_new], found);
    assert_int_equal(count_entries("saved"), 1);
}

static void begin(tnio_options *settings) {
    options = settings;
    tnio_options_on_note(options, NULL, NULL);
    for (int i = 0; i < 2; i++) {
        documents[i] = sample_document((sample){.kind = TNIO_MPS, .sites = 2 - i, .max_dim = 1});
        OK(tnio_save(documents[i], "clean", options, &error));
        OK(tnio_load(context, "clean", NULL, &expected[i], &error));
        remove_tree("clean");
    }
}

static void end(void) {
    for (int i = 0; i < 2; i++) {
        tnio_document_free(documents[i]);
        tnio_document_free(expected[i]);
    }
}

static void a_file_whose_members_are_compared(void **state) {
    (void)state;
    for (int isolates = 0; isolates < 2; isolates++) {
        begin(OPTIONS("format=itensor", isolates ? "isolate=true" : "isolate=false"));
        sweep(&(operation){"replace itensor", TARGET, save_old, save_new, check_target},
              ALLOCATIONS | WRITES);
        end();
    }
}

static void a_file_that_was_read_in_part(void **state) {
    (void)state;
    begin(OPTIONS("format=cbor"));
    save_old();
    tnio_document_free(TAKE(documents[1]));
    tnio_document_free(expected[1]);
    OK(tnio_load(context, TARGET, OPTIONS("object=/"), &documents[1], &error));
    expected[1] = tnio_document_retain(documents[1]);
    sweep(&(operation){"replace the source", TARGET, save_old, save_new, check_target},
          ALLOCATIONS | WRITES);
    end();
}

/* A swap that is refused is made of two renames instead. */
static void a_directory(void **state) {
    (void)state;
    begin(OPTIONS("format=tenet"));
    sweep(&(operation){"replace tenet", TARGET, save_old, save_new, check_target},
          ALLOCATIONS | WRITES);
    save_old();
    fail_call(CALL_RENAME, 0, EINVAL, false);
    OK(save_new());
    assert_true(stop_failing_calls());
    check_target(NULL);
    end();
}

static void change_target(void) {
    write_file("a.h5", "theirs", 6);
}

static void a_writer_that_takes_no_turns_loses_nothing(void **state) {
    (void)state;
    SCOPED(document, document);
    SCOPED_BUFFER(kept);
    document = sample_document((sample){0});
    OK(tnio_save(document, "a.h5", OPTIONS("group=/a"), &error));
    interrupt_call(CALL_SYNC, 0, change_target);
    FAILS(tnio_save(document, "a.h5", OPTIONS("group=/b"), &error), TNIO_ERR_BUSY, "changed it");
    read_file("a.h5", &kept);
    assert_string_equal(buffer_text(&kept), "theirs");
}

static void saves_take_turns_without_locks(void **state) {
    (void)state;
    enum { WRITERS = 4, GROUPS = 5 };
    SCOPED(document, document);
    SCOPED(document, all);
    document = sample_document((sample){0});
    for (int writer = 0; writer < WRITERS; writer++) {
        if (fork() != 0) {
            continue;
        }
        fail_call(CALL_LOCK, 0, ENOLCK, true);
        for (int i = 0; i < GROUPS; i++) {
            char group[32];
            (void)snprintf(group, sizeof group, "group=/%d/%d", writer, i);
            tnio_save(document, "a.h5", OPTIONS(group), &error);
        }
        _exit(tnio_error_status(error));
    }
    for (int status = 0; wait(&status) > 0;) {
        assert_int_equal(status, 0);
    }
    OK(tnio_open(context, "a.h5", NULL, &all, &error));
    assert_int_equal(tnio_document_num_objects(all), WRITERS * GROUPS);
    assert_int_equal(count_entries("."), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_file_whose_members_are_compared),
        TEST(a_file_that_was_read_in_part),
        TEST(a_directory),
        TEST(a_writer_that_takes_no_turns_loses_nothing),
        TEST(saves_take_turns_without_locks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
