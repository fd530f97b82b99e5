/* The scratch files of benchmarks and checks. */
#ifndef TNIO_CLI_FILES_H
#define TNIO_CLI_FILES_H

#include <stdbool.h>

#include "support/system/files.h"

/* Free `*out`. */
tnio_status join_path(const char *directory, const char *name, char **out, tnio_error **err);
/* From here on an interrupt is deferred, so that the caller can remove it. Free `*out`. */
tnio_status make_scratch_directory(const char *parent, char **out, tnio_error **err);
/* Leaves an empty directory. */
tnio_status renew_directory(const char *path, tnio_error **err);
void sync_file_system(const char *directory);
int64_t tree_size(const char *path);
/* Drops the files below `path` from the page cache. False if most of their bytes stay there. */
bool evict_tree(const char *path);
/* Reads a byte of every page. */
void touch_pages(const void *data, int64_t size);

#endif
