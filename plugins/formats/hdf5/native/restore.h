#ifndef TNIO_HDF5_NATIVE_RESTORE_H
#define TNIO_HDF5_NATIVE_RESTORE_H

#include "plugins/formats/hdf5/native/numbers.h"

/* Reads the documents of one file. */
typedef struct restorer {
    h5_file *file; /* borrowed */
    store *numbers;
    int64_t bytes_left; /* that the file could still hold; hard links can claim any byte twice */
} restorer;

tnio_status restorer_init(restorer *self, h5_file *file, tnio_error **err);
void restorer_clear(restorer *self);
/* The document in the marked group at `path`. Needs a session. */
tnio_status restorer_read(restorer *self, hid_t group, const char *path, tnio_document **out,
                          tnio_error **err);

#endif
