#include "modules/run/checkpoint.h"

#include "modules/run/writer.h"

static const checkpoint_methods *methods_of(const dialect *family) {
    static const checkpoint_methods *const all[] = {&own_checkpoints, &qslib_checkpoints};
    for (int64_t i = 0; i < COUNT_OF(all); i++) {
        if (all[i]->family == family) {
            return all[i];
        }
    }
    return NULL;
}

tnio_status progress_step(const tnio_value *progress, uint64_t *step, tnio_error **err) {
    const tnio_value *given = tnio_value_get(progress, "step");
    int32_t type = tnio_value_type(given);
    *step = tnio_value_uint(given);
    return type == TNIO_UINT || (type == TNIO_INT && tnio_value_int(given) >= 0)
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_ARGUMENT, "the progress needs a \"step\": an integer from 0");
}

tnio_status check_progress(const dialect *family, const tnio_value *progress, tnio_error **err) {
    SCOPED(value, checked);
    tnio_value_new(&checked, err);
    return apply_progress(methods_of(family)->progress, progress, checked, err);
}

/* The caller's own values may exceed a limit that only reading applies. No resume would work. */
static tnio_status check_readable(tnio_context *ctx, const folder *place, tnio_error **err) {
    SCOPED(value, envelope);
    SCOPED_BINDING(config);
    TRY(record_read(ctx, place, ENVELOPE_FILE, ENVELOPE, &envelope, err));
    return binding_read(&config, ctx, place, err);
}

static tnio_status check_delegate(const tnio_job *job, const dialect *family, tnio_error **err) {
    return family->has_ranges || !job_delegate(job)
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_UNSUPPORTED,
                      "several processes cannot share a checkpoint of %s", family->name);
}

/* Leaves the configuration that the checkpoint is made with in `content`. */
static tnio_status write_configs(draft *content, const folder *place, tnio_error **err) {
    const binding *first = content->config;
    content->config = content->lineage ? &content->lineage->config : first;
    if (!names_config(first, content->config->checksum.hex)) {
        TRY(record_write(place, FIRST_CONFIG_FILE, first->config, err));
    }
    return record_write(place, CONFIG_FILE, content->config->config, err);
}

static void take_verdict(lineage *self, verdict *found, uint64_t step, tnio_job *job,
                         const char *path) {
    SCOPED_BUFFER(text);
    if (tnio_value_count(found->spoiled) > 0) {
        buffer_printf(&text, "%s: it is saved, but no job will resume from it, since ", path);
        describe_spoiled(found->spoiled, found->part, &text);
        buffer_append_text(&text, "; if that is normal, name the state with must_be_finite");
        tnio_job_advise(job, buffer_text(&text));
        return;
    }
    if (found->doubtful) {
        buffer_printf(&text,
                      "%s: %.200s now holds an infinity or NaN. It is taken for a result, but "
                      "step %" PRIu64 " is kept; name the state with must_be_finite to be exact",
                      path, found->doubtful, self->good_step);
        tnio_job_advise(job, buffer_text(&text));
    }
    tnio_value_free(self->finite.arrays);
    self->finite.arrays = TAKE(found->arrays);
    self->good_step = step;
}

static tnio_status write_directory(draft content, const char *path, tnio_error **err) {
    struct stat old;
    if (lstat(path, &old) == 0) {
        return tnio_error_set_errno(err, EEXIST, "a checkpoint replaces nothing");
    }
    uint64_t step = 0;
    const char *temporary = NULL;
    SCOPED(job, job);
    SCOPED(output, output);
    SCOPED_FOLDER(place);
    SCOPED_VERDICT(found);
    TRY(progress_step(content.progress, &step, err));
    TRY(tnio_job_new(tnio_document_context(content.state), content.options, 0, &job, err));
    TRY(check_delegate(job, content.config->dialect, err));
    tnio_output_to_path(path, &output, err);
    tnio_output_begin(output, job, err);
    TRY(tnio_output_directory(output, &temporary, err));
    TRY(folder_open(temporary, false, &place, err));
    TRY(write_configs(&content, &place, err));
    if (content.mark) {
        TRY(record_write(&place, MARK_FILE, content.mark, err));
    }
    content.job = job;
    content.place = &place;
    content.verdict = content.lineage ? &found : NULL;
    TRY(methods_of(content.config->dialect)->write(&content, err));
    TRY(check_readable(tnio_job_context(job), &place, err));
    if (content.heed) {
        TRY(content.heed(content.user, &found, err));
    }
    if (content.writer) {
        TRY(writer_check(content.writer, err));
    }
    TRY(tnio_output_commit(output, err));
    if (content.lineage) {
        take_verdict(content.lineage, &found, step, job, path);
    }
    return TNIO_OK;
}

tnio_status checkpoint_write(draft content, const char *path, tnio_error **err) {
    TRY_AT(write_directory(content, path, err), err, "cannot save the checkpoint %s", path);
    return TNIO_OK;
}

tnio_status tnio_checkpoint_save(const tnio_document *state, const char *path,
                                 const tnio_value *config, const tnio_value *progress,
                                 const tnio_options *options, tnio_error **err) {
    ENTER(err, state, path, config, progress);
    TRY(check_file_name(path, err));
    SCOPED_BINDING(bound);
    TRY(binding_init(&bound, config, err));
    return checkpoint_write(
        (draft){.config = &bound, .state = state, .progress = progress, .options = options}, path,
        err);
}

static tnio_status read_stored_config(checkpoint *self, tnio_context *ctx, const char *checksum,
                                      tnio_error **err) {
    TRY(binding_read(&self->made_with, ctx, &self->place, err));
    return names_config(&self->made_with, checksum)
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT,
                      "%s: " CONFIG_FILE " is not the configuration that " ENVELOPE_FILE " names",
                      self->place.path);
}

tnio_status checkpoint_admit(const checkpoint *self, tnio_job *job, const binding *config,
                             buffer *unmet, tnio_error **err) {
    if (self->made_with.config) {
        return binding_admit(config, &self->made_with, job, &self->place, unmet, err);
    }
    TRY(check_may_change(config, job, err));
    return checkpoint_check_run(self, job, config, err);
}

tnio_status checkpoint_check_run(const checkpoint *self, tnio_job *job, const binding *first,
                                 tnio_error **err) {
    return self->first.config ? binding_check_same(first, &self->first, &self->place, err)
                              : binding_check(first, text_member(self->envelope, "config_checksum"),
                                              tnio_job_context(job), &self->place, err);
}

/* Leaves out one entry, if `left` is given and that may be a state with several ranges. */
static tnio_status verify_entries(checkpoint *self, tnio_job *job, const tnio_value **left,
                                  tnio_error **err) {
    const tnio_value *entries = tnio_value_get(self->manifest, "entries");
    for (int64_t i = 0; i < tnio_value_count(entries); i++) {
        const tnio_value *entry = tnio_value_at(entries, i);
        if (left && !*left && tnio_value_count(tnio_value_get(entry, "ranges")) > 1 &&
            strncmp(text_member(entry, "path"), STATE_STEM, strlen(STATE_STEM)) == 0) {
            *left = entry;
        } else {
            TRY(entry_verify(job, &self->place, entry, &self->verified, err));
        }
    }
    return TNIO_OK;
}

/* The formats of other libraries, and the helper process, may read past the input. */
static bool can_watch(const checkpoint *self, tnio_job *job, const tnio_value *entry) {
    const tnio_value *state = tnio_value_get(self->envelope, "state");
    const tnio_format *format = NULL;
    return !job_delegate(job) &&
           same_text(text_member(state, "path"), text_member(entry, "path")) &&
           tnio_context_find(tnio_job_context(job), TNIO_FORMAT_INTERFACE,
                             text_member(state, "format"), (const void **)&format,
                             NULL) == TNIO_OK &&
           !format->capabilities && !(format->flags & TNIO_FORMAT_MAY_CRASH);
}

static tnio_status examine(checkpoint *self, tnio_job *job, const char *path, const binding *config,
                           bool may_watch, tnio_error **err) {
    tnio_context *ctx = tnio_job_context(job);
    const folder *place = &self->place;
    const tnio_value *left = NULL;
    TRY(folder_open(path, false, &self->place, err));
    if (folder_has(place, MANIFEST_FILE)) {
        TRY(record_read(ctx, place, MANIFEST_FILE, MANIFEST, &self->manifest, err));
        TRY(verify_entries(self, job, may_watch ? &left : NULL, err));
    }
    TRY(record_read(ctx, place, ENVELOPE_FILE, ENVELOPE, &self->envelope, err));
    if (left && can_watch(self, job, left)) {
        TRY(sentry_new(job, place, left, &self->watcher, err));
    } else if (left) {
        TRY(entry_verify(job, place, left, &self->verified, err));
    }
    const char *checksum = text_member(self->envelope, "config_checksum");
    if (self->manifest &&
        !equal_ignoring_case(checksum, text_member(self->manifest, "config_checksum"))) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "%s: " MANIFEST_FILE " and " ENVELOPE_FILE " name different configurations",
                    place->path);
    }
    TRY(methods_of(record_dialect(self->envelope))->verify(self, job, err));
    if (folder_has(place, CONFIG_FILE)) {
        TRY(read_stored_config(self, ctx, checksum, err));
    }
    if (folder_has(place, MARK_FILE)) {
        TRY(record_read(ctx, place, MARK_FILE, MARK, &self->mark, err));
    }
    return checkpoint_admit(self, job, config, NULL, err);
}

tnio_status checkpoint_verify(checkpoint *self, tnio_job *job, const char *path,
                              const binding *config, tnio_error **err) {
    return examine(self, job, path, config, false, err);
}

tnio_status checkpoint_inspect(checkpoint *self, tnio_job *job, const char *path,
                               const binding *config, tnio_error **err) {
    return examine(self, job, path, config, true, err);
}

static tnio_status load_state(checkpoint *self, tnio_job *job, const tnio_options *options,
                              tnio_error **err) {
    TRY(methods_of(record_dialect(self->envelope))
            ->open_state(self, job, options, &self->state, err));
    if (self->watcher) {
        sentry_trail(self->watcher);
    }
    return tnio_document_load(self->state, options, err);
}

tnio_status checkpoint_load(checkpoint *self, tnio_job *job, const char *path,
                            const binding *config, const tnio_options *options, tnio_error **err) {
    SCOPED(error, fault);
    if (checkpoint_inspect(self, job, path, config, &fault) == TNIO_OK && self->watcher &&
        load_state(self, job, options, &self->failure) == TNIO_ERR_CANCELLED) {
        return pass_error(err, &self->failure);
    }
    /* Whatever else went wrong, only the checksums say whether the state is damaged. */
    if (self->watcher && !is_damage(fault) && tnio_error_status(fault) != TNIO_ERR_CANCELLED) {
        TRY(sentry_finish(self->watcher, job, err));
    }
    return pass_error(err, &fault);
}

tnio_status fail_not_finite(const char *path, const tnio_value *spoiled, const char *part,
                            tnio_error **err) {
    SCOPED_BUFFER(text);
    describe_spoiled(spoiled, part, &text);
    return FAIL(err, TNIO_ERR_CORRUPT, "%s: %s", path, buffer_text(&text));
}

/* The numbers of a shared state are with the other processes. Its leader needs only to know which
 * plain arrays are finite, and reads those itself. */
static tnio_status open_shared_arrays(const checkpoint *self, tnio_context *ctx,
                                      tnio_document **out, tnio_error **err) {
    SCOPED(options, options);
    SCOPED(job, alone);
    SCOPED(document, state);
    tnio_options_new(&options, err);
    tnio_options_set(options, "any_gauge", "true", err);
    TRY(tnio_job_new(ctx, options, 0, &alone, err));
    TRY(methods_of(record_dialect(self->envelope))->open_state(self, alone, options, &state, err));
    *out = has_only_arrays(state) ? TAKE(state) : NULL;
    return TNIO_OK;
}

tnio_status checkpoint_judge(checkpoint *self, tnio_job *job, const tnio_options *options,
                             tnio_error **err) {
    SCOPED(document, shared);
    SCOPED_VERDICT(found);
    if (job_delegate(job)) {
        open_shared_arrays(self, tnio_job_context(job), &shared, &self->failure);
    } else if (!self->state && !self->failure) {
        load_state(self, job, options, &self->failure);
    }
    /* A failure is no damage, since the checksums match. checkpoint_take reports it. */
    if (self->failure || (!shared && !self->state)) {
        return TNIO_OK;
    }
    TRY(judge_state(shared ? shared : self->state, &found, err));
    self->finite_arrays = TAKE(found.arrays);
    return tnio_value_count(found.spoiled) && !folder_has(&self->place, EXCUSE_FILE)
               ? fail_not_finite(self->place.path, found.spoiled, found.part, err)
               : TNIO_OK;
}

tnio_status checkpoint_take(checkpoint *self, tnio_job *job, const tnio_options *options,
                            tnio_value **progress, tnio_document **state, tnio_error **err) {
    TRY_AT(check_delegate(job, record_dialect(self->envelope), err), err, "%s", self->place.path);
    TRY(pass_error(err, &self->failure));
    if (self->state) {
        *state = TAKE(self->state);
    } else {
        TRY(methods_of(record_dialect(self->envelope))->open_state(self, job, options, state, err));
    }
    GIVE(progress, TAKE(self->progress));
    return TNIO_OK;
}

void checkpoint_clear(checkpoint *self) {
    folder_close(&self->place);
    tnio_value_free(self->manifest);
    tnio_value_free(self->envelope);
    tnio_value_free(self->progress);
    tnio_value_free(self->mark);
    binding_clear(&self->made_with);
    binding_clear(&self->first);
    tnio_value_free(self->not_finite);
    tnio_value_free(self->finite_arrays);
    sentry_free(self->watcher);
    tnio_document_free(self->state);
    tnio_error_free(self->failure);
    *self = NO_CHECKPOINT;
}
