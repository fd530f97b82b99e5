#include "core/operations/isolation/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/bytes/system.h"
#include "core/operations/isolation/wire.h"

enum {
    POLLS_PER_SECOND = 10,
    /* A helper that waits, as for a slow disk, uses no processor time. It may take this many times
     * as long. */
    PATIENCE = 100
};

typedef union descriptor_room {
    struct cmsghdr head;
    char bytes[CMSG_SPACE(sizeof(int))];
} descriptor_room;

void channel_close(channel *self) {
    if (self->is_helpers) {
        _exit(EXIT_SUCCESS);
    }
    if (self->socket >= 0) {
        /* The helper must see this even if a forked child still has a copy. */
        shutdown(self->socket, SHUT_RDWR);
        close(self->socket);
    }
    self->socket = -1;
}

tnio_status channel_abandon(channel *self, tnio_error **err) {
    channel_close(self);
    return tnio_error_status(*err);
}

tnio_status channel_reject(channel *self, tnio_error **err) {
    self->has_crashed = true;
    wire_check(&(wire){.is_broken = true}, err);
    return channel_abandon(self, err);
}

static tnio_status explain_death(channel *self, int64_t signal, tnio_error **err) {
    self->has_crashed = signal != SIGALRM;
    if (signal == SIGALRM) {
        set_error(err, TNIO_ERR_LIMIT,
                  "it is probably damaged: the library that reads it did not finish in %" PRId64
                  " s of processor time (see max_isolated_seconds)",
                  self->seconds);
    } else if (signal == SIGKILL) {
        set_error(err, TNIO_ERR_MEMORY,
                  "the process that reads it was killed, perhaps for want of memory");
    } else {
        set_error(err, TNIO_ERR_CORRUPT,
                  "it is probably damaged: the library that reads it crashed (%s)",
                  signal ? strsignal((int)signal) : "it ended its process");
    }
    return channel_abandon(self, err);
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
    int timeout = self->is_helpers ? -1 : 1000 / POLLS_PER_SECOND;
    for (int64_t polls = 0;
         poll(&(struct pollfd){.fd = self->socket, .events = event}, 1, timeout) <= 0; polls++) {
        if (!self->is_helpers && check_patience(self, polls, err) != TNIO_OK) {
            return channel_abandon(self, err);
        }
    }
    return TNIO_OK;
}

/* Moves the bytes of `parcel`, whose descriptor goes or comes with the first of them. */
static tnio_status transfer(channel *self, struct msghdr parcel, short direction,
                            tnio_error **err) {
    for (struct iovec *rest = parcel.msg_iov; rest->iov_len > 0;) {
        ssize_t count = direction == POLLIN
                            ? recvmsg(self->socket, &parcel, MSG_DONTWAIT | MSG_CMSG_CLOEXEC)
                            : sendmsg(self->socket, &parcel, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count > 0) {
            *rest = (struct iovec){(char *)rest->iov_base + count, rest->iov_len - (size_t)count};
            parcel = (struct msghdr){.msg_iov = rest, .msg_iovlen = 1};
        } else if (count == 0 || errno == EPIPE || errno == ECONNRESET) {
            /* The helper sent no MESSAGE_DYING, so it must have been killed. */
            return explain_death(self, SIGKILL, err);
        } else if (errno == EAGAIN || errno == EINTR) {
            TRY(await(self, direction, err));
        } else {
            FAIL_ERRNO(err, "cannot reach the process that reads it");
            return channel_abandon(self, err);
        }
    }
    return TNIO_OK;
}

#define PARCEL(bytes, size)                                                                        \
    ((struct msghdr){.msg_iov = &(struct iovec){(void *)(bytes), (size_t)(size)}, .msg_iovlen = 1})

tnio_status channel_send(channel *self, message head, const void *bytes, int fd, tnio_error **err) {
    struct msghdr parcel = PARCEL(&head, sizeof head);
    descriptor_room room = {.bytes = {0}};
    if (fd >= 0) {
        room.head.cmsg_len = CMSG_LEN(sizeof fd);
        room.head.cmsg_level = SOL_SOCKET;
        room.head.cmsg_type = SCM_RIGHTS;
        memcpy(room.bytes + CMSG_LEN(0), &fd, sizeof fd);
        parcel.msg_control = &room;
        parcel.msg_controllen = sizeof room;
    }
    TRY(transfer(self, parcel, POLLOUT, err));
    return transfer(self, PARCEL(bytes, head.size), POLLOUT, err);
}

tnio_status channel_receive_head(channel *self, message *head, int *fd, tnio_error **err) {
    struct msghdr parcel = PARCEL(head, sizeof *head);
    descriptor_room room = {.bytes = {0}};
    if (fd) {
        *fd = -1;
        parcel.msg_control = &room;
        parcel.msg_controllen = sizeof room;
    }
    TRY(transfer(self, parcel, POLLIN, err));
    if (fd && room.head.cmsg_type == SCM_RIGHTS) {
        memcpy(fd, room.bytes + CMSG_LEN(0), sizeof *fd);
    }
    if (head->kind == MESSAGE_DYING) {
        return explain_death(self, head->first, err);
    }
    return head->size < 0 ? channel_reject(self, err) : TNIO_OK;
}

tnio_status channel_receive(channel *self, void *bytes, int64_t size, tnio_error **err) {
    return transfer(self, PARCEL(bytes, size), POLLIN, err);
}

tnio_status channel_receive_buffer(channel *self, int64_t size, buffer *out, tnio_error **err) {
    char *bytes = buffer_extend(out, size);
    if (!bytes) {
        (void)FAIL_MEMORY(err);
        return channel_abandon(self, err);
    }
    return channel_receive(self, bytes, size, err);
}
