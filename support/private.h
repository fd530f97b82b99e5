/* What libtnio exports for its own modules and command alone. This header is not installed, and
 * what it declares may change in any release. The rules of tnio.h apply. */
#ifndef TNIO_SUPPORT_PRIVATE_H
#define TNIO_SUPPORT_PRIVATE_H

#include <tnio/format.h>

/* A job for a module's own call, which reports through the callbacks of `options` and takes only
 * "strict" from its settings. `ctx` and `options` must outlive it. `total` is the bytes of work. */
TNIO_API tnio_status tnio_private_job_new(tnio_context *ctx, const tnio_options *options,
                                          int64_t total, tnio_job **out, tnio_error **err);
/* A job for tnio_format.save_share. It chooses `*format` and takes its options as a save of
 * `document` to `path` would, but refuses a format without that callback, and options that select
 * or reshape. `document` and `options` must outlive it. */
TNIO_API tnio_status tnio_private_job_new_shared(const tnio_document *document, const char *path,
                                                 const tnio_options *options, tnio_job **out,
                                                 const tnio_format **format, tnio_error **err);
TNIO_API void tnio_private_job_free(tnio_job *self);

static inline void scoped_job(tnio_job **variable) {
    tnio_private_job_free(*variable);
}

/* Lends `data` to the module that defines `name`, for the calls that get these options or a copy.
 * `name` is static. */
TNIO_API tnio_status tnio_private_options_attach(tnio_options *self, const char *name,
                                                 const void *data, tnio_error **err);
/* What is attached to the job's options under `name`, or NULL. */
TNIO_API const void *tnio_private_job_attachment(const tnio_job *job, const char *name);

/* From now on `read` serves tnio_input_read for this regular file, with ranges that lie inside it.
 * It may be called by many threads. Takes `state` over, and releases it even if this call fails. */
typedef tnio_status (*tnio_read_fn)(void *state, int64_t offset, void *data, int64_t size,
                                    tnio_error **err);
TNIO_API tnio_status tnio_private_input_redirect(tnio_input *self, tnio_read_fn read,
                                                 void (*release)(void *state), void *state,
                                                 tnio_error **err);

/* Makes the output a directory, and gives its temporary path (borrowed). Whoever puts a file there
 * by name also syncs it. */
TNIO_API tnio_status tnio_private_output_directory(tnio_output *self, const char **path,
                                                   tnio_error **err);
/* A module that fills an output itself does so between these two. The commit is atomic, and durable
 * unless the job's "sync" is false. Without it, freeing the output removes what was written. `job`
 * must last until then. */
TNIO_API tnio_status tnio_private_output_begin(tnio_output *self, tnio_job *job, tnio_error **err);
/* For a job of tnio_private_job_new_shared: refuses to destroy other data, as tnio_save does. */
TNIO_API tnio_status tnio_private_output_guard(tnio_output *self, const tnio_document *document,
                                               tnio_error **err);
TNIO_API tnio_status tnio_private_output_commit(tnio_output *self, tnio_error **err);

/* For a module that has read a document itself: applies the options of an open, as tnio_open would.
 * It selects "object", and checks expectations and gauges. */
TNIO_API tnio_status tnio_private_document_admit(tnio_document *self, const tnio_options *options,
                                                 tnio_document **out, tnio_error **err);

/* For a command line, where a pattern such as *.tnio can make an input the target. Refuses a target
 * that exists and is neither named like a file of the format that `options` choose, nor one. */
TNIO_API tnio_status tnio_private_check_suffix(tnio_context *ctx, const char *target,
                                               const tnio_options *options, tnio_error **err);

/* Does not return if these are the arguments with which libtnio starts its helper. */
TNIO_API void tnio_private_helper_main(int32_t argc, char **argv);

/* The text of the manifest that belongs beside a plugin library, as LIBRARY.json. */
TNIO_API tnio_status tnio_private_plugin_manifest(const char *path, char **out, tnio_error **err);

#endif
