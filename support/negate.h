/* For the formats whose fermion signs are not tnio's. */
#pragma once

#include "support/support.h"

/* Flips the sign bit of each real number, whatever its width. */
static inline void negate(const tnio_tensor *tensor, unsigned char *bytes, int64_t size) {
    int64_t width = tnio_tensor_scalar_size(tensor) / (*tnio_tensor_scalar(tensor) == 'c' ? 2 : 1);
    int64_t top = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? width - 1 : 0;
    for (int64_t at = top; at < size; at += width) {
        bytes[at] ^= 0x80U;
    }
}
