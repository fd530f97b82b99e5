/* A tensor's structure without its scalar type: legs, flux and the table of blocks. It never
 * changes, so tensors share it. */
#pragma once

#include "core/model/symmetry.h"

enum { NUM_KEY_PARTS = TNIO_KEY_IN_MULTIPLICITIES + 1 };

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
    bool has_all_blocks;
    uint64_t fingerprint;
    int64_t *keys;    /* without the sector plugin, only those that the file lists */
    int64_t *offsets; /* num_blocks + 1, in elements; NULL without the sector plugin */
} pattern;

/* While a file is opened, its tensors share one allowance of search steps, and each adds to it by
 * its size. Otherwise many small tensors could each search up to the limit. This sets the calling
 * thread's allowance, NULL for one per tensor, and returns the one before. */
int64_t *share_search_steps(int64_t *steps_left);

/* Checks the legs and flux. The table is then made by one of the next two calls. */
tnio_status pattern_new(tnio_symmetry *symmetry, int64_t rank, tnio_leg *const *legs,
                        const int64_t *flux, pattern **out, tnio_error **err);
/* `declared` is the number that a file claims, past which the search stops, or INT64_MAX. */
tnio_status pattern_set_all_blocks(pattern *self, int64_t declared, tnio_error **err);
tnio_status pattern_set_blocks(pattern *self, int64_t count, const int64_t *keys, tnio_error **err);
pattern *pattern_retain(pattern *self);
void pattern_free(pattern *self);

static inline void scoped_pattern(pattern **variable) {
    pattern_free(*variable);
}
#define SCOPED_PATTERN(name) __attribute__((cleanup(scoped_pattern))) pattern *name = NULL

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
