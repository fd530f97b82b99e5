/* The results that a user saved beside the objects of a file, as a tree (docs/formats/trees.md). */
#pragma once

#include "plugins/formats/hdf5/common/survey.h"
#include "support/types.h"

/* How a library spells values that HDF5 lacks, such as lists. */
typedef struct h5_encoding {
    /* Attributes that are its bookkeeping, and left out silently. Ends with NULL. */
    const char *const *ignored;
    /* Fills `info` with what a group or dataset stands for, or fails if that is not data. If it
     * gives the value as well, it sets `*is_read`. A group with a "length" is read as a list. */
    tnio_status (*describe)(const h5_file *file, hid_t node, tnio_value *info, tnio_value *value,
                            bool *is_read, tnio_error **err);
} h5_encoding;

/* The status of what is no data at all, such as a Python object. Its note needs no cause. */
#define H5_NOT_DATA TNIO_ERR_MISMATCH

static inline tnio_status h5_refuse_value(tnio_error **err) {
    return FAIL(err, H5_NOT_DATA, "it is not plain data");
}

/* Adds what is no object yet to the document: a group as a map, a small dataset as its value and a
 * large one as a tensor that is read later. A group's attribute gets the key "@name", and a
 * dataset's "dataset@name". `encoding` may be NULL. What cannot be read shares one note. Needs no
 * session. */
tnio_status h5_read_results(tnio_job *job, h5_file *file, const h5_encoding *encoding,
                            tnio_document *document, tnio_error **err);
/* The same for a file of no library's. Every group is entered, and every dataset of numbers is a
 * tensor. */
tnio_status h5_read_plain(tnio_job *job, h5_file *file, tnio_document *document, tnio_error **err);

/* The same for the members of `group` that the list `names` has, with every array and object as a
 * value. `*budget` is the bytes that they may take, and is reduced. What cannot be read is left
 * out, and clears `*is_whole`. Needs a session. */
tnio_status h5_read_members(h5_file *file, const h5_encoding *encoding, hid_t group,
                            const buffer *names, int64_t *budget, tnio_value *values,
                            tnio_value *types, bool *is_whole, tnio_error **err);
