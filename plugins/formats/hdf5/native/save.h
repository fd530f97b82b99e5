#ifndef TNIO_HDF5_NATIVE_SAVE_H
#define TNIO_HDF5_NATIVE_SAVE_H

#include <tnio/format.h>

/* The `save` of the format `hdf5`. */
tnio_status native_save(tnio_job *job, const tnio_document *document, tnio_output *output,
                        tnio_error **err);

#endif
