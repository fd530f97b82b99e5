/* Signed integers of 32 and 64 bits. */
#include <stdbool.h>
#include <string.h>
#include <tnio/plugin.h>

static inline int64_t load(const void *values, int64_t index, size_t size) {
    int32_t narrow = 0;
    int64_t wide = 0;
    memcpy(size == sizeof narrow ? (void *)&narrow : &wide,
           (const char *)values + (size_t)index * size, size);
    return size == sizeof narrow ? narrow : wide;
}

/* False if it does not fit. */
static inline bool store(void *values, int64_t index, size_t size, int64_t wide) {
    int32_t narrow = (int32_t)wide;
    memcpy((char *)values + (size_t)index * size, size == sizeof narrow ? (void *)&narrow : &wide,
           size);
    return size == sizeof wide || narrow == wide;
}

/* To nearest, ties to even. False for NaN and beyond 64 bits. */
static inline bool round_to_integer(double real, int64_t *out) {
    if (!(real >= -0x1p63 && real < 0x1p63)) {
        return false;
    }
    *out = (int64_t)real;
    double rest = real - (double)*out;
    bool is_odd = *out % 2 != 0;
    *out += (rest > 0.5 || (rest == 0.5 && is_odd)) - (rest < -0.5 || (rest == -0.5 && is_odd));
    return true;
}

#define DEFINE_TYPE(name, numpy_code, width, text)                                                 \
    static void name##_to_pairs(const void *values, int64_t count, double *pairs) {                \
        for (int64_t i = 0; i < count; i++) {                                                      \
            pairs[2 * i] = (double)load(values, i, width);                                         \
            pairs[2 * i + 1] = 0;                                                                  \
        }                                                                                          \
    }                                                                                              \
    static int64_t name##_from_pairs(const double *pairs, int64_t count, void *values) {           \
        int64_t out_of_range = 0;                                                                  \
        for (int64_t i = 0; i < count; i++) {                                                      \
            int64_t integer = 0;                                                                   \
            bool is_integer = round_to_integer(pairs[2 * i], &integer);                            \
            out_of_range += !store(values, i, width, integer) || !is_integer;                      \
        }                                                                                          \
        return out_of_range;                                                                       \
    }                                                                                              \
    static int64_t name##_to_integers(const void *values, int64_t count, int64_t *integers) {      \
        for (int64_t i = 0; i < count; i++) {                                                      \
            integers[i] = load(values, i, width);                                                  \
        }                                                                                          \
        return 0;                                                                                  \
    }                                                                                              \
    static int64_t name##_from_integers(const int64_t *integers, int64_t count, void *values) {    \
        int64_t out_of_range = 0;                                                                  \
        for (int64_t i = 0; i < count; i++) {                                                      \
            out_of_range += !store(values, i, width, integers[i]);                                 \
        }                                                                                          \
        return out_of_range;                                                                       \
    }                                                                                              \
    static const tnio_scalar_type name##_type = {                                                  \
        .struct_size = sizeof(tnio_scalar_type),                                                   \
        .interface = TNIO_SCALAR_INTERFACE,                                                        \
        .id = #name,                                                                               \
        .alias = (numpy_code),                                                                     \
        .summary = (text),                                                                         \
        .size = (width),                                                                           \
        .swap_unit = (width),                                                                      \
        .number_class = TNIO_SIGNED,                                                               \
        .precision = 8 * (width)-1,                                                                \
        .max_exponent = 8 * (width)-1,                                                             \
        .to_pairs = name##_to_pairs,                                                               \
        .from_pairs = name##_from_pairs,                                                           \
        .to_integers = name##_to_integers,                                                         \
        .from_integers = name##_from_integers,                                                     \
    }

DEFINE_TYPE(i32, "i4", 4, "signed integer, 32 bits");
DEFINE_TYPE(i64, "i8", 8, "signed integer, 64 bits");

TNIO_PLUGIN(integer, TNIO_PLUGIN_VERSION, &i32_type, &i64_type)
