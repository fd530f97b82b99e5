/* A tensor's structure without its scalar type: legs, flux and the table of blocks. Tensors
 * share it, and it changes only in that a deferred table appears. */
#pragma once

#include "core/model/symmetry.h"

enum { NUM_KEY_PARTS = TNIO_KEY_IN_MULTIPLICITIES + 1 };

/* The tensors of one file share their search steps, and each adds to them by its size. Otherwise
 * many small tensors could each search up to the limit. */
typedef struct allowance {
    references references;
    _Atomic int64_t steps;
} allowance;

/* Each block and sector takes bytes of a file, and so adds this many steps to its allowance. */
enum { STEPS_EARNED = 256 };

typedef struct pattern {
    references references;
    tnio_symmetry *symmetry;
    int64_t rank;
    tnio_leg **legs;
    int64_t *flux;
    int64_t num_out; /* legs in the out tree of a non-Abelian key */
    int64_t key_width;
    int64_t key_starts[NUM_KEY_PARTS + 1]; /* of each TNIO_KEY_ part, and then the width */

    int64_t num_blocks, num_elements;
    uint64_t fingerprint;
    allowance *allowance; /* NULL if it is from no file */

    /* The table. Until `offsets` is set, and for good without the sector plugin, the numbers above
     * are what a file claims, and `keys` has only those that it lists. Load a pointer before
     * you subscript it, since GCC does not do that atomically. */
    atomic_bool has_all_blocks;
    _Atomic(int64_t *) keys;
    _Atomic(int64_t *) offsets;    /* num_blocks + 1, in elements */
    _Atomic(tnio_error *) refusal; /* why the table cannot be built */
} pattern;

/* The patterns that this thread makes from here until end_sharing_steps share one allowance.
 * `*started` is NULL if they do so already. */
tnio_status begin_sharing_steps(const tnio_context *ctx, allowance **started, tnio_error **err);
void end_sharing_steps(allowance **started);
#define SHARE_SEARCH_STEPS(ctx, err)                                                               \
    __attribute__((cleanup(end_sharing_steps))) allowance *started_ = NULL;                        \
    TRY(begin_sharing_steps(ctx, &started_, err))

/* Checks the legs and flux. The table is then made by one of the next three calls. */
tnio_status pattern_new(tnio_symmetry *symmetry, int64_t rank, tnio_leg *const *legs,
                        const int64_t *flux, pattern **out, tnio_error **err);
tnio_status pattern_set_all_blocks(pattern *self, tnio_error **err);
tnio_status pattern_set_blocks(pattern *self, int64_t count, const int64_t *keys, tnio_error **err);
/* Takes a file's word for the table, and leaves it to pattern_build_table. It takes over `keys`,
 * which is NULL for all blocks. */
tnio_status pattern_defer_table(pattern *self, int64_t num_blocks, int64_t num_elements,
                                uint64_t fingerprint, int64_t *keys, tnio_error **err);
/* Builds a deferred table unless the sector plugin is missing. If it contradicts the claim, every
 * call fails alike. Any threads may call it at once, and none waits for another. */
tnio_status pattern_build_table(pattern *self, tnio_error **err);
/* It may have to build the table, and is false if that fails. */
bool pattern_has_all_blocks(pattern *self);
/* One with its own legs, whose names and attributes can change apart. It needs the table. */
tnio_status pattern_copy(const pattern *self, pattern **out, tnio_error **err);
pattern *pattern_retain(pattern *self);
void pattern_free(pattern *self);

static inline void scoped_pattern(pattern **variable) {
    pattern_free(*variable);
}
#define SCOPED_PATTERN(name) __attribute__((cleanup(scoped_pattern))) pattern *name = NULL

/* These need the table. */
static inline const int64_t *pattern_key(const pattern *self, int64_t block) {
    return self->keys + block * self->key_width;
}

void pattern_shape(const pattern *self, int64_t block, int64_t *shape);
/* The first block whose key is not below this one. */
int64_t pattern_first_from(const pattern *self, const int64_t *key);
/* -1 if there is no such block. */
int64_t pattern_find(const pattern *self, const int64_t *key);

/* Counts the allowed blocks, and lists their keys in order if `keys` is given. It stops counting,
 * without an error or keys, at some number above `max_blocks`. */
tnio_status enumerate_blocks(const pattern *self, int64_t max_blocks, int64_t *num_blocks,
                             int64_t *num_elements, int64_t **keys, tnio_error **err);
/* Fails unless the key, whose sector indices are in range, is one that enumerate_blocks gives. */
tnio_status check_block_allowed(const pattern *self, const int64_t *key, tnio_error **err);
