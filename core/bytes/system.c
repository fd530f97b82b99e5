#include "core/bytes/system.h"

#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/system/gather.h"

static _Thread_local tnio_job *watched_job;

tnio_job *watch_job(tnio_job *job) {
    tnio_job *outer = watched_job;
    watched_job = job;
    return outer;
}

void restore_watched_job(tnio_job **outer) {
    watched_job = *outer;
}

tnio_status check_not_cancelled(tnio_error **err) {
    tnio_job *job = watched_job;
    CANCELLABLE(NULL); /* The callback may itself read files. */
    return job ? tnio_job_advance(job, 0, err) : TNIO_OK;
}

/* Whether the call that just failed is worth repeating. Waits if the descriptor was not ready. */
static bool can_retry(int fd, short event) {
    if (errno == EAGAIN) {
        return poll(&(struct pollfd){.fd = fd, .events = event}, 1, -1) >= 0 || errno == EINTR;
    }
    return errno == EINTR;
}

tnio_status read_fully(int fd, int64_t offset, void *data, int64_t size, int64_t *got,
                       tnio_error **err) {
    for (*got = 0; *got < size;) {
        if (offset < 0) {
            TRY(check_not_cancelled(err));
        }
        char *target = (char *)data + *got;
        size_t wanted = (size_t)min_i64(size - *got, 1 << 30);
        ssize_t count =
            offset < 0 ? read(fd, target, wanted) : pread(fd, target, wanted, offset + *got);
        if (count == 0) {
            break;
        }
        if (count < 0 && !can_retry(fd, POLLIN)) {
            return FAIL_ERRNO(err, "cannot read");
        }
        *got += max_i64(count, 0);
    }
    return TNIO_OK;
}

tnio_status write_fully(int fd, struct iovec *parts, int64_t count, tnio_error **err) {
    for (size_t written = 0; advance_vectors(&parts, &count, written);) {
        TRY(check_not_cancelled(err));
        ssize_t result = writev(fd, parts, (int)min_i64(count, IOV_MAX));
        if (result == 0 || (result < 0 && !can_retry(fd, POLLOUT))) {
            return fail_errno(err, result == 0 ? ENOSPC : errno, "cannot write");
        }
        written = (size_t)max_i64(result, 0);
    }
    return TNIO_OK;
}

const char *scratch_directory(void) {
    const char *directory = secure_getenv("TMPDIR");
    return directory && *directory ? directory : "/tmp";
}

tnio_status create_scratch_file(int *fd, char **path, tnio_error **err) {
    const char *directory = scratch_directory();
    SCOPED_BUFFER(name);
    TRY_MEMORY(buffer_printf(&name, "%s/tnio-XXXXXX", directory), err);
    *fd = mkostemp(name.data, O_CLOEXEC);
    if (*fd < 0) {
        TRY_AT(FAIL_ERRNO(err, "cannot create a temporary file"), err, "%s", directory);
    }
    *path = buffer_take(&name);
    return TNIO_OK;
}

tnio_status absolute_path(const char *path, char **out, tnio_error **err) {
    SCOPED_ARRAY(char, directory);
    if (path[0] != '/') {
        directory = getcwd(NULL, 0);
        if (!directory) {
            return FAIL_ERRNO(err, "cannot find the working directory");
        }
    }
    buffer joined = {0};
    buffer_printf(&joined, "%s%s%s", directory ? directory : "", directory ? "/" : "", path);
    *out = buffer_take(&joined);
    return *out ? TNIO_OK : FAIL_MEMORY(err);
}

int directory_length(const char *absolute) {
    return (int)(strrchr(absolute, '/') + 1 - absolute);
}

bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool is_unchanged(const struct stat *a, const struct stat *b) {
    return is_same_file(a, b) && a->st_size == b->st_size && a->st_mtime == b->st_mtime &&
           a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static int is_not_dots(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int compare_names(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

tnio_status list_directory(const char *path, tnio_value **out, tnio_error **err) {
    SCOPED_ARRAY(struct dirent *, entries);
    int count = scandir(path, &entries, is_not_dots, compare_names);
    if (count < 0) {
        return FAIL_ERRNO(err, "cannot list the directory");
    }
    SCOPED(value, names);
    tnio_value_new(&names, err);
    tnio_value_set_list(names, err);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        SCOPED_BUFFER(printable);
        buffer_append_printable(&printable, name);
        if (printable.failed) {
            (void)FAIL_MEMORY(err);
        }
        tnio_value_set_text(tnio_value_push(names, err),
                            utf8_is_valid(name) ? name : printable.data, err);
        free(entries[i]);
    }
    TRY(tnio_error_status(*err));
    *out = TAKE(names);
    return TNIO_OK;
}

int64_t tree_size(char *path) {
    int64_t total = 0;
    FTS *tree = fts_open((char *[]){path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_F) {
            total += min_i64(entry->fts_statp->st_size, INT64_MAX - total);
        }
    }
    if (tree) {
        fts_close(tree);
    }
    return total;
}
