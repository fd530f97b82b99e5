/* The plain data that a user saved beside the objects of a file, such as an energy. */
#pragma once

#include "plugins/formats/hdf5/common/survey.h"

/* How a library spells values that HDF5 lacks, such as lists. */
typedef struct h5_encoding {
    /* Attributes that are its bookkeeping, and left out silently. Ends with NULL. */
    const char *const *ignored;
    /* Rewrites the value just read from a group or dataset, or fails if that is not plain data. */
    tnio_status (*decode)(const h5_file *file, hid_t node, tnio_value *value, tnio_error **err);
} h5_encoding;

static inline tnio_status h5_refuse_value(tnio_error **err) {
    return FAIL(err, TNIO_ERR_UNSUPPORTED, "it is not small, plain data");
}

/* Copies what no format claims into the document's attributes: a group as a map, a dataset as its
 * value, a group's attribute as "@name" and a dataset's as "dataset@name". `encoding` may be NULL.
 * Whatever is too large, too deep or unreadable shares one note. Needs no session. */
tnio_status h5_read_results(tnio_job *job, const h5_file *file, const h5_encoding *encoding,
                            tnio_document *document, tnio_error **err);
