#include "support/forks.h"

#include <pthread.h>
#include <stdbool.h>
#include <time.h>

/* Before glibc 2.36, a library that registers fork handlers while we load it waits for the fork. */
enum { LONGEST_WAIT_SECONDS = 30 };

static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static _Thread_local int depth;
static _Thread_local bool has_closed_gate;

void hold_forks(void) {
    if (depth++ == 0) {
        pthread_rwlock_rdlock(&gate);
    }
}

void allow_forks(void) {
    if (--depth == 0) {
        pthread_rwlock_unlock(&gate);
    }
}

static void before_fork(void) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += LONGEST_WAIT_SECONDS;
    has_closed_gate = depth == 0 && pthread_rwlock_timedwrlock(&gate, &deadline) == 0;
}

static void in_parent(void) {
    if (has_closed_gate) {
        pthread_rwlock_unlock(&gate);
    }
}

/* The gate knows its holder by an id, which the fork has changed. */
static void in_child(void) {
    in_parent();
    gate = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    if (depth > 0) {
        pthread_rwlock_rdlock(&gate);
    }
}

/* Each library has its own gate. A fork closes those of later libraries first, so a plugin that
 * holds forks can still call the core. */
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(before_fork, in_parent, in_child);
}
