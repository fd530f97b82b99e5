/* Locks on files. They hold against other threads, processes and nodes, and end with the process
 * that took them: a forked child has its copies closed. */
#pragma once

#include <sys/types.h>

/* It must not be moved or copied while it is open. */
typedef struct file_lock {
    /* -1 unless it is open, and in a forked child. Do not dup or map it: a child would keep the
     * lock through that. */
    int fd;
    pid_t owner;
    struct file_lock *next;
} file_lock;

#define NO_FILE_LOCK ((file_lock){.fd = -1})
#define SCOPED_FILE_LOCK(name)                                                                     \
    __attribute__((cleanup(file_lock_close))) file_lock name = NO_FILE_LOCK

/* These may be combined. */
enum {
    LOCK_EXCLUSIVE = 0, /* the file must be open for writing */
    LOCK_SHARED = 1,    /* the file must be open for reading */
    /* Also against those who use flock alone. It is the only exclusive lock on a directory, and
     * on some file systems it holds within one node. */
    LOCK_WITH_FLOCK = 2
};

typedef enum lock_result {
    LOCK_TAKEN,
    LOCK_BUSY,
    LOCK_UNSUPPORTED, /* the file system has no locks */
    LOCK_FAILED       /* the file was not opened, and errno says why */
} lock_result;

/* Opens a file as openat does, with O_CLOEXEC, and locks it without waiting. After any result but
 * LOCK_FAILED it is open until file_lock_close. */
lock_result file_lock_open(file_lock *self, int directory, const char *name, int flags, mode_t mode,
                           int kind);
/* Releases the lock and keeps errno. It does nothing if the file is not open. */
void file_lock_close(file_lock *self);
