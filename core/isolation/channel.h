/* A child process that calls a format in our place, and the messages between the two. The child's
 * crash, exit or endless loop becomes an error of the parent's next message. */
#ifndef TNIO_CORE_CHANNEL_H
#define TNIO_CORE_CHANNEL_H

#include "core/context/job.h"

typedef enum message_kind {
    MESSAGE_NOTE = 0x746e69, /* unlike stray bytes */
    MESSAGE_PROGRESS,        /* first: done; second: total */
    MESSAGE_READ,            /* first: a tensor; second: an offset; third: a size */
    MESSAGE_RESULT,          /* its bytes are the answer */
    MESSAGE_ERROR            /* first: the status; second: errno; its bytes are the text */
} message_kind;

/* `size` bytes follow it. */
typedef struct message {
    int64_t kind, size;
    int64_t first, second, third;
} message;

typedef struct channel {
    references references;
    pthread_mutex_t lock; /* held from a request to its answer */
    int socket;
    pid_t owner; /* the process that may use this end */
    pid_t child; /* 0 in the child, and -1 once it has ended */
    int64_t least_seconds, seconds;
    tnio_error *failure; /* why there is no other end any more */
} channel;

/* Forks, and returns in both processes. The child keeps only `kept_fd` (or -1) open, and must end
 * with _exit. `job->format` is the format at risk. `file_size` earns the child more time. */
tnio_status channel_start(const tnio_job *job, int kept_fd, int64_t file_size, channel **out,
                          tnio_error **err);
channel *channel_retain(channel *self);
/* The last release ends the child. */
void channel_release(channel *self);
static inline void scoped_channel(channel **variable) {
    channel_release(*variable);
}
#define SCOPED_CHANNEL(name) __attribute__((cleanup(scoped_channel))) channel *name = NULL

/* Starts the child's time for its next answer afresh, with more for `size` bytes of work. */
void channel_allow(channel *self, int64_t size);
/* Fails in a process that got the channel through a fork of the program's own. */
tnio_status channel_check_owner(const channel *self, tnio_error **err);

/* After a failure of any of these, the channel is closed and keeps giving that error. */
tnio_status channel_send(channel *self, message head, const void *bytes, tnio_error **err);
/* While it waits, the thread's CANCELLABLE job may stop it. */
tnio_status channel_receive(channel *self, void *bytes, int64_t size, tnio_error **err);
/* For a message that makes no sense. */
tnio_status channel_reject(channel *self, tnio_error **err);
/* Closes it because of `*err`, when a conversation cannot be finished. */
tnio_status channel_abandon(channel *self, tnio_error **err);

#endif
