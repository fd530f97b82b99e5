/* Adding a checkpoint to a run. */
#include "modules/run/run.h"

tnio_status run_settle(tnio_run *self, tnio_error **err) {
    (void)self;
    (void)err;
    return TNIO_OK;
}

void advise_of_gap(const tnio_run *self, tnio_job *job, const char *cause, uint64_t step) {
    SCOPED_BUFFER(text);
    buffer_printf(&text, "%s: %s %" PRIu64 ", so rows before that may be missing", self->place.path,
                  cause, step);
    tnio_job_advise(job, buffer_text(&text));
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
                     .lineage = &self->lineage,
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
