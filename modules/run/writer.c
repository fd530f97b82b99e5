#include "modules/run/writer.h"

#include <fcntl.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "support/system/signals.h"

#define LOCK_FILE_FLAGS (O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

/* `text` is zeroed, and as long as a writer's signature. */
static tnio_status read_signature(const writer *self, char *text, tnio_error **err) {
    return read_up_to(self->lock.fd, 0, text, sizeof self->signature - 1, &(int64_t){0}, NULL, err);
}

/* The first line is for people, and the second tells the writers of one process apart. What follows
 * may be the end of a longer signature. */
static tnio_status sign(writer *self, tnio_error **err) {
    char host[HOST_NAME_MAX + 1] = "";
    char text[sizeof self->signature];
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    self->id = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    /* If this fails, the time will do. */
    (void)!getrandom(&self->id, sizeof self->id, GRND_NONBLOCK);
    gethostname(host, sizeof host - 1);
    int size = snprintf(text, sizeof text, "process %d on %s\n%016" PRIx64 "\n", (int)getpid(),
                        host, self->id);
    GUARD_SIGNALS();
    TRY_AT(write_all(self->lock.fd, 0, text, size, NULL, err), err, "%s/" LOCK_FILE,
           self->place->path);
    memcpy(self->signature, text, sizeof text);
    return TNIO_OK;
}

static tnio_status fail_busy(const writer *self, bool is_finished, tnio_error **err) {
    char holder[sizeof self->signature] = "";
    if (read_signature(self, holder, NULL) != TNIO_OK || !*holder) {
        strcpy(holder, "just starting");
    }
    return FAIL(err, TNIO_ERR_BUSY, "%s: another writer is at work there (%.*s%s)",
                self->place->path, (int)strcspn(holder, "\n"), holder,
                is_finished ? ", or one that has opened it since" : "");
}

static tnio_status take_lock(writer *self, bool is_finished, tnio_error **err) {
    lock_result result = file_lock_open(&self->lock, self->place->fd, LOCK_FILE,
                                        LOCK_FILE_FLAGS | O_CREAT, 0666, LOCK_WITH_FLOCK);
    if (result == LOCK_FAILED) {
        return folder_fail(self->place, LOCK_FILE, "cannot open", err);
    }
    if (result == LOCK_BUSY) {
        tnio_status status = fail_busy(self, is_finished, err);
        file_lock_close(&self->lock);
        return status;
    }
    self->lacks_locks = result == LOCK_UNSUPPORTED;
    self->has_begun = false;
    self->signature[0] = '\0';
    return TNIO_OK;
}

tnio_status writer_open(writer *self, bool is_finished, tnio_job *job, tnio_error **err) {
    TRY(folder_guard(self->place, self, err));
    TRY(take_lock(self, is_finished, err));
    if (!self->lacks_locks) {
        /* Loading a checkpoint takes a while, and who is refused meanwhile should learn by whom. */
        return is_finished ? TNIO_OK : sign(self, err);
    }
    if (self->outer && self->outer->lacks_locks) {
        return TNIO_OK;
    }
    return job_note(job, err,
                    "%s: its file system has no locks to keep a second writer out; one would take "
                    "over, and stop the first",
                    self->place->path);
}

void writer_close(writer *self) {
    file_lock_close(&self->lock);
}

static tnio_status check_signature(const writer *self, tnio_error **err) {
    /* NFS fetches changes when a file is opened, and sends them when it is closed. */
    SCOPED_FD(named);
    named = (int)TEMP_FAILURE_RETRY(openat(self->place->fd, LOCK_FILE, LOCK_FILE_FLAGS));
    if (named < 0) {
        /* A lock file that was merely purged is no reason to stop. */
        return errno == ENOENT ? TNIO_OK : folder_fail(self->place, LOCK_FILE, "cannot open", err);
    }
    struct stat status;
    if (fstat(named, &status) != 0 || !is_open_as(self->lock.fd, &status)) {
        return FAIL(err, TNIO_ERR_BUSY,
                    "%s: its " LOCK_FILE " was deleted, and another writer has taken over",
                    self->place->path);
    }
    char found[sizeof self->signature] = "";
    TRY_AT(read_signature(self, found, err), err, "%s/" LOCK_FILE, self->place->path);
    if (strncmp(found, self->signature, strlen(self->signature)) != 0) {
        return FAIL(err, TNIO_ERR_BUSY, "%s: another writer has taken over (%.*s)",
                    self->place->path, (int)strcspn(found, "\n"), found);
    }
    return TNIO_OK;
}

tnio_status writer_check(const writer *self, tnio_error **err) {
    TRY(folder_check_in_place(self->place, err));
    if (self->lock.fd < 0) {
        return FAIL(err, TNIO_ERR_BUSY,
                    "%s: its writer is the process that this one was forked from",
                    self->place->path);
    }
    TRY(check_signature(self, err));
    return self->outer ? writer_check(self->outer, err) : TNIO_OK;
}

static tnio_status catch_up(writer *self, tnio_error **err) {
    if (self->is_anchored || (self->outer && self->outer->is_anchored)) {
        folder_anchor(self->place);
    }
    folder_follow(self->place);
    TRY(folder_check_in_place(self->place, err));
    if (self->outer) {
        TRY(catch_up(self->outer, err));
    }
    return self->lock.fd < 0 ? take_lock(self, false, err) : TNIO_OK;
}

tnio_status writer_confirm(writer *self, tnio_error **err) {
    TRY(catch_up(self, err));
    return writer_check(self, err);
}

static tnio_status check_current(const writer *self, tnio_error **err) {
    bool is_current = false;
    TRY(self->duties->is_current(self->owner, &is_current, err));
    return is_current
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_BUSY, "%s: another writer has changed it since it was opened",
                      self->place->path);
}

static tnio_status take_over(writer *self, tnio_error **err) {
    if (self->has_begun) {
        return TNIO_OK;
    }
    if (!self->signature[0]) {
        /* One that is already behind must not stop the one that is at work. */
        TRY(check_current(self, err));
        TRY(sign(self, err));
        TRY(writer_check(self, err));
    }
    TRY(self->duties->clean(self->owner, err));
    TRY(check_current(self, err));
    if (self->duties->prepare) {
        TRY(self->duties->prepare(self->owner, err));
    }
    self->has_begun = true;
    return TNIO_OK;
}

tnio_status writer_begin(writer *self, tnio_error **err) {
    TRY(writer_confirm(self, err));
    if (self->outer && !self->outer->has_begun) {
        TRY(check_current(self, err));
        TRY(take_over(self->outer, err));
    }
    return take_over(self, err);
}

tnio_status writer_explain(const writer *self, tnio_status status, tnio_error **err) {
    SCOPED(error, cause);
    if (status == TNIO_OK || writer_check(self, &cause) != TNIO_ERR_BUSY) {
        return status;
    }
    tnio_error_free(*err);
    *err = TAKE(cause);
    return TNIO_ERR_BUSY;
}
