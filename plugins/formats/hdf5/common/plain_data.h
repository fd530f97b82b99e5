/* Writes the results beside a document's objects as the plain HDF5 data that results.h reads them
 * from. Call these outside a session. */
#pragma once

#include "plugins/formats/hdf5/common/write.h"

/* The groups above `path` that are not there yet. */
tnio_status h5_create_parents(const h5_writer *writer, const char *path, tnio_error **err);
/* The document's attributes, arrays and second names, once its other objects are written. What has
 * no such form is noted. */
tnio_status h5_write_plain_data(const h5_writer *writer, const tnio_document *document,
                                tnio_error **err);
