#include "modules/run/sentry.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

/* Reading this much again costs little. */
enum { NEAR = 64 << 10 };

/* A range, and how far it has been hashed. */
typedef struct watched {
    tnio_run_range bound;
    atomic_bool is_verified;
    pthread_mutex_t lock; /* held while it is hashed */
    digester *begun;      /* may be NULL */
} watched;

struct sentry {
    atomic_int_fast64_t references;
    tnio_context *ctx;
    tnio_options *options; /* "threads", for calls that bring no job */
    pid_t process;
    char *path;
    int fd;
    int64_t count;
    watched *ranges;
    atomic_bool is_trailing;
};

/* Bytes of the file that a reader holds. */
typedef struct sighting {
    int64_t start, end;
    const char *data;
} sighting;

void sentry_free(sentry *self) {
    if (!self || atomic_fetch_sub(&self->references, 1) > 1) {
        return;
    }
    for (int64_t i = 0; i < self->count; i++) {
        pthread_mutex_destroy(&self->ranges[i].lock);
        free(self->ranges[i].begun);
    }
    close_fd(&self->fd);
    tnio_options_free(self->options);
    tnio_context_free(self->ctx);
    free(self->ranges);
    free(self->path);
    free(self);
}

static tnio_status fill(sentry *self, tnio_job *job, const folder *place, const tnio_value *entry,
                        tnio_error **err) {
    SCOPED_ARRAY(tnio_run_range, ranges);
    int64_t count = 0;
    int64_t size = 0;
    TRY(copy_threads(job, &self->options, err));
    TRY(join_path(place->path, text_member(entry, "path"), &self->path, err));
    TRY(folder_open_file(place, text_member(entry, "path"), &self->fd, &size, err));
    TRY_AT(entry_get_ranges(entry, size, &ranges, &count, err), err, "%s", self->path);
    TRY_ALLOCATE(self->ranges, count, err);
    for (; self->count < count; self->count++) {
        self->ranges[self->count] =
            (watched){.bound = ranges[self->count], .lock = PTHREAD_MUTEX_INITIALIZER};
    }
    return TNIO_OK;
}

tnio_status sentry_new(tnio_job *job, const folder *place, const tnio_value *entry, sentry **out,
                       tnio_error **err) {
    sentry *self =
        copy_array(&(sentry){.references = 1, .process = getpid(), .fd = -1}, 1, sizeof *self);
    TRY_MEMORY(self, err);
    self->ctx = tnio_context_retain(tnio_job_context(job));
    if (fill(self, job, place, entry, err) != TNIO_OK) {
        sentry_free(TAKE(self));
    }
    digest_prepare();
    *out = self;
    return tnio_error_status(*err);
}

/* ---- One range ------------------------------------------------------------------------------- */

static int64_t end_of(const watched *range) {
    return range->bound.offset + range->bound.size;
}

/* Hashes on to `goal`, from the file wherever `seen` lacks the bytes. After a failure, the range
 * starts afresh. */
static tnio_status hash_until(const sentry *self, watched *range, sighting seen, int64_t goal,
                              tnio_error **err) {
    SCOPED_ARRAY(digester, hash);
    hash = TAKE(range->begun);
    if (!hash) {
        hash = malloc(sizeof *hash);
        TRY_MEMORY(hash, err);
        digester_start(hash);
    }
    int64_t at = range->bound.offset + hash->size;
    if (seen.data && at < seen.end) {
        TRY(digester_read(hash, self->fd, at, seen.start - at, NULL, err));
        at = max_i64(at, seen.start);
        digester_add(hash, seen.data + (at - seen.start), min_i64(seen.end, goal) - at);
        at = min_i64(seen.end, goal);
    }
    TRY(digester_read(hash, self->fd, at, goal - at, NULL, err));
    if (hash->size < range->bound.size) {
        range->begun = TAKE(hash);
        return TNIO_OK;
    }
    tnio_run_range found = range->bound;
    digester_finish(hash, &found);
    TRY(check_range(&found, range->bound.checksum, err));
    range->is_verified = true;
    return TNIO_OK;
}

/* A long read that is ahead means that another thread has the bytes before it, so those are read
 * again. A short one is a glance, such as at a table, and its bytes come by in their turn. */
static tnio_status trail_range(const sentry *self, watched *range, sighting seen,
                               tnio_error **err) {
    int64_t at = range->bound.offset + (range->begun ? range->begun->size : 0);
    bool is_glance = seen.start - at > NEAR && seen.end - seen.start < NEAR;
    return is_glance ? TNIO_OK
                     : hash_until(self, range, seen, min_i64(seen.end, end_of(range)), err);
}

/* A plugin may read while it holds forks, so this must not hold them too. A forked child then
 * cannot trust the locks, and its threads each hash for themselves. */
static tnio_status visit_range(const sentry *self, watched *range, sighting seen,
                               tnio_error **err) {
    if (range->is_verified) {
        return TNIO_OK;
    }
    if (self->process != getpid()) {
        TRY(hash_until(self, &(watched){.bound = range->bound}, seen, end_of(range), err));
        range->is_verified = true;
        return TNIO_OK;
    }
    pthread_mutex_lock(&range->lock);
    if (!range->is_verified && seen.data && self->is_trailing) {
        trail_range(self, range, seen, err);
    } else if (!range->is_verified) {
        hash_until(self, range, seen, end_of(range), err);
    }
    pthread_mutex_unlock(&range->lock);
    return tnio_error_status(*err);
}

/* ---- Several ranges -------------------------------------------------------------------------- */

/* The first range that ends after `offset`, or `count`. */
static int64_t range_after(const sentry *self, int64_t offset) {
    int64_t low = 0;
    for (int64_t high = self->count; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (end_of(&self->ranges[middle]) > offset) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

typedef struct checking {
    const sentry *owner;
    watched *range;
    tnio_job *job;
} checking;

static tnio_status work(void *state, tnio_error **err) {
    const checking *self = state;
    return visit_range(self->owner, self->range, (sighting){0}, err);
}

static tnio_status report(void *state, tnio_error **err) {
    const checking *self = state;
    return tnio_job_advance(self->job, self->range->bound.size, err);
}

static tnio_status add_task(tnio_tasks *tasks, checking given, tnio_error **err) {
    static const tnio_task task = {sizeof task, work, report, free};
    checking *state = copy_array(&given, 1, sizeof given);
    TRY_MEMORY(state, err);
    return tnio_tasks_add(tasks, &task, state, given.range->bound.size, err);
}

static tnio_status verify_ranges(const sentry *self, int64_t first, int64_t end, tnio_job *job,
                                 tnio_error **err) {
    tnio_tasks *tasks = NULL;
    for (int64_t i = first; i < end; i++) {
        tnio_job_expect(job, self->ranges[i].is_verified ? 0 : self->ranges[i].bound.size);
    }
    TRY(tnio_tasks_new(job, &tasks, err));
    for (int64_t i = first; !*err && i < end; i++) {
        if (!self->ranges[i].is_verified) {
            add_task(tasks, (checking){self, &self->ranges[i], job}, err);
        }
    }
    return tnio_tasks_end(tasks, err);
}

static tnio_status check_bytes(const sentry *self, sighting seen, tnio_error **err) {
    int64_t first = range_after(self, seen.start);
    int64_t end = min_i64(range_after(self, seen.end - 1) + 1, self->count);
    while (first < end && self->ranges[first].is_verified) {
        first++;
    }
    if (!seen.data && first < end) {
        SCOPED(job, job);
        TRY(tnio_job_new(self->ctx, self->options, 0, &job, err));
        return verify_ranges(self, first, end, job, err);
    }
    for (int64_t i = first; i < end; i++) {
        TRY(visit_range(self, &self->ranges[i], seen, err));
    }
    return TNIO_OK;
}

static tnio_status check(void *state, int64_t offset, const void *data, int64_t size,
                         tnio_error **err) {
    return check_bytes(state, (sighting){offset, offset + size, data}, err);
}

static void release(void *state) {
    sentry_free(state);
}

tnio_status sentry_watch(sentry *self, tnio_input *input, tnio_error **err) {
    atomic_fetch_add(&self->references, 1);
    return tnio_input_watch(input, check, release, self, err);
}

void sentry_trail(sentry *self) {
    self->is_trailing = true;
}

tnio_status sentry_finish(sentry *self, tnio_job *job, tnio_error **err) {
    self->is_trailing = false;
    TRY_AT(verify_ranges(self, 0, self->count, job, err), err, "%s", self->path);
    return TNIO_OK;
}
