#include "cli/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"

enum { OPEN_DIRECTORIES = 8 };

/* nftw passes no state. */
static int64_t walked_size, cached_size;

tnio_status join_path(const char *directory, const char *name, char **out, tnio_error **err) {
    buffer path = {0};
    buffer_printf(&path, "%s/%s", directory, name);
    *out = buffer_take(&path);
    return *out ? TNIO_OK : FAIL_MEMORY(err);
}

tnio_status make_scratch_directory(const char *parent, char **out, tnio_error **err) {
    TRY(join_path(parent, "tnio-scratch-XXXXXX", out, err));
    defer_interrupts();
    if (!mkdtemp(*out)) {
        TRY_AT(tnio_error_set_errno(err, errno, "cannot create a directory in it"), err, "%s",
               parent);
    }
    return TNIO_OK;
}

tnio_status renew_directory(const char *path, tnio_error **err) {
    remove_tree(path);
    if (mkdir(path, 0700)) {
        TRY_AT(tnio_error_set_errno(err, errno, "cannot create"), err, "%s", path);
    }
    return TNIO_OK;
}

void sync_file_system(const char *directory) {
    int fd = open(directory, O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        syncfs(fd);
        close(fd);
    }
}

static int count_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)path, (void)walk;
    walked_size += type == FTW_F ? status->st_size : 0;
    return 0;
}

int64_t tree_size(const char *path) {
    walked_size = 0;
    nftw(path, count_entry, OPEN_DIRECTORIES, FTW_PHYS);
    return walked_size;
}

/* What cannot be looked at counts as cached. */
static int64_t count_cached(int fd, int64_t size) {
    int64_t page = getpagesize();
    int64_t pages = (size + page - 1) / page;
    SCOPED_ARRAY(unsigned char, resident);
    resident = allocate_array(pages, 1);
    void *mapping = mmap(NULL, (size_t)size, PROT_READ, MAP_SHARED, fd, 0);
    if (mapping == MAP_FAILED) {
        return size;
    }
    int64_t cached = resident && mincore(mapping, (size_t)size, resident) == 0 ? 0 : size;
    for (int64_t i = 0; i < pages && cached < size; i++) {
        cached += resident[i] & 1 ? page : 0;
    }
    munmap(mapping, (size_t)size);
    return cached;
}

static int evict_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)walk;
    int fd = type == FTW_F ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd >= 0) {
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
        cached_size += count_cached(fd, status->st_size);
        close(fd);
    }
    return 0;
}

bool evict_tree(const char *path) {
    cached_size = 0;
    nftw(path, evict_entry, OPEN_DIRECTORIES, FTW_PHYS);
    return cached_size <= tree_size(path) / 20;
}

void touch_pages(const void *data, int64_t size) {
    for (int64_t at = 0, page = getpagesize(); at < size; at += page) {
        (void)((const volatile char *)data)[at];
    }
}
