#include "plugins/formats/hdf5/common/extents.h"
#include "plugins/formats/hdf5/common/results.h"
#include "plugins/formats/hdf5/itensor/itensor.h"
#include "plugins/formats/hdf5/itensor/spin_class.h"
#include "plugins/peers/itensor/rules/plan.h"

extern const h5_dialect itensor_dialect;

#define INFINITE_TYPE "InfiniteCanonicalMPS"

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
                     (strcmp(type, "MPO") == 0 && is_chain(file, group, "MPO[1]")) ||
                     (strcmp(type, INFINITE_TYPE) == 0 && is_chain(file, group, "AL[1]"));
    *claim = is_object ? H5_OBJECT : H5_UNCLAIMED;
    for (int64_t i = 0; i < COUNT_OF(parts); i++) {
        *claim = strcmp(type, parts[i]) == 0 ? H5_OPAQUE : *claim;
    }
    return TNIO_OK;
}

static bool owns(const char *name) {
    static const char *const names[] = {"@type",          "@version",    "inds", "storage",
                                        "store",          "length",      "llim", "rlim",
                                        "@fermion_signs", "@tenpy_site", NULL};
    static const char *const prefixes[] = {"MPS[", "MPO[", "AL[", "AR[", "C["};
    bool is_owned = is_one_of(name, names);
    for (int64_t i = 0; i < COUNT_OF(prefixes); i++) {
        is_owned |= strncmp(name, prefixes[i], strlen(prefixes[i])) == 0;
    }
    return is_owned;
}

static int32_t probe(tnio_job *job, tnio_input *input) {
    return h5_probe(job, input, &itensor_dialect);
}

typedef struct opening {
    tnio_job *job;
    itensor_source source;
    tnio_document *document;
    int64_t num_doubtful; /* chains that would differ with automatic signs */
    buffer first_doubtful;
} opening;

static void opening_clear(opening *self) {
    buffer_clear(&self->first_doubtful);
}

static tnio_status read_tensor(opening *self, hid_t group, const char *path, tnio_error **err) {
    __attribute__((cleanup(itensor_charges_clear))) itensor_charges charges = {0};
    __attribute__((cleanup(itensor_indices_clear))) itensor_indices indices = {0};
    SCOPED(tensor, tensor);
    TRY(itensor_read_indices(&self->source, group, &charges, &indices, err));
    TRY(itensor_build_symmetry(h5_file_context(self->source.file), &charges, err));
    TRY(itensor_build_tensor(&self->source, group, path, &indices, &charges, &tensor, err));
    TRY(itensor_admit_lone_tensor(self->job, tensor, err));
    return tnio_document_add_tensor(self->document, path, tensor, err);
}

/* The mode is the user's, else the one that a save recorded. The form of C++ means plain. Failing
 * all these, it is the assumed one. */
static tnio_status settle_signs(opening *self, hid_t group, const char *path, tnio_chain **chain,
                                tnio_error **err) {
    SCOPED_BUFFER(recorded);
    const char *mode = tnio_job_option(self->job, ITENSOR_SIGNS);
    if (!mode) {
        TRY(h5_attribute_text(self->source.file, group, ITENSOR_SIGNS, &recorded, err));
        mode = buffer_text(&recorded);
    }
    if (!*mode && !self->source.met_cpp_tags) {
        bool matters = false;
        TRY(itensor_signs_matter(*chain, &matters, err));
        if (matters && self->num_doubtful++ == 0) {
            buffer_append_printable(&self->first_doubtful, path);
        }
        mode = tnio_job_option(self->job, ITENSOR_ASSUMED_SIGNS);
    }
    if (strcmp(mode, "automatic") == 0) {
        SCOPED(chain, stored);
        stored = TAKE(*chain);
        return itensor_sign_chain(itensor_fermionic_charges(tnio_chain_symmetry(stored)), stored,
                                  chain, err);
    }
    return *mode && strcmp(mode, "plain") != 0
               ? FAIL(err, TNIO_ERR_UNSUPPORTED, "its fermion signs \"%.80s\" are unknown", mode)
               : TNIO_OK;
}

static void advise_of_signs(const opening *self) {
    SCOPED_BUFFER(text);
    bool is_plain = same_text(tnio_job_option(self->job, ITENSOR_ASSUMED_SIGNS), "plain");
    buffer_append_text(&text, buffer_text(&self->first_doubtful));
    if (self->num_doubtful > 1) {
        buffer_printf(&text, " and %" PRId64 " more", self->num_doubtful - 1);
    }
    buffer_printf(&text,
                  ": read with %s fermion signs; if Julia ran %s enable_auto_fermion(), that is "
                  "wrong, and it needs the input option fermion_signs=%s",
                  is_plain ? "plain" : "automatic", is_plain ? "with" : "without",
                  is_plain ? "automatic" : "plain");
    tnio_job_advise(self->job, buffer_text(&text));
}

static tnio_status read_parts(opening *self, hid_t group, const char *path, tnio_error **err) {
    static const char *const families[] = {"AL", "AR", "C"};
    int64_t length = 0;
    TRY(itensor_read_length(&self->source, group, &length, err));
    for (int64_t family = 0; family < COUNT_OF(families); family++) {
        for (int64_t number = 1; number <= length; number++) {
            char name[32];
            SCOPED_ID(part);
            SCOPED_BUFFER(own_path);
            (void)snprintf(name, sizeof name, "%s[%" PRId64 "]", families[family], number);
            TRY_MEMORY(buffer_printf(&own_path, "%s/%s", path[1] ? path : "", name), err);
            TRY(itensor_open_group(&self->source, group, name, &part, err));
            TRY_AT(read_tensor(self, part, buffer_text(&own_path), err), err, "%s", name);
        }
    }
    return TNIO_OK;
}

/* Tensors that form no periodic chain are still worth having. */
static tnio_status read_infinite(opening *self, hid_t group, const char *path, tnio_error **err) {
    SCOPED(chain, chain);
    SCOPED(error, failure);
    if (itensor_read_infinite(&self->source, group, path, &chain, &failure) ==
        TNIO_ERR_UNSUPPORTED) {
        SCOPED_BUFFER(text);
        if (same_text(tnio_job_option(self->job, "object"), path)) {
            return pass_error(err, &failure);
        }
        TRY(read_parts(self, group, path, err));
        buffer_append_printable(&text, path);
        buffer_printf(&text, " is read as separate tensors, not as an infinite chain: %s",
                      tnio_error_message(failure));
        tnio_job_advise(self->job, buffer_text(&text));
        return TNIO_OK;
    }
    if (failure) {
        return pass_error(err, &failure);
    }
    if (itensor_asks_automatic_signs(self->job) &&
        itensor_has_odd_site(itensor_fermionic_charges(tnio_chain_symmetry(chain)), chain)) {
        return itensor_refuse_signs("an infinite chain", err);
    }
    return tnio_document_add_chain(self->document, path, chain, err);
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
    if (strcmp(buffer_text(&type), INFINITE_TYPE) == 0) {
        return read_infinite(self, group, path, err);
    }
    self->source.met_cpp_tags = false;
    TRY(itensor_read_chain(&self->source, group, path, buffer_text(&type), &chain, err));
    SCOPED_BUFFER(class);
    TRY(h5_attribute_text(file, group, ITENSOR_SPIN_CLASS, &class, err));
    TRY(itensor_restore_spin_class(chain, buffer_text(&class), err));
    if (itensor_has_odd_site(itensor_fermionic_charges(tnio_chain_symmetry(chain)), chain)) {
        TRY(settle_signs(self, group, path, &chain, err));
    }
    return tnio_document_add_chain(self->document, path, chain, err);
}

static tnio_status open_file(tnio_job *job, tnio_input *input, tnio_document *document,
                             tnio_error **err) {
    SCOPED_FILE(file);
    TRY(h5_job_file(job, input, &file, err));
    __attribute__((cleanup(opening_clear)))
    opening self = {.job = job, .source = itensor_source_of(file), .document = document};
    TRY(h5_read_objects(job, file, &itensor_dialect, read_object, &self, err));
    if (self.num_doubtful > 0) {
        advise_of_signs(&self);
    }
    return h5_read_results(job, file, NULL, document, err);
}

static const tnio_option reader_option = {
    .struct_size = sizeof(tnio_option),
    .when = TNIO_ON_SAVE,
    .name = "reader",
    .values = "both|julia|cpp",
    .default_value = "both",
    .help = "the library that will read the file; C++ needs cpp for most states with charges"};
static const tnio_option assumed_signs_option = {
    .struct_size = sizeof(tnio_option),
    .when = TNIO_ON_OPEN | TNIO_ON_SAVE,
    .name = ITENSOR_ASSUMED_SIGNS,
    .values = "plain|automatic",
    .default_value = "plain",
    .help =
        "the fermion signs where nothing else says which; it is no error if there are no fermions"};

static const tnio_capabilities capabilities = {
    ITENSOR_CAPABILITIES, .scalars = (const char *const[]){"f64", "c128", "f32", "c64", NULL}};

const tnio_format itensor_format = {
    .struct_size = sizeof(tnio_format),
    .flags = TNIO_FORMAT_SHARES_FILES | TNIO_FORMAT_MAY_CRASH,
    .interface = TNIO_FORMAT_INTERFACE,
    .id = "itensor",
    .summary = "ITensor's tensors, MPS and MPO in an HDF5 file",
    .signatures = h5_signatures,
    .options = (const tnio_option *const[]){&reader_option, &itensor_site_type_option,
                                            &itensor_signs_option, &assumed_signs_option, NULL},
    .capabilities = &capabilities,
    .probe = probe,
    .open = open_file,
    .save = itensor_save,
    .attach = h5_attach_extents};

const h5_dialect itensor_dialect = {&itensor_format, claims, owns, NULL, "type"};
