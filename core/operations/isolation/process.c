#include "core/operations/isolation/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "core/operations/isolation/channel.h"

enum { TICKS_PER_SECOND = 4, HANDLER_STACK_SIZE = 1 << 17 };

static bool has_become_helper;
static atomic_llong ticks_allowed, deadline;

bool is_helper(void) {
    return has_become_helper;
}

/* The handler reads the clock, since a request should not have to. */
void allow_seconds(int64_t seconds) {
    ticks_allowed = seconds * TICKS_PER_SECOND;
    deadline = 0;
}

static void die(int signal) {
    message last = {MESSAGE_DYING, .first = signal};
    send(HELPER_SOCKET, &last, sizeof last, MSG_DONTWAIT | MSG_NOSIGNAL);
    _exit(EXIT_FAILURE);
}

static void die_of_exit(void) {
    die(0);
}

/* A library that loops would not see the socket close. */
static void tick(int signal) {
    int number = errno;
    if (poll(&(struct pollfd){.fd = HELPER_SOCKET}, 1, 0) > 0) {
        _exit(EXIT_SUCCESS);
    }
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    int64_t now = used.tv_sec * TICKS_PER_SECOND + used.tv_nsec / (1000000000 / TICKS_PER_SECOND);
    if (deadline == 0) {
        deadline = now + ticks_allowed;
    } else if (ticks_allowed > 0 && now > deadline) {
        die(signal);
    }
    errno = number;
}

static void watch_self(void) {
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
    static char stack[HANDLER_STACK_SIZE];
    sigset_t blocked;
    sigfillset(&blocked);
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    for (int64_t i = 0; i < COUNT_OF(fatal); i++) {
        sigaction(fatal[i], &(struct sigaction){.sa_handler = die, .sa_flags = SA_ONSTACK}, NULL);
        sigdelset(&blocked, fatal[i]);
    }
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, NULL);
    sigdelset(&blocked, SIGALRM);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    struct timeval period = {.tv_usec = 1000000 / TICKS_PER_SECOND};
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
    (void)atexit(die_of_exit);
}

/* The program's files would stay locked, and its pipes open. */
static void close_inherited(void) {
    DIR *open_files = opendir("/proc/self/fd");
    for (const struct dirent *entry = NULL; open_files && (entry = readdir(open_files));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > HELPER_SOCKET && fd != dirfd(open_files)) {
            close(fd);
        }
    }
    if (open_files) {
        closedir(open_files);
    }
}

/* If a damaged file makes memory run out, the system should kill us and not the program. */
static void offer_to_die_first(void) {
    int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd >= 0) {
        dprintf(fd, "1000");
        close(fd);
    }
}

/* The program may raise its own limit after it has started us. */
static void allow_many_files(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    }
}

bool become_helper(int32_t argc, char **argv) {
    if (argc != 2 || strcmp(argv[0], HELPER_NAME) != 0 || getauxval(AT_SECURE)) {
        return false;
    }
    if (strcmp(argv[1], PROTOCOL) != 0) {
        _exit(EXIT_OTHER_PROTOCOL);
    }
    close_inherited();
    pid_t child = fork();
    if (child != 0) {
        _exit(child > 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    has_become_helper = true;
    offer_to_die_first();
    allow_many_files();
    watch_self();
    return true;
}
