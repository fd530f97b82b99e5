#include "plugins/formats/hdf5/survey.h"

extern const h5_dialect tenpy_dialect;

static tnio_status claims(const h5_file *file, hid_t group, int32_t *claim, tnio_error **err) {
    (void)file, (void)group, (void)err;
    *claim = H5_UNCLAIMED;
    return TNIO_OK;
}

static int32_t probe(tnio_job *job, tnio_input *input) {
    return h5_probe(job, input, &tenpy_dialect);
}

static tnio_status open_file(tnio_job *job, tnio_input *input, tnio_document *document,
                             tnio_error **err) {
    SCOPED_FILE(file);
    TRY(h5_file_open(tnio_job_context(job), input, &file, err));
    return h5_read_objects(job, file, &tenpy_dialect, NULL, document, err);
}

const tnio_format tenpy_format = {.struct_size = sizeof(tnio_format),
                                  .interface = TNIO_FORMAT_INTERFACE,
                                  .id = "tenpy",
                                  .signatures = h5_signatures,
                                  .probe = probe,
                                  .open = open_file};

const h5_dialect tenpy_dialect = {&tenpy_format, claims};
