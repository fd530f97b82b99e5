/* Saves in the background, while the program changes all that it gave them. */
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <tnio/module.h>
#include <tnio/table.h>
#include <unistd.h>

#include "tests/support/random_objects.h"
#include "tests/support/rich.h"
#include "tests/support/rows.h"

static atomic_bool is_held, disk_is_full;
static _Thread_local bool is_program;

/* The libraries call this one, so a test can hold a save up or make it fail. */
__attribute__((visibility("default"))) int fsync(int fd) {
    (void)fd;
    while (is_held && !is_program) {
        usleep(100);
    }
    errno = ENOSPC;
    return disk_is_full ? -1 : 0;
}

static tnio_run *open_run(void) {
    SCOPED(value, config);
    SCOPED(value, progress);
    SCOPED(document, state);
    tnio_run *run = NULL;
    config = sample_config(1);
    is_program = true;
    OK(tnio_run_open(context, "run", config, NULL, &run, &progress, &state, &error));
    return run;
}

static tnio_status start(tnio_run *run, const tnio_document *state, uint64_t step,
                         const tnio_options *options) {
    SCOPED(value, progress);
    progress = at_step(step);
    return tnio_run_save_in_background(run, state, progress, options, &error);
}

static tnio_status start_step(tnio_run *run, uint64_t step) {
    SCOPED(document, state);
    state = state_of(step);
    return start(run, state, step, OPTIONS("strict=false"));
}

static void assert_newest(const tnio_document *expected) {
    SCOPED(document, stored);
    OK(tnio_load(context, "run", OPTIONS("any_gauge=true"), &stored, &error));
    assert_same_documents(stored, expected);
}

static void spoil_tensor(tnio_tensor *tensor) {
    put_int(tnio_tensor_attributes(tensor), "spoilt", 1, &error);
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        tnio_value_set_text(tnio_leg_name(tnio_tensor_leg(tensor, axis)), "spoilt", &error);
        put_int(tnio_leg_attributes(tnio_tensor_leg(tensor, axis)), "spoilt", 1, &error);
    }
    for (int64_t block = 0; block < tnio_tensor_num_blocks(tensor); block++) {
        const void *data = NULL;
        int64_t size = 0;
        tnio_tensor_block(tensor, block, NULL, NULL, NULL, &size, &error);
        OK(tnio_tensor_view_block(tensor, block, 0, &data, &error));
        memset((void *)data, 1, (size_t)size);
    }
}

static void spoil(tnio_document *state) {
    put_int(tnio_document_attributes(state), "spoilt", 1, &error);
    for (int64_t i = 0; i < tnio_document_num_objects(state); i++) {
        tnio_tensor *tensor = NULL;
        for (int64_t cursor = 0; (tensor = tnio_document_next_tensor(state, i, &cursor));) {
            spoil_tensor(tensor);
        }
        if (tnio_document_chain_at(state, i)) {
            OK(tnio_chain_set_prefactor(tnio_document_chain_at(state, i), 7, 0, &error));
        }
    }
}

/* The last is large enough to be copied by several threads. */
static tnio_document *sample_state(uint64_t number) {
    SCOPED(document, made);
    tnio_document *loaded = NULL;
    made = number == 0   ? rich_document()
           : number == 1 ? sample_results()
                         : sample_vectors(3, 3 << 20, 1);
    OK(tnio_save(made, "made.tnio", OPTIONS("overwrite=true"), &error));
    OK(tnio_load(context, "made.tnio", OPTIONS("any_gauge=true"), &loaded, &error));
    return loaded;
}

static void the_program_may_change_everything_at_once(void **unused) {
    (void)unused;
    SCOPED(run, run);
    run = open_run();
    for (uint64_t step = 0; step < 3; step++) {
        SCOPED(document, state);
        SCOPED(document, expected);
        state = sample_state(step);
        expected = sample_state(step);
        is_held = true;
        OK(start(run, state, step, OPTIONS("threads=3")));
        spoil(state);
        tnio_document_free(TAKE(state));
        assert_int_equal(mkdir("elsewhere", 0777) | chdir("elsewhere"), 0);
        is_held = false;
        OK(tnio_run_wait(run, &error));
        assert_int_equal(chdir("..") | rmdir("elsewhere"), 0);
        assert_newest(expected);
    }
}

static void a_snapshot_equals_its_document(void **unused) {
    (void)unused;
    for (uint64_t seed = 1; seed < 100; seed++) {
        SCOPED(chain, chain);
        SCOPED(document, original);
        SCOPED(document, copy);
        chain = random_chain(&(uint64_t){seed});
        tnio_document_new(context, &original, &error);
        tnio_document_add_chain(original, "/a", chain, &error);
        tnio_document_add_chain(original, "/b", chain, &error);
        OK(tnio_document_snapshot(original, "file", NULL, &copy, &error));
        assert_same_documents(original, copy);
        const tnio_tensor *first = tnio_chain_site(tnio_document_chain_at(copy, 0), 0);
        assert_ptr_equal(first, tnio_chain_site(tnio_document_chain_at(copy, 1), 0));
        assert_ptr_not_equal(first, tnio_chain_site(chain, 0));
    }
}

static const void *numbers_in_snapshot(const tnio_document *state) {
    SCOPED(document, copy);
    const void *data = NULL;
    OK(tnio_document_snapshot(state, "file", NULL, &copy, &error));
    OK(tnio_tensor_view(tnio_document_tensor_at(copy, 0), 0, &data, &error));
    return data;
}

static void constant_numbers_are_not_copied(void **unused) {
    (void)unused;
    SCOPED(document, state);
    const void *data = NULL;
    state = sample_document((sample){0});
    tnio_tensor *tensor = tnio_document_tensor_at(state, 0);
    tnio_tensor_view(tensor, 0, &data, &error);
    OK(tnio_tensor_set_constant(tensor, &error));
    assert_ptr_equal(numbers_in_snapshot(state), data);
    OK(tnio_tensor_set_data(tensor, data, tnio_tensor_size(tensor), &error));
    assert_ptr_not_equal(numbers_in_snapshot(state), data);
}

static void a_state_that_is_only_open_is_read_first(void **unused) {
    (void)unused;
    SCOPED(run, run);
    SCOPED(document, state);
    SCOPED(document, opened);
    run = open_run();
    state = state_of(1);
    tnio_save(state, "psi.tnio", NULL, &error);
    OK(tnio_open(context, "psi.tnio", NULL, &opened, &error));
    is_held = true;
    OK(start(run, opened, 1, NULL));
    assert_int_equal(truncate("psi.tnio", 0), 0);
    is_held = false;
    OK(tnio_run_wait(run, &error));
    assert_newest(state);
}

/* A part is its steps alone, so that this test needs no Arrow. */
static tnio_status encode_steps(const tnio_table *table, tnio_bytes_fn write, void *user,
                                tnio_error **err) {
    return write(user, table->columns[0], 8 * table->num_rows, err);
}

static tnio_status decode_nothing(const void *data, int64_t size, tnio_rows_fn receive, void *user,
                                  tnio_error **err) {
    (void)data, (void)size, (void)receive, (void)user;
    return tnio_error_set(err, TNIO_ERR_PLUGIN, "not decoded");
}

static tnio_trajectory *open_steps(tnio_run *run) {
    static const tnio_table_format format = {.struct_size = sizeof format,
                                             .flags = TNIO_TABLE_HOLDS_MISSING,
                                             .interface = TNIO_TABLE_INTERFACE,
                                             .id = "parquet",
                                             .summary = "steps",
                                             .encode = encode_steps,
                                             .decode = decode_nothing};
    static const void *const vtables[] = {&format, NULL};
    static const tnio_plugin plugin = {sizeof plugin, 0, "steps", "1", vtables, NULL};
    OK(tnio_context_add_plugin(context, &plugin, &error));
    return tnio_run_trajectory(run, STEP_COLUMNS, NULL, &error);
}

static void rows_that_come_meanwhile_belong_to_the_next_checkpoint(void **unused) {
    (void)unused;
    SCOPED(run, run);
    run = open_run();
    tnio_trajectory *rows = open_steps(run);
    uint64_t step = 0;
    for (int save = 0; save < 20; save++) {
        for (int row = 0; row < 500; row++) {
            append_step(rows, ++step);
        }
        OK(start_step(run, step));
    }
    append_step(rows, step + 1);
    OK(tnio_run_close(TAKE(run), &error));
    for (uint64_t save = 0; save < 20; save++) {
        char path[64];
        SCOPED_BUFFER(part);
        (void)snprintf(path, sizeof path, "run/trajectory/part-%06d.parquet", (int)save);
        read_file(path, &part);
        assert_int_equal(part.size, 8 * 500);
        assert_int_equal(*(const uint64_t *)part.data, 500 * save + 1);
    }
    assert_false(exists("run/trajectory/part-000020.parquet"));
}

static void start_failing(tnio_run *run, uint64_t step) {
    OK(tnio_run_save_every(run, 1e9, &error));
    is_held = true;
    OK(start_step(run, step));
    assert_false(tnio_run_is_due(run));
    disk_is_full = true;
    is_held = false;
    while (!tnio_run_is_due(run)) {
        usleep(100);
    }
    disk_is_full = false;
}

static void the_next_call_gives_the_error_once(void **unused) {
    (void)unused;
    SCOPED(run, run);
    SCOPED(document, state);
    const char *cause = "the background save of step 1 failed";
    run = open_run();
    tnio_trajectory *rows = open_steps(run);
    start_failing(run, 1);
    FAILS(tnio_run_wait(run, &error), TNIO_ERR_IO, cause);
    OK(tnio_run_wait(run, &error));
    assert_true(tnio_run_is_due(run));
    start_failing(run, 1);
    FAILS(start_step(run, 2), TNIO_ERR_IO, cause);
    start_failing(run, 1);
    FAILS(tnio_trajectory_finish(rows, &error), TNIO_ERR_IO, cause);
    start_failing(run, 1);
    FAILS(tnio_run_close(TAKE(run), &error), TNIO_ERR_IO, cause);
    assert_int_equal(count_entries("run/checkpoints"), 0);

    run = open_run();
    start_failing(run, 1);
    tnio_run_free(TAKE(run));
    assert_contains(buffer_text(&notes), cause);

    run = open_run();
    OK(start_step(run, 1));
    tnio_run_free(TAKE(run));
    state = state_of(1);
    assert_newest(state);
}

static void the_callers_mistakes_fail_at_once(void **unused) {
    (void)unused;
    SCOPED(run, run);
    SCOPED(document, state);
    run = open_run();
    state = state_of(1);
    FAILS(start(run, state, 1, OPTIONS("formt=npz")), TNIO_ERR_OPTION, "formt");
    OK(start(run, state, 1, NULL));
    FAILS(start(run, state, 1, NULL), TNIO_ERR_ARGUMENT, "step 1 is not after");
}

static volatile sig_atomic_t times_heard;

static void count_signal(int number) {
    (void)number;
    times_heard++;
}

static void signals_are_told_and_handlers_come_back(void **unused) {
    (void)unused;
    SCOPED(run, run);
    (void)signal(SIGUSR1, count_signal);
    run = open_run();
    assert_true(tnio_run_is_due(run));
    tnio_run_save_every(run, 1e9, &error);
    OK(tnio_run_listen(run, &error));
    assert_false(tnio_run_is_due(run) || tnio_run_signal(run));
    (void)raise(SIGUSR1);
    assert_int_equal(times_heard, 1);
    assert_true(tnio_run_is_due(run));

    /* No one has asked for it, so the next run gets it. */
    tnio_run_free(run);
    run = open_run();
    OK(tnio_run_listen(run, &error));
    assert_int_equal(tnio_run_signal(run), SIGUSR1);
    (void)raise(SIGTERM);
    assert_int_equal(tnio_run_signal(run), SIGTERM);
    tnio_run_free(run);
    run = open_run();
    OK(tnio_run_listen(run, &error));
    assert_int_equal(tnio_run_signal(run), 0);

    tnio_run_free(TAKE(run));
    assert_true(signal(SIGUSR1, SIG_DFL) == count_signal);
    assert_true(signal(SIGTERM, SIG_DFL) == SIG_DFL);
}

#ifndef __SANITIZE_THREAD__
static void a_forked_child_leaves_the_save_alone_and_can_be_ended(void **unused) {
    (void)unused;
    SCOPED(run, run);
    SCOPED(document, state);
    run = open_run();
    OK(tnio_run_listen(run, &error));
    is_held = true;
    OK(start_step(run, 1));
    pid_t child = fork();
    if (child == 0) {
        if (tnio_run_wait(run, NULL) == TNIO_ERR_BUSY) {
            tnio_run_free(run);
            (void)raise(SIGTERM);
        }
        _exit(1);
    }
    int ending = 0;
    assert_int_equal(waitpid(child, &ending, 0), child);
    is_held = false;
    assert_true(WIFSIGNALED(ending) && WTERMSIG(ending) == SIGTERM);
    OK(tnio_run_wait(run, &error));
    state = state_of(1);
    assert_newest(state);
}
#endif

static void columns_may_come_and_widen_meanwhile(void **unused) {
    (void)unused;
    SCOPED(run, run);
    run = open_run();
    tnio_trajectory *rows = open_steps(run);
    for (uint64_t step = 1; step <= 10; step++) {
        char name[16];
        (void)snprintf(name, sizeof name, "x%d", (int)step);
        tnio_column row[] = {{"step", "u64", &step}, {name, "i64", &(int64_t){0}}};
        OK(tnio_trajectory_append_columns(rows, 1, 2, row, &error));
        row[1] = (tnio_column){name, "f64", &(double){0.5}};
        OK(tnio_trajectory_append_columns(rows, 1, 2, row, &error));
        OK(start_step(run, step));
    }
    OK(tnio_run_close(TAKE(run), &error));
    assert_true(exists("run/trajectory/part-000009.parquet"));
    assert_false(exists("run/trajectory/part-000010.parquet"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_program_may_change_everything_at_once),
        TEST(a_snapshot_equals_its_document),
        TEST(constant_numbers_are_not_copied),
        TEST(a_state_that_is_only_open_is_read_first),
        TEST(columns_may_come_and_widen_meanwhile),
        TEST(rows_that_come_meanwhile_belong_to_the_next_checkpoint),
        TEST(the_next_call_gives_the_error_once),
        TEST(the_callers_mistakes_fail_at_once),
        TEST(signals_are_told_and_handlers_come_back),
#ifndef __SANITIZE_THREAD__
        TEST(a_forked_child_leaves_the_save_alone_and_can_be_ended),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
