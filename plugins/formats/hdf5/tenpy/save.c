/* A document's objects, and the file around them. */
#include "plugins/formats/hdf5/common/arrays.h"
#include "plugins/formats/hdf5/tenpy/saving.h"

static tnio_status check_ranks(const tnio_document *document, tnio_error **err) {
    for (int64_t i = 0; i < tnio_document_num_objects(document); i++) {
        const tnio_tensor *tensor = tnio_document_tensor_at(document, i);
        const char *path = tnio_document_path(document, i);
        int64_t rank = tnio_tensor_rank(tensor);
        if (tensor &&
            (rank > H5S_MAX_RANK || (rank == 0 && !tnio_document_is_array(document, i)))) {
            set_error(err, TNIO_ERR_UNSUPPORTED,
                      "tenpy cannot hold a tensor of rank %" PRId64 ", only of 1 to %d", rank,
                      H5S_MAX_RANK);
            return tnio_error_prefix(err, path[1] ? path : NULL);
        }
    }
    return TNIO_OK;
}

/* The same document, with a state that has no name at "/psi". */
static tnio_status name_state(const tnio_document *document, tnio_document **out,
                              tnio_error **err) {
    if (!same_text(tnio_document_path(document, 0), "/") ||
        tnio_document_kind(document, 0) != TNIO_MPS) {
        *out = tnio_document_retain((tnio_document *)document);
        return TNIO_OK;
    }
    tnio_document_new(tnio_document_context(document), out, err);
    tnio_document_add_from(*out, "/psi", document, 0, err);
    return tnio_value_set_copy(tnio_document_attributes(*out), tnio_document_attributes(document),
                               err);
}

/* ---- Objects --------------------------------------------------------------------------------- */

static tnio_status note_losses(tenpy_saver *self, const char *path, tnio_error **err) {
    static const struct {
        uint32_t bit;
        const char *text;
    } losses[] = {
        {TENPY_LOST_ATTRIBUTES, TENPY_ATTRIBUTES_NOTE},
        {TENPY_LOST_LEG_NAMES, TENPY_LEG_NAMES_NOTE},
        {TENPY_LOST_FERMION_COUNTS, TENPY_FERMION_COUNTS_NOTE},
        {TENPY_LOST_DIPOLES,
         "its DipolarChargeInfo becomes a plain ChargeInfo, which a dipolar model does not accept"},
        {TENPY_LOST_PIPES, "a pipe that is not what its parts give becomes a plain leg"},
        {TENPY_LOST_TYPES, "a value changes its type, as a path does to text, or a long list of "
                           "numbers to an array"}};
    uint32_t lost = self->lost;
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
        const tnio_leg *leg = tnio_tensor_leg(tensor, axis);
        const tnio_value *attributes = tnio_leg_attributes(leg);
        bool has_name = tnio_value_type(tnio_leg_name(leg)) != TNIO_NULL;
        self->lost |= has_name && !is_label ? TENPY_LOST_LEG_NAMES : 0;
        self->lost |= tnio_value_count(attributes) > (tnio_value_get(attributes, "tenpy") != NULL)
                          ? TENPY_LOST_ATTRIBUTES
                          : 0;
    }
    const tnio_symmetry *symmetry = tnio_tensor_symmetry(tensor);
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(symmetry); i++) {
        bool counts = tnio_symmetry_counts_fermions(tnio_symmetry_kind(symmetry, i));
        self->lost |= counts ? TENPY_LOST_FERMION_COUNTS : 0;
    }
    tnio_context *ctx = tnio_symmetry_context(symmetry);
    self->lost |= tnio_attributes_matter(ctx, tnio_tensor_attributes(tensor), NULL)
                      ? TENPY_LOST_ATTRIBUTES
                      : 0;
    return tenpy_save_array(self, path, tensor, labels, err);
}

static tnio_status save_plain_array(tenpy_saver *self, const char *path, const tnio_tensor *tensor,
                                    const tnio_value *info, tnio_error **err) {
    bool is_held = false;
    {
        H5_SESSION();
        is_held = h5_holds_array(tensor);
    }
    if (!is_held) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "%s: tenpy cannot hold an array of %s numbers", path,
                    tnio_tensor_scalar(tensor));
    }
    bool is_same = same_text(text_member(info, "type"), "array") && !tnio_value_get(info, "raw");
    self->lost |= is_same ? 0 : TENPY_LOST_TYPES;
    TRY(h5_save_array(&self->h5, path, tensor, err));
    H5_SESSION();
    return tenpy_mark_array(self, PLACE(h5_file_id(self->h5.file), path), info, err);
}

static tnio_status save_object(tenpy_saver *self, const tnio_document *document, int64_t index,
                               const char *path, tnio_error **err) {
    const char *name = tnio_document_path(document, index);
    const tnio_value *info = type_info(types_at(tnio_document_types(document), name));
    const tnio_chain *chain = tnio_document_chain_at(document, index);
    const tnio_tensor *tensor = tnio_document_tensor_at(document, index);
    const tnio_value *own = chain ? tnio_value_get(tnio_chain_attributes(chain), "tenpy")
                                  : tnio_value_get(info, "details");
    uint32_t lost_before = self->lost;
    self->names_charges = tensor || tenpy_names_charges(self->h5.job, chain);
    /* TeNPy 1.1.1 fails to load a DipolarChargeInfo, even from its own files. */
    self->lost = tnio_value_get(own, "dipoles") ? TENPY_LOST_DIPOLES : 0;
    self->lost |= tnio_value_get(own, "members") ? TENPY_LOST_ATTRIBUTES : 0;
    TRY(tnio_value_set_map(self->shared, err));
    if (chain) {
        TRY(tenpy_save_chain(self, path, chain, err));
    } else if (tnio_document_is_array(document, index)) {
        TRY(save_plain_array(self, path, tensor, info, err));
    } else {
        TRY(save_tensor(self, path, tensor, err));
    }
    TRY(note_losses(self, name, err));
    self->lost = lost_before;
    return TNIO_OK;
}

/* ---- The file -------------------------------------------------------------------------------- */

static tnio_status begin_file(tenpy_saver *self, tnio_error **err) {
    H5_SESSION();
    TRY(h5_writer_open(&self->h5, NULL, err));
    return tenpy_start_types(self, err);
}

static tnio_status finish_file(tenpy_saver *self, tnio_error **err) {
    H5_SESSION();
    return h5_file_finish(self->h5.file, err);
}

static void saver_clear(tenpy_saver *self) {
    h5_release(&self->text_type);
    h5_release(&self->bool_type);
    h5_writer_clear(&self->h5);
    tnio_value_free(self->shared);
}

tnio_status tenpy_save(tnio_job *job, const tnio_document *document, tnio_output *output,
                       tnio_error **err) {
    SCOPED(document, named);
    if (tnio_document_num_objects(document) == 0 &&
        tnio_value_count(tnio_document_attributes(document)) == 0) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "tenpy cannot hold a document without objects or attributes");
    }
    if (same_text(tnio_document_path(document, 0), "/") && tnio_document_is_array(document, 0)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "tenpy cannot hold plain data without a name");
    }
    TRY(check_ranks(document, err));
    TRY(name_state(document, &named, err));
    __attribute__((cleanup(saver_clear)))
    tenpy_saver self = {.text_type = H5I_INVALID_HID, .bool_type = H5I_INVALID_HID};
    TRY(tnio_value_new(&self.shared, err));
    TRY(h5_writer_begin(&self.h5, job, output, err));
    TRY(begin_file(&self, err));
    TRY(tenpy_save_tree(&self, named, save_object, err));
    TRY(finish_file(&self, err));
    return note_losses(&self, "/", err);
}
