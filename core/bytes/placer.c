#include "core/bytes/placer.h"

static tnio_status write_vectors(void *state, int64_t offset, struct iovec *vectors, int64_t count,
                                 tnio_error **err) {
    const placer *self = state;
    for (int64_t i = 0; self->file->observer && i < count; i++) {
        if (vectors[i].iov_len > 0) {
            self->file->observer->update(self->stretch, vectors[i].iov_base,
                                         (int64_t)vectors[i].iov_len);
        }
    }
    return write_all_vectors(self->file->fd, offset, vectors, count, check_not_cancelled, err);
}

static tnio_status move_to(placer *self, int64_t offset, tnio_error **err) {
    const tnio_observer *observer = self->file->observer;
    TRY(placer_flush(self, err));
    if (observer) {
        TRY(tnio_error_set(err, observer->begin(observer->user, offset, &self->stretch, err),
                           NULL));
    }
    self->unwritten.offset = offset;
    self->is_open = true;
    return TNIO_OK;
}

tnio_status placer_write(placer *self, int64_t offset, int64_t count, const void *const *parts,
                         const int64_t *sizes, tnio_error **err) {
    int64_t total = 0;
    for (int64_t i = 0; i < count; i++) {
        total += sizes[i];
    }
    if (total == 0) {
        return TNIO_OK;
    }
    if (self->file->fd < 0) {
        const tnio_share *share = &self->file->in_order;
        return share->write(share->user, offset, count, parts, sizes, err);
    }
    if (!self->is_open || offset != self->unwritten.offset + self->unwritten.pending.size) {
        TRY(move_to(self, offset, err));
    }
    return gather_parts(&self->unwritten, count, parts, sizes, total, write_vectors, self, err);
}

tnio_status placer_flush(placer *self, tnio_error **err) {
    const tnio_observer *observer = self->file->observer;
    if (self->is_open && !*err) {
        gather_flush(&self->unwritten, write_vectors, self, err);
    }
    if (self->is_open && observer) {
        SCOPED(error, fault);
        tnio_error_set(&fault, observer->end(self->stretch, &fault), NULL);
        pass_error(err, &fault);
    }
    self->is_open = false;
    return tnio_error_status(*err);
}

void placer_clear(placer *self) {
    gatherer_clear(&self->unwritten);
}
