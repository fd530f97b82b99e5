/* IEEE 754 binary32 and binary64, real and complex. Values travel as integers wherever the
 * processor would change them: its conversions quiet a signalling NaN, and flush subnormals to zero
 * once any library built with -ffast-math is loaded. */
#include <stdbool.h>
#include <string.h>
#include <tnio/plugin.h>

#define F32_SIGN UINT32_C(0x80000000)
#define F32_EXPONENT UINT32_C(0x7f800000)
#define F32_FRACTION UINT32_C(0x007fffff)
#define F32_QUIET UINT32_C(0x00400000)
#define F64_SIGN UINT64_C(0x8000000000000000)
#define F64_EXPONENT UINT64_C(0x7ff0000000000000)
enum { EXTRA_FRACTION_BITS = 52 - 23 };

typedef union f32 {
    uint32_t bits;
    float value;
} f32;

typedef union f64 {
    uint64_t bits;
    double value;
} f64;

static inline uint64_t widen(uint32_t bits) {
    uint32_t exponent = bits & F32_EXPONENT;
    uint32_t fraction = bits & F32_FRACTION;
    uint64_t sign = (uint64_t)(bits & F32_SIGN) << 32;
    if (exponent == F32_EXPONENT) {
        return sign | F64_EXPONENT | (uint64_t)fraction << EXTRA_FRACTION_BITS;
    }
    if (exponent == 0) {
        return sign | (f64){.value = fraction * 0x1p-149}.bits;
    }
    return (f64){.value = (f32){.bits = bits}.value}.bits;
}

static inline uint32_t narrow(uint64_t bits, bool *out_of_range) {
    f64 magnitude = {.bits = bits & ~F64_SIGN};
    uint32_t sign = (uint32_t)(bits >> 32) & F32_SIGN;
    if (magnitude.bits > F64_EXPONENT) {
        /* A NaN whose payload is all in the dropped bits must not turn into an infinity. */
        uint32_t payload = (uint32_t)(bits >> EXTRA_FRACTION_BITS) & F32_FRACTION;
        return sign | F32_EXPONENT | (payload ? payload : F32_QUIET);
    }
    if (magnitude.value < 0x1p-126) {
        /* Doubles near 2^-97 are 2^-149 apart, so this sum's low bits are the rounded subnormal. */
        return sign | (uint32_t)(f64){.value = magnitude.value + 0x1p-97}.bits;
    }
    uint32_t rounded = (f32){.value = (float)magnitude.value}.bits;
    *out_of_range |= rounded == F32_EXPONENT && magnitude.bits != F64_EXPONENT;
    return sign | rounded;
}

/* A value is `parts` components, 1 or 2, of `width` bytes each, 4 or 8. */
static inline void to_pairs(const unsigned char *values, int64_t count, double *pairs, size_t width,
                            int parts) {
    for (int64_t i = 0; i < count; i++) {
        uint64_t pair[2] = {0, 0};
        for (int part = 0; part < parts; part++, values += width) {
            if (width == sizeof(f32)) {
                uint32_t bits = 0;
                memcpy(&bits, values, sizeof bits);
                pair[part] = widen(bits);
            } else {
                memcpy(&pair[part], values, sizeof(f64));
            }
        }
        memcpy(pairs + 2 * i, pair, sizeof pair);
    }
}

static inline int64_t from_pairs(const double *pairs, int64_t count, unsigned char *values,
                                 size_t width, int parts) {
    int64_t num_out_of_range = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t pair[2];
        bool out_of_range = false;
        memcpy(pair, pairs + 2 * i, sizeof pair);
        for (int part = 0; part < parts; part++, values += width) {
            if (width == sizeof(f32)) {
                uint32_t bits = narrow(pair[part], &out_of_range);
                memcpy(values, &bits, sizeof bits);
            } else {
                memcpy(values, &pair[part], sizeof(f64));
            }
        }
        num_out_of_range += out_of_range;
    }
    return num_out_of_range;
}

#define DEFINE_TYPE(name, numpy_code, width, parts, text)                                          \
    static void name##_to_pairs(const void *values, int64_t count, double *pairs) {                \
        to_pairs(values, count, pairs, width, parts);                                              \
    }                                                                                              \
    static int64_t name##_from_pairs(const double *pairs, int64_t count, void *values) {           \
        return from_pairs(pairs, count, values, width, parts);                                     \
    }                                                                                              \
    static const tnio_scalar_type name##_type = {                                                  \
        .struct_size = sizeof(tnio_scalar_type),                                                   \
        .interface = TNIO_SCALAR_INTERFACE,                                                        \
        .id = #name,                                                                               \
        .alias = (numpy_code),                                                                     \
        .summary = (text),                                                                         \
        .size = (width) * (parts),                                                                 \
        .swap_unit = (width),                                                                      \
        .number_class = (parts) == 2 ? TNIO_COMPLEX : TNIO_REAL,                                   \
        .precision = (width) == 4 ? 24 : 53,                                                       \
        .min_exponent = (width) == 4 ? -149 : -1074,                                               \
        .max_exponent = (width) == 4 ? 128 : 1024,                                                 \
        .to_pairs = name##_to_pairs,                                                               \
        .from_pairs = name##_from_pairs,                                                           \
    }

DEFINE_TYPE(f32, "f4", 4, 1, "real, single precision");
DEFINE_TYPE(f64, "f8", 8, 1, "real, double precision");
DEFINE_TYPE(c64, "c8", 4, 2, "complex, single precision");
DEFINE_TYPE(c128, "c16", 8, 2, "complex, double precision");

TNIO_PLUGIN(ieee, TNIO_PLUGIN_VERSION, &f32_type, &f64_type, &c64_type, &c128_type)
