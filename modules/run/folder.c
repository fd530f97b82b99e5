#include "modules/run/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The core's temporaries are ".NAME.tnio-tmp-XXXXXXXX". */
#define TEMPORARY_TAG ".tnio-tmp-"
#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

static tnio_status fail_on(const folder *self, const char *name, const char *action,
                           tnio_error **err) {
    tnio_status status = tnio_error_set_errno(err, errno, action);
    fail_at(err, "%s/%s", self->path, name);
    return status == TNIO_OK ? TNIO_ERR_IO : status;
}

void close_fd(int *fd) {
    if (*fd >= 0) {
        close(*fd);
    }
    *fd = -1;
}

static tnio_status make_directory(const char *path, tnio_error **err) {
    if (access(path, F_OK) == 0) {
        return TNIO_OK;
    }
    const char *slash = strrchr(path, '/');
    SCOPED_ARRAY(char, parent);
    parent = slash ? strndup(path, (size_t)max_i64(slash - path, 1)) : strdup(".");
    TRY(parent ? TNIO_OK : FAIL_MEMORY(err));
    TRY(slash && slash != path && errno == ENOENT ? make_directory(parent, err) : TNIO_OK);
    if (mkdir(path, 0777) != 0 && errno != EEXIST) {
        return tnio_error_set_errno(err, errno, "cannot create the directory");
    }
    SCOPED_FD(fd);
    fd = open(parent, DIRECTORY_FLAGS);
    /* A directory that we may write but not read cannot be synced. */
    return fd < 0 ? TNIO_OK : sync_descriptor(fd, err);
}

tnio_status folder_open(const char *path, bool create, folder *out, tnio_error **err) {
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/') {
        length--;
    }
    out->path = strndup(path, length);
    TRY(out->path ? TNIO_OK : FAIL_MEMORY(err));
    TRY_AT(create ? make_directory(out->path, err) : TNIO_OK, err, "%s", path);
    out->fd = open(path, DIRECTORY_FLAGS);
    int number = errno;
    if (out->fd < 0 && number == ENOENT && readlink(out->path, &(char){0}, 1) > 0) {
        return FAIL(err, TNIO_ERR_CORRUPT, "%s: a symbolic link to a directory that is gone", path);
    }
    TRY_AT(out->fd < 0 ? tnio_error_set_errno(err, number, "cannot open") : TNIO_OK, err, "%s",
           path);
    return TNIO_OK;
}

tnio_status folder_join(const folder *self, const char *name, char **out, tnio_error **err) {
    buffer path = {0};
    buffer_printf(&path, "%s/%s", self->path, name);
    *out = buffer_take(&path);
    return *out ? TNIO_OK : FAIL_MEMORY(err);
}

tnio_status folder_enter(const folder *self, const char *name, bool create, folder *out,
                         tnio_error **err) {
    SCOPED_ARRAY(char, path);
    TRY(folder_join(self, name, &path, err));
    return folder_open(path, create, out, err);
}

void folder_close(folder *self) {
    close_fd(&self->fd);
    free(TAKE(self->path));
}

bool folder_has(const folder *self, const char *name) {
    struct stat status;
    return fstatat(self->fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 || errno != ENOENT;
}

tnio_status folder_list(const folder *self, tnio_value **out, tnio_error **err) {
    SCOPED(input, directory);
    TRY(tnio_input_from_path(self->path, &directory, err));
    TRY_AT(tnio_input_list(directory, out, err), err, "%s", self->path);
    return TNIO_OK;
}

tnio_status folder_walk(const folder *self, const char *name, tnio_value *out, tnio_error **err) {
    struct stat status;
    if (name && fstatat(self->fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
        return fail_on(self, name, "cannot open", err);
    }
    if (name && !S_ISDIR(status.st_mode)) {
        return tnio_value_set_text(tnio_value_push(out, err), name, err);
    }
    SCOPED_FOLDER(inner);
    SCOPED(value, names);
    TRY(name ? folder_enter(self, name, false, &inner, err) : TNIO_OK);
    TRY(folder_list(name ? &inner : self, &names, err));
    folder_close(&inner);
    for (int64_t i = 0; i < tnio_value_count(names); i++) {
        SCOPED_BUFFER(path);
        buffer_printf(&path, "%s%s%s", name ? name : "", name ? "/" : "",
                      tnio_value_text(tnio_value_at(names, i)));
        TRY(path.failed ? FAIL_MEMORY(err) : folder_walk(self, path.data, out, err));
    }
    return TNIO_OK;
}

tnio_status folder_open_file(const folder *self, const char *path, int *fd, int64_t *size,
                             tnio_error **err) {
    SCOPED_ARRAY(char, parts);
    parts = strdup(path);
    TRY(parts ? TNIO_OK : FAIL_MEMORY(err));
    struct stat status = {0};
    for (char *rest = parts; rest;) {
        SCOPED_FD(parent);
        parent = *fd;
        *fd = openat(parent < 0 ? self->fd : parent, strsep(&rest, "/"),
                     O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        if (*fd < 0 && errno == ELOOP) {
            return FAIL(err, TNIO_ERR_CORRUPT,
                        "%s/%s: a symbolic link, which could lead outside the directory",
                        self->path, path);
        }
        if (*fd < 0 || fstat(*fd, &status) != 0) {
            return fail_on(self, path, "cannot open", err);
        }
        if (rest ? !S_ISDIR(status.st_mode) : !S_ISREG(status.st_mode)) {
            return FAIL(err, TNIO_ERR_CORRUPT, "%s/%s: not a regular file", self->path, path);
        }
    }
    *size = status.st_size;
    return TNIO_OK;
}

tnio_status folder_read(const folder *self, const char *path, int64_t limit, buffer *out,
                        tnio_error **err) {
    SCOPED_FD(fd);
    SCOPED(input, input);
    int64_t size = 0;
    TRY(folder_open_file(self, path, &fd, &size, err));
    if (size > limit) {
        return FAIL(err, TNIO_ERR_LIMIT,
                    "%s/%s: it has %" PRId64 " bytes, and the limit is %" PRId64, self->path, path,
                    size, limit);
    }
    void *data = buffer_extend(out, size);
    TRY(data ? tnio_input_from_fd(fd, path, &input, err) : FAIL_MEMORY(err));
    TRY_AT(tnio_input_read(input, 0, data, size, err), err, "%s/%s", self->path, path);
    return TNIO_OK;
}

tnio_status folder_write(const folder *self, const char *name, const buffer *content,
                         tnio_error **err) {
    SCOPED_ARRAY(char, path);
    SCOPED(output, output);
    TRY(content->failed ? FAIL_MEMORY(err) : folder_join(self, name, &path, err));
    TRY(tnio_output_to_path(path, &output, err));
    return tnio_output_save_bytes(output, content->data, content->size, NULL, err);
}

tnio_status folder_move(const folder *self, const char *name, const folder *target,
                        const char *new_name, tnio_error **err) {
    if (TEMP_FAILURE_RETRY(renameat(self->fd, name, target->fd, new_name)) != 0) {
        return fail_on(self, name, "cannot move", err);
    }
    TRY_AT(sync_descriptor(target->fd, err), err, "%s", target->path);
    TRY_AT(target == self ? TNIO_OK : sync_descriptor(self->fd, err), err, "%s", self->path);
    return TNIO_OK;
}

/* A failure is left for the next cleaning: NFS, for one, keeps a file that is still open. */
static tnio_status delete_tree(const folder *self, const char *name, tnio_error **err) {
    SCOPED_ARRAY(char, path);
    TRY(folder_join(self, name, &path, err));
    remove_tree(path);
    return TNIO_OK;
}

tnio_status folder_remove(const folder *self, const char *name, tnio_error **err) {
    char temporary[NAME_MAX + 1];
    unsigned number = 0;
    do {
        (void)snprintf(temporary, sizeof temporary, ".%.200s" TEMPORARY_TAG "%08x", name, number);
    } while (++number < 100 && folder_has(self, temporary));
    TRY(folder_move(self, name, self, temporary, err));
    return delete_tree(self, temporary, err);
}

bool is_leftover(const char *name) {
    return name[0] == '.' && strstr(name, TEMPORARY_TAG);
}

tnio_status folder_clean(const folder *self, const char *prefix, tnio_error **err) {
    SCOPED(value, names);
    TRY(folder_list(self, &names, err));
    for (int64_t i = 0; i < tnio_value_count(names); i++) {
        const char *name = tnio_value_text(tnio_value_at(names, i));
        TRY(is_leftover(name) && strncmp(name + 1, prefix, strlen(prefix)) == 0
                ? delete_tree(self, name, err)
                : TNIO_OK);
    }
    return TNIO_OK;
}

static bool is_same_file(int fd, const struct stat *named) {
    struct stat held;
    return fstat(fd, &held) == 0 && held.st_dev == named->st_dev && held.st_ino == named->st_ino;
}

tnio_status folder_check_held(const folder *self, int lock, tnio_error **err) {
    struct stat named;
    bool is_found = stat(self->path, &named) == 0;
    if (!is_found && errno != ENOENT) {
        return fail_on(self, ".", "cannot open", err);
    }
    if (!is_found || !is_same_file(self->fd, &named)) {
        return FAIL(err, TNIO_ERR_IO, "%s: it was moved, deleted or replaced since it was opened%s",
                    self->path, self->path[0] == '/' ? "" : ", or the working directory changed");
    }
    /* A lock file that was merely purged is no reason to stop. */
    if (lock >= 0 && fstatat(self->fd, LOCK_FILE, &named, 0) == 0 && !is_same_file(lock, &named)) {
        return FAIL(err, TNIO_ERR_BUSY,
                    "%s: its " LOCK_FILE " was deleted, and another writer has taken over",
                    self->path);
    }
    return TNIO_OK;
}

tnio_status folder_lock(const folder *self, tnio_job *job, int *fd, tnio_error **err) {
    char holder[HOST_NAME_MAX + 40] = "";
    *fd = openat(self->fd, LOCK_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    TRY(*fd < 0 ? fail_on(self, LOCK_FILE, "cannot open", err) : TNIO_OK);
    if (flock(*fd, LOCK_EX | LOCK_NB) == 0) {
        char host[HOST_NAME_MAX + 1] = "";
        gethostname(host, sizeof host - 1);
        /* Only for the message below, so a failure does no harm. */
        if (ftruncate(*fd, 0) == 0) {
            (void)dprintf(*fd, "process %d on %s\n", (int)getpid(), host);
        }
        return TNIO_OK;
    }
    if (errno == EWOULDBLOCK) {
        bool is_known = read(*fd, holder, sizeof holder - 1) > 0;
        return FAIL(err, TNIO_ERR_BUSY, "%s: another writer is at work there (%.*s)", self->path,
                    is_known ? (int)strcspn(holder, "\n") : INT_MAX,
                    is_known ? holder : "just starting");
    }
    /* Lustre answers so unless it is mounted with locks. */
    return errno == ENOSYS || errno == EOPNOTSUPP
               ? job_note(job, err, "%s: its file system has no locks to keep a second writer out",
                          self->path)
               : fail_on(self, LOCK_FILE, "cannot lock", err);
}
