/* Queues of tasks, and how many threads they get. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "support/fail.h"
#include "tests/support/bulky.h"

enum { COUNT = 40, SIZE = 4 << 20 };

typedef struct item {
    pthread_t thread;
    int index;
    bool fails, waits_for_next, has_worked, is_released, takes_signals;
    atomic_bool is_done;
} item;

static item items[COUNT];
static int num_finished;
static int64_t most_threads;

static tnio_status work(void *state, tnio_error **err) {
    item *self = state;
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    self->takes_signals = !sigismember(&blocked, SIGTERM);
    self->thread = pthread_self();
    self->has_worked = true;
    while (self->waits_for_next && !self[1].is_done) {
        sched_yield();
    }
    self->is_done = true;
    return self->fails ? FAIL(err, TNIO_ERR_CORRUPT, "task %d failed", self->index) : TNIO_OK;
}

static tnio_status finish(void *state, tnio_error **err) {
    const item *self = state;
    most_threads = max_i64(most_threads, count_threads());
    return self->has_worked && self->index == num_finished++
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_MISMATCH, "out of order");
}

static void release(void *state) {
    ((item *)state)->is_released = true;
}

static const tnio_task task = {sizeof task, work, finish, release};

static void reset(void) {
    for (int i = 0; i < COUNT; i++) {
        items[i] = (item){.index = i};
    }
    num_finished = 0;
    most_threads = 0;
}

static tnio_status run_all(const tnio_options *options, int64_t size) {
    SCOPED(job, job);
    tnio_tasks *tasks = NULL;
    tnio_job_new(context, options, 0, &job, &error);
    tnio_tasks_new(job, &tasks, &error);
    for (int i = 0; i < COUNT; i++) {
        tnio_tasks_add(tasks, &task, &items[i], size, &error);
    }
    tnio_status status = tnio_tasks_end(tasks, &error);
    for (int i = 0; i < COUNT; i++) {
        assert_true(items[i].is_released);
    }
    return status;
}

/* A thread that was joined may be listed a moment longer, and a sanitizer has one of its own. */
static int64_t idle_threads;

static int64_t threads_started(const tnio_options *options, int64_t size) {
    while (count_threads() > idle_threads) {
        sched_yield();
    }
    reset();
    OK(run_all(options, size));
    assert_int_equal(num_finished, COUNT);
    return most_threads - idle_threads;
}

static void tasks_overlap_and_finish_in_order(void **state) {
    (void)state;
    reset();
    items[0].waits_for_next = true;
    OK(run_all(OPTIONS("threads=3"), SIZE));
    assert_int_equal(num_finished, COUNT);
    assert_false(pthread_equal(items[0].thread, items[1].thread));
    for (int i = 0; i < COUNT; i++) {
        assert_int_equal(items[i].takes_signals, !!pthread_equal(items[i].thread, pthread_self()));
    }
}

static void the_first_task_gives_the_error_even_if_it_fails_last(void **state) {
    (void)state;
    reset();
    items[0].fails = items[1].fails = items[0].waits_for_next = true;
    FAILS(run_all(OPTIONS("threads=3"), SIZE), TNIO_ERR_CORRUPT, "task 0 failed");
    assert_int_equal(num_finished, 0);
    assert_false(items[COUNT - 1].has_worked);
}

static void a_task_comes_before_a_later_failure_of_the_caller(void **state) {
    (void)state;
    tnio_tasks *tasks = NULL;
    SCOPED(job, job);
    reset();
    items[0].fails = true;
    OK(tnio_job_new(context, OPTIONS("threads=2"), 0, &job, &error));
    OK(tnio_tasks_new(job, &tasks, &error));
    OK(tnio_tasks_add(tasks, &task, items, 1, &error));
    tnio_error_set(&error, TNIO_ERR_IO, "later");
    FAILS(tnio_tasks_end(tasks, &error), TNIO_ERR_CORRUPT, "task 0 failed");
}

static void *do_nothing(void *unused) {
    return unused;
}

static void the_number_of_threads(void **state) {
    (void)state;
    pthread_t first;
    assert_int_equal(pthread_create(&first, NULL, do_nothing, NULL), 0);
    pthread_join(first, NULL);
    usleep(100000);
    idle_threads = count_threads();
    cpu_set_t all;
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    int64_t usual = min_i64(CPU_COUNT(&all), 4) - 1;
    unsetenv("OMP_NUM_THREADS");
    assert_int_equal(threads_started(NULL, SIZE), usual);
    assert_int_equal(threads_started(OPTIONS("threads=0"), SIZE), usual);
    assert_int_equal(threads_started(OPTIONS("threads=1"), SIZE), 0);
    assert_int_equal(threads_started(OPTIONS("threads=7"), SIZE), 6);
    assert_int_equal(threads_started(OPTIONS("threads=7"), SIZE / COUNT - 1), 0);

    const struct {
        const char *value;
        int64_t started;
    } openmp[] = {{"1", 0}, {" 1,8", 0}, {"64", usual}, {"", usual}, {"many", usual}};
    for (int64_t i = 0; i < COUNT_OF(openmp); i++) {
        setenv("OMP_NUM_THREADS", openmp[i].value, true);
        assert_int_equal(threads_started(NULL, SIZE), openmp[i].started);
        assert_int_equal(threads_started(OPTIONS("threads=3"), SIZE), 2);
    }

    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(threads_started(NULL, SIZE), 0);
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);

    SCOPED(job, job);
    FAILS(tnio_job_new(context, OPTIONS("threads=-2"), 0, &job, &error), TNIO_ERR_OPTION,
          "0..1024");
}

static tnio_status run_inner_queue(void *state, tnio_error **err) {
    static const tnio_task inner = {sizeof inner, work, NULL, NULL};
    tnio_tasks *tasks = NULL;
    tnio_tasks_new(NULL, &tasks, err);
    for (int i = 0; i < COUNT / 2; i++) {
        tnio_tasks_add(tasks, &inner, (item *)state + i, SIZE, err);
    }
    return tnio_tasks_end(tasks, err);
}

/* The first half needs a second thread at its start, and there are only two. */
static void queues_inside_tasks_share_the_threads(void **state) {
    (void)state;
    static const tnio_task outer = {sizeof outer, run_inner_queue, NULL, NULL};
    tnio_tasks *tasks = NULL;
    SCOPED(job, job);
    reset();
    items[0].waits_for_next = true;
    OK(tnio_job_new(context, OPTIONS("threads=2"), 0, &job, &error));
    OK(tnio_tasks_new(job, &tasks, &error));
    tnio_tasks_add(tasks, &outer, items, SIZE, &error);
    tnio_tasks_add(tasks, &outer, items + COUNT / 2, SIZE, &error);
    OK(tnio_tasks_end(tasks, &error));
    for (int i = 0; i < COUNT; i++) {
        assert_true(pthread_equal(items[i].thread, items[0].thread) ||
                    pthread_equal(items[i].thread, items[1].thread));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_number_of_threads),
        TEST(tasks_overlap_and_finish_in_order),
        TEST(the_first_task_gives_the_error_even_if_it_fails_last),
        TEST(a_task_comes_before_a_later_failure_of_the_caller),
        TEST(queues_inside_tasks_share_the_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
