/* A file driver that makes libhdf5 read a tnio_input or write a descriptor.
 *
 * It takes no locks, and libhdf5 never takes one of its files for one that the host has open. And
 * it hides a failed write: libhdf5 cannot close a file after one, and would then crash at exit. */
#pragma once

#include <hdf5.h>

#include "support/support.h"

/* Must outlive the file that is opened on it. */
typedef struct h5_backing {
    tnio_input *input; /* borrowed; NULL when writing */
    int fd;            /* borrowed */
    int64_t size;
    tnio_error *failure; /* of the first read or write that failed */
    buffer unwritten;    /* metadata from after a failed write, which libhdf5 may read again */
    /* libhdf5 flushes every open file at exit, in a forked child too. Only this process writes. */
    pid_t writer;
    struct page *pages; /* recently read from the input, or one that gathers writes */
} h5_backing;

/* Makes an access list use the driver. Needs a session. */
herr_t h5_driver_select(hid_t access, h5_backing *backing);
/* Changes when the host shuts libhdf5 down, which closes every id. Needs a session. */
int64_t h5_driver_generation(void);
/* Reads a range that the input has. Small ones come from the pages. Needs a session. */
tnio_status h5_backing_read(h5_backing *self, int64_t offset, int64_t size, char *data,
                            tnio_error **err);
/* From now on, neighbouring writes are joined with what lies between them. So no one else may write
 * the file until libhdf5 has closed it. */
void h5_backing_gather(h5_backing *self);
void h5_backing_clear(h5_backing *self);
