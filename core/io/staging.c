#include "core/io/staging.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "support/files.h"

#define TEMPORARY_MARK ".tnio-tmp-"

enum { MAX_LINKS = 40, NAME_KEPT = 200, ATTEMPTS = 100 };

static int directory_length(const char *absolute) {
    return (int)(strrchr(absolute, '/') + 1 - absolute);
}

/* The links in /proc stand for open files, whatever their text says. */
static bool is_descriptor_link(const char *path) {
    struct statfs system;
    int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    bool in_proc = fd >= 0 && fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
    if (fd >= 0) {
        close(fd);
    }
    return in_proc;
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
        if (!*path) {
            return FAIL_MEMORY(err);
        }
    }
    return fail_errno(err, ELOOP, "cannot create");
}

tnio_status staging_init(staging *self, const char *path, tnio_error **err) {
    TRY(absolute_path(path, &self->target, err));
    return follow_links(self, err);
}

static tnio_status check_replaceable(const staging *self, const struct stat *old,
                                     tnio_error **err) {
    if (!S_ISDIR(old->st_mode) != !self->is_directory) {
        return self->is_directory
                   ? fail_errno(err, ENOTDIR, "this format writes a directory, and a file is there")
                   : fail_errno(err, EISDIR, "cannot write");
    }
    /* A rename would ignore that its owner has made the file read-only. */
    if (faccessat(AT_FDCWD, self->target, W_OK, AT_EACCESS) != 0) {
        return FAIL_ERRNO(err, "cannot replace");
    }
    SCOPED(value, names);
    TRY(self->is_directory ? list_directory(self->target, &names, err) : TNIO_OK);
    return tnio_value_count(names) == 0 ? TNIO_OK : fail_errno(err, ENOTEMPTY, "will not replace");
}

static tnio_status create_temporary(staging *self, mode_t mode, int *fd, tnio_error **err) {
    int length = directory_length(self->target);
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        uint32_t unique = 0;
        if (getrandom(&unique, sizeof unique, GRND_NONBLOCK) < 0) {
            unique = (uint32_t)mix_hash((uint64_t)getpid(), (uint64_t)attempt);
        }
        SCOPED_BUFFER(name);
        if (!buffer_printf(&name, "%.*s.%.*s" TEMPORARY_MARK "%08x", length, self->target,
                           NAME_KEPT, self->target + length, unique)) {
            return FAIL_MEMORY(err);
        }
        int result = self->is_directory
                         ? mkdir(name.data, mode)
                         : open(name.data, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode & 0666);
        if (result >= 0) {
            self->temporary = TAKE(name.data);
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
    struct stat old;
    if (stat(self->target, &old) != 0) {
        return errno == ENOENT ? create_temporary(self, 0777, fd, err)
                               : FAIL_ERRNO(err, "cannot create");
    }
    TRY(check_replaceable(self, &old, err));
    TRY(create_temporary(self, 0700, fd, err));
    /* Only root may keep the owner, and some file systems have no modes, so these may fail. The
     * group's rights must not pass to another group, though. */
    mode_t mode = old.st_mode & 07777;
    if (fchown(*fd, old.st_uid, old.st_gid) != 0 && fchown(*fd, (uid_t)-1, old.st_gid) != 0) {
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
    }
    fchmod(*fd, mode);
    return TNIO_OK;
}

static tnio_status sync_parent(staging *self, tnio_error **err) {
    char *name = self->target + directory_length(self->target);
    char first = *name;
    *name = '\0';
    int fd = open(self->target, O_DIRECTORY | O_CLOEXEC);
    *name = first;
    if (fd < 0) {
        /* A directory that we may write but not read cannot be synced. */
        return errno == EACCES ? TNIO_OK : FAIL_ERRNO(err, "cannot open its directory");
    }
    tnio_status status = sync_descriptor(fd, err);
    close(fd);
    return status;
}

tnio_status staging_commit(staging *self, bool sync, tnio_error **err) {
    if (TEMP_FAILURE_RETRY(rename(self->temporary, self->target)) != 0) {
        return FAIL_ERRNO(err, "cannot rename the new version into place");
    }
    free(TAKE(self->temporary));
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
}
