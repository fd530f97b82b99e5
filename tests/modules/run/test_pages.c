/* Trajectories with more parts than a manifest lists, and with parts that are lost. */
#include <glob.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/system/files.h"
#include "tests/support/rows.h"

#define ROWS "run/trajectory"

static int64_t syncs_until_kill;

/* As in test_resumed_rows.c: the moments between the states of a directory. */
__attribute__((visibility("default"))) int fsync(int fd) {
    (void)fd;
    return --syncs_until_kill == 0 ? raise(SIGKILL) : 0;
}

static tnio_trajectory *resume(tnio_run **run, uint64_t *step) {
    SCOPED(value, config);
    SCOPED(value, progress);
    SCOPED(document, state);
    config = sample_config(1);
    OK(tnio_run_open(context, "run", config, NULL, run, &progress, &state, &error));
    *step = uint_member(progress, "step");
    tnio_trajectory *rows =
        tnio_run_trajectory(*run, STEP_COLUMNS, OPTIONS("strict=false"), &error);
    OK(tnio_error_status(error));
    return rows;
}

/* Each step gets a part, and every fifteenth a checkpoint. */
static void work(uint64_t last, bool finish) {
    SCOPED(run, run);
    uint64_t step = 0;
    tnio_trajectory *rows = resume(&run, &step);
    while (++step <= last) {
        append_step(rows, step);
        if (step % 15 == 0) {
            save_step(run, step);
        }
        OK(tnio_trajectory_flush(rows, &error));
    }
    OK(finish ? tnio_trajectory_finish(rows, &error) : TNIO_OK);
}

/* Steps 1 to `last`, without `lost`. */
static void expect(uint64_t last, uint64_t lost, bool is_complete) {
    SCOPED_BUFFER(steps);
    for (uint64_t step = 1; step <= last; step++) {
        if (step != lost) {
            buffer_printf(&steps, "%s%" PRIu64, steps.size ? " " : "", step);
        }
    }
    assert_steps("run", buffer_text(&steps), is_complete);
    OK(tnio_audit(context, "run", NULL, NULL, NULL, &error));
}

/* Appends the first match to `first`. */
static size_t count_matches(const char *pattern, buffer *first) {
    glob_t found = {0};
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    if (first && count > 0) {
        buffer_append_text(first, found.gl_pathv[0]);
    }
    globfree(&found);
    return count;
}

static void the_manifest_does_not_grow(void **unused) {
    (void)unused;
    work(45, false);
    int64_t size = tree_size(ROWS "/manifest.json");
    work(45 + 48, true);
    expect(93, 0, true);
    assert_in_range(tree_size(ROWS "/manifest.json"), 1, size);
    assert_int_equal(count_matches(ROWS "/page-*", NULL), 5);
}

static void a_resume_goes_back_into_a_page(void **unused) {
    (void)unused;
    work(35, true);
    assert_int_equal(rename("run", "undisturbed"), 0);
    work(33, false);
    work(30, false);
    expect(30, 0, false);
    assert_int_equal(count_matches(ROWS "/page-*", NULL), 1);
    work(35, true);
    assert_same_files(ROWS "/manifest.json", "undisturbed/trajectory/manifest.json");
}

static void a_damaged_page_is_never_fewer_rows(void **unused) {
    (void)unused;
    SCOPED(value, found);
    SCOPED_BUFFER(page);
    work(33, true);
    count_matches(ROWS "/page-000000-*", &page);
    flip_bit(page.data, 200);
    FAILS(tnio_trajectory_read(context, "run", NULL, &found, &error), TNIO_ERR_CHECKSUM, page.data);
    assert_int_equal(truncate(page.data, 200), 0);
    FAILS(tnio_audit(context, "run", NULL, NULL, NULL, &error), TNIO_ERR_TRUNCATED, page.data);
    assert_int_equal(unlink(page.data), 0);
    FAILS(tnio_trajectory_read(context, "run", NULL, &found, &error), TNIO_ERR_NOT_FOUND,
          page.data);
    OK(tnio_run_set_aside(context, "run", NULL, &found, &error));
    expect(30, 0, false);
    assert_int_equal(count_matches(ROWS "/superseded/*.parquet", NULL), 3);
}

static int64_t set_aside(void) {
    SCOPED(value, lost);
    OK(tnio_run_set_aside(context, "run", NULL, &lost, &error));
    return tnio_value_count(lost);
}

static void a_job_gives_up_a_part_and_finishes(void **unused) {
    (void)unused;
    SCOPED(run, run);
    SCOPED(value, lost);
    SCOPED(value, found);
    uint64_t step = 0;
    work(30, false);
    flip_bit(ROWS "/part-000003.parquet", 30);
    tnio_trajectory *rows = resume(&run, &step);
    assert_contains(buffer_text(&notes), "tnio run set-aside");
    append_step(rows, 31);
    FAILS(tnio_trajectory_finish(rows, &error), TNIO_ERR_CHECKSUM, "tnio run set-aside");
    FAILS(tnio_run_set_aside(context, "run", NULL, &lost, &error), TNIO_ERR_BUSY, "another writer");
    OK(tnio_trajectory_set_aside(rows, NULL, &lost, &error));
    assert_int_equal(int_member(tnio_value_at(lost, 0), "first_row"), 3);
    save_step(run, 31);
    OK(tnio_trajectory_finish(rows, &error));
    tnio_run_free(TAKE(run));
    expect(31, 4, true);
    assert_true(exists(ROWS "/damaged/1-part-000003.parquet"));
    assert_int_equal(count_matches(ROWS "/page-*", NULL), 1);
    FAILS(tnio_trajectory_read(context, "run", OPTIONS("strict=true"), &found, &error),
          TNIO_ERR_LOSSY, "rows 3 to 3, counted from 0, were damaged");
    work(33, true);
    expect(33, 4, true);
}

static void a_missing_part_counts_again_once_it_is_back(void **unused) {
    (void)unused;
    work(15, false);
    assert_int_equal(set_aside(), 0);
    assert_int_equal(rename(ROWS "/part-000014.parquet", "backup"), 0);
    assert_int_equal(set_aside(), 1);
    work(17, true);
    expect(17, 15, true);
    assert_int_equal(rename("backup", ROWS "/part-000014.parquet"), 0);
    assert_int_equal(set_aside(), 0);
    expect(17, 0, true);
}

static void mend_and_finish(void) {
    set_aside();
    work(17, true);
}

static bool kill_at(int64_t sync) {
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        syncs_until_kill = sync;
        mend_and_finish();
        _exit(0);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
    return status != 0;
}

/* The job rewrites a page for a lost part, goes back into it, and fills it again. */
static void a_kill_at_any_moment_leaves_the_same_end(void **unused) {
    (void)unused;
    int64_t sync = 0;
    for (bool was_killed = true; was_killed; remove_tree("run")) {
        work(16, false);
        flip_bit(ROWS "/part-000001.parquet", 30);
        was_killed = kill_at(++sync);
        mend_and_finish();
        expect(17, 2, true);
        assert_int_equal(count_matches(ROWS "/page-*", NULL), 1);
        assert_int_equal(count_matches(ROWS "/*.parquet", NULL), 16);
        assert_int_equal(count_entries(ROWS "/damaged"), 1);
    }
    assert_true(sync > 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_manifest_does_not_grow),
        TEST(a_resume_goes_back_into_a_page),
        TEST(a_damaged_page_is_never_fewer_rows),
        TEST(a_job_gives_up_a_part_and_finishes),
        TEST(a_missing_part_counts_again_once_it_is_back),
        TEST(a_kill_at_any_moment_leaves_the_same_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
