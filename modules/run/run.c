/* The one writer of a run. */
#include "modules/run/retention.h"
#include "modules/run/trajectory.h"

struct tnio_run {
    tnio_context *ctx;
    binding config;
    folder place, checkpoints;
    writer writer;
    retention kept;
    step_name newest; /* of the directories, good or not; empty if there is none */
    bool has_checkpoint;
    uint64_t last_step;
    tnio_value *mark; /* of the newest checkpoint; may be NULL */
    tnio_trajectory *trajectory;
};

void tnio_run_free(tnio_run *self) {
    if (self) {
        tnio_trajectory_free(self->trajectory);
        tnio_value_free(self->mark);
        binding_clear(&self->config);
        folder_close(&self->checkpoints);
        folder_close(&self->place);
        writer_close(&self->writer);
        tnio_value_free(self->kept.verified);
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

static tnio_status resume(tnio_run *self, tnio_job *job, const tnio_options *options,
                          tnio_value **progress, tnio_document **state, tnio_error **err) {
    SCOPED_CHECKPOINT(latest);
    SCOPED(options, loading);
    TRY(tnio_options_copy(options, &loading, err));
    TRY(find_newest(self, &self->newest, err));
    TRY(history_find_latest(job, &self->place, &self->config, loading, &latest, err));
    if (!latest.envelope) {
        return TNIO_OK;
    }
    self->has_checkpoint = true;
    self->last_step = uint_member(latest.progress, "step");
    self->mark = TAKE(latest.mark);
    TRY(checkpoint_take(&latest, job, options, progress, state, err));
    /* Its directory will be deleted in time, so the numbers cannot stay there. */
    return job_delegate(job) ? TNIO_OK : tnio_document_load(*state, options, err);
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
    TRY(binding_init(&self->config, config, err));
    TRY_AT(check_open_options(ctx, options, err), err, "cannot open the run %s", path);
    TRY(folder_open(path, true, &self->place, err));
    TRY(check_may_be_run(&self->place, err));
    /* The configuration is checked twice: now, so that a refusal creates no lock file, and again
     * under the lock, when no other writer can change it. */
    TRY(bind_to_run(&self->config, ctx, &self->place, err));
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
    self->kept.count = count;
    return TNIO_OK;
}

static void advise_of_gap(const tnio_run *self, tnio_job *job, const char *cause, uint64_t step) {
    SCOPED_BUFFER(text);
    buffer_printf(&text, "%s: %s %" PRIu64 ", so rows before that may be missing", self->place.path,
                  cause, step);
    tnio_job_advise(job, buffer_text(&text));
}

static tnio_status open_trajectory(tnio_run *self, const char *columns, const tnio_options *options,
                                   tnio_error **err) {
    ENTER(err, self, columns);
    if (self->trajectory) {
        return trajectory_check_columns(self->trajectory, columns, err);
    }
    SCOPED(job, job);
    SCOPED(trajectory, opened);
    SCOPED_ARRAY(char, path);
    TRY(tnio_job_new(self->ctx, options, 0, &job, err));
    TRY(writer_confirm(&self->writer, err));
    TRY(join_path(self->place.path, TRAJECTORY_DIRECTORY, &path, err));
    /* Creating a new trajectory in place of a lost one would hide that rows are missing. */
    if (int_member(self->mark, "parts") > 0 &&
        !folder_has(&self->place, TRAJECTORY_DIRECTORY "/" MANIFEST_FILE)) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "%s: its " MANIFEST_FILE " is gone, so rows are missing: the newest "
                    "checkpoint saw %" PRId64 " parts",
                    path, int_member(self->mark, "parts"));
    }
    tnio_status status =
        trajectory_open(job, path, &self->config, columns, &self->writer, &opened, err);
    if (status == TNIO_OK) {
        status = trajectory_rewind(opened, job, self->mark, err);
    }
    TRY(writer_explain(&self->writer, status, err));
    if (self->has_checkpoint && !self->mark) {
        advise_of_gap(self, job, "there was no trajectory at step", self->last_step);
    }
    self->trajectory = TAKE(opened);
    return TNIO_OK;
}

tnio_trajectory *tnio_run_trajectory(tnio_run *self, const char *columns,
                                     const tnio_options *options, tnio_error **err) {
    return open_trajectory(self, columns, options, err) == TNIO_OK ? self->trajectory : NULL;
}

tnio_status tnio_run_save(tnio_run *self, const tnio_document *state, const tnio_value *progress,
                          const tnio_options *options, tnio_error **err) {
    ENTER(err, self, state, progress);
    uint64_t step = 0;
    TRY(progress_step(progress, &step, err));
    REQUIRE(!self->has_checkpoint || step > self->last_step, err,
            "%s: step %" PRIu64 " is not after its checkpoint at %" PRIu64, self->place.path, step,
            self->last_step);
    SCOPED(value, mark);
    SCOPED(job, job);
    SCOPED_ARRAY(char, path);
    TRY(tnio_job_new(self->ctx, options, 0, &job, err));
    TRY(writer_confirm(&self->writer, err));
    folder_follow(&self->checkpoints);
    TRY(folder_check_in_place(&self->checkpoints, err));
    if (self->trajectory) {
        TRY(trajectory_mark(self->trajectory, &mark, err));
    }
    TRY(writer_begin(&self->writer, err));
    TRY(join_path(self->checkpoints.path, name_of_step(step).text, &path, err));
    draft content = {.config = &self->config,
                     .state = state,
                     .progress = progress,
                     .mark = mark ? mark : self->mark,
                     .writer = &self->writer,
                     .options = options};
    TRY(writer_explain(&self->writer, checkpoint_write(content, path, err), err));
    self->newest = name_of_step(step);
    self->has_checkpoint = true;
    self->last_step = step;
    if (self->mark && !self->trajectory) {
        advise_of_gap(self, job, "its trajectory was not open at step", step);
    }
    /* The checkpoint is safe, so the run should go on. */
    SCOPED(error, fault);
    if (delete_old(&self->kept, job, &self->place, &self->config, step, &fault) != TNIO_OK) {
        tnio_job_advise(job, tnio_error_message(fault));
    }
    return TNIO_OK;
}
