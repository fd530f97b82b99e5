/* f32, f64, c64 and c128, and the casts among them. */
#include <float.h>
#include <math.h>
#ifdef __SSE2__
#include <xmmintrin.h>
#endif

#include "tests/support/samples.h"

enum { COUNT = 20000 };

static const uint32_t special_floats[] = {
    0x00000000, 0x80000000, 0x00000001, 0x807fffff, 0x00800000, 0x7f7fffff, 0x7f800000,
    0xff800000, 0x7f800001, 0xffbfffff, 0x7fc00000, 0xffc00001, 0x7fffffff,
};

static const tnio_scalar_type *type(const char *name) {
    const void *found = NULL;
    OK(tnio_context_find(context, TNIO_SCALAR_INTERFACE, name, &found, &error));
    return found;
}

static tnio_status cast(const char *from, const void *source, const char *to, void *target,
                        int64_t count) {
    return tnio_scalar_cast(type(from), source, type(to), target, count, &error);
}

static void types_describe_themselves(void **state) {
    (void)state;
    static const char *const names[][2] = {
        {"f32", "f4"}, {"f64", "f8"}, {"c64", "c8"}, {"c128", "c16"}};
    for (int i = 0; i < 4; i++) {
        const tnio_scalar_type *found = type(names[i][0]);
        bool single = i % 2 == 0;
        bool real = i < 2;
        assert_ptr_equal(found, type(names[i][1]));
        assert_int_equal(found->swap_unit, single ? sizeof(float) : sizeof(double));
        assert_int_equal(found->size, found->swap_unit * (real ? 1 : 2));
        assert_int_equal(found->number_class, real ? TNIO_REAL : TNIO_COMPLEX);
        assert_int_equal(found->precision, single ? FLT_MANT_DIG : DBL_MANT_DIG);
        assert_int_equal(found->max_exponent, single ? FLT_MAX_EXP : DBL_MAX_EXP);
        assert_true(ldexp(1, found->min_exponent) == (single ? FLT_TRUE_MIN : DBL_TRUE_MIN));
    }
}

/* All three arrays start at odd addresses. */
static void check_there_and_back(const char *narrow, const char *wide) {
    size_t size = (size_t)type(narrow)->size * COUNT;
    SCOPED_ARRAY(unsigned char, memory);
    memory = malloc(1 + 2 * size + (size_t)type(wide)->size * COUNT);
    assert_non_null(memory);
    unsigned char *source = memory + 1;
    unsigned char *back = source + size;
    uint64_t seed = 7;
    for (size_t i = 0; i < size; i++) {
        source[i] = (unsigned char)next_random(&seed);
    }
    memcpy(source, special_floats, sizeof special_floats);
    OK(cast(narrow, source, wide, back + size, COUNT));
    OK(cast(wide, back + size, narrow, back, COUNT));
    assert_true(memcmp(source, back, size) == 0);
}

static void widening_and_narrowing_again_keeps_every_bit(void **state) {
    (void)state;
    static const char *const pairs[][2] = {
        {"f32", "f64"}, {"f32", "c64"}, {"f32", "c128"}, {"f64", "c128"},  {"c64", "c128"},
        {"f32", "f32"}, {"f64", "f64"}, {"c64", "c64"},  {"c128", "c128"},
    };
    for (int64_t i = 0; i < COUNT_OF(pairs); i++) {
        check_there_and_back(pairs[i][0], pairs[i][1]);
    }
}

#ifdef __SSE2__
static void subnormals_survive_the_mode_that_fast_math_sets(void **state) {
    (void)state;
    enum { FLUSH_TO_ZERO = 0x8000, DENORMALS_ARE_ZERO = 0x0040 };
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | FLUSH_TO_ZERO | DENORMALS_ARE_ZERO);
    check_there_and_back("f32", "f64");
    _mm_setcsr(mode);
}
#endif

static void check_against_c(double value) {
    float expected = (float)value;
    float narrowed = 0;
    OK(cast("f64", &value, "f32", &narrowed, 1));
    assert_memory_equal(&narrowed, &expected, sizeof expected);
    double pair[2] = {1, 1};
    double expected_pair[2] = {expected, 0};
    OK(cast("f32", &narrowed, "c128", pair, 1));
    assert_memory_equal(pair, expected_pair, sizeof pair);
}

static void finite_values_round_as_in_c(void **state) {
    (void)state;
    static const double edges[] = {
        0,        DBL_TRUE_MIN,    0x1p-150,     0x1.0000000000001p-150, 0x3p-150,
        0x5p-150, 0x1.fffffep-127, 0x1.000001p0, 0x1.000003p0,           0x1.fffffefffffffp127,
        INFINITY,
    };
    for (int64_t i = 0; i < COUNT_OF(edges); i++) {
        check_against_c(edges[i]);
        check_against_c(-edges[i]);
    }
    uint64_t seed = 3;
    for (int i = 0; i < COUNT; i++) {
        int exponent = (int)(next_random(&seed) % 290) - 226;
        check_against_c(ldexp((double)(int64_t)next_random(&seed), exponent));
    }
}

static void nans_keep_their_sign_and_leading_payload(void **state) {
    (void)state;
    const uint64_t doubles[] = {0x7ff0000020000000, 0xfff8000040000001, 0xfff0000000000001};
    const uint32_t expected[] = {0x7f800001, 0xffc00002, 0xffc00000};
    uint32_t floats[3];
    OK(cast("f64", doubles, "f32", floats, 3));
    assert_memory_equal(floats, expected, sizeof expected);
    uint64_t widened = 0;
    OK(cast("f32", floats, "f64", &widened, 1));
    assert_int_equal(widened, doubles[0]);
}

static void finite_values_that_would_become_infinite_are_out_of_range(void **state) {
    (void)state;
    const double pairs[] = {0x1.ffffffp127, 0, 1, -DBL_MAX, 1e39, 1e39, INFINITY, NAN};
    float floats[8];
    assert_int_equal(type("f32")->from_pairs(pairs, 4, floats), 2);
    assert_int_equal(type("c64")->from_pairs(pairs, 4, floats), 3);
    FAILS(cast("f64", pairs, "f32", floats, 1), TNIO_ERR_OVERFLOW, "f32");
    FAILS(cast("c128", pairs + 2, "c64", floats, 1), TNIO_ERR_OVERFLOW, "c64");
    OK(cast("c128", pairs + 6, "c64", floats, 1));
    assert_true(isinf(floats[0]) && isnan(floats[1]));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(types_describe_themselves),
        TEST(widening_and_narrowing_again_keeps_every_bit),
#ifdef __SSE2__
        TEST(subnormals_survive_the_mode_that_fast_math_sets),
#endif
        TEST(finite_values_round_as_in_c),
        TEST(nans_keep_their_sign_and_leading_payload),
        TEST(finite_values_that_would_become_infinite_are_out_of_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
