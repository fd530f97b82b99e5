/* What a run needs of its trajectory's writer. */
#pragma once

#include "modules/run/dataset.h"

/* Leaves every part where it is, until trajectory_rewind. `run` may be NULL. */
tnio_status trajectory_open(tnio_job *job, const char *path, const binding *config,
                            const char *columns, writer *run, tnio_trajectory **out,
                            tnio_error **err);
/* Sets the parts after a checkpoint's mark aside; in a finished trajectory, only when it gets new
 * rows. A NULL `mark` has no parts. */
tnio_status trajectory_rewind(tnio_trajectory *self, tnio_job *job, const tnio_value *mark,
                              tnio_error **err);
/* Flushes, and gives the mark for a new checkpoint. */
tnio_status trajectory_mark(tnio_trajectory *self, tnio_value **out, tnio_error **err);
/* TNIO_ERR_MISMATCH unless it has these columns. */
tnio_status trajectory_check_columns(const tnio_trajectory *self, const char *columns,
                                     tnio_error **err);
