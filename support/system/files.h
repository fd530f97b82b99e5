/* The system's calls on paths and directories. An error gives the cause, and leaves the path to the
 * caller. A path that a call gives out is the caller's to free. */
#pragma once

#include <sys/stat.h>

#include "support/system/descriptors.h"

/* In the name of every temporary: ".NAME.tnio-tmp-XXXXXXXX". */
#define TEMPORARY_MARK ".tnio-tmp-"

tnio_status join_path(const char *directory, const char *name, char **out, tnio_error **err);
/* It resolves no links, so it also works for what does not exist. */
tnio_status absolute_path(const char *path, char **out, tnio_error **err);
/* Of an absolute path: up to and with its last slash. */
int directory_length(const char *absolute);

/* TMPDIR, or its default. */
const char *scratch_directory(void);
/* Creates a private file there, which the caller removes. */
tnio_status create_scratch_file(int *fd, char **path, tnio_error **err);

bool is_same_file(const struct stat *a, const struct stat *b);
/* Whether `fd` has that file open. */
bool is_open_as(int fd, const struct stat *other);
/* The same file, with no sign of a write in between. */
bool is_unchanged(const struct stat *a, const struct stat *b);

/* Sorted names, without "." and "..". One that is not UTF-8 is given in printable form. */
tnio_status list_directory(const char *path, tnio_value **out, tnio_error **err);
/* Adds up `measure` of the files at or below `path`, as far as they can be found. NULL measures
 * their size. */
int64_t measure_tree(const char *path, int64_t (*measure)(const char *file, int64_t size));
/* A file or a whole directory, without following links. What cannot be removed stays. */
void remove_tree(const char *path);

static inline int64_t tree_size(const char *path) {
    return measure_tree(path, NULL);
}
