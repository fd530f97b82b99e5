/* Integers of 8 to 64 bits, and booleans as the integers 0 and 1. */
#include <stdbool.h>
#include <string.h>
#include <tnio/plugin.h>

typedef struct layout {
    size_t size;
    int precision;
    bool is_signed;
} layout;

typedef union element {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
} element;

static inline uint64_t greatest(layout type) {
    return UINT64_MAX >> (64 - type.precision);
}

/* A negative number comes in two's complement of 64 bits. */
static inline uint64_t load(layout type, const void *values, int64_t index) {
    element one = {.u64 = 0};
    memcpy(&one, (const char *)values + (size_t)index * type.size, type.size);
    uint64_t bits = type.size == 1   ? one.u8
                    : type.size == 2 ? one.u16
                    : type.size == 4 ? one.u32
                                     : one.u64;
    if (type.precision == 1) {
        return bits != 0; /* as in NumPy, any byte but 0 is true */
    }
    return type.is_signed && bits > greatest(type) ? bits | ~greatest(type) : bits;
}

/* False if it does not fit, and then 0 is stored. */
static inline bool store(layout type, void *values, int64_t index, uint64_t bits,
                         bool is_negative) {
    bool fits = is_negative ? type.is_signed && ~bits <= greatest(type) : bits <= greatest(type);
    bits = fits ? bits : 0;
    element one = type.size == 1   ? (element){.u8 = (uint8_t)bits}
                  : type.size == 2 ? (element){.u16 = (uint16_t)bits}
                  : type.size == 4 ? (element){.u32 = (uint32_t)bits}
                                   : (element){.u64 = bits};
    memcpy((char *)values + (size_t)index * type.size, &one, type.size);
    return fits;
}

/* To nearest, ties to even. False for NaN and beyond 64 bits. */
static inline bool round_to_integer(double real, uint64_t *bits, bool *is_negative) {
    if (!(real >= -0x1p63 && real < 0x1p64)) {
        return false;
    }
    double magnitude = real < 0 ? -real : real;
    uint64_t whole = (uint64_t)magnitude;
    double rest = magnitude - (double)whole;
    whole += rest > 0.5 || (rest == 0.5 && whole % 2 != 0);
    *is_negative = real < 0 && whole != 0;
    *bits = *is_negative ? -whole : whole;
    return true;
}

static inline void to_pairs(layout type, const void *values, int64_t count, double *pairs) {
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = load(type, values, i);
        pairs[2 * i] = type.is_signed ? (double)(int64_t)bits : (double)bits;
        pairs[2 * i + 1] = 0;
    }
}

static inline int64_t from_pairs(layout type, const double *pairs, int64_t count, void *values) {
    int64_t out_of_range = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        bool is_negative = false;
        bool is_integer = round_to_integer(pairs[2 * i], &bits, &is_negative);
        out_of_range += !store(type, values, i, bits, is_negative) || !is_integer;
    }
    return out_of_range;
}

static inline int64_t to_integers(layout type, const void *values, int64_t count,
                                  int64_t *integers) {
    int64_t out_of_range = 0;
    for (int64_t i = 0; i < count; i++) {
        integers[i] = (int64_t)load(type, values, i);
        out_of_range += !type.is_signed && integers[i] < 0;
    }
    return out_of_range;
}

static inline int64_t from_integers(layout type, const int64_t *integers, int64_t count,
                                    void *values) {
    int64_t out_of_range = 0;
    for (int64_t i = 0; i < count; i++) {
        out_of_range += !store(type, values, i, (uint64_t)integers[i], integers[i] < 0);
    }
    return out_of_range;
}

#define DEFINE_TYPE(name, numpy_code, width, class, digits, text)                                  \
    static const layout name##_layout = {width, digits, (class) == TNIO_SIGNED};                   \
    static void name##_to_pairs(const void *values, int64_t count, double *pairs) {                \
        to_pairs(name##_layout, values, count, pairs);                                             \
    }                                                                                              \
    static int64_t name##_from_pairs(const double *pairs, int64_t count, void *values) {           \
        return from_pairs(name##_layout, pairs, count, values);                                    \
    }                                                                                              \
    static int64_t name##_to_integers(const void *values, int64_t count, int64_t *integers) {      \
        return to_integers(name##_layout, values, count, integers);                                \
    }                                                                                              \
    static int64_t name##_from_integers(const int64_t *integers, int64_t count, void *values) {    \
        return from_integers(name##_layout, integers, count, values);                              \
    }                                                                                              \
    static const tnio_scalar_type name##_type = {                                                  \
        .struct_size = sizeof(tnio_scalar_type),                                                   \
        .interface = TNIO_SCALAR_INTERFACE,                                                        \
        .id = #name,                                                                               \
        .alias = (numpy_code),                                                                     \
        .summary = (text),                                                                         \
        .size = (width),                                                                           \
        .swap_unit = (width),                                                                      \
        .number_class = (class),                                                                   \
        .precision = (digits),                                                                     \
        .max_exponent = (digits),                                                                  \
        .to_pairs = name##_to_pairs,                                                               \
        .from_pairs = name##_from_pairs,                                                           \
        .to_integers = name##_to_integers,                                                         \
        .from_integers = name##_from_integers,                                                     \
    }

/* The ids "i8" and "u8" would hide NumPy's codes for the types of 8 bytes. */
DEFINE_TYPE(int8, "i1", 1, TNIO_SIGNED, 7, "signed integer, 8 bits");
DEFINE_TYPE(i16, "i2", 2, TNIO_SIGNED, 15, "signed integer, 16 bits");
DEFINE_TYPE(i32, "i4", 4, TNIO_SIGNED, 31, "signed integer, 32 bits");
DEFINE_TYPE(i64, "i8", 8, TNIO_SIGNED, 63, "signed integer, 64 bits");
DEFINE_TYPE(uint8, "u1", 1, TNIO_UNSIGNED, 8, "unsigned integer, 8 bits");
DEFINE_TYPE(u16, "u2", 2, TNIO_UNSIGNED, 16, "unsigned integer, 16 bits");
DEFINE_TYPE(u32, "u4", 4, TNIO_UNSIGNED, 32, "unsigned integer, 32 bits");
DEFINE_TYPE(u64, "u8", 8, TNIO_UNSIGNED, 64, "unsigned integer, 64 bits");
DEFINE_TYPE(bool, "b1", 1, TNIO_UNSIGNED, 1, "boolean, a byte that is 0 or 1");

TNIO_PLUGIN(integer, TNIO_PLUGIN_VERSION, &int8_type, &i16_type, &i32_type, &i64_type, &uint8_type,
            &u16_type, &u32_type, &u64_type, &bool_type)
