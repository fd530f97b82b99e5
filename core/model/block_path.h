/* How the levels of a block's path (see enumerate.c) lie among its legs and in its key. */
#pragma once

#include "core/model/pattern.h"

enum { NONE = -1 };

static inline void order_axes(const pattern *of, int64_t *axes) {
    int64_t front = 0;
    int64_t back = of->rank;
    for (int64_t axis = 0; axis < of->rank; axis++) {
        bool forward = of->symmetry->is_abelian || of->legs[axis]->direction == TNIO_OUT;
        axes[forward ? front++ : --back] = axis;
    }
}

/* Where a non-Abelian key has the label that its path reaches after `level` legs, and the
 * multiplicity index of that level's step. NONE for those that follow from the rest. */
static inline int64_t label_position(const pattern *of, int64_t level) {
    int64_t width = of->symmetry->width;
    const int64_t *starts = of->key_starts;
    if (level == of->num_out) {
        return starts[TNIO_KEY_COUPLED];
    }
    if (level < of->num_out) {
        return level < 2 ? NONE : starts[TNIO_KEY_OUT_LABELS] + (level - 2) * width;
    }
    int64_t remaining = of->rank - level;
    return remaining < 2 ? NONE : starts[TNIO_KEY_IN_LABELS] + (remaining - 2) * width;
}

static inline int64_t multiplicity_position(const pattern *of, int64_t level) {
    if (level < of->num_out) {
        return level < 1 ? NONE : of->key_starts[TNIO_KEY_OUT_MULTIPLICITIES] + level - 1;
    }
    int64_t remaining = of->rank - level;
    return remaining < 2 ? NONE : of->key_starts[TNIO_KEY_IN_MULTIPLICITIES] + remaining - 2;
}
