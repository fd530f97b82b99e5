/* Trajectories on their own: rows, writers, and every state that a kill or damage leaves. */
#include <float.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/support/rows.h"

#define PART(digit) "rows/part-00000" #digit ".parquet"

static tnio_status open_rows(double coupling, const char *columns, tnio_trajectory **out) {
    SCOPED(value, config);
    config = sample_config(coupling);
    return tnio_trajectory_open(context, "rows", config, columns, OPTIONS("strict=true"), out,
                                &error);
}

/* Adds a part for each of these steps. */
static void write_parts(uint64_t first, uint64_t last, bool finish) {
    SCOPED(trajectory, rows);
    OK(open_rows(1, STEP_COLUMNS, &rows));
    for (uint64_t step = first; step <= last; step++) {
        append_step(rows, step);
        OK(tnio_trajectory_flush(rows, &error));
    }
    OK(finish ? tnio_trajectory_finish(rows, &error) : TNIO_OK);
}

/* An audit that must leave every name, byte and time as it was. */
static tnio_status audit(void) {
    SCOPED_BUFFER(before);
    SCOPED_BUFFER(after);
    describe_files("rows", &before);
    tnio_status status = tnio_audit(context, "rows", NULL, NULL, NULL, &error);
    describe_files("rows", &after);
    assert_string_equal(buffer_text(&before), buffer_text(&after));
    return status;
}

static tnio_status recover(void) {
    return tnio_trajectory_recover(context, "rows", NULL, &error);
}

static void every_type_keeps_its_extremes(void **unused) {
    (void)unused;
    SCOPED(trajectory, rows);
    SCOPED(value, found);
    const float a[] = {-FLT_MAX, FLT_TRUE_MIN, -0.0F, INFINITY, NAN};
    const double b[] = {DBL_MAX, -DBL_TRUE_MIN, -0.0, -INFINITY, NAN};
    const int32_t c[] = {INT32_MIN, INT32_MAX, 0, -1, 1};
    const int64_t d[] = {INT64_MIN, INT64_MAX, 0, -1, 1};
    const uint64_t e[] = {UINT64_MAX, UINT64_C(1) << 63, 0, INT64_MAX, 1};
    const uint8_t f[] = {0, 1, 2, 255, 0};
    OK(open_rows(1, "a:f32,b : f64, c:i32,\n d:i64, e:u64, ⟨S.z⟩:bool", &rows));
    for (int repeat = 0; repeat < 2; repeat++) {
        OK(tnio_trajectory_append(rows, 5, 6, (const void *[]){a, b, c, d, e, f}, &error));
    }
    OK(tnio_trajectory_finish(rows, &error));
    OK(tnio_trajectory_read(context, "rows", NULL, &found, &error));
    assert_int_equal(int_member(found, "rows"), 10);
    const tnio_value *columns = tnio_value_get(found, "columns");
    assert_string_equal(tnio_value_key(columns, 5), "⟨S.z⟩");
    for (int64_t row = 0; row < 10; row++) {
#define CELL(column) tnio_value_at(tnio_value_at(columns, column), row)
        const double floats[] = {tnio_value_float(CELL(0)), tnio_value_float(CELL(1))};
        const double expected[] = {a[row % 5], b[row % 5]};
        assert_memory_equal(floats, expected, sizeof floats);
        assert_int_equal(tnio_value_int(CELL(2)), c[row % 5]);
        assert_int_equal(tnio_value_int(CELL(3)), d[row % 5]);
        assert_int_equal(tnio_value_uint(CELL(4)), e[row % 5]);
        assert_int_equal(tnio_value_int(CELL(5)), f[row % 5] != 0);
    }
}

static void no_rows_make_no_part(void **unused) {
    (void)unused;
    SCOPED(trajectory, rows);
    OK(open_rows(1, STEP_COLUMNS, &rows));
    OK(tnio_trajectory_append(rows, 0, 2, (const void *[]){NULL, NULL}, &error));
    OK(tnio_trajectory_flush(rows, &error));
    assert_steps("rows", "", false);
    OK(tnio_trajectory_finish(rows, &error));
    assert_steps("rows", "", true);
    assert_false(exists(PART(0)));
    OK(audit());
}

static void reopening_continues_with_the_same_bytes(void **unused) {
    (void)unused;
    SCOPED(trajectory, rows);
    write_parts(1, 3, true);
    assert_int_equal(rename("rows", "at-once"), 0);
    write_parts(1, 2, false);
    OK(open_rows(1, STEP_COLUMNS, &rows));
    append_step(rows, 99);
    tnio_trajectory_free(TAKE(rows));
    assert_steps("rows", "1 2", false);
    write_parts(3, 3, true);
    assert_same_files("rows/manifest.json", "at-once/manifest.json");
    OK(open_rows(1, STEP_COLUMNS, &rows));
    FAILS(try_step(rows, 4), TNIO_ERR_ARGUMENT, "rows: it is complete");
    OK(tnio_trajectory_finish(rows, &error));
    assert_steps("rows", "1 2 3", true);
}

static void wrong_writers_are_refused(void **unused) {
    (void)unused;
    SCOPED(trajectory, first);
    SCOPED(trajectory, other);
    write_parts(1, 1, false);
    FAILS(open_rows(2, STEP_COLUMNS, &other), TNIO_ERR_MISMATCH, "configuration");
    const char *const others[] = {"step:text", "energy:f32, step:u64", "step:i64", "energy:f64[]"};
    for (int64_t i = 0; i < COUNT_OF(others); i++) {
        FAILS(open_rows(1, others[i], &other), TNIO_ERR_MISMATCH, "and cannot become");
    }
    FAILS(open_rows(1, "", &other), TNIO_ERR_ARGUMENT, "must be such as");
    FAILS(open_rows(1, "a:f64, a:f32", &other), TNIO_ERR_ARGUMENT, "two columns \"a\"");
    FAILS(open_rows(1, "a:double", &other), TNIO_ERR_ARGUMENT, "double");
    OK(open_rows(1, STEP_COLUMNS, &first));
    FAILS(open_rows(1, STEP_COLUMNS, &other), TNIO_ERR_BUSY, "another writer");
    FAILS(recover(), TNIO_ERR_BUSY, "another writer");
    const void *const columns[] = {&(uint64_t){7}, NULL};
    FAILS(tnio_trajectory_append(first, 1, 1, columns, &error), TNIO_ERR_ARGUMENT, "2 columns");
    FAILS(tnio_trajectory_append(first, 1, 2, columns, &error), TNIO_ERR_ARGUMENT, "\"energy\"");
    append_step(first, 2);
    OK(tnio_trajectory_finish(first, &error));
    assert_steps("rows", "1 2", true);
}

static void a_part_counts_only_once_it_is_listed(void **unused) {
    (void)unused;
    SCOPED_BUFFER(manifest);
    write_parts(1, 1, false);
    read_file("rows/manifest.json", &manifest);
    write_parts(2, 2, false);
    write_file("rows/manifest.json", manifest.data, manifest.size);
    write_text("rows/.manifest.json.tnio-tmp-12345678", "{");
    assert_steps("rows", "1", false);
    write_parts(2, 2, true);
    assert_contains(buffer_text(&notes), PART(1) ": it is not in the manifest");
    assert_steps("rows", "1 2", true);
    assert_int_equal(count_entries("rows/superseded"), 1);
    assert_false(exists("rows/.manifest.json.tnio-tmp-12345678"));
}

static void a_failed_flush_can_be_tried_again(void **unused) {
    (void)unused;
    SCOPED(trajectory, rows);
    SCOPED_BUFFER(part);
    write_parts(1, 9, false);
    read_file(PART(0), &part);
    OK(open_rows(1, STEP_COLUMNS, &rows));
    append_step(rows, 10);
    /* There is room for a part, but not for the manifest. */
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    assert_ptr_not_equal(signal(SIGXFSZ, SIG_IGN), SIG_ERR);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)part.size + 20, before.rlim_max});
    tnio_status status = tnio_trajectory_flush(rows, &error);
    setrlimit(RLIMIT_FSIZE, &before);
    FAILS(status, TNIO_ERR_IO, "rows/manifest.json");
    append_step(rows, 11);
    OK(tnio_trajectory_flush(rows, &error));
    assert_false(exists("rows/superseded"));
    append_step(rows, 12);
    OK(tnio_trajectory_finish(rows, &error));
    assert_steps("rows", "1 2 3 4 5 6 7 8 9 10 11 12", true);
}

static void only_a_finished_manifest_is_recovered(void **unused) {
    (void)unused;
    write_parts(1, 2, false);
    FAILS(audit(), TNIO_ERR_TRUNCATED, "has not finished it");
    FAILS(recover(), TNIO_ERR_TRUNCATED, "never finished it");
    assert_false(exists("rows/COMPLETE"));
    write_parts(3, 3, true);
    assert_int_equal(rename("rows/COMPLETE", "marker"), 0);
    assert_steps("rows", "1 2 3", false);
    FAILS(audit(), TNIO_ERR_TRUNCATED, "`tnio run recover` publishes it");
    flip_bit(PART(2), 30);
    FAILS(recover(), TNIO_ERR_CHECKSUM, PART(2));
    assert_false(exists("rows/COMPLETE"));
    flip_bit(PART(2), 30);
    OK(recover());
    OK(recover());
    assert_same_files("rows/COMPLETE", "marker");
    OK(audit());
    write_text("rows/COMPLETE", "");
    FAILS(audit(), TNIO_ERR_CORRUPT, "rows/COMPLETE: it is not the line");
    OK(recover());
    assert_steps("rows", "1 2 3", true);
}

static void a_marker_beside_an_incomplete_manifest_is_an_error(void **unused) {
    (void)unused;
    SCOPED(trajectory, rows);
    SCOPED(value, found);
    const char *cause = "its manifest is not complete";
    write_parts(1, 1, false);
    write_text("rows/COMPLETE", "tnio-dataset-complete-v1\n");
    FAILS(audit(), TNIO_ERR_CORRUPT, cause);
    FAILS(tnio_trajectory_read(context, "rows", NULL, &found, &error), TNIO_ERR_CORRUPT, cause);
    FAILS(open_rows(1, STEP_COLUMNS, &rows), TNIO_ERR_CORRUPT, cause);
    FAILS(recover(), TNIO_ERR_TRUNCATED, "never finished it");
}

static void a_lost_manifest_does_not_start_it_again(void **unused) {
    (void)unused;
    SCOPED(trajectory, rows);
    write_parts(1, 1, false);
    assert_int_equal(unlink("rows/manifest.json"), 0);
    FAILS(open_rows(1, STEP_COLUMNS, &rows), TNIO_ERR_CORRUPT, "parquet, but no manifest.json");
    assert_true(exists(PART(0)));
}

static void expect_damage(tnio_status status, const char *cause) {
    SCOPED(trajectory, rows);
    SCOPED(value, found);
    FAILS(audit(), status, cause);
    FAILS(tnio_trajectory_read(context, "rows", NULL, &found, &error), status, cause);
    OK(open_rows(1, STEP_COLUMNS, &rows));
    FAILS(tnio_trajectory_finish(rows, &error), status, cause);
    assert_false(exists("rows/COMPLETE"));
}

static void damaged_parts_are_named(void **unused) {
    (void)unused;
    write_parts(1, 3, false);
    flip_bit(PART(2), -1);
    expect_damage(TNIO_ERR_CHECKSUM, PART(2));
    assert_int_equal(truncate(PART(2), 100), 0);
    expect_damage(TNIO_ERR_TRUNCATED, PART(2));
    assert_int_equal(unlink(PART(1)), 0);
    expect_damage(TNIO_ERR_NOT_FOUND, PART(1));
    edit_text("rows/manifest.json", "\"rows\": 1", "\"rows\": 2");
    expect_damage(TNIO_ERR_CORRUPT, PART(0) ": it has 1 rows, and its manifest says 2");
}

static void parts_must_agree_with_their_manifest(void **unused) {
    (void)unused;
    SCOPED(value, manifest);
    write_parts(1, 1, true);
    edit_text("rows/manifest.json", "u64", "i64");
    FAILS(audit(), TNIO_ERR_CORRUPT, PART(0) ": its columns are not \"step:i64, energy:f64\"");
    edit_text("rows/manifest.json", "i64", "u64");
    OK(tnio_record_load(context, "rows/manifest.json", &manifest, &error));
    edit_text("rows/manifest.json", text_member(manifest, "config_checksum"),
              text_member(tnio_value_at(tnio_value_get(manifest, "parts"), 0), "checksum"));
    FAILS(audit(), TNIO_ERR_CORRUPT, PART(0) ": its metadata \"tnio_config_checksum\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_type_keeps_its_extremes),
        TEST(no_rows_make_no_part),
        TEST(reopening_continues_with_the_same_bytes),
        TEST(wrong_writers_are_refused),
        TEST(a_part_counts_only_once_it_is_listed),
        TEST(a_failed_flush_can_be_tried_again),
        TEST(only_a_finished_manifest_is_recovered),
        TEST(a_marker_beside_an_incomplete_manifest_is_an_error),
        TEST(a_lost_manifest_does_not_start_it_again),
        TEST(damaged_parts_are_named),
        TEST(parts_must_agree_with_their_manifest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
