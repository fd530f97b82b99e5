/* For libraries that build on libtnio as its modules do: they save files of their own kind, or read
 * and write on several processes. The rules of tnio.h and format.h apply. */
#ifndef TNIO_MODULE_H
#define TNIO_MODULE_H

#include <tnio/format.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Saving by hand -------------------------------------------------------------------------- */

/* Fill an output between these two. The commit is atomic. It is durable too, unless the job comes
 * from tnio_job_new_shared with the option sync=false. It is refused if a write or the guard has
 * failed. Without it, freeing the output removes what was written. `job` must last until then.
 * Errors name no path. */
TNIO_API tnio_status tnio_output_begin(tnio_output *self, tnio_job *job, tnio_error **err);
TNIO_API tnio_status tnio_output_commit(tnio_output *self, tnio_error **err);
/* Makes the output a directory, and gives its temporary path (borrowed). Whoever puts a file there
 * by name also syncs it. The commit never replaces a directory that has anything in it. */
TNIO_API tnio_status tnio_output_directory(tnio_output *self, const char **path, tnio_error **err);

/* A job for tnio_format.save_share. It chooses `*format` and takes its options as a save of
 * `document` to `path` would, but refuses a format without that callback, and options that select
 * or reshape. `document` and `options` must outlive it. */
TNIO_API tnio_status tnio_job_new_shared(const tnio_document *document, const char *path,
                                         const tnio_options *options, tnio_job **out,
                                         const tnio_format **format, tnio_error **err);
/* Once, after tnio_output_begin with such a job: refuses to destroy other data, as tnio_save does.
 */
TNIO_API tnio_status tnio_output_guard(tnio_output *self, const tnio_document *document,
                                       tnio_error **err);

/* A copy with all its numbers in memory, which another thread can save to `path` with `options`
 * whatever the program does meanwhile. The options are checked now. `*out` stays NULL if their
 * format must be saved on the program's thread: one that may crash, without the helper process. */
TNIO_API tnio_status tnio_document_snapshot(const tnio_document *self, const char *path,
                                            const tnio_options *options, tnio_document **out,
                                            tnio_error **err);

/* Attached to the options of a save under this name, an observer sees stretches of the new file
 * while they are in the processor's cache. Stretches do not overlap, and do not depend on the
 * number of threads. They cover most of what the format writes through tnio_extents, and may be
 * none.
 */
#define TNIO_OBSERVER "tnio.observer/1"

/* The calls for one stretch come from one thread, and several stretches run at once. */
typedef struct tnio_observer {
    uint32_t struct_size;
    void *user;
    tnio_status (*begin)(void *user, int64_t offset, void **stretch, tnio_error **err);
    void (*update)(void *stretch, const void *data, int64_t size);
    /* Follows each `begin` that succeeded, even if the save then fails. */
    tnio_status (*end)(void *stretch, tnio_error **err);
} tnio_observer;

/* ---- Opening by hand ------------------------------------------------------------------------- */

/* Applies the options of an open to a document that the module has read itself, as tnio_open would.
 * It assembles "as", selects "object", and checks expectations and gauges. */
TNIO_API tnio_status tnio_document_admit(tnio_document *self, const tnio_options *options,
                                         tnio_document **out, tnio_error **err);

/* From now on `read` serves tnio_input_read for this regular file, with ranges that lie inside it.
 * It may be called by many of the program's threads, but by none of tnio's own. Takes `state` over,
 * and releases it even if this call fails. */
typedef tnio_status (*tnio_read_fn)(void *state, int64_t offset, void *data, int64_t size,
                                    tnio_error **err);
TNIO_API tnio_status tnio_input_redirect(tnio_input *self, tnio_read_fn read,
                                         void (*release)(void *state), void *state,
                                         tnio_error **err);

/* From now on `check` must agree before bytes of this input are handed out, and any thread may call
 * it. `data` is what was just read, or NULL for bytes that are mapped or read by other means. A
 * load or verification of a whole document from the input ends by asking for all bytes, as `size`
 * INT64_MAX; a directory is asked nothing else. Takes `state` over, as above. */
typedef tnio_status (*tnio_watch_fn)(void *state, int64_t offset, const void *data, int64_t size,
                                     tnio_error **err);
TNIO_API tnio_status tnio_input_watch(tnio_input *self, tnio_watch_fn check,
                                      void (*release)(void *state), void *state, tnio_error **err);

/* ---- From one module to another -------------------------------------------------------------- */

/* Lends `data` to the module that defines `name`, for the calls that get these options or a copy.
 * `name` is static. */
TNIO_API tnio_status tnio_options_attach(tnio_options *self, const char *name, const void *data,
                                         tnio_error **err);
/* What is attached to the job's options under `name`, or NULL. */
TNIO_API const void *tnio_job_attachment(const tnio_job *job, const char *name);

#ifdef __cplusplus
}
#endif
#endif
