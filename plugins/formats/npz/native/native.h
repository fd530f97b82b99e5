/* The names of the members of an `npz` file (docs/formats/npz.md), and the reader of archives that
 * have none of them. */
#pragma once

#include "plugins/formats/npz/zip/reader.h"

#define NATIVE_HEADER "tnio.json.npy"
/* Each of these follows "t" and the number of a tensor. */
#define NATIVE_BLOCK "/b"
#define NATIVE_PACKED "/packed.npy"

/* Adds each array of an archive that has no header as a dense tensor. */
tnio_status plain_open(tnio_job *job, zip_reader *zip, tnio_document *document, tnio_error **err);
