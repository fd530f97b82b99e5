#include "support/hash.h"

#include "support/hash/xxh3.h"

uint64_t hash_parts(int64_t count, const void *const *parts, const int64_t *sizes, uint64_t seed) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        return xxh3_with_avx2(count, parts, sizes, seed);
    }
#endif
    return xxh3(count, parts, sizes, seed);
}

uint64_t hash_bytes(const void *bytes, int64_t size, uint64_t seed) {
    return hash_parts(1, &bytes, &size, seed);
}
