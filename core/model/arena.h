/* Zeroed memory for numbers, aligned to 64 bytes and shared by the tensors that lie in it. Large
 * arenas ask for huge pages, because page faults are most of the cost of a load. */
#pragma once

#include "core/base/base.h"

enum { ARENA_ALIGNMENT = 64 };

typedef struct arena {
    references references;
    char *data;
    void *base;
    size_t mapped_size; /* 0 if it came from calloc */
} arena;

tnio_status arena_new(int64_t size, arena **out, tnio_error **err);
/* Where the next tensor starts, after one of `size` bytes at `offset`. It saturates. */
int64_t arena_end_of(int64_t offset, int64_t size);
arena *arena_retain(arena *self);
/* Takes an `arena *` or NULL; typed for tnio_tensor_set_owner. */
void arena_release(void *self);

static inline void scoped_arena(arena **variable) {
    arena_release(*variable);
}
#define SCOPED_ARENA(name) __attribute__((cleanup(scoped_arena))) arena *name = NULL
