/* Creating the groups and datasets of a document, with nothing that varies between two saves. */
#ifndef TNIO_HDF5_NATIVE_WRITER_H
#define TNIO_HDF5_NATIVE_WRITER_H

#include "plugins/formats/hdf5/common/write.h"
#include "plugins/formats/hdf5/native/layout.h"

typedef struct writer {
    h5_writer h5;
    bool packed;
    hid_t home; /* the document's group */
} writer;

/* Starts the file and marks the document's group, as the job's options say. writer_clear releases
 * `self` whether or not this succeeds. */
tnio_status writer_begin(writer *self, tnio_job *job, tnio_output *output, tnio_error **err);
tnio_status writer_finish(writer *self, tnio_error **err);
void writer_clear(writer *self);

/* The rest needs a session. */

/* Opens a path below the document's group, creating what is missing of it. */
tnio_status writer_group(const writer *self, const char *path, hid_t *out, tnio_error **err);
/* A vector or matrix of 64-bit integers in host order, stored as `type`. */
tnio_status writer_integers(const writer *self, hid_t parent, const table_part *part, hid_t type,
                            tnio_error **err);

#endif
