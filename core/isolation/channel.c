#include "core/isolation/channel.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/io/system.h"

enum {
    BYTES_PER_SECOND = 1 << 20,
    POLLS_PER_SECOND = 10,
    /* A child that waits, as for a slow disk, uses no processor time. It gets this many times more.
     */
    PATIENCE = 100
};

static void close_others(int first_kept, int second_kept) {
    DIR *open_files = opendir("/proc/self/fd");
    for (const struct dirent *entry = NULL; open_files && (entry = readdir(open_files));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != first_kept && fd != second_kept &&
            fd != dirfd(open_files)) {
            close(fd);
        }
    }
    if (open_files) {
        closedir(open_files);
    }
    int nowhere = open("/dev/null", O_RDWR);
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        (void)(fd != first_kept && fd != second_kept && dup2(nowhere, fd));
    }
}

static void end_at_once(void) {
    _exit(EXIT_FAILURE);
}

/* Set only in a child. */
static volatile sig_atomic_t parent_id, seconds_left;

/* Comes after each second of processor time. A child that loops would not see its socket close. */
static void tick(int number) {
    if (getppid() != parent_id) {
        end_at_once();
    }
    if (--seconds_left <= 0) {
        (void)signal(number, SIG_DFL);
        (void)raise(number);
    }
}

/* The program's files, locks, handlers and signals are not the child's. It ends with its socket. */
static void become_child(const channel *self, int kept_fd, sigset_t blocked) {
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS, SIGALRM};
    for (int64_t i = 0; i < COUNT_OF(fatal); i++) {
        (void)signal(fatal[i], SIG_DFL);
        sigdelset(&blocked, fatal[i]);
    }
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, NULL);
    sigdelset(&blocked, SIGPROF);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    (void)atexit(end_at_once);
    close_others(self->socket, kept_fd);
}

static void tell_format(const tnio_job *job, int32_t stage) {
    if (job->format->around_fork) {
        job->format->around_fork(stage);
    }
}

/* No other thread may be inside the format's library or the registry, which the child goes on
 * using. */
static pid_t fork_at_rest(const tnio_job *job) {
    pid_t parent = getpid();
    tell_format(job, TNIO_BEFORE_FORK);
    pthread_mutex_lock(&job->ctx->lock);
    pid_t child = fork();
    int number = errno;
    pthread_mutex_unlock(&job->ctx->lock);
    if (child == 0) {
        parent_id = parent;
    } else {
        tell_format(job, TNIO_IN_PARENT);
    }
    errno = number;
    return child;
}

tnio_status channel_start(const tnio_job *job, int kept_fd, int64_t file_size, channel **out,
                          tnio_error **err) {
    int ends[2];
    SCOPED_CHANNEL(self);
    self = copy_array(&(channel){.references = 1,
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .socket = -1,
                                 .child = -1,
                                 .least_seconds = job->ctx->limits.max_isolated_seconds +
                                                  max_i64(file_size, 0) / BYTES_PER_SECOND},
                      1, sizeof *self);
    TRY(self ? TNIO_OK : FAIL_MEMORY(err));
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return FAIL_ERRNO(err, "cannot isolate its format");
    }
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    self->child = fork_at_rest(job);
    int number = errno;
    self->owner = getpid();
    self->socket = ends[self->child == 0];
    close(ends[self->child != 0]);
    if (self->child == 0) {
        become_child(self, kept_fd, all);
        /* A lock that another thread held at the fork is never freed here. */
        alarm((unsigned)job->ctx->limits.max_isolated_seconds);
        tell_format(job, TNIO_IN_CHILD);
        alarm(0);
    } else {
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    TRY(self->child < 0 ? fail_errno(err, number, "cannot start a process to isolate its format")
                        : TNIO_OK);
    channel_allow(self, 0);
    *out = TAKE(self);
    return TNIO_OK;
}

channel *channel_retain(channel *self) {
    atomic_fetch_add(&self->references, 1);
    return self;
}

/* Gives waitpid's status, or 0 if the program has collected the child itself. */
static int end_child(channel *self) {
    int status = 0;
    if (self->child > 0 && waitpid(self->child, &status, WNOHANG) == 0) {
        kill(self->child, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(self->child, &status, 0));
    }
    self->child = -1;
    return status;
}

void channel_release(channel *self) {
    if (self && drop_reference(&self->references)) {
        if (self->owner == getpid()) {
            end_child(self);
        }
        if (self->socket >= 0) {
            close(self->socket);
        }
        tnio_error_free(self->failure);
        free(self);
    }
}

void channel_allow(channel *self, int64_t size) {
    self->seconds = self->least_seconds + size / BYTES_PER_SECOND;
    if (self->child == 0) {
        seconds_left = (sig_atomic_t)min_i64(self->seconds, SIG_ATOMIC_MAX);
        setitimer(ITIMER_PROF, &(struct itimerval){{.tv_sec = 1}, {.tv_sec = 1}}, NULL);
    }
}

tnio_status channel_check_owner(const channel *self, tnio_error **err) {
    return self->owner == getpid()
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_UNSUPPORTED,
                      "it was opened with \"isolate\" by another process; load it before forking");
}

static tnio_status repeat_failure(const channel *self, tnio_error **err) {
    return self->failure ? error_set_exactly(err, tnio_error_status(self->failure),
                                             tnio_error_errno(self->failure),
                                             tnio_error_message(self->failure))
                         : TNIO_OK;
}

tnio_status channel_abandon(channel *self, tnio_error **err) {
    if (self->child == 0) {
        _exit(EXIT_FAILURE);
    }
    end_child(self);
    set_error(&self->failure, tnio_error_status(*err), "its reader has ended: %s",
              tnio_error_message(*err));
    return tnio_error_status(*err);
}

tnio_status channel_reject(channel *self, tnio_error **err) {
    set_error(err, TNIO_ERR_CORRUPT,
              "it is probably damaged: the library that reads it went astray");
    return channel_abandon(self, err);
}

static tnio_status explain_end(channel *self, tnio_error **err) {
    if (self->child == 0) {
        _exit(EXIT_SUCCESS);
    }
    /* A process that has closed its files is past the point where a signal changes its status. */
    int status = end_child(self);
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (signal == SIGPROF) {
        set_error(&self->failure, TNIO_ERR_LIMIT,
                  "it is probably damaged: the library that reads it did not finish in %" PRId64
                  " s of processor time (see max_isolated_seconds)",
                  self->seconds);
    } else if (signal == SIGALRM) {
        set_error(&self->failure, TNIO_ERR_BUSY,
                  "cannot isolate the library that reads it while another thread uses that");
    } else if (signal == SIGKILL) {
        set_error(&self->failure, TNIO_ERR_MEMORY,
                  "the process that reads it was killed, perhaps for want of memory");
    } else {
        set_error(&self->failure, TNIO_ERR_CORRUPT,
                  "it is probably damaged: the library that reads it crashed (%s)",
                  signal ? strsignal(signal) : "it ended its process");
    }
    return repeat_failure(self, err);
}

/* Polls are counted, and no clock is read, so that the time of a suspended job does not count. */
static tnio_status check_patience(const channel *self, int64_t polls, tnio_error **err) {
    TRY(check_not_cancelled(err));
    return polls / POLLS_PER_SECOND / PATIENCE < self->seconds
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_LIMIT,
                      "the process that reads it gave no answer for %" PRId64
                      " s (see max_isolated_seconds)",
                      polls / POLLS_PER_SECOND);
}

static tnio_status await(channel *self, short event, tnio_error **err) {
    bool is_child = self->child == 0;
    for (int64_t polls = 0; poll(&(struct pollfd){.fd = self->socket, .events = event}, 1,
                                 is_child ? -1 : 1000 / POLLS_PER_SECOND) <= 0;
         polls++) {
        if (!is_child && check_patience(self, polls, err) != TNIO_OK) {
            return channel_abandon(self, err);
        }
    }
    return TNIO_OK;
}

static tnio_status transfer(channel *self, char *bytes, int64_t size, short direction,
                            tnio_error **err) {
    TRY(repeat_failure(self, err));
    for (int64_t done = 0; done < size;) {
        size_t wanted = (size_t)min_i64(size - done, 1 << 30);
        ssize_t count = direction == POLLIN
                            ? recv(self->socket, bytes + done, wanted, MSG_DONTWAIT)
                            : send(self->socket, bytes + done, wanted, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count > 0) {
            done += count;
        } else if (count == 0 || errno == EPIPE || errno == ECONNRESET) {
            return explain_end(self, err);
        } else if (errno == EAGAIN || errno == EINTR) {
            TRY(await(self, direction, err));
        } else {
            FAIL_ERRNO(err, "cannot reach the process that reads it");
            return channel_abandon(self, err);
        }
    }
    return TNIO_OK;
}

tnio_status channel_send(channel *self, message head, const void *bytes, tnio_error **err) {
    TRY(transfer(self, (char *)&head, sizeof head, POLLOUT, err));
    return transfer(self, (char *)bytes, head.size, POLLOUT, err);
}

tnio_status channel_receive(channel *self, void *bytes, int64_t size, tnio_error **err) {
    return transfer(self, bytes, size, POLLIN, err);
}
