#include "support/system/gather.h"

#include "support/checked.h"
#include "support/fail.h"

enum { ROUND_SIZE = 1 << 18 };

tnio_status gather_parts(gatherer *self, int64_t count, const void *const *parts,
                         const int64_t *sizes, int64_t total, write_vectors_fn write, void *user,
                         tnio_error **err) {
    int64_t start = self->offset + self->pending.size;
    int64_t due = ((start + total) & -(int64_t)ROUND_SIZE) - start;
    int64_t next = 0;
    int64_t skip = 0;
    if (due > 0) {
        buffer_truncate(&self->vectors, 0);
        struct iovec *vectors =
            buffer_extend(&self->vectors, (count + 1) * (int64_t)sizeof *vectors);
        TRY_MEMORY(vectors, err);
        vectors[0] = (struct iovec){self->pending.data, (size_t)self->pending.size};
        for (int64_t left = due; left > 0; left -= skip, next++) {
            skip = min_i64(sizes[next], left);
            vectors[next + 1] = (struct iovec){(void *)parts[next], (size_t)skip};
        }
        TRY(write(user, self->offset, vectors, next + 1, err));
        buffer_truncate(&self->pending, 0);
        self->offset = start + due;
        next--;
    }
    for (; next < count; next++, skip = 0) {
        if (sizes[next] > skip) {
            buffer_append(&self->pending, (const char *)parts[next] + skip, sizes[next] - skip);
        }
    }
    return self->pending.failed ? FAIL_MEMORY(err) : TNIO_OK;
}

tnio_status gather_flush(gatherer *self, write_vectors_fn write, void *user, tnio_error **err) {
    struct iovec rest = {self->pending.data, (size_t)self->pending.size};
    if (rest.iov_len) {
        TRY(write(user, self->offset, &rest, 1, err));
    }
    self->offset += self->pending.size;
    buffer_truncate(&self->pending, 0);
    return TNIO_OK;
}

void gatherer_clear(gatherer *self) {
    buffer_clear(&self->pending);
    buffer_clear(&self->vectors);
}

bool advance_vectors(struct iovec **vectors, int64_t *count, size_t written) {
    struct iovec *first = *vectors;
    for (; *count > 0 && first->iov_len <= written; first++, --*count) {
        written -= first->iov_len;
    }
    if (*count > 0) {
        *first = (struct iovec){(char *)first->iov_base + written, first->iov_len - written};
    }
    *vectors = first;
    return *count > 0;
}
