#include "core/bytes/turn.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#define CLAIM_END "lock"

enum {
    NAME_KEPT = 200,
    LONGEST_PAUSE_MS = 32,
    /* Seconds without a write, after which an owner that no lock vouches for counts as dead: */
    UNSIGNED_PATIENCE = 2,     /* one that has not even signed its claim, */
    RIVAL_PATIENCE = 30,       /* one that saves to our target, */
    STRANGER_PATIENCE = 86400, /* and one that is in no one's way. */
    LONGEST_WAIT = 600,        /* for one that is alive but writes nothing */
    SWEEP_PERIOD = 10,
    LARGEST_SWEPT = 1 << 18 /* the size of a directory with thousands of entries */
};

typedef struct owner {
    uint32_t host, process, unique;
} owner;

static uint64_t hash_text(const char *text, size_t length) {
    uint64_t hash = 0;
    for (size_t i = 0; i < length; i++) {
        hash = mix_hash(hash, (unsigned char)text[i]);
    }
    return hash;
}

static uint32_t this_host(void) {
    char name[HOST_NAME_MAX + 1] = {0};
    gethostname(name, sizeof name - 1);
    return (uint32_t)hash_text(name, strlen(name));
}

static bool is_named(int fd, const char *path) {
    struct stat named;
    return lstat(path, &named) == 0 && is_open_as(fd, &named);
}

/* ---- The claims of others -------------------------------------------------------------------- */

typedef enum verdict { IS_GONE, IS_ALIVE, IS_IMMOVABLE } verdict;

/* The last write that was seen, and since when by our clock, which may lag the file system's. */
typedef struct watch {
    time_t written, since;
} watch;

static time_t seconds_idle(watch *self, time_t written) {
    time_t now = time(NULL);
    if (written != self->written) {
        *self = (watch){written, written < now ? written : now};
    }
    return now - self->since;
}

/* A lock that is free proves nothing about another node, as it may hold within one node only. */
static bool has_died(const owner *who, lock_result locking) {
    return who->host == this_host() &&
           (locking == LOCK_TAKEN || (kill((pid_t)who->process, 0) != 0 && errno == ESRCH));
}

/* Removes a claim and its temporary if their owner is dead. */
static verdict examine(const char *claim, time_t patience, watch *progress) {
    SCOPED_FILE_LOCK(lock);
    lock_result locking =
        file_lock_open(&lock, AT_FDCWD, claim, O_RDWR | O_NOFOLLOW | O_NONBLOCK, 0, LOCK_EXCLUSIVE);
    if (locking == LOCK_FAILED && errno == EACCES) {
        locking = file_lock_open(&lock, AT_FDCWD, claim, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, 0,
                                 LOCK_SHARED);
    }
    struct stat status;
    if (lstat(claim, &status) != 0 || (lock.fd >= 0 && !is_named(lock.fd, claim))) {
        return IS_GONE;
    }
    owner who = {0};
    char temporary[PATH_MAX] = "";
    time_t written = status.st_mtime;
    bool is_signed = pread(lock.fd, &who, sizeof who, 0) == sizeof who;
    if (is_signed) {
        (void)snprintf(temporary, sizeof temporary, "%.*s%08x",
                       (int)(strlen(claim) - strlen(CLAIM_END)), claim, who.unique);
    } else if (lock.fd >= 0 || !S_ISREG(status.st_mode)) {
        patience = UNSIGNED_PATIENCE;
    }
    if (is_signed && lstat(temporary, &status) == 0 && status.st_mtime > written) {
        written = status.st_mtime;
    }
    bool is_overdue = seconds_idle(progress, written) > patience;
    if (locking == LOCK_BUSY || !(is_overdue || (is_signed && has_died(&who, locking)))) {
        return IS_ALIVE;
    }
    if (is_signed) {
        remove_tree(temporary);
    }
    return unlink(claim) == 0 || errno == ENOENT ? IS_GONE : IS_IMMOVABLE;
}

/* A temporary without a claim may belong to a running save that skipped its turn, so it is removed
 * only when it is old. */
static void sweep_entry(const char *directory, const char *name) {
    const char *mark = strstr(name, TEMPORARY_MARK);
    char path[PATH_MAX];
    char claim[PATH_MAX + sizeof CLAIM_END];
    struct stat status;
    if (name[0] != '.' || !mark ||
        snprintf(path, sizeof path, "%s%s", directory, name) >= (int)sizeof path) {
        return;
    }
    const char *end = mark + strlen(TEMPORARY_MARK);
    memcpy(mempcpy(claim, path, strlen(path) - strlen(end)), CLAIM_END, sizeof CLAIM_END);
    if (strcmp(end, CLAIM_END) == 0) {
        examine(claim, STRANGER_PATIENCE, &(watch){0});
    } else if (strlen(end) == 8 && strspn(end, "0123456789abcdef") == 8 &&
               lstat(claim, &status) != 0 && lstat(path, &status) == 0 &&
               time(NULL) - status.st_mtime > STRANGER_PATIENCE) {
        remove_tree(path);
    }
}

/* Removes what killed saves to other names left in the directory, since those names may never be
 * saved again. Listing is slow, so a directory is swept at most once in SWEEP_PERIOD seconds. */
static void sweep(const char *target, int length) {
    static _Atomic(uint64_t) stamps[16]; /* a directory's hash plus the time of its last sweep */
    uint64_t hash = hash_text(target, (size_t)length);
    uint64_t stamp = hash + (uint64_t)time(NULL);
    _Atomic(uint64_t) *last = &stamps[hash % COUNT_OF(stamps)];
    char directory[PATH_MAX];
    struct stat status;
    if (stamp - *last < SWEEP_PERIOD) {
        return;
    }
    *last = stamp;
    (void)snprintf(directory, sizeof directory, "%.*s", length, target);
    bool is_small = stat(directory, &status) == 0 && status.st_size <= LARGEST_SWEPT;
    DIR *entries = is_small ? opendir(directory) : NULL;
    for (const struct dirent *entry = NULL; entries && (entry = readdir(entries));) {
        sweep_entry(directory, entry->d_name);
    }
    if (entries) {
        closedir(entries);
    }
}

/* ---- Our own --------------------------------------------------------------------------------- */

static tnio_status sign(turn *self, tnio_error **err) {
    if (getrandom(&self->unique, sizeof self->unique, GRND_NONBLOCK) < 0) {
        self->unique = (uint32_t)mix_hash((uint64_t)getpid(), self->unique);
    }
    owner us = {this_host(), (uint32_t)getpid(), self->unique};
    if (!self->claim) {
        return TNIO_OK;
    }
    lseek(self->lock.fd, 0, SEEK_SET);
    return write_fully(self->lock.fd, &(struct iovec){&us, sizeof us}, 1, err);
}

/* Sets `self->claim` unless another has it. */
static tnio_status try_claim(turn *self, char **claim, tnio_error **err) {
    lock_result locking = file_lock_open(&self->lock, AT_FDCWD, *claim, O_RDWR | O_CREAT | O_EXCL,
                                         0666, LOCK_EXCLUSIVE);
    if (locking == LOCK_FAILED) {
        return errno == EEXIST ? TNIO_OK : FAIL_ERRNO(err, "cannot create a file in its directory");
    }
    if (locking == LOCK_BUSY) {
        /* Another save is examining it. */
        unlink(*claim);
        file_lock_close(&self->lock);
    } else {
        /* Other users read the claim to see whether its owner is alive. It holds no secrets. */
        fchmod(self->lock.fd, 0644);
        self->claim = TAKE(*claim);
    }
    return TNIO_OK;
}

tnio_status turn_skip(turn *self, const char *target, tnio_error **err) {
    int length = directory_length(target);
    buffer prefix = {0};
    buffer_printf(&prefix, "%.*s.%.*s" TEMPORARY_MARK, length, target, NAME_KEPT, target + length);
    self->prefix = buffer_take(&prefix);
    return self->prefix ? sign(self, err) : FAIL_MEMORY(err);
}

tnio_status turn_take(turn *self, const char *target, tnio_error **err) {
    SCOPED_BUFFER(text);
    SCOPED_ARRAY(char, claim);
    TRY(turn_skip(self, target, err));
    /* No one else writes into a directory that is itself being staged. */
    if (strstr(target, TEMPORARY_MARK)) {
        return TNIO_OK;
    }
    buffer_printf(&text, "%s" CLAIM_END, self->prefix);
    claim = buffer_take(&text);
    TRY_MEMORY(claim, err);
    sweep(target, directory_length(target));
    watch progress = {0};
    for (int pause = 1;; pause += pause < LONGEST_PAUSE_MS ? pause : 0) {
        TRY(try_claim(self, &claim, err));
        /* Another user's dead claim in a directory such as /tmp must not stop saves for good. */
        verdict other = self->claim ? IS_GONE : examine(claim, RIVAL_PATIENCE, &progress);
        if (self->claim || other == IS_IMMOVABLE) {
            return sign(self, err);
        }
        if (other == IS_ALIVE && time(NULL) - progress.since > LONGEST_WAIT) {
            return FAIL(err, TNIO_ERR_BUSY,
                        "another save to it is under way, and has written nothing for %d s",
                        LONGEST_WAIT);
        }
        TRY(check_not_cancelled(err));
        poll(NULL, 0, pause);
    }
}

tnio_status turn_name_temporary(turn *self, bool is_taken, char **out, tnio_error **err) {
    if (is_taken) {
        TRY(sign(self, err));
    }
    buffer name = {0};
    buffer_printf(&name, "%s%08x", self->prefix, self->unique);
    *out = buffer_take(&name);
    return *out ? TNIO_OK : FAIL_MEMORY(err);
}

tnio_status turn_check(const turn *self, tnio_error **err) {
    return !self->claim || is_named(self->lock.fd, self->claim)
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_BUSY, "another save to it took over while this one stalled");
}

void turn_end(turn *self) {
    if (self->claim) {
        if (is_named(self->lock.fd, self->claim)) {
            unlink(self->claim);
        }
        file_lock_close(&self->lock);
    }
    free(TAKE(self->claim));
    free(TAKE(self->prefix));
}
