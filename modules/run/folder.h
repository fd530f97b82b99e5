/* A directory, and the files below it. Errors start with the path of the file at fault. */
#pragma once

#include "modules/run/common.h"
#include "support/system/files.h"

typedef struct folder {
    int fd;
    char *path;
    char *absolute;              /* of a guarded folder whose path is relative */
    const struct writer *writer; /* is checked before each change; may be NULL */
} folder;

#define NO_FOLDER ((folder){.fd = -1})
#define SCOPED_FOLDER(name) __attribute__((cleanup(folder_close))) folder name = NO_FOLDER

/* With `create`, missing directories along `path` are made, durably. */
tnio_status folder_open(const char *path, bool create, folder *out, tnio_error **err);
tnio_status folder_enter(const folder *self, const char *name, bool create, folder *out,
                         tnio_error **err);
void folder_close(folder *self);
/* An error from errno, about the entry `name`. */
tnio_status folder_fail(const folder *self, const char *name, const char *action, tnio_error **err);
/* False only if it is certain that there is no such entry. */
bool folder_has(const folder *self, const char *name);
/* Sorted names. */
tnio_status folder_list(const folder *self, tnio_value **out, tnio_error **err);
/* Appends the relative path of everything but directories at or below `name`, sorted, to the list
 * `out`. NULL names the folder itself. */
tnio_status folder_walk(const folder *self, const char *name, tnio_value *out, tnio_error **err);

/* Opens a regular file by a relative path. No link is followed, so it lies inside the folder. */
tnio_status folder_open_file(const folder *self, const char *path, int *fd, int64_t *size,
                             tnio_error **err);
/* Appends such a file's bytes. One of more than `limit` is refused. */
tnio_status folder_read(const folder *self, const char *path, int64_t limit, buffer *out,
                        tnio_error **err);

/* Whether it is the name of a temporary. */
bool is_leftover(const char *name);

/* From now on `guard` is checked before each change, and folder_follow works. */
tnio_status folder_guard(folder *self, const struct writer *guard, tnio_error **err);
/* Makes a relative path absolute. */
void folder_anchor(folder *self);
/* The same, if the working directory has changed. */
void folder_follow(folder *self);
/* Writes go by path, so a writer first checks that the path still leads to its own directory. */
tnio_status folder_check_in_place(const folder *self, tnio_error **err);
