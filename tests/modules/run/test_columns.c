/* The columns of a trajectory: every type, and those that come and widen with its rows. */
#include <math.h>
#include <tnio/table.h>

#include "tests/support/rows.h"

#define COLUMNS(...) COUNT_OF(((tnio_column[]){__VA_ARGS__})), ((tnio_column[]){__VA_ARGS__})
#define APPEND(rows, ...) tnio_trajectory_append_columns(rows, 1, COLUMNS(__VA_ARGS__), &error)
#define I64(name, number)                                                                          \
    {                                                                                              \
        name, "i64", &(int64_t) {                                                                  \
            number                                                                                 \
        }                                                                                          \
    }
#define F64(name, number)                                                                          \
    {                                                                                              \
        name, "f64", &(double) {                                                                   \
            number                                                                                 \
        }                                                                                          \
    }
#define TEXT(name, text)                                                                           \
    {                                                                                              \
        name, "text", &(const char *) {                                                            \
            text                                                                                   \
        }                                                                                          \
    }

static tnio_trajectory *open_rows(const char *columns) {
    SCOPED(value, config);
    tnio_trajectory *rows = NULL;
    config = sample_config(1);
    OK(tnio_trajectory_open(context, "rows", config, columns, NULL, &rows, &error));
    return rows;
}

/* `json` has single quotes. */
static void expect(tnio_trajectory *rows, const char *key, const char *json) {
    SCOPED(value, found);
    SCOPED_ARRAY(char, text);
    OK(tnio_trajectory_flush(rows, &error));
    OK(tnio_trajectory_read(context, "rows", NULL, &found, &error));
    OK(tnio_value_print(tnio_value_get(found, key), TNIO_JSON, &text, &error));
    for (char *quote = text; (quote = strchr(quote, '"'));) {
        *quote = '\'';
    }
    assert_string_equal(text, json);
}

static void declared_columns_take_text_vectors_and_complex_numbers(void **unused) {
    (void)unused;
    SCOPED(trajectory, rows);
    rows = open_rows("{\"<a, b>: c\": \"c64\", \"t\": \"text\", \"v\": \"c128[]\", \"f\": "
                     "\"bool[]\"}");
    const void *const columns[] = {(float[]){1, -2, 0.5F, 0}, (const char *[]){"", "é"},
                                   (tnio_vector[]){{(double[]){1, 2, 3, 4}, 2}, {NULL, 0}},
                                   (tnio_vector[]){{NULL, 0}, {(uint8_t[]){0, 7}, 2}}};
    OK(tnio_trajectory_append(rows, 2, 4, columns, &error));
    expect(rows, "columns",
           "{'<a, b>: c':[[1.0,-2.0],[0.5,0.0]],'t':['','é'],'v':[[[1.0,2.0],[3.0,4.0]],[]],"
           "'f':[[],[false,true]]}");
}

static void a_column_widens_and_a_later_job_adds_one(void **unused) {
    (void)unused;
    SCOPED(trajectory, rows);
    rows = open_rows(NULL);
    OK(APPEND(rows, I64("E", 0)));
    OK(APPEND(rows, F64("E", -1.5)));
    expect(rows, "columns", "{'E':[0.0,-1.5]}");
    tnio_trajectory_free(rows);
    rows = open_rows("n:i32");
    OK(APPEND(rows, {"E", "c64", (float[]){0, 1}}, {"n", "bool", &(uint8_t){1}}));
    OK(APPEND(rows, {"n", "i32", &(int32_t){-2}}, I64("E", 3)));
    expect(rows, "types", "{'E':'c128','n':'i32'}");
    expect(rows, "columns",
           "{'E':[[0.0,0.0],[-1.5,0.0],[0.0,1.0],[3.0,0.0]],'n':[null,null,1,-2]}");
    assert_false(exists("rows/part-000002.parquet"));
}

static void no_integer_is_rounded_to_suit_its_column(void **unused) {
    (void)unused;
    SCOPED(trajectory, rows);
    rows = open_rows(NULL);
    OK(APPEND(rows, I64("a", -1), I64("b", INT64_MAX)));
    OK(APPEND(rows, {"a", "u64", &(uint64_t){UINT64_MAX}}, F64("b", 0.5)));
    OK(APPEND(rows, I64("a", -2), I64("b", (INT64_C(1) << 53) + 1)));
    expect(rows, "columns",
           "{'a':[-1,18446744073709551615,-2],'b':[9223372036854775807,0.5,9007199254740993]}");
}

static void rows_of_any_kinds_share_a_part(void **unused) {
    (void)unused;
    SCOPED(trajectory, rows);
    rows = open_rows("never:text");
    OK(APPEND(rows, I64("E", 1), I64("n", -1)));
    OK(APPEND(rows, {"S", "i32[]", &(tnio_vector){(int32_t[]){1, 2}, 2}}, TEXT("t", "")));
    OK(APPEND(rows, F64("E", 0.5), {"n", "u64", &(uint64_t){3}}));
    OK(APPEND(rows, {"S", "f64[]", &(tnio_vector){0}}, {"E", "c64", (float[]){0, 1}}));
    OK(APPEND(rows, {"S", "f32[]", &(tnio_vector){&(float){0.5F}, 1}}));
    OK(APPEND(rows, I64("E", 2)));
    expect(rows, "columns",
           "{'never':[null,null,null,null,null,null],"
           "'E':[[1.0,0.0],null,[0.5,0.0],[0.0,1.0],null,[2.0,0.0]],'n':[-1,null,3,null,null,null],"
           "'S':[null,[1.0,2.0],null,[],[0.5],null],'t':[null,'',null,null,null,null]}");
    assert_false(exists("rows/part-000001.parquet"));
}

static void numbers_that_clash_by_turns_cannot_fill_a_directory(void **unused) {
    (void)unused;
    SCOPED(trajectory, rows);
    rows = open_rows(NULL);
    for (int i = 0; i < 4; i++) {
        OK(APPEND(rows, I64("a", INT64_MAX)));
        OK(APPEND(rows, I64("a", 1)));
        OK(APPEND(rows, F64("a", 0.5)));
    }
    FAILS(APPEND(rows, I64("a", INT64_MAX)), TNIO_ERR_ARGUMENT, "\"a\" keeps changing");
    expect(rows, "rows", "12");
    assert_true(exists("rows/part-000007.parquet") && !exists("rows/part-000008.parquet"));
    OK(APPEND(rows, I64("a", INT64_MAX)));
}

static void a_mistake_in_a_row_costs_that_row_alone(void **unused) {
    (void)unused;
    SCOPED(trajectory, rows);
    rows = open_rows("n:u64");
    OK(APPEND(rows, I64("n", 1), TEXT("t", "a")));
#define REFUSES(cause, ...)                                                                        \
    FAILS(APPEND(rows, F64("new", 1), __VA_ARGS__), TNIO_ERR_ARGUMENT, cause)
    REFUSES("rows: the column \"n\" holds u64, and cannot take this f64", F64("n", 1.5));
    REFUSES("holds u64, and cannot take this i64", I64("n", -1));
    REFUSES("holds text, and cannot take this f64", F64("t", 1));
    REFUSES("cannot take this u64[]", {"n", "u64[]", &(tnio_vector){0}});
    REFUSES("not UTF-8", TEXT("t", "\xff"));
    REFUSES("has NULL", TEXT("t", NULL));
    REFUSES("wrong count", {"v", "f64[]", &(tnio_vector){&(double){1}, -1}});
    REFUSES("has NULL", {"v", "f64[]", &(tnio_vector){NULL, 1}});
    REFUSES("two columns \"new\"", F64("new", 2));
    REFUSES("not blank", F64(" ", 2));
    REFUSES("must be UTF-8", F64("\xff", 2));
    REFUSES("must be UTF-8", F64(NULL, 2));
    REFUSES("text[]", {"x", "text[]", &(tnio_vector){0}});
    REFUSES("column type", {"x", NULL, &(double){0}});
    OK(APPEND(rows, I64("n", 2), TEXT("t", "b")));
    expect(rows, "columns", "{'n':[1,2],'t':['a','b']}");
}

static tnio_status encode_bare(const tnio_table *table, tnio_bytes_fn write, void *user,
                               tnio_error **err) {
    return write(user, table->columns[0], 8 * table->num_rows, err);
}

static void an_older_plugin_is_given_no_missing_value(void **unused) {
    (void)unused;
    static const tnio_table_format format = {.struct_size = sizeof format,
                                             .interface = TNIO_TABLE_INTERFACE,
                                             .id = "parquet",
                                             .summary = "older",
                                             .encode = encode_bare};
    static const void *const vtables[] = {&format, NULL};
    static const tnio_plugin plugin = {sizeof plugin, 0, "older", "1", vtables, NULL};
    OK(tnio_context_add_plugin(context, &plugin, &error));
    SCOPED(trajectory, rows);
    rows = open_rows("a:i64, b:i64");
    OK(APPEND(rows, I64("a", 1), I64("b", 1)));
    OK(tnio_trajectory_flush(rows, &error));
    OK(APPEND(rows, I64("a", 2)));
    FAILS(tnio_trajectory_flush(rows, &error), TNIO_ERR_PLUGIN, "\"b\" has a missing value");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(declared_columns_take_text_vectors_and_complex_numbers),
        TEST(a_column_widens_and_a_later_job_adds_one),
        TEST(no_integer_is_rounded_to_suit_its_column),
        TEST(rows_of_any_kinds_share_a_part),
        TEST(numbers_that_clash_by_turns_cannot_fill_a_directory),
        TEST(a_mistake_in_a_row_costs_that_row_alone),
        TEST(an_older_plugin_is_given_no_missing_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
