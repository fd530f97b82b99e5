/* Single checkpoints. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/runs.h"

#define SEED "[0,1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6,7,8,9,0,255]"

static tnio_status save(const char *path, const char *progress_text, const tnio_options *options) {
    SCOPED(value, config);
    SCOPED(value, progress);
    SCOPED(document, state);
    config = sample_config(1);
    progress = yaml(progress_text);
    state = state_of(1);
    return tnio_checkpoint_save(state, path, config, progress, options, &error);
}

static tnio_status open_as(const char *path, double coupling, tnio_value **progress) {
    SCOPED(value, config);
    SCOPED(document, state);
    config = sample_config(coupling);
    return tnio_checkpoint_open(context, path, config, NULL, progress, &state, &error);
}

static void the_state_comes_back_from_every_format(void **unused) {
    (void)unused;
    const char *cases[][3] = {{"format=cbor", "a", "a/state.tnio"},
                              {"format=npz", "b", "b/state.npz"},
                              {"format=hdf5", "c", "c/state.h5"},
                              {"format=tenet", "d", "d/state"}};
    for (int64_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(document, direct);
        SCOPED(document, saved);
        SCOPED(document, alone);
        OK(save(cases[i][1], "step: 3", OPTIONS(cases[i][0])));
        OK(open_as(cases[i][1], 1, NULL));
        OK(tnio_load(context, cases[i][2], NULL, &direct, &error));
        OK(tnio_load(context, cases[i][1], NULL, &alone, &error));
        assert_string_equal(tnio_document_format(alone), "checkpoint");
        saved = i < 3 ? state_of(1) : tnio_document_retain(direct);
        assert_same_documents(saved, alone);
    }
}

static void a_format_that_would_not_give_the_state_back_is_refused(void **unused) {
    (void)unused;
    FAILS(save("a", "step: 0", OPTIONS("format=dense")), TNIO_ERR_UNSUPPORTED, "same objects back");
    assert_int_equal(count_entries("."), 0);
}

static void progress_that_no_resume_could_read_is_refused(void **unused) {
    (void)unused;
    const char *progress = "{step: 0, controls: {a: [[[[[[1]]]]]]}}";
    OK(tnio_context_set_limit(context, "max_nesting", 8, &error));
    FAILS(save("a", progress, NULL), TNIO_ERR_LIMIT, "checkpoint.json");
    assert_int_equal(count_entries("."), 0);
    OK(tnio_context_set_limit(context, "max_nesting", 9, &error));
    OK(save("a", progress, NULL));
    OK(open_as("a", 1, NULL));
}

static void progress_is_kept_exactly(void **unused) {
    (void)unused;
    SCOPED(value, progress);
    SCOPED(value, expected);
    OK(save("a",
            "step: 18446744073709551615\n"
            "rng: {algorithm: ChaCha20, seed: " SEED ", position_words: '295147905179352825855'}\n"
            "controls: {dt: 0.1, chi: 64, whole: 2.0, zero: -0.0, best: .inf, tiny: 5e-324}",
            NULL));
    OK(open_as("a", 1, &progress));
    expected =
        yaml("step: 18446744073709551615\n"
             "rng: {algorithm: chacha20, seed: " SEED ", stream: 0, word_in_block: 15,\n"
             "  position_blocks: 18446744073709551615,\n"
             "  position_words: '295147905179352825855'}\n"
             "controls: {dt: 0.1, chi: 64, whole: 2.0, zero: -0.0, best: .inf, tiny: 5e-324}");
    assert_true(tnio_value_equal(progress, expected));
}

static void a_generator_must_be_resumable(void **unused) {
    (void)unused;
    const char *cases[][2] = {
        {"rng: {}", "\"step\""},
        {"step: -1", "\"step\""},
        {"{step: 1, control: {}}", "did you mean \"controls\""},
        {"{step: 1, rng: {algorithm: pcg64}}", "has a \"state\""},
        {"{step: 1, rng: {algorithm: chacha20, position_blocks: 1}}", "\"seed\""},
        {"{step: 1, rng: {algorithm: chacha20, seed: " SEED "}}", "position_blocks"},
        {"{step: 1, rng: {algorithm: chacha20, seed: [1], position_blocks: 1}}", "at least 32"},
        {"{step: 1, rng: {algorithm: chacha20, seed: " SEED
         ", position_blocks: 1, position_words: 17}}",
         "is not 16 *"},
        {"{step: 1, rng: {algorithm: chacha20, seed: " SEED
         ", position_words: '295147905179352825856'}}",
         "below 2^68"}};
    for (int64_t i = 0; i < COUNT_OF(cases); i++) {
        FAILS(save("a", cases[i][0], NULL), TNIO_ERR_ARGUMENT, cases[i][1]);
    }
    assert_int_equal(count_entries("."), 0);
}

static void a_checkpoint_replaces_nothing(void **unused) {
    (void)unused;
    SCOPED(value, config);
    OK(save("a", "step: 1", NULL));
    FAILS(save("a", "step: 2", NULL), TNIO_ERR_IO, "replaces nothing");
    config = sample_config(1);
    FAILS(tnio_manifest_write(context, "a", config, NULL, &error), TNIO_ERR_UNSUPPORTED,
          "never changes");
}

static void another_configuration_is_refused_by_its_difference(void **unused) {
    (void)unused;
    SCOPED(document, state);
    OK(save("a", "step: 1", NULL));
    FAILS(
        open_as("a", 0.5, NULL), TNIO_ERR_MISMATCH,
        "a: it belongs to another configuration: model.coefficients.J is 1.0 there, and 0.5 here");
    OK(tnio_checkpoint_open(context, "a", NULL, NULL, NULL, &state, &error));
}

static void no_bit_changes_unnoticed(void **unused) {
    (void)unused;
    const char *files[] = {"a/checkpoint.json", "a/config.json", "a/manifest.json", "a/state.tnio"};
    OK(save("a", "{step: 1, controls: {dt: 0.25}}", NULL));
    for (int64_t i = 0; i < COUNT_OF(files); i++) {
        struct stat status;
        assert_int_equal(stat(files[i], &status), 0);
        for (int64_t offset = 0; offset < status.st_size; offset += i == 2 ? 1 : 13) {
            flip_bit(files[i], offset);
            assert_int_not_equal(open_as("a", 1, NULL), TNIO_OK);
            assert_contains(tnio_error_message(error), "a");
            assert_int_not_equal(tnio_error_status(error), TNIO_ERR_MISMATCH);
            tnio_error_free(TAKE(error));
            flip_bit(files[i], offset);
        }
    }
    OK(open_as("a", 1, NULL));
}

static void every_file_of_the_state_must_be_bound(void **unused) {
    (void)unused;
    OK(save("a", "step: 1", OPTIONS("format=tenet")));
    write_text("a/notes.txt", "harmless");
    OK(tnio_audit(context, "a", NULL, OPTIONS("strict=false"), NULL, &error));
    assert_contains(buffer_text(&notes), "not checked: notes.txt");
    write_text("a/state/extra.npz", "");
    FAILS(open_as("a", 1, NULL), TNIO_ERR_CORRUPT,
          "a/state/extra.npz: manifest.json does not list");
    assert_int_equal(unlink("a/manifest.json"), 0);
    FAILS(open_as("a", 1, NULL), TNIO_ERR_CORRUPT, "no manifest.json");
}

static void a_layout_that_changed_is_caught(void **unused) {
    (void)unused;
    SCOPED(document, other);
    SCOPED(value, config);
    OK(save("a", "step: 1", NULL));
    other = sample_document((sample){.kind = TNIO_MPS, .sites = 5});
    OK(tnio_save(other, "a/state.tnio", NULL, &error));
    /* Bind the files again, as if the same bytes were now read differently. */
    config = sample_config(1);
    assert_int_equal(rename("a/checkpoint.json", "a/checkpoint.jsom"), 0);
    OK(tnio_manifest_write(context, "a", config, NULL, &error));
    assert_int_equal(rename("a/checkpoint.jsom", "a/checkpoint.json"), 0);
    edit_text("a/manifest.json", "checkpoint.jsom", "checkpoint.json");
    FAILS(open_as("a", 1, NULL), TNIO_ERR_MISMATCH, "its structure is not the one that was saved");
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(the_state_comes_back_from_every_format),
                                       TEST(a_format_that_would_not_give_the_state_back_is_refused),
                                       TEST(progress_that_no_resume_could_read_is_refused),
                                       TEST(progress_is_kept_exactly),
                                       TEST(a_generator_must_be_resumable),
                                       TEST(a_checkpoint_replaces_nothing),
                                       TEST(another_configuration_is_refused_by_its_difference),
                                       TEST(no_bit_changes_unnoticed),
                                       TEST(every_file_of_the_state_must_be_bound),
                                       TEST(a_layout_that_changed_is_caught)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
