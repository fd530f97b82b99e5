#include "core/model/strided.h"

enum { TILE = 32 };

typedef struct axis {
    int64_t extent, source_step, target_step; /* steps in bytes */
} axis;

void packed_strides(int64_t rank, const int64_t *shape, int32_t order, int64_t *strides) {
    int64_t stride = 1;
    for (int64_t i = 0; i < rank; i++) {
        int64_t next = order == TNIO_COLUMN_MAJOR ? i : rank - 1 - i;
        strides[next] = stride;
        stride *= shape[next];
    }
}

/* In tiles, so that both sides stay in the cache. Inlined to give memcpy a constant size. */
__attribute__((always_inline)) static inline void copy_tiles(axis outer, axis inner, size_t size,
                                                             const char *source, char *target) {
    for (int64_t start = 0; start < inner.extent; start += TILE) {
        int64_t end = min_i64(start + TILE, inner.extent);
        for (int64_t i = 0; i < outer.extent; i++) {
            for (int64_t j = start; j < end; j++) {
                memcpy(target + i * outer.target_step + j * inner.target_step,
                       source + i * outer.source_step + j * inner.source_step, size);
            }
        }
    }
}

static void copy_plane(axis outer, axis inner, int64_t size, const char *source, char *target) {
    if (inner.source_step == size && inner.target_step == size) {
        copy_tiles(outer, (axis){.extent = 1}, (size_t)(inner.extent * size), source, target);
    } else if (size == 4) {
        copy_tiles(outer, inner, 4, source, target);
    } else if (size == 8) {
        copy_tiles(outer, inner, 8, source, target);
    } else if (size == 16) {
        copy_tiles(outer, inner, 16, source, target);
    } else {
        copy_tiles(outer, inner, (size_t)size, source, target);
    }
}

static void copy_axes(const axis *axes, int64_t count, int64_t size, const char *source,
                      char *target) {
    if (count == 2) {
        copy_plane(axes[1], axes[0], size, source, target);
        return;
    }
    const axis *last = &axes[count - 1];
    for (int64_t i = 0; i < last->extent; i++) {
        copy_axes(axes, count - 1, size, source + i * last->source_step,
                  target + i * last->target_step);
    }
}

static void swap_axes(axis *a, axis *b) {
    axis kept = *a;
    *a = *b;
    *b = kept;
}

void copy_strided(int64_t rank, const int64_t *shape, int64_t scalar_size, const void *source,
                  const int64_t *source_strides, void *target, const int64_t *target_strides) {
    axis axes[MAX_RANK];
    axes[0] = axes[1] = (axis){.extent = 1};
    int64_t count = 0;
    for (int64_t i = 0; i < rank; i++) {
        if (shape[i] == 0) {
            return;
        }
        if (shape[i] > 1) {
            axes[count++] =
                (axis){shape[i], source_strides[i] * scalar_size, target_strides[i] * scalar_size};
        }
    }
    /* Innermost goes the target's fastest axis, and next the source's fastest of the rest. */
    for (int64_t i = 1; i < count; i++) {
        if (axes[i].target_step < axes[0].target_step) {
            swap_axes(&axes[0], &axes[i]);
        }
    }
    for (int64_t i = 2; i < count; i++) {
        if (axes[i].source_step < axes[1].source_step) {
            swap_axes(&axes[1], &axes[i]);
        }
    }
    copy_axes(axes, max_i64(count, 2), scalar_size, source, target);
}

void tnio_block_reorder(int64_t rank, const int64_t *shape, int64_t scalar_size, int32_t order,
                        const void *source, void *target) {
    if (in_range(rank, MAX_RANK + 1) && (shape || rank == 0) && source && target) {
        int64_t from[MAX_RANK];
        int64_t to[MAX_RANK];
        packed_strides(rank, shape, order, from);
        packed_strides(rank, shape, order == TNIO_COLUMN_MAJOR ? TNIO_ROW_MAJOR : TNIO_COLUMN_MAJOR,
                       to);
        copy_strided(rank, shape, scalar_size, source, from, target, to);
    }
}
