/* Manifest entries: a file bound to its length and its checksums. */
#pragma once

#include "modules/run/binding.h"

/* What has been verified. */
typedef struct tally {
    int64_t files, bytes;
} tally;

/* Appends the entry of content that is in memory to the list `entries`. */
tnio_status entry_add(tnio_value *entries, const char *path, const buffer *content,
                      tnio_error **err);
/* Binds an entry to one or more ranges that cover its file in order. */
tnio_status entry_set_ranges(tnio_value *entry, const tnio_run_range *ranges, int64_t count,
                             tnio_error **err);
/* The ranges of a file that has `size` bytes, which must be the entry's length. Free `*out`. */
tnio_status entry_get_ranges(const tnio_value *entry, int64_t size, tnio_run_range **out,
                             int64_t *count, tnio_error **err);
/* Checks one file. An entry without "bytes" binds the checksum alone. */
tnio_status entry_verify(tnio_job *job, const folder *place, const tnio_value *entry, tally *count,
                         tnio_error **err);
/* Checks a file that has one checksum, and appends the very bytes that were checked to `out`. */
tnio_status entry_read(tnio_job *job, const folder *place, const tnio_value *entry, buffer *out,
                       tally *count, tnio_error **err);
/* A map from each entry's path to its checksum, or to null if it has ranges. */
tnio_status index_entries(const tnio_value *entries, tnio_value **out, tnio_error **err);

/* Syncs and binds every file of a folder, in its MANIFEST_FILE. `known` may be NULL, or the
 * entries of files that are hashed and synced already. */
tnio_status manifest_write(tnio_job *job, const folder *place, const binding *config,
                           const tnio_value *known, tnio_error **err);
/* The files at or below `name` (NULL: all) that the manifest does not bind, as a list. */
tnio_status manifest_find_unbound(const folder *place, const char *name, const tnio_value *manifest,
                                  tnio_value **out, tnio_error **err);
