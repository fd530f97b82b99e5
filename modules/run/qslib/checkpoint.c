/* qslib-checkpoint-v1: an envelope that binds two small records and one NPY file for each array. */
#include "modules/run/checkpoint.h"
#include "modules/run/canonical.h"
#include "modules/run/qslib/array.h"
#include "modules/run/qslib/qslib.h"

/* The records that are stored twice: in the envelope, and in a file of their own. */
static const struct payload {
    const char *field, *file, *path_field, *checksum_field;
} payloads[] = {{"accepted_state", PAYLOAD_FILE, "payload_path", "payload_checksum"},
                {"rng_state", RNG_FILE, "rng_state_path", "rng_state_checksum"}};

static const char *const control_names[] = {"physical_time", "next_step", "rejected_steps",
                                            "parameter_layout_fingerprint", "evolution"};
static const char *const rng_names[] = {"algorithm", "seed", "position_blocks"};

static tnio_status copy_members(const tnio_value *from, int64_t count, const char *const *keys,
                                tnio_value *to, tnio_error **err) {
    for (int64_t i = 0; i < count; i++) {
        put_copy(to, keys[i], tnio_value_get(from, keys[i]), err);
    }
    return tnio_error_status(*err);
}

/* ---- Writing --------------------------------------------------------------------------------- */

/* A conversion could store more, but a resume would then get something else back. */
static tnio_status check_holdable(const char *path, const tnio_tensor *tensor, tnio_error **err) {
    const char *name = path + 1;
    if (!tensor || tnio_symmetry_num_kinds(tnio_tensor_symmetry(tensor)) > 0 ||
        !same_text(tnio_tensor_scalar(tensor), "f64")) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "qslib holds only f64 tensors without symmetry; a tnio-config-v1 takes any");
    }
    bool has_axes = tnio_tensor_rank(tensor) > 0;
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        has_axes &= tnio_leg_dim(tnio_tensor_leg(tensor, axis)) > 0;
    }
    if (!has_axes) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "qslib needs at least one axis, and no empty one");
    }
    return is_blank(name) || name[0] == '.' || strpbrk(name, "/\\")
               ? FAIL(err, TNIO_ERR_UNSUPPORTED,
                      "qslib needs a name such as /" PARAMETERS
                      ", with no leading dot, backslash or further slash")
               : TNIO_OK;
}

static tnio_status fit_state(const draft *content, tnio_document **out, tnio_error **err) {
    const tnio_capabilities arrays = {
        .struct_size = sizeof arrays,
        .holds = TNIO_HOLDS_TENSORS | TNIO_HOLDS_MANY_OBJECTS | TNIO_HOLDS_PATHS,
        .needs = TNIO_NEEDS_DENSE | TNIO_NEEDS_ROW_MAJOR | TNIO_NEEDS_WHOLE_DENSE,
        .scalars = (const char *const[]){"f64", NULL}};
    const tnio_document *state = content->state;
    for (int64_t i = 0; i < tnio_document_num_objects(state); i++) {
        const char *path = tnio_document_path(state, i);
        TRY_AT(check_holdable(path, tnio_document_tensor_at(state, i), err), err, "object %s",
               path);
    }
    TRY(tnio_document_fit(state, &arrays, content->options, out, err));
    return tnio_document_tensor(*out, PARAMETERS, NULL)
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_UNSUPPORTED, "qslib needs the tensor /" PARAMETERS);
}

/* `files` is the manifest's list of entries. */
static tnio_status write_array(const draft *content, const char *name, const tnio_tensor *tensor,
                               tnio_value *envelope, tnio_value *files, tnio_error **err) {
    SCOPED_BUFFER(path);
    int64_t size = 0;
    TRY_MEMORY(buffer_printf(&path, "%s.npy", name), err);
    tnio_value *state = tnio_value_get(envelope, "accepted_state");
    tnio_value *entry = tnio_value_push(tnio_value_get(envelope, "arrays"), err);
    put_text(entry, "name", name, err);
    put_text(entry, "path", path.data, err);
    put_text(entry, "dtype", "f64", err);
    TRY(put_text(entry, "order", "C", err));
    TRY(array_write(content->job, content->place, tensor, entry, &size, err));
    if (same_text(name, PARAMETERS)) {
        TRY(put_copy(state, "parameter_shape", tnio_value_get(entry, "shape"), err));
    }
    tnio_value *file = tnio_value_push(files, err);
    put_int(file, "bytes", size, err);
    return copy_members(entry, 2, (const char *const[]){"path", "checksum"}, file, err);
}

static tnio_status begin_envelope(const draft *content, const tnio_value *progress,
                                  tnio_value **out, tnio_error **err) {
    const tnio_value *controls = tnio_value_get(progress, "controls");
    binding_new_record(content->config, ENVELOPE, out, err);
    put_text(*out, "run_id", text_member(content->config->config, "run_id"), err);
    put_uint(*out, "accepted_step", uint_member(progress, "step"), err);
    put_text(*out, "parameter_layout_fingerprint",
             text_member(controls, "parameter_layout_fingerprint"), err);
    put_list(*out, "arrays", err);
    tnio_value *state = tnio_value_put(*out, "accepted_state", err);
    put_text(state, "schema_version", ACCEPTED_STATE_VERSION, err);
    put_uint(state, "accepted_steps", uint_member(progress, "step"), err);
    put_text(state, "dtype", "f64", err);
    put_text(state, "order", "C", err);
    copy_members(controls, COUNT_OF(control_names), control_names, state, err);
    tnio_value *rng = tnio_value_put(*out, "rng_state", err);
    put_text(rng, "schema_version", RNG_STATE_VERSION, err);
    return copy_members(tnio_value_get(progress, "rng"), COUNT_OF(rng_names), rng_names, rng, err);
}

static tnio_status write_payload(const folder *place, const struct payload *self,
                                 tnio_value *envelope, tnio_error **err) {
    SCOPED(value, ordered);
    SCOPED_BUFFER(text);
    TRY(record_check(tnio_value_get(envelope, self->field), ANY_ROLE, &ordered, err));
    TRY(canonical_print(ordered, PRINT_COMPACT, &text, err));
    put_text(envelope, self->path_field, self->file, err);
    TRY(put_text(envelope, self->checksum_field, digest_of(text.data, text.size).hex, err));
    return folder_write(place, self->file, &text, err);
}

static tnio_status write_checkpoint(const draft *content, tnio_error **err) {
    SCOPED(value, progress);
    SCOPED(value, envelope);
    SCOPED(value, files);
    SCOPED(document, state);
    tnio_value_new(&files, err);
    tnio_value_new(&progress, err);
    TRY(apply_progress(&qslib_progress, content->progress, progress, err));
    TRY(fit_state(content, &state, err));
    TRY(begin_envelope(content, progress, &envelope, err));
    for (int64_t i = 0; i < tnio_document_num_objects(state); i++) {
        const char *path = tnio_document_path(state, i);
        TRY_AT(
            write_array(content, path + 1, tnio_document_tensor_at(state, i), envelope, files, err),
            err, "object %s", path);
    }
    for (int64_t i = 0; i < COUNT_OF(payloads); i++) {
        TRY(write_payload(content->place, &payloads[i], envelope, err));
    }
    TRY(record_write(content->place, ENVELOPE_FILE, envelope, err));
    /* qslib ignores the manifest. tnio needs it for the envelope, the configuration and the mark.
     */
    return manifest_write(content->job, content->place, content->config, files, err);
}

/* ---- Reading --------------------------------------------------------------------------------- */

/* `hashed` maps the manifest's paths to their checksums, so that no file is hashed twice. */
static tnio_status verify_file(checkpoint *self, tnio_job *job, const tnio_value *hashed,
                               const char *path, const char *checksum, tnio_error **err) {
    const char *known = text_member(hashed, path);
    if (known && equal_ignoring_case(known, checksum)) {
        return TNIO_OK;
    }
    SCOPED(value, entry);
    tnio_value_new(&entry, err);
    put_text(entry, "path", path, err);
    TRY(put_text(entry, "checksum", checksum, err));
    return entry_verify(job, &self->place, entry, &self->verified, err);
}

static tnio_status verify_checksums(checkpoint *self, tnio_job *job, tnio_error **err) {
    const tnio_value *arrays = tnio_value_get(self->envelope, "arrays");
    SCOPED(value, hashed);
    TRY(index_entries(tnio_value_get(self->manifest, "entries"), &hashed, err));
    for (int64_t i = 0; i < COUNT_OF(payloads); i++) {
        TRY(verify_file(self, job, hashed, payloads[i].file,
                        text_member(self->envelope, payloads[i].checksum_field), err));
    }
    for (int64_t i = 0; i < tnio_value_count(arrays); i++) {
        const tnio_value *array = tnio_value_at(arrays, i);
        TRY(verify_file(self, job, hashed, text_member(array, "path"),
                        text_member(array, "checksum"), err));
    }
    return TNIO_OK;
}

static tnio_status derive_progress(checkpoint *self, tnio_error **err) {
    SCOPED(value, given);
    tnio_value_new(&given, err);
    put_uint(given, "step", uint_member(self->envelope, "accepted_step"), err);
    copy_members(tnio_value_get(self->envelope, "rng_state"), COUNT_OF(rng_names), rng_names,
                 tnio_value_put(given, "rng", err), err);
    copy_members(tnio_value_get(self->envelope, "accepted_state"), COUNT_OF(control_names),
                 control_names, tnio_value_put(given, "controls", err), err);
    TRY(tnio_value_new(&self->progress, err));
    return shape_apply(&qslib_progress, given, self->progress, err);
}

static tnio_status verify_checkpoint(checkpoint *self, tnio_job *job, tnio_error **err) {
    const tnio_value *arrays = tnio_value_get(self->envelope, "arrays");
    TRY(verify_checksums(self, job, err));
    for (int64_t i = 0; i < COUNT_OF(payloads); i++) {
        SCOPED(value, stored);
        TRY(record_read(tnio_job_context(job), &self->place, payloads[i].file, ANY_ROLE, &stored,
                        err));
        if (!tnio_value_equal(stored, tnio_value_get(self->envelope, payloads[i].field))) {
            return INVALID(err, "%s/%s: it differs from \"%s\" in " ENVELOPE_FILE, self->place.path,
                           payloads[i].file, payloads[i].field);
        }
    }
    for (int64_t i = 0; i < tnio_value_count(arrays); i++) {
        TRY(array_check(job, &self->place, tnio_value_at(arrays, i), err));
    }
    return derive_progress(self, err);
}

static tnio_status add_array(tnio_document *state, const folder *place, const tnio_value *entry,
                             tnio_error **err) {
    const char *name = text_member(entry, "name");
    SCOPED(tensor, tensor);
    SCOPED(error, fault);
    TRY(array_open(tnio_document_context(state), place, entry, &tensor, err));
    tnio_status status = tnio_document_add_tensor(state, name, tensor, &fault);
    return fault
               ? FAIL(err, status == TNIO_ERR_ARGUMENT ? TNIO_ERR_UNSUPPORTED : status,
                      "%s: the array \"%.200s\": %s", place->path, name, tnio_error_message(fault))
               : TNIO_OK;
}

static tnio_status open_state(const checkpoint *self, tnio_job *job, const tnio_options *options,
                              tnio_document **out, tnio_error **err) {
    const tnio_value *arrays = tnio_value_get(self->envelope, "arrays");
    SCOPED(document, state);
    TRY(tnio_document_new(tnio_job_context(job), &state, err));
    for (int64_t i = 0; i < tnio_value_count(arrays); i++) {
        TRY(add_array(state, &self->place, tnio_value_at(arrays, i), err));
    }
    TRY_AT(tnio_document_admit(state, options, out, err), err, "%s", self->place.path);
    return TNIO_OK;
}

const checkpoint_methods qslib_checkpoints = {&qslib_dialect, &qslib_progress, write_checkpoint,
                                              verify_checkpoint, open_state};
