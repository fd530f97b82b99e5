/* The plain data that a user saved beside the objects of a file, such as an energy. */
#ifndef TNIO_HDF5_RESULTS_H
#define TNIO_HDF5_RESULTS_H

#include "plugins/formats/hdf5/survey.h"

/* Copies what no format claims into the document's attributes: a group as a map, a dataset as its
 * value, a group's attribute as "@name" and a dataset's as "dataset@name". Attributes named in
 * `ignored` (which ends with NULL, or is NULL) are a library's bookkeeping, and left out silently.
 * Whatever is too large, too deep or unreadable shares one note. Needs no session. */
tnio_status h5_read_results(tnio_job *job, const h5_file *file, const char *const *ignored,
                            tnio_document *document, tnio_error **err);

#endif
