/* Runs: resuming, passing over, deleting, and one writer at a time. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/runs.h"

#define STEP(digit) "run/checkpoints/step-00000000000" #digit

/* Gives the step that the run resumed from, or -1. */
static tnio_status resume(double coupling, const tnio_options *options, tnio_run **run,
                          int64_t *step) {
    SCOPED(value, config);
    SCOPED(value, progress);
    SCOPED(document, state);
    SCOPED(document, expected);
    config = sample_config(coupling);
    tnio_status status =
        tnio_run_open(context, "run", config, options, run, &progress, &state, &error);
    *step = progress ? int_member(progress, "step") : -1;
    assert_int_equal(!progress, !state);
    if (state) {
        expected = state_of((uint64_t)*step);
        assert_same_documents(state, expected);
    }
    return status;
}

static void run_up_to(uint64_t last, int64_t keep) {
    SCOPED(run, run);
    int64_t step = 0;
    OK(resume(1, NULL, &run, &step));
    OK(tnio_run_keep_last(run, keep, &error));
    while (++step <= (int64_t)last) {
        save_step(run, (uint64_t)step);
    }
}

static void a_run_resumes_from_its_newest_checkpoint(void **unused) {
    (void)unused;
    SCOPED(run, run);
    SCOPED(value, list);
    SCOPED(value, progress);
    SCOPED(document, state);
    int64_t step = 0;
    FAILS(tnio_run_latest(context, "run", NULL, NULL, &list, &error), TNIO_ERR_NOT_FOUND, "run");
    OK(resume(1, NULL, &run, &step));
    assert_int_equal(step, -1);
    FAILS(tnio_run_latest(context, "run", NULL, NULL, &list, &error), TNIO_ERR_NOT_FOUND,
          "no checkpoint yet");
    const uint64_t steps[] = {0, 999999999999, 1000000000000};
    for (int64_t i = 0; i < COUNT_OF(steps); i++) {
        save_step(run, steps[i]);
    }
    progress = at_step(5);
    state = state_of(5);
    FAILS(tnio_run_save(run, state, progress, NULL, &error), TNIO_ERR_ARGUMENT, "is not after");
    tnio_run_free(TAKE(run));
    OK(resume(1, NULL, &run, &step));
    assert_int_equal(step, 1000000000000);
    OK(tnio_run_list(context, "run/", NULL, &list, &error));
    assert_int_equal(tnio_value_count(list), 3);
    assert_string_equal(text_member(tnio_value_at(list, 0), "path"), STEP(0));
}

static void damaged_checkpoints_are_reported_and_kept(void **unused) {
    (void)unused;
    SCOPED(run, run);
    SCOPED(value, latest);
    int64_t step = 0;
    run_up_to(3, 0);
    flip_bit(STEP(3) "/state.tnio", -20);
    assert_int_equal(truncate(STEP(2) "/checkpoint.json", 10), 0);
    OK(tnio_run_latest(context, "run", NULL, OPTIONS("strict=false"), &latest, &error));
    assert_int_equal(int_member(latest, "step"), 1);
    assert_contains(buffer_text(&notes), "passed over step 3: " STEP(3) "/state.tnio: the BLAKE3");
    assert_contains(buffer_text(&notes),
                    "passed over step 2: " STEP(2) "/checkpoint.json: it has 10");
    FAILS(tnio_audit(context, "run", NULL, NULL, NULL, &error), TNIO_ERR_TRUNCATED, STEP(2));
    FAILS(resume(1, OPTIONS("strict=true"), &run, &step), TNIO_ERR_LOSSY, "passed over step 3");
    assert_true(exists(STEP(3)));
    run_up_to(3, 1);
    assert_true(exists("run/checkpoints/damaged-1-step-000000000003/state.tnio"));
    assert_int_equal(count_entries("run/checkpoints"), 3);
    OK(tnio_audit(context, "run", NULL, NULL, NULL, &error));
}

static void a_run_never_starts_again_by_itself(void **unused) {
    (void)unused;
    SCOPED(run, run);
    int64_t step = 0;
    run_up_to(2, 1);
    assert_int_equal(unlink(STEP(2) "/state.tnio"), 0);
    FAILS(resume(1, NULL, &run, &step), TNIO_ERR_CORRUPT, "no checkpoint verifies");
    assert_true(exists(STEP(2)));
}

static void a_newer_version_is_not_passed_over(void **unused) {
    (void)unused;
    SCOPED(run, run);
    int64_t step = 0;
    run_up_to(2, 0);
    edit_text(STEP(2) "/manifest.json", "manifest-v1", "manifest-v2");
    FAILS(resume(1, NULL, &run, &step), TNIO_ERR_VERSION, "tnio-manifest-v2");
}

static void a_renamed_checkpoint_is_not_believed(void **unused) {
    (void)unused;
    SCOPED(run, run);
    int64_t step = 0;
    run_up_to(2, 0);
    assert_int_equal(rename(STEP(0), STEP(7)), 0);
    OK(resume(1, OPTIONS("strict=false"), &run, &step));
    assert_int_equal(step, 2);
    assert_contains(buffer_text(&notes), "it holds step 0");
}

static void another_configuration_is_refused(void **unused) {
    (void)unused;
    SCOPED(run, run);
    int64_t step = 0;
    run_up_to(1, 0);
    FAILS(resume(2, NULL, &run, &step), TNIO_ERR_MISMATCH, "J is 1.0 there, and 2.0 here");
    assert_int_equal(unlink("run/config.json"), 0);
    FAILS(resume(2, NULL, &run, &step), TNIO_ERR_MISMATCH, "J is 1.0 there, and 2.0 here");
    OK(resume(1, NULL, &run, &step));
    assert_same_files("run/config.json", STEP(1) "/config.json");
}

static void old_checkpoints_go_only_after_the_new_one_is_whole(void **unused) {
    (void)unused;
    SCOPED(run, run);
    SCOPED(value, progress);
    SCOPED(document, state);
    int64_t step = 0;
    run_up_to(4, 2);
    assert_true(exists(STEP(3)) && exists(STEP(4)));
    assert_int_equal(count_entries("run/checkpoints"), 2);
    OK(resume(1, NULL, &run, &step));
    OK(tnio_run_keep_last(run, 1, &error));
    progress = at_step(5);
    state = state_of(5);
    FAILS(tnio_run_save(run, state, progress, OPTIONS("formt=npz"), &error), TNIO_ERR_OPTION,
          "cannot save the checkpoint " STEP(5));
    assert_int_equal(count_entries("run/checkpoints"), 2);
    save_step(run, 5);
    assert_int_equal(count_entries("run/checkpoints"), 1);
}

static void a_damaged_checkpoint_does_not_count_among_the_kept(void **unused) {
    (void)unused;
    SCOPED(run, run);
    SCOPED(value, progress);
    SCOPED(document, state);
    int64_t step = 0;
    run_up_to(2, 3);
    OK(resume(1, NULL, &run, &step));
    OK(tnio_run_keep_last(run, 3, &error));
    save_step(run, 3);
    /* That save has verified step 2. */
    assert_int_equal(truncate(STEP(2) "/state.tnio", 10), 0);
    progress = at_step(4);
    state = state_of(4);
    OK(tnio_run_save(run, state, progress, OPTIONS("strict=false"), &error));
    assert_contains(buffer_text(&notes), "set step 2 aside: " STEP(2) "/state.tnio");
    assert_true(exists(STEP(1)) && exists("run/checkpoints/damaged-1-step-000000000002"));
    flip_bit(STEP(4) "/state.tnio", -20);
    save_step(run, 5);
    assert_true(exists(STEP(1)) && exists(STEP(3)) && !exists(STEP(4)));
    save_step(run, 6);
    assert_false(exists(STEP(1)));
}

static void a_second_writer_is_told_who_the_first_is(void **unused) {
    (void)unused;
    SCOPED(run, first);
    SCOPED(run, second);
    int64_t step = 0;
    char expected[80];
    (void)snprintf(expected, sizeof expected, "run: another writer is at work there (process %d on",
                   (int)getpid());
    OK(resume(1, NULL, &first, &step));
    FAILS(resume(1, NULL, &second, &step), TNIO_ERR_BUSY, expected);
    tnio_run_free(TAKE(first));
    OK(resume(1, NULL, &second, &step));
}

static void only_our_own_leftovers_are_cleaned_up(void **unused) {
    (void)unused;
    run_up_to(1, 0);
    assert_int_equal(mkdir("run/checkpoints/.step-000000000002.tnio-tmp-0badf00d", 0777), 0);
    write_text("run/checkpoints/.step-000000000002.tnio-tmp-0badf00d/state", "half");
    write_text("run/.config.json.tnio-tmp-0badf00d", "half");
    write_text("run/.export.h5.tnio-tmp-0badf00d", "a conversion that is under way");
    write_text("run/checkpoints/README", "mine");
    OK(tnio_audit(context, "run", NULL, NULL, NULL, &error));
    assert_int_equal(count_entries("run/checkpoints"), 4);
    run_up_to(1, 0);
    assert_int_equal(count_entries("run/checkpoints"), 3);
    assert_false(exists("run/.config.json.tnio-tmp-0badf00d"));
    assert_true(exists("run/.export.h5.tnio-tmp-0badf00d"));
}

static int32_t save_meanwhile(void *run, int64_t done, int64_t total) {
    (void)done, (void)total;
    if (exists(STEP(1))) {
        save_step(run, 2);
    }
    return 0;
}

static void a_reader_follows_a_writer_that_deletes_what_it_reads(void **unused) {
    (void)unused;
    SCOPED(run, run);
    SCOPED(value, latest);
    int64_t step = 0;
    run_up_to(1, 1);
    OK(resume(1, NULL, &run, &step));
    OK(tnio_run_keep_last(run, 1, &error));
    tnio_options *options = OPTIONS("strict=true");
    tnio_options_on_progress(options, save_meanwhile, run);
    OK(tnio_run_latest(context, "run", NULL, options, &latest, &error));
    assert_int_equal(int_member(latest, "step"), 2);
}

static void options_for_saving_are_refused_on_the_first_start(void **unused) {
    (void)unused;
    SCOPED(run, run);
    int64_t step = 0;
    FAILS(resume(1, OPTIONS("sync=false"), &run, &step), TNIO_ERR_OPTION, "\"sync\"");
    assert_false(exists("run"));
    OK(resume(1, OPTIONS("format=npz", "object=/psi", "expect_scalar=f64"), &run, &step));
}

static void a_writer_stops_when_its_run_is_no_longer_its_own(void **unused) {
    (void)unused;
    SCOPED(run, run);
    SCOPED(value, progress);
    SCOPED(document, state);
    int64_t step = 0;
    progress = at_step(9);
    state = state_of(9);
    OK(resume(1, NULL, &run, &step));
    OK(tnio_run_keep_last(run, 1, &error));
    assert_int_equal(rename("run", "moved"), 0);
    run_up_to(1, 0);
    FAILS(tnio_run_save(run, state, progress, NULL, &error), TNIO_ERR_IO, "run: it was moved");
    assert_int_equal(count_entries("run/checkpoints"), 2);

    assert_int_equal(rename("run", "second"), 0);
    assert_int_equal(rename("moved", "run"), 0);
    assert_int_equal(unlink("run/.lock"), 0);
    save_step(run, 1);
    run_up_to(2, 0);
    FAILS(tnio_run_save(run, state, progress, NULL, &error), TNIO_ERR_BUSY, "has taken over");
    assert_true(exists(STEP(2)) && !exists(STEP(9)));
}

static void a_run_without_its_checkpoints_does_not_start_again(void **unused) {
    (void)unused;
    SCOPED(run, run);
    int64_t step = 0;
    run_up_to(1, 0);
    assert_int_equal(rename("run/checkpoints", "purged"), 0);
    FAILS(resume(1, NULL, &run, &step), TNIO_ERR_CORRUPT, "run: its directory checkpoints is gone");
    assert_int_equal(mkdir("run/checkpoints", 0777), 0);
    OK(resume(1, NULL, &run, &step));
    assert_int_equal(step, -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(a_run_resumes_from_its_newest_checkpoint),
                                       TEST(damaged_checkpoints_are_reported_and_kept),
                                       TEST(a_run_never_starts_again_by_itself),
                                       TEST(a_run_without_its_checkpoints_does_not_start_again),
                                       TEST(a_writer_stops_when_its_run_is_no_longer_its_own),
                                       TEST(options_for_saving_are_refused_on_the_first_start),
                                       TEST(a_newer_version_is_not_passed_over),
                                       TEST(a_renamed_checkpoint_is_not_believed),
                                       TEST(another_configuration_is_refused),
                                       TEST(old_checkpoints_go_only_after_the_new_one_is_whole),
                                       TEST(a_damaged_checkpoint_does_not_count_among_the_kept),
                                       TEST(a_second_writer_is_told_who_the_first_is),
                                       TEST(only_our_own_leftovers_are_cleaned_up),
                                       TEST(a_reader_follows_a_writer_that_deletes_what_it_reads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
