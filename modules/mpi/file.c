#include "modules/mpi/file.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/random.h>
#include <unistd.h>

#include "support/system/files.h"

/* What the other ranks must find. Inode numbers may differ between nodes. */
typedef struct identity {
    int64_t size, seconds, nanoseconds;
    char path[PATH_MAX];
} identity;

static tnio_status open_first(const char *path, int flags, int *fd, buffer *out, tnio_error **err) {
    identity found = {0};
    struct stat status;
    *fd = open(path, flags);
    if (*fd < 0 || fstat(*fd, &status) != 0) {
        return FAIL_ERRNO(err, "cannot open");
    }
    if (!S_ISREG(status.st_mode)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "the ranks can share only a regular file%s",
                    S_ISDIR(status.st_mode) ? "; tnio_mpi_checkpoint_open opens a checkpoint" : "");
    }
    if (!realpath(path, found.path)) {
        return FAIL_ERRNO(err, "cannot open");
    }
    found.size = status.st_size;
    found.seconds = status.st_mtim.tv_sec;
    found.nanoseconds = status.st_mtim.tv_nsec;
    return buffer_append(out, &found, sizeof found) ? TNIO_OK : FAIL_MEMORY(err);
}

static tnio_status fail_replaced(tnio_error **err) {
    return FAIL(err, TNIO_ERR_BUSY,
                "the ranks see different files under this name; it was replaced "
                "just now, or they share no file system");
}

/* No errno is kept: it would make a checkpoint that the leader can open look damaged. */
static tnio_status open_again(const identity *wanted, int flags, int *fd, tnio_error **err) {
    struct stat status;
    char reason[128];
    *fd = open(wanted->path, flags);
    if (*fd < 0 || fstat(*fd, &status) != 0) {
        return FAIL(err, TNIO_ERR_IO,
                    "cannot open what rank 0 can (%s); do they share a file system?",
                    strerror_r(errno, reason, sizeof reason));
    }
    bool is_same = status.st_size == wanted->size && status.st_mtim.tv_sec == wanted->seconds &&
                   status.st_mtim.tv_nsec == wanted->nanoseconds;
    return is_same || (flags & O_RDWR) ? TNIO_OK : fail_replaced(err);
}

static tnio_status check_still_there(const char *path, int fd, tnio_error **err) {
    struct stat named;
    return stat(path, &named) == 0 && is_open_as(fd, &named) ? TNIO_OK : fail_replaced(err);
}

/* MPI gets a short-lived link to the descriptor, not the user's path: it reads "a:b" as a file
 * system and a name, may copy a path into 256 bytes, and puts files of its own beside it. Open MPI
 * also names a machine-wide semaphore after the last part, so that part must be unique. */
static tnio_status open_handle(shared_file *self, bool for_writing, tnio_error **err) {
    char descriptor[32];
    char link[64];
    uint64_t unique = 0;
    (void)!getrandom(&unique, sizeof unique, GRND_NONBLOCK);
    (void)snprintf(descriptor, sizeof descriptor, "/proc/self/fd/%d", self->fd);
    (void)snprintf(link, sizeof link, P_tmpdir "/tnio-mpi-%d-%" PRIx64, (int)getpid(), unique);
    bool is_linked = symlink(descriptor, link) == 0;
    MPI_File handle = MPI_FILE_NULL;
    int code = MPI_File_open(MPI_COMM_SELF, is_linked ? link : descriptor,
                             for_writing ? MPI_MODE_RDWR : MPI_MODE_RDONLY, MPI_INFO_NULL, &handle);
    if (is_linked) {
        unlink(link);
    }
    TRY(check_mpi(code, "MPI cannot open it", err));
    self->handle = handle;
    MPI_File_set_errhandler(handle, MPI_ERRORS_RETURN);
    return TNIO_OK;
}

tnio_status file_open(const team *crew, const char *path, bool for_writing, shared_file *out,
                      tnio_error **err) {
    int flags = (for_writing ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    SCOPED_BUFFER(leaders);
    if (crew->rank == 0) {
        open_first(path, flags, &out->fd, &leaders, err);
    }
    TRY(team_follow(crew, err));
    TRY(team_broadcast(crew, &leaders, err));
    if (crew->rank > 0) {
        open_again(leaders.data, flags, &out->fd, err);
    }
    TRY(team_agree(crew, err));
    if (crew->rank > 0 || check_still_there(path, out->fd, err) == TNIO_OK) {
        open_handle(out, for_writing, err);
    }
    return team_agree(crew, err);
}

/* MPI's codes lose the cause, and Open MPI reports a failed write as a short one. */
static tnio_status fail_io(int code, int number, const char *action, tnio_error **err) {
    if (number == ENOSPC || number == EDQUOT || number == EFBIG || number == EIO ||
        number == ESTALE) {
        return tnio_error_set_errno(err, number, action);
    }
    TRY(check_mpi(code, action, err));
    return FAIL(err, TNIO_ERR_IO, "%s: MPI moved fewer bytes than it was asked to", action);
}

static int count_moved(int code, const MPI_Status *status) {
    int count = 0;
    return code == MPI_SUCCESS && MPI_Get_count(status, MPI_BYTE, &count) == MPI_SUCCESS ? count
                                                                                         : 0;
}

tnio_status file_read(const shared_file *self, int64_t offset, void *data, int64_t size,
                      tnio_error **err) {
    REQUIRE(mpi_is_running(), err, "its numbers cannot be read after MPI_Finalize");
    for (int64_t done = 0; done < size;) {
        MPI_Status status;
        int wanted = (int)min_i64(size - done, MOST_AT_ONCE);
        errno = 0;
        int code = MPI_File_read_at(self->handle, offset + done, (char *)data + done, wanted,
                                    MPI_BYTE, &status);
        int number = errno;
        int got = count_moved(code, &status);
        if (got <= 0 || got > wanted) {
            return code == MPI_SUCCESS && number == 0
                       ? FAIL(err, TNIO_ERR_TRUNCATED, "it was truncated while it was read")
                       : fail_io(code, number, "cannot read", err);
        }
        done += got;
    }
    return TNIO_OK;
}

tnio_status file_write(const shared_file *self, int64_t offset, const void *data, int64_t size,
                       tnio_error **err) {
    for (int64_t done = 0; done < size;) {
        MPI_Status status;
        errno = 0;
        int code = MPI_File_write_at(self->handle, offset + done, (const char *)data + done,
                                     (int)(size - done), MPI_BYTE, &status);
        int number = errno;
        int put = count_moved(code, &status);
        if (put <= 0 || put > size - done) {
            return fail_io(code, number, "cannot write", err);
        }
        done += put;
    }
    return TNIO_OK;
}

tnio_status file_finish(shared_file *self, bool sync, tnio_error **err) {
    errno = 0;
    int code = sync ? MPI_File_sync(self->handle) : MPI_SUCCESS;
    if (code != MPI_SUCCESS) {
        return fail_io(code, errno, "cannot sync", err);
    }
    code = MPI_File_close(&self->handle);
    self->handle = MPI_FILE_NULL;
    if (code != MPI_SUCCESS) {
        return fail_io(code, errno, "cannot write", err);
    }
    /* MPI may overlook a failed sync or close. Our own descriptor hears of the same failure. */
    if (sync) {
        TRY(sync_descriptor(self->fd, err));
    }
    return close_written(&self->fd, err);
}

void file_discard(shared_file *self) {
    if (self->handle != MPI_FILE_NULL && mpi_is_running()) {
        MPI_File_close(&self->handle);
    }
    close_fd(&self->fd);
    *self = NO_FILE;
}
