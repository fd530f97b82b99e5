/* Byte order. */
#pragma once

#include <stdint.h>

#define HOST_IS_LITTLE_ENDIAN (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)

static inline uint64_t load_le(const void *source, int width) {
    const unsigned char *bytes = source;
    uint64_t value = 0;
    for (int i = 0; i < width; i++) {
        value |= (uint64_t)bytes[i] << (8 * i);
    }
    return value;
}

static inline void store_le(void *target, uint64_t value, int width) {
    unsigned char *bytes = target;
    for (int i = 0; i < width; i++) {
        bytes[i] = (unsigned char)(value >> (8 * i));
    }
}

/* Reverses each run of `unit` bytes in place. */
static inline void swap_bytes(void *data, int64_t size, int64_t unit) {
    unsigned char *bytes = data;
    for (int64_t start = 0; start + unit <= size; start += unit) {
        for (int64_t low = start, high = start + unit - 1; low < high; low++, high--) {
            unsigned char kept = bytes[low];
            bytes[low] = bytes[high];
            bytes[high] = kept;
        }
    }
}
