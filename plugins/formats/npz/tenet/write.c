/* Writes a tensor as a file, and a chain as a directory of such files. */
#include "plugins/formats/npz/tenet/tenet.h"

#include "plugins/formats/npz/npy/arrays.h"

typedef struct writing {
    tnio_job *job;
    const tnio_value *gauges;
    bool compress;
} writing;

typedef struct archive {
    const char *header;
    const tnio_tensor *tensor; /* in memory */
    const int64_t *order;
} archive;

static tnio_status add_members(const void *user, zip_writer *zip, tnio_error **err) {
    const archive *self = user;
    TRY(array_add_text(zip, TENET_HEADER_MEMBER, ARRAY_UNICODE, self->header, err));
    return array_add_blocks(zip, TENET_BLOCK_PREFIX, self->tensor, self->order, err);
}

static tnio_status write_tensor(const writing *self, const tnio_tensor *tensor, tnio_output *output,
                                tnio_error **err) {
    int64_t rank = tnio_tensor_rank(tensor);
    if (rank < 1 || rank > NPY_MAX_RANK) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "tenet cannot hold a tensor of rank %" PRId64 ": it needs 1 to %d legs", rank,
                    NPY_MAX_RANK);
    }
    SCOPED_ARRAY(char, header);
    SCOPED_ARRAY(int64_t, order);
    SCOPED(tensor, fetched);
    TRY(tenet_print_header(tensor, self->gauges, &header, err));
    TRY(tenet_block_order(tensor, &order, err));
    TRY(tnio_tensor_fetch(tensor, &fetched, err));
    return zip_write(self->job, output, self->compress, add_members,
                     &(archive){header, fetched, order}, err);
}

/* tenet records a form only as the one site that is no isometry. `*center` is -1 for no claim, as
 * for any partial form. */
static tnio_status find_center(tnio_job *job, const tnio_chain *chain, int64_t *center,
                               tnio_error **err) {
    int64_t last = tnio_chain_num_sites(chain) - 1;
    int64_t site = 0;
    int32_t form = tnio_chain_form(chain, &site, NULL);
    *center = form == TNIO_FORM_MIXED ? site : form == TNIO_FORM_LEFT ? last : -1;
    if (form == TNIO_FORM_RIGHT && last >= 0) {
        *center = 0;
    }
    if (*center > last) {
        *center = -1;
        return job_note(job, err, "the center %" PRId64 " is dropped: it is not one of the sites",
                        site);
    }
    return TNIO_OK;
}

static tnio_status write_summary(tnio_job *job, const tnio_chain *chain, tnio_output *output,
                                 tnio_error **err) {
    int64_t center = 0;
    TRY(find_center(job, chain, &center, err));
    const tnio_symmetry *symmetry = tnio_chain_symmetry(chain);
    if (tnio_chain_num_sites(chain) == 0 && tnio_symmetry_num_kinds(symmetry) > 0) {
        TRY(job_note(job, err, "the symmetry %s is lost: tenet keeps it in the sites",
                     tnio_symmetry_name(symmetry)));
    }
    SCOPED_BUFFER(text);
    buffer_printf(&text, "{\"format\": %d, \"n_sites\": %" PRId64 ", \"center\": ", TENET_VERSION,
                  tnio_chain_num_sites(chain));
    if (center < 0) {
        buffer_append_text(&text, "null}");
    } else {
        buffer_printf(&text, "%" PRId64 "}", center);
    }
    tnio_output *file = NULL;
    TRY_MEMORY(!text.failed, err);
    TRY(tnio_output_member(output, TENET_CHAIN_FILE, &file, err));
    return tnio_output_write(file, text.data, text.size, err);
}

tnio_status tenet_save(tnio_job *job, const tnio_document *document, tnio_output *output,
                       tnio_error **err) {
    SCOPED(value, gauges);
    TRY(tnio_value_new(&gauges, err));
    TRY(tenet_describe_gauges(job, tnio_document_symmetry(document, 0), gauges, err));
    writing self = {job, gauges, strcmp(tnio_job_option(job, "compress"), "true") == 0};
    if (tnio_document_kind(document, 0) == TNIO_TENSOR) {
        return write_tensor(&self, tnio_document_tensor_at(document, 0), output, err);
    }
    const tnio_chain *chain = tnio_document_chain_at(document, 0);
    TRY(write_summary(job, chain, output, err));
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        tnio_output *file = NULL;
        TRY(tnio_output_member(output, tenet_site_name(i).text, &file, err));
        TRY_AT(write_tensor(&self, tnio_chain_site(chain, i), file, err), err, "site %" PRId64, i);
    }
    return TNIO_OK;
}
