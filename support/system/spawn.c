#include "support/system/spawn.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/system/descriptors.h"

/* A program that has closed a standard stream must not print into the socket. */
static int move_up(int fd) {
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, HELPER_SOCKET + 1);
    close(fd);
    return moved;
}

static int spawn(const helper_command *command, int socket, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t blocked;
    sigfillset(&blocked);
    if (command->unblocked) {
        sigdelset(&blocked, command->unblocked);
    }
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    int number = posix_spawn_file_actions_adddup2(&actions, socket, HELPER_SOCKET);
    for (int fd = 0; number == 0 && fd <= STDERR_FILENO; fd++) {
        number = posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    }
    if (number == 0) {
        number = posix_spawn(child, command->program, &actions, &attributes, command->words,
                             command->environment);
    }
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return number;
}

int spawn_helper(const helper_command *command, int *socket, pid_t *child) {
    int ends[2];
    SCOPED_FD(other);
    *socket = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return errno;
    }
    *socket = move_up(ends[0]);
    other = move_up(ends[1]);
    return *socket < 0 || other < 0 ? EMFILE : spawn(command, other, child);
}
