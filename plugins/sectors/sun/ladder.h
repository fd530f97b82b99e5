/* Sparse vectors over pairs of members, and the ladder operators that act on them. */
#pragma once

#include "plugins/sectors/sun/multiplet.h"

enum { MOST_TERMS = 1 << 22 };

extern const char OUT_OF_MEMORY[], TOO_MANY_TERMS[];

typedef struct term {
    int32_t members[2];
    int32_t next; /* within the open vector */
    float bulk;   /* the sum of the moduli that were added up */
    long double value;
} term;

/* A range of a pool's terms. */
typedef struct vector {
    int32_t begin, end;
} vector;

/* Holds vectors one after the other. Terms are added to the last, which is open. A failure sets
 * `fault` and makes later additions do nothing. A zeroed pool is empty. */
typedef struct pool {
    term *terms;
    int32_t count, capacity, open;
    int32_t buckets[1 << 12]; /* each is 1 more than the index of a term of the open vector, or 0 */
    const char *fault;
} pool;

void add_term(pool *self, int32_t first, int32_t second, long double value);
/* Ends the open vector, without the terms that cancelled. */
vector close_vector(pool *self);
/* Forgets a vector and all after it. None may be open. */
void drop_vectors(pool *self, vector from);

/* A ladder operator on pairs. It leaves a side alone whose multiplet is NULL. */
typedef struct ladder {
    const multiplet *sides[2];
    int direction;
    int sign;
} ladder;

void add_image(pool *self, const ladder *by, int64_t root, vector of, long double factor);

/* Given the vector of the highest member, the last, finds the others such that `by` acts on them as
 * the lowering operators act on the members. */
void descend(pool *self, const multiplet *along, const ladder *by, vector *vectors);
/* The most by which `by` fails to act on them as the raising operators do on the members. */
long double ascent_error(pool *self, const multiplet *along, const ladder *by,
                         const vector *vectors);
