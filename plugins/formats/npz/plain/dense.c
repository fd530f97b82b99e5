/* The `dense` export: one plain NumPy array per tensor (docs/format-dense.md). */
#include <stdio.h>

#include "plugins/formats/npz/formats.h"
#include "plugins/formats/npz/npy/header.h"
#include "plugins/formats/npz/zip/writer.h"
#include "support/checked.h"
#include "support/fail.h"
#include "support/scoped.h"

enum { NUMPY_1_MAX_RANK = 32, NUMPY_MAX_RANK = 64 };

typedef struct array {
    const tnio_tensor *tensor;
    tnio_tensor *fetched; /* the same, in memory, once its numbers have been asked for */
    buffer header;
} array;

static void array_clear(array *self) {
    tnio_tensor_free(self->fetched);
    buffer_clear(&self->header);
}

static tnio_status stream_array(void *source, tnio_consume_fn consume, void *user,
                                tnio_error **err) {
    array *self = source;
    if (!self->fetched) {
        TRY(tnio_tensor_fetch(self->tensor, &self->fetched, err));
    }
    const void *header = self->header.data;
    TRY(consume(user, 1, &header, &self->header.size, err));
    return tnio_tensor_stream(self->fetched, consume, user, err);
}

static tnio_status write_header(const tnio_tensor *tensor, buffer *out, tnio_error **err) {
    TRY(tnio_tensor_check_plugins(tensor, err));
    int64_t shape[NUMPY_MAX_RANK];
    npy_header header = {.code = tnio_tensor_scalar_type(tensor)->alias,
                         .order = tnio_tensor_order(tensor),
                         .rank = tnio_tensor_rank(tensor),
                         .shape = shape};
    if (!header.code) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "NumPy has no type for the scalar %s; choose another with -o scalar=TYPE",
                    tnio_tensor_scalar(tensor));
    }
    if (header.rank > NUMPY_MAX_RANK) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "the tensor has %" PRId64 " legs, and NumPy allows %d axes", header.rank,
                    NUMPY_MAX_RANK);
    }
    for (int64_t axis = 0; axis < header.rank; axis++) {
        shape[axis] = tnio_leg_dim(tnio_tensor_leg(tensor, axis));
    }
    return npy_write_header(&header, out, err);
}

static tnio_status add_array(zip_writer *zip, const char *name, const tnio_tensor *tensor,
                             tnio_error **err) {
    __attribute__((cleanup(array_clear))) array member = {.tensor = tensor};
    TRY(write_header(tensor, &member.header, err));
    int64_t size = 0;
    if (!checked_add(member.header.size, tnio_tensor_size(tensor), &size)) {
        return FAIL(err, TNIO_ERR_OVERFLOW, "the size of member %s overflows 64 bits", name);
    }
    return zip_add(zip, name, size, stream_array, &member, err);
}

static tnio_status add_arrays(const void *document, zip_writer *zip, tnio_error **err) {
    if (tnio_document_kind(document, 0) == TNIO_TENSOR) {
        return add_array(zip, "tensor.npy", tnio_document_tensor_at(document, 0), err);
    }
    const tnio_chain *chain = tnio_document_chain_at(document, 0);
    for (int64_t site = 0; site < tnio_chain_num_sites(chain); site++) {
        char name[32];
        (void)snprintf(name, sizeof name, "site_%" PRId64 ".npy", site);
        TRY(add_array(zip, name, tnio_chain_site(chain, site), err));
    }
    return TNIO_OK;
}

static tnio_status save(tnio_job *job, const tnio_document *document, tnio_output *output,
                        tnio_error **err) {
    bool compress = strcmp(tnio_job_option(job, "compress"), "true") == 0;
    TRY(zip_write(output, compress, add_arrays, document, err));
    if (tnio_tensor_rank(tnio_document_tensor_at(document, 0)) > NUMPY_1_MAX_RANK) {
        tnio_job_advise(job, "an array with more than 32 axes needs NumPy 2");
    }
    return TNIO_OK;
}

const tnio_option npz_compress_option = {
    .struct_size = sizeof npz_compress_option,
    .when = TNIO_ON_SAVE,
    .name = "compress",
    .values = "bool",
    .default_value = "false",
    .help = "deflate the arrays, as numpy.savez_compressed does",
};

static const tnio_capabilities capabilities = {
    .struct_size = sizeof capabilities,
    .holds = TNIO_HOLDS_TENSORS | TNIO_HOLDS_MPS | TNIO_HOLDS_MPO | TNIO_HOLDS_INFINITE,
    .needs = TNIO_NEEDS_DENSE | TNIO_NEEDS_ROW_MAJOR | TNIO_NEEDS_ONE_SCALAR |
             TNIO_NEEDS_SITE_AXES | TNIO_NEEDS_NO_WEIGHTS | TNIO_NEEDS_NO_PREFACTOR |
             TNIO_NEEDS_CLOSED_MPO,
};

const tnio_format dense_format = {
    .struct_size = sizeof dense_format,
    .flags = TNIO_FORMAT_WRITES_IN_ORDER,
    .interface = TNIO_FORMAT_INTERFACE,
    .id = "dense",
    .alias = ".npz", /* which selects npz, as that comes first */
    .summary = "plain NumPy arrays in an npz file, for export",
    .options = (const tnio_option *const[]){&npz_compress_option, NULL},
    .capabilities = &capabilities,
    .save = save,
};
