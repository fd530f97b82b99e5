#include "support/files.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <tnio/format.h>
#include <unistd.h>

enum { OPEN_DIRECTORIES = 4 };

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    (void)remove(path);
    return 0;
}

void remove_tree(const char *path) {
    nftw(path, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
}

tnio_status sync_descriptor(int fd, tnio_error **err) {
    /* EINVAL: this file system has nothing to sync, as some have for directories. */
    return TEMP_FAILURE_RETRY(fsync(fd)) == 0 || errno == EINVAL
               ? TNIO_OK
               : tnio_error_set_errno(err, errno, "cannot sync");
}
