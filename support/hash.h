/* The 64-bit XXH3, for those that link tnio_hash. Any thread may call these. */
#pragma once

#include <stdint.h>

uint64_t hash_bytes(const void *bytes, int64_t size, uint64_t seed);
/* Of the parts, one after another. */
uint64_t hash_parts(int64_t count, const void *const *parts, const int64_t *sizes, uint64_t seed);
