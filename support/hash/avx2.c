#include "support/hash/xxh3.h"

uint64_t xxh3_with_avx2(int64_t count, const void *const *parts, const int64_t *sizes,
                        uint64_t seed) {
    return xxh3(count, parts, sizes, seed);
}
