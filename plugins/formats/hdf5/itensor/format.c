#include "plugins/formats/hdf5/extents.h"
#include "plugins/formats/hdf5/itensor/itensor.h"
#include "plugins/formats/hdf5/itensor/writing.h"
#include "plugins/formats/hdf5/results.h"
#include "support/text.h"

extern const h5_dialect itensor_dialect;

/* Either member is enough, so that a damaged tensor gets an error that names the other. */
static bool is_tensor(const h5_file *file, hid_t group) {
    return h5_has(file, group, "inds") || h5_has(file, group, "storage");
}

/* Other libraries also write type = "MPS". */
static bool is_chain(const h5_file *file, hid_t group, const char *first_site) {
    SCOPED_ID(site);
    SCOPED(error, failure);
    return h5_open(file, group, first_site, &site, &failure) == TNIO_OK
               ? h5_is_group(site) && is_tensor(file, site)
               : h5_has(file, group, "llim") && h5_has(file, group, "rlim");
}

static tnio_status claims(const h5_file *file, hid_t group, int32_t *claim, tnio_error **err) {
    static const char *const parts[] = {"IndexSet", "Index", "TagSet", "QNBlocks", "QN"};
    SCOPED_BUFFER(text);
    TRY(h5_attribute_text(file, group, "type", &text, err));
    const char *type = buffer_text(&text);
    bool is_object = (strcmp(type, "ITensor") == 0 && is_tensor(file, group)) ||
                     (strcmp(type, "MPS") == 0 && is_chain(file, group, "MPS[1]")) ||
                     (strcmp(type, "MPO") == 0 && is_chain(file, group, "MPO[1]"));
    *claim = is_object ? H5_OBJECT : H5_UNCLAIMED;
    for (int64_t i = 0; i < COUNT_OF(parts); i++) {
        *claim = strcmp(type, parts[i]) == 0 ? H5_OPAQUE : *claim;
    }
    return TNIO_OK;
}

static bool owns(const char *name) {
    static const char *const names[] = {"@type",  "@version", "inds", "storage", "store",
                                        "length", "llim",     "rlim", NULL};
    return h5_is_one_of(name, names) || strncmp(name, "MPS[", strlen("MPS[")) == 0 ||
           strncmp(name, "MPO[", strlen("MPO[")) == 0;
}

static int32_t probe(tnio_job *job, tnio_input *input) {
    return h5_probe(job, input, &itensor_dialect);
}

typedef struct opening {
    tnio_job *job;
    itensor_source source;
    tnio_document *document;
} opening;

static tnio_status read_tensor(opening *self, hid_t group, const char *path, tnio_error **err) {
    __attribute__((cleanup(itensor_charges_clear))) itensor_charges charges = {0};
    __attribute__((cleanup(itensor_indices_clear))) itensor_indices indices = {0};
    SCOPED(tensor, tensor);
    TRY(itensor_read_indices(&self->source, group, &charges, &indices, err));
    TRY(itensor_build_symmetry(h5_file_context(self->source.file), &charges, err));
    TRY(itensor_build_tensor(&self->source, group, path, &indices, &charges, &tensor, err));
    return tnio_document_add_tensor(self->document, path, tensor, err);
}

static void advise_of_extra_legs(tnio_job *job, const tnio_chain *chain, const char *path) {
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        if (tnio_chain_axis(chain, i, TNIO_EXTRA) >= 0) {
            SCOPED_BUFFER(text);
            buffer_append_printable(&text, path);
            buffer_append_text(&text, " has indices that are not one bond to each neighbour and "
                                      "the usual physical ones; they are kept as extra legs");
            tnio_job_advise(job, buffer_text(&text));
            return;
        }
    }
}

static tnio_status read_object(void *user, h5_file *file, hid_t group, const char *path,
                               tnio_error **err) {
    opening *self = user;
    SCOPED_BUFFER(type);
    SCOPED(chain, chain);
    TRY(h5_attribute_text(file, group, "type", &type, err));
    if (strcmp(buffer_text(&type), "ITensor") == 0) {
        return read_tensor(self, group, path, err);
    }
    TRY(itensor_read_chain(&self->source, group, path, buffer_text(&type), &chain, err));
    advise_of_extra_legs(self->job, chain, path);
    return tnio_document_add_chain(self->document, path, chain, err);
}

static tnio_status open_file(tnio_job *job, tnio_input *input, tnio_document *document,
                             tnio_error **err) {
    SCOPED_FILE(file);
    TRY(h5_file_open(tnio_job_context(job), input, &file, err));
    opening self = {job, itensor_source_of(file), document};
    TRY(h5_read_objects(job, file, &itensor_dialect, read_object, &self, err));
    return h5_read_results(job, file, NULL, document, err);
}

static const tnio_option reader_option = {
    .struct_size = sizeof(tnio_option),
    .when = TNIO_ON_SAVE,
    .name = "reader",
    .values = "both|julia|cpp",
    .default_value = "both",
    .help = "the library that will read the file, where the two differ"};
static const tnio_option site_type_option = {
    .struct_size = sizeof(tnio_option),
    .when = TNIO_ON_SAVE,
    .name = "site_type",
    .values = "auto|none|" ITENSOR_SITE_TYPES,
    .default_value = "auto",
    .help =
        "ITensor's name for a chain's sites, which sets their tag and the order of their basis"};

static const tnio_capabilities capabilities = {
    .struct_size = sizeof(tnio_capabilities),
    .holds = TNIO_HOLDS_TENSORS | TNIO_HOLDS_MPS | TNIO_HOLDS_MPO | TNIO_HOLDS_MANY_OBJECTS |
             TNIO_HOLDS_PATHS | TNIO_HOLDS_ATTRIBUTES | TNIO_HOLDS_CHARGE_NAMES |
             TNIO_HOLDS_FERMION_COUNTS | TNIO_HOLDS_BASES,
    .needs = TNIO_NEEDS_COLUMN_MAJOR | TNIO_NEEDS_AGREEING_BONDS | TNIO_NEEDS_PAIRED_BONDS |
             TNIO_NEEDS_NO_EDGES | TNIO_NEEDS_NO_WEIGHTS | TNIO_NEEDS_NO_PREFACTOR |
             TNIO_NEEDS_CLOSED_MPO | TNIO_NEEDS_WHOLE_DENSE,
    .prefers = TNIO_NEEDS_SITE_DIRECTIONS,
    .scalars = (const char *const[]){"f64", "c128", NULL},
    .kinds = (const char *const[]){"tnio.u1", "tnio.zn", NULL},
    .order_states = itensor_order_states};

const tnio_format itensor_format = {
    .struct_size = sizeof(tnio_format),
    .flags = TNIO_FORMAT_SHARES_FILES | TNIO_FORMAT_MAY_CRASH,
    .interface = TNIO_FORMAT_INTERFACE,
    .id = "itensor",
    .summary = "ITensor's tensors, MPS and MPO in an HDF5 file",
    .signatures = h5_signatures,
    .options = (const tnio_option *const[]){&reader_option, &site_type_option, NULL},
    .capabilities = &capabilities,
    .probe = probe,
    .open = open_file,
    .save = itensor_save,
    .attach = h5_attach_extents};

const h5_dialect itensor_dialect = {&itensor_format, claims, owns};
