/* Numbers that lie in the file as they are, so that they are read without libhdf5. */
#pragma once

#include "plugins/formats/hdf5/common/file.h"

/* A location (see tnio_reader.locate) is a list of offsets and sizes in turn, whose bytes make up
 * the packed bytes. This adds the next. */
tnio_status h5_add_extent(tnio_value *location, int64_t offset, int64_t size, tnio_error **err);
/* A format's `attach` for such a location. The reader retains the input. */
tnio_status h5_attach_extents(tnio_input *input, const tnio_value *location, tnio_tensor *tensor,
                              tnio_error **err);
