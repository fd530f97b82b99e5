/* What the core does with an input beyond the public calls. */
#pragma once

#include "core/bytes/system.h"

const char *input_name(const tnio_input *self);
/* False unless it is a file, which could be overwritten. The check then fails if that has happened
 * to what was read since this call. It accepts NULL. */
bool input_remember_reads(tnio_input *self);
tnio_status input_check_earlier_reads(tnio_input *self, tnio_error **err);
bool input_is_redirected(const tnio_input *self);
bool input_is_watched(const tnio_input *self);
/* Has its watcher check every byte. Does nothing to an input that is NULL or has none. */
tnio_status input_check_all(tnio_input *self, tnio_error **err);
/* False unless the input is a file or a directory. `*path` is borrowed, and may be NULL. */
bool input_identify(tnio_input *self, struct stat *status, const char **path);

/* Where another process finds an input's bytes. */
typedef struct input_place {
    int fd;
    const char *path; /* may be NULL or empty */
    int64_t base, size;
} input_place;

/* What it gives is borrowed. A pipe or memory is copied first. */
tnio_status input_share(tnio_input *self, input_place *out, tnio_error **err);
tnio_status input_from_place(const input_place *place, tnio_input **out, tnio_error **err);

/* The size of a file, or of all the files below a directory. -1 for a pipe. */
int64_t input_stored_bytes(tnio_input *self);
/* Refuses anything but a regular file, without waiting on a pipe. Errors do not name the file. */
tnio_status input_open_regular(const char *path, tnio_input **out, tnio_error **err);
/* Appends the first `size` bytes, or all if there are fewer. A pipe keeps them. */
tnio_status input_peek(tnio_input *self, int64_t size, buffer *out, tnio_error **err);
tnio_status input_read_all(tnio_input *self, int64_t max_size, buffer *out, tnio_error **err);

/* The calls below do nothing to an input that is NULL or can seek. */
bool input_is_pipe(tnio_input *self);
/* Copies a pipe to a temporary file. */
tnio_status input_spool(tnio_input *self, tnio_error **err);
/* Promises that reads only go forward from now on, so that the pipe need not be spooled. */
void input_begin_pass(tnio_input *self);
/* Takes the pass's result in `*err`, and checks that the pipe ends where it should. */
tnio_status input_end_pass(tnio_input *self, tnio_error **err);
