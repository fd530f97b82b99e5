/* A document as a tree of dicts. */
#include "plugins/formats/hdf5/tenpy/saving.h"

/* ---- What the core does first ---------------------------------------------------------------- */

static const char *const scalars[] = {"f32", "f64", "c64", "c128", "i32", "i64", NULL};
static const char *const kinds[] = {"tnio.u1", "tnio.zn", NULL};
static const char *const steps[] = {"tenpy.qubits", "tenpy.forms", NULL};

const tnio_capabilities tenpy_capabilities = {
    .struct_size = sizeof(tnio_capabilities),
    .holds = TNIO_HOLDS_TENSORS | TNIO_HOLDS_MPS | TNIO_HOLDS_MPO | TNIO_HOLDS_INFINITE |
             TNIO_HOLDS_MANY_OBJECTS | TNIO_HOLDS_PATHS | TNIO_HOLDS_ATTRIBUTES |
             TNIO_HOLDS_LEG_NAMES | TNIO_HOLDS_CHARGE_NAMES | TNIO_HOLDS_FERMION_COUNTS |
             TNIO_HOLDS_BASES | TNIO_HOLDS_SCALED_PREFACTOR,
    .needs = TNIO_NEEDS_ROW_MAJOR | TNIO_NEEDS_SITE_DIRECTIONS | TNIO_NEEDS_AGREEING_BONDS,
    .scalars = scalars,
    .kinds = kinds,
    .steps = steps,
    .order_states = tenpy_order_states};

static tnio_status prepare_object(tnio_job *job, const tnio_document *document, int64_t index,
                                  tnio_document *out, tnio_error **err) {
    const char *path = tnio_document_path(document, index);
    if (tnio_document_kind(document, index) == TNIO_TENSOR) {
        tnio_tensor *tensor = tnio_document_tensor_at(document, index);
        int64_t rank = tnio_tensor_rank(tensor);
        return rank >= 1 && rank <= H5S_MAX_RANK
                   ? tnio_document_add_tensor(out, path, tensor, err)
                   : FAIL(err, TNIO_ERR_UNSUPPORTED,
                          "tenpy cannot hold a tensor of rank %" PRId64 ", only of 1 to %d", rank,
                          H5S_MAX_RANK);
    }
    SCOPED(chain, chain);
    TRY(tenpy_prepare_chain(job, tnio_document_chain_at(document, index), &tenpy_capabilities,
                            &chain, err));
    bool is_psi = !path[1] && tnio_chain_kind(chain) == TNIO_MPS;
    return tnio_document_add_chain(out, is_psi ? "/psi" : path, chain, err);
}

/* ---- Objects --------------------------------------------------------------------------------- */

static tnio_status note_losses(tenpy_saver *self, const char *path, tnio_error **err) {
    static const struct {
        uint32_t bit;
        const char *text;
    } losses[] = {
        {TENPY_LOST_ATTRIBUTES, "attributes that tenpy has no place for are dropped"},
        {TENPY_LOST_LEG_NAMES, "the names of legs that cannot be TeNPy's labels are dropped"},
        {TENPY_LOST_CHARGE_NAMES,
         "the names of charges are left empty, so that they match any model's; the option "
         "charge_names sets them"},
        {TENPY_LOST_FERMION_COUNTS, "which charges count fermions is dropped"},
        {TENPY_LOST_DIPOLES,
         "its DipolarChargeInfo becomes a plain ChargeInfo, which a dipolar model does not accept"},
        {TENPY_LOST_SITE_CLASS, "its Sites cannot be rebuilt in full, and become plain ones"},
        {TENPY_LOST_BASIS, "its Sites do not say what kind the sites were"}};
    /* The name of a charge that the Sites explain adds nothing. */
    uint32_t lost =
        self->lost & (self->has_unknown_charge ? ~0U : ~(uint32_t)TENPY_LOST_CHARGE_NAMES);
    self->has_unknown_charge = false;
    self->lost = 0;
    for (int64_t i = 0; i < COUNT_OF(losses); i++) {
        if (lost & losses[i].bit) {
            TRY(job_note(self->h5.job, err, "%s%s%s", path[1] ? path : "", path[1] ? ": " : "",
                         losses[i].text));
        }
    }
    return TNIO_OK;
}

/* TeNPy's labels are distinct texts that are not empty. */
static tnio_status save_tensor(tenpy_saver *self, const char *path, const tnio_tensor *tensor,
                               tnio_error **err) {
    const char *labels[H5S_MAX_RANK] = {0};
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        const char *name = tnio_value_text(tnio_leg_name(tnio_tensor_leg(tensor, axis)));
        bool is_label = name && *name;
        for (int64_t other = 0; is_label && other < axis; other++) {
            is_label = !labels[other] || strcmp(labels[other], name) != 0;
        }
        labels[axis] = is_label ? name : NULL;
        self->lost |= tnio_value_count(tnio_leg_attributes(tnio_tensor_leg(tensor, axis)))
                          ? TENPY_LOST_ATTRIBUTES
                          : 0;
    }
    const tnio_symmetry *symmetry = tnio_tensor_symmetry(tensor);
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(symmetry); i++) {
        bool counts = tnio_symmetry_counts_fermions(tnio_symmetry_kind(symmetry, i));
        self->lost |= counts ? TENPY_LOST_FERMION_COUNTS : 0;
    }
    self->lost |= tnio_value_count(tnio_tensor_attributes(tensor)) ? TENPY_LOST_ATTRIBUTES : 0;
    return tenpy_save_array(self, path, tensor, labels, err);
}

static tnio_status put_parents(tenpy_saver *self, const char *path, tnio_error **err) {
    H5_SESSION();
    hid_t file = h5_file_id(self->h5.file);
    for (const char *end = strchr(path + 1, '/'); end; end = strchr(end + 1, '/')) {
        SCOPED_BUFFER(parent);
        SCOPED_ID(group);
        TRY_MEMORY(buffer_append(&parent, path, end - path), err);
        if (!h5_has(self->h5.file, file, buffer_text(&parent))) {
            TRY(tenpy_put_group(self, PLACE(file, buffer_text(&parent)), "simple_dict", &group,
                                err));
        }
    }
    return TNIO_OK;
}

static tnio_status save_object(tenpy_saver *self, const tnio_document *document, int64_t index,
                               tnio_error **err) {
    const char *path = tnio_document_path(document, index);
    const tnio_chain *chain = tnio_document_chain_at(document, index);
    const tnio_value *own = tnio_value_get(tnio_chain_attributes(chain), "tenpy");
    bool is_tensor = tnio_document_kind(document, index) == TNIO_TENSOR;
    /* An empty charge name matches any model's, and another library's name would not. */
    self->names_charges = is_tensor || own || tnio_job_option(self->h5.job, "charge_names");
    /* TeNPy 1.1.1 fails to load a DipolarChargeInfo, even from its own files. */
    self->lost |= tnio_value_get(own, "dipoles") ? TENPY_LOST_DIPOLES : 0;
    TRY(tnio_value_set_map(self->shared, err));
    TRY(put_parents(self, path, err));
    if (is_tensor) {
        TRY(save_tensor(self, path, tnio_document_tensor_at(document, index), err));
    } else {
        TRY(tenpy_save_chain(self, path, chain, err));
    }
    return note_losses(self, path, err);
}

/* ---- The file -------------------------------------------------------------------------------- */

/* Adds plain data to a group that may hold objects, and dicts with objects, already. */
static tnio_status merge_results(tenpy_saver *self, hid_t parent, const char *name,
                                 const tnio_value *map, tnio_error **err) {
    H5_SESSION();
    SCOPED_ID(group);
    SCOPED_BUFFER(type);
    TRY(h5_open(self->h5.file, parent, name, &group, err));
    TRY(h5_attribute_text(self->h5.file, group, "type", &type, err));
    bool merges =
        tnio_value_type(map) == TNIO_MAP && strcmp(buffer_text(&type), "simple_dict") == 0;
    self->lost |= merges ? 0 : TENPY_LOST_ATTRIBUTES;
    for (int64_t i = 0; merges && i < tnio_value_count(map); i++) {
        const char *key = tnio_value_key(map, i);
        if (!tenpy_is_key(key)) {
            self->lost |= TENPY_LOST_ATTRIBUTES;
        } else if (h5_has(self->h5.file, group, key)) {
            TRY(merge_results(self, group, key, tnio_value_at(map, i), err));
        } else {
            TRY(tenpy_put_value(self, PLACE(group, key), tnio_value_at(map, i), err));
        }
    }
    return TNIO_OK;
}

static tnio_status begin_file(tenpy_saver *self, bool is_dict, tnio_error **err) {
    H5_SESSION();
    SCOPED_ID(root);
    TRY(h5_writer_open(&self->h5, NULL, err));
    TRY(tenpy_start_types(self, err));
    return is_dict ? tenpy_put_group(self, PLACE(h5_file_id(self->h5.file), "/"), "simple_dict",
                                     &root, err)
                   : TNIO_OK;
}

static tnio_status finish_file(tenpy_saver *self, const tnio_value *results, tnio_error **err) {
    H5_SESSION();
    if (tnio_value_count(results)) {
        TRY(merge_results(self, h5_file_id(self->h5.file), "/", results, err));
    }
    return h5_file_finish(self->h5.file, err);
}

static void advise(const tenpy_saver *self, tnio_job *job) {
    if (self->has_plain_sites) {
        tnio_job_advise(job, "the charges do not say what the sites are, so TeNPy gets only the "
                             "operators Id and JW by name; the option site chooses a class");
    }
    if (self->has_ambiguous_spins) {
        tnio_job_advise(job,
                        "its spins are SpinHalfSites (up, down), as in TFIChain and XXZChain; "
                        "SpinChain and SpinModel without charges need the option site=SpinSite");
    }
    if (self->guessed_site.size) {
        SCOPED_BUFFER(text);
        buffer_printf(&text,
                      "the charges do not tell all states of %s apart, so their stored order is "
                      "taken for TeNPy's (the option basis changes it)",
                      buffer_text(&self->guessed_site));
        tnio_job_advise(job, buffer_text(&text));
    }
    if (self->lacks_channels) {
        tnio_job_advise(job, "an operator has no IdL and IdR on its inner bonds, so TeNPy's make_U "
                             "and plus_identity will fail; DMRG and expectation values work");
    }
}

static void saver_clear(tenpy_saver *self) {
    h5_release(&self->text_type);
    h5_release(&self->bool_type);
    h5_writer_clear(&self->h5);
    tnio_value_free(self->shared);
    buffer_clear(&self->guessed_site);
}

tnio_status tenpy_save(tnio_job *job, const tnio_document *document, tnio_output *output,
                       tnio_error **err) {
    SCOPED(document, prepared);
    int64_t count = tnio_document_num_objects(document);
    if (count == 0) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "tenpy cannot hold a document without objects");
    }
    TRY(tnio_document_new(tnio_job_context(job), &prepared, err));
    for (int64_t i = 0; i < count; i++) {
        if (prepare_object(job, document, i, prepared, err) != TNIO_OK) {
            const char *path = tnio_document_path(document, i);
            return tnio_error_prefix(err, path[1] ? path : NULL);
        }
    }
    __attribute__((cleanup(saver_clear)))
    tenpy_saver self = {.text_type = H5I_INVALID_HID, .bool_type = H5I_INVALID_HID};
    TRY(tnio_value_new(&self.shared, err));
    TRY(h5_writer_begin(&self.h5, job, output, err));
    TRY(begin_file(&self, tnio_document_path(prepared, 0)[1] != '\0', err));
    for (int64_t i = 0; i < count; i++) {
        TRY(save_object(&self, prepared, i, err));
    }
    TRY(finish_file(&self, tnio_document_attributes(document), err));
    advise(&self, job);
    return note_losses(&self, "/", err);
}
