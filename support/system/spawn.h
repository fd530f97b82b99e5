/* Starts a helper program that talks over a socket. */
#pragma once

#include <signal.h>
#include <sys/types.h>

/* The helper's end. Its standard streams are /dev/null. */
enum { HELPER_SOCKET = 3 };

typedef struct helper_command {
    const char *program;
    char *const *words, *const *environment;
    /* Signals for the whole job are the program's to handle, and it may still need its helper
     * after one. So the helper starts with all blocked but this one, which may be 0. */
    int unblocked;
} helper_command;

/* Gives an errno, or 0. `*socket` is the caller's to close unless it is -1, also after a failure.
 */
int spawn_helper(const helper_command *command, int *socket, pid_t *child);
