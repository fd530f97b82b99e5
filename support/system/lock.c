#include "support/system/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/file.h>
#include <unistd.h>

#include "support/scoped.h"

/* A fork waits for this, so a child never gets a descriptor that is not in the list. */
static pthread_mutex_t list_mutex = PTHREAD_MUTEX_INITIALIZER;
static file_lock *open_locks;
static int watch_errno;

static void after_fork_in_child(void) {
    for (; open_locks; open_locks = open_locks->next) {
        close(open_locks->fd);
        open_locks->fd = -1;
    }
}

static void watch_forks(void) {
    watch_errno = pthread_atfork(NULL, NULL, after_fork_in_child);
}

static bool open_listed(file_lock *self, int directory, const char *name, int flags, mode_t mode) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    *self = NO_FILE_LOCK;
    pthread_once(&once, watch_forks);
    if (watch_errno != 0) {
        errno = watch_errno;
        return false;
    }
    SCOPED_LOCK(&list_mutex);
    int fd = (int)TEMP_FAILURE_RETRY(openat(directory, name, flags | O_CLOEXEC, mode));
    if (fd >= 0) {
        *self = (file_lock){.fd = fd, .owner = getpid(), .next = open_locks};
        open_locks = self;
    }
    return fd >= 0;
}

/* File systems without locks agree on no errno: ENOSYS, ENOLCK, EOPNOTSUPP and 524 all occur. */
static lock_result set_record_lock(int fd, short type) {
    struct flock whole = {.l_type = type, .l_whence = SEEK_SET};
    if (TEMP_FAILURE_RETRY(fcntl(fd, F_OFD_SETLK, &whole)) == 0) {
        return LOCK_TAKEN;
    }
    /* EACCES means busy on SMB, but there the question is answered too. */
    return errno == EAGAIN || (errno == EACCES && fcntl(fd, F_OFD_GETLK, &whole) == 0)
               ? LOCK_BUSY
               : LOCK_UNSUPPORTED;
}

static lock_result set_flock(int fd, int operation) {
    if (TEMP_FAILURE_RETRY(flock(fd, operation | LOCK_NB)) == 0) {
        return LOCK_TAKEN;
    }
    return errno == EWOULDBLOCK ? LOCK_BUSY : LOCK_UNSUPPORTED;
}

static lock_result set_both(int fd, short type, int operation) {
    lock_result by_flock = set_flock(fd, operation);
    if (by_flock == LOCK_BUSY) {
        return LOCK_BUSY;
    }
    lock_result by_record = set_record_lock(fd, type);
    if (by_flock == LOCK_UNSUPPORTED || by_record == LOCK_TAKEN) {
        return by_record;
    }
    if (by_record == LOCK_UNSUPPORTED) {
        return LOCK_TAKEN;
    }
    /* Where flock is made of record locks, as on NFS, ours may be what is in the way. Then the
     * record lock alone keeps out both kinds, and the second flock fails without harm. */
    set_flock(fd, LOCK_UN);
    if (set_record_lock(fd, type) != LOCK_TAKEN) {
        return LOCK_BUSY;
    }
    set_flock(fd, operation);
    return LOCK_TAKEN;
}

lock_result file_lock_open(file_lock *self, int directory, const char *name, int flags, mode_t mode,
                           int kind) {
    if (!open_listed(self, directory, name, flags, mode)) {
        return LOCK_FAILED;
    }
    short type = kind & LOCK_SHARED ? F_RDLCK : F_WRLCK;
    return kind & LOCK_WITH_FLOCK ? set_both(self->fd, type, kind & LOCK_SHARED ? LOCK_SH : LOCK_EX)
                                  : set_record_lock(self->fd, type);
}

void file_lock_close(file_lock *self) {
    if (self->fd < 0) {
        return;
    }
    int number = errno;
    /* Closing is not enough while a child that has just started still has its copy. */
    if (self->owner == getpid()) {
        set_record_lock(self->fd, F_UNLCK);
        set_flock(self->fd, LOCK_UN);
    }
    SCOPED_LOCK(&list_mutex);
    file_lock **link = &open_locks;
    while (*link != self) {
        link = &(*link)->next;
    }
    *link = self->next;
    close(self->fd);
    *self = NO_FILE_LOCK;
    errno = number;
}
