#include "modules/run/digest.h"

#include "support/system/descriptors.h"

/* Read at once, and hashed while it is in the processor's cache. */
enum { PIECE_SIZE = 256 << 10 };

digest digest_finish(const blake3_hasher *hasher) {
    uint8_t bytes[BLAKE3_OUT_LEN];
    digest result;
    blake3_hasher_finalize(hasher, bytes, sizeof bytes);
    for (size_t i = 0; i < sizeof bytes; i++) {
        (void)snprintf(result.hex + 2 * i, 3, "%02x", bytes[i]);
    }
    return result;
}

digest digest_of(const void *data, int64_t size) {
    blake3_hasher hasher;
    blake3_hasher_init(&hasher);
    blake3_hasher_update(&hasher, data, (size_t)size);
    return digest_finish(&hasher);
}

void digest_prepare(void) {
    digest_of("", 0);
}

void digester_start(digester *self) {
    blake3_hasher_init(&self->hasher);
    self->size = 0;
}

void digester_add(digester *self, const void *data, int64_t size) {
    for (int64_t done = 0, part = 0; done < size; done += part, self->size += part) {
        const char *next = (const char *)data + done;
        int64_t held = self->size % DIGEST_RUN;
        if (held == 0 && size - done >= DIGEST_RUN) {
            part = (size - done) / DIGEST_RUN * DIGEST_RUN;
            blake3_hasher_update(&self->hasher, next, (size_t)part);
            continue;
        }
        part = min_i64(size - done, DIGEST_RUN - held);
        memcpy(self->held + held, next, (size_t)part);
        if (held + part == DIGEST_RUN) {
            blake3_hasher_update(&self->hasher, self->held, DIGEST_RUN);
        }
    }
}

tnio_status digester_read(digester *self, int fd, int64_t offset, int64_t size, tnio_job *job,
                          tnio_error **err) {
    if (size <= 0) {
        return TNIO_OK;
    }
    SCOPED_ARRAY(char, piece);
    piece = malloc((size_t)min_i64(size, PIECE_SIZE));
    TRY_MEMORY(piece, err);
    for (int64_t done = 0, got = 0; done < size; done += got) {
        int64_t wanted = min_i64(PIECE_SIZE - self->size % PIECE_SIZE, size - done);
        TRY(read_up_to(fd, offset + done, piece, wanted, &got, NULL, err));
        if (got < wanted) {
            return FAIL(err, TNIO_ERR_TRUNCATED, "it was truncated while it was read");
        }
        digester_add(self, piece, got);
        if (job) {
            TRY(tnio_job_advance(job, got, err));
        }
    }
    return TNIO_OK;
}

void digester_finish(digester *self, tnio_run_range *range) {
    blake3_hasher_update(&self->hasher, self->held, (size_t)(self->size % DIGEST_RUN));
    memcpy(range->checksum, digest_finish(&self->hasher).hex, sizeof range->checksum);
}

static tnio_status hash_range(int fd, tnio_run_range *range, tnio_job *job, tnio_error **err) {
    SCOPED_ARRAY(digester, hash);
    TRY_ALLOCATE(hash, 1, err);
    digester_start(hash);
    TRY(digester_read(hash, fd, range->offset, range->size, job, err));
    digester_finish(hash, range);
    return TNIO_OK;
}

typedef struct hashing {
    tnio_job *job;
    int fd;
    tnio_run_range *range;
} hashing;

static tnio_status work(void *state, tnio_error **err) {
    const hashing *self = state;
    return hash_range(self->fd, self->range, NULL, err);
}

static tnio_status report(void *state, tnio_error **err) {
    const hashing *self = state;
    return tnio_job_advance(self->job, self->range->size, err);
}

static tnio_status add_task(tnio_tasks *tasks, hashing given, tnio_error **err) {
    static const tnio_task task = {sizeof task, work, report, free};
    hashing *state = copy_array(&given, 1, sizeof given);
    TRY_MEMORY(state, err);
    return tnio_tasks_add(tasks, &task, state, given.range->size, err);
}

tnio_status digest_ranges(tnio_job *job, int fd, int64_t count, tnio_run_range *ranges,
                          tnio_error **err) {
    /* A lone range may be huge, and only this thread can report on the way. */
    if (count == 1) {
        return hash_range(fd, ranges, job, err);
    }
    tnio_tasks *tasks = NULL;
    digest_prepare();
    TRY(tnio_tasks_new(job, &tasks, err));
    for (int64_t i = 0; !*err && i < count; i++) {
        add_task(tasks, (hashing){job, fd, &ranges[i]}, err);
    }
    return tnio_tasks_end(tasks, err);
}

tnio_status check_range(const tnio_run_range *found, const char *checksum, tnio_error **err) {
    if (!equal_ignoring_case(found->checksum, checksum)) {
        return FAIL(err, TNIO_ERR_CHECKSUM,
                    "the BLAKE3 checksum of its %" PRId64 " bytes from offset %" PRId64
                    " is wrong: it changed after it was written",
                    found->size, found->offset);
    }
    return TNIO_OK;
}
