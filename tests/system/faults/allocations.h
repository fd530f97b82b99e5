/* Makes allocations fail. A program that links this replaces the allocator for all its libraries.
 * libfyaml, libhdf5 and Arrow are spared, as they do not survive it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Lets `skipped` allocations pass, and fails the next one, or with `lasts` all from there. */
void fail_allocation(int64_t skipped, bool lasts);
/* Ends that, and tells whether any failed. */
bool stop_failing_allocations(void);
/* From now on each mmap of a file fails with this errno, unless it is 0. Returns how many were
 * refused since the last call. */
int64_t refuse_file_mappings(int number);
