/* tnio-checkpoint-v1: any document, in any format, bound by a manifest. */
#include "modules/run/checkpoint.h"
#include "modules/run/own/own.h"
#include "modules/run/tracer.h"

static void describe_tensor(const tnio_tensor *tensor, buffer *out) {
    buffer_printf(out, "%s %" PRId64 " %" PRId64, tnio_tensor_scalar(tensor),
                  tnio_tensor_num_blocks(tensor), tnio_tensor_size(tensor));
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        const tnio_leg *leg = tnio_tensor_leg(tensor, axis);
        buffer_printf(out, " %" PRId64 ":%" PRId64, tnio_leg_num_sectors(leg), tnio_leg_dim(leg));
    }
    buffer_append_text(out, "\n");
}

static void describe_node(const tnio_network *network, int64_t node, buffer *out) {
    const tnio_tensor *tensor = tnio_network_node(network, node);
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        buffer_printf(out, "%" PRId64 " ", tnio_network_node_edges(network, node)[axis]);
    }
    describe_tensor(tensor, out);
}

/* The text is specified in docs/formats/run-files.md, and must never change. */
static tnio_status fingerprint(const tnio_document *state, bool has_arrays, digest *out,
                               tnio_error **err) {
    SCOPED_BUFFER(text);
    for (int64_t i = 0; i < tnio_document_num_objects(state); i++) {
        const tnio_chain *chain = tnio_document_chain_at(state, i);
        const tnio_network *network = tnio_document_network_at(state, i);
        int32_t kind = tnio_document_kind(state, i);
        if (!has_arrays && tnio_document_is_array(state, i)) {
            continue;
        }
        buffer_printf(&text, "%s\n", tnio_document_path(state, i));
        if (kind == TNIO_TENSOR) {
            describe_tensor(tnio_document_tensor_at(state, i), &text);
        } else if (!chain && !network) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED, "a checkpoint cannot hold a %s",
                        tnio_kind_name(kind));
        }
        for (int64_t site = 0; site < tnio_chain_num_sites(chain); site++) {
            describe_tensor(tnio_chain_site(chain, site), &text);
        }
        for (int64_t node = 0; node < tnio_network_num_nodes(network); node++) {
            describe_node(network, node, &text);
        }
    }
    *out = digest_of(buffer_text(&text), text.size);
    return text.failed ? FAIL_MEMORY(err) : TNIO_OK;
}

/* `format` may be NULL. No gauge matters, since no number is read. */
static tnio_status open_structure(const tnio_job *job, tnio_input *input, const char *format,
                                  tnio_document **out, tnio_error **err) {
    SCOPED(options, options);
    copy_threads(job, &options, err);
    tnio_options_set(options, "any_gauge", "true", err);
    if (format) {
        TRY(tnio_options_set(options, "format", format, err));
    }
    return tnio_open_from(tnio_job_context(job), input, options, out, err);
}

static tnio_status check_cover(const char *path, const tnio_run_range *ranges, int64_t count,
                               tnio_error **err) {
    struct stat status;
    int64_t end = 0;
    bool follow = count > 0;
    for (int64_t i = 0; follow && i < count; i++) {
        follow = ranges[i].offset == end && checked_add(end, ranges[i].size, &end);
    }
    if (stat(path, &status) != 0) {
        return FAIL_ERRNO(err, "cannot find the state");
    }
    return follow && end == status.st_size
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_ARGUMENT, "the delegate's ranges do not cover the state");
}

static tnio_status measure(const tnio_document *state, int64_t *size, tnio_error **err) {
    SCOPED_ARRAY(tnio_tensor *, tensors);
    int64_t count = 0;
    TRY(tnio_document_list_tensors(state, &tensors, &count, err));
    for (int64_t i = 0; i < count; i++) {
        *size += min_i64(tnio_tensor_size(tensors[i]), INT64_MAX - *size);
    }
    return TNIO_OK;
}

/* A directory is left to the manifest, as is an empty file. */
static tnio_status bind_traced(const draft *content, tracer *trace, tnio_value *known,
                               tnio_error **err) {
    struct stat status;
    if (fstatat(content->place->fd, STATE_STEM, &status, 0) != 0) {
        return FAIL_ERRNO(err, "cannot find the state");
    }
    if (!S_ISREG(status.st_mode) || status.st_size == 0) {
        return TNIO_OK;
    }
    SCOPED_FD(fd);
    int64_t size = 0;
    TRY(folder_open_file(content->place, STATE_STEM, &fd, &size, err));
    TRY_AT(tracer_bind(trace, content->job, fd, size, tnio_value_push(known, err), err), err,
           "the state");
    return TNIO_OK;
}

/* A file is hashed as it is written, so `known` gets its entry, as yet without a path. */
static tnio_status write_state(const draft *content, const char *path, tnio_value *known,
                               tnio_error **err) {
    const tnio_run_delegate *delegate = job_delegate(content->job);
    if (delegate) {
        SCOPED_ARRAY(tnio_run_range, ranges);
        int64_t count = 0;
        TRY(delegate->save(delegate->user, path, &ranges, &count, err));
        TRY(check_cover(path, ranges, count, err));
        return entry_set_ranges(tnio_value_push(known, err), ranges, count, err);
    }
    SCOPED_TRACER(trace);
    SCOPED(options, options);
    int64_t size = 0;
    TRY(measure(content->state, &size, err));
    tnio_options_copy(content->options, &options, err);
    TRY(tnio_options_set(options, "sync", "true", err));
    TRY(tracer_attach(&trace, size, options, err));
    TRY(tnio_save(content->state, path, options, err));
    return bind_traced(content, &trace, known, err);
}

static int64_t count_kind(const tnio_document *state, int32_t kind) {
    int64_t count = 0;
    for (int64_t i = 0; i < tnio_document_num_objects(state); i++) {
        count += tnio_document_kind(state, i) == kind;
    }
    return count;
}

/* Another library's format may restrict a symmetry. A solver could not go on from
 * such blocks, and they would push the good checkpoints out. */
static tnio_status check_symmetries(const tnio_document *state, const tnio_document *saved,
                                    tnio_error **err) {
    const tnio_format *format = NULL;
    TRY(tnio_context_find(tnio_document_context(saved), TNIO_FORMAT_INTERFACE,
                          tnio_document_format(saved), (const void **)&format, err));
    for (int64_t i = 0; format->capabilities && i < tnio_document_num_objects(state); i++) {
        const tnio_symmetry *given = tnio_document_symmetry(state, i);
        const tnio_symmetry *kept = tnio_document_symmetry(saved, i);
        if (tnio_symmetry_is_abelian(given) != tnio_symmetry_is_abelian(kept) ||
            tnio_symmetry_is_fermionic(given) != tnio_symmetry_is_fermionic(kept)) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED,
                        "in the format %s, %s would come back with the symmetry %s in place of %s; "
                        "keep checkpoints in a native format, such as cbor",
                        tnio_document_format(saved), tnio_document_path(state, i),
                        tnio_symmetry_name(kept), tnio_symmetry_name(given));
        }
    }
    return TNIO_OK;
}

static tnio_status record_verdict(const draft *content, survey *search, const tnio_document *saved,
                                  tnio_error **err) {
    SCOPED(value, record);
    TRY(survey_end(search, saved, &content->lineage->finite, content->verdict, err));
    if (tnio_value_count(content->verdict->spoiled) == 0) {
        SCOPED_BUFFER(text);
        buffer_append_text(&text, "The job that saved this state allowed its infinities or NaN.\n");
        return content->verdict->is_excused ? folder_write(content->place, EXCUSE_FILE, &text, err)
                                            : TNIO_OK;
    }
    tnio_value_new(&record, err);
    put_text(record, "schema_version", NOT_FINITE_VERSION, err);
    TRY(put_copy(record, "objects", content->verdict->spoiled, err));
    if (content->verdict->part) {
        TRY(put_text(record, "part", content->verdict->part, err));
    }
    return record_write(content->place, NOT_FINITE_FILE, record, err);
}

/* Opening what was saved shows that a resume can, and gives the format that the options chose. */
static tnio_status save_state(const draft *content, const char **format, digest *structure,
                              tnio_value *known, tnio_error **err) {
    SCOPED_ARRAY(char, path);
    SCOPED(input, input);
    SCOPED(document, saved);
    SCOPED_SURVEY(search);
    TRY(join_path(content->place->path, STATE_STEM, &path, err));
    /* It runs while the save waits for the disk. */
    if (content->verdict) {
        TRY(survey_begin(&search, content->job, content->state, err));
    }
    TRY(write_state(content, path, known, err));
    TRY(tnio_input_from_path(path, &input, err));
    TRY(open_structure(content->job, input, NULL, &saved, err));
    *format = tnio_document_format(saved);
    if (count_kind(saved, TNIO_TENSOR) != count_kind(content->state, TNIO_TENSOR) ||
        count_kind(saved, TNIO_NETWORK) != count_kind(content->state, TNIO_NETWORK) ||
        tnio_document_num_objects(saved) != tnio_document_num_objects(content->state)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "with this format and these options, it would not give the same objects back");
    }
    TRY(check_symmetries(content->state, saved, err));
    if (content->verdict) {
        TRY(record_verdict(content, &search, saved, err));
    }
    return fingerprint(saved, true, structure, err);
}

/* Gives the state its format's first suffix, for the sake of other programs. */
static tnio_status name_state(const draft *content, const char *format, buffer *name,
                              tnio_error **err) {
    const tnio_format *vtable = NULL;
    TRY(tnio_context_find(tnio_job_context(content->job), TNIO_FORMAT_INTERFACE, format,
                          (const void **)&vtable, err));
    const char *suffixes = vtable->alias ? vtable->alias : "";
    buffer_printf(name, STATE_STEM "%.*s", (int)strcspn(suffixes, " /"), suffixes);
    return name->failed ? FAIL_MEMORY(err)
                        : folder_move(content->place, STATE_STEM, content->place, name->data, err);
}

static tnio_status write_checkpoint(const draft *content, tnio_error **err) {
    const char *format = NULL;
    digest structure;
    SCOPED_BUFFER(name);
    SCOPED(value, envelope);
    SCOPED(value, known);
    TRY(binding_new_record(content->config, ENVELOPE, &envelope, err));
    const char *name_of_run = text_member(content->config->config, "run_id");
    TRY(put_text(envelope, "run_id", name_of_run ? name_of_run : "unnamed", err));
    TRY(apply_progress(&own_progress, content->progress, tnio_value_put(envelope, "progress", err),
                       err));
    tnio_value_new(&known, err);
    TRY(tnio_value_set_list(known, err));
    TRY(save_state(content, &format, &structure, known, err));
    TRY(name_state(content, format, &name, err));
    if (tnio_value_count(known)) {
        TRY(put_text(tnio_value_at(known, 0), "path", name.data, err));
    }
    tnio_value *state = tnio_value_put(envelope, "state", err);
    put_text(state, "path", name.data, err);
    put_text(state, "format", format, err);
    TRY(put_text(state, "layout_fingerprint", structure.hex, err));
    TRY(record_write(content->place, ENVELOPE_FILE, envelope, err));
    return manifest_write(content->job, content->place, content->config, known, err);
}

static tnio_status check_bound(const checkpoint *self, const char *name, tnio_error **err) {
    SCOPED(value, unbound);
    TRY(manifest_find_unbound(&self->place, name, self->manifest, &unbound, err));
    return tnio_value_count(unbound) == 0
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT, "%s/%s: " MANIFEST_FILE " does not list it",
                      self->place.path, tnio_value_text(tnio_value_at(unbound, 0)));
}

static tnio_status verify_checkpoint(checkpoint *self, tnio_job *job, tnio_error **err) {
    tnio_context *ctx = tnio_job_context(job);
    if (!self->manifest) {
        return FAIL(err, TNIO_ERR_CORRUPT, "%s: it has no " MANIFEST_FILE, self->place.path);
    }
    TRY(check_bound(self, ENVELOPE_FILE, err));
    TRY(check_bound(self, CONFIG_FILE, err));
    TRY(check_bound(self, text_member(tnio_value_get(self->envelope, "state"), "path"), err));
    if (folder_has(&self->place, MARK_FILE)) {
        TRY(check_bound(self, MARK_FILE, err));
    }
    if (folder_has(&self->place, FIRST_CONFIG_FILE)) {
        TRY(check_bound(self, FIRST_CONFIG_FILE, err));
        TRY(binding_read_file(&self->first, ctx, &self->place, FIRST_CONFIG_FILE, err));
    }
    if (folder_has(&self->place, NOT_FINITE_FILE)) {
        TRY(check_bound(self, NOT_FINITE_FILE, err));
        TRY(record_read(ctx, &self->place, NOT_FINITE_FILE, NOT_FINITE, &self->not_finite, err));
    }
    tnio_value_new(&self->progress, err);
    return tnio_value_set_copy(self->progress, tnio_value_get(self->envelope, "progress"), err);
}

static tnio_status has_structure(const tnio_document *state, const tnio_value *bound, bool *out,
                                 tnio_error **err) {
    *out = false;
    /* Release 0.1 did not read the large arrays of TeNPy's and ITensor's files, nor count them. */
    bool may_lack_arrays = is_one_of(text_member(bound, "format"), NAMES("tenpy", "itensor"));
    for (int lacks = 0; !*out && lacks <= may_lack_arrays; lacks++) {
        digest structure;
        TRY(fingerprint(state, !lacks, &structure, err));
        *out = equal_ignoring_case(structure.hex, text_member(bound, "layout_fingerprint"));
    }
    return TNIO_OK;
}

static tnio_status open_input(const checkpoint *self, const char *path, tnio_input **out,
                              tnio_error **err) {
    TRY(tnio_input_from_path(path, out, err));
    return self->watcher ? sentry_watch(self->watcher, *out, err) : TNIO_OK;
}

static tnio_status open_state(const checkpoint *self, tnio_job *job, const tnio_options *options,
                              tnio_document **out, tnio_error **err) {
    const tnio_value *bound = tnio_value_get(self->envelope, "state");
    const char *format = text_member(bound, "format");
    const tnio_run_delegate *delegate = job_delegate(job);
    tnio_context *ctx = tnio_job_context(job);
    SCOPED_ARRAY(char, path);
    SCOPED(options, with_format);
    SCOPED(input, input);
    SCOPED(document, state);
    SCOPED(document, whole);
    TRY(join_path(self->place.path, text_member(bound, "path"), &path, err));
    /* The name comes from a file, so an unknown one is a missing plugin, and not a wrong option. */
    const void *plugin = NULL;
    TRY_AT(tnio_context_find(ctx, TNIO_FORMAT_INTERFACE, format, &plugin, err), err, "%s", path);
    tnio_options_copy(options, &with_format, err);
    TRY(tnio_options_set(with_format, "format", format, err));
    TRY(open_input(self, path, &input, err));
    if (delegate) {
        TRY(delegate->open(delegate->user, path, &state, err));
    } else {
        TRY(tnio_open_from(ctx, input, with_format, &state, err));
    }
    bool matches = false;
    TRY(has_structure(state, bound, &matches, err));
    /* The options may have selected a part. */
    if (!matches) {
        TRY(open_structure(job, input, format, &whole, err));
        TRY(has_structure(whole, bound, &matches, err));
    }
    if (!matches) {
        return FAIL(
            err, TNIO_ERR_MISMATCH,
            "%s: its structure is not the one that was saved, so a plugin reads it differently",
            path);
    }
    *out = TAKE(state);
    return TNIO_OK;
}

const checkpoint_methods own_checkpoints = {&own_dialect, &own_progress, write_checkpoint,
                                            verify_checkpoint, open_state};
