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

static void only_casts_that_keep_every_value_pass_without_lossy(void **state) {
    (void)state;
    static const char *const holders[][2] = {{"f16", " f16 f32 f64 c64 c128 "},
                                             {"bf16", " bf16 f32 f64 c64 c128 "},
                                             {"f32", " f32 f64 c64 c128 "},
                                             {"f64", " f64 c128 "},
                                             {"c64", " c64 c128 "},
                                             {"c128", " c128 "},
                                             {"i32", " i32 i64 f64 c128 "},
                                             {"i64", " i64 "}};
    for (int64_t pair = 0; pair < COUNT_OF(holders) * COUNT_OF(holders); pair++) {
        const char *const *from = holders[pair / COUNT_OF(holders)];
        const char *to = holders[pair % COUNT_OF(holders)][0];
        SCOPED(document, source);
        SCOPED(document, loaded);
        SCOPED_BUFFER(word);
        SCOPED_BUFFER(setting);
        source = sample_document((sample){.scalar = from[0]});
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
        TEST(only_casts_that_keep_every_value_pass_without_lossy)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
