#include "modules/run/listener.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "support/system/forks.h"

static const int signals[] = {SIGTERM, SIGUSR1};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t num_listeners;
static struct sigaction before[COUNT_OF(signals)];

static _Atomic pid_t listening; /* the process, or 0 */
static _Atomic pid_t told;      /* the process that has received `arrived` */
static atomic_int arrived;
static atomic_bool was_asked; /* since it arrived */

static void hear(int number, siginfo_t *info, void *context) {
    int saved = errno;
    const struct sigaction *earlier = &before[number != signals[0]];
    bool is_ours = listening == getpid();
    if (is_ours) {
        arrived = told == getpid() && arrived == SIGTERM ? SIGTERM : number;
        told = getpid();
    }
    if (earlier->sa_handler == SIG_DFL) {
        /* A forked worker must still end when its pool terminates it. */
        if (!is_ours) {
            sigaction(number, earlier, NULL);
            (void)raise(number);
        }
    } else if (earlier->sa_handler != SIG_IGN && (earlier->sa_flags & SA_SIGINFO)) {
        earlier->sa_sigaction(number, info, context);
    } else if (earlier->sa_handler != SIG_IGN) {
        earlier->sa_handler(number);
    }
    errno = saved;
}

static bool is_handled_here(int number, struct sigaction *current) {
    return sigaction(number, NULL, current) == 0 && current->sa_sigaction == hear;
}

static void install(void) {
    struct sigaction ours = {.sa_sigaction = hear, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (int64_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction current;
        if (!is_handled_here(signals[i], &current)) {
            before[i] = current;
            sigaction(signals[i], &ours, NULL);
        }
    }
}

/* A handler that the program has set since stays. */
static void uninstall(void) {
    for (int64_t i = 0; i < COUNT_OF(signals); i++) {
        if (is_handled_here(signals[i], &(struct sigaction){0})) {
            sigaction(signals[i], &before[i], NULL);
        }
    }
}

void listener_open(listener *self) {
    if (self->process == getpid()) {
        return;
    }
    hold_forks();
    pthread_mutex_lock(&lock);
    self->process = getpid();
    num_listeners = listening == self->process ? num_listeners + 1 : 1;
    listening = self->process;
    if (num_listeners == 1) {
        install();
    }
    pthread_mutex_unlock(&lock);
    allow_forks();
}

void listener_close(listener *self) {
    if (self->process != getpid()) {
        return;
    }
    hold_forks();
    pthread_mutex_lock(&lock);
    self->process = 0;
    bool must_end = false;
    if (--num_listeners == 0) {
        uninstall();
        listening = 0;
        /* A warning that no loop has heard of is for the program's next run. But whoever sent
         * SIGTERM, such as a pool of workers, waits for the end that it would have brought. */
        if (atomic_exchange(&was_asked, false)) {
            told = 0;
        }
        must_end = told == getpid() && arrived == SIGTERM && before[0].sa_handler == SIG_DFL;
    }
    pthread_mutex_unlock(&lock);
    allow_forks();
    if (must_end) {
        kill(getpid(), SIGTERM);
    }
}

int listener_signal(const listener *self, bool is_for_program) {
    if (self->process != getpid() || told != self->process) {
        return 0;
    }
    if (is_for_program) {
        was_asked = true;
    }
    return arrived;
}
