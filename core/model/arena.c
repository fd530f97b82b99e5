#include "core/model/arena.h"

#include <sys/mman.h>

enum { HUGE_PAGE = 1 << 21 };

tnio_status arena_new(int64_t size, arena **out, tnio_error **err) {
    SCOPED_ARENA(self);
    TRY_ALLOCATE(self, 1, err);
    self->references = 1;
    size_t alignment = size < HUGE_PAGE ? ARENA_ALIGNMENT : HUGE_PAGE;
    if (size < HUGE_PAGE) {
        self->base = calloc((size_t)size + alignment, 1);
    } else if (size < PTRDIFF_MAX / 2) {
        size_t length = (size_t)size + 2 * alignment;
        void *base = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (base != MAP_FAILED) {
            self->base = base;
            self->mapped_size = length;
            madvise(base, length, MADV_HUGEPAGE);
        }
    }
    if (!self->base) {
        return FAIL(err, TNIO_ERR_MEMORY, "out of memory for %" PRId64 " bytes of numbers", size);
    }
    self->data = (char *)self->base + (-(uintptr_t)self->base & (alignment - 1));
    *out = TAKE(self);
    return TNIO_OK;
}

int64_t arena_end_of(int64_t offset, int64_t size) {
    int64_t end = 0;
    return checked_add(offset, size, &end) && checked_align(end, ARENA_ALIGNMENT, &end) ? end
                                                                                        : INT64_MAX;
}

arena *arena_retain(arena *self) {
    atomic_fetch_add(&self->references, 1);
    return self;
}

void arena_release(void *self) {
    arena *held = self;
    if (held && drop_reference(&held->references)) {
        if (held->mapped_size) {
            munmap(held->base, held->mapped_size);
        } else {
            free(held->base);
        }
        free(held);
    }
}
