#include "tests/support/failing_calls.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static _Atomic call failing;
static atomic_int_fast64_t countdown;
static int failure;
static bool is_lasting;

void fail_call(call kind, int64_t skipped, int effect, bool lasts) {
    countdown = skipped;
    failure = effect;
    is_lasting = lasts;
    failing = kind;
}

bool stop_failing_calls(void) {
    failing = NO_CALL;
    return countdown < 0;
}

static _Atomic call interrupted;
static int64_t calls_to_interruption;
static void (*interruption)(void);

void interrupt_call(call kind, int64_t skipped, void (*action)(void)) {
    calls_to_interruption = skipped;
    interruption = action;
    interrupted = kind;
}

static bool is_in_working_directory(int fd) {
    char name[32];
    char here[PATH_MAX];
    char path[PATH_MAX] = "";
    int before = errno;
    (void)snprintf(name, sizeof name, "/proc/self/fd/%d", fd);
    bool is_here = getcwd(here, sizeof here) && readlink(name, path, sizeof path - 1) > 0 &&
                   strncmp(path, here, strlen(here)) == 0;
    errno = before;
    return is_here;
}

/* The effect on this call, or 0. `fd` is -1 for calls that take none. */
static int effect_on(call kind, int fd) {
    if (kind == interrupted && calls_to_interruption-- == 0) {
        interruption();
    }
    if (kind != failing || (fd != -1 && !is_in_working_directory(fd))) {
        return 0;
    }
    int64_t left = countdown--;
    return left == 0 || (left < 0 && is_lasting) ? failure : 0;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists. */
#define REPLACE(type, name, kind, fd, parameters, shorten, arguments)                              \
    __attribute__((visibility("default"))) type replaced_##name parameters __asm__(#name);         \
    type replaced_##name parameters {                                                              \
        static void *_Atomic real;                                                                 \
        real = real ? real : dlsym(RTLD_NEXT, #name);                                              \
        int effect = effect_on(kind, fd);                                                          \
        if (effect > 0) {                                                                          \
            errno = effect;                                                                        \
            return -1;                                                                             \
        }                                                                                          \
        __attribute__((unused)) struct iovec half;                                                 \
        if (effect == SHORT_COUNT) {                                                               \
            shorten;                                                                               \
        }                                                                                          \
        return ((type(*) parameters)real)arguments;                                                \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

static const struct iovec *halve(const struct iovec *vectors, int *count, struct iovec *half) {
    int first = 0;
    while (first + 1 < *count && vectors[first].iov_len == 0) {
        first++;
    }
    *half = (struct iovec){vectors[first].iov_base, (vectors[first].iov_len + 1) / 2};
    *count = 1;
    return half;
}

#define REPLACE_AT(name, kind)                                                                     \
    REPLACE(ssize_t, name, kind, fd, (int fd, void *data, size_t size, int64_t offset),            \
            size = (size + 1) / 2, (fd, data, size, offset))
#define REPLACE_VECTORS_AT(name, kind)                                                             \
    REPLACE(ssize_t, name, kind, fd,                                                               \
            (int fd, const struct iovec *vectors, int count, int64_t offset),                      \
            vectors = halve(vectors, &count, &half), (fd, vectors, count, offset))

REPLACE(ssize_t, write, CALL_WRITE, fd, (int fd, void *data, size_t size), size = (size + 1) / 2,
        (fd, data, size))
REPLACE(ssize_t, read, CALL_READ, fd, (int fd, void *data, size_t size), size = (size + 1) / 2,
        (fd, data, size))
REPLACE(ssize_t, writev, CALL_WRITE, fd, (int fd, const struct iovec *vectors, int count),
        vectors = halve(vectors, &count, &half), (fd, vectors, count))
REPLACE_AT(pwrite, CALL_WRITE)
REPLACE_AT(pwrite64, CALL_WRITE)
REPLACE_AT(pread, CALL_READ)
REPLACE_AT(pread64, CALL_READ)
REPLACE_VECTORS_AT(pwritev, CALL_WRITE)
REPLACE_VECTORS_AT(pwritev64, CALL_WRITE)
REPLACE_VECTORS_AT(preadv, CALL_READ)
REPLACE_VECTORS_AT(preadv64, CALL_READ)
REPLACE(int, fallocate64, CALL_RESERVE, fd, (int fd, int mode, int64_t offset, int64_t size), ,
        (fd, mode, offset, size))
REPLACE(int, ftruncate64, CALL_RESERVE, fd, (int fd, int64_t size), , (fd, size))
/* No test cuts the power, so a sync that passes need not wait for the disk. */
__attribute__((visibility("default"))) int fsync(int fd) {
    struct stat status;
    bool is_directory = fstat(fd, &status) == 0 && S_ISDIR(status.st_mode);
    int effect = effect_on(CALL_SYNC, fd) +
                 effect_on(is_directory ? CALL_SYNC_DIRECTORY : CALL_SYNC_FILE, fd);
    errno = effect ? effect : errno;
    return effect ? -1 : 0;
}
REPLACE(int, flock, CALL_LOCK, fd, (int fd, int operation), , (fd, operation))
__attribute__((visibility("default"))) int replaced_fcntl(int fd, int command,
                                                          ...) __asm__("fcntl64");
int replaced_fcntl(int fd, int command, ...) {
    static void *_Atomic real;
    real = real ? real : dlsym(RTLD_NEXT, "fcntl64");
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    int effect = command == F_OFD_SETLK || command == F_OFD_GETLK ? effect_on(CALL_LOCK, fd) : 0;
    errno = effect ? effect : errno;
    return effect ? -1 : ((int (*)(int, int, ...))real)(fd, command, argument);
}
REPLACE(int, rename, CALL_RENAME, -1, (const char *from, const char *to), , (from, to))
REPLACE(int, renameat, CALL_RENAME, -1, (int from_fd, const char *from, int to_fd, const char *to),
        , (from_fd, from, to_fd, to))
REPLACE(int, renameat2, CALL_RENAME, -1,
        (int from_fd, const char *from, int to_fd, const char *to, unsigned flags), ,
        (from_fd, from, to_fd, to, flags))
