/* The 16-bit floats and the integers, through tnio_scalar_cast. */
#include <math.h>

#include "tests/support/samples.h"

static tnio_status cast(const char *from, const void *source, const char *to, void *target) {
    const void *types[2] = {0};
    tnio_context_find(context, TNIO_SCALAR_INTERFACE, from, &types[0], &error);
    tnio_context_find(context, TNIO_SCALAR_INTERFACE, to, &types[1], &error);
    return tnio_scalar_cast(types[0], source, types[1], target, 1, &error);
}

static double widened(const char *type, uint16_t bits) {
    double real = 0;
    OK(cast(type, &bits, "f64", &real));
    return real;
}

static uint16_t narrowed(const char *type, double real) {
    uint16_t bits = 0;
    OK(cast("f64", &real, type, &bits));
    return bits;
}

static void check_16_bit_float(const char *type, int digits, int bias) {
    uint16_t infinity = (uint16_t)(0x8000 - (1 << digits));
    for (int bits = 0; bits < 0x10000; bits++) {
        float single = 0;
        uint16_t again = 0;
        OK(cast(type, &(uint16_t){(uint16_t)bits}, "f32", &single));
        OK(cast("f32", &single, type, &again));
        assert_int_equal(again, bits);
    }
    for (uint16_t bits = 0; bits < infinity; bits++) {
        int exponent = bits >> digits;
        double low = ldexp(bits % (1 << digits) + (exponent ? 1 << digits : 0),
                           (exponent ? exponent : 1) - bias - digits);
        assert_true(widened(type, bits) == low && widened(type, bits | 0x8000) == -low);
        double tie = low + ldexp(0.5, (exponent ? exponent : 1) - bias - digits);
        assert_int_equal(narrowed(type, nextafter(tie, 0)), bits);
        if (bits + 1 == infinity) {
            FAILS(cast("f64", &tie, type, &(uint16_t){0}), TNIO_ERR_OVERFLOW, type);
        } else {
            assert_int_equal(narrowed(type, tie), bits + bits % 2);
            assert_int_equal(narrowed(type, nextafter(tie, INFINITY)), bits + 1);
        }
    }
    assert_int_equal(narrowed(type, INFINITY), infinity);
    assert_int_equal(narrowed(type, -0x1p-1074), 0x8000);
    uint16_t nan = 0;
    OK(cast("f64", &(uint64_t){UINT64_C(0x7ff0000000000001)}, type, &nan));
    assert_true(isnan(widened(type, nan)));
}

static void every_16_bit_float_widens_exactly_and_ties_round_to_even(void **state) {
    (void)state;
    check_16_bit_float("f16", 10, 15);
    check_16_bit_float("bf16", 7, 127);
}

static void integers_round_to_even_and_never_wrap(void **state) {
    (void)state;
    const double reals[] = {0.5, 1.5, -2.5, -0.6, 2147483647.4, -2147483648.5};
    const int32_t expected[] = {0, 2, -2, -1, INT32_MAX, INT32_MIN};
    int32_t narrow = 0;
    int64_t wide = 0;
    for (int64_t i = 0; i < COUNT_OF(reals); i++) {
        OK(cast("f64", &reals[i], "i32", &narrow));
        OK(cast("i32", &narrow, "i64", &wide));
        assert_true(wide == expected[i]);
    }
    OK(cast("f64", &(double){-0x1p63}, "i64", &wide));
    assert_true(wide == INT64_MIN);
    FAILS(cast("f64", &(double){2147483647.5}, "i32", &narrow), TNIO_ERR_OVERFLOW, "range of i32");
    FAILS(cast("f64", &(double){0x1p63}, "i64", &wide), TNIO_ERR_OVERFLOW, "range of i64");
    FAILS(cast("f64", &(double){NAN}, "i64", &wide), TNIO_ERR_OVERFLOW, "range of i64");
    FAILS(cast("i64", &(int64_t){INT64_C(1) << 31}, "i32", &narrow), TNIO_ERR_OVERFLOW,
          "range of i32");
}

static void every_integer_type_ends_where_it_should(void **state) {
    (void)state;
    static const struct {
        const char *id;
        int64_t least, most;
    } types[] = {{"bool", 0, 1},          {"int8", INT8_MIN, INT8_MAX},
                 {"uint8", 0, UINT8_MAX}, {"i16", INT16_MIN, INT16_MAX},
                 {"u16", 0, UINT16_MAX},  {"i32", INT32_MIN, INT32_MAX},
                 {"u32", 0, UINT32_MAX}};
    for (int64_t i = 0; i < 2 * COUNT_OF(types); i++) {
        const char *id = types[i / 2].id;
        int64_t edge = i % 2 ? types[i / 2].most : types[i / 2].least;
        int64_t outward = i % 2 ? 1 : -1;
        int64_t stored = 0;
        int64_t back = 0;
        double real = 0;
        OK(cast("i64", &edge, id, &stored));
        OK(cast(id, &stored, "f64", &real));
        assert_true(real == (double)edge);
        OK(cast("f64", &(double){real + 0.4 * (double)outward}, id, &stored));
        OK(cast(id, &stored, "i64", &back));
        assert_true(back == edge);
        FAILS(cast("i64", &(int64_t){edge + outward}, id, &stored), TNIO_ERR_OVERFLOW, id);
        FAILS(cast("f64", &(double){real + 0.6 * (double)outward}, id, &stored), TNIO_ERR_OVERFLOW,
              id);
        FAILS(cast("f64", &(double){NAN}, id, &stored), TNIO_ERR_OVERFLOW, id);
        FAILS(cast("u64", &(uint64_t){UINT64_MAX}, id, &stored), TNIO_ERR_OVERFLOW, id);
    }
}

static void the_upper_half_of_u64_never_turns_negative(void **state) {
    (void)state;
    uint64_t large = 0;
    int64_t wide = 0;
    double real = 0;
    OK(cast("u64", &(uint64_t){UINT64_MAX}, "u64", &large));
    assert_true(large == UINT64_MAX);
    OK(cast("u64", &large, "f64", &real));
    assert_true(real == 0x1p64);
    FAILS(cast("f64", &real, "u64", &large), TNIO_ERR_OVERFLOW, "range of u64");
    OK(cast("f64", &(double){0x1p64 - 2048}, "u64", &large));
    assert_true(large == UINT64_MAX - 2047);
    OK(cast("u64", &(uint64_t){INT64_MAX}, "i64", &wide));
    assert_true(wide == INT64_MAX);
    FAILS(cast("u64", &(uint64_t){UINT64_C(1) << 63}, "i64", &wide), TNIO_ERR_OVERFLOW,
          "range of i64");
    FAILS(cast("i64", &(int64_t){-1}, "u64", &large), TNIO_ERR_OVERFLOW, "range of u64");
}

static void any_byte_but_zero_is_true(void **state) {
    (void)state;
    int8_t number = 0;
    OK(cast("bool", &(uint8_t){0xfe}, "int8", &number));
    assert_int_equal(number, 1);
}

static void numpy_codes_count_bytes(void **state) {
    (void)state;
    static const char *const ids[][2] = {{"b1", "bool"}, {"i1", "int8"}, {"i2", "i16"},
                                         {"i4", "i32"},  {"i8", "i64"},  {"u1", "uint8"},
                                         {"u2", "u16"},  {"u4", "u32"},  {"u8", "u64"}};
    for (int64_t i = 0; i < COUNT_OF(ids); i++) {
        const void *found = NULL;
        OK(tnio_context_find(context, TNIO_SCALAR_INTERFACE, ids[i][0], &found, &error));
        assert_string_equal(((const tnio_scalar_type *)found)->id, ids[i][1]);
    }
}

/* The one number besides zero that every type holds. */
static void fill_with_ones(const tnio_tensor *tensor) {
    const tnio_scalar_type *type = tnio_tensor_scalar_type(tensor);
    const void *data = NULL;
    OK(tnio_tensor_view(tensor, 0, &data, &error));
    for (int64_t at = 0; at < tnio_tensor_size(tensor); at += type->size) {
        type->from_pairs((double[]){1, 0}, 1, (char *)data + at);
    }
}

static void only_casts_that_keep_every_value_pass_without_lossy(void **state) {
    (void)state;
    static const char *const holders[][2] = {
        {"f16", " f16 f32 f64 c64 c128 "},
        {"bf16", " bf16 f32 f64 c64 c128 "},
        {"f32", " f32 f64 c64 c128 "},
        {"f64", " f64 c128 "},
        {"c64", " c64 c128 "},
        {"c128", " c128 "},
        {"int8", " int8 i16 i32 i64 f16 bf16 f32 f64 c64 c128 "},
        {"i16", " i16 i32 i64 f32 f64 c64 c128 "},
        {"i32", " i32 i64 f64 c128 "},
        {"i64", " i64 "},
        {"bool", " bool uint8 u16 u32 u64 int8 i16 i32 i64 f16 bf16 f32 f64 c64 c128 "},
        {"uint8", " uint8 u16 u32 u64 i16 i32 i64 f16 bf16 f32 f64 c64 c128 "},
        {"u16", " u16 u32 u64 i32 i64 f32 f64 c64 c128 "},
        {"u32", " u32 u64 i64 f64 c128 "},
        {"u64", " u64 "}};
    for (int64_t pair = 0; pair < COUNT_OF(holders) * COUNT_OF(holders); pair++) {
        const char *const *from = holders[pair / COUNT_OF(holders)];
        const char *to = holders[pair % COUNT_OF(holders)][0];
        SCOPED(document, source);
        SCOPED(document, loaded);
        SCOPED_BUFFER(word);
        SCOPED_BUFFER(setting);
        source = sample_document((sample){.scalar = from[0]});
        fill_with_ones(tnio_document_tensor_at(source, 0));
        buffer_printf(&word, " %s ", to);
        buffer_printf(&setting, "scalar=%s", to);
        tnio_status status =
            tnio_save(source, "cast.tnio", OPTIONS(setting.data, "sync=false"), &error);
        if (strstr(from[1], word.data)) {
            OK(status);
        } else {
            FAILS(status, TNIO_ERR_LOSSY, "--lossy");
            OK(tnio_save(source, "cast.tnio", OPTIONS(setting.data, "sync=false", "lossy=true"),
                         &error));
        }
        OK(tnio_load(context, "cast.tnio", NULL, &loaded, &error));
        assert_string_equal(tnio_tensor_scalar(tnio_document_tensor_at(loaded, 0)), to);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_16_bit_float_widens_exactly_and_ties_round_to_even),
        TEST(integers_round_to_even_and_never_wrap),
        TEST(every_integer_type_ends_where_it_should),
        TEST(the_upper_half_of_u64_never_turns_negative),
        TEST(any_byte_but_zero_is_true),
        TEST(numpy_codes_count_bytes),
        TEST(only_casts_that_keep_every_value_pass_without_lossy)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
