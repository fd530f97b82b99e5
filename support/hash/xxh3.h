/* Compiled once for any processor and once with AVX2, which is three times as fast. Some builds of
 * libxxhash can make that choice themselves, but conda-forge's cannot. */
#pragma once

#include <stdint.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t xxh3_with_avx2(int64_t count, const void *const *parts, const int64_t *sizes,
                        uint64_t seed);

static inline uint64_t xxh3(int64_t count, const void *const *parts, const int64_t *sizes,
                            uint64_t seed) {
    if (count == 1) {
        return XXH3_64bits_withSeed(parts[0], (size_t)sizes[0], seed);
    }
    XXH3_state_t state = {0};
    XXH3_64bits_reset_withSeed(&state, seed);
    for (int64_t i = 0; i < count; i++) {
        XXH3_64bits_update(&state, parts[i], (size_t)sizes[i]);
    }
    return XXH3_64bits_digest(&state);
}
