/* A run's trajectory across resumes: rows past the checkpoint are neither lost nor doubled. */
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/rows.h"

#define ROWS "run/trajectory"

static int64_t syncs_until_kill;

/* The libraries call this one. They sync before and after each change of a name, so these are the
 * moments between the states of a directory. A kill loses no cached data, so nothing is synced. */
__attribute__((visibility("default"))) int fsync(int fd) {
    (void)fd;
    return --syncs_until_kill == 0 ? raise(SIGKILL) : 0;
}

/* Gives the step of its checkpoint, or 0. */
static uint64_t resume(tnio_run **run) {
    SCOPED(value, config);
    SCOPED(value, progress);
    SCOPED(document, state);
    config = sample_config(1);
    OK(tnio_run_open(context, "run", config, NULL, run, &progress, &state, &error));
    return (uint64_t)int_member(progress, "step");
}

static tnio_status open_rows(tnio_run *run, const char *columns, tnio_trajectory **rows) {
    *rows = tnio_run_trajectory(run, columns, OPTIONS("strict=false"), &error);
    assert_int_equal(!*rows, !!error);
    return tnio_error_status(error);
}

enum { ANY_STEP = 1000 };

/* One job, which stops after `last`. Each step gets a part, and every third a checkpoint. */
static void work(uint64_t resumes_at, uint64_t last, bool finish) {
    SCOPED(run, run);
    tnio_trajectory *rows = NULL;
    uint64_t saved = resume(&run);
    assert_true(resumes_at == ANY_STEP || saved == resumes_at);
    OK(open_rows(run, STEP_COLUMNS, &rows));
    for (uint64_t step = saved + 1; step <= last; step++) {
        append_step(rows, step);
        if (step % 3 == 0) {
            save_step(run, step);
        } else {
            OK(tnio_trajectory_flush(rows, &error));
        }
    }
    OK(finish ? tnio_trajectory_finish(rows, &error) : TNIO_OK);
}

static void expect(const char *steps, bool is_complete, int64_t superseded) {
    assert_steps("run", steps, is_complete);
    assert_int_equal(exists(ROWS "/superseded") ? count_entries(ROWS "/superseded") : 0,
                     superseded);
    OK(tnio_audit(context, "run", NULL, OPTIONS("strict=true"), NULL, &error));
}

static void rows_past_the_checkpoint_are_set_aside(void **unused) {
    (void)unused;
    work(0, 7, true);
    assert_int_equal(rename("run", "undisturbed"), 0);
    work(0, 5, false);
    expect("1 2 3 4 5", false, 0);
    work(3, 3, false);
    assert_contains(buffer_text(&notes), "(2 of its parts) are now in superseded/");
    expect("1 2 3", false, 2);
    assert_false(exists(ROWS "/part-000003.parquet"));
    work(3, 4, false);
    work(3, 7, true);
    expect("1 2 3 4 5 6 7", true, 2);
    assert_same_files(ROWS "/manifest.json", "undisturbed/trajectory/manifest.json");
}

static void without_a_checkpoint_all_rows_are_set_aside(void **unused) {
    (void)unused;
    work(0, 2, false);
    work(0, 0, false);
    expect("", false, 2);
    work(0, 4, true);
    expect("1 2 3 4", true, 2);
}

static void a_damaged_checkpoint_takes_its_rows_with_it(void **unused) {
    (void)unused;
    work(0, 7, false);
    flip_bit("run/checkpoints/step-000000000006/trajectory.json", -5);
    work(3, 3, false);
    expect("1 2 3", false, 4);
    work(3, 7, true);
    expect("1 2 3 4 5 6 7", true, 4);
}

static void describe_run(buffer *out) {
    describe_files("run", out);
    describe_files("run/checkpoints", out);
    describe_files(ROWS, out);
}

static void opening_a_finished_run_changes_nothing(void **unused) {
    (void)unused;
    SCOPED_BUFFER(before);
    SCOPED_BUFFER(after);
    work(0, 7, true);
    flip_bit("run/checkpoints/step-000000000006/trajectory.json", -5);
    write_text("run/checkpoints/.step-000000000009.tnio-tmp-0badf00d", "half");
    describe_run(&before);
    read_file("run/.lock", &before);
    work(3, 3, false);
    assert_contains(buffer_text(&notes), "(4 of its parts) will move to superseded/ if rows are");
    work(3, 3, true);
    OK(tnio_trajectory_recover(context, "run", NULL, &error));
    describe_run(&after);
    read_file("run/.lock", &after);
    assert_string_equal(buffer_text(&before), buffer_text(&after));
    work(3, 6, true);
    expect("1 2 3 4 5 6", true, 4);
    assert_true(exists("run/checkpoints/damaged-1-step-000000000006"));
    assert_false(exists("run/checkpoints/.step-000000000009.tnio-tmp-0badf00d"));
}

static void a_finished_run_without_a_checkpoint_keeps_its_rows(void **unused) {
    (void)unused;
    work(0, 2, true);
    work(0, 0, false);
    expect("1 2", true, 0);
    work(0, 1, false);
    expect("1", false, 2);
}

static void a_checkpoint_alone_neither_drops_nor_doubles_finished_rows(void **unused) {
    (void)unused;
    SCOPED(run, run);
    tnio_trajectory *rows = NULL;
    work(0, 5, true);
    resume(&run);
    OK(open_rows(run, STEP_COLUMNS, &rows));
    save_step(run, 4);
    tnio_run_free(TAKE(run));
    expect("1 2 3 4 5", true, 0);
    work(4, 5, true);
    expect("1 2 3 5", true, 2);
}

static void a_writer_follows_its_run_after_chdir(void **unused) {
    (void)unused;
    SCOPED(run, run);
    tnio_trajectory *rows = NULL;
    resume(&run);
    OK(open_rows(run, STEP_COLUMNS, &rows));
    OK(tnio_run_keep_last(run, 1, &error));
    assert_int_equal(chdir("run/checkpoints"), 0);
    for (uint64_t step = 1; step <= 2; step++) {
        append_step(rows, step);
        save_step(run, step);
    }
    OK(tnio_trajectory_finish(rows, &error));
    assert_int_equal(count_entries("."), 1);
    assert_int_equal(chdir("../.."), 0);
    expect("1 2", true, 0);
}

static void one_that_was_finished_at_the_checkpoint_stays_so_until_it_grows(void **unused) {
    (void)unused;
    SCOPED(run, run);
    tnio_trajectory *rows = NULL;
    work(0, 3, true);
    work(3, 3, false);
    expect("1 2 3", true, 0);
    assert_int_equal(unlink(ROWS "/COMPLETE"), 0);
    OK(tnio_trajectory_recover(context, "run", NULL, &error));
    expect("1 2 3", true, 0);
    work(3, 6, false);
    expect("1 2 3 4 5 6", false, 0);
    resume(&run);
    OK(open_rows(run, STEP_COLUMNS, &rows));
    OK(tnio_trajectory_finish(rows, &error));
    FAILS(try_step(rows, 7), TNIO_ERR_ARGUMENT, "it is complete");
}

static void a_save_without_the_trajectory_keeps_the_mark(void **unused) {
    (void)unused;
    SCOPED(run, run);
    work(0, 4, false);
    resume(&run);
    OK(tnio_run_keep_last(run, 1, &error));
    save_step(run, 6);
    tnio_run_free(TAKE(run));
    expect("1 2 3 4", false, 0);
    work(6, 7, true);
    expect("1 2 3 7", true, 1);
}

static void missing_and_damaged_rows_are_reported(void **unused) {
    (void)unused;
    SCOPED(run, run);
    SCOPED_BUFFER(older);
    tnio_trajectory *rows = NULL;
    work(0, 2, false);
    read_file(ROWS "/manifest.json", &older);
    work(0, 3, false);
    flip_bit(ROWS "/part-000000.parquet", 30);
    work(3, 3, false);
    assert_contains(buffer_text(&notes), ROWS "/part-000000.parquet: the BLAKE3");
    flip_bit(ROWS "/part-000000.parquet", 30);
    write_file(ROWS "/manifest.json", older.data, older.size);
    resume(&run);
    FAILS(tnio_audit(context, "run", NULL, NULL, NULL, &error), TNIO_ERR_CORRUPT, "are missing");
    FAILS(open_rows(run, STEP_COLUMNS, &rows), TNIO_ERR_CORRUPT, "so rows are missing");
    assert_true(exists(ROWS "/part-000002.parquet"));
}

static void a_run_has_one_trajectory(void **unused) {
    (void)unused;
    SCOPED(run, run);
    SCOPED(value, config);
    tnio_trajectory *rows = NULL, *again = NULL;
    work(0, 4, false);
    config = sample_config(1);
    FAILS(tnio_trajectory_open(context, "run", config, STEP_COLUMNS, NULL, &rows, &error),
          TNIO_ERR_UNSUPPORTED, "it is a run");
    resume(&run);
    FAILS(open_rows(run, "step:i32", &rows), TNIO_ERR_MISMATCH, "holds u64, and cannot become i32");
    expect("1 2 3 4", false, 0);
    OK(open_rows(run, STEP_COLUMNS, &rows));
    OK(open_rows(run, "step:u64,energy:f64", &again));
    assert_ptr_equal(rows, again);
    FAILS(open_rows(run, "step:u64", &rows), TNIO_ERR_MISMATCH, "its columns must start with");
}

/* False if the job had fewer syncs than that, and finished. */
static bool kill_job_at(int64_t sync) {
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        syncs_until_kill = sync;
        work(ANY_STEP, 7, true);
        _exit(0);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
    return status != 0;
}

static void expect_undisturbed_end(const char *new_name) {
    glob_t parts;
    work(ANY_STEP, 7, true);
    assert_steps("run", "1 2 3 4 5 6 7", true);
    assert_same_files(ROWS "/manifest.json", "undisturbed/trajectory/manifest.json");
    assert_int_equal(glob(ROWS "/*.parquet", 0, NULL, &parts), 0);
    assert_int_equal(parts.gl_pathc, 7);
    globfree(&parts);
    assert_int_equal(glob(ROWS "/.*tnio-tmp*", 0, NULL, &parts), GLOB_NOMATCH);
    OK(tnio_audit(context, "run", NULL, OPTIONS("strict=true"), NULL, &error));
    assert_int_equal(rename("run", new_name), 0);
}

static void a_kill_at_any_moment_changes_no_row(void **unused) {
    (void)unused;
    work(0, 7, true);
    assert_int_equal(rename("run", "undisturbed"), 0);
    /* The second round starts with a marker and two parts to set aside. */
    for (int is_resumed = 0; is_resumed < 2; is_resumed++) {
        int64_t sync = 0;
        for (bool was_killed = true; was_killed;) {
            char name[48];
            if (is_resumed) {
                work(0, 5, true);
            }
            was_killed = kill_job_at(++sync);
            if (exists("run/config.json")) {
                OK(tnio_audit(context, "run", NULL, NULL, NULL, &error));
            }
            (void)snprintf(name, sizeof name, "ended-%d-%d", is_resumed, (int)sync);
            expect_undisturbed_end(name);
        }
        /* At least a part and a manifest for each of four steps, with two syncs each. */
        assert_true(sync > 16);
    }
}

static void a_lost_trajectory_is_not_replaced_by_an_empty_one(void **unused) {
    (void)unused;
    SCOPED(run, run);
    tnio_trajectory *rows = NULL;
    work(0, 3, false);
    assert_int_equal(rename(ROWS, "lost"), 0);
    resume(&run);
    FAILS(open_rows(run, STEP_COLUMNS, &rows), TNIO_ERR_CORRUPT, "rows are missing");
    assert_false(exists(ROWS));
}

static void gaps_in_the_rows_are_reported(void **unused) {
    (void)unused;
    SCOPED(run, run);
    SCOPED(value, progress);
    SCOPED(document, state);
    resume(&run);
    save_step(run, 1);
    tnio_run_free(TAKE(run));
    work(1, 3, false);
    assert_contains(buffer_text(&notes), "run: there was no trajectory at step 1");
    resume(&run);
    progress = at_step(4);
    state = state_of(4);
    OK(tnio_run_save(run, state, progress, OPTIONS("strict=false"), &error));
    assert_contains(buffer_text(&notes), "run: its trajectory was not open at step 4");
}

static void a_writer_adds_no_rows_to_the_run_that_replaced_its_own(void **unused) {
    (void)unused;
    SCOPED(run, run);
    tnio_trajectory *rows = NULL;
    resume(&run);
    OK(open_rows(run, STEP_COLUMNS, &rows));
    append_step(rows, 9);
    assert_int_equal(rename("run", "moved"), 0);
    work(0, 3, true);
    FAILS(tnio_trajectory_flush(rows, &error), TNIO_ERR_IO, ROWS ": it was moved");
    expect("1 2 3", true, 0);
}

static void one_artifact_is_not_written_as_another(void **unused) {
    (void)unused;
    SCOPED(run, run);
    SCOPED(trajectory, rows);
    SCOPED(value, config);
    SCOPED(value, progress);
    SCOPED(document, state);
    work(0, 3, true);
    config = sample_config(1);
    FAILS(tnio_run_open(context, ROWS, config, NULL, &run, &progress, &state, &error),
          TNIO_ERR_UNSUPPORTED, "not a run");
    FAILS(tnio_trajectory_open(context, ROWS "/", config, STEP_COLUMNS, NULL, &rows, &error),
          TNIO_ERR_UNSUPPORTED, "tnio_run_trajectory");
    FAILS(tnio_trajectory_open(context, "run/checkpoints/step-000000000003", config, STEP_COLUMNS,
                               NULL, &rows, &error),
          TNIO_ERR_UNSUPPORTED, "it is a checkpoint");
    assert_false(exists("run/checkpoints/step-000000000003/.lock"));
    expect("1 2 3", true, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(rows_past_the_checkpoint_are_set_aside),
        TEST(without_a_checkpoint_all_rows_are_set_aside),
        TEST(a_damaged_checkpoint_takes_its_rows_with_it),
        TEST(opening_a_finished_run_changes_nothing),
        TEST(a_finished_run_without_a_checkpoint_keeps_its_rows),
        TEST(a_checkpoint_alone_neither_drops_nor_doubles_finished_rows),
        TEST(a_writer_follows_its_run_after_chdir),
        TEST(one_that_was_finished_at_the_checkpoint_stays_so_until_it_grows),
        TEST(a_save_without_the_trajectory_keeps_the_mark),
        TEST(missing_and_damaged_rows_are_reported),
        TEST(a_lost_trajectory_is_not_replaced_by_an_empty_one),
        TEST(gaps_in_the_rows_are_reported),
        TEST(a_writer_adds_no_rows_to_the_run_that_replaced_its_own),
        TEST(one_artifact_is_not_written_as_another),
        TEST(a_run_has_one_trajectory),
        TEST(a_kill_at_any_moment_changes_no_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
