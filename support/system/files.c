#include "support/system/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdalign.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <tnio/format.h>
#include <unistd.h>

enum { MAX_DEPTH = 64, LISTING_SIZE = 1024 };

/* nftw and opendir allocate, and this must work when memory has run out. */
static void remove_at(int parent, const char *name, int depth) {
    int fd = openat(parent, name, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    alignas(struct dirent64) char listing[LISTING_SIZE];
    for (ssize_t size = 0;
         fd >= 0 && depth < MAX_DEPTH && (size = getdents64(fd, listing, sizeof listing)) > 0;) {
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

/* What file systems answer that cannot sync a directory. A failing or full disk gives others. */
static bool is_refusal(int number) {
    enum { KERNEL_ENOTSUPP = 524 };
    return number == EOPNOTSUPP || number == KERNEL_ENOTSUPP || number == ENOSYS ||
           number == ENOTTY || number == EBADF || number == EISDIR || number == EACCES ||
           number == EPERM || number == EROFS;
}

tnio_status sync_descriptor(int fd, tnio_error **err) {
    /* EINVAL: there is nothing to sync. */
    if (TEMP_FAILURE_RETRY(fsync(fd)) == 0 || errno == EINVAL) {
        return TNIO_OK;
    }
    int number = errno;
    struct stat status;
    if (is_refusal(number) && fstat(fd, &status) == 0 && S_ISDIR(status.st_mode)) {
        return TNIO_OK;
    }
    return tnio_error_set_errno(err, number, "cannot sync");
}
