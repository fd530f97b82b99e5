/* Readers that verify the numbers of a document's tensors. */
#ifndef TNIO_HDF5_NATIVE_NUMBERS_H
#define TNIO_HDF5_NATIVE_NUMBERS_H

#include "plugins/formats/hdf5/native/layout.h"

/* What the tensors of one file share. Reference counted, and safe from many threads. */
typedef struct store store;

tnio_status store_new(h5_file *file, store **out, tnio_error **err);
/* Accepts NULL. */
void store_release(store *self);

typedef struct stored_tensor {
    hid_t group;
    const char *path; /* of the group, from the root of the file */
    bool packed;
    int64_t num_blocks;
    uint64_t seed;
} stored_tensor;

/* Reads the checksums, and gives the tensor a reader that retains the store. Needs a session. */
tnio_status store_attach(store *self, const stored_tensor *stored, tnio_tensor *tensor,
                         tnio_error **err);
/* For tnio_format.attach. */
tnio_status native_attach(tnio_input *input, const tnio_value *location, tnio_tensor *tensor,
                          tnio_error **err);

#endif
