/* The two 16-bit floats: IEEE 754 binary16 and bfloat16. Casts work on the bits, so they round once
 * and keep NaN payloads. */
#include <stdbool.h>
#include <string.h>
#include <tnio/plugin.h>

#define F64_SIGN (UINT64_C(1) << 63)
#define F64_EXPONENT UINT64_C(0x7ff0000000000000)
#define F64_ONE_BIT (UINT64_C(1) << 52) /* the leading 1 that a normal number leaves out */
enum { F64_BIAS = 1023, HALF_SIGN = 0x8000 };

/* The two differ only in `digits`, the bits of the fraction: 10 or 7. */
static inline int bias_of(int digits) {
    return (1 << (14 - digits)) - 1;
}

static inline uint64_t infinity_of(int digits) {
    return HALF_SIGN - (1U << digits);
}

static inline uint64_t widen(uint16_t bits, int digits) {
    uint64_t sign = (uint64_t)(bits & HALF_SIGN) << 48;
    uint64_t magnitude = bits & (HALF_SIGN - 1U);
    if (magnitude >= infinity_of(digits)) {
        return sign | F64_EXPONENT | magnitude << (52 - digits);
    }
    int exponent = F64_BIAS - bias_of(digits);
    for (; magnitude > 0 && magnitude < 1U << digits; magnitude <<= 1) {
        exponent--;
    }
    return sign | (magnitude ? (magnitude << (52 - digits)) + ((uint64_t)exponent << 52) : 0);
}

static inline uint16_t narrow(uint64_t bits, int digits, int64_t *out_of_range) {
    uint64_t sign = (bits & F64_SIGN) >> 48;
    uint64_t magnitude = bits & ~F64_SIGN;
    uint64_t fraction = magnitude & (F64_ONE_BIT - 1);
    if (magnitude >= F64_EXPONENT) {
        /* A NaN whose payload is all in the dropped bits must not turn into an infinity. */
        uint64_t payload = fraction >> (52 - digits);
        return (uint16_t)(sign | infinity_of(digits) |
                          (fraction && !payload ? 1U << (digits - 1) : payload));
    }
    int exponent = (int)(magnitude >> 52) - F64_BIAS + bias_of(digits);
    int dropped = 52 - digits + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > 53) {
        return (uint16_t)sign;
    }
    /* To nearest, ties to even. A carry out of the fraction raises the exponent by itself. */
    uint64_t significand = F64_ONE_BIT | fraction;
    uint64_t rounded =
        (significand + (UINT64_C(1) << (dropped - 1)) - 1 + (significand >> dropped & 1)) >>
        dropped;
    rounded += exponent > 1 ? (uint64_t)(exponent - 1) << digits : 0;
    bool overflows = rounded >= infinity_of(digits);
    *out_of_range += overflows;
    return (uint16_t)(sign | (overflows ? infinity_of(digits) : rounded));
}

#define DEFINE_TYPE(name, numpy_code, digits, text)                                                \
    static void name##_to_pairs(const void *values, int64_t count, double *pairs) {                \
        for (int64_t i = 0; i < count; i++) {                                                      \
            uint16_t bits = 0;                                                                     \
            memcpy(&bits, (const char *)values + 2 * i, sizeof bits);                              \
            uint64_t pair[2] = {widen(bits, digits), 0};                                           \
            memcpy(pairs + 2 * i, pair, sizeof pair);                                              \
        }                                                                                          \
    }                                                                                              \
    static int64_t name##_from_pairs(const double *pairs, int64_t count, void *values) {           \
        int64_t out_of_range = 0;                                                                  \
        for (int64_t i = 0; i < count; i++) {                                                      \
            uint64_t wide = 0;                                                                     \
            memcpy(&wide, pairs + 2 * i, sizeof wide);                                             \
            uint16_t bits = narrow(wide, digits, &out_of_range);                                   \
            memcpy((char *)values + 2 * i, &bits, sizeof bits);                                    \
        }                                                                                          \
        return out_of_range;                                                                       \
    }                                                                                              \
    static const tnio_scalar_type name##_type = {                                                  \
        .struct_size = sizeof(tnio_scalar_type),                                                   \
        .interface = TNIO_SCALAR_INTERFACE,                                                        \
        .id = #name,                                                                               \
        .alias = (numpy_code),                                                                     \
        .summary = (text),                                                                         \
        .size = 2,                                                                                 \
        .swap_unit = 2,                                                                            \
        .number_class = TNIO_REAL,                                                                 \
        .precision = (digits) + 1,                                                                 \
        .min_exponent = 2 - (1 << (14 - (digits))) - (digits),                                     \
        .max_exponent = 1 << (14 - (digits)),                                                      \
        .to_pairs = name##_to_pairs,                                                               \
        .from_pairs = name##_from_pairs,                                                           \
    }

DEFINE_TYPE(f16, "f2", 10, "real, half precision");
DEFINE_TYPE(bf16, NULL, 7, "real, bfloat16: the range of f32 with 8 significant bits");

TNIO_PLUGIN(half, TNIO_PLUGIN_VERSION, &f16_type, &bf16_type)
