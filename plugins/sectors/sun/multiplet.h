/* An irreducible representation of SU(N) in the Gelfand-Tsetlin basis. Its members are the patterns
 * in ascending lexicographic order, from the top row down, so the highest weight is last. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { RAISE, LOWER };

/* An element of a simple raising operator, and so of its transpose, which lowers. */
typedef struct rung {
    int32_t to[2];   /* by direction: the higher member, and the lower one */
    int32_t next[2]; /* by direction: another that starts from the same member, or 0 */
    long double value;
} rung;

typedef struct multiplet {
    int64_t n, count;
    const int64_t *label; /* borrowed */
    int32_t *patterns;
    rung *rungs; /* the first is unused */
    int32_t *first_rungs;
} multiplet;

/* `count` is the dimension, and times n^2 fits 32 bits. False if memory runs out. Clear it in
 * either case. */
bool multiplet_list_members(multiplet *self, int64_t n, const int64_t *label, int64_t count);
bool multiplet_find_rungs(multiplet *self);
void multiplet_clear(multiplet *self);

/* A Dynkin weight. Roots are numbered from 0 to n - 2. */
int64_t multiplet_weight(const multiplet *self, int64_t member, int64_t root);

static inline int32_t *first_rung(const multiplet *self, int direction, int64_t member,
                                  int64_t root) {
    return &self->first_rungs[2 * (member * self->n + root) + direction];
}

/* Those that start from one member. */
#define FOR_EACH_RUNG(name, self, direction, member, root)                                         \
    for (const rung *name = (self)->rungs + *first_rung(self, direction, member, root);            \
         (name) != (self)->rungs; (name) = (self)->rungs + (name)->next[direction])
