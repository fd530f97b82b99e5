/* qslib's schemas, on files that its crate wrote (tests/interop/qslib_peer.py). */
#include <math.h>
#include <unistd.h>

#include "tests/support/runs.h"

#define FIXTURE(name) TEST_DATA "/qslib/" name

static tnio_value *load_record(const char *path) {
    tnio_value *record = NULL;
    OK(tnio_record_load(context, path, &record, &error));
    return record;
}

typedef struct fixture {
    tnio_value *config, *progress;
    tnio_document *state;
} fixture;

static fixture open_fixture(void) {
    fixture self = {.config = load_record(FIXTURE("config.yaml"))};
    OK(tnio_checkpoint_open(context, FIXTURE("checkpoint"), self.config, NULL, &self.progress,
                            &self.state, &error));
    return self;
}

static void fixture_clear(fixture *self) {
    tnio_value_free(self->config);
    tnio_value_free(self->progress);
    tnio_document_free(self->state);
}

#define SCOPED_FIXTURE(name) __attribute__((cleanup(fixture_clear))) fixture name = open_fixture()

static void a_configuration_has_the_text_and_checksum_of_the_crate(void **unused) {
    (void)unused;
    const char *const paths[] = {FIXTURE("config.json"), FIXTURE("config.yaml")};
    SCOPED(value, manifest);
    manifest = load_record(FIXTURE("artifacts/manifest.json"));
    for (int64_t i = 0; i < COUNT_OF(paths); i++) {
        SCOPED(value, config);
        char *checksum = NULL;
        config = load_record(paths[i]);
        OK(tnio_record_save(config, "config.json", &error));
        assert_same_files("config.json", FIXTURE("config.json"));
        OK(tnio_record_checksum(config, &checksum, &error));
        assert_string_equal(checksum, text_member(manifest, "config_checksum"));
        tnio_free(checksum);
    }
}

static void a_broken_value_rule_names_its_place(void **unused) {
    (void)unused;
    static const char *const cases[][3] = {
        {"num_sites: 3", "num_sites: 4", "model: geometry: the product"},
        {"coefficient: 0.25", "coefficient: 0.5", "onsite_terms[0]: its coefficient"},
        {"image_y: 0", "image_y: 1", "interactions[0]: its identity must be"},
        {"site: 1", "site: 0", "\"field on site 0\" is listed twice"},
        {"basis: z", "basis: x", "model.basis"},
        {"residual: 1e-12", "residual: -1", "must not be negative"}};
    SCOPED_BUFFER(text);
    read_file(FIXTURE("config.yaml"), &text);
    for (int64_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(value, config);
        write_file("config.yaml", text.data, text.size);
        edit_text("config.yaml", cases[i][0], cases[i][1]);
        FAILS(tnio_record_load(context, "config.yaml", &config, &error), TNIO_ERR_CONFIG,
              cases[i][2]);
    }
}

static void audits_tell_the_kinds_and_their_configuration(void **unused) {
    (void)unused;
    static const char *const kinds[][2] = {{FIXTURE("artifacts"), "manifest"},
                                           {FIXTURE("checkpoint"), "checkpoint"},
                                           {FIXTURE("dataset"), "trajectory"}};
    SCOPED(value, config);
    SCOPED(value, other);
    config = load_record(FIXTURE("config.json"));
    other = sample_config(1);
    for (int64_t i = 0; i < COUNT_OF(kinds); i++) {
        SCOPED(value, report);
        OK(tnio_audit(context, kinds[i][0], config, NULL, &report, &error));
        assert_string_equal(text_member(report, "kind"), kinds[i][1]);
        FAILS(tnio_audit(context, kinds[i][0], other, NULL, NULL, &error), TNIO_ERR_MISMATCH,
              "another configuration");
    }
}

static void a_checkpoint_opens_as_dense_tensors(void **unused) {
    (void)unused;
    SCOPED_FIXTURE(given);
    SCOPED(document, alone);
    const double expected[] = {0, 0.25, 0.5, 0.75, 1, 1.25};
    double found[COUNT_OF(expected)];
    const tnio_tensor *parameters = tnio_document_tensor(given.state, "/parameters", &error);
    OK(tnio_tensor_read(parameters, TNIO_ROW_MAJOR, found, sizeof found, &error));
    assert_memory_equal(found, expected, sizeof found);
    assert_int_equal(tnio_leg_dim(tnio_tensor_leg(parameters, 0)), 2);
    assert_int_equal(int_member(given.progress, "step"), 40);
    assert_string_equal(text_member(tnio_value_get(given.progress, "rng"), "position_words"),
                        "295147905179352825840");
    OK(tnio_load(context, FIXTURE("checkpoint"), NULL, &alone, &error));
    assert_same_documents(alone, given.state);
    tnio_document_free(TAKE(alone));
    OK(tnio_load(context, FIXTURE("checkpoint"), OPTIONS("object=/bias"), &alone, &error));
    assert_int_equal(tnio_document_num_objects(alone), 1);
}

static void a_saved_checkpoint_binds_every_file(void **unused) {
    (void)unused;
    static const char *const paths[] = {"saved/payload.bin", "saved/rng-state.bin",
                                        "saved/bias.npy", "saved/parameters.npy"};
    SCOPED_FIXTURE(given);
    OK(tnio_checkpoint_save(given.state, "saved", given.config, given.progress, NULL, &error));
    assert_same_files(paths[0], FIXTURE("checkpoint/payload.bin"));
    assert_same_files(paths[1], FIXTURE("checkpoint/rng-state.bin"));
    /* The second round has only the envelope's checksums, as the crate's checkpoints do. */
    for (int round = 0; round < 2; round++) {
        for (int64_t i = 0; i < COUNT_OF(paths); i++) {
            OK(tnio_audit(context, "saved", given.config, NULL, NULL, &error));
            flip_bit(paths[i], -1);
            FAILS(tnio_audit(context, "saved", NULL, NULL, NULL, &error), TNIO_ERR_CHECKSUM,
                  paths[i]);
            flip_bit(paths[i], -1);
        }
        assert_int_equal(unlink("saved/manifest.json"), -round);
    }
}

static void refuse_save(const fixture *given, const tnio_document *state, const char *cause) {
    FAILS(tnio_checkpoint_save(state, "saved", given->config, given->progress, NULL, &error),
          TNIO_ERR_UNSUPPORTED, cause);
    assert_int_equal(count_entries("."), 0);
}

static void refuse_tensor(const fixture *given, const char *path, sample spec, double first,
                          const char *cause) {
    SCOPED(document, state);
    SCOPED(tensor, tensor);
    void *numbers = NULL;
    tensor = sample_tensor(spec);
    OK(tnio_tensor_allocate(tensor, &numbers, &error));
    memcpy(numbers, &first, sizeof first);
    OK(tnio_document_new(context, &state, &error));
    OK(tnio_document_add_tensor(state, path, tensor, &error));
    refuse_save(given, state, cause);
}

static void what_qslib_cannot_hold_is_refused(void **unused) {
    (void)unused;
    SCOPED_FIXTURE(given);
    SCOPED(document, chain);
    const sample dense = {.symmetry = "trivial"};
    chain = state_of(1);
    refuse_save(&given, chain, "only f64 tensors");
    SCOPED(document, network);
    network = sample_document((sample){.symmetry = "trivial", .kind = TNIO_NETWORK});
    refuse_save(&given, network, "only f64 tensors");
    refuse_tensor(&given, "/parameters", (sample){0}, 1, "without symmetry");
    refuse_tensor(&given, "/parameters", (sample){.symmetry = "trivial", .scalar = "c128"}, 1,
                  "only f64");
    refuse_tensor(&given, "/parameters", dense, (double)INFINITY, "element 0 is an infinity");
    refuse_tensor(&given, "/weights", dense, 1, "needs the tensor /parameters");
    refuse_tensor(&given, "/a/parameters", dense, 1, "further slash");
    OK(put_int(tnio_value_get(given.progress, "rng"), "stream", 1, &error));
    refuse_save(&given, given.state, "stream 0");
}

static void assert_rows(const char *path, const char *columns) {
    SCOPED(value, expected);
    SCOPED(value, rows);
    expected = yaml(columns);
    OK(tnio_trajectory_read(context, path, NULL, &rows, &error));
    assert_true(int_member(rows, "complete"));
    assert_true(tnio_value_equal(tnio_value_get(rows, "columns"), expected));
}

static void a_dataset_gives_its_rows(void **unused) {
    (void)unused;
    assert_rows(FIXTURE("dataset"), "{step: [0, 1, 18446744073709551615], time: [0.0, 0.5, 1.0], "
                                    "energy: [-1.0, -1.25, -1.5]}");
}

static void a_run_resumes_with_the_rows_of_its_checkpoint(void **unused) {
    (void)unused;
    SCOPED_FIXTURE(given);
    for (int start = 0; start < 2; start++) {
        SCOPED(run, run);
        SCOPED(value, progress);
        SCOPED(document, state);
        uint64_t step = 40;
        double number = 0.5;
        const void *const row[] = {&step, &number, &number};
        OK(tnio_run_open(context, "run", given.config, NULL, &run, &progress, &state, &error));
        tnio_trajectory *rows =
            tnio_run_trajectory(run, "step:u64, time:f64, energy:f64", NULL, &error);
        if (start == 0) {
            OK(tnio_trajectory_append(rows, 1, 3, row, &error));
            OK(tnio_run_save(run, given.state, given.progress, NULL, &error));
        } else {
            assert_true(tnio_value_equal(progress, given.progress));
            assert_same_documents(state, given.state);
        }
        step++;
        OK(tnio_trajectory_append(rows, 1, 3, row, &error));
        OK(start == 0 ? tnio_trajectory_flush(rows, &error) : tnio_trajectory_finish(rows, &error));
    }
    OK(tnio_audit(context, "run", given.config, NULL, NULL, &error));
    assert_rows("run", "{step: [40, 41], time: [0.5, 0.5], energy: [0.5, 0.5]}");
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(a_configuration_has_the_text_and_checksum_of_the_crate),
                                       TEST(a_broken_value_rule_names_its_place),
                                       TEST(audits_tell_the_kinds_and_their_configuration),
                                       TEST(a_checkpoint_opens_as_dense_tensors),
                                       TEST(a_saved_checkpoint_binds_every_file),
                                       TEST(what_qslib_cannot_hold_is_refused),
                                       TEST(a_dataset_gives_its_rows),
                                       TEST(a_run_resumes_with_the_rows_of_its_checkpoint)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
