#include "modules/run/digest.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

#include "support/system/descriptors.h"

enum {
    PIECE_SIZE = 256 << 10, /* read at once, and hashed while it is in the processor's cache */
    MAX_THREADS = 8
};

typedef struct hashing {
    int fd;
    int64_t count;
    tnio_run_range *ranges;
    atomic_int_fast64_t next, unreported;
    atomic_int failure; /* an errno; ENODATA if the file ended early */
} hashing;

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

/* Only the calling thread has a `job`, and reports for all. */
static void hash_range(hashing *self, tnio_run_range *range, char *piece, tnio_job *job,
                       tnio_error **err) {
    blake3_hasher hasher;
    blake3_hasher_init(&hasher);
    for (int64_t done = 0; done < range->size && !self->failure; done += PIECE_SIZE) {
        SCOPED(error, fault);
        int64_t wanted = min_i64(PIECE_SIZE, range->size - done);
        int64_t got = 0;
        if (read_up_to(self->fd, range->offset + done, piece, wanted, &got, NULL, &fault)) {
            self->failure = tnio_error_errno(fault) ? tnio_error_errno(fault) : ENOMEM;
        } else if (got < wanted) {
            self->failure = ENODATA;
        }
        blake3_hasher_update(&hasher, piece, (size_t)got);
        self->unreported += got;
        if (job && tnio_job_advance(job, atomic_exchange(&self->unreported, 0), err) != TNIO_OK) {
            self->failure = ECANCELED;
        }
    }
    memcpy(range->checksum, digest_finish(&hasher).hex, sizeof range->checksum);
}

static void take_ranges(hashing *self, tnio_job *job, tnio_error **err) {
    SCOPED_ARRAY(char, piece);
    piece = malloc(PIECE_SIZE);
    if (!piece) {
        self->failure = ENOMEM;
    }
    for (int64_t i = 0; piece && !self->failure && (i = self->next++) < self->count;) {
        hash_range(self, &self->ranges[i], piece, job, err);
    }
}

static void *work(void *self) {
    take_ranges(self, NULL, NULL);
    return NULL;
}

static int64_t usable_processors(void) {
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : MAX_THREADS;
}

tnio_status digest_ranges(tnio_job *job, int fd, int64_t count, tnio_run_range *ranges,
                          tnio_error **err) {
    hashing self = {.fd = fd, .count = count, .ranges = ranges};
    /* BLAKE3 notes the processor's features in a plain global, on its first use. */
    digest_of("", 0);
    pthread_t threads[MAX_THREADS];
    int64_t wanted = min_i64(min_i64(count, MAX_THREADS), usable_processors()) - 1;
    int64_t started = 0;
    /* The program's signals must reach its own threads. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (started < wanted && pthread_create(&threads[started], NULL, work, &self) == 0) {
        started++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    take_ranges(&self, job, err);
    while (started > 0) {
        pthread_join(threads[--started], NULL);
    }
    if (self.failure == ENODATA) {
        return FAIL(err, TNIO_ERR_TRUNCATED, "it was truncated while it was read");
    }
    return self.failure ? tnio_error_set_errno(err, self.failure, "cannot read")
                        : tnio_job_advance(job, self.unreported, err);
}
