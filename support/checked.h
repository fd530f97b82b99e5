/* Arithmetic that reports overflow: each returns false, and leaves `*out` unspecified, on overflow.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define COUNT_OF(array) ((int64_t)(sizeof(array) / sizeof((array)[0])))

static inline bool checked_add(int64_t a, int64_t b, int64_t *out) {
    return !__builtin_add_overflow(a, b, out);
}

static inline bool checked_mul(int64_t a, int64_t b, int64_t *out) {
    return !__builtin_mul_overflow(a, b, out);
}

/* `alignment` is a power of two. */
static inline bool checked_align(int64_t value, int64_t alignment, int64_t *out) {
    bool fits = checked_add(value, alignment - 1, out);
    *out &= ~(alignment - 1);
    return fits;
}

static inline int64_t min_i64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max_i64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline bool in_range(int64_t index, int64_t count) {
    return index >= 0 && index < count;
}

static inline int compare_integers(const int64_t *a, const int64_t *b, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        if (a[i] != b[i]) {
            return a[i] < b[i] ? -1 : 1;
        }
    }
    return 0;
}
