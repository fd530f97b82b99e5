/* Checkpoints, runs and trajectories, under each fault. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/system/files.h"
#include "tests/support/rows.h"
#include "tests/system/faults/sweep.h"

static tnio_value *config;
static tnio_options *noting;
static tnio_value *progress[3];
static tnio_document *states[3];

static int set_up(void **state) {
    int failed = harness_set_up(state);
    config = sample_config(1);
    noting = OPTIONS("strict=false");
    for (uint64_t step = 0; step < COUNT_OF(states); step++) {
        progress[step] = at_step(step);
        states[step] = sample_document((sample){.max_dim = 1, .seed = step});
    }
    /* Loading a plugin is swept in test_first_use.c. */
    OK(tnio_context_find(context, TNIO_FORMAT_INTERFACE, "cbor", &(const void *){NULL}, &error));
    return failed;
}

static int tear_down(void **state) {
    tnio_value_free(config);
    for (int64_t step = 0; step < COUNT_OF(states); step++) {
        tnio_value_free(progress[step]);
        tnio_document_free(states[step]);
    }
    return harness_tear_down(state);
}

static bool says_saved(const tnio_error *failure) {
    return !failure || strstr(tnio_error_message(failure), "saved whole");
}

/* The newest checkpoint at `path` must be whole, with no note of a damaged one. */
static uint64_t stored_step(const char *path) {
    SCOPED(value, found);
    SCOPED(document, state);
    OK(tnio_checkpoint_open(context, path, config, OPTIONS("strict=true"), &found, &state, &error));
    uint64_t step = (uint64_t)int_member(found, "step");
    assert_in_range(step, 0, COUNT_OF(states) - 1);
    assert_same_documents(states[step], state);
    return step;
}

static void empty_the_target(void) {
    remove_tree("saved");
    assert_int_equal(mkdir("saved", 0777), 0);
}

static tnio_status save_checkpoint(void) {
    return tnio_checkpoint_save(states[1], "saved/target", config, progress[1], NULL, &error);
}

static void check_checkpoint(const tnio_error *failure) {
    assert_int_equal(count_entries("saved"), says_saved(failure));
    assert_true(!says_saved(failure) || stored_step("saved/target") == 1);
}

static tnio_value *resumed_progress;
static tnio_document *resumed_state;

static tnio_status open_checkpoint(void) {
    tnio_checkpoint_open(context, "saved/target", config, NULL, &resumed_progress, &resumed_state,
                         &error);
    return tnio_document_load(resumed_state, NULL, &error);
}

static void check_resumed(const tnio_error *failure) {
    if (!failure) {
        assert_int_equal(int_member(resumed_progress, "step"), 1);
        assert_same_documents(states[1], resumed_state);
    }
    tnio_value_free(TAKE(resumed_progress));
    tnio_document_free(TAKE(resumed_state));
}

static void a_checkpoint(void **state) {
    (void)state;
    sweep(&(operation){"save a checkpoint", "saved/target", empty_the_target, save_checkpoint,
                       check_checkpoint},
          ALLOCATIONS | WRITES);
    sweep(&(operation){"open a checkpoint", "saved/target", NULL, open_checkpoint, check_resumed},
          ALLOCATIONS | READS);
}

static tnio_status load_checkpoint(void) {
    return tnio_load(context, "saved/target", NULL, &resumed_state, &error);
}

static tnio_status load_checkpoint_later(void) {
    tnio_open(context, "saved/target", NULL, &resumed_state, &error);
    return tnio_document_load(resumed_state, NULL, &error);
}

static void check_loaded(const tnio_error *failure) {
    if (!failure) {
        assert_same_documents(states[1], resumed_state);
    }
    tnio_document_free(TAKE(resumed_state));
}

static void a_checkpoint_in_ranges(void **state) {
    (void)state;
    tnio_document_free(states[1]);
    states[1] = sample_vectors(1, 300000, 1);
    sweep(&(operation){"save ranges", "saved/target", empty_the_target, save_checkpoint,
                       check_checkpoint},
          ALLOCATIONS | READS);
    OK(load_checkpoint());
    check_loaded(NULL);
    sweep(&(operation){"load ranges", "saved/target", NULL, load_checkpoint, check_loaded},
          ALLOCATIONS | READS);
    sweep(&(operation){"read ranges", "saved/target", NULL, load_checkpoint_later, check_loaded},
          ALLOCATIONS | READS);
}

static tnio_run *run;
static tnio_trajectory *rows;

static tnio_status open_run(void) {
    return tnio_run_open(context, "saved/target", config, NULL, &run, &resumed_progress,
                         &resumed_state, &error);
}

static void close_run(void) {
    tnio_run_free(TAKE(run));
    tnio_value_free(TAKE(resumed_progress));
    tnio_document_free(TAKE(resumed_state));
}

static tnio_status start_run(void) {
    tnio_status status = open_run();
    close_run();
    return status;
}

static void check_started(const tnio_error *failure) {
    (void)failure;
    OK(open_run());
    assert_null(resumed_state);
    close_run();
    OK(tnio_audit(context, "saved/target", config, NULL, NULL, &error));
}

static void starting_a_run(void **state) {
    (void)state;
    sweep(&(operation){"start a run", "saved/target", empty_the_target, start_run, check_started},
          ALLOCATIONS | WRITES);
}

static tnio_status save_row_and_state(uint64_t step) {
    try_step(rows, step);
    return tnio_run_save(run, states[step], progress[step], noting, &error);
}

static void run_to_step_1(void) {
    empty_the_target();
    OK(open_run());
    OK(tnio_run_keep_last(run, 1, &error));
    rows = tnio_run_trajectory(run, STEP_COLUMNS, NULL, &error);
    OK(save_row_and_state(1));
}

static tnio_status save_step_2(void) {
    return save_row_and_state(2);
}

/* Whichever checkpoint is the newest, a restart has the rows that belong to it. */
static void check_step(const tnio_error *failure) {
    close_run();
    uint64_t step = stored_step("saved/target");
    assert_true(step == 2 || (failure && step == 1));
    OK(open_run());
    assert_non_null(tnio_run_trajectory(run, STEP_COLUMNS, NULL, &error));
    close_run();
    assert_steps("saved/target", step == 2 ? "1 2" : "1", false);
}

static void a_step_of_a_run(void **state) {
    (void)state;
    sweep(&(operation){"save a step", "saved/target", run_to_step_1, save_step_2, check_step},
          ALLOCATIONS | WRITES);
}

static tnio_status save_step_2_in_background(void) {
    try_step(rows, 2);
    tnio_run_save_in_background(run, states[2], progress[2], noting, &error);
    return tnio_run_wait(run, &error);
}

static void a_step_in_the_background(void **state) {
    (void)state;
    sweep(&(operation){"save a step in the background", "saved/target", run_to_step_1,
                       save_step_2_in_background, check_step},
          ALLOCATIONS | WRITES);
}

/* It was finished one row after its checkpoint. */
static void reopen_finished_run(void) {
    run_to_step_1();
    append_step(rows, 7);
    OK(tnio_trajectory_finish(rows, &error));
    close_run();
    OK(open_run());
    rows = tnio_run_trajectory(run, STEP_COLUMNS, NULL, &error);
}

/* Whatever became of the first attempt, a second one gives the same rows. */
static void check_extended(const tnio_error *failure) {
    close_run();
    OK(open_run());
    rows = tnio_run_trajectory(run, STEP_COLUMNS, NULL, &error);
    if (int_member(resumed_progress, "step") == 1) {
        assert_non_null(failure);
        OK(save_step_2());
    }
    close_run();
    assert_steps("saved/target", "1 2", false);
    assert_true(count_entries("saved/target/trajectory/superseded") > 0);
}

static void extending_a_finished_run(void **state) {
    (void)state;
    sweep(&(operation){"extend a finished run", "saved/target", reopen_finished_run, save_step_2,
                       check_extended},
          ALLOCATIONS | WRITES);
}

static void keep_two_of_steps_0_and_1(void) {
    empty_the_target();
    OK(open_run());
    OK(tnio_run_keep_last(run, 2, &error));
    OK(tnio_run_save(run, states[0], progress[0], NULL, &error));
    OK(tnio_run_save(run, states[1], progress[1], NULL, &error));
}

static tnio_status save_state_2(void) {
    return tnio_run_save(run, states[2], progress[2], noting, &error);
}

static void check_two_are_left(const tnio_error *failure) {
    SCOPED(value, list);
    close_run();
    OK(tnio_run_list(context, "saved/target", NULL, &list, &error));
    assert_true(tnio_value_count(list) >= 2);
    assert_true(failure || stored_step("saved/target") == 2);
}

static void deleting_old_checkpoints(void **state) {
    (void)state;
    sweep(&(operation){"keep two checkpoints", "saved/target", keep_two_of_steps_0_and_1,
                       save_state_2, check_two_are_left},
          ALLOCATIONS);
}

static tnio_status finish_rows(void) {
    try_step(rows, 2);
    return tnio_trajectory_finish(rows, &error);
}

static void one_row(void) {
    empty_the_target();
    OK(tnio_trajectory_open(context, "saved/target", config, STEP_COLUMNS, NULL, &rows, &error));
    append_step(rows, 1);
    OK(tnio_trajectory_flush(rows, &error));
}

static void check_rows(const tnio_error *failure) {
    SCOPED(value, found);
    tnio_trajectory_free(TAKE(rows));
    tnio_trajectory_recover(context, "saved/target", NULL, NULL);
    OK(tnio_trajectory_read(context, "saved/target", NULL, &found, &error));
    bool is_complete = !failure || int_member(found, "complete");
    assert_steps("saved/target", is_complete || int_member(found, "rows") == 2 ? "1 2" : "1",
                 is_complete);
}

static void finishing_a_trajectory(void **state) {
    (void)state;
    sweep(&(operation){"finish a trajectory", "saved/target", one_row, finish_rows, check_rows},
          ALLOCATIONS | WRITES);
}

/* The next flush fills a page. Links are much faster than flushes. */
static void fifteen_parts(void) {
    SCOPED(value, names);
    empty_the_target();
    assert_int_equal(mkdir("saved/target", 0777), 0);
    OK(list_directory("fifteen", &names, &error));
    for (int64_t i = 0; i < tnio_value_count(names); i++) {
        SCOPED_ARRAY(char, from);
        SCOPED_ARRAY(char, to);
        OK(join_path("fifteen", tnio_value_text(tnio_value_at(names, i)), &from, &error));
        OK(join_path("saved/target", tnio_value_text(tnio_value_at(names, i)), &to, &error));
        assert_int_equal(link(from, to), 0);
    }
    OK(tnio_trajectory_open(context, "saved/target", config, STEP_COLUMNS, NULL, &rows, &error));
}

static tnio_status add_columns(void) {
    const tnio_column row[] = {{"profile", "f64[]", &(tnio_vector){(double[]){1, 2}, 2}},
                               {"note", "text", &(const char *){"x"}}};
    tnio_trajectory_append_columns(rows, 1, 2, row, &error);
    return tnio_trajectory_flush(rows, &error);
}

/* The same writer goes on, and has the row once or not at all. */
static void check_columns(const tnio_error *failure) {
    SCOPED(value, found);
    OK(tnio_trajectory_flush(rows, &error));
    tnio_trajectory_free(TAKE(rows));
    OK(tnio_trajectory_read(context, "saved/target", NULL, &found, &error));
    assert_in_range(int_member(found, "rows"), failure ? 15 : 16, 16);
    assert_int_equal(tnio_value_count(tnio_value_get(found, "types")),
                     int_member(found, "rows") == 16 ? 4 : 2);
}

static void new_columns_and_a_new_page(void **state) {
    (void)state;
    one_row();
    for (uint64_t step = 2; step <= 15; step++) {
        append_step(rows, step);
        OK(tnio_trajectory_flush(rows, &error));
    }
    tnio_trajectory_free(TAKE(rows));
    assert_int_equal(rename("saved/target", "fifteen"), 0);
    sweep(&(operation){"fill a page", "saved/target", fifteen_parts, add_columns, check_columns},
          ALLOCATIONS | WRITES);
}

static void one_pending_integer(void) {
    empty_the_target();
    OK(tnio_trajectory_open(context, "saved/target", config, NULL, NULL, &rows, &error));
    OK(tnio_trajectory_append_columns(rows, 1, 1, &(tnio_column){"E", "i64", &(int64_t){7}},
                                      &error));
}

static tnio_status widen_and_add(void) {
    const tnio_column row[] = {{"E", "f64", &(double){0.5}},
                               {"S", "f64[]", &(tnio_vector){(double[]){1, 2}, 2}}};
    return tnio_trajectory_append_columns(rows, 1, 2, row, &error);
}

/* What a failed append left behind must not show in the next row. */
static void check_widened(const tnio_error *failure) {
    SCOPED(value, found);
    SCOPED_ARRAY(char, text);
    const tnio_column row[] = {{"t", "text", &(const char *){"x"}}, {"E", "f64", &(double){2}}};
    OK(tnio_trajectory_append_columns(rows, 1, 2, row, &error));
    OK(tnio_trajectory_flush(rows, &error));
    tnio_trajectory_free(TAKE(rows));
    OK(tnio_trajectory_read(context, "saved/target", NULL, &found, &error));
    OK(tnio_value_print(tnio_value_get(found, "columns"), TNIO_JSON, &text, &error));
    assert_string_equal(
        text, failure
                  ? "{\"E\":[7.0,2.0],\"t\":[null,\"x\"]}"
                  : "{\"E\":[7.0,0.5,2.0],\"S\":[null,[1.0,2.0],null],\"t\":[null,null,\"x\"]}");
}

static void a_row_that_changes_its_part(void **state) {
    (void)state;
    sweep(&(operation){"widen a column", "saved/target", one_pending_integer, widen_and_add,
                       check_widened},
          ALLOCATIONS);
}

static void one_damaged_part(void) {
    one_row();
    tnio_trajectory_free(TAKE(rows));
    flip_bit("saved/target/part-000000.parquet", 30);
}

static tnio_status set_aside(void) {
    SCOPED(value, lost);
    return tnio_run_set_aside(context, "saved/target", NULL, &lost, &error);
}

static void check_set_aside(const tnio_error *failure) {
    if (failure) {
        OK(set_aside());
    }
    assert_true(exists("saved/target/damaged/1-part-000000.parquet"));
    assert_steps("saved/target", "", false);
}

static void setting_a_part_aside(void **state) {
    (void)state;
    sweep(&(operation){"set a part aside", "saved/target", one_damaged_part, set_aside,
                       check_set_aside},
          ALLOCATIONS | WRITES);
}

static tnio_status resume_run(void) {
    tnio_status status = open_run();
    tnio_run_free(TAKE(run));
    return status;
}

/* A lack of memory must not look like damage, or the run would go back to an older step. */
static void resuming_a_run(void **state) {
    (void)state;
    empty_the_target();
    OK(open_run());
    OK(tnio_run_save(run, states[0], progress[0], NULL, &error));
    OK(tnio_run_save(run, states[1], progress[1], NULL, &error));
    close_run();
    sweep(&(operation){"resume a run", "saved/target", NULL, resume_run, check_resumed},
          ALLOCATIONS);
}

#define RUN_TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        RUN_TEST(a_checkpoint),
        RUN_TEST(a_checkpoint_in_ranges),
        RUN_TEST(starting_a_run),
        RUN_TEST(a_step_of_a_run),
        RUN_TEST(a_step_in_the_background),
        RUN_TEST(resuming_a_run),
        RUN_TEST(finishing_a_trajectory),
        RUN_TEST(new_columns_and_a_new_page),
        RUN_TEST(a_row_that_changes_its_part),
        RUN_TEST(setting_a_part_aside),
        RUN_TEST(extending_a_finished_run),
        RUN_TEST(deleting_old_checkpoints),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
