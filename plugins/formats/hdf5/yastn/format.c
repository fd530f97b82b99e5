/* The format, and how its objects lie in an HDF5 file. */
#include <math.h>

#include "plugins/formats/hdf5/common/arrays.h"
#include "plugins/formats/hdf5/common/extents.h"
#include "plugins/formats/hdf5/common/results.h"
#include "plugins/formats/hdf5/yastn/saving.h"

extern const h5_dialect yastn_dialect;

/* What any file may describe, and what each of its bytes adds. Each tensor takes TENSOR_STEPS, so
 * that many links to one cannot stand for a long chain. */
enum { FREE_STEPS = 1 << 22, STEPS_PER_BYTE = 16, TENSOR_STEPS = 1 << 10 };

static bool is_chain(const h5_file *file, hid_t group) {
    return h5_has(file, group, "nr_phys") && h5_has(file, group, "A");
}

/* A tensor's first members are enough, so that a damaged one gets an error that names the rest. */
static tnio_status claims(const h5_file *file, hid_t group, int32_t *claim, tnio_error **err) {
    (void)err;
    bool is_tensor = h5_has(file, group, "isdiag") && h5_has(file, group, "mfs");
    *claim = is_tensor || is_chain(file, group) ? H5_OBJECT : H5_UNCLAIMED;
    return TNIO_OK;
}

static bool owns(const char *name) {
    return is_one_of(name,
                     NAMES("A", "N", "factor", "nr_phys", "Ds", "hfs", "isdiag", "matrix", "mfs",
                           "n", "s", "ts", "@tnio_symmetry", "@tnio_site", "@tnio_site_charges"));
}

static int32_t probe(tnio_job *job, tnio_input *input) {
    return h5_probe(job, input, &yastn_dialect);
}

typedef struct opening {
    tnio_job *job;
    h5_file *file;
    tnio_document *document;
    yastn_reader reader;
    tnio_value *guesses; /* by their text: the paths of the objects */
    tnio_value *fused;   /* the paths of objects that have a fused leg */
} opening;

static void opening_clear(opening *self) {
    h5_file_release(self->file);
    tnio_value_free(self->guesses);
    tnio_value_free(self->fused);
}

/* The tensors of one object. */
typedef struct parts {
    int64_t count;
    yastn_stored *items;
    int64_t *offsets; /* of each "matrix" in the file, or -1 if only libhdf5 can read it */
    bool has_fused_leg;
} parts;

static void parts_clear(parts *self) {
    for (int64_t i = 0; i < self->count; i++) {
        yastn_stored_clear(&self->items[i]);
    }
    free(self->items);
    free(self->offsets);
}

static tnio_status parts_allocate(parts *self, int64_t count, tnio_error **err) {
    TRY_ALLOCATE(self->items, count, err);
    TRY_ALLOCATE(self->offsets, count, err);
    self->count = count;
    return TNIO_OK;
}

static tnio_status read_integers(opening *self, hid_t group, const char *name, h5_array *array,
                                 int64_t **out, tnio_error **err) {
    TRY(h5_read_integers(self->file, group, name, array, out, err));
    return yastn_spend(&self->reader, array->count, err);
}

static tnio_status read_integer(opening *self, hid_t group, const char *name, int64_t *out,
                                tnio_error **err) {
    h5_array array;
    SCOPED_ARRAY(int64_t, values);
    TRY(read_integers(self, group, name, &array, &values, err));
    if (array.count != 1) {
        return FAIL(err, TNIO_ERR_CORRUPT, "\"%s\" is not one integer", name);
    }
    *out = *values;
    return TNIO_OK;
}

static tnio_status list_group(opening *self, hid_t parent, const char *name, hid_t *group,
                              buffer *names, tnio_error **err) {
    TRY(h5_open(self->file, parent, name, group, err));
    if (!h5_is_group(*group)) {
        return FAIL(err, TNIO_ERR_CORRUPT, "\"%s\" is not a group", name);
    }
    TRY_AT(h5_list(self->file, *group, names, err), err, "\"%s\"", name);
    return yastn_spend(&self->reader, names->size, err);
}

static tnio_status read_blocks(opening *self, hid_t group, yastn_stored *out, tnio_error **err) {
    h5_array signatures;
    h5_array flux;
    h5_array charges;
    h5_array shapes;
    int64_t is_diagonal = 0;
    int64_t count = 0;
    TRY(read_integer(self, group, "isdiag", &is_diagonal, err));
    TRY(read_integers(self, group, "s", &signatures, &out->signatures, err));
    TRY(read_integers(self, group, "n", &flux, &out->flux, err));
    TRY(read_integers(self, group, "ts", &charges, &out->charges, err));
    TRY(read_integers(self, group, "Ds", &shapes, &out->shapes, err));
    out->is_diagonal = is_diagonal != 0;
    out->rank = signatures.count;
    out->width = flux.count;
    out->num_blocks = shapes.rank == 2 ? shapes.shape[0] : 0;
    if ((out->rank == 0 && out->num_blocks > 1) ||
        !checked_mul(out->num_blocks, out->rank, &count) || count != shapes.count ||
        !checked_mul(count, out->width, &count) || count != charges.count) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "\"ts\" and \"Ds\" do not fit %" PRId64 " legs with %" PRId64 " charges",
                    out->rank, out->width);
    }
    return TNIO_OK;
}

static tnio_status read_part(opening *self, hid_t group, bool is_site, parts *all, int64_t index,
                             tnio_error **err) {
    yastn_stored *out = &all->items[index];
    SCOPED_ID(hard);
    SCOPED_ID(meta);
    SCOPED_ID(matrix);
    SCOPED_BUFFER(trees);
    h5_array array;
    bool is_fused = false;
    TRY(yastn_spend(&self->reader, TENSOR_STEPS, err));
    TRY(read_blocks(self, group, out, err));
    TRY(list_group(self, group, "hfs", &hard, &out->histories, err));
    TRY(list_group(self, group, "mfs", &meta, &trees, err));
    TRY(yastn_has_fused_leg(self->reader.ctx, out, is_site, &is_fused, err));
    /* The tree of a leg that groups others starts with their number. */
    all->has_fused_leg |= is_fused || strpbrk(buffer_text(&trees), "023456789");
    TRY(h5_open(self->file, group, "matrix", &matrix, err));
    TRY_AT(h5_inspect(self->file, matrix, &array, err), err, "\"matrix\"");
    if (array.rank != 1 || !*array.code) {
        return FAIL(err, TNIO_ERR_CORRUPT, "\"matrix\" is not a vector of numbers");
    }
    all->offsets[index] = array.offset;
    return h5_open_array(self->file, matrix, &array, &out->numbers, err);
}

static tnio_status read_sites(opening *self, hid_t group, parts *out, tnio_error **err) {
    SCOPED_ID(sites);
    SCOPED_BUFFER(names);
    int64_t count = 0;
    TRY(list_group(self, group, "A", &sites, &names, err));
    FOR_EACH_NAME(name, &names) {
        count++;
    }
    int64_t length = count;
    if (h5_has(self->file, group, "N")) {
        TRY(read_integer(self, group, "N", &length, err));
    }
    if (length != count || count == 0) {
        return FAIL(err, TNIO_ERR_CORRUPT, "\"A\" holds %" PRId64 " of its %" PRId64 " sites",
                    count, length);
    }
    TRY(parts_allocate(out, length, err));
    for (int64_t i = 0; i < length; i++) {
        SCOPED_ID(site);
        TRY_AT(h5_open(self->file, sites, h5_item(i).text, &site, err), err, "\"A\"");
        TRY_AT(read_part(self, site, true, out, i, err), err, "site %" PRId64, i);
    }
    return TNIO_OK;
}

static tnio_status read_factor(const opening *self, hid_t group, tnio_chain *chain,
                               tnio_error **err) {
    SCOPED(value, factor);
    if (!h5_has(self->file, group, "factor")) {
        return TNIO_OK;
    }
    TRY(tnio_value_new(&factor, err));
    TRY(h5_member_value(self->file, group, "factor", 1, factor, err));
    const tnio_value *real =
        tnio_value_get(factor, "real") ? tnio_value_get(factor, "real") : factor;
    int32_t type = tnio_value_type(real);
    if ((type != TNIO_INT && type != TNIO_UINT && type != TNIO_FLOAT) ||
        !isfinite(tnio_value_float(real)) || !isfinite(float_member(factor, "imag"))) {
        return FAIL(err, TNIO_ERR_CORRUPT, "\"factor\" is not a finite number");
    }
    return tnio_chain_set_prefactor(chain, tnio_value_float(real), float_member(factor, "imag"),
                                    err);
}

/* The user's choice, else the one that a save recorded, else NULL. */
static tnio_status choose(const opening *self, hid_t group, const char *name, buffer *recorded,
                          const char **out, tnio_error **err) {
    *out = tnio_job_option(self->job, name);
    if (!*out || same_text(*out, "auto")) {
        SCOPED_BUFFER(attribute);
        TRY_MEMORY(buffer_printf(&attribute, YASTN_RECORD("%s"), name), err);
        TRY(h5_attribute_text(self->file, group, attribute.data, recorded, err));
        *out = recorded->size ? buffer_text(recorded) : NULL;
    }
    return TNIO_OK;
}

static tnio_status read_chain(opening *self, hid_t group, yastn_choices choices, parts *sites,
                              buffer *guesses, tnio_chain **out, tnio_error **err) {
    SCOPED_BUFFER(site);
    SCOPED_BUFFER(recorded_charges);
    const char *charges = NULL;
    int64_t physical_legs = 0;
    TRY(choose(self, group, YASTN_SITE, &site, &choices.site, err));
    TRY(choose(self, group, YASTN_SITE_CHARGES, &recorded_charges, &charges, err));
    choices.wants_usual_charges = same_text(charges, "usual");
    TRY(read_integer(self, group, "nr_phys", &physical_legs, err));
    if (physical_legs != 1 && physical_legs != 2) {
        return FAIL(err, TNIO_ERR_CORRUPT, "\"nr_phys\" is %" PRId64 ", not 1 or 2", physical_legs);
    }
    TRY(read_sites(self, group, sites, err));
    TRY(yastn_read_chain(&self->reader, sites->items, sites->count,
                         physical_legs == 1 ? TNIO_MPS : TNIO_MPO, &choices, guesses, out, err));
    return read_factor(self, group, *out, err);
}

/* Such numbers are read without libhdf5, and block by block. */
static tnio_status locate_numbers(const opening *self, const parts *all, tnio_error **err) {
    for (int64_t i = 0; i < all->count; i++) {
        tnio_tensor *tensor = all->items[i].verbatim;
        SCOPED(value, location);
        if (tensor && all->offsets[i] >= 0) {
            TRY(tnio_value_new(&location, err));
            TRY(h5_add_extent(location, all->offsets[i], tnio_tensor_size(tensor), err));
            TRY(h5_attach_extents(h5_file_input(self->file), location, tensor, err));
        }
    }
    return TNIO_OK;
}

static tnio_status read_object(void *user, h5_file *file, hid_t group, const char *path,
                               tnio_error **err) {
    opening *self = user;
    __attribute__((cleanup(parts_clear))) parts all = {0};
    yastn_choices choices = {0};
    SCOPED_BUFFER(symmetry);
    SCOPED_BUFFER(guesses);
    SCOPED(chain, chain);
    SCOPED(tensor, tensor);
    TRY(choose(self, group, YASTN_SYMMETRY, &symmetry, &choices.symmetry, err));
    if (is_chain(file, group)) {
        TRY(read_chain(self, group, choices, &all, &guesses, &chain, err));
    } else {
        TRY(parts_allocate(&all, 1, err));
        TRY(read_part(self, group, false, &all, 0, err));
        TRY(yastn_read_tensor(&self->reader, all.items, &choices, &guesses, &tensor, err));
    }
    TRY(locate_numbers(self, &all, err));
    TRY_MEMORY(!guesses.failed, err);
    if (guesses.size) {
        TRY(tnio_value_set_text(
            tnio_value_push(tnio_value_put(self->guesses, guesses.data, err), err), path, err));
    }
    if (all.has_fused_leg) {
        TRY(tnio_value_set_text(tnio_value_push(self->fused, err), path, err));
    }
    return chain ? tnio_document_add_chain(self->document, path, chain, err)
                 : tnio_document_add_tensor(self->document, path, tensor, err);
}

static void name_objects(const tnio_value *paths, buffer *out) {
    buffer_append_printable(out, tnio_value_text(tnio_value_at(paths, 0)));
    if (tnio_value_count(paths) > 1) {
        buffer_printf(out, " and %" PRId64 " more", tnio_value_count(paths) - 1);
    }
}

static tnio_status report(const opening *self, tnio_error **err) {
    for (int64_t i = 0; i < tnio_value_count(self->guesses); i++) {
        SCOPED_BUFFER(text);
        name_objects(tnio_value_at(self->guesses, i), &text);
        buffer_printf(&text, ": as the file does not say, %s", tnio_value_key(self->guesses, i));
        tnio_job_advise(self->job, buffer_text(&text));
    }
    if (tnio_value_count(self->fused) == 0) {
        return TNIO_OK;
    }
    SCOPED_BUFFER(objects);
    name_objects(self->fused, &objects);
    return job_note(self->job, err, "%s: fused legs become plain ones, which cannot be unfused",
                    buffer_text(&objects));
}

static tnio_status open_file(tnio_job *job, tnio_input *input, tnio_document *document,
                             tnio_error **err) {
    __attribute__((cleanup(opening_clear)))
    opening self = {.job = job, .document = document, .reader = {.ctx = tnio_job_context(job)}};
    const char *named = tnio_job_option(job, YASTN_SYMMETRY);
    if (named) {
        TRY(yastn_parse_symmetry(self.reader.ctx, named, &(yastn_symmetry){0}, err));
    }
    TRY(h5_job_file(job, input, &self.file, err));
    self.reader.steps_left = h5_ration(self.file, FREE_STEPS, STEPS_PER_BYTE);
    tnio_value_new(&self.guesses, err);
    TRY(tnio_value_new(&self.fused, err));
    TRY(h5_read_objects(job, self.file, &yastn_dialect, read_object, &self, err));
    TRY(report(&self, err));
    return h5_read_results(job, self.file, NULL, document, err);
}

static const tnio_option *const options[] = {
    &(const tnio_option){sizeof(tnio_option), TNIO_ON_OPEN | TNIO_ON_SAVE, YASTN_SYMMETRY, "text",
                         NULL, "the sym of YASTN's config, such as U1, Z2 or U1xU1xZ2"},
    &(const tnio_option){sizeof(tnio_option), TNIO_ON_OPEN | TNIO_ON_SAVE, YASTN_SITE,
                         "auto|none|uniform|" YASTN_SITE_NAMES, "auto",
                         "the class of yastn.operators that a chain's sites belong to"},
    &(const tnio_option){sizeof(tnio_option), TNIO_ON_OPEN, YASTN_SITE_CHARGES, "stored|usual",
                         NULL,
                         "usual gives such sites the charges of TeNPy's and ITensor's models"},
    NULL};

static const char *named_sites(const tnio_job *job) {
    const char *name = tnio_job_option(job, YASTN_SITE);
    return is_one_of(name, NAMES("Spin12", "Spin1")) ? "spin"
           : same_text(name, "SpinlessFermions")     ? "boson"
                                                     : NULL;
}

static const tnio_capabilities capabilities = {
    .struct_size = sizeof(tnio_capabilities),
    .holds = TNIO_HOLDS_TENSORS | TNIO_HOLDS_MPS | TNIO_HOLDS_MPO | TNIO_HOLDS_MANY_OBJECTS |
             TNIO_HOLDS_PATHS | TNIO_HOLDS_ATTRIBUTES | TNIO_HOLDS_CHARGE_NAMES |
             TNIO_HOLDS_FERMION_COUNTS | TNIO_HOLDS_BASES | TNIO_HOLDS_ARRAYS,
    .needs = TNIO_NEEDS_ROW_MAJOR | TNIO_NEEDS_SORTED_SECTORS | TNIO_NEEDS_WHOLE_DENSE |
             TNIO_NEEDS_SITE_AXES | TNIO_NEEDS_SITE_DIRECTIONS | TNIO_NEEDS_AGREEING_BONDS |
             TNIO_NEEDS_PAIRED_BONDS | TNIO_NEEDS_NO_WEIGHTS | TNIO_NEEDS_NO_PREFACTOR |
             TNIO_NEEDS_CLOSED_MPO,
    .scalars = (const char *const[]){"f64", "c128", NULL},
    .kinds = (const char *const[]){"tnio.u1", "tnio.zn", NULL},
    .named_sites = named_sites,
};

const tnio_format yastn_format = {.struct_size = sizeof(tnio_format),
                                  .flags = TNIO_FORMAT_SHARES_FILES | TNIO_FORMAT_MAY_CRASH,
                                  .interface = TNIO_FORMAT_INTERFACE,
                                  .id = "yastn",
                                  .summary = "YASTN's tensors, MPS and MPO in an HDF5 file",
                                  .signatures = h5_signatures,
                                  .options = options,
                                  .capabilities = &capabilities,
                                  .probe = probe,
                                  .open = open_file,
                                  .save = yastn_save,
                                  .attach = h5_attach_extents};

const h5_dialect yastn_dialect = {&yastn_format, claims, owns, NULL, NULL};
