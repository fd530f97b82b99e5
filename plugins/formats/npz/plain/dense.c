/* The `dense` export: one plain NumPy array per tensor (docs/formats/dense.md). */
#include "plugins/formats/npz/formats.h"
#include "plugins/formats/npz/npy/arrays.h"
#include "plugins/formats/npz/plain/bases.h"

static tnio_status add_array(zip_writer *zip, const char *name, const char *comment,
                             const tnio_tensor *tensor, tnio_error **err) {
    TRY(tnio_tensor_check_plugins(tensor, err));
    if (!tnio_tensor_scalar_type(tensor)->alias) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "NumPy has no type for the scalar %s; choose another with -o scalar=TYPE",
                    tnio_tensor_scalar(tensor));
    }
    int64_t rank = tnio_tensor_rank(tensor);
    if (rank > NUMPY_MAX_RANK) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "the tensor has %" PRId64 " legs, and NumPy allows %d axes", rank,
                    NUMPY_MAX_RANK);
    }
    int64_t shape[NUMPY_MAX_RANK];
    for (int64_t axis = 0; axis < rank; axis++) {
        shape[axis] = tnio_leg_dim(tnio_tensor_leg(tensor, axis));
    }
    return array_add_whole(zip, name, comment, tensor, tnio_tensor_order(tensor), rank, shape, err);
}

static tnio_status add_integers(zip_writer *zip, const char *name, int64_t rank,
                                const int64_t *shape, const int64_t *values, tnio_error **err) {
    SCOPED_BUFFER(member);
    TRY(npy_write_header(&(npy_header){"i8", TNIO_ROW_MAJOR, rank, shape}, &member, err));
    for (int64_t i = 0; i < shape[0] * (rank > 1 ? shape[1] : 1); i++) {
        unsigned char bytes[sizeof *values];
        store_le(bytes, (uint64_t)values[i], sizeof bytes);
        buffer_append(&member, bytes, sizeof bytes);
    }
    TRY_MEMORY(!member.failed, err);
    return zip_add(zip, name, (zip_content){.prefix = member.data, .prefix_size = member.size},
                   err);
}

static tnio_status add_network(zip_writer *zip, const tnio_network *network, tnio_error **err) {
    SCOPED_BUFFER(name);
    for (int64_t i = 0; i < tnio_network_num_nodes(network); i++) {
        const tnio_tensor *node = tnio_network_node(network, i);
        int64_t shape[2] = {tnio_tensor_rank(node), tnio_network_num_translations(network)};
        TRY_MEMORY(array_name(&name, "node_", i), err);
        SCOPED_BUFFER(comment);
        TRY(describe_bases(node, &comment, err));
        TRY(add_array(zip, name.data, comment.size ? buffer_text(&comment) : NULL, node, err));
        TRY_MEMORY(array_name(&name, "edges_", i), err);
        TRY(add_integers(zip, name.data, 1, shape, tnio_network_node_edges(network, i), err));
        if (shape[1] > 0) {
            TRY_MEMORY(array_name(&name, "offsets_", i), err);
            TRY(add_integers(zip, name.data, 2, shape, tnio_network_node_offsets(network, i), err));
        }
    }
    return add_integers(zip, "outputs.npy", 1, (int64_t[]){tnio_network_num_outputs(network), 0},
                        tnio_network_outputs(network), err);
}

static tnio_status add_arrays(const void *document, zip_writer *zip, tnio_error **err) {
    if (tnio_document_kind(document, 0) == TNIO_TENSOR) {
        return add_array(zip, "tensor.npy", NULL, tnio_document_tensor_at(document, 0), err);
    }
    if (tnio_document_kind(document, 0) == TNIO_NETWORK) {
        return add_network(zip, tnio_document_network_at(document, 0), err);
    }
    const tnio_chain *chain = tnio_document_chain_at(document, 0);
    for (int64_t site = 0; site < tnio_chain_num_sites(chain); site++) {
        char name[32];
        (void)snprintf(name, sizeof name, "site_%" PRId64 ".npy", site);
        SCOPED_BUFFER(comment);
        TRY(describe_bases(tnio_chain_site(chain, site), &comment, err));
        TRY(add_array(zip, name, comment.size ? buffer_text(&comment) : NULL,
                      tnio_chain_site(chain, site), err));
    }
    return TNIO_OK;
}

static tnio_status save(tnio_job *job, const tnio_document *document, tnio_output *output,
                        tnio_error **err) {
    bool compress = strcmp(tnio_job_option(job, "compress"), "true") == 0;
    TRY(zip_write(job, output, compress, add_arrays, document, err));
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
    .holds = TNIO_HOLDS_TENSORS | TNIO_HOLDS_MPS | TNIO_HOLDS_MPO | TNIO_HOLDS_INFINITE |
             TNIO_HOLDS_EXTRA_LEGS | TNIO_HOLDS_NETWORKS,
    .needs = TNIO_NEEDS_DENSE | TNIO_NEEDS_ROW_MAJOR | TNIO_NEEDS_ONE_SCALAR |
             TNIO_NEEDS_SITE_AXES | TNIO_NEEDS_NO_WEIGHTS | TNIO_NEEDS_NO_PREFACTOR |
             TNIO_NEEDS_CLOSED_MPO,
};

const tnio_format dense_format = {
    .struct_size = sizeof dense_format,
    .flags = TNIO_FORMAT_WRITES_IN_ORDER,
    .interface = TNIO_FORMAT_INTERFACE,
    .id = "dense",
    .alias = ".npz", /* but the suffix alone chooses the format npz, which is listed first */
    .summary = "plain NumPy arrays in an npz file, for export",
    .options = (const tnio_option *const[]){&npz_compress_option, NULL},
    .capabilities = &capabilities,
    .save = save,
};
