/* The native format `cbor` (docs/formats/cbor.md). */
#pragma once

#include <tnio/format.h>

extern const tnio_format stream_format;

tnio_status stream_open(tnio_job *job, tnio_input *input, tnio_document *document,
                        tnio_error **err);
tnio_status stream_save(tnio_job *job, const tnio_document *document, tnio_output *output,
                        tnio_error **err);
tnio_status stream_save_share(tnio_job *job, const tnio_document *document, const tnio_share *share,
                              int64_t *size, tnio_error **err);
