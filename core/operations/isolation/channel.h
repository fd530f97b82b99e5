/* One end of the socket between the program and a helper, and the messages on it. The helper's
 * crash, exit or endless loop becomes an error of the program's next message. One thread at a time
 * may use a channel. */
#pragma once

#include "core/base/base.h"
#include "support/system/spawn.h"

/* The helper's argument. Change it with any message, as tnio may be upgraded under a program. */
#define PROTOCOL "tnio-helper-3"
#define HELPER_NAME "tnio-helper"
enum { EXIT_OTHER_PROTOCOL = 3 };

typedef enum message_kind {
    /* These four carry a descriptor, and their bytes start with a job. */
    MESSAGE_PROBE = 0x746e69, /* unlike stray bytes. What the job keeps is kept as `first` */
    MESSAGE_OPEN, /* it goes on from the probes `first`, and keeps the document as `file` */
    MESSAGE_LIST,
    MESSAGE_SAVE,

    MESSAGE_READ,   /* first: a tensor; second: an offset; third: a size */
    MESSAGE_LOCATE, /* first: a tensor; second: how many, of which the answer may have fewer */
    MESSAGE_FORGET, /* it has no answer */

    MESSAGE_NOTE,     /* first: whether it reports a loss; its bytes are the text */
    MESSAGE_PROGRESS, /* first: done; second: total */
    MESSAGE_RESULT,   /* its bytes are the answer */
    MESSAGE_ERROR,    /* first: the status; second: errno; its bytes are the text */
    MESSAGE_DYING     /* first: the signal, which is SIGALRM if time is up, or 0 for an exit */
} message_kind;

/* `size` bytes follow it. */
typedef struct message {
    int64_t kind, size;
    int64_t first, second, third;
    int64_t file;
    int64_t seconds; /* of processor time that a request may take without progress */
} message;

typedef struct channel {
    int socket;       /* -1 once it is closed */
    bool is_helpers;  /* this end ends its process when the other is gone */
    bool has_crashed; /* the other end, by itself */
    int64_t seconds;  /* of the request under way */
} channel;

void channel_close(channel *self);

/* Any failure of these closes the channel. While they wait, the thread's CANCELLABLE job may stop
 * them. `fd` goes along unless it is -1. */
tnio_status channel_send(channel *self, message head, const void *bytes, int fd, tnio_error **err);
/* `*fd` is the caller's to close, or -1. `fd` may be NULL if none is expected. */
tnio_status channel_receive_head(channel *self, message *head, int *fd, tnio_error **err);
tnio_status channel_receive(channel *self, void *bytes, int64_t size, tnio_error **err);
/* Appends them. */
tnio_status channel_receive_buffer(channel *self, int64_t size, buffer *out, tnio_error **err);
/* For a message that makes no sense. */
tnio_status channel_reject(channel *self, tnio_error **err);
/* Closes it because of `*err`, when a conversation cannot be finished. */
tnio_status channel_abandon(channel *self, tnio_error **err);
