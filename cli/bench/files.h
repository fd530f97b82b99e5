/* What a benchmark does to a contender's files between steps. */
#ifndef TNIO_CLI_BENCH_FILES_H
#define TNIO_CLI_BENCH_FILES_H

#include <stdbool.h>
#include <tnio/tnio.h>

/* Free `*out`. */
tnio_status join_path(const char *directory, const char *name, char **out, tnio_error **err);
void remove_tree(const char *path);
/* Makes `path` an empty directory, and waits until the file system has nothing left to write. */
tnio_status renew_directory(const char *path, tnio_error **err);
int64_t tree_size(const char *path);
/* Drops the files below `path` from the page cache. False if most of their bytes stay there. */
bool evict_tree(const char *path);
/* Reads a byte of every page. */
void touch_pages(const void *data, int64_t size);

#endif
