/* A user's plain datasets, as tensors or as values with their types (docs/formats/trees.md). Needs
 * a session, unless it says otherwise. */
#pragma once

#include "plugins/formats/hdf5/common/write.h"

/* A dense tensor that reads an inspected dataset of numbers when it is asked to. */
tnio_status h5_open_array(h5_file *file, hid_t dataset, const h5_array *array, tnio_tensor **out,
                          tnio_error **err);
/* Adds to `info` what the value that was read from the dataset does not show. */
tnio_status h5_describe_value(hid_t dataset, const h5_array *array, tnio_value *info,
                              tnio_error **err);

/* Whether a dataset can hold the tensor of tnio_document_is_array. */
bool h5_holds_array(const tnio_tensor *tensor);
/* Writes such a tensor at a path from the root. Call it outside a session, as it reads numbers. */
tnio_status h5_save_array(const h5_writer *writer, const char *path, const tnio_tensor *tensor,
                          tnio_error **err);
