/* The option "isolate", with HDF5 and with a format that misbehaves as its file tells it to. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "support/fail.h"
#include "support/text.h"
#include "tests/native/rich.h"
#include "tests/support/samples.h"

static void misbehave(const char *how) {
    if (same_text(how, "crash")) {
        (void)fputs("nobody must see this\n", stderr);
        (void)raise(SIGSEGV);
    }
    if (same_text(how, "exit")) {
        exit(0); // NOLINT(concurrency-mt-unsafe)
    }
    for (volatile bool loops = same_text(how, "loop"); loops;) {
    }
}

/* A file is "RISKY STAGE HOW". */
static const char *order_for(tnio_input *input, const char *stage) {
    static char text[32];
    memset(text, 0, sizeof text);
    tnio_input_read(input, 6, text, tnio_input_size(input) - 6, NULL);
    return strncmp(text, stage, strlen(stage)) == 0 ? text + strlen(stage) + 1 : NULL;
}

static int32_t probe(tnio_job *job, tnio_input *input) {
    (void)job;
    misbehave(order_for(input, "probe"));
    return TNIO_PROBE_SURE;
}

static tnio_status read_numbers(void *how, const tnio_tensor *tensor, int64_t offset, int64_t size,
                                void *data, tnio_error **err) {
    (void)tensor, (void)offset;
    misbehave(how);
    memset(data, 0, (size_t)size);
    return same_text(how, "fail") ? tnio_error_set_errno(err, ESTALE, "cannot read") : TNIO_OK;
}

static tnio_status open_risky(tnio_job *job, tnio_input *input, tnio_document *document,
                              tnio_error **err) {
    static const tnio_reader reader = {.struct_size = sizeof reader, .read = read_numbers};
    SCOPED(tensor, tensor);
    TRY(tnio_job_note(job, "so far so good", err));
    misbehave(order_for(input, "open"));
    tensor = sample_tensor((sample){0});
    tnio_tensor_set_reader(tensor, &reader, (void *)order_for(input, "read"), err);
    return tnio_document_add_tensor(document, "/a", tensor, err);
}

static tnio_status save_risky(tnio_job *job, const tnio_document *document, tnio_output *output,
                              tnio_error **err) {
    (void)document;
    int32_t fd = -1;
    TRY(tnio_output_path(output, &(const char *){NULL}, &fd, err));
    TRY(write(fd, "half", 4) == 4 ? TNIO_OK : TNIO_ERR_IO);
    misbehave(tnio_job_option(job, "beside"));
    while (same_text(tnio_job_option(job, "beside"), "work") && clock() < CLOCKS_PER_SEC * 5 / 4) {
        TRY(tnio_job_advance(job, 0, err));
    }
    return TNIO_OK;
}

static bool is_lock_lost;

static void around_fork(int32_t stage) {
    while (stage == TNIO_IN_CHILD && is_lock_lost) {
        pause();
    }
}

static const tnio_format risky = {
    .struct_size = sizeof risky,
    .flags = TNIO_FORMAT_MAY_CRASH,
    .interface = TNIO_FORMAT_INTERFACE,
    .id = "risky",
    .signatures = (const char *const[]){"0:5249534b59", NULL},
    .options =
        (const tnio_option *const[]){&(const tnio_option){sizeof(tnio_option),
                                                          TNIO_ON_SAVE | TNIO_KEEPS_TARGET,
                                                          "beside", "text", NULL, "what to do"},
                                     NULL},
    .probe = probe,
    .open = open_risky,
    .save = save_risky,
    .around_fork = around_fork};

static void add_risky_format(void) {
    static const void *const vtables[] = {&risky, NULL};
    static const tnio_plugin plugin = {sizeof plugin, 0, "risky", "1", vtables, tnio_core_identity};
    tnio_context_set_limit(context, "max_isolated_seconds", 1, &error);
    OK(tnio_context_add_plugin(context, &plugin, &error));
}

static tnio_status load_text(const char *text, const tnio_options *options) {
    SCOPED(document, document);
    write_file("file", text, (int64_t)strlen(text));
    return tnio_load(context, "file", options, &document, &error);
}

static void assert_no_child(void) {
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static void turns_misbehaviour_into_errors(void **state) {
    (void)state;
    const tnio_options *isolate = OPTIONS("isolate=true");
    add_risky_format();
    OK(load_text("RISKY fine", isolate));
    assert_string_equal(buffer_text(&notes), "file: so far so good\n");
    FAILS(load_text("RISKY fine", OPTIONS("isolate=true", "strict=true")), TNIO_ERR_LOSSY,
          "so far");
    FAILS(load_text("RISKY probe crash", isolate), TNIO_ERR_CORRUPT,
          "file: it is probably damaged");
    FAILS(load_text("RISKY open crash", isolate), TNIO_ERR_CORRUPT, "crashed (Segmentation fault)");
    FAILS(load_text("RISKY open exit", isolate), TNIO_ERR_CORRUPT, "it ended its process");
    FAILS(load_text("RISKY read crash", isolate), TNIO_ERR_CORRUPT, "file: /a: it is probably");
    FAILS(load_text("RISKY read loop", isolate), TNIO_ERR_LIMIT, "max_isolated_seconds");
    assert_int_equal(load_text("RISKY read fail", isolate), TNIO_ERR_IO);
    assert_int_equal(tnio_error_errno(error), ESTALE);
    FAILS(TNIO_ERR_IO, TNIO_ERR_IO, "file: /a: cannot read: Stale file handle");
    assert_no_child();
}

static int32_t cancel(void *user, int64_t done, int64_t total) {
    (void)user, (void)done, (void)total;
    return 1;
}

static void can_be_cancelled_in_a_loop(void **state) {
    (void)state;
    tnio_options *options = OPTIONS("isolate=true");
    add_risky_format();
    OK(tnio_context_set_limit(context, "max_isolated_seconds", 100000, &error));
    tnio_options_on_progress(options, cancel, NULL);
    FAILS(load_text("RISKY open loop", options), TNIO_ERR_CANCELLED, "cancelled");
    assert_no_child();
}

static void keeps_the_target_when_a_save_crashes(void **state) {
    (void)state;
    SCOPED(document, document);
    SCOPED_BUFFER(kept);
    add_risky_format();
    document = sample_document((sample){0});
    write_file("file", "old", 3);
    FAILS(tnio_save(document, "file", OPTIONS("isolate=true", "format=risky", "beside=crash"),
                    &error),
          TNIO_ERR_CORRUPT, "cannot save file: it is probably damaged");
    read_file("file", &kept);
    assert_string_equal(buffer_text(&kept), "old");
    assert_int_equal(count_entries("."), 1);
    assert_no_child();
}

static void lets_a_save_take_long_while_it_advances(void **state) {
    (void)state;
    SCOPED(document, document);
    add_risky_format();
    document = sample_document((sample){0});
    write_file("file", "old", 3);
    OK(tnio_save(document, "file", OPTIONS("isolate=true", "format=risky", "beside=work"), &error));
}

static void blames_a_lost_lock_and_not_the_file(void **state) {
    (void)state;
    add_risky_format();
    is_lock_lost = true;
    tnio_status status = load_text("RISKY fine", OPTIONS("isolate=true"));
    is_lock_lost = false;
    FAILS(status, TNIO_ERR_BUSY, "another thread");
    assert_no_child();
}

static void die(void *user, const char *note) {
    (void)user, (void)note;
    (void)raise(SIGKILL);
}

static void leaves_no_looping_orphan(void **state) {
    (void)state;
    int statuses[2] = {0};
    add_risky_format();
    OK(tnio_context_set_limit(context, "max_isolated_seconds", 30, &error));
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    pid_t program = fork();
    if (program == 0) {
        tnio_options *options = OPTIONS("isolate=true");
        tnio_options_on_note(options, die, NULL);
        _exit(load_text("RISKY open loop", options));
    }
    assert_int_equal(waitpid(program, &statuses[0], 0), program);
    assert_true(wait(&statuses[1]) > 0);
    assert_true(WIFSIGNALED(statuses[0]) && WIFEXITED(statuses[1]));
}

static void follows_the_configuration(void **state) {
    (void)state;
    const char *text = "options: {isolate: true}";
    write_file("tnio.yaml", text, (int64_t)strlen(text));
    tnio_context_free(context);
    OK(tnio_context_new("tnio.yaml", &context, &error));
    add_risky_format();
    FAILS(load_text("RISKY open crash", NULL), TNIO_ERR_CORRUPT, "crashed");
}

static void gives_the_same_hdf5_documents_and_files(void **state) {
    (void)state;
    const char *const layouts[] = {"layout=packed", "layout=blocks"};
    for (int i = 0; i < 4; i++) {
        SCOPED(document, original);
        SCOPED(document, opened);
        original =
            i < 2 ? rich_document() : sample_document((sample){.kind = TNIO_MPS, .max_dim = 300});
        OK(tnio_save(original, "a.h5", OPTIONS(layouts[i % 2]), &error));
        OK(tnio_open(context, "a.h5", OPTIONS("isolate=true", "any_gauge=true"), &opened, &error));
        assert_string_equal(tnio_document_format(opened), "hdf5");
        assert_same_documents(original, opened);
        OK(tnio_save(original, "plain.h5", OPTIONS("group=/g"), &error));
        OK(tnio_save(opened, "isolated.h5", OPTIONS("group=/g", "isolate=true"), &error));
        assert_same_files("plain.h5", "isolated.h5");
        OK(tnio_document_load(opened, NULL, &error));
        assert_no_child();
    }
}

static void leaves_the_program_its_files_and_its_forks(void **state) {
    (void)state;
    SCOPED(document, original);
    SCOPED(document, opened);
    int ends[2];
    int status = 0;
    original = sample_document((sample){0});
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    OK(tnio_save(original, "a.h5", NULL, &error));
    OK(tnio_open(context, "a.h5", OPTIONS("isolate=true"), &opened, &error));
    close(ends[1]);
    assert_int_equal(read(ends[0], &status, 1), 0);
    close(ends[0]);

    pid_t copy = fork();
    if (copy == 0) {
        tnio_status refusal = tnio_document_verify(opened, NULL, NULL);
        tnio_document_free(opened);
        _exit(refusal);
    }
    assert_int_equal(waitpid(copy, &status, 0), copy);
    assert_int_equal(WEXITSTATUS(status), TNIO_ERR_UNSUPPORTED);
    assert_same_documents(original, opened);
}

static void starts_no_process_for_other_formats(void **state) {
    (void)state;
    SCOPED(document, original);
    SCOPED(document, opened);
    original = sample_document((sample){0});
    OK(tnio_save(original, "a.tnio", OPTIONS("isolate=true"), &error));
    OK(tnio_open(context, "a.tnio", OPTIONS("isolate=true"), &opened, &error));
    assert_no_child();
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(turns_misbehaviour_into_errors),
                                       TEST(can_be_cancelled_in_a_loop),
                                       TEST(keeps_the_target_when_a_save_crashes),
                                       TEST(lets_a_save_take_long_while_it_advances),
                                       TEST(blames_a_lost_lock_and_not_the_file),
                                       TEST(leaves_no_looping_orphan),
                                       TEST(follows_the_configuration),
                                       TEST(gives_the_same_hdf5_documents_and_files),
                                       TEST(leaves_the_program_its_files_and_its_forks),
                                       TEST(starts_no_process_for_other_formats)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
