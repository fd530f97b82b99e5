/* Writes a document of the format `hdf5`, with nothing that varies between two saves. */
#pragma once

#include "plugins/formats/hdf5/common/write.h"
#include "plugins/formats/hdf5/native/layout.h"

/* ---- members.c: what the file that a save replaces holds ------------------------------------- */

/* TNIO_ERR_BUSY if libhdf5 has the file open for writing. Unlike a lock, its mark in the file shows
 * on every node, and with HDF5_USE_FILE_LOCKING=FALSE. */
tnio_status native_check_closed(tnio_input *input, tnio_error **err);
/* For tnio_format.list_members: paths, and attributes as "path@name". An object of any dialect is
 * one member, and whatever a user has added to its group another. */
tnio_status native_list_members(tnio_job *job, tnio_input *input, tnio_value *names,
                                tnio_error **err);
/* Refuses if a user has added something among this document's objects. Needs a session. */
tnio_status native_check_no_additions(const h5_file *file, hid_t document, tnio_error **err);

/* ---- save.c ---------------------------------------------------------------------------------- */

/* The `save` of the format `hdf5`. */
tnio_status native_save(tnio_job *job, const tnio_document *document, tnio_output *output,
                        tnio_error **err);

/* ---- writer.c: the file and its groups ------------------------------------------------------- */

typedef struct writer {
    h5_writer h5;
    bool packed;
    bool has_many_nodes;
    hid_t home; /* the document's group */
} writer;

/* Starts the file and marks the document's group, as the job's options say. writer_clear releases
 * `self` whether or not this succeeds. */
tnio_status writer_begin(writer *self, tnio_job *job, tnio_output *output, bool has_many_nodes,
                         tnio_error **err);
tnio_status writer_finish(writer *self, tnio_error **err);
void writer_clear(writer *self);

/* Opens a path below the document's group, creating what is missing of it. Needs a session. */
tnio_status writer_group(const writer *self, const char *path, hid_t *out, tnio_error **err);
/* Stores the part's 64-bit integers as `type`. Needs a session. */
tnio_status writer_integers(const writer *self, hid_t parent, const table_part *part, hid_t type,
                            tnio_error **err);
/* Those of the tensor in `group`, each a uint64_t. */
tnio_status writer_checksums(const writer *self, hid_t group, const buffer *values,
                             tnio_error **err);

/* ---- compress.c ------------------------------------------------------------------------------ */

/* A tensor whose packed numbers are compressed. All of it is borrowed until the tasks end. */
typedef struct compressed_vector {
    const tnio_tensor *tensor;
    uint64_t seed;
    /* Creates its group and its empty vector, which stay open even after a failure. */
    tnio_status (*create)(void *user, int64_t index, hid_t *group, hid_t *dataset,
                          tnio_error **err);
    void *user;
    int64_t index;
} compressed_vector;

/* Adds the tasks that write it, with its checksums. Call it outside a session. */
tnio_status add_compressed(tnio_tasks *tasks, const writer *out, compressed_vector vector,
                           tnio_error **err);
