/* Ties a trajectory to a run's checkpoints. */
#include "modules/run/run.h"

static tnio_status open_trajectory(tnio_run *self, const char *columns, const tnio_options *options,
                                   tnio_error **err) {
    ENTER(err, self);
    TRY(run_settle(self, err));
    if (self->trajectory) {
        return columns ? trajectory_declare(self->trajectory, columns, err) : TNIO_OK;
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
                    "checkpoint saw %" PRId64 " parts; %s",
                    path, int_member(self->mark, "parts"),
                    folder_has(&self->place, TRAJECTORY_DIRECTORY)
                        ? "`tnio run set-aside` may mend it"
                        : "restore it, or give this run's state to a new run");
    }
    tnio_status status =
        trajectory_open(job, path, &self->config, columns, &self->writer, self->mark, &opened, err);
    if (is_damage(*err) && !self->config.dialect->columns) {
        fail_at(err, "`tnio run set-aside` may mend the run's trajectory");
    }
    TRY(writer_explain(&self->writer, status, err));
    /* A job that takes its columns from its rows opens the trajectory only at the first. */
    if (columns && self->has_checkpoint && !self->mark) {
        advise_of_gap(self, job, "there was no trajectory at step", self->last_step);
    }
    trajectory_join_run(opened, self, run_settle);
    self->trajectory = TAKE(opened);
    return TNIO_OK;
}

tnio_trajectory *tnio_run_trajectory(tnio_run *self, const char *columns,
                                     const tnio_options *options, tnio_error **err) {
    return open_trajectory(self, columns, options, err) == TNIO_OK ? self->trajectory : NULL;
}

static tnio_status open_if_there(tnio_run *self, const tnio_options *options, tnio_error **err) {
    ENTER(err, self);
    TRY(run_settle(self, err));
    return self->mark || folder_has(&self->place, TRAJECTORY_DIRECTORY "/" MANIFEST_FILE)
               ? open_trajectory(self, NULL, options, err)
               : TNIO_OK;
}

tnio_trajectory *tnio_run_find_trajectory(tnio_run *self, const tnio_options *options,
                                          tnio_error **err) {
    return open_if_there(self, options, err) == TNIO_OK ? self->trajectory : NULL;
}
