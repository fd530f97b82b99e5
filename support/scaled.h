/* Numbers with an exponent of their own, since the norm of a long chain need not fit a double. */
#pragma once

#include <complex.h>
#include <math.h>
#include <tnio/tnio.h>

#include "support/checked.h"

/* value * 2^exponent */
typedef struct scaled {
    double complex value;
    int64_t exponent;
} scaled;

/* Infinite or zero outside the range of a double. */
static inline double scale_by(double value, int64_t exponent) {
    return ldexp(value, (int)max_i64(INT16_MIN, min_i64(exponent, INT16_MAX)));
}

/* Unlike real + I * imaginary, it keeps an infinity out of the other part. */
static inline double complex complex_of(double real, double imaginary) {
    union {
        double parts[2];
        double complex whole;
    } number = {{real, imaginary}};
    return number.whole;
}

/* The larger part of its value is at least 1/2 and below 1, unless it is zero or not finite. */
static inline scaled scaled_of(double real, double imaginary, int64_t exponent) {
    if (!isfinite(real) || !isfinite(imaginary) || (real == 0 && imaginary == 0)) {
        return (scaled){complex_of(real, imaginary), 0};
    }
    int power = 0;
    frexp(fmax(fabs(real), fabs(imaginary)), &power);
    return (scaled){complex_of(ldexp(real, -power), ldexp(imaginary, -power)), exponent + power};
}

static inline scaled prefactor_of(const tnio_chain *chain) {
    double real = 0;
    double imaginary = 0;
    int64_t exponent = 0;
    tnio_chain_scaled_prefactor(chain, &real, &imaginary, &exponent);
    return scaled_of(real, imaginary, exponent);
}

/* Multiplies the prefactor by 2^power. */
static inline tnio_status shift_prefactor(tnio_chain *chain, int64_t power, tnio_error **err) {
    double real = 0;
    double imaginary = 0;
    int64_t exponent = 0;
    tnio_chain_scaled_prefactor(chain, &real, &imaginary, &exponent);
    return tnio_chain_set_scaled_prefactor(chain, real, imaginary, exponent + power, err);
}
