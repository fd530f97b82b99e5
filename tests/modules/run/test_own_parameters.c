/* A run under a program's own parameters. tests/python has the details. */
#include <glob.h>
#include <unistd.h>

#include "tests/support/runs.h"

#define STEP(digit) "run/checkpoints/step-00000000000" #digit

static tnio_status resume(const char *parameters, const tnio_options *options, tnio_run **run) {
    SCOPED(value, config);
    SCOPED(value, progress);
    SCOPED(document, state);
    config = yaml(parameters);
    return tnio_run_open(context, "run", config, options, run, &progress, &state, &error);
}

static void a_file_gives_its_parameters_as_they_are(void **unused) {
    (void)unused;
    SCOPED(value, config);
    write_text("a.yaml", "L: 8\nJ: 0.5");
    OK(tnio_record_load(context, "a.yaml", &config, &error));
    assert_int_equal(int_member(config, "L"), 8);
    assert_int_equal(tnio_value_count(config), 2);
    tnio_value_free(TAKE(config));
    write_text("a.yaml", "[1, 2]");
    FAILS(tnio_record_load(context, "a.yaml", &config, &error), TNIO_ERR_CONFIG, "no map");
}

static void every_reader_compares_with_the_newest_checkpoint(void **unused) {
    (void)unused;
    SCOPED(run, run);
    SCOPED(value, first);
    SCOPED(value, second);
    SCOPED(document, state);
    first = yaml("chi: 8");
    second = yaml("chi: 16.0");
    OK(resume("chi: 8", NULL, &run));
    save_step(run, 1);
    tnio_run_free(TAKE(run));
    OK(resume("chi: 16", OPTIONS("may_change=chi"), &run));
    save_step(run, 2);
    OK(tnio_audit(context, "run", second, NULL, NULL, &error));
    OK(tnio_audit(context, STEP(1), first, NULL, NULL, &error));
    const char *paths[] = {"run", STEP(2)};
    for (int64_t i = 0; i < COUNT_OF(paths); i++) {
        FAILS(tnio_audit(context, paths[i], first, NULL, NULL, &error), TNIO_ERR_MISMATCH,
              "chi is 16 there, and 8 here");
        OK(tnio_audit(context, paths[i], first, OPTIONS("may_change=chi"), NULL, &error));
        FAILS(tnio_checkpoint_open(context, paths[i], first, NULL, NULL, &state, &error),
              TNIO_ERR_MISMATCH, "may_change: chi");
        OK(tnio_checkpoint_open(context, paths[i], first, OPTIONS("may_change=chi"), NULL, &state,
                                &error));
        tnio_document_free(TAKE(state));
    }
}

/* The state is hashed and about to be published by then. */
static int32_t damage_the_draft(void *unused, int64_t done, int64_t total) {
    (void)unused, (void)done, (void)total;
    glob_t found;
    if (glob("run/checkpoints/.step-*/state.tnio", 0, NULL, &found) == 0) {
        assert_int_equal(truncate(found.gl_pathv[0], 10), 0);
    }
    globfree(&found);
    return 0;
}

static void a_checkpoint_that_is_written_badly_does_not_replace_the_only_one(void **unused) {
    (void)unused;
    SCOPED(run, run);
    SCOPED(value, progress);
    SCOPED(document, state);
    OK(resume("chi: 8", NULL, &run));
    OK(tnio_run_keep_last(run, 1, &error));
    save_step(run, 1);
    progress = at_step(2);
    state = state_of(2);
    tnio_options *options = OPTIONS("strict=false");
    tnio_options_on_progress(options, damage_the_draft, NULL);
    OK(tnio_run_save(run, state, progress, options, &error));
    assert_contains(buffer_text(&notes), "kept the checkpoints before step 2: " STEP(2));
    assert_true(exists(STEP(1)));
    save_step(run, 3);
    assert_false(exists(STEP(1)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_file_gives_its_parameters_as_they_are),
        TEST(every_reader_compares_with_the_newest_checkpoint),
        TEST(a_checkpoint_that_is_written_badly_does_not_replace_the_only_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
