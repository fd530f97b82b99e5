/* Creating the groups and datasets of a document, with nothing that varies between two saves. */
#ifndef TNIO_HDF5_NATIVE_WRITER_H
#define TNIO_HDF5_NATIVE_WRITER_H

#include "plugins/formats/hdf5/native/layout.h"

typedef struct writer {
    tnio_job *job;
    h5_file *file;
    int fd; /* borrowed */
    bool packed, compress;
    bool is_final; /* else the core copies the file, and counts those bytes as progress */
    hid_t home;    /* the document's group */
    hid_t group_creation, link_creation;
} writer;

/* Starts the file and marks the document's group, as the job's options say. writer_clear releases
 * `self` whether or not this succeeds. */
tnio_status writer_begin(writer *self, tnio_job *job, tnio_output *output, tnio_error **err);
tnio_status writer_finish(writer *self, tnio_error **err);
void writer_clear(writer *self);
/* Reports progress and a failed write. Call it outside a session, as it calls the host. */
tnio_status writer_advance(const writer *self, int64_t size, tnio_error **err);
/* Closes an id in a session of its own. */
void writer_close(hid_t *id);

/* The rest needs a session. */

/* Opens a path below the document's group, creating what is missing of it. */
tnio_status writer_group(const writer *self, const char *path, hid_t *out, tnio_error **err);
/* Its space is allocated at once, unless it is compressed. */
tnio_status writer_dataset(const writer *self, hid_t parent, const char *name, hid_t type,
                           const h5_array *array, hid_t *out, tnio_error **err);
/* A vector or matrix of 64-bit integers in host order, stored as `type`. */
tnio_status writer_integers(const writer *self, hid_t parent, const table_part *part, hid_t type,
                            tnio_error **err);
tnio_status writer_attribute(const writer *self, hid_t object, const char *name, hid_t type,
                             const void *data, tnio_error **err);

/* The bytes in a chunk of a compressed dataset, at most. */
enum { COMPRESSED_CHUNK_SIZE = 1 << 18 };

#endif
