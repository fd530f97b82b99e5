/* The scratch files of benchmarks and checks. */
#pragma once

#include "support/support.h"
#include "support/system/files.h"

#define SCRATCH_PREFIX "tnio-scratch-"

/* A private directory, and a path in it that the caller may create and remove at will. */
typedef struct scratch {
    char *root, *files;
} scratch;

/* From here on an interrupt is deferred, so that the directory is always removed. */
tnio_status scratch_create(scratch *self, const char *parent, tnio_error **err);
void scratch_remove(scratch *self);
#define SCOPED_SCRATCH(name) __attribute__((cleanup(scratch_remove))) scratch name = {0}

/* Fills the empty `out`. */
tnio_status read_file(const char *path, buffer *out, tnio_error **err);
tnio_status write_file(const char *path, const void *data, int64_t size, tnio_error **err);
/* Leaves an empty directory. */
tnio_status renew_directory(const char *path, tnio_error **err);
void sync_file_system(const char *directory);
/* Drops the files below `path` from the page cache. False if most of their bytes stay there. */
bool evict_tree(const char *path);
/* Reads a byte of every page. */
void touch_pages(const void *data, int64_t size);
