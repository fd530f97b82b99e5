/* What a run needs of its trajectory's writer. */
#pragma once

#include "modules/run/dataset.h"

/* With `run`, it is as at the checkpoint that has `mark`: later parts are set aside, in a finished
 * trajectory only when it gets new rows. A NULL `mark` has no parts. `columns` may be NULL. */
tnio_status trajectory_open(tnio_job *job, const char *path, const binding *config,
                            const char *columns, writer *run, const tnio_value *mark,
                            tnio_trajectory **out, tnio_error **err);
/* TNIO_ERR_MISMATCH unless these columns start with those that were declared before. */
tnio_status trajectory_declare(tnio_trajectory *self, const char *columns, tnio_error **err);
/* From now on a flush or finish starts with `settle`. */
typedef tnio_status (*settle_fn)(tnio_run *run, tnio_error **err);
void trajectory_join_run(tnio_trajectory *self, tnio_run *run, settle_fn settle);
/* Encodes the pending rows, in memory. It calls the table plugin, so it is for the caller's thread,
 * while no trajectory_mark is running. */
tnio_status trajectory_seal(tnio_trajectory *self, tnio_error **err);
/* Writes what was sealed, and gives the mark for a new checkpoint. After a failure the sealed rows
 * wait for the next call or flush. It calls no plugin, and may run on another thread while the
 * caller's appends rows, and does nothing else with the trajectory. */
tnio_status trajectory_mark(tnio_trajectory *self, tnio_value **out, tnio_error **err);
