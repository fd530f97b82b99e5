/* The encodings are those of RFC 8949, most of them from its appendix A. */
#include "plugins/formats/cbor/codec.h"
#include "tests/support/harness.h"

typedef struct example {
    const char *hex;
    const char *text; /* the value as JSON, or a part of the error's message */
} example;

static void append_hex(buffer *out, const char *hex) {
    for (; *hex; hex += 2) {
        unsigned char byte = (unsigned char)strtoul((char[]){hex[0], hex[1], 0}, NULL, 16);
        buffer_append(out, &byte, 1);
    }
}

/* Decodes from memory of the exact size, so that a sanitizer sees a read past its end. */
static tnio_status decode(const char *hex, int32_t flags, tnio_value **out) {
    SCOPED_BUFFER(bytes);
    SCOPED_ARRAY(char, exact);
    append_hex(&bytes, hex);
    exact = copy_array(bytes.data, bytes.size, 1);
    return codec_decode(context, exact, bytes.size, flags, out, &error);
}

static void check_decodes(example given, int32_t flags, tnio_value **expected) {
    SCOPED(value, decoded);
    OK(tnio_value_parse(context, given.text, (int64_t)strlen(given.text), TNIO_JSON_EXACT, expected,
                        &error));
    OK(decode(given.hex, flags, &decoded));
    if (!tnio_value_equal(decoded, *expected)) {
        fail_msg("%s is not %s", given.hex, given.text);
    }
}

static void encodes_and_decodes(void **state) {
    (void)state;
    static const example examples[] = {
        {"17", "23"},
        {"1818", "24"},
        {"1903e8", "1000"},
        {"1a000f4240", "1000000"},
        {"1bffffffffffffffff", "18446744073709551615"},
        {"20", "-1"},
        {"3863", "-100"},
        {"3903e7", "-1000"},
        {"3affffffff", "-4294967296"},
        {"3b7fffffffffffffff", "-9223372036854775808"},
        {"fb3ff199999999999a", "1.1"},
        {"fb8000000000000000", "-0.0"},
        {"fb7ff0000000000000", "{\"$f64\": \"7ff0000000000000\"}"},
        {"48010000000000f0ff", "{\"$f64\": \"fff0000000000001\"}"},
        {"83f4f5f6", "[false, true, null]"},
        {"826062c3bc", "[\"\", \"\\u00fc\"]"},
        {"a2616280616181a0", "{\"b\": [], \"a\": [{}]}"},
    };
    for (int64_t i = 0; i < COUNT_OF(examples); i++) {
        SCOPED(value, value);
        SCOPED_BUFFER(expected);
        SCOPED_BUFFER(encoded);
        check_decodes(examples[i], 0, &value);
        append_hex(&expected, examples[i].hex);
        OK(codec_encode(value, &encoded, &error));
        assert_int_equal(encoded.size, expected.size);
        assert_memory_equal(encoded.data, expected.data, (size_t)expected.size);
    }
}

static void only_lenience_takes_other_writers_items(void **state) {
    (void)state;
    static const example examples[] = {
        {"4301ff00", "[1, 255, 0]"},
        {"480000000000000000", "[0, 0, 0, 0, 0, 0, 0, 0]"},
        {"5f42010243030405ff", "[1, 2, 3, 4, 5]"},
        {"7f657374726561646d696e67ff", "\"streaming\""},
        {"bf61610161629f0203ffff", "{\"a\": 1, \"b\": [2, 3]}"},
        {"d9d9f7c6d401", "1"},
        {"f93e00", "1.5"},
        {"fa47c35000", "100000.0"},
        {"f7", "null"},
    };
    for (int64_t i = 0; i < COUNT_OF(examples); i++) {
        SCOPED(value, value);
        FAILS(decode(examples[i].hex, 0, &value), TNIO_ERR_CORRUPT, "CBOR byte 0: ");
        check_decodes(examples[i], CODEC_LENIENT, &value);
    }
}

static void malformed_items_are_named(void **state) {
    (void)state;
    static const example examples[] = {
        {"", "ends where an item is due"},
        {"1903", "runs past the end"},
        {"7bffffffffffffffff61", "runs past the end"},
        {"5bfffffffffffffff8", "runs past the end"},
        {"9bffffffffffffffff00", "an array claims 18446744073709551615 items"},
        {"a2616101", "a map claims 2 items"},
        {"a2616101616102", "byte 4: duplicate map key \"a\""},
        {"a10102", "key is not text"},
        {"62c328", "not valid UTF-8"},
        {"63eda080", "not valid UTF-8"},
        {"a161ff00", "not valid UTF-8"},
        {"626100", "NUL"},
        {"3b8000000000000000", "below -2^63"},
        {"81ff", "a break"},
        {"1c", "starts with 0x1c"},
        {"000000", "2 bytes remain"},
    };
    tnio_value *value = NULL;
    for (int64_t i = 0; i < COUNT_OF(examples); i++) {
        FAILS(decode(examples[i].hex, 0, &value), TNIO_ERR_CORRUPT, examples[i].text);
        FAILS(decode(examples[i].hex, CODEC_LENIENT, &value), TNIO_ERR_CORRUPT, examples[i].text);
        assert_null(value);
    }
    FAILS(decode("7f4161ff", CODEC_LENIENT, &value), TNIO_ERR_CORRUPT, "piece of another type");
    FAILS(decode("9f01", CODEC_LENIENT, &value), TNIO_ERR_CORRUPT, "ends where");
    FAILS(decode("bf6161ff", CODEC_LENIENT, &value), TNIO_ERR_CORRUPT, "a break");
}

static void nesting_is_limited(void **state) {
    (void)state;
    SCOPED(value, value);
    OK(tnio_context_set_limit(context, "max_nesting", 8, &error));
    FAILS(decode("818181818181818180", 0, &value), TNIO_ERR_LIMIT, "max_nesting");
    OK(decode("818181818181818100", 0, &value));
}

static void lists_keep_integers_of_every_length_among_other_items(void **state) {
    (void)state;
    SCOPED(value, lists);
    SCOPED(value, again);
    SCOPED_BUFFER(encoded);
    OK(tnio_value_new(&lists, &error));
    for (int bits = 0; bits < 63; bits++) {
        int64_t edge = bits == 0 ? 24 : INT64_C(1) << bits;
        const int64_t integers[] = {0, edge - 1, -edge, edge, -edge - 1, -1};
        tnio_value *list = tnio_value_push(lists, &error);
        OK(tnio_value_set_ints(list, COUNT_OF(integers), integers, &error));
        OK(tnio_value_set_text(tnio_value_push(list, &error), "x", &error));
        OK(tnio_value_set_int(tnio_value_push(list, &error), edge, &error));
        OK(tnio_value_set_ints(tnio_value_push(lists, &error), bits % 7, integers, &error));
        OK(tnio_value_set_int(tnio_value_push(lists, &error), bits, &error));
    }
    OK(codec_encode(lists, &encoded, &error));
    OK(codec_decode(context, encoded.data, encoded.size, 0, &again, &error));
    assert_true(tnio_value_equal(lists, again));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(lists_keep_integers_of_every_length_among_other_items),
        TEST(encodes_and_decodes),
        TEST(only_lenience_takes_other_writers_items),
        TEST(malformed_items_are_named),
        TEST(nesting_is_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
