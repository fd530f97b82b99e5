/* Starting and resuming a run. */
#include "modules/run/run.h"

void tnio_run_free(tnio_run *self) {
    if (self && run_let_go(self)) {
        tnio_trajectory_free(self->trajectory);
        tnio_value_free(self->mark);
        binding_clear(&self->config);
        folder_close(&self->checkpoints);
        folder_close(&self->place);
        writer_close(&self->writer);
        binding_clear(&self->lineage.config);
        tnio_value_free(self->lineage.finite.arrays);
        tnio_value_free(self->lineage.finite.names);
        retention_forget(&self->kept);
        tnio_context_free(self->ctx);
        free(self);
    }
}

/* Otherwise an option for saving would work on the first start, and fail the first resume. */
static tnio_status check_open_options(tnio_context *ctx, const tnio_options *options,
                                      tnio_error **err) {
    SCOPED(document, empty);
    SCOPED(document, admitted);
    SCOPED(error, fault);
    TRY(tnio_document_new(ctx, &empty, err));
    tnio_status status = tnio_document_admit(empty, options, &admitted, &fault);
    return status == TNIO_ERR_OPTION ? pass_error(err, &fault) : TNIO_OK;
}

static tnio_status find_newest(const tnio_run *self, step_name *out, tnio_error **err) {
    SCOPED_HISTORY(all);
    TRY(history_read(&all, &self->place, err));
    *out = all.count > 0 ? name_of_step(all.steps[all.count - 1]) : (step_name){""};
    return TNIO_OK;
}

static tnio_status is_current(void *owner, bool *out, tnio_error **err) {
    tnio_run *self = owner;
    step_name newest;
    TRY(bind_to_run(&self->config, self->ctx, &self->place, err));
    TRY(find_newest(self, &newest, err));
    *out = same_text(newest.text, self->newest.text);
    return TNIO_OK;
}

static tnio_status clean(void *owner, tnio_error **err) {
    tnio_run *self = owner;
    folder_follow(&self->checkpoints);
    TRY(folder_clean(&self->checkpoints, "", err));
    return folder_clean(&self->place, CONFIG_FILE, err);
}

static tnio_status prepare(void *owner, tnio_error **err) {
    tnio_run *self = owner;
    if (self->has_checkpoint) {
        TRY(set_newer_aside(&self->place, self->last_step, err));
        self->newest = name_of_step(self->last_step);
    }
    if (folder_has(&self->place, CONFIG_FILE)) {
        return TNIO_OK;
    }
    return record_write(&self->place, CONFIG_FILE, self->config.config, err);
}

static const writer_duties duties = {is_current, clean, prepare};

/* Only a refusal that needs no checkpoint read can come before the lock, and so create no file. */
static tnio_status refuse_early(const tnio_run *self, tnio_job *job, tnio_error **err) {
    SCOPED_BINDING(first);
    SCOPED_HISTORY(all);
    TRY(bind_to_run(&first, self->ctx, &self->place, err));
    if (first.config && is_run(&self->place)) {
        TRY(history_read(&all, &self->place, err));
    }
    for (int64_t i = all.count - 1; i >= 0; i--) {
        if (history_holds(&all, all.steps[i], FIRST_CONFIG_FILE)) {
            return TNIO_OK;
        }
    }
    return binding_admit(&self->lineage.config, &first, job, &self->place, NULL, err);
}

/* A run that has lost its CONFIG_FILE gets it back from a checkpoint. */
static tnio_status find_first_config(tnio_run *self, const checkpoint *latest, tnio_error **err) {
    const binding *first = latest->first.config       ? &latest->first
                           : latest->made_with.config ? &latest->made_with
                                                      : &self->lineage.config;
    return self->config.config ? TNIO_OK : binding_init(&self->config, first->config, err);
}

static tnio_status resume(tnio_run *self, tnio_job *job, const tnio_options *options,
                          tnio_value **progress, tnio_document **state, tnio_error **err) {
    SCOPED_CHECKPOINT(latest);
    SCOPED(options, loading);
    TRY(tnio_options_copy(options, &loading, err));
    TRY(find_newest(self, &self->newest, err));
    TRY(history_find_latest(job, &self->place, &self->config, loading, &latest, err));
    TRY(history_admit(job, &self->place, &self->config, &latest, &self->lineage.config, err));
    TRY(find_first_config(self, &latest, err));
    if (!latest.envelope) {
        return TNIO_OK;
    }
    self->has_checkpoint = true;
    self->last_step = uint_member(latest.progress, "step");
    self->mark = TAKE(latest.mark);
    self->lineage.finite.arrays = TAKE(latest.finite_arrays);
    self->lineage.good_step = self->last_step;
    return checkpoint_take(&latest, job, options, progress, state, err);
}

static bool is_finished(const tnio_run *self) {
    return folder_has(&self->place, TRAJECTORY_DIRECTORY "/" MARKER_FILE);
}

tnio_status tnio_run_open(tnio_context *ctx, const char *path, const tnio_value *config,
                          const tnio_options *options, tnio_run **out, tnio_value **progress,
                          tnio_document **state, tnio_error **err) {
    GIVE(progress, NULL);
    GIVE(state, NULL);
    ENTER_OUT(err, out, ctx, path, config, progress, state);
    TRY(check_file_name(path, err));
    SCOPED(run, self);
    SCOPED(job, job);
    SCOPED(value, found_progress);
    SCOPED(document, found_state);
    self =
        copy_array(&(tnio_run){.place = NO_FOLDER, .checkpoints = NO_FOLDER, .writer = NO_WRITER},
                   1, sizeof *self);
    TRY_MEMORY(self, err);
    TRY(tnio_job_new(ctx, options, 0, &job, err));
    self->ctx = tnio_context_retain(ctx);
    TRY(binding_init(&self->lineage.config, config, err));
    TRY_AT(check_may_change(&self->lineage.config, job, err), err, "cannot open the run %s", path);
    TRY_AT(check_open_options(ctx, options, err), err, "cannot open the run %s", path);
    TRY(folder_open(path, true, &self->place, err));
    TRY(check_may_be_run(&self->place, err));
    TRY(refuse_early(self, job, err));
    TRY(folder_enter(&self->place, CHECKPOINTS_DIRECTORY, true, &self->checkpoints, err));
    TRY(folder_guard(&self->checkpoints, &self->writer, err));
    self->writer.place = &self->place;
    self->writer.duties = &duties;
    self->writer.owner = self;
    TRY(writer_open(&self->writer, is_finished(self), job, err));
    TRY(bind_to_run(&self->config, ctx, &self->place, err));
    TRY(resume(self, job, options, &found_progress, &found_state, err));
    if (!is_finished(self)) {
        TRY(writer_explain(&self->writer, writer_begin(&self->writer, err), err));
    }
    *out = TAKE(self);
    *progress = TAKE(found_progress);
    *state = TAKE(found_state);
    return TNIO_OK;
}

tnio_status tnio_run_keep_last(tnio_run *self, int64_t count, tnio_error **err) {
    ENTER(err, self);
    TRY(check_count("count", count, err));
    TRY(run_settle(self, err));
    self->kept.count = count;
    return TNIO_OK;
}

tnio_status tnio_run_must_be_finite(tnio_run *self, int64_t count, const char *const *paths,
                                    tnio_error **err) {
    ENTER(err, self);
    SCOPED(value, names);
    TRY(check_array("paths", paths, count, err));
    TRY(run_settle(self, err));
    TRY(tnio_value_new(&names, err));
    for (int64_t i = 0; i < count; i++) {
        TRY(tnio_value_set_text(tnio_value_push(names, err), paths[i], err));
    }
    tnio_value_free(self->lineage.finite.names);
    self->lineage.finite.names = TAKE(names);
    return TNIO_OK;
}

tnio_status tnio_run_close(tnio_run *self, tnio_error **err) {
    tnio_status status = tnio_error_status(err ? *err : NULL);
    if (self && !flight_is_cut_off(self->flight)) {
        status = tnio_run_wait(self, err);
    }
    tnio_run_free(self);
    return status;
}

tnio_status tnio_run_keep_every(tnio_run *self, int64_t steps, tnio_error **err) {
    ENTER(err, self);
    TRY(check_count("steps", steps, err));
    TRY(run_settle(self, err));
    if (steps != self->kept.every) {
        retention_forget(&self->kept);
    }
    self->kept.every = steps;
    return TNIO_OK;
}
