/* One file that every rank has open. After the collective open, each rank uses it on its own, so
 * that one rank's failure cannot leave the others waiting inside MPI. Errors name no path. */
#pragma once

#include "modules/mpi/team.h"

typedef struct shared_file {
    int fd;
    MPI_File handle;
} shared_file;

#define NO_FILE ((shared_file){-1, MPI_FILE_NULL})
#define SCOPED_FILE(name) __attribute__((cleanup(file_discard))) shared_file name = NO_FILE

/* Collective. Opens the existing regular file at the leader's `path`. */
tnio_status file_open(const team *crew, const char *path, bool for_writing, shared_file *out,
                      tnio_error **err);
tnio_status file_read(const shared_file *self, int64_t offset, void *data, int64_t size,
                      tnio_error **err);
/* `size` is at most MOST_AT_ONCE. */
tnio_status file_write(const shared_file *self, int64_t offset, const void *data, int64_t size,
                       tnio_error **err);
/* Closes a file that was written. */
tnio_status file_finish(shared_file *self, bool sync, tnio_error **err);
void file_discard(shared_file *self);
