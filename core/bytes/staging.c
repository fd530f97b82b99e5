#include "core/bytes/staging.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "core/bytes/permissions.h"

enum { MAX_LINKS = 40, ATTEMPTS = 100 };

/* The links in /proc stand for open files, whatever their text says. */
static bool is_descriptor_link(const char *path) {
    struct statfs system;
    SCOPED_FD(fd);
    fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    return fd >= 0 && fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static void drop_final_slashes(staging *self) {
    for (size_t end = strlen(self->target); end > 1 && self->target[end - 1] == '/'; end--) {
        self->target[end - 1] = '\0';
        self->must_be_directory = true;
    }
}

/* Saving through a link replaces the file that it points to, as an ordinary write would. */
static tnio_status follow_links(staging *self, tnio_error **err) {
    char **path = &self->target;
    for (int followed = 0; followed < MAX_LINKS; followed++) {
        drop_final_slashes(self);
        char link[PATH_MAX];
        ssize_t length = readlink(*path, link, sizeof link);
        self->is_descriptor = length > 0 && is_descriptor_link(*path);
        if (length <= 0 || self->is_descriptor) {
            return TNIO_OK;
        }
        buffer next = {0};
        buffer_append(&next, *path, link[0] == '/' ? 0 : directory_length(*path));
        buffer_append(&next, link, length);
        free(*path);
        *path = buffer_take(&next);
        TRY_MEMORY(*path, err);
    }
    return fail_errno(err, ELOOP, "cannot create");
}

tnio_status staging_init(staging *self, const char *path, tnio_error **err) {
    TRY(absolute_path(path, &self->target, err));
    return follow_links(self, err);
}

tnio_status staging_take_turn(staging *self, tnio_error **err) {
    if (self->skips_turn) {
        TRY(turn_skip(&self->turn, self->target, err));
    } else {
        TRY(turn_take(&self->turn, self->target, err));
    }
    self->exists = stat(self->target, &self->old) == 0;
    return self->exists || errno == ENOENT ? TNIO_OK : FAIL_ERRNO(err, "cannot create");
}

static tnio_status check_replaceable(staging *self, tnio_error **err) {
    if (!S_ISDIR(self->old.st_mode) != !self->is_directory) {
        return self->is_directory
                   ? fail_errno(err, ENOTDIR, "this format writes a directory, and a file is there")
                   : fail_errno(err, EISDIR, "cannot write");
    }
    /* A rename would ignore that its owner has made the file read-only. */
    if (faccessat(AT_FDCWD, self->target, W_OK, AT_EACCESS) != 0) {
        return FAIL_ERRNO(err, "cannot replace");
    }
    SCOPED(value, names);
    if (self->is_directory) {
        TRY(list_directory(self->target, &names, err));
    }
    if (tnio_value_count(names) == 0) {
        return TNIO_OK;
    }
    if (!self->replaces_directory) {
        return fail_errno(err, ENOTEMPTY, "will not replace");
    }
    self->old_member = strdup(tnio_value_text(tnio_value_at(names, tnio_value_count(names) - 1)));
    return self->old_member ? TNIO_OK : FAIL_MEMORY(err);
}

static tnio_status create_temporary(staging *self, mode_t mode, int *fd, tnio_error **err) {
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        SCOPED_ARRAY(char, name);
        TRY(turn_name_temporary(&self->turn, attempt > 0, &name, err));
        int result = self->is_directory
                         ? mkdir(name, mode)
                         : open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode & 0666);
        if (result >= 0) {
            self->temporary = TAKE(name);
            *fd = self->is_directory ? open(self->temporary, O_DIRECTORY | O_CLOEXEC) : result;
            return *fd < 0 ? FAIL_ERRNO(err, "cannot create") : TNIO_OK;
        }
        if (errno != EEXIST && errno != EINTR) {
            return FAIL_ERRNO(err, "cannot create a file in its directory");
        }
    }
    return fail_errno(err, EEXIST, "cannot create a temporary file beside it");
}

tnio_status staging_begin(staging *self, bool is_directory, int *fd, tnio_error **err) {
    self->is_directory = is_directory;
    if (self->must_be_directory && !is_directory) {
        return fail_errno(err, EISDIR, "cannot write");
    }
    if (!self->exists) {
        return create_temporary(self, 0777, fd, err);
    }
    TRY(check_replaceable(self, err));
    TRY(create_temporary(self, 0700, fd, err));
    return inherit_permissions(*fd, self->target, &self->old, err);
}

/* The old member of that name, or else another. `path` stays empty if there is none. */
static void find_old_member(const staging *self, const char *name, buffer *path, struct stat *old) {
    const char *names[] = {name, self->old_member};
    for (int64_t i = 0; self->old_member && i < COUNT_OF(names); i++) {
        if (buffer_printf(path, "%s/%s", self->target, names[i]) && stat(path->data, old) == 0 &&
            S_ISREG(old->st_mode)) {
            return;
        }
        buffer_truncate(path, 0);
    }
}

tnio_status staging_add_member(const staging *self, int directory, const char *name, int *fd,
                               tnio_error **err) {
    SCOPED_BUFFER(old_path);
    struct stat old;
    find_old_member(self, name, &old_path, &old);
    TRY_MEMORY(!old_path.failed, err);
    if (old_path.size && faccessat(AT_FDCWD, old_path.data, W_OK, AT_EACCESS) != 0) {
        return FAIL_ERRNO(err, "cannot replace");
    }
    *fd = openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                 old_path.size ? 0600 : 0666);
    if (*fd < 0) {
        return FAIL_ERRNO(err, "cannot create");
    }
    return old_path.size ? inherit_permissions(*fd, old_path.data, &old, err) : TNIO_OK;
}

static tnio_status sync_parent(staging *self, tnio_error **err) {
    char *name = self->target + directory_length(self->target);
    char first = *name;
    *name = '\0';
    SCOPED_FD(fd);
    fd = open(self->target, O_DIRECTORY | O_CLOEXEC);
    *name = first;
    if (fd < 0) {
        /* A directory that we may write but not read cannot be synced. */
        return errno == EACCES ? TNIO_OK : FAIL_ERRNO(err, "cannot open its directory");
    }
    return sync_descriptor(fd, err);
}

static tnio_status fail_to_rename(tnio_error **err) {
    return FAIL_ERRNO(err, "cannot rename the new version into place");
}

/* Leaves the old directory as the temporary. Where the two cannot be swapped at once, it waits
 * under a name that nothing removes, in case we are killed. */
static tnio_status swap_directories(staging *self, tnio_error **err) {
    if (TEMP_FAILURE_RETRY(
            renameat2(AT_FDCWD, self->temporary, AT_FDCWD, self->target, RENAME_EXCHANGE)) == 0) {
        return TNIO_OK;
    }
    if (errno == EIO || errno == ENOSPC) {
        return fail_to_rename(err);
    }
    SCOPED_BUFFER(aside);
    TRY_MEMORY(buffer_printf(&aside, "%s.old-%08x", self->target, self->turn.unique), err);
    if (TEMP_FAILURE_RETRY(rename(self->target, aside.data)) != 0) {
        return fail_to_rename(err);
    }
    if (TEMP_FAILURE_RETRY(rename(self->temporary, self->target)) != 0) {
        fail_to_rename(err);
        if (TEMP_FAILURE_RETRY(rename(aside.data, self->target)) != 0) {
            fail_at(err, "the old version is now %s", buffer_text(&aside));
        }
        return tnio_error_status(*err);
    }
    free(self->temporary);
    self->temporary = buffer_take(&aside);
    return TNIO_OK;
}

/* Other programs write to the target without taking turns with tnio. */
static tnio_status check_unchanged(const staging *self, tnio_error **err) {
    struct stat now;
    bool exists = stat(self->target, &now) == 0;
    return exists == self->exists && (!exists || is_unchanged(&self->old, &now))
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_BUSY, "another program changed it during the save");
}

tnio_status staging_commit(staging *self, bool sync, tnio_error **err) {
    TRY(turn_check(&self->turn, err));
    if (self->must_be_unchanged) {
        TRY(check_unchanged(self, err));
    }
    if (self->old_member) {
        TRY(swap_directories(self, err));
    } else if (TEMP_FAILURE_RETRY(rename(self->temporary, self->target)) == 0) {
        free(TAKE(self->temporary));
    } else {
        return fail_to_rename(err);
    }
    tnio_status status = sync ? sync_parent(self, err) : TNIO_OK;
    /* A file in a directory that is itself being staged will be discarded with it. */
    if (status != TNIO_OK && !strstr(self->target, TEMPORARY_MARK)) {
        fail_at(err, "saved whole, but it may not survive a crash");
    }
    return status;
}

void staging_discard(staging *self) {
    if (self->temporary && self->is_directory) {
        remove_tree(self->temporary);
    } else if (self->temporary) {
        unlink(self->temporary);
    }
    free(TAKE(self->temporary));
    free(TAKE(self->old_member));
    turn_end(&self->turn);
}
