/* Reads the documents of the format `hdf5`. */
#pragma once

#include "plugins/formats/hdf5/native/layout.h"

/* ---- source.c and numbers.c: readers that verify a tensor's numbers -------------------------- */

/* What the tensors of one file share. Reference counted, and safe from many threads. */
typedef struct store store;

/* NULL without memory. `file` is NULL where a helper process has located the numbers. */
store *store_new(h5_file *file, tnio_input *input);
/* Accepts NULL. */
void store_release(store *self);

typedef struct stored_tensor {
    const char *path; /* of the group, from the root of the file */
    bool packed;
    bool checks_now; /* its datasets, and not at its first use */
    uint64_t seed;
} stored_tensor;

/* Gives the tensor a reader that retains the store. */
tnio_status store_attach(store *self, const stored_tensor *stored, tnio_tensor *tensor,
                         tnio_error **err);
/* For tnio_format.attach. */
tnio_status native_attach(tnio_input *input, const tnio_value *location, tnio_tensor *tensor,
                          tnio_error **err);

/* ---- restore.c ------------------------------------------------------------------------------- */

/* Reads the documents of one file. */
typedef struct restorer {
    h5_file *file; /* borrowed */
    store *numbers;
    int64_t bytes_left; /* that the file could still hold; hard links can claim any byte twice */
    int64_t unchecked_left; /* bytes of tensors that may be checked at their first use */
} restorer;

/* The document in the marked group at `path`. Needs a session. */
tnio_status restorer_read(restorer *self, hid_t group, const char *path, tnio_document **out,
                          tnio_error **err);
