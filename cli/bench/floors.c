/* The two yardsticks: a workload's bytes, from one buffer, with no format. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/bench/bench.h"
#include "cli/files.h"

enum { PIECE_SIZE = 8 << 20, HUGE_PAGE = 2 << 20 };

typedef struct floor_state {
    bool is_tuned;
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
    for (int64_t at = 0; at < size; at += PIECE_SIZE) {
        int64_t piece = min_i64(PIECE_SIZE, size - at);
        TRY(write_all(fd, -1, state->bytes + at, piece, NULL, err));
        if (state->is_tuned && is_durable) {
            sync_file_range(fd, at, piece, SYNC_FILE_RANGE_WRITE);
        }
    }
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
    for (int64_t at = 0; !is_mapped && !*err && at < size; at += PIECE_SIZE) {
        read_up_to(fd, offset + at, bytes + at, min_i64(PIECE_SIZE, size - at), &(int64_t){0}, NULL,
                   err);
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
    default:
        return load(state, path, which == STEP_MAP, 0, self->work->size, result, err);
    }
}

tnio_status add_floors(field *self, tnio_error **err) {
    static const contender_type type = {"floor", begin, take, end, free};
    contender *added = NULL;
    TRY(field_add(self, &type, "plain floor", allocate_array(1, sizeof(floor_state)), &added, err));
    return field_add(self, &type, "tuned floor",
                     copy_array(&(floor_state){.is_tuned = true}, 1, sizeof(floor_state)), &added,
                     err);
}
