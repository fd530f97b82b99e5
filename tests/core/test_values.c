/* Values, and their JSON and YAML text. */
#include <stdio.h>

#include "support/members.h"
#include "tests/support/samples.h"

static tnio_status parse(const char *text, int32_t flags, tnio_value **out) {
    return tnio_value_parse(context, text, (int64_t)strlen(text), flags, out, &error);
}

static void assert_reads_as(const char *text, int32_t flags, const char *json) {
    SCOPED(value, value);
    SCOPED_ARRAY(char, printed);
    OK(parse(text, flags, &value));
    OK(tnio_value_print(value, flags & ~TNIO_YAML, &printed, &error));
    assert_string_equal(printed, json);
}

static void text_is_read_exactly(void **state) {
    (void)state;
    assert_reads_as("[18446744073709551615, -9223372036854775808, 1.0, -0.0, 1e-7, 0.1]", TNIO_JSON,
                    "[18446744073709551615,-9223372036854775808,1.0,-0.0,1e-07,0.1]");
    assert_reads_as("\xef\xbb\xbf{\"a\":\r\n \"\\ud83d\\ude00\\n\\\"\", \"\": null}",
                    TNIO_JSON_ASCII, "{\"a\":\"\\ud83d\\ude00\\u000a\\\"\",\"\":null}");
    assert_reads_as("a: 0x1F\nb: [yes, True, '1', 1.5, ~, 1e3, e]\nc:\n", TNIO_YAML,
                    "{\"a\":31,\"b\":[\"yes\",true,\"1\",1.5,null,1000.0,\"e\"],\"c\":null}");
    assert_reads_as("[-.inf]", TNIO_YAML, "[{\"$f64\":\"fff0000000000000\"}]");
}

static void mistakes_get_line_and_column(void **state) {
    (void)state;
    tnio_value *value = NULL;
    FAILS(parse("{\"a\": 1,\n \"a\": 2}", TNIO_JSON, &value), TNIO_ERR_CORRUPT,
          "line 2, column 3: the key \"a\" is repeated");
    FAILS(parse("[18446744073709551616]", TNIO_JSON, &value), TNIO_ERR_OVERFLOW,
          "line 1, column 2");
    FAILS(parse("[1,]", TNIO_JSON, &value), TNIO_ERR_CORRUPT, "line 1");
    FAILS(parse("[NaN]", TNIO_JSON, &value), TNIO_ERR_CORRUPT, "line 1");
    FAILS(parse("", TNIO_JSON, &value), TNIO_ERR_CORRUPT, "line 1");
    FAILS(parse("[\"\\u0000\"]", TNIO_JSON, &value), TNIO_ERR_CORRUPT, "NUL");
    FAILS(parse("a: &x 1\nb: *x\n", TNIO_YAML, &value), TNIO_ERR_CORRUPT, "aliases");
    FAILS(parse("a: \xff\n", TNIO_YAML, &value), TNIO_ERR_CORRUPT, "line 1, column 4");
    SCOPED_BUFFER(deep);
    memset(buffer_extend(&deep, 30000), '[', 30000);
    FAILS(parse(deep.data, TNIO_JSON, &value), TNIO_ERR_LIMIT, "max_nesting");
}

static void every_float_and_key_survives_exact_json(void **state) {
    (void)state;
    SCOPED(value, value);
    OK(tnio_value_new(&value, &error));
    put_text(value, "$f64", "7ff0000000000000", &error);
    put_int(value, "$$", 1, &error);
    tnio_value *list = put_list(value, "floats", &error);
    uint64_t seed = 2;
    for (int i = 0; i < 5000; i++) {
        union {
            uint64_t bits;
            double real;
        } number = {next_random(&seed) | (i % 10 ? 0 : UINT64_C(0x7ff) << 52)};
        OK(tnio_value_set_float(tnio_value_push(list, &error), number.real, &error));
    }
    SCOPED_ARRAY(char, text);
    SCOPED(value, again);
    OK(tnio_value_print(value, TNIO_JSON_EXACT | TNIO_JSON_PRETTY, &text, &error));
    OK(parse(text, TNIO_JSON_EXACT, &again));
    assert_true(tnio_value_equal(value, again));
    OK(tnio_value_set_int(tnio_value_at(tnio_value_get(again, "floats"), 4999), 0, &error));
    assert_false(tnio_value_equal(value, again));
}

/* Only libfyaml takes a byte order mark, so with one the text bypasses our own short cut. */
static void json_is_read_as_libfyaml_reads_it(void **state) {
    (void)state;
    static const char *const seeds[] = {
        "{\"a\":[1,-20,0,-0,3.5,4],\"b\":{\"$f64\":\"7ff8000000000001\"},\"$$c\":[[],{}]}",
        "[true, false,\n null, 1e3, -0.25E-2, 10, [ 1 , 2 ], 1.0e+308]",
        "[9223372036854775807,-9223372036854775808,18446744073709551615,999999999999999999]",
        "{\"a\":\"\\u00e9\\u20ac\\ud83d\\ude00\\u000a\",\"b\":\"\\\"\\\\\\/"
        "\\b\\f\\n\\r\\t\xc3\xa9\"}"};
    static const char alphabet[] = "{}[]\",:\\-+.eEu0189adx$ \n\x01\xc3";
    uint64_t seed = 5;
    int accepted = 0;
    for (int trial = 0; trial < 20000; trial++) {
        char marked[200];
        char *text = marked + 3;
        (void)snprintf(marked, sizeof marked, "\xef\xbb\xbf%s", seeds[trial % 4]);
        for (int64_t edits = random_below(&seed, 3); edits-- > 0;) {
            char *at = text + random_below(&seed, (int64_t)strlen(text));
            int64_t shift = random_below(&seed, 3);
            memmove(at + (shift == 1), at + (shift == 2), strlen(at) + (shift != 2));
            if (shift != 2) {
                *at = alphabet[random_below(&seed, sizeof alphabet - 1)];
            }
        }
        SCOPED(value, ours);
        SCOPED(value, theirs);
        int32_t flags = trial / 4 % 2 ? TNIO_JSON_EXACT : TNIO_JSON;
        int64_t size = (int64_t)strlen(text);
        if (tnio_value_parse(context, text, size, flags, &ours, NULL) !=
                tnio_value_parse(context, marked, size + 3, flags, &theirs, NULL) ||
            !tnio_value_equal(ours, theirs)) {
            fail_msg("they differ on %s", text);
        }
        accepted += ours != NULL;
    }
    assert_in_range(accepted, 8000, 16000);
}

static void large_maps_find_and_remove_keys(void **state) {
    (void)state;
    SCOPED(value, map);
    OK(tnio_value_new(&map, &error));
    char key[24];
    for (int i = 0; i < 2 * 50000; i++) {
        (void)snprintf(key, sizeof key, "k%d", i % 50000);
        OK(put_int(map, key, int_member(map, key) + i % 50000, &error));
    }
    tnio_value_remove(map, "k7");
    assert_int_equal(tnio_value_count(map), 49999);
    assert_null(tnio_value_get(map, "k7"));
    assert_int_equal(int_member(map, "k49999"), 2 * 49999);
    assert_string_equal(tnio_value_key(map, 7), "k8");
    for (int i = 0; i < 50000; i += 100) {
        (void)snprintf(key, sizeof key, "k%d", i);
        tnio_value_remove(map, key);
    }
    assert_int_equal(tnio_value_count(map), 49499);
    for (int64_t i = 0; i < tnio_value_count(map); i++) {
        assert_ptr_equal(tnio_value_get(map, tnio_value_key(map, i)), tnio_value_at(map, i));
    }
}

static void a_value_can_be_copied_into_itself(void **state) {
    (void)state;
    SCOPED(value, value);
    SCOPED_ARRAY(char, text);
    OK(parse("{\"a\":[1],\"b\":2}", TNIO_JSON, &value));
    OK(tnio_value_set_copy(tnio_value_get(value, "b"), value, &error));
    OK(tnio_value_print(value, TNIO_JSON, &text, &error));
    assert_string_equal(text, "{\"a\":[1],\"b\":{\"a\":[1],\"b\":2}}");
    OK(tnio_value_set_copy(value, tnio_value_get(value, "a"), &error));
    assert_int_equal(tnio_value_int(tnio_value_at(value, 0)), 1);
}

static void the_first_error_stops_later_calls(void **state) {
    (void)state;
    SCOPED(value, value);
    OK(tnio_value_new(&value, &error));
    tnio_value_set_text(value, "\xc3(\x1b", &error);
    tnio_value_set_int(value, 5, &error);
    assert_int_equal(tnio_value_type(value), TNIO_NULL);
    FAILS(tnio_save(NULL, "x", NULL, &error), TNIO_ERR_ARGUMENT,
          "\"\\xc3(\\x1b\" is not valid UTF-8");
    assert_int_equal(tnio_save(NULL, "x", NULL, NULL), TNIO_ERR_ARGUMENT);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(text_is_read_exactly),
                                       TEST(mistakes_get_line_and_column),
                                       TEST(every_float_and_key_survives_exact_json),
                                       TEST(json_is_read_as_libfyaml_reads_it),
                                       TEST(large_maps_find_and_remove_keys),
                                       TEST(a_value_can_be_copied_into_itself),
                                       TEST(the_first_error_stops_later_calls)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
