/* Adding a checkpoint to a run, at once or in the background. */
#include <math.h>

#include "modules/run/run.h"
#include "support/system/clock.h"

tnio_status run_settle(tnio_run *self, tnio_error **err) {
    if (flight_is_cut_off(self->flight)) {
        return FAIL(err, TNIO_ERR_BUSY,
                    "this process was forked during a save, so the run is its parent's");
    }
    tnio_status status = self->flight ? flight_land(TAKE(self->flight), err) : TNIO_OK;
    if (status != TNIO_OK) {
        self->last_save = -INFINITY;
    }
    return status;
}

bool run_let_go(tnio_run *self) {
    if (flight_is_cut_off(self->flight)) {
        return false;
    }
    if (self->flight) {
        flight_land(TAKE(self->flight), NULL);
    }
    listener_close(&self->signals);
    return true;
}

tnio_status tnio_run_wait(tnio_run *self, tnio_error **err) {
    ENTER(err, self);
    return run_settle(self, err);
}

void advise_of_gap(const tnio_run *self, tnio_job *job, const char *cause, uint64_t step) {
    SCOPED_BUFFER(text);
    buffer_printf(&text, "%s: %s %" PRIu64 ", so rows before that may be missing", self->place.path,
                  cause, step);
    tnio_job_advise(job, buffer_text(&text));
}

/* The part of a save that stays on the caller's thread. */
static tnio_status prepare(tnio_run *self, const tnio_value *progress, uint64_t *step,
                           tnio_error **err) {
    TRY(run_settle(self, err));
    TRY(progress_step(progress, step, err));
    REQUIRE(!self->has_checkpoint || *step > self->last_step, err,
            "%s: step %" PRIu64 " is not after its checkpoint at %" PRIu64, self->place.path, *step,
            self->last_step);
    return self->trajectory ? trajectory_seal(self->trajectory, err) : TNIO_OK;
}

static void advise_of_unknown(const tnio_run *self, const tnio_document *state, tnio_job *job) {
    const char *name = find_unknown(self->lineage.finite.names, state);
    if (name) {
        SCOPED_BUFFER(text);
        buffer_printf(&text, "%s: must_be_finite names %.200s, where the state has no array",
                      self->place.path, name);
        tnio_job_advise(job, buffer_text(&text));
    }
}

/* The array may be the state after all. */
static tnio_status keep_last_finite(void *run, const verdict *found, tnio_error **err) {
    tnio_run *self = run;
    if (!found->doubtful) {
        return TNIO_OK;
    }
    retention_forget(&self->kept);
    return pin_step(&self->checkpoints, self->lineage.good_step, err);
}

static tnio_status add_checkpoint(tnio_run *self, const tnio_document *state,
                                  const tnio_value *progress, uint64_t step,
                                  const tnio_options *options, tnio_error **err) {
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
                     .options = options,
                     .heed = keep_last_finite,
                     .user = self};
    advise_of_unknown(self, state, job);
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

tnio_status tnio_run_save(tnio_run *self, const tnio_document *state, const tnio_value *progress,
                          const tnio_options *options, tnio_error **err) {
    ENTER(err, self, state, progress);
    uint64_t step = 0;
    TRY(prepare(self, progress, &step, err));
    TRY(add_checkpoint(self, state, progress, step, options, err));
    self->last_save = clock_seconds(CLOCK_MONOTONIC);
    return TNIO_OK;
}

/* A save in the background, with its own copy of all that the caller gave. */
typedef struct order {
    tnio_run *run;
    tnio_document *state;
    tnio_value *progress;
    uint64_t step;
} order;

static void order_free(void *state) {
    order *self = state;
    tnio_document_free(self->state);
    tnio_value_free(self->progress);
    free(self);
}

static tnio_status carry_out(void *state, const tnio_options *options, tnio_error **err) {
    const order *self = state;
    TRY_AT(add_checkpoint(self->run, self->state, self->progress, self->step, options, err), err,
           "the background save of step %" PRIu64 " failed", self->step);
    return TNIO_OK;
}

static tnio_status take_off(tnio_run *self, tnio_document *snapshot, const tnio_value *progress,
                            uint64_t step, const tnio_options *options, tnio_error **err) {
    order *given = NULL;
    TRY_ALLOCATE(given, 1, err);
    *given = (order){.run = self, .state = tnio_document_retain(snapshot), .step = step};
    tnio_value_new(&given->progress, err);
    self->writer.is_anchored = true;
    folder_anchor(&self->checkpoints);
    if (tnio_value_set_copy(given->progress, progress, err) != TNIO_OK ||
        flight_start(self->ctx, options, carry_out, given, order_free, &self->flight, err)) {
        order_free(given);
    }
    return tnio_error_status(*err);
}

tnio_status tnio_run_save_in_background(tnio_run *self, const tnio_document *state,
                                        const tnio_value *progress, const tnio_options *options,
                                        tnio_error **err) {
    ENTER(err, self, state, progress);
    uint64_t step = 0;
    SCOPED(document, snapshot);
    SCOPED(error, fault);
    TRY(prepare(self, progress, &step, err));
    TRY_AT(check_progress(self->config.dialect, progress, err), err, "%s", self->place.path);
    TRY(writer_confirm(&self->writer, err));
    /* A save that makes the solver wait is better than none. */
    if (tnio_document_snapshot(state, STATE_STEM, options, &snapshot, &fault) != TNIO_ERR_MEMORY) {
        TRY_AT(pass_error(err, &fault), err, "%s: cannot save step %" PRIu64, self->place.path,
               step);
    }
    if (snapshot) {
        TRY(take_off(self, snapshot, progress, step, options, err));
    } else {
        TRY(add_checkpoint(self, state, progress, step, options, err));
    }
    self->last_save = clock_seconds(CLOCK_MONOTONIC);
    return TNIO_OK;
}
