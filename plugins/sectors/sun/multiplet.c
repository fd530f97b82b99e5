#include "plugins/sectors/sun/multiplet.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A pattern is its rows in turn, of the lengths n down to 1. */
static int64_t pattern_size(const multiplet *self) {
    return self->n * (self->n + 1) / 2;
}

static int32_t *row_of(const multiplet *self, int64_t member, int64_t length) {
    return self->patterns + (member + 1) * pattern_size(self) - length * (length + 1) / 2;
}

/* Each entry lies between the two above it. This gives the least values to those from `at` in the
 * row of `length` onwards. */
static void reset_from(const multiplet *self, int64_t member, int64_t length, int64_t at) {
    for (; length > 0; length--, at = 0) {
        for (; at < length; at++) {
            row_of(self, member, length)[at] = row_of(self, member, length + 1)[at + 1];
        }
    }
}

static void advance(const multiplet *self, int64_t member) {
    for (int64_t length = 1; length < self->n; length++) {
        int32_t *row = row_of(self, member, length);
        for (int64_t at = length - 1; at >= 0; at--) {
            if (row[at] < row_of(self, member, length + 1)[at]) {
                row[at]++;
                reset_from(self, member, length, at + 1);
                return;
            }
        }
    }
}

bool multiplet_list_members(multiplet *self, int64_t n, const int64_t *label, int64_t count) {
    *self = (multiplet){.n = n, .count = count, .label = label};
    size_t bytes = (size_t)pattern_size(self) * sizeof *self->patterns;
    self->patterns = calloc((size_t)count, bytes);
    if (!self->patterns) {
        return false;
    }
    for (int64_t at = n - 2; at >= 0; at--) {
        self->patterns[at] = self->patterns[at + 1] + (int32_t)label[at];
    }
    reset_from(self, 0, n - 1, 0);
    for (int64_t member = 1; member < count; member++) {
        memcpy(row_of(self, member, n), row_of(self, member - 1, n), bytes);
        advance(self, member);
    }
    return true;
}

static int64_t row_sum(const multiplet *self, int64_t member, int64_t length) {
    int64_t sum = 0;
    for (int64_t at = 0; at < length; at++) {
        sum += row_of(self, member, length)[at];
    }
    return sum;
}

int64_t multiplet_weight(const multiplet *self, int64_t member, int64_t root) {
    return 2 * row_sum(self, member, root + 1) - row_sum(self, member, root) -
           row_sum(self, member, root + 2);
}

/* The member whose pattern is that of `member` with 1 added to `entry`. */
static int32_t find_raised(const multiplet *self, int64_t member, const int32_t *entry) {
    const int32_t *own = row_of(self, member, self->n);
    int64_t low = member + 1;
    for (int64_t high = self->count - 1; low < high;) {
        int64_t middle = (low + high) / 2;
        const int32_t *other = row_of(self, middle, self->n);
        int32_t difference = 0;
        for (int64_t i = self->n; !difference && i < pattern_size(self); i++) {
            difference = other[i] - own[i] - (own + i == entry);
        }
        low = difference < 0 ? middle + 1 : low;
        high = difference < 0 ? high : middle;
    }
    return (int32_t)low;
}

/* Gelfand and Tsetlin's formula for adding 1 to an entry. */
static long double raising_element(const multiplet *self, int64_t member, int64_t length,
                                   int64_t at) {
    const int32_t *row = row_of(self, member, length);
    const int32_t *above = row - length - 1;
    const int32_t *below = row + length;
    int64_t own = row[at] - at;
    long double square = -1;
    for (int64_t i = 0; i <= length; i++) {
        int64_t gap = i < length && i != at ? row[i] - i - own : 0;
        square *= (above[i] - i - own) * (i < length - 1 ? below[i] - i - own - 1 : 1);
        square /= gap ? gap * (gap - 1) : 1;
    }
    return sqrtl(square);
}

bool multiplet_find_rungs(multiplet *self) {
    self->rungs = calloc((size_t)(self->count * (pattern_size(self) - self->n) + 1), sizeof(rung));
    self->first_rungs = calloc((size_t)(2 * self->count * self->n), sizeof *self->first_rungs);
    if (!self->rungs || !self->first_rungs) {
        return false;
    }
    for (int32_t member = 0, used = 0; member < self->count; member++) {
        for (int64_t length = 1; length < self->n; length++) {
            const int32_t *row = row_of(self, member, length);
            for (int64_t at = 0; at < length; at++) {
                if (row[at] == row[at - length - 1] ||
                    (at > 0 && row[at] == row[length + at - 1])) {
                    continue;
                }
                int32_t raised = find_raised(self, member, row + at);
                int32_t *upward = first_rung(self, RAISE, member, length - 1);
                int32_t *downward = first_rung(self, LOWER, raised, length - 1);
                self->rungs[++used] = (rung){{raised, member},
                                             {*upward, *downward},
                                             raising_element(self, member, length, at)};
                *upward = *downward = used;
            }
        }
    }
    return true;
}

void multiplet_clear(multiplet *self) {
    free(self->patterns);
    free(self->rungs);
    free(self->first_rungs);
}
