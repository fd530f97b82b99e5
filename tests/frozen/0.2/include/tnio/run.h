/* The module `run`: configurations, manifests, checkpoints and trajectories that survive a killed
 * job (docs/guides/runs.md). Link libtnio_run.
 *
 * The rules of tnio.h apply. Whatever is written is atomic and durable. A configuration's
 * "schema_version" decides whether the artifacts that belong to it are tnio's or qslib's. Unless a
 * call says more, `options` gives callbacks and "strict". */
#ifndef TNIO_RUN_H
#define TNIO_RUN_H

#include <tnio/trajectory.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Records: configurations, and any other JSON document with a "schema_version" ------------ */

/* Each call checks the record against its schema. Loading fills in the defaults. A name that ends
 * in ".json" is read as JSON, and any other as YAML. A map without "schema_version" is a
 * configuration of the user's own parameters, and loads as it is. A configuration's mistakes are
 * TNIO_ERR_CONFIG. Each call that compares one takes the option "may_change"
 * (docs/reference/run-configuration.md). */
TNIO_API tnio_status tnio_record_load(tnio_context *ctx, const char *path, tnio_value **out,
                                      tnio_error **err);
/* Writes the canonical JSON text, which is the same however the record was typed. */
TNIO_API tnio_status tnio_record_save(const tnio_value *record, const char *path, tnio_error **err);
/* BLAKE3 of that text, as 64 hex digits. */
TNIO_API tnio_status tnio_record_checksum(const tnio_value *record, char **out, tnio_error **err);

/* The canonical text, on one line, of any value among the user's own parameters. A binding needs it
 * to spell a key that is no text, and to order a set (docs/formats/run-files.md). */
TNIO_API tnio_status tnio_parameter_print(const tnio_value *value, char **out, tnio_error **err);

/* ---- Manifests and audits -------------------------------------------------------------------- */

/* Syncs every file below `directory`, and binds them all to `config` in its manifest.json. */
TNIO_API tnio_status tnio_manifest_write(tnio_context *ctx, const char *directory,
                                         const tnio_value *config, const tnio_options *options,
                                         tnio_error **err);

/* Checks every byte of a run, a checkpoint, a trajectory or a directory with a manifest, and writes
 * nothing. It fails with the first fault, and passes further ones on as notes. TNIO_ERR_FORMAT
 * means that `path` is none of these. `config` and `out` may be NULL. Reports {"kind",
 * "config_checksum", "files", "bytes"}, and the keys of that kind (docs/guides/runs.md). */
TNIO_API tnio_status tnio_audit(tnio_context *ctx, const char *path, const tnio_value *config,
                                const tnio_options *options, tnio_value **out, tnio_error **err);

/* ---- Checkpoints ----------------------------------------------------------------------------- */

/* `progress` is a map: "step" (required), "rng", and the solver's own "controls". `options` are
 * those of tnio_save for `state`. The new directory `path` must not exist. */
TNIO_API tnio_status tnio_checkpoint_save(const tnio_document *state, const char *path,
                                          const tnio_value *config, const tnio_value *progress,
                                          const tnio_options *options, tnio_error **err);
/* Verifies every checksum, and then opens the state as tnio_open does, with these `options`. `path`
 * is a checkpoint, or a run: then its newest checkpoint that verifies, with a note for each one
 * that is passed over. A checkpoint of another configuration is TNIO_ERR_MISMATCH. To take the
 * state alone from any, pass NULL for `config` and `progress`, or give `path` to tnio_load. */
TNIO_API tnio_status tnio_checkpoint_open(tnio_context *ctx, const char *path,
                                          const tnio_value *config, const tnio_options *options,
                                          tnio_value **progress, tnio_document **state,
                                          tnio_error **err);
/* The format `checkpoint`: the state alone, from the input of such a directory. A run is verified
 * first, to choose its checkpoint. In a single checkpoint, the state's bytes may instead be
 * verified as they are read; `directory` then watches over the rest (tnio_input_watch). With
 * `will_load`, every byte is verified now, and the numbers may be loaded in that pass. */
TNIO_API tnio_status tnio_checkpoint_open_from(tnio_context *ctx, tnio_input *directory,
                                               int32_t will_load, const tnio_options *options,
                                               tnio_document **state, tnio_error **err);

/* ---- Runs: a configuration, its checkpoints and its trajectory in one directory -------------- */

/* Starts or resumes a run, as its only writer: a second one gets TNIO_ERR_BUSY. `progress` and
 * `state` are as from tnio_checkpoint_open, with the state loaded, or NULL if there is no
 * checkpoint yet. If there are some and none verifies, this fails rather than start again.
 * `options` are those that tnio_load takes for every format, even on the first start. A
 * finished run does not change until something is added. A forked child does not hold the run. */
TNIO_API tnio_status tnio_run_open(tnio_context *ctx, const char *path, const tnio_value *config,
                                   const tnio_options *options, tnio_run **out,
                                   tnio_value **progress, tnio_document **state, tnio_error **err);
/* Both wait for a background save, and free the run whatever happens. That save's error becomes a
 * note where there is no free `*err` for it. */
TNIO_API tnio_status tnio_run_close(tnio_run *self, tnio_error **err);
TNIO_API void tnio_run_free(tnio_run *self);
/* After each save, deletes all but the newest `count` good checkpoints. 0, the default, keeps
 * all. */
TNIO_API tnio_status tnio_run_keep_last(tnio_run *self, int64_t count, tnio_error **err);
/* Also keeps the first good checkpoint at or after each multiple of `steps`. Without
 * tnio_run_keep_last, it keeps those and the newest. 0, the default, turns it off. */
TNIO_API tnio_status tnio_run_keep_every(tnio_run *self, int64_t steps, tnio_error **err);
/* Says which objects, or branches of them, make a checkpoint a bad one if they are not finite, in
 * place of the usual rule (docs/reference/checkpoints.md). One that a state lacks gives a note. */
TNIO_API tnio_status tnio_run_must_be_finite(tnio_run *self, int64_t count,
                                             const char *const *paths, tnio_error **err);
/* Flushes the trajectory, and adds a checkpoint as tnio_checkpoint_save does. Steps must rise. */
TNIO_API tnio_status tnio_run_save(tnio_run *self, const tnio_document *state,
                                   const tnio_value *progress, const tnio_options *options,
                                   tnio_error **err);

/* The same, but it copies `state` and `progress`, and returns while a thread of its own saves the
 * copy. One save is in flight: the next one, tnio_run_wait, the calls that set what is kept, and a
 * flush or finish of the trajectory first wait for it. If it failed, they give its error, once, and
 * do nothing else. Its notes come in that call too, so the callback's `user` must last until then.
 * Rows may be appended meanwhile, and belong to the next checkpoint. */
TNIO_API tnio_status tnio_run_save_in_background(tnio_run *self, const tnio_document *state,
                                                 const tnio_value *progress,
                                                 const tnio_options *options, tnio_error **err);
TNIO_API tnio_status tnio_run_wait(tnio_run *self, tnio_error **err);

/* The seconds from one save until tnio_run_is_due asks for the next. The default is 0. */
TNIO_API tnio_status tnio_run_save_every(tnio_run *self, double seconds, tnio_error **err);
/* Until the run is freed, SIGTERM and SIGUSR1 do not end the process. A handler that the program
 * has set before is still called, and forked children end as they did. With NULL, as on the ranks
 * of MPI that hold no run, that lasts as long as the process. A SIGTERM that tnio_run_signal
 * was never asked for takes effect when the last run that listens is freed. */
TNIO_API tnio_status tnio_run_listen(tnio_run *self, tnio_error **err);
/* The one of those signals that has arrived, or 0. NULL asks for the process. */
TNIO_API int32_t tnio_run_signal(const tnio_run *self);
/* Whether to save now: the time has passed, a signal has arrived, or a background save failed. */
TNIO_API int32_t tnio_run_is_due(const tnio_run *self);

/* These only read, and may be called while a writer is at work. */
/* Verifies each checkpoint, oldest first: [{"path", "step", "bytes", "error"}]. A good one has no
 * "error", and no "not_finite". A "path" that is not UTF-8 has \xNN for those bytes. */
TNIO_API tnio_status tnio_run_list(tnio_context *ctx, const char *path, const tnio_options *options,
                                   tnio_value **out, tnio_error **err);
/* The entry of the newest good one, with a note for each that is passed over.
 * TNIO_ERR_NOT_FOUND means that there is no checkpoint yet. `config` may be NULL. */
TNIO_API tnio_status tnio_run_latest(tnio_context *ctx, const char *path, const tnio_value *config,
                                     const tnio_options *options, tnio_value **out,
                                     tnio_error **err);

#ifdef __cplusplus
}
#endif
#endif
