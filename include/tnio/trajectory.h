/* The rows that a job measures (docs/trajectories.md). It is part of run.h, whose rules apply. */
#ifndef TNIO_TRAJECTORY_H
#define TNIO_TRAJECTORY_H

#include <tnio/tnio.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tnio_run tnio_run;
typedef struct tnio_trajectory tnio_trajectory;

/* The run's trajectory (borrowed), as it was at the newest checkpoint. Rows that were flushed after
 * that are set aside, with a note. A complete one stays as it is until new rows are flushed. */
TNIO_API tnio_trajectory *tnio_run_trajectory(tnio_run *self, const char *columns,
                                              const tnio_options *options, tnio_error **err);
/* Creates a trajectory or continues one, as its only writer. `columns` is such as "step:u64,
 * energy:f64". The types are f32, f64, i32, i64, u64 and bool (one byte). A run's own is refused:
 * tnio_run_trajectory opens that. */
TNIO_API tnio_status tnio_trajectory_open(tnio_context *ctx, const char *path,
                                          const tnio_value *config, const char *columns,
                                          const tnio_options *options, tnio_trajectory **out,
                                          tnio_error **err);
/* Forgets rows that were not flushed. */
TNIO_API void tnio_trajectory_free(tnio_trajectory *self);
/* Copies `num_rows` values from each of `num_columns` arrays. */
TNIO_API tnio_status tnio_trajectory_append(tnio_trajectory *self, int64_t num_rows,
                                            int64_t num_columns, const void *const *columns,
                                            tnio_error **err);
/* Makes the rows so far durable, as a new part. */
TNIO_API tnio_status tnio_trajectory_flush(tnio_trajectory *self, tnio_error **err);
/* Flushes, verifies every part, and marks the trajectory complete. It then takes no more rows. */
TNIO_API tnio_status tnio_trajectory_finish(tnio_trajectory *self, tnio_error **err);

/* In these two, `path` is a trajectory or a run that has one. */
/* The flushed rows, verified: {"complete": bool, "rows": count, "columns": {name: [values]}}. */
TNIO_API tnio_status tnio_trajectory_read(tnio_context *ctx, const char *path,
                                          const tnio_options *options, tnio_value **out,
                                          tnio_error **err);
/* Publishes the marker of a trajectory whose finish was interrupted, if every part verifies. */
TNIO_API tnio_status tnio_trajectory_recover(tnio_context *ctx, const char *path,
                                             const tnio_options *options, tnio_error **err);

#ifdef __cplusplus
}
#endif
#endif
