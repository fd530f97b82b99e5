/* The system's calls on open files, with their loops. An error gives the cause, and leaves the
 * file's name to the caller. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <sys/uio.h>
#include <tnio/format.h>

#define FAIL_ERRNO(err, action) fail_errno(err, errno, action)

/* As tnio_error_set_errno, but analysers can see that it never returns TNIO_OK. */
static inline tnio_status fail_errno(tnio_error **err, int number, const char *action) {
    tnio_status status = tnio_error_set_errno(err, number, action);
    return status == TNIO_OK ? TNIO_ERR_IO : status;
}

/* Closes `*fd` unless it is negative, and sets it to -1. */
void close_fd(int *fd);
#define SCOPED_FD(name) __attribute__((cleanup(close_fd))) int name = -1
/* The same for a file that was written: network file systems report failed writes this late. */
tnio_status close_written(int *fd, tnio_error **err);

/* In the calls below, a negative `offset` means the descriptor's own position. `go_on` may be
 * NULL. If it is given, they wait for a descriptor that is not ready, and it may stop them. */
typedef tnio_status (*cancel_check)(tnio_error **err);

/* Reads until it has `size` bytes or the file ends. */
tnio_status read_up_to(int fd, int64_t offset, void *data, int64_t size, int64_t *got,
                       cancel_check go_on, tnio_error **err);
/* Changes `vectors` as it goes. */
tnio_status write_all_vectors(int fd, int64_t offset, struct iovec *vectors, int64_t count,
                              cancel_check go_on, tnio_error **err);

static inline tnio_status write_all(int fd, int64_t offset, const void *data, int64_t size,
                                    cancel_check go_on, tnio_error **err) {
    return write_all_vectors(fd, offset, &(struct iovec){(void *)data, (size_t)size}, 1, go_on,
                             err);
}

/* Copies some bytes from `offset` to the same offset of `to`. `*count` is 0 at the end. */
tnio_status copy_some(int from, int to, int64_t offset, int64_t *count, tnio_error **err);

/* Fails only if there is no room: a file system need not be able to reserve. */
tnio_status reserve_space(int fd, int64_t size, tnio_error **err);
/* Syncs a file or a directory. It is no error that a file system cannot sync directories. */
tnio_status sync_descriptor(int fd, tnio_error **err);
