#include "plugins/formats/hdf5/common/extents.h"
#include "plugins/formats/hdf5/tenpy/saving.h"

extern const h5_dialect tenpy_dialect;

/* What any file may describe, and the steps that each of its bytes adds. */
enum { FREE_STEPS = 1 << 20, STEPS_PER_BYTE = 4, FREE_BYTES = 1 << 24 };

static tnio_status claims(const h5_file *file, hid_t group, int32_t *claim, tnio_error **err) {
    tenpy_class class = TENPY_PLAIN;
    TRY(tenpy_classify(file, group, &class, err));
    *claim = class == TENPY_PLAIN ? H5_UNCLAIMED : class == TENPY_MODEL ? H5_OPAQUE : H5_OBJECT;
    return TNIO_OK;
}

static bool owns(const char *name) {
    static const char *const names[] = {
        "@type", "@class", "@module", "chinfo",
        /* Array */
        "@block_inds_sorted", "@rank", "@shape", "block_inds", "blocks", "dtype", "labels", "legs",
        "total_charge",
        /* MPS and MPO */
        "@L", "@explicit_plus_hc", "@grouped", "@max_bond_dimension", "@norm",
        "@transfermatrix_keep", "boundary_condition", "canonical_form", "index_identity_left",
        "index_identity_right", "max_range", "segment_boundaries", "singular_values", "sites",
        "tensors", "unit_cell_width", NULL};
    return is_one_of(name, names);
}

static bool wrote(const h5_file *file) {
    SCOPED_ID(root);
    SCOPED_BUFFER(type);
    SCOPED(error, failure);
    return h5_open(file, h5_file_id(file), "/", &root, &failure) == TNIO_OK &&
           h5_attribute_text(file, root, "type", &type, &failure) == TNIO_OK &&
           is_one_of(buffer_text(&type), NAMES("simple_dict", "dict", "list", "tuple"));
}

static int32_t probe(tnio_job *job, tnio_input *input) {
    return h5_probe(job, input, &tenpy_dialect);
}

static tnio_status read_object(void *user, h5_file *file, hid_t group, const char *path,
                               tnio_error **err) {
    tenpy_reader *self = user;
    tenpy_class class = TENPY_PLAIN;
    TRY(tenpy_classify(file, group, &class, err));
    if (class == TENPY_ARRAY) {
        SCOPED_CHARGES(charges);
        SCOPED(tensor, tensor);
        TRY(tenpy_read_charges(self, group, &charges, err));
        TRY(tenpy_read_array(self, group, &charges, &tensor, err));
        self->loses_dipoles |= charges.is_dipolar;
        return tnio_document_add_tensor(self->document, path, tensor, err);
    }
    TRY(tnio_value_set_map(self->sites, err));
    SCOPED(chain, chain);
    TRY(tenpy_read_chain(self, group, class == TENPY_MPS ? TNIO_MPS : TNIO_MPO, &chain, err));
    return tnio_document_add_chain(self->document, path, chain, err);
}

static void reader_clear(tenpy_reader *self) {
    h5_file_release(self->file);
    tnio_value_free(self->sites);
}

static tnio_status open_file(tnio_job *job, tnio_input *input, tnio_document *document,
                             tnio_error **err) {
    H5_SESSION();
    __attribute__((cleanup(reader_clear))) tenpy_reader reader = {.document = document};
    TRY(h5_job_file(job, input, &reader.file, err));
    reader.steps_left = h5_ration(reader.file, FREE_STEPS, STEPS_PER_BYTE);
    reader.bytes_left = h5_ration(reader.file, FREE_BYTES, H5_MAX_EXPANSION);
    TRY(tnio_value_new(&reader.sites, err));
    TRY(h5_read_objects(job, reader.file, &tenpy_dialect, read_object, &reader, err));
    if (reader.skipped) {
        TRY(job_note(
            job, err,
            "skipped, as not plain data or too new for this libhdf5: %s of a site or chain",
            reader.skipped));
    }
    if (reader.loses_pipes) {
        TRY(job_note(
            job, err,
            "a pipe whose parts cannot be read becomes a plain leg, which cannot be split"));
    }
    if (reader.loses_dipoles) {
        TRY(job_note(job, err, "an Array's dipole moments become plain charges"));
    }
    return h5_read_results(job, reader.file, &tenpy_encoding, document, err);
}

static const tnio_option *const options[] = {
    &(const tnio_option){sizeof(tnio_option), TNIO_ON_SAVE, "site",
                         "auto|Site|SpinHalfSite|SpinSite|FermionSite|SpinHalfFermionSite|"
                         "SpinHalfHoleSite|BosonSite|ClockSite",
                         "auto",
                         "the class of a chain's Sites, which gives TeNPy its operators by name"},
    NULL};

const tnio_format tenpy_format = {.struct_size = sizeof(tnio_format),
                                  .flags = TNIO_FORMAT_SHARES_FILES | TNIO_FORMAT_MAY_CRASH,
                                  .interface = TNIO_FORMAT_INTERFACE,
                                  .id = "tenpy",
                                  .summary = "TeNPy's Arrays, MPS and MPO in an HDF5 file",
                                  .signatures = h5_signatures,
                                  .options = options,
                                  .capabilities = &tenpy_capabilities,
                                  .probe = probe,
                                  .open = open_file,
                                  .save = tenpy_save,
                                  .attach = h5_attach_extents};

const h5_dialect tenpy_dialect = {&tenpy_format, claims, owns, wrote, "class"};
