/* Two writers of a run on a file system without locks. */
#include <errno.h>
#include <glob.h>

#include "support/system/files.h"
#include "tests/support/failing_calls.h"
#include "tests/support/rows.h"

typedef struct job {
    tnio_run *run;
    tnio_trajectory *rows;
    uint64_t step;
} job;

static tnio_status start(job *self, const char *strict) {
    SCOPED(value, config);
    SCOPED(value, progress);
    SCOPED(document, state);
    config = sample_config(1);
    const tnio_options *options = OPTIONS(strict);
    tnio_run_open(context, "run", config, options, &self->run, &progress, &state, &error);
    tnio_run_keep_last(self->run, 1, &error);
    self->rows = tnio_run_trajectory(self->run, STEP_COLUMNS, options, &error);
    self->step = (uint64_t)int_member(progress, "step");
    return tnio_error_status(error);
}

static tnio_status advance(job *self) {
    SCOPED(value, progress);
    SCOPED(document, state);
    progress = at_step(++self->step);
    state = state_of(self->step);
    append_step(self->rows, self->step);
    return tnio_run_save(self->run, state, progress, NULL, &error);
}

static job first, second;

static void end_jobs(void) {
    tnio_run_free(TAKE(first.run));
    tnio_run_free(TAKE(second.run));
}

static void expect_rows(const char *steps, size_t num_parts) {
    glob_t parts;
    assert_steps("run", steps, true);
    assert_int_equal(glob("run/trajectory/*.parquet", 0, NULL, &parts), 0);
    assert_int_equal(parts.gl_pathc, num_parts);
    globfree(&parts);
    OK(tnio_audit(context, "run", NULL, OPTIONS("strict=true"), NULL, &error));
}

static void any_errno_gives_one_note(void **unused) {
    (void)unused;
    const int numbers[] = {ENOSYS, EOPNOTSUPP, ENOLCK, 524, EINVAL, EPERM, EACCES, EIO};
    for (int64_t i = 0; i < COUNT_OF(numbers); i++) {
        fail_call(CALL_LOCK, 0, numbers[i], true);
        buffer_clear(&notes);
        FAILS(start(&first, "strict=true"), TNIO_ERR_LOSSY, "has no locks");
        OK(start(&first, "strict=false"));
        assert_contains(buffer_text(&notes), "run: its file system has no locks");
        assert_string_equal(strchr(buffer_text(&notes), '\n'), "\n");
        OK(advance(&first));
        end_jobs();
    }
}

static void the_second_writer_stops_the_first(void **unused) {
    (void)unused;
    fail_call(CALL_LOCK, 0, ENOLCK, true);
    OK(start(&first, "strict=false"));
    OK(advance(&first));
    OK(start(&second, "strict=false"));
    FAILS(advance(&first), TNIO_ERR_BUSY, "another writer has taken over (process");
    OK(advance(&second));
    FAILS(tnio_trajectory_finish(first.rows, &error), TNIO_ERR_BUSY, "has taken over");
    OK(tnio_trajectory_finish(second.rows, &error));
    end_jobs();
    expect_rows("1 2", 2);
}

static void one_that_opened_a_finished_run_stops_nobody(void **unused) {
    (void)unused;
    fail_call(CALL_LOCK, 0, ENOLCK, true);
    OK(start(&first, "strict=false"));
    OK(advance(&first));
    OK(tnio_trajectory_finish(first.rows, &error));
    end_jobs();
    OK(start(&first, "strict=false"));
    OK(start(&second, "strict=false"));
    OK(advance(&first));
    FAILS(advance(&second), TNIO_ERR_BUSY, "has changed it since it was opened");
    OK(advance(&first));
    OK(tnio_trajectory_finish(first.rows, &error));
    end_jobs();
    expect_rows("1 2 3", 3);
}

static void second_writer_works(void) {
    SCOPED(error, of_the_first);
    of_the_first = TAKE(error);
    OK(start(&second, "strict=false"));
    while (second.step < 4) {
        OK(advance(&second));
    }
    OK(tnio_trajectory_finish(second.rows, &error));
    error = TAKE(of_the_first);
}

/* The first is suspended just before a rename, when it has done all its checks. */
static void a_takeover_at_any_moment_changes_no_row(void **unused) {
    (void)unused;
    fail_call(CALL_LOCK, 0, ENOLCK, true);
    int64_t renames = 0;
    for (bool was_interrupted = true; was_interrupted; renames++) {
        remove_tree("run");
        OK(start(&first, "strict=false"));
        OK(advance(&first));
        /* A part after the checkpoint, for the next start to set aside. */
        append_step(first.rows, 9);
        OK(tnio_trajectory_flush(first.rows, &error));
        end_jobs();
        interrupt_call(CALL_RENAME, renames, second_writer_works);
        if (start(&first, "strict=false") == TNIO_OK) {
            advance(&first);
        }
        tnio_trajectory_finish(first.rows, &error);
        was_interrupted = second.run != NULL;
        interrupt_call(NO_CALL, 0, NULL);
        if (was_interrupted) {
            FAILS(tnio_error_status(error), TNIO_ERR_BUSY, "has taken over");
            expect_rows("1 2 3 4", 4);
        }
        end_jobs();
    }
    assert_null(error);
    /* Two parts, three manifests, two checkpoints and the marker, at least. */
    assert_true(renames > 8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(any_errno_gives_one_note),
        TEST(the_second_writer_stops_the_first),
        TEST(one_that_opened_a_finished_run_stops_nobody),
        TEST(a_takeover_at_any_moment_changes_no_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
