/* Reads and maps the numbers of an open `cbor` file, verifying the chunks that they lie in. */
#pragma once

#include "plugins/formats/cbor/native/layout.h"

/* Gives each tensor of `document` a reader for its extent. The readers retain `input`, take the
 * extents out of `plan`, and are safe from many threads. */
tnio_status chunks_attach(tnio_document *document, tnio_input *input, layout *plan,
                          tnio_error **err);
