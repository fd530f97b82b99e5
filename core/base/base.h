/* What all of the core shares: the entry to a public function, and reference counts. */
#pragma once

#include <stdatomic.h>
#include <tnio/module.h>

#include "support/suggestion.h"
#include "support/support.h"

/* The most that the limits max_rank and max_nesting can be raised to. They size stack arrays and
 * bound recursion. */
enum { MAX_RANK = 128, MAX_NESTING = 1000 };

typedef struct limits {
    int64_t max_rank;
    int64_t max_nesting;
    int64_t max_manifest_bytes;
    int64_t max_blocks;
    int64_t max_search_steps;
    int64_t max_expanded_bytes;
    int64_t max_isolated_seconds;
} limits;

typedef atomic_long references;

static inline void add_reference(references *count) {
    atomic_fetch_add(count, 1);
}

/* Whether that was the last reference. */
static inline bool drop_reference(references *count) {
    return atomic_fetch_sub(count, 1) == 1;
}

static inline uint64_t mix_hash(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U + 1;
    return hash ^ hash >> 32;
}

/* Varies between runs, so that no input can be made to collide in our hash tables. */
static inline uint64_t hash_seed(void) {
    return (uint64_t)(uintptr_t)tnio_core_identity();
}

static inline void copy_integers(int64_t *target, const int64_t *source, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        target[i] = source[i];
    }
}

/* Rebuilds an error that came from another process. */
tnio_status error_set_exactly(tnio_error **err, tnio_status status, int32_t number,
                              const char *message);
/* The errno of this thread's last error that came from the system and not from what an input holds,
 * since the last call. 0 if there was none. */
int32_t take_system_failure(void);
void error_change_status(tnio_error **err, tnio_status from, tnio_status to);
void error_clear(tnio_error **err);
