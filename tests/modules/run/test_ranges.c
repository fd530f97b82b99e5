/* A large state is hashed by ranges, as it is written and as it is read. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/runs.h"

enum { MIB = 1 << 20, NAME_SIZE = 64 };

#define FIRST "run/checkpoints/step-000000000001"
#define SECOND "run/checkpoints/step-000000000002"

static const char *const thread_counts[] = {"threads=1", "threads=3"};

static void save(const tnio_document *state, const char *path, const tnio_options *options) {
    SCOPED(value, config);
    SCOPED(value, progress);
    config = sample_config(1);
    progress = at_step(1);
    OK(tnio_checkpoint_save(state, path, config, progress, options, &error));
}

static int64_t size_of(const char *path) {
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_size;
}

/* In place, so that a file which is open changes too. */
static void flip(const char *path, int64_t offset) {
    char byte = 0;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    assert_int_equal(pread(fd, &byte, 1, offset), 1);
    byte ^= 1;
    assert_int_equal(pwrite(fd, &byte, 1, offset), 1);
    close(fd);
}

static int64_t bytes_read(void) {
    char line[NAME_SIZE];
    FILE *file = fopen("/proc/self/io", "re");
    assert_non_null(fgets(line, sizeof line, file));
    assert_int_equal(fclose(file), 0);
    return strtoll(line + strlen("rchar:"), NULL, 10);
}

static int64_t count_ranges(const char *manifest_path) {
    SCOPED(value, manifest);
    OK(tnio_record_load(context, manifest_path, &manifest, &error));
    const tnio_value *entry = tnio_value_at(tnio_value_get(manifest, "entries"), 0);
    assert_contains(text_member(entry, "path"), "state");
    return tnio_value_count(tnio_value_get(entry, "ranges"));
}

/* Binds the files again, in ranges of 16 MiB, as release 0.1 did. */
static void bind_again(void) {
    SCOPED(value, config);
    config = sample_config(1);
    assert_int_equal(rename("a/checkpoint.json", "a/checkpoint.jsom"), 0);
    OK(tnio_manifest_write(context, "a", config, NULL, &error));
    assert_int_equal(rename("a/checkpoint.jsom", "a/checkpoint.json"), 0);
    edit_text("a/manifest.json", "checkpoint.jsom", "checkpoint.json");
}

static void the_manifest_is_the_same_for_any_number_of_threads(void **unused) {
    (void)unused;
    const char *formats[] = {"format=cbor", "format=npz", "format=hdf5"};
    const int64_t shapes[][2] = {{1, 9 * MIB}, {7, 1300000}, {500, 12000}};
    for (int64_t i = 0; i < COUNT_OF(formats) * COUNT_OF(shapes); i++) {
        SCOPED(document, state);
        char manifests[2][NAME_SIZE];
        state = sample_vectors(shapes[i / 3][0], shapes[i / 3][1], 1);
        for (int k = 0; k < 2; k++) {
            SCOPED(document, loaded);
            char path[NAME_SIZE / 2];
            (void)snprintf(path, sizeof path, "c%d-%d", (int)i, k);
            (void)snprintf(manifests[k], NAME_SIZE, "%s/manifest.json", path);
            save(state, path, OPTIONS(formats[i % 3], thread_counts[k]));
            OK(tnio_load(context, path, OPTIONS(thread_counts[k]), &loaded, &error));
            assert_same_documents(state, loaded);
            OK(tnio_audit(context, path, NULL, OPTIONS(thread_counts[k]), NULL, &error));
        }
        assert_same_files(manifests[0], manifests[1]);
        assert_in_range(count_ranges(manifests[0]), 5, 24);
    }
}

static void a_save_does_not_read_the_state_and_a_load_reads_it_once(void **unused) {
    (void)unused;
    SCOPED(value, config);
    SCOPED(value, progress);
    SCOPED(document, state);
    SCOPED(run, run);
    config = sample_config(1);
    state = sample_vectors(5, 3 * MIB, 1);
    OK(tnio_run_open(context, "run", config, NULL, &run, &progress, &(tnio_document *){0}, &error));
    progress = at_step(1);
    int64_t before = bytes_read();
    OK(tnio_run_save(run, state, progress, NULL, &error));
    assert_in_range(bytes_read() - before, 0, MIB);
    tnio_run_free(TAKE(run));
    for (int i = 0; i < 3; i++) {
        SCOPED(document, loaded);
        tnio_options *options = OPTIONS("threads=1");
        before = bytes_read();
        tnio_value_free(TAKE(progress));
        OK(i < 2
               ? tnio_load(context, i ? "run" : FIRST, options, &loaded, &error)
               : tnio_run_open(context, "run", config, options, &run, &progress, &loaded, &error));
        assert_in_range(bytes_read() - before, 15 * MIB, 16 * MIB);
        assert_same_documents(state, loaded);
    }
}

static void one_tensor_costs_only_its_ranges(void **unused) {
    (void)unused;
    const char *cases[][3] = {{"format=cbor", "a", "a/state.tnio"},
                              {"format=npz", "b", "b/state.npz"}};
    SCOPED(document, state);
    state = sample_vectors(20, MIB, 1);
    for (int64_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(document, opened);
        SCOPED(document, selected);
        const void *view = NULL;
        save(state, cases[i][1], OPTIONS(cases[i][0]));
        flip(cases[i][2], 15 * MIB + MIB / 2);
        int64_t before = bytes_read();
        OK(tnio_open(context, cases[i][1], NULL, &opened, &error));
        OK(tnio_tensor_load(tnio_document_tensor_at(opened, 10), &error));
        assert_in_range(bytes_read() - before, MIB, 7 * MIB);
        OK(tnio_load(context, cases[i][1], OPTIONS("object=/v00010"), &selected, &error));

        /* Not even a view that skips the format's own checksums gets past the damage. */
        tnio_tensor *damaged = tnio_document_tensor_at(opened, 15);
        FAILS(tnio_tensor_view(damaged, TNIO_VIEW_UNVERIFIED, &view, &error), TNIO_ERR_CHECKSUM,
              "BLAKE3");
        FAILS(tnio_tensor_load(damaged, &error), TNIO_ERR_CHECKSUM, "BLAKE3");
        flip(cases[i][2], 15 * MIB + MIB / 2);
        OK(tnio_document_load(opened, NULL, &error));
        assert_same_documents(state, opened);
    }
}

static tnio_status open_and(bool loads, const char *path, const tnio_options *options) {
    SCOPED(document, opened);
    tnio_open(context, path, options, &opened, &error);
    return loads ? tnio_document_load(opened, options, &error)
                 : tnio_document_verify(opened, options, &error);
}

static void assert_noticed(const char *path, const char *file, int64_t offset) {
    flip(file, offset);
    for (int k = 0; k < 2; k++) {
        tnio_options *options = OPTIONS(thread_counts[k]);
        tnio_document *never = NULL;
        FAILS(tnio_load(context, path, options, &never, &error), TNIO_ERR_CHECKSUM, file);
        FAILS(tnio_checkpoint_open(context, path, NULL, options, NULL, &never, &error),
              TNIO_ERR_CHECKSUM, file);
        FAILS(open_and(k, path, options), TNIO_ERR_CHECKSUM, "BLAKE3");
    }
    flip(file, offset);
}

static void damage_is_found_in_each_place(void **unused) {
    (void)unused;
    const char *cases[][3] = {{"format=cbor", "a", "a/state.tnio"},
                              {"format=npz", "b", "b/state.npz"},
                              {"format=hdf5", "c", "c/state.h5"}};
    SCOPED(document, state);
    state = sample_vectors(2, 4 * MIB + MIB / 2, 1);
    for (int64_t i = 0; i < COUNT_OF(cases); i++) {
        save(state, cases[i][1], OPTIONS(cases[i][0]));
        int64_t size = size_of(cases[i][2]);
        for (int64_t part = 0; part <= 10; part++) {
            assert_noticed(cases[i][1], cases[i][2], (size - 1) * part / 10);
        }
        assert_noticed(cases[i][1], cases[i][2], 100);
        OK(open_and(true, cases[i][1], NULL));
    }
}

/* A ZIP archive may have anything between its last member and its directory. */
static void an_audit_checks_what_an_open_leaves_for_later(void **unused) {
    (void)unused;
    SCOPED(document, state);
    SCOPED(document, opened);
    SCOPED_BUFFER(bytes);
    state = sample_vectors(1, 1000, 1);
    const int64_t offsets[] = {0, tnio_tensor_size(tnio_document_tensor_at(state, 0)) / 8};
    save(state, "a", OPTIONS("format=hdf5"));
    read_file("a/state.h5", &bytes);
    const char *table = memmem(bytes.data, (size_t)bytes.size, offsets, sizeof offsets);
    assert_non_null(table);
    flip("a/state.h5", table - (const char *)bytes.data);
    bind_again();
    OK(tnio_open(context, "a", NULL, &opened, &error));
    FAILS(tnio_audit(context, "a", NULL, NULL, NULL, &error), TNIO_ERR_CORRUPT, "block table");
}

static void bytes_that_no_tensor_covers_are_checked(void **unused) {
    (void)unused;
    enum { GAP = 33 * MIB, END_RECORD = 22, DIRECTORY_FIELD = 16 };
    SCOPED(document, state);
    SCOPED(document, opened);
    SCOPED_BUFFER(bytes);
    state = sample_vectors(1, 1000, 1);
    save(state, "a", OPTIONS("format=npz"));
    read_file("a/state.npz", &bytes);
    unsigned char *field = (unsigned char *)bytes.data + bytes.size - END_RECORD + DIRECTORY_FIELD;
    int64_t start = field[0] + (field[1] << 8);
    field[2] = (GAP >> 16) & 0xff;
    field[3] = GAP >> 24;
    write_file("a/state.npz", bytes.data, start);
    int fd = open("a/state.npz", O_WRONLY | O_CLOEXEC);
    assert_true(pwrite(fd, (char *)bytes.data + start, (size_t)(bytes.size - start), start + GAP) >
                0);
    close(fd);
    bind_again();
    OK(open_and(true, "a", NULL));

    assert_noticed("a", "a/state.npz", 20 * MIB);
    flip("a/state.npz", 20 * MIB);
    OK(tnio_open(context, "a", NULL, &opened, &error));
    assert_same_documents(state, opened);
}

static void long_ranges_still_serve(void **unused) {
    (void)unused;
    SCOPED(document, state);
    state = sample_vectors(3, 6 * MIB, 1);
    save(state, "a", NULL);
    bind_again();
    for (int k = 0; k < 2; k++) {
        SCOPED(document, loaded);
        SCOPED(document, opened);
        OK(tnio_load(context, "a", OPTIONS(thread_counts[k]), &loaded, &error));
        OK(tnio_open(context, "a", OPTIONS(thread_counts[k]), &opened, &error));
        assert_same_documents(state, loaded);
        assert_same_documents(state, opened);
    }
    assert_noticed("a", "a/state.tnio", 17 * MIB);
}

static void a_run_falls_back_past_a_damaged_state(void **unused) {
    (void)unused;
    SCOPED(value, config);
    SCOPED(value, progress);
    SCOPED(document, good);
    SCOPED(document, state);
    SCOPED(run, run);
    config = sample_config(1);
    good = sample_vectors(2, 3 * MIB, 1);
    OK(tnio_run_open(context, "run", config, NULL, &run, &progress, &state, &error));
    state = sample_vectors(2, 3 * MIB, 2);
    for (uint64_t step = 1; step <= 2; step++) {
        progress = at_step(step);
        OK(tnio_run_save(run, step == 1 ? good : state, progress, NULL, &error));
        tnio_value_free(TAKE(progress));
    }
    tnio_run_free(TAKE(run));
    flip(SECOND "/state.tnio", 5 * MIB);
    for (int i = 0; i < 7; i++) {
        SCOPED(document, found);
        tnio_options *options = OPTIONS(thread_counts[i % 2]);
        buffer_truncate(&notes, 0);
        if (i < 4) {
            OK((i < 2 ? tnio_load : tnio_open)(context, "run", options, &found, &error));
            assert_same_documents(good, found);
        } else if (i < 6) {
            OK(tnio_load(context, "run", OPTIONS("object=/v00000"), &found, &error));
        } else {
            OK(tnio_run_open(context, "run", config, NULL, &run, &progress, &found, &error));
            assert_int_equal(uint_member(progress, "step"), 1);
            assert_same_documents(good, found);
            break;
        }
        assert_contains(buffer_text(&notes), "passed over step 2: ");
        assert_contains(buffer_text(&notes), SECOND "/state.tnio: the BLAKE3");
    }
    assert_true(exists("run/checkpoints/damaged-1-step-000000000002"));

    /* A fault of the options is no reason to pass one over. */
    tnio_document_free(TAKE(state));
    FAILS(tnio_load(context, "run", OPTIONS("object=/none"), &state, &error), TNIO_ERR_NOT_FOUND,
          "/none");
}

static void an_open_checkpoint_outlives_its_files(void **unused) {
    (void)unused;
    SCOPED(document, state);
    SCOPED(document, opened);
    state = sample_vectors(2, 2 * MIB, 1);
    save(state, "a", NULL);
    OK(tnio_open(context, "a", NULL, &opened, &error));
    assert_int_equal(unlink("a/state.tnio"), 0);
    OK(tnio_document_load(opened, NULL, &error));
    assert_same_documents(state, opened);
}

static void a_forked_child_verifies_too(void **unused) {
    (void)unused;
    SCOPED(document, state);
    SCOPED(document, opened);
    int status = 0;
    state = sample_vectors(2, 5 * MIB, 1);
    save(state, "a", NULL);
    flip("a/state.tnio", 8 * MIB);
    OK(tnio_open(context, "a", NULL, &opened, &error));
    pid_t child = fork();
    if (child == 0) {
        bool is_good = tnio_tensor_load(tnio_document_tensor_at(opened, 0), &error) == TNIO_OK;
        tnio_tensor_load(tnio_document_tensor_at(opened, 1), &error);
        _exit(is_good && error && strstr(tnio_error_message(error), "BLAKE3") ? 0 : 1);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static int32_t cancel_halfway(void *user, int64_t done, int64_t total) {
    *(int64_t *)user = total;
    return done > 4 * MIB;
}

static void a_load_reports_and_can_be_cancelled(void **unused) {
    (void)unused;
    SCOPED(document, state);
    tnio_document *never = NULL;
    state = sample_vectors(1, 9 * MIB, 1);
    save(state, "a", NULL);
    for (int k = 0; k < 2; k++) {
        int64_t total = 0;
        tnio_options *options = OPTIONS(thread_counts[k]);
        tnio_options_on_progress(options, cancel_halfway, &total);
        FAILS(tnio_load(context, "a", options, &never, &error), TNIO_ERR_CANCELLED, "cancelled");
        assert_in_range(total, 9 * MIB, 10 * MIB);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_manifest_is_the_same_for_any_number_of_threads),
        TEST(a_save_does_not_read_the_state_and_a_load_reads_it_once),
        TEST(one_tensor_costs_only_its_ranges),
        TEST(damage_is_found_in_each_place),
        TEST(an_audit_checks_what_an_open_leaves_for_later),
        TEST(bytes_that_no_tensor_covers_are_checked),
        TEST(long_ranges_still_serve),
        TEST(a_run_falls_back_past_a_damaged_state),
        TEST(an_open_checkpoint_outlives_its_files),
        TEST(a_forked_child_verifies_too),
        TEST(a_load_reports_and_can_be_cancelled)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
