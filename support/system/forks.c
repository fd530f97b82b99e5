#include "support/system/forks.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

enum { LONGEST_WAIT_SECONDS = 30 };

#define OPEN_GATE ((pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP)

static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static atomic_bool is_wait_limited;
static _Atomic(pthread_t) closer; /* the thread that forks, while it has the gate */

/* How deep a thread is in hold_forks. A thread-local variable in a plugin would end the process if
 * there were no memory for it. */
static pthread_key_t depth_key;
static bool has_key;

static size_t depth(void) {
    return has_key ? (size_t)pthread_getspecific(depth_key) : 0;
}

static bool set_depth(size_t value) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return has_key && pthread_setspecific(depth_key, (void *)value) == 0;
}

void hold_forks(void) {
    size_t before = depth();
    if (set_depth(before + 1) && before == 0) {
        pthread_rwlock_rdlock(&gate);
    }
}

void allow_forks(void) {
    size_t before = depth();
    if (before > 0 && set_depth(before - 1) && before == 1) {
        pthread_rwlock_unlock(&gate);
    }
}

void limit_fork_waits(void) {
    is_wait_limited = true;
}

static void before_fork(void) {
    for (bool goes_on = depth() == 0; goes_on; goes_on = !is_wait_limited) {
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += LONGEST_WAIT_SECONDS;
        if (pthread_rwlock_timedwrlock(&gate, &deadline) == 0) {
            closer = pthread_self();
            return;
        }
    }
}

static void in_parent(void) {
    if (closer == pthread_self()) {
        closer = 0;
        pthread_rwlock_unlock(&gate);
    }
}

/* The gate knows its holder by an id, which the fork has changed. */
static void in_child(void) {
    in_parent();
    gate = OPEN_GATE;
    if (depth() > 0) {
        pthread_rwlock_rdlock(&gate);
    }
}

/* Each library has its own gate. A fork closes those of later libraries first, so a plugin that
 * holds forks can still call the core. */
__attribute__((constructor)) static void watch_forks(void) {
    has_key = pthread_key_create(&depth_key, NULL) == 0;
    pthread_atfork(before_fork, in_parent, in_child);
}
