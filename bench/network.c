/* An imitation of a network file system, for LD_PRELOAD. It applies to the files below the
 * directory that TNIO_BENCH_NETWORK names. Each call on them takes 1 ms, and each thread moves
 * 200 MB/s, however many threads there are. It has no cache, no read-ahead and no locks, so it
 * shows whether a program keeps many calls under way, and not how fast a real cluster is. */

/* The plain calls and those that end in 64 are all defined here, each under its own name. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum { NS_PER_SECOND = 1000000000, NS_PER_CALL = 1000000, NS_PER_BYTE = 5 };

static char root[PATH_MAX];

__attribute__((constructor)) static void find_root(void) {
    const char *directory = getenv("TNIO_BENCH_NETWORK");
    if (directory && !realpath(directory, root)) {
        perror("TNIO_BENCH_NETWORK");
        _exit(EXIT_FAILURE);
    }
}

/* Asking the kernel each time also serves descriptors that were copied or passed on. */
static bool is_remote(int fd) {
    size_t length = strlen(root);
    if (length == 0 || fd < 0) {
        return false;
    }
    char link[32];
    char path[PATH_MAX];
    int number = errno;
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t size = readlink(link, path, sizeof path);
    errno = number;
    return size >= (ssize_t)length && memcmp(path, root, length) == 0 &&
           (size == (ssize_t)length || path[length] == '/');
}

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

/* The local call's own time counts towards the delay. */
static void delay(int fd, int64_t start, int64_t bytes) {
    int64_t end = start + NS_PER_CALL + (bytes > 0 ? bytes * NS_PER_BYTE : 0);
    struct timespec time = {end / NS_PER_SECOND, end % NS_PER_SECOND};
    while (is_remote(fd) && clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR) {
    }
}

#define FIND_LOCAL(name)                                                                           \
    static __thread __typeof__(name) *local;                                                       \
    local = local ? local : (__typeof__(name) *)dlsym(RTLD_NEXT, #name)

#define TRANSFER(name, parameters, ...)                                                            \
    ssize_t name parameters {                                                                      \
        FIND_LOCAL(name);                                                                          \
        int64_t start = now();                                                                     \
        ssize_t bytes = local(__VA_ARGS__);                                                        \
        delay(fd, start, bytes);                                                                   \
        return bytes;                                                                              \
    }

#define OPEN(name, parameters, ...)                                                                \
    int name parameters {                                                                          \
        FIND_LOCAL(name);                                                                          \
        va_list rest;                                                                              \
        va_start(rest, flags);                                                                     \
        bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;                      \
        mode_t mode = creates ? va_arg(rest, mode_t) : 0;                                          \
        va_end(rest);                                                                              \
        int64_t start = now();                                                                     \
        int fd = local(__VA_ARGS__, mode);                                                         \
        delay(fd, start, 0);                                                                       \
        return fd;                                                                                 \
    }

/* The writes have paid for the bytes already. Nothing is synced, which keeps the local disk's speed
 * out of the figures. */
#define SYNC(name, parameters, ...)                                                                \
    int name parameters {                                                                          \
        FIND_LOCAL(name);                                                                          \
        delay(fd, now(), 0);                                                                       \
        return is_remote(fd) ? 0 : local(__VA_ARGS__);                                             \
    }

/* A mapping would get the bytes for nothing. Some network file systems refuse it too. */
#define MAP(name, offset_type)                                                                     \
    void *name(void *address, size_t size, int protection, int flags, int fd, offset_type at) {    \
        FIND_LOCAL(name);                                                                          \
        if (!(flags & MAP_ANONYMOUS) && is_remote(fd)) {                                           \
            errno = ENODEV;                                                                        \
            return MAP_FAILED;                                                                     \
        }                                                                                          \
        return local(address, size, protection, flags, fd, at);                                    \
    }

typedef const struct iovec *vectors;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
TRANSFER(read, (int fd, void *data, size_t size), fd, data, size)
TRANSFER(pread, (int fd, void *data, size_t size, off_t at), fd, data, size, at)
TRANSFER(pread64, (int fd, void *data, size_t size, off64_t at), fd, data, size, at)
TRANSFER(readv, (int fd, vectors parts, int count), fd, parts, count)
TRANSFER(preadv, (int fd, vectors parts, int count, off_t at), fd, parts, count, at)
TRANSFER(preadv64, (int fd, vectors parts, int count, off64_t at), fd, parts, count, at)
TRANSFER(preadv2, (int fd, vectors parts, int count, off_t at, int how), fd, parts, count, at, how)
TRANSFER(preadv64v2, (int fd, vectors parts, int count, off64_t at, int how), fd, parts, count, at,
         how)
TRANSFER(write, (int fd, const void *data, size_t size), fd, data, size)
TRANSFER(pwrite, (int fd, const void *data, size_t size, off_t at), fd, data, size, at)
TRANSFER(pwrite64, (int fd, const void *data, size_t size, off64_t at), fd, data, size, at)
TRANSFER(writev, (int fd, vectors parts, int count), fd, parts, count)
TRANSFER(pwritev, (int fd, vectors parts, int count, off_t at), fd, parts, count, at)
TRANSFER(pwritev64, (int fd, vectors parts, int count, off64_t at), fd, parts, count, at)
TRANSFER(pwritev2, (int fd, vectors parts, int count, off_t at, int how), fd, parts, count, at, how)
TRANSFER(pwritev64v2, (int fd, vectors parts, int count, off64_t at, int how), fd, parts, count, at,
         how)
OPEN(open, (const char *path, int flags, ...), path, flags)
OPEN(open64, (const char *path, int flags, ...), path, flags)
OPEN(openat, (int parent, const char *path, int flags, ...), parent, path, flags)
OPEN(openat64, (int parent, const char *path, int flags, ...), parent, path, flags)
SYNC(fsync, (int fd), fd)
SYNC(fdatasync, (int fd), fd)
SYNC(sync_file_range, (int fd, off64_t at, off64_t size, unsigned how), fd, at, size, how)
MAP(mmap, off_t)
MAP(mmap64, off64_t)
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
