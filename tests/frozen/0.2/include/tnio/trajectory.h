/* The rows that a job measures (docs/reference/trajectories.md). It is part of run.h, whose rules
 * apply. */
#ifndef TNIO_TRAJECTORY_H
#define TNIO_TRAJECTORY_H

#include <tnio/tnio.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tnio_run tnio_run;
typedef struct tnio_trajectory tnio_trajectory;

/* A column's type is a number: f32, f64, c64, c128 (the real part, then the imaginary one), i32,
 * i64, u64 or bool (one byte). Or it is text, whose value is a `const char *` in UTF-8. Or it is a
 * vector of numbers, such as f64[], whose value is this: */
typedef struct tnio_vector {
    const void *items;
    int64_t count;
} tnio_vector;

typedef struct tnio_column {
    const char *name;
    const char *type;
    const void *values; /* one for each row */
} tnio_column;

/* The run's trajectory (borrowed), as it was at the newest checkpoint. Rows that were flushed after
 * that are set aside, with a note. A complete one stays as it is until new rows are flushed.
 * `columns` is as below. A second call may declare more of them, after the same first ones. */
TNIO_API tnio_trajectory *tnio_run_trajectory(tnio_run *self, const char *columns,
                                              const tnio_options *options, tnio_error **err);
/* The same without columns, but NULL, and no error, if the run has none yet. */
TNIO_API tnio_trajectory *tnio_run_find_trajectory(tnio_run *self, const tnio_options *options,
                                                   tnio_error **err);
/* Creates a trajectory or continues one, as its only writer. A run's own is refused:
 * tnio_run_trajectory opens that. `columns` is NULL, or declares some, which may be new or wider
 * than they were: "step:u64, energy:f64", or for any names a JSON object, {"<a,b>": "c128"}. */
TNIO_API tnio_status tnio_trajectory_open(tnio_context *ctx, const char *path,
                                          const tnio_value *config, const char *columns,
                                          const tnio_options *options, tnio_trajectory **out,
                                          tnio_error **err);
/* Forgets rows that were not flushed. */
TNIO_API void tnio_trajectory_free(tnio_trajectory *self);
/* Copies `num_rows` values from each of `num_columns` arrays, for the declared columns. An append
 * that fails adds nothing, and keeps the earlier rows. */
TNIO_API tnio_status tnio_trajectory_append(tnio_trajectory *self, int64_t num_rows,
                                            int64_t num_columns, const void *const *columns,
                                            tnio_error **err);
/* The same by name. A new name adds a column, a column that is left out is missing in these rows,
 * and one that was not declared widens to hold their numbers. */
TNIO_API tnio_status tnio_trajectory_append_columns(tnio_trajectory *self, int64_t num_rows,
                                                    int64_t num_columns, const tnio_column *columns,
                                                    tnio_error **err);
/* Makes the rows so far durable. In a run it first waits for the save in flight. */
TNIO_API tnio_status tnio_trajectory_flush(tnio_trajectory *self, tnio_error **err);
/* Flushes, verifies every part, and marks the trajectory complete. It then takes no more rows. */
TNIO_API tnio_status tnio_trajectory_finish(tnio_trajectory *self, tnio_error **err);
/* Flushes, moves damaged parts to damaged/, and records them and missing ones as lost, so that it
 * can finish. A lost part that is whole again counts again. `*out` lists all that are lost:
 * [{"path", "first_row", "rows"}]. */
TNIO_API tnio_status tnio_trajectory_set_aside(tnio_trajectory *self, const tnio_options *options,
                                               tnio_value **out, tnio_error **err);

/* In the rest, `path` is a trajectory or a run that has one. */
/* The flushed rows, verified: {"complete": bool, "types": {name: type}, "lost": as above, "rows":
 * count, "columns": {name: [values]}}. A complex number is [real, imaginary], and a missing value
 * null. Lost rows are left out, with a note. A run that has no rows yet has no columns. */
TNIO_API tnio_status tnio_trajectory_read(tnio_context *ctx, const char *path,
                                          const tnio_options *options, tnio_value **out,
                                          tnio_error **err);
/* For a caller with a Parquet reader of its own; it needs no plugin. `*bytes` gets the parts' files
 * one after another, with their checksums verified; free it with tnio_free. `*out` has "complete",
 * "types" and "lost", the "metadata" that each part must have, "holds_missing" if a part may have
 * nulls, and "parts": [{"path", "bytes", "types" if they are not the trajectory's, and "rows" if
 * the manifest has them}]. */
TNIO_API tnio_status tnio_trajectory_read_parts(tnio_context *ctx, const char *path,
                                                const tnio_options *options, void **bytes,
                                                tnio_value **out, tnio_error **err);
/* Publishes the marker of a trajectory whose finish was interrupted, if every part verifies. */
TNIO_API tnio_status tnio_trajectory_recover(tnio_context *ctx, const char *path,
                                             const tnio_options *options, tnio_error **err);
/* tnio_trajectory_set_aside for one that no job has open. In a run it also makes a damaged or
 * missing manifest again. */
TNIO_API tnio_status tnio_run_set_aside(tnio_context *ctx, const char *path,
                                        const tnio_options *options, tnio_value **out,
                                        tnio_error **err);

#ifdef __cplusplus
}
#endif
#endif
