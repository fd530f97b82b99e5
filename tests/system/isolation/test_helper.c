/* The helper program, with HDF5 and with the format of risky.c. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/rich.h"
#include "tests/support/samples.h"

static void add_risky_format(void) {
    tnio_context_set_limit(context, "max_isolated_seconds", 1, &error);
    OK(tnio_context_add_plugin_dir(context, RISKY_DIRECTORY, &error));
}

static tnio_status load_text(const char *text, const tnio_options *options) {
    SCOPED(document, document);
    buffer_clear(&notes);
    write_file("file", text, (int64_t)strlen(text));
    return tnio_load(context, "file", options ? options : OPTIONS("strict=false"), &document,
                     &error);
}

/* Of the last load. */
static pid_t reader(void) {
    assert_contains(buffer_text(&notes), "file: read by ");
    return (pid_t)strtol(buffer_text(&notes) + strlen("file: read by "), NULL, 10);
}

static void turns_misbehaviour_into_errors(void **state) {
    (void)state;
    add_risky_format();
    OK(load_text("RISKY fine", NULL));
    FAILS(load_text("RISKY fine", OPTIONS("strict=true")), TNIO_ERR_LOSSY, "read by");
    FAILS(load_text("RISKY probe crash", NULL), TNIO_ERR_CORRUPT, "file: it is probably damaged");
    FAILS(load_text("RISKY open crash", NULL), TNIO_ERR_CORRUPT, "crashed (Segmentation fault)");
    FAILS(load_text("RISKY open exit", NULL), TNIO_ERR_CORRUPT, "it ended its process");
    FAILS(load_text("RISKY open kill", NULL), TNIO_ERR_MEMORY, "was killed");
    FAILS(load_text("RISKY read crash", NULL), TNIO_ERR_CORRUPT, "file: /a: it is probably");
    FAILS(load_text("RISKY read loop", NULL), TNIO_ERR_LIMIT, "max_isolated_seconds");
    assert_int_equal(load_text("RISKY read fail", NULL), TNIO_ERR_IO);
    assert_int_equal(tnio_error_errno(error), ESTALE);
    FAILS(TNIO_ERR_IO, TNIO_ERR_IO, "file: /a: cannot read: Stale file handle");
    OK(load_text("RISKY fine", NULL));
}

static void one_helper_serves_many_files_and_contexts(void **state) {
    (void)state;
    pid_t first = 0;
    for (int i = 0; i < 20; i++) {
        tnio_context_free(TAKE(context));
        OK(tnio_context_new(NULL, &context, &error));
        add_risky_format();
        OK(load_text("RISKY fine", NULL));
        first = first ? first : reader();
        assert_int_equal(reader(), first);
    }
    assert_int_not_equal(first, getpid());
}

static void an_open_gets_what_its_own_probe_kept(void **state) {
    (void)state;
    add_risky_format();
    OK(load_text("RISKY fine", NULL));
    assert_contains(buffer_text(&notes), "as probed");
    OK(load_text("RISKY fine", OPTIONS("format=risky")));
    assert_contains(buffer_text(&notes), "afresh");
    OK(load_text("RISKY fine", OPTIONS("isolate=false")));
    assert_contains(buffer_text(&notes), "as probed");
}

/* The last is located in one batch with the one before it. */
static void blames_no_tensor_for_a_later_one(void **state) {
    (void)state;
    add_risky_format();
    FAILS(load_text("RISKY locate crash", NULL), TNIO_ERR_CORRUPT, "file: /c: it is probably");
    FAILS(load_text("RISKY locate loop", NULL), TNIO_ERR_LIMIT, "file: /c: it is probably");
}

static void blames_no_file_for_an_earlier_one(void **state) {
    (void)state;
    add_risky_format();
    OK(load_text("RISKY open poison", NULL));
    pid_t poisoned = reader();
    OK(load_text("RISKY fine", NULL));
    assert_int_not_equal(reader(), poisoned);
    assert_ptr_equal(strchr(buffer_text(&notes), '\n'), buffer_text(&notes) + notes.size - 1);
}

static void outlives_its_helper(void **state) {
    (void)state;
    SCOPED(document, opened);
    add_risky_format();
    write_file("file", "RISKY fine", 10);
    OK(tnio_open(context, "file", OPTIONS("strict=false"), &opened, &error));
    assert_int_equal(kill(reader(), SIGKILL), 0);
    OK(tnio_document_verify(opened, NULL, &error));
}

static void ignores_the_signals_of_the_job(void **state) {
    (void)state;
    add_risky_format();
    OK(load_text("RISKY fine", NULL));
    pid_t helper = reader();
    assert_true(kill(helper, SIGINT) == 0 && kill(helper, SIGTERM) == 0);
    OK(load_text("RISKY fine", NULL));
    assert_int_equal(reader(), helper);
}

static void can_be_cancelled_in_a_loop(void **state) {
    (void)state;
    tnio_options *options = OPTIONS("strict=false");
    add_risky_format();
    OK(tnio_context_set_limit(context, "max_isolated_seconds", 100000, &error));
    tnio_options_on_progress(options, cancel_at_once, NULL);
    FAILS(load_text("RISKY open loop", options), TNIO_ERR_CANCELLED, "cancelled");
}

static void keeps_the_target_when_a_save_crashes(void **state) {
    (void)state;
    SCOPED(document, document);
    SCOPED_BUFFER(kept);
    add_risky_format();
    document = sample_document((sample){0});
    write_file("file", "old", 3);
    FAILS(tnio_save(document, "file", OPTIONS("format=risky", "beside=crash"), &error),
          TNIO_ERR_CORRUPT, "cannot save file: it is probably damaged");
    read_file("file", &kept);
    assert_string_equal(buffer_text(&kept), "old");
    assert_int_equal(count_entries("."), 1);
}

static void lets_a_save_take_long_while_it_advances(void **state) {
    (void)state;
    SCOPED(document, document);
    add_risky_format();
    document = sample_document((sample){0});
    write_file("file", "old", 3);
    OK(tnio_save(document, "file", OPTIONS("format=risky", "beside=work"), &error));
}

static int32_t die(void *user, int64_t done, int64_t total) {
    (void)user, (void)done, (void)total;
    return raise(SIGKILL);
}

/* The waiter adopts the orphan, and is itself a child so that it adopts no other helper. */
static void leaves_no_looping_orphan(void **state) {
    (void)state;
    int status = 0;
    add_risky_format();
    OK(tnio_context_set_limit(context, "max_isolated_seconds", 100000, &error));
    pid_t waiter = fork();
    if (waiter == 0) {
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        if (fork() == 0) {
            tnio_options *options = OPTIONS("strict=false");
            tnio_options_on_progress(options, die, NULL);
            _exit(load_text("RISKY open loop", options));
        }
        int ended = 0;
        while (wait(NULL) > 0) {
            ended++;
        }
        _exit(ended);
    }
    assert_int_equal(waitpid(waiter, &status, 0), waiter);
    assert_int_equal(WEXITSTATUS(status), 2);
}

static void can_be_turned_off(void **state) {
    (void)state;
    const char *text = "options: {isolate: false}";
    add_risky_format();
    OK(load_text("RISKY fine", OPTIONS("isolate=false")));
    assert_int_equal(reader(), getpid());
    write_file("tnio.yaml", text, (int64_t)strlen(text));
    tnio_context_free(context);
    OK(tnio_context_new("tnio.yaml", &context, &error));
    add_risky_format();
    OK(load_text("RISKY fine", NULL));
    assert_int_equal(reader(), getpid());
}

static void a_format_of_the_programs_own_runs_in_it(void **state) {
    (void)state;
    const tnio_plugin *(*entry)(void) = NULL;
    *(void **)&entry = dlsym(dlopen(RISKY_DIRECTORY "/risky.so", RTLD_NOW), "tnio_plugin_v1");
    OK(tnio_context_add_plugin(context, entry(), &error));
    OK(load_text("RISKY fine", NULL));
    assert_int_equal(reader(), getpid());
}

static void gives_the_same_hdf5_documents_and_files(void **state) {
    (void)state;
    const char *const variants[] = {"layout=packed", "layout=blocks", "compress=true"};
    for (int i = 0; i < 6; i++) {
        SCOPED(document, original);
        SCOPED(document, opened);
        original =
            i < 3 ? rich_document() : sample_document((sample){.kind = TNIO_MPS, .max_dim = 300});
        OK(tnio_save(original, "a.h5", OPTIONS(variants[i % 3]), &error));
        OK(tnio_open(context, "a.h5", OPTIONS("any_gauge=true"), &opened, &error));
        assert_string_equal(tnio_document_format(opened), "hdf5");
        assert_same_documents(original, opened);
        OK(tnio_save(original, "plain.h5", OPTIONS("group=/g", "isolate=false"), &error));
        OK(tnio_save(opened, "isolated.h5", OPTIONS("group=/g"), &error));
        assert_same_files("plain.h5", "isolated.h5");
    }
}

static void gives_verified_views(void **state) {
    (void)state;
    SCOPED(document, original);
    SCOPED(document, opened);
    SCOPED_BUFFER(bytes);
    const void *expected = NULL;
    const void *found = NULL;
    original = sample_document((sample){.symmetry = "trivial", .max_dim = 30});
    tnio_tensor *tensor = tnio_document_tensor_at(original, 0);
    size_t size = (size_t)tnio_tensor_size(tensor);
    OK(tnio_save(original, "a.h5", NULL, &error));
    OK(tnio_open(context, "a.h5", NULL, &opened, &error));
    OK(tnio_tensor_view(tensor, 0, &expected, &error));
    OK(tnio_tensor_view(tnio_document_tensor_at(opened, 0), 0, &found, &error));
    assert_memory_equal(found, expected, size);
    tnio_document_free(TAKE(opened));

    SCOPED(input, damaged);
    read_file("a.h5", &bytes);
    *(char *)memmem(bytes.data, (size_t)bytes.size, expected, size) ^= 1;
    OK(tnio_input_from_memory(bytes.data, bytes.size, NULL, &damaged, &error));
    OK(tnio_open_from(context, damaged, NULL, &opened, &error));
    FAILS(tnio_tensor_view(tnio_document_tensor_at(opened, 0), 0, &found, &error),
          TNIO_ERR_CHECKSUM, "checksum");
}

static int forks;

static void count_fork(void) {
    forks++;
}

static void leaves_the_program_its_files_and_its_forks(void **state) {
    (void)state;
    SCOPED(document, original);
    SCOPED(document, opened);
    int ends[2];
    int status = 0;
    add_risky_format();
    FAILS(load_text("RISKY open crash", NULL), TNIO_ERR_CORRUPT, "crashed");
    original = sample_document((sample){.kind = TNIO_MPS, .max_dim = 100});
    pthread_atfork(count_fork, NULL, NULL);
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    OK(tnio_save(original, "a.h5", OPTIONS("compress=true"), &error));
    OK(tnio_open(context, "a.h5", NULL, &opened, &error));
    close(ends[1]);
    assert_int_equal(read(ends[0], &status, 1), 0);
    close(ends[0]);
    assert_int_equal(forks, 0);
    assert_int_equal(wait(NULL), -1);

    pid_t copy = fork();
    if (copy == 0) {
        _exit(tnio_document_verify(opened, NULL, NULL));
    }
    assert_int_equal(waitpid(copy, &status, 0), copy);
    assert_int_equal(status, 0);
    assert_same_documents(original, opened);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(turns_misbehaviour_into_errors),
                                       TEST(one_helper_serves_many_files_and_contexts),
                                       TEST(an_open_gets_what_its_own_probe_kept),
                                       TEST(blames_no_tensor_for_a_later_one),
                                       TEST(blames_no_file_for_an_earlier_one),
                                       TEST(outlives_its_helper),
                                       TEST(ignores_the_signals_of_the_job),
                                       TEST(can_be_cancelled_in_a_loop),
                                       TEST(keeps_the_target_when_a_save_crashes),
                                       TEST(lets_a_save_take_long_while_it_advances),
                                       TEST(leaves_no_looping_orphan),
                                       TEST(can_be_turned_off),
                                       TEST(a_format_of_the_programs_own_runs_in_it),
                                       TEST(gives_the_same_hdf5_documents_and_files),
                                       TEST(gives_verified_views),
                                       TEST(leaves_the_program_its_files_and_its_forks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
