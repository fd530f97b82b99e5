/* The yardsticks: a workload's bytes, from one buffer, with no format. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/bench/bench.h"
#include "cli/files.h"

enum { PIECE_SIZE = 8 << 20, HUGE_PAGE = 2 << 20 };

typedef struct floor_state {
    bool is_tuned, is_threaded;
    int64_t threads;
    char *bytes;
    int64_t site_offset, site_size;
} floor_state;

static tnio_status begin(contender *self, tnio_error **err) {
    floor_state *state = self->state;
    const workload *work = self->work;
    const tnio_tensor *site = middle_site(work->document);
    state->bytes = malloc((size_t)work->size);
    TRY_MEMORY(state->bytes, err);
    for (int64_t i = 0, at = 0; i < work->num_tensors; i++) {
        int64_t size = tnio_tensor_size(work->tensors[i]);
        TRY(tnio_tensor_read(work->tensors[i], TNIO_STORED_ORDER, state->bytes + at, size, err));
        if (work->tensors[i] == site) {
            state->site_offset = at;
            state->site_size = size;
        }
        at += size;
    }
    return TNIO_OK;
}

static void end(contender *self) {
    free(TAKE(((floor_state *)self->state)->bytes));
}

/* Bytes on their way between memory and a file. Each thread takes the next piece. */
typedef struct transfer {
    int fd;
    bool is_write, starts_writeback;
    char *bytes;
    int64_t offset, size, piece_size;
    _Atomic int64_t next;
} transfer;

/* Returns the error, if there is one. */
static void *move_pieces(void *shared) {
    transfer *self = shared;
    tnio_error *error = NULL;
    int64_t at = 0;
    while (!error && (at = atomic_fetch_add(&self->next, self->piece_size)) < self->size) {
        int64_t size = min_i64(self->piece_size, self->size - at);
        if (self->is_write) {
            write_all(self->fd, self->offset + at, self->bytes + at, size, NULL, &error);
        } else {
            read_up_to(self->fd, self->offset + at, self->bytes + at, size, &(int64_t){0}, NULL,
                       &error);
        }
        if (self->starts_writeback) {
            sync_file_range(self->fd, self->offset + at, size, SYNC_FILE_RANGE_WRITE);
        }
    }
    return error;
}

static tnio_status move_bytes(transfer *self, int64_t threads, tnio_error **err) {
    SCOPED_ARRAY(pthread_t, others);
    TRY_ALLOCATE(others, threads, err);
    /* Threads that shared a huge page would each clear one for it. */
    int64_t pages = (self->size + HUGE_PAGE - 1) / HUGE_PAGE;
    self->piece_size = min_i64(PIECE_SIZE, HUGE_PAGE * ((pages + threads - 1) / threads));
    int64_t started = 0;
    int number = 0;
    while (!number && started + 1 < threads && (started + 1) * self->piece_size < self->size) {
        number = pthread_create(&others[started], NULL, move_pieces, self);
        started += !number;
    }
    *err = move_pieces(self);
    for (int64_t i = 0; i < started; i++) {
        void *error = NULL;
        pthread_join(others[i], &error);
        if (*err) {
            tnio_error_free(error);
        } else {
            *err = error;
        }
    }
    return number ? fail_errno(err, number, "cannot start a thread") : tnio_error_status(*err);
}

static tnio_status save(const contender *self, const char *path, bool is_durable, sample *result,
                        tnio_error **err) {
    const floor_state *state = self->state;
    int64_t size = self->work->size;
    sample start = meter_start();
    SCOPED_FD(fd);
    fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0) {
        return FAIL_ERRNO(err, "cannot create");
    }
    if (state->is_tuned) {
        TRY(reserve_space(fd, size, err));
    }
    transfer writing = {.fd = fd,
                        .is_write = true,
                        .starts_writeback = state->is_tuned && is_durable,
                        .bytes = state->bytes,
                        .size = size};
    TRY(move_bytes(&writing, state->threads, err));
    if (is_durable) {
        TRY(sync_descriptor(fd, err));
    }
    TRY(close_written(&fd, err));
    *result = meter_stop(start);
    return TNIO_OK;
}

static tnio_status load(const floor_state *self, const char *path, bool is_mapped, int64_t offset,
                        int64_t size, sample *result, tnio_error **err) {
    sample start = meter_start();
    SCOPED_FD(fd);
    fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return FAIL_ERRNO(err, "cannot open");
    }
    size_t length = (size_t)size + (is_mapped ? 0 : 2 * HUGE_PAGE);
    char *base =
        is_mapped ? mmap(NULL, length, PROT_READ, MAP_SHARED, fd, 0)
                  : mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED) {
        return FAIL_ERRNO(err, "cannot read");
    }
    char *bytes = base;
    if (is_mapped) {
        touch_pages(bytes, size);
    } else if (self->is_tuned && size >= HUGE_PAGE) {
        madvise(base, length, MADV_HUGEPAGE);
        bytes += -(uintptr_t)base & (HUGE_PAGE - 1);
    }
    if (!is_mapped) {
        move_bytes(&(transfer){.fd = fd, .bytes = bytes, .offset = offset, .size = size},
                   self->threads, err);
    }
    close_fd(&fd);
    *result = meter_stop(start);
    bool is_same = !*err && memcmp(bytes, self->bytes + offset, (size_t)size) == 0;
    munmap(base, length);
    TRY(tnio_error_status(*err));
    return is_same ? TNIO_OK : FAIL(err, TNIO_ERR_MISMATCH, "it gave other bytes than were saved");
}

static tnio_status take(contender *self, step which, const char *directory, sample *result,
                        tnio_error **err) {
    const floor_state *state = self->state;
    SCOPED_ARRAY(char, path);
    TRY(join_path(directory, "bytes", &path, err));
    switch (which) {
    case STEP_SAVE:
    case STEP_DURABLE_SAVE:
        return save(self, path, which == STEP_DURABLE_SAVE, result, err);
    case STEP_SITE_LOAD:
        return state->site_size
                   ? load(state, path, false, state->site_offset, state->site_size, result, err)
                   : TNIO_OK;
    case STEP_MAP:
        return state->is_threaded ? TNIO_OK
                                  : load(state, path, true, 0, self->work->size, result, err);
    default:
        return load(state, path, false, 0, self->work->size, result, err);
    }
}

int64_t usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0
               ? CPU_COUNT(&cores)
               : max_i64(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

static tnio_status add_floor(field *self, const char *name, floor_state state, tnio_error **err) {
    static const contender_type type = {"floor", begin, take, end, free};
    contender *added = NULL;
    return field_add(self, &type, name, copy_array(&state, 1, sizeof state), &added, err);
}

tnio_status add_floors(field *self, tnio_error **err) {
    TRY(add_floor(self, "plain floor", (floor_state){.threads = 1}, err));
    TRY(add_floor(self, "tuned floor", (floor_state){.is_tuned = true, .threads = 1}, err));
    return add_floor(
        self, "threaded floor",
        (floor_state){.is_tuned = true, .is_threaded = true, .threads = usable_cores()}, err);
}
