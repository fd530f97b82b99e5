/* System calls with their loops and errors. Messages give the cause, and leave the file's name to
 * the caller. */
#ifndef TNIO_CORE_SYSTEM_H
#define TNIO_CORE_SYSTEM_H

#include <errno.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "core/base/base.h"
#include "support/system/signals.h"

#define FAIL_ERRNO(err, action) fail_errno(err, errno, action)

static inline tnio_status fail_errno(tnio_error **err, int number, const char *action) {
    tnio_status status = tnio_error_set_errno(err, number, action);
    return status == TNIO_OK ? TNIO_ERR_IO : status;
}

/* For the rest of a scope that has CANCELLABLE(job), this thread asks the job whether to go on
 * before each read or write that may block. A signal can then stop a wait for a stalled pipe. */
tnio_job *watch_job(tnio_job *job);
void restore_watched_job(tnio_job **outer);
#define CANCELLABLE(job)                                                                           \
    __attribute__((cleanup(restore_watched_job), unused)) tnio_job *outer_job = watch_job(job)
tnio_status check_not_cancelled(tnio_error **err);

/* Reads until `size` bytes or the end. A negative `offset` reads at the descriptor's position. */
tnio_status read_fully(int fd, int64_t offset, void *data, int64_t size, int64_t *got,
                       tnio_error **err);
/* Uses `parts` up. */
tnio_status write_fully(int fd, struct iovec *parts, int64_t count, tnio_error **err);
/* TMPDIR, or its default. */
const char *scratch_directory(void);
/* Creates a private file there. The caller frees `*path` and removes the file. */
tnio_status create_scratch_file(int *fd, char **path, tnio_error **err);
/* Without resolving links, so it also works for what does not exist. */
tnio_status absolute_path(const char *path, char **out, tnio_error **err);
/* Of an absolute path: up to and with its last slash. */
int directory_length(const char *absolute);
bool is_same_file(const struct stat *a, const struct stat *b);
/* The same file, with no sign of a write in between. */
bool is_unchanged(const struct stat *a, const struct stat *b);
/* Sorted names, without "." and "..". One that is not UTF-8 is given in printable form. */
tnio_status list_directory(const char *path, tnio_value **out, tnio_error **err);
/* The bytes of the files below a directory, as far as they can be found. */
int64_t tree_size(char *path);

#endif
