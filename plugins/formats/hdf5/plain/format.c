/* Any other HDF5 file, as dense tensors (docs/guides/plain-arrays.md). */
#include "plugins/formats/hdf5/common/extents.h"
#include "plugins/formats/hdf5/common/results.h"

static int32_t probe(tnio_job *job, tnio_input *input) {
    (void)job, (void)input;
    return TNIO_PROBE_FALLBACK;
}

static tnio_status open_file(tnio_job *job, tnio_input *input, tnio_document *document,
                             tnio_error **err) {
    SCOPED_FILE(file);
    TRY(h5_job_file(job, input, &file, err));
    TRY(h5_read_plain(job, file, document, err));
    return h5_file_check(file, err);
}

static const tnio_capabilities capabilities = {
    .struct_size = sizeof capabilities,
    .holds = TNIO_HOLDS_TENSORS | TNIO_HOLDS_MANY_OBJECTS | TNIO_HOLDS_PATHS,
    .needs = TNIO_NEEDS_DENSE,
};

const tnio_format h5plain_format = {
    .struct_size = sizeof(tnio_format),
    .flags = TNIO_FORMAT_MAY_CRASH,
    .interface = TNIO_FORMAT_INTERFACE,
    .id = "h5plain",
    .summary = "the datasets of any HDF5 file, read as dense tensors",
    .signatures = h5_signatures,
    .capabilities = &capabilities,
    .probe = probe,
    .open = open_file,
    .attach = h5_attach_extents,
};
