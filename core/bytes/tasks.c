/* Threads live only as long as the outermost queue, so none is left over in a program that forks,
 * counts its threads or unloads us. */
#include "core/bytes/tasks.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/job.h"
#include "support/system/descriptors.h"
#include "support/system/signals.h"

enum { DEFAULT_THREADS = 4, TASKS_PER_THREAD = 2, POLL_NANOSECONDS = 50 * 1000 * 1000 };

typedef struct entry {
    const tnio_task *task;
    void *state;
    tnio_tasks *queue;
    struct entry *next;         /* in its queue */
    struct entry *next_waiting; /* in the crew */
    bool is_done;
    tnio_error *fault;
} entry;

/* The threads that a queue shares with those inside it. */
typedef struct crew {
    pid_t process;
    pthread_mutex_t lock; /* guards the rest, and `is_done` */
    pthread_cond_t has_work, has_news;
    entry *waiting;
    bool is_dismissed;
    int64_t most_workers; /* -1 until one is wanted */
    buffer workers;       /* pthread_t */
} crew;

struct tnio_tasks {
    tnio_job *job;     /* may be NULL */
    tnio_tasks *outer; /* may be NULL */
    crew *crew;
    crew own_crew;
    int64_t asked;   /* threads; 0 for the default */
    int64_t threads; /* 0 until the first task */
    int64_t size, count;
    entry *oldest, *newest;
    atomic_bool is_stopped;
};

/* The queue that this thread made last, or whose task it is running. */
static _Thread_local tnio_tasks *current;

static int64_t default_threads(void) {
    enum { MOST_PROCESSORS = 8192 };
    cpu_set_t allowed[MOST_PROCESSORS / CPU_SETSIZE];
    int64_t count = sched_getaffinity(0, sizeof allowed, allowed) == 0
                        ? min_i64(CPU_COUNT_S(sizeof allowed, allowed), DEFAULT_THREADS)
                        : 1;
    /* It may be a list, whose first number is for the outermost level. */
    const char *openmp = getenv("OMP_NUM_THREADS");
    int64_t asked = openmp ? strtoll(openmp, NULL, 10) : 0;
    return asked > 0 ? min_i64(count, asked) : count;
}

/* glibc sets a stack and a heap aside for each thread, and keeps them when it has ended. Under
 * `ulimit -v` the program needs that room more: this many threads take one part in `parts` of it.
 */
static int64_t affordable_threads(int64_t parts) {
    enum { HEAP_SIZE = 64 << 20 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur > INT64_MAX) {
        return INT64_MAX;
    }
    char pages[32] = "";
    SCOPED_FD(fd);
    fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, pages, sizeof pages - 1) <= 0) {
        return 0;
    }
    pthread_attr_t usual;
    size_t stack_size = 0;
    pthread_attr_init(&usual);
    pthread_attr_getstacksize(&usual, &stack_size);
    pthread_attr_destroy(&usual);
    int64_t room = (int64_t)limit.rlim_cur - strtoll(pages, NULL, 10) * getpagesize();
    return room / parts / (HEAP_SIZE + (int64_t)stack_size);
}

/* A child that a callback has forked lacks the threads, and the lock may be taken for good. */
static bool has_lost_crew(const tnio_tasks *self) {
    return self->crew->process != getpid();
}

static bool is_inside(const tnio_tasks *queue, const tnio_tasks *outer) {
    while (queue && queue != outer) {
        queue = queue->outer;
    }
    return queue == outer;
}

/* ---- Working --------------------------------------------------------------------------------- */

/* Takes the first waiting task of `queue` or of one inside it. NULL stands for any queue. */
static entry *take_waiting(crew *self, const tnio_tasks *queue) {
    for (entry **link = &self->waiting; *link; link = &(*link)->next_waiting) {
        entry *found = *link;
        bool is_shared = found->queue->threads > 1 && (!queue || is_inside(found->queue, queue));
        if (is_shared || found->queue == queue) {
            *link = found->next_waiting;
            return found;
        }
    }
    return NULL;
}

static int32_t is_abandoned(void *user, int64_t done, int64_t total) {
    (void)user, (void)done, (void)total;
    for (const tnio_tasks *queue = current; queue; queue = queue->outer) {
        if (queue->is_stopped) {
            return true;
        }
    }
    return false;
}

/* Call it with the lock, which it lets go meanwhile. */
static tnio_status run(crew *self, entry *taken) {
    pthread_mutex_unlock(&self->lock);
    tnio_tasks *before = current;
    current = taken->queue;
    tnio_status status = TNIO_OK;
    if (taken->task->work && !taken->queue->is_stopped) {
        status =
            tnio_error_set(&taken->fault, taken->task->work(taken->state, &taken->fault), NULL);
    }
    current = before;
    if (self->process == getpid()) {
        pthread_mutex_lock(&self->lock);
        taken->is_done = true;
        pthread_cond_broadcast(&self->has_news);
    }
    return status;
}

static void *serve(void *state) {
    crew *self = state;
    const tnio_options options = {.on_progress = is_abandoned};
    SCOPED_JOB(job, NULL, &options, 0);
    CANCELLABLE(&job);
    pthread_mutex_lock(&self->lock);
    while (!self->is_dismissed) {
        entry *taken = take_waiting(self, NULL);
        if (taken) {
            run(self, taken);
        } else {
            pthread_cond_wait(&self->has_work, &self->lock);
        }
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

/* If the system refuses a thread, the others do its share. */
static void hire(crew *self, int64_t wanted, bool was_asked_for) {
    if (wanted > 0 && self->most_workers < 0) {
        self->most_workers = max_i64(affordable_threads(was_asked_for ? 4 : 16), 0);
    }
    while (BUFFER_COUNT(&self->workers, pthread_t) < min_i64(wanted, self->most_workers)) {
        int64_t size = self->workers.size;
        pthread_t *added = buffer_extend(&self->workers, sizeof *added);
        if (!added || !start_deaf_thread(added, serve, self)) {
            self->workers.size = size;
            self->most_workers = 0;
        }
    }
}

static void dismiss(crew *self) {
    pthread_mutex_lock(&self->lock);
    self->is_dismissed = true;
    pthread_cond_broadcast(&self->has_work);
    pthread_mutex_unlock(&self->lock);
    for (int64_t i = 0; i < BUFFER_COUNT(&self->workers, pthread_t); i++) {
        pthread_join(((pthread_t *)self->workers.data)[i], NULL);
    }
    buffer_clear(&self->workers);
    pthread_cond_destroy(&self->has_news);
    pthread_cond_destroy(&self->has_work);
    pthread_mutex_destroy(&self->lock);
}

/* ---- Finishing ------------------------------------------------------------------------------- */

static tnio_status fail_forked(tnio_error **err) {
    return FAIL(err, TNIO_ERR_UNSUPPORTED, "a forked child cannot go on with its parent's call");
}

/* Works, or waits for a while, unless the oldest task is done. */
static tnio_status help(tnio_tasks *self, bool *is_done, tnio_error **err) {
    crew *team = self->crew;
    pthread_mutex_lock(&team->lock);
    entry *taken = self->oldest->is_done ? NULL : take_waiting(team, self);
    bool is_slow = false;
    bool is_cancelled = false;
    if (taken) {
        is_cancelled = run(team, taken) == TNIO_ERR_CANCELLED;
        if (has_lost_crew(self)) {
            return TNIO_OK;
        }
    } else if (!self->oldest->is_done) {
        struct timespec deadline;
        clock_gettime(CLOCK_MONOTONIC, &deadline);
        deadline.tv_sec += (deadline.tv_nsec + POLL_NANOSECONDS) / 1000000000;
        deadline.tv_nsec = (deadline.tv_nsec + POLL_NANOSECONDS) % 1000000000;
        is_slow = pthread_cond_timedwait(&team->has_news, &team->lock, &deadline) != 0;
    }
    *is_done = self->oldest->is_done;
    pthread_mutex_unlock(&team->lock);
    /* Whoever has cancelled is not asked again for the sake of earlier tasks. */
    if (is_cancelled && taken != self->oldest) {
        return FAIL(err, TNIO_ERR_CANCELLED, "cancelled");
    }
    if (is_slow && !self->is_stopped) {
        return self->job ? tnio_job_advance(self->job, 0, err) : check_not_cancelled(err);
    }
    return TNIO_OK;
}

static void release_state(const tnio_task *task, void *state) {
    if (task->release) {
        task->release(state);
    }
}

static tnio_status finish_oldest(tnio_tasks *self, tnio_error **err) {
    SCOPED_ARRAY(entry, done);
    done = self->oldest;
    self->oldest = done->next;
    self->count--;
    if (!self->is_stopped && done->fault) {
        pass_error(err, &done->fault);
    } else if (!self->is_stopped && done->task->finish) {
        tnio_error_set(err, done->task->finish(done->state, err), NULL);
    }
    tnio_error_free(done->fault);
    release_state(done->task, done->state);
    return tnio_error_status(*err);
}

/* After a failure it waits for all, since they use what the caller is about to free. */
static tnio_status finish_until(tnio_tasks *self, int64_t count, tnio_error **err) {
    while (self->count > (self->is_stopped ? 0 : count)) {
        if (has_lost_crew(self)) {
            return fail_forked(err);
        }
        bool is_done = false;
        if (help(self, &is_done, err) != TNIO_OK || (is_done && finish_oldest(self, err))) {
            self->is_stopped = true;
        }
    }
    return tnio_error_status(*err);
}

/* ---- Queues ---------------------------------------------------------------------------------- */

static void crew_init(crew *self) {
    *self = (crew){.process = getpid(),
                   .most_workers = -1,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .has_work = PTHREAD_COND_INITIALIZER};
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&self->has_news, &steady);
    pthread_condattr_destroy(&steady);
}

tnio_status tasks_new(tnio_job *job, int64_t threads, tnio_tasks **out, tnio_error **err) {
    TRY_ALLOCATE(*out, 1, err);
    tnio_tasks *self = *out;
    self->job = job;
    self->outer = current;
    self->crew = current && !has_lost_crew(current) ? current->crew : &self->own_crew;
    if (self->crew == &self->own_crew) {
        crew_init(self->crew);
    }
    const int64_t choices[] = {job_threads(job), current ? current->asked : 0,
                               job_threads(job_of_thread()), threads};
    for (int64_t i = 0; self->asked == 0 && i < COUNT_OF(choices); i++) {
        self->asked = choices[i];
    }
    current = self;
    return TNIO_OK;
}

tnio_status tasks_new_alone(tnio_tasks **out, tnio_error **err) {
    TRY(tasks_new(NULL, 0, out, err));
    (*out)->asked = 1;
    return TNIO_OK;
}

tnio_status tnio_tasks_new(tnio_job *job, tnio_tasks **out, tnio_error **err) {
    ENTER_OUT(err, out);
    return tasks_new(job, 0, out, err);
}

static tnio_status enqueue(tnio_tasks *self, const tnio_task *task, void *state, int64_t size,
                           tnio_error **err) {
    ENTER(err, self);
    TRY(check_count("size", size, err));
    REQUIRE(!self->is_stopped, err, "an earlier task has failed");
    if (has_lost_crew(self)) {
        return fail_forked(err);
    }
    entry *added =
        copy_array(&(entry){.task = task, .state = state, .queue = self}, 1, sizeof *added);
    TRY_MEMORY(added, err);
    *(self->oldest ? &self->newest->next : &self->oldest) = added;
    self->newest = added;
    self->count++;
    self->size += min_i64(size, INT64_MAX - self->size);
    if (self->threads == 0) {
        self->threads = self->asked ? self->asked : default_threads();
    }

    crew *team = self->crew;
    pthread_mutex_lock(&team->lock);
    entry **last = &team->waiting;
    while (*last) {
        last = &(*last)->next_waiting;
    }
    *last = added;
    hire(team, min_i64(self->threads, self->size / THREAD_SHARE) - 1, self->asked > 0);
    if (team->most_workers >= 0) {
        /* Waiting tasks hold memory, and no more need wait than there are threads for. */
        self->threads =
            min_i64(self->threads - 1,
                    max_i64(team->most_workers, BUFFER_COUNT(&team->workers, pthread_t))) +
            1;
    }
    pthread_cond_signal(&team->has_work);
    pthread_cond_broadcast(&team->has_news);
    pthread_mutex_unlock(&team->lock);
    return TNIO_OK;
}

tnio_status tnio_tasks_add(tnio_tasks *self, const tnio_task *task, void *state, int64_t size,
                           tnio_error **err) {
    REQUIRE(task && HAS_MEMBER(task, tnio_task, release), err,
            "the task is NULL, or its struct_size is too small");
    tnio_status status = enqueue(self, task, state, size, err);
    if (status != TNIO_OK) {
        release_state(task, state);
        return status;
    }
    ENTER(err, self);
    return finish_until(self, self->threads > 1 ? TASKS_PER_THREAD * self->threads - 1 : 0, err);
}

tnio_status tnio_tasks_wait(tnio_tasks *self, tnio_error **err) {
    ENTER(err, self);
    return finish_until(self, 0, err);
}

tnio_status tnio_tasks_end(tnio_tasks *self, tnio_error **err) {
    tnio_status before = err ? tnio_error_status(*err) : TNIO_OK;
    if (!self) {
        return before;
    }
    if (before == TNIO_ERR_CANCELLED) {
        self->is_stopped = true;
    }
    SCOPED(error, earlier);
    tnio_status status = finish_until(self, 0, &earlier);
    if (earlier && err) {
        error_clear(err);
        *err = TAKE(earlier);
    }
    current = self->outer;
    if (self->crew == &self->own_crew && !has_lost_crew(self)) {
        dismiss(self->crew);
    }
    free(self);
    return status != TNIO_OK ? status : before;
}
