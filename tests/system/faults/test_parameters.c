/* A change of a run's own parameters, and a state that is not finite, under each fault. */
#include "support/system/files.h"
#include "tests/support/runs.h"
#include "tests/system/faults/sweep.h"

static tnio_options *changing;
static tnio_value *step_2;
static tnio_document *spoiled;

static tnio_status resume(const char *file, const tnio_options *options, tnio_run **run) {
    SCOPED(value, config);
    SCOPED(value, progress);
    SCOPED(document, state);
    tnio_record_load(context, file, &config, &error);
    return tnio_run_open(context, "saved", config, options, run, &progress, &state, &error);
}

static void run_to_step_1(void) {
    SCOPED(run, run);
    remove_tree("saved");
    OK(resume("first.json", NULL, &run));
    save_step(run, 1);
}

static tnio_status change_and_blow_up(void) {
    SCOPED(run, run);
    resume("second.json", changing, &run);
    tnio_run_keep_last(run, 1, &error);
    return tnio_run_save(run, spoiled, step_2, NULL, &error);
}

static void check_step_1_is_latest(const tnio_error *failure) {
    SCOPED(value, latest);
    OK(tnio_run_latest(context, "saved", NULL, NULL, &latest, &error));
    assert_int_equal(int_member(latest, "step"), 1);
    assert_true(failure || exists("saved/checkpoints/step-000000000002/first-config.json"));
}

static void no_fault_lets_a_bad_state_pass(void **unused) {
    (void)unused;
    void *numbers = NULL;
    write_text("first.json", "{\"chi\": [8]}");
    write_text("second.json", "{\"chi\": [16]}");
    changing = OPTIONS("may_change=chi");
    step_2 = at_step(2);
    SCOPED(document, vectors);
    vectors = sample_vectors(1, 64, 1);
    tnio_tensor *vector = tnio_document_tensor_at(vectors, 0);
    OK(tnio_tensor_allocate(vector, &numbers, &error));
    memset(numbers, 0xff, (size_t)tnio_tensor_size(vector));
    tnio_document_new(context, &spoiled, &error);
    OK(tnio_document_add_tensor(spoiled, "/", vector, &error));
    sweep(&(operation){"change and blow up", "", run_to_step_1, change_and_blow_up,
                       check_step_1_is_latest},
          ALLOCATIONS);
    tnio_value_free(step_2);
    tnio_document_free(spoiled);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(no_fault_lets_a_bad_state_pass)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
