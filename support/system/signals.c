#include "support/system/signals.h"

#include <errno.h>

#include "support/checked.h"

bool start_deaf_thread(pthread_t *out, void *(*work)(void *), void *state) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (int64_t i = 0; i < COUNT_OF(faults); i++) {
        sigdelset(&blocked, faults[i]);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    bool has_started = pthread_create(out, NULL, work, state) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return has_started;
}

sigset_t guard_signals(void) {
    static const int signals[] = {SIGPIPE, SIGXFSZ};
    sigset_t blocked;
    sigset_t before;
    sigemptyset(&blocked);
    pthread_sigmask(SIG_BLOCK, NULL, &before);
    for (int64_t i = 0; i < COUNT_OF(signals); i++) {
        if (!sigismember(&before, signals[i])) {
            sigaddset(&blocked, signals[i]);
        }
    }
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    return blocked;
}

void unguard_signals(sigset_t *blocked) {
    while (sigtimedwait(blocked, NULL, &(struct timespec){0}) > 0 || errno == EINTR) {
    }
    pthread_sigmask(SIG_UNBLOCK, blocked, NULL);
}
