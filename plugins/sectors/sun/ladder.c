#include "plugins/sectors/sun/ladder.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char OUT_OF_MEMORY[] = "out of memory";
const char TOO_MANY_TERMS[] = "there would be more than 2^22";

static int32_t *bucket_of(pool *self, int32_t first, int32_t second) {
    uint32_t hash = ((uint32_t)first * 40503U + (uint32_t)second) * 2654435761U;
    return &self->buckets[hash >> 20];
}

static bool make_room(pool *self) {
    if (!self->fault && self->count == self->capacity) {
        int32_t capacity = self->capacity ? 2 * self->capacity : 256;
        term *terms =
            capacity <= MOST_TERMS ? realloc(self->terms, (size_t)capacity * sizeof *terms) : NULL;
        if (terms) {
            self->terms = terms;
            self->capacity = capacity;
        } else {
            self->fault = capacity <= MOST_TERMS ? OUT_OF_MEMORY : TOO_MANY_TERMS;
        }
    }
    return !self->fault;
}

void add_term(pool *self, int32_t first, int32_t second, long double value) {
    int32_t *bucket = bucket_of(self, first, second);
    for (int32_t at = *bucket; at; at = self->terms[at - 1].next) {
        term *old = &self->terms[at - 1];
        if (old->members[0] == first && old->members[1] == second) {
            old->value += value;
            old->bulk += (float)fabsl(value);
            return;
        }
    }
    if (make_room(self)) {
        self->terms[self->count++] = (term){{first, second}, *bucket, (float)fabsl(value), value};
        *bucket = self->count;
    }
}

vector close_vector(pool *self) {
    vector kept = {self->open, self->open};
    for (int32_t at = self->open; at < self->count; at++) {
        term next = self->terms[at];
        *bucket_of(self, next.members[0], next.members[1]) = 0;
        if (fabsl(next.value) > 256 * LDBL_EPSILON * next.bulk) {
            self->terms[kept.end++] = next;
        }
    }
    self->open = self->count = kept.end;
    return kept;
}

void drop_vectors(pool *self, vector from) {
    self->open = self->count = from.begin;
}

static void add_multiple(pool *self, vector of, long double factor) {
    for (int32_t at = of.begin; at < of.end; at++) {
        term own = self->terms[at];
        add_term(self, own.members[0], own.members[1], factor * own.value);
    }
}

void add_image(pool *self, const ladder *by, int64_t root, vector of, long double factor) {
    for (int side = 0; side < 2; side++) {
        for (int32_t at = of.begin; by->sides[side] && at < of.end; at++) {
            term own = self->terms[at];
            FOR_EACH_RUNG(step, by->sides[side], by->direction, own.members[side], root) {
                int32_t to = step->to[by->direction];
                add_term(self, side ? own.members[0] : to, side ? to : own.members[1],
                         by->sign * factor * step->value * own.value);
            }
        }
    }
}

/* Projects the last vector onto those that `root` does not raise, and says whether that changed it.
 * With the weight h, the projector is the sum of (-F)^t E^t / (t! (h + 2) ... (h + t + 1)). */
static bool project(pool *self, const ladder *lowering, int64_t root, int64_t weight,
                    vector *last) {
    enum { MOST_POWERS = 32 };
    ladder raising = {{lowering->sides[0], lowering->sides[1]}, RAISE, 1};
    vector powers[MOST_POWERS] = {*last};
    int top = 0;
    for (; powers[top].end > powers[top].begin && top < MOST_POWERS - 1; top++) {
        add_image(self, &raising, root, powers[top], 1);
        powers[top + 1] = close_vector(self);
    }
    if (top <= 1) {
        return false;
    }
    vector sum = powers[top];
    for (int t = top; t > 0; t--) {
        add_multiple(self, powers[t - 1], 1);
        add_image(self, lowering, root, sum, -1.0L / (t * (weight + t + 1)));
        sum = close_vector(self);
    }
    memmove(self->terms + last->begin, self->terms + sum.begin,
            (size_t)(sum.end - sum.begin) * sizeof(term));
    self->open = self->count = last->end = last->begin + sum.end - sum.begin;
    return true;
}

/* No root before `root` raises this member. Whatever they raise in its vector is rounding, which
 * would grow by a constant factor with each such member. */
static void purify(pool *self, const multiplet *along, const ladder *by, int64_t member,
                   int64_t root, vector *last) {
    bool has_changed = true;
    for (int64_t sweep = 0; has_changed && sweep < 2 * root - 1; sweep++) {
        has_changed = false;
        for (int64_t i = 0; i < root; i++) {
            has_changed |= project(self, by, i, multiplet_weight(along, member, i), last);
        }
    }
}

/* Take the first root that can raise a member. Lowering the result again gives that member, and at
 * most one more, which comes later in their order. So no system of equations need be solved. */
void descend(pool *self, const multiplet *along, const ladder *by, vector *vectors) {
    for (int64_t member = along->count - 2; member >= 0 && !self->fault; member--) {
        int64_t root = 0;
        while (!*first_rung(along, RAISE, member, root)) {
            root++;
        }
        const rung *up = along->rungs + *first_rung(along, RAISE, member, root);
        add_image(self, by, root, vectors[up->to[RAISE]], 1 / up->value);
        FOR_EACH_RUNG(down, along, LOWER, up->to[RAISE], root) {
            if (down != up) {
                add_multiple(self, vectors[down->to[LOWER]], -down->value / up->value);
            }
        }
        vectors[member] = close_vector(self);
        if (by->direction == LOWER) {
            purify(self, along, by, member, root, &vectors[member]);
        }
    }
}

long double ascent_error(pool *self, const multiplet *along, const ladder *by,
                         const vector *vectors) {
    long double worst = 0;
    for (int64_t member = 0; member < along->count && !self->fault; member++) {
        for (int64_t root = 0; root < along->n - 1; root++) {
            add_image(self, by, root, vectors[member], 1);
            FOR_EACH_RUNG(up, along, RAISE, member, root) {
                add_multiple(self, vectors[up->to[RAISE]], -up->value);
            }
            vector rest = close_vector(self);
            for (int32_t at = rest.begin; at < rest.end; at++) {
                long double size = fabsl(self->terms[at].value);
                worst = size <= worst ? worst : size;
            }
            drop_vectors(self, rest);
        }
    }
    return worst;
}
