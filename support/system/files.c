#include "support/system/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <stdalign.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/checked.h"
#include "support/fail.h"
#include "support/scoped.h"
#include "support/text.h"

enum { MAX_DEPTH = 64, LISTING_SIZE = 1024 };

tnio_status join_path(const char *directory, const char *name, char **out, tnio_error **err) {
    buffer path = {0};
    buffer_printf(&path, "%s/%s", directory, name);
    *out = buffer_take(&path);
    return *out ? TNIO_OK : FAIL_MEMORY(err);
}

tnio_status absolute_path(const char *path, char **out, tnio_error **err) {
    if (path[0] == '/') {
        return join_path("", path + 1, out, err);
    }
    SCOPED_ARRAY(char, directory);
    directory = getcwd(NULL, 0);
    return directory ? join_path(directory, path, out, err)
                     : FAIL_ERRNO(err, "cannot find the working directory");
}

int directory_length(const char *absolute) {
    return (int)(strrchr(absolute, '/') + 1 - absolute);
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

bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool is_open_as(int fd, const struct stat *other) {
    struct stat held;
    return fstat(fd, &held) == 0 && is_same_file(&held, other);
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

int64_t measure_tree(const char *path, int64_t (*measure)(const char *file, int64_t size)) {
    int64_t total = 0;
    FTS *tree = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_F) {
            int64_t size = entry->fts_statp->st_size;
            total += min_i64(measure ? measure(entry->fts_path, size) : size, INT64_MAX - total);
        }
    }
    if (tree) {
        fts_close(tree);
    }
    return total;
}

/* nftw and opendir allocate, and this must work when memory has run out. glibc 2.28 has no
 * function getdents64. */
static void remove_at(int parent, const char *name, int depth) {
    int fd = openat(parent, name, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    alignas(struct dirent64) char listing[LISTING_SIZE];
    for (ssize_t size = 0; fd >= 0 && depth < MAX_DEPTH &&
                           (size = syscall(SYS_getdents64, fd, listing, sizeof listing)) > 0;) {
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)(listing + at);
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
                remove_at(fd, entry->d_name, depth + 1);
            }
            at += entry->d_reclen;
        }
    }
    if (fd >= 0) {
        close(fd);
    }
    if (fd >= 0 || unlinkat(parent, name, 0) != 0) {
        unlinkat(parent, name, AT_REMOVEDIR);
    }
}

void remove_tree(const char *path) {
    remove_at(AT_FDCWD, path, 0);
}
