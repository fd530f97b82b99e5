#include "core/bytes/witness.h"

#include "core/bytes/mapping.h"

enum { SAMPLE_WORDS = 32, SAMPLE_SIZE = SAMPLE_WORDS * 8, MOST_SAMPLES = 4096 };

typedef struct sample {
    int64_t offset, size;
    uint64_t hash;
} sample;

static uint64_t hash_of(const char *data, int64_t size) {
    uint64_t words[SAMPLE_WORDS] = {0};
    uint64_t hash = 0;
    memcpy(words, data, (size_t)size);
    for (int i = 0; i < SAMPLE_WORDS; i++) {
        hash = mix_hash(hash, words[i]);
    }
    return hash;
}

static tnio_status compare_samples(const witness *self, int fd, tnio_error **err) {
    for (int64_t i = 0; i < BUFFER_COUNT(&self->samples, sample); i++) {
        const sample *kept = (const sample *)self->samples.data + i;
        char now[SAMPLE_SIZE];
        int64_t got = 0;
        TRY(read_up_to(fd, kept->offset, now, kept->size, &got, NULL, err));
        if (got < kept->size) {
            return fail_shrunk(err);
        }
        if (hash_of(now, got) != kept->hash) {
            return FAIL(err, TNIO_ERR_CHECKSUM,
                        "it was overwritten while it was open, and the rest may not belong with "
                        "what was read before; open it again");
        }
    }
    return TNIO_OK;
}

static void thin_out(witness *self) {
    sample *samples = self->samples.data;
    for (int64_t i = 0; i < MOST_SAMPLES / 2; i++) {
        samples[i] = samples[2 * i];
    }
    buffer_truncate(&self->samples, MOST_SAMPLES / 2 * (int64_t)sizeof *samples);
    self->stride *= 2;
}

static tnio_status add_sample(witness *self, int fd, int64_t offset, const char *data, int64_t size,
                              tnio_error **err) {
    char bytes[SAMPLE_SIZE];
    sample added = {.size = min_i64(size, SAMPLE_SIZE)};
    int64_t skip = (size - added.size) / 2;
    added.offset = offset + skip;
    if (!data) {
        TRY(read_up_to(fd, added.offset, bytes, added.size, &added.size, NULL, err));
    }
    added.hash = hash_of(data ? data + skip : bytes, added.size);
    TRY_MEMORY(buffer_try_append(&self->samples, &added, sizeof added), err);
    if (BUFFER_COUNT(&self->samples, sample) == MOST_SAMPLES) {
        thin_out(self);
    }
    return TNIO_OK;
}

tnio_status witness_read(witness *self, int fd, int64_t offset, const char *data, int64_t size,
                         tnio_error **err) {
    if (!self->is_on || size == 0) {
        return TNIO_OK;
    }
    SCOPED_LOCK(&self->lock);
    return self->reads++ % self->stride == 0 ? add_sample(self, fd, offset, data, size, err)
                                             : TNIO_OK;
}

bool witness_begin(witness *self, int fd) {
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) {
        return false;
    }
    SCOPED_LOCK(&self->lock);
    if (!self->is_on) {
        self->modified = status.st_mtim;
        self->is_on = true;
    }
    return true;
}

tnio_status witness_check(witness *self, int fd, tnio_error **err) {
    struct stat status;
    if (fstat(fd, &status) != 0) {
        return FAIL_ERRNO(err, "cannot read");
    }
    SCOPED_LOCK(&self->lock);
    if (status.st_mtim.tv_sec != self->modified.tv_sec ||
        status.st_mtim.tv_nsec != self->modified.tv_nsec) {
        TRY(compare_samples(self, fd, err));
        self->modified = status.st_mtim;
    }
    return TNIO_OK;
}

void witness_clear(witness *self) {
    pthread_mutex_destroy(&self->lock);
    buffer_clear(&self->samples);
}
