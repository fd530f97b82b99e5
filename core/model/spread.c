#include "core/model/spread.h"

#include "core/model/excerpt.h"

enum {
    CUT = 64 << 10, /* what checksums usually cover */
    LONGEST_STEP = 4 * THREAD_SHARE,
    LEAST_TASKS = 32,
    LONE_STEP = 16 << 20 /* between two reports of progress, for a reader on the calling thread */
};

typedef struct piece {
    const tnio_tensor *tensor;
    int64_t start, end;
    char *data; /* of the whole tensor; NULL to verify */
} piece;

/* One task: a range of a large tensor, or several small ones. */
typedef struct share {
    tnio_job *job;
    int64_t size;
    buffer pieces;
} share;

static bool loads_whole(const tnio_tensor *tensor) {
    return tensor_has_reader_flag(tensor, TNIO_READER_LOADS_WHOLE);
}

/* Only a job that belongs to this thread may be given. */
static tnio_status read_piece(const piece *self, int64_t step, tnio_job *job, tnio_error **err) {
    SCOPED_EXCERPT(scratch);
    for (int64_t at = self->start, end = 0; at < self->end; at = end) {
        end = tensor_piece_end(self->tensor, at, min_i64(step, self->end - at));
        if (self->data) {
            TRY(tensor_read_range(self->tensor, at, end - at, self->data + at, err));
        } else {
            TRY(excerpt_read(&scratch, self->tensor, at, end, err));
        }
        if (job) {
            TRY(tnio_job_advance(job, end - at, err));
        }
    }
    return TNIO_OK;
}

static tnio_status read_share(void *state, tnio_error **err) {
    const share *self = state;
    for (int64_t i = 0; i < BUFFER_COUNT(&self->pieces, piece); i++) {
        const piece *next = (const piece *)self->pieces.data + i;
        bool at_once = next->data || loads_whole(next->tensor);
        TRY(read_piece(next, at_once ? INT64_MAX : CACHED_SIZE, NULL, err));
    }
    return TNIO_OK;
}

static tnio_status count_share(void *state, tnio_error **err) {
    const share *self = state;
    return self->job ? tnio_job_advance(self->job, self->size, err) : TNIO_OK;
}

static void release_share(void *state) {
    buffer_clear(&((share *)state)->pieces);
    free(state);
}

static tnio_status hand_out(spread *self, tnio_error **err) {
    static const tnio_task task = {sizeof task, read_share, count_share, release_share};
    share *open = TAKE(self->open);
    return open ? tnio_tasks_add(self->tasks, &task, open, open->size, err) : TNIO_OK;
}

static tnio_status add_piece(spread *self, piece added, tnio_error **err) {
    if (!self->open) {
        TRY_ALLOCATE(self->open, 1, err);
        self->open->job = self->job;
    }
    TRY_MEMORY(buffer_append(&self->open->pieces, &added, sizeof added), err);
    self->open->size += added.end - added.start;
    return TNIO_OK;
}

/* A task ends with a huge page, since two threads that fault the same one both have it zeroed. */
static tnio_status add_pieces(spread *self, piece next, tnio_error **err) {
    const tnio_tensor *tensor = next.tensor;
    for (; next.start < tensor->size; next.start = next.end) {
        /* The last tasks are short, so that the threads end together. */
        bool is_late = self->left - next.start < 2 * self->step;
        int64_t step = is_late ? THREAD_SHARE : self->step;
        int64_t room = step - (self->position + next.start) % step;
        int64_t unit = next.data ? tensor->scalar_size : CUT;
        int64_t size =
            next.data && loads_whole(tensor) ? INT64_MAX : (room + unit - 1) / unit * unit;
        next.end = tensor_piece_end(tensor, next.start, size);
        TRY(add_piece(self, next, err));
        if (next.end - next.start >= room || self->open->size >= self->step) {
            TRY(hand_out(self, err));
        }
    }
    return TNIO_OK;
}

tnio_status spread_begin(spread *self, tnio_job *job, int64_t threads, int64_t total,
                         tnio_error **err) {
    int64_t step = total / LEAST_TASKS / THREAD_SHARE * THREAD_SHARE;
    *self = (spread){
        .job = job, .left = total, .step = min_i64(max_i64(step, THREAD_SHARE), LONGEST_STEP)};
    return tasks_new(job, threads, &self->tasks, err);
}

tnio_status spread_read(spread *self, const tnio_tensor *tensor, char *data, tnio_error **err) {
    piece whole = {.tensor = tensor, .end = tensor->size};
    whole.data = data;
    /* Such a reader needs memory for all of it, which each further thread would multiply. */
    bool is_bulky =
        tensor_has_reader_flag(tensor, TNIO_READER_WHOLE) && tensor->size > LONGEST_STEP;
    if (tensor_is_threaded(tensor) && !is_bulky) {
        TRY(add_pieces(self, whole, err));
    } else {
        int64_t step = data || loads_whole(tensor) ? LONE_STEP : CACHED_SIZE;
        TRY(spread_wait(self, err));
        TRY(read_piece(&whole, data && loads_whole(tensor) ? INT64_MAX : step, self->job, err));
    }
    self->left -= min_i64(tensor->size, self->left);
    int64_t end = self->position + tensor->size % self->step + ARENA_ALIGNMENT - 1;
    self->position = (end - end % ARENA_ALIGNMENT) % self->step;
    return TNIO_OK;
}

tnio_status spread_wait(spread *self, tnio_error **err) {
    TRY(hand_out(self, err));
    return tnio_tasks_wait(self->tasks, err);
}

tnio_status spread_end(spread *self, tnio_error **err) {
    hand_out(self, err);
    return tnio_tasks_end(TAKE(self->tasks), err);
}

tnio_status tensor_read_all(const tnio_tensor *self, void *data, tnio_error **err) {
    if (!self->numbers.reader || self->size < 2 * THREAD_SHARE) {
        return tensor_read_range(self, 0, self->size, data, err);
    }
    spread reading;
    TRY(spread_begin(&reading, NULL, self->numbers.threads, self->size, err));
    spread_read(&reading, self, data, err);
    return spread_end(&reading, err);
}
