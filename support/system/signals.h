#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/* Starts a thread that leaves the program's signals to the program's own threads. */
bool start_deaf_thread(pthread_t *out, void *(*work)(void *), void *state);

/* A write to a closed pipe or past a size limit raises a signal that ends the process. For the rest
 * of a scope that has GUARD_SIGNALS, it fails with an error instead. */
sigset_t guard_signals(void);
void unguard_signals(sigset_t *blocked);
#define GUARD_SIGNALS()                                                                            \
    __attribute__((cleanup(unguard_signals), unused)) sigset_t guard = guard_signals()
