#include "modules/run/folder.h"

#include <fcntl.h>
#include <unistd.h>

#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

tnio_status folder_fail(const folder *self, const char *name, const char *action,
                        tnio_error **err) {
    tnio_status status = FAIL_ERRNO(err, action);
    fail_at(err, "%s/%s", self->path, name);
    return status;
}

static tnio_status make_directory(const char *path, tnio_error **err) {
    if (access(path, F_OK) == 0) {
        return TNIO_OK;
    }
    const char *slash = strrchr(path, '/');
    SCOPED_ARRAY(char, parent);
    parent = slash ? strndup(path, (size_t)max_i64(slash - path, 1)) : strdup(".");
    TRY_MEMORY(parent, err);
    if (slash && slash != path && errno == ENOENT) {
        TRY(make_directory(parent, err));
    }
    if (mkdir(path, 0777) != 0 && errno != EEXIST) {
        return FAIL_ERRNO(err, "cannot create the directory");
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
    TRY_MEMORY(out->path, err);
    if (create) {
        TRY_AT(make_directory(out->path, err), err, "%s", path);
    }
    out->fd = open(path, DIRECTORY_FLAGS);
    int number = errno;
    if (out->fd < 0 && number == ENOENT && readlink(out->path, &(char){0}, 1) > 0) {
        return FAIL(err, TNIO_ERR_CORRUPT, "%s: a symbolic link to a directory that is gone", path);
    }
    if (out->fd < 0) {
        TRY_AT(tnio_error_set_errno(err, number, "cannot open"), err, "%s", path);
    }
    return TNIO_OK;
}

tnio_status folder_enter(const folder *self, const char *name, bool create, folder *out,
                         tnio_error **err) {
    SCOPED_ARRAY(char, path);
    TRY(join_path(self->path, name, &path, err));
    return folder_open(path, create, out, err);
}

void folder_close(folder *self) {
    close_fd(&self->fd);
    free(TAKE(self->path));
    free(TAKE(self->absolute));
}

bool folder_has(const folder *self, const char *name) {
    struct stat status;
    return fstatat(self->fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 || errno != ENOENT;
}

tnio_status folder_list(const folder *self, tnio_value **out, tnio_error **err) {
    TRY_AT(list_directory(self->path, out, err), err, "%s", self->path);
    return TNIO_OK;
}

tnio_status folder_walk(const folder *self, const char *name, tnio_value *out, tnio_error **err) {
    struct stat status;
    if (name && fstatat(self->fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
        return folder_fail(self, name, "cannot open", err);
    }
    if (name && !S_ISDIR(status.st_mode)) {
        return tnio_value_set_text(tnio_value_push(out, err), name, err);
    }
    SCOPED_FOLDER(inner);
    SCOPED(value, names);
    if (name) {
        TRY(folder_enter(self, name, false, &inner, err));
    }
    TRY(folder_list(name ? &inner : self, &names, err));
    folder_close(&inner);
    for (int64_t i = 0; i < tnio_value_count(names); i++) {
        SCOPED_BUFFER(path);
        buffer_printf(&path, "%s%s%s", name ? name : "", name ? "/" : "",
                      tnio_value_text(tnio_value_at(names, i)));
        TRY_MEMORY(!path.failed, err);
        TRY(folder_walk(self, path.data, out, err));
    }
    return TNIO_OK;
}

tnio_status folder_open_file(const folder *self, const char *path, int *fd, int64_t *size,
                             tnio_error **err) {
    SCOPED_ARRAY(char, parts);
    parts = strdup(path);
    TRY_MEMORY(parts, err);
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
            return folder_fail(self, path, "cannot open", err);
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
    TRY_MEMORY(data, err);
    TRY(tnio_input_from_fd(fd, path, &input, err));
    TRY_AT(tnio_input_read(input, 0, data, size, err), err, "%s/%s", self->path, path);
    return TNIO_OK;
}

bool is_leftover(const char *name) {
    return name[0] == '.' && strstr(name, TEMPORARY_MARK);
}

tnio_status folder_guard(folder *self, const struct writer *guard, tnio_error **err) {
    SCOPED(error, fault);
    self->writer = guard;
    /* If the working directory is gone, the path stays relative. */
    bool is_out_of_memory = self->path[0] != '/' &&
                            absolute_path(self->path, &self->absolute, &fault) == TNIO_ERR_MEMORY;
    return is_out_of_memory ? FAIL_MEMORY(err) : TNIO_OK;
}

static bool leads_to(const char *path, const folder *self) {
    struct stat named;
    return stat(path, &named) == 0 && is_open_as(self->fd, &named);
}

void folder_anchor(folder *self) {
    if (self->absolute && leads_to(self->absolute, self)) {
        free(self->path);
        self->path = TAKE(self->absolute);
    }
}

void folder_follow(folder *self) {
    if (self->absolute && !leads_to(self->path, self)) {
        folder_anchor(self);
    }
}

tnio_status folder_check_in_place(const folder *self, tnio_error **err) {
    struct stat named;
    bool is_found = stat(self->path, &named) == 0;
    if (!is_found && errno != ENOENT) {
        return folder_fail(self, ".", "cannot open", err);
    }
    if (!is_found || !is_open_as(self->fd, &named)) {
        return FAIL(err, TNIO_ERR_IO, "%s: it was moved, deleted or replaced since it was opened",
                    self->path);
    }
    return TNIO_OK;
}
