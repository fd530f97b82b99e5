#include "support/system/descriptors.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/checked.h"
#include "support/fail.h"
#include "support/scoped.h"
#include "support/system/gather.h"

void close_fd(int *fd) {
    if (*fd >= 0) {
        close(*fd);
    }
    *fd = -1;
}

tnio_status close_written(int *fd, tnio_error **err) {
    int result = close(*fd);
    *fd = -1;
    return result == 0 || errno == EINTR ? TNIO_OK : FAIL_ERRNO(err, "cannot write");
}

/* Whether the call that just failed is worth repeating. It may wait for the descriptor. */
static bool can_retry(int fd, short event, bool may_wait) {
    if (errno == EAGAIN && may_wait) {
        return poll(&(struct pollfd){.fd = fd, .events = event}, 1, -1) >= 0 || errno == EINTR;
    }
    return errno == EINTR;
}

tnio_status read_up_to(int fd, int64_t offset, void *data, int64_t size, int64_t *got,
                       cancel_check go_on, tnio_error **err) {
    for (*got = 0; *got < size;) {
        /* A file that can seek never makes a read wait for long. */
        if (go_on && offset < 0) {
            TRY(go_on(err));
        }
        char *target = (char *)data + *got;
        size_t wanted = (size_t)min_i64(size - *got, 1 << 30);
        ssize_t count =
            offset < 0 ? read(fd, target, wanted) : pread(fd, target, wanted, offset + *got);
        if (count == 0) {
            break;
        }
        if (count < 0 && !can_retry(fd, POLLIN, go_on != NULL)) {
            return FAIL_ERRNO(err, "cannot read");
        }
        *got += max_i64(count, 0);
    }
    return TNIO_OK;
}

tnio_status write_all_vectors(int fd, int64_t offset, struct iovec *vectors, int64_t count,
                              cancel_check go_on, tnio_error **err) {
    for (int64_t done = 0, last = 0; advance_vectors(&vectors, &count, (size_t)last);
         done += last) {
        if (go_on) {
            TRY(go_on(err));
        }
        int some = (int)min_i64(count, IOV_MAX);
        ssize_t result =
            offset < 0 ? writev(fd, vectors, some) : pwritev(fd, vectors, some, offset + done);
        if (result == 0 || (result < 0 && !can_retry(fd, POLLOUT, go_on != NULL))) {
            return fail_errno(err, result == 0 ? ENOSPC : errno, "cannot write");
        }
        last = max_i64(result, 0);
    }
    return TNIO_OK;
}

tnio_status copy_some(int from, int to, int64_t offset, int64_t *count, tnio_error **err) {
    enum { STEP = 1 << 26, PIECE_SIZE = 1 << 20 };
    *count = copy_file_range(from, &(off64_t){offset}, to, &(off64_t){offset}, STEP, 0);
    if (*count > 0) {
        return TNIO_OK;
    }
    /* Some file systems refuse that call, and some answer 0 before the end. */
    SCOPED_ARRAY(char, piece);
    TRY_ALLOCATE(piece, PIECE_SIZE, err);
    TRY(read_up_to(from, offset, piece, PIECE_SIZE, count, NULL, err));
    return write_all(to, offset, piece, *count, NULL, err);
}

tnio_status reserve_space(int fd, int64_t size, tnio_error **err) {
    bool no_room =
        fallocate(fd, 0, 0, size) != 0 && (errno == ENOSPC || errno == EDQUOT || errno == EFBIG);
    return no_room ? FAIL_ERRNO(err, "cannot write") : TNIO_OK;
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
    return fail_errno(err, number, "cannot sync");
}
