/* XXH3. Where the library has entry points that pick the processor's widest vectors, which are
 * four times as fast, their header puts them in place of the plain ones. */
#pragma once

#ifdef TNIO_HAVE_XXH3_DISPATCH
#include <xxh_x86dispatch.h>
#else
#include <xxhash.h>
#endif

#include "support/fail.h"

/* Of the parts, one after another. */
static inline tnio_status hash_parts(int64_t count, const void *const *parts, const int64_t *sizes,
                                     uint64_t seed, uint64_t *out, tnio_error **err) {
    if (count == 1) {
        *out = XXH3_64bits_withSeed(parts[0], (size_t)sizes[0], seed);
        return TNIO_OK;
    }
    XXH3_state_t *state = XXH3_createState();
    TRY_MEMORY(state, err);
    XXH3_64bits_reset_withSeed(state, seed);
    for (int64_t i = 0; i < count; i++) {
        XXH3_64bits_update(state, parts[i], (size_t)sizes[i]);
    }
    *out = XXH3_64bits_digest(state);
    XXH3_freeState(state);
    return TNIO_OK;
}
