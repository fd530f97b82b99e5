/* What all of the module includes. Below the public functions, `err` is never NULL. */
#pragma once

#include <errno.h>
#include <tnio/module.h>
#include <tnio/run.h>

#include "modules/run/delegate.h"
#include "support/support.h"

#define CONFIG_FILE "config.json"
#define MANIFEST_FILE "manifest.json"
#define ENVELOPE_FILE "checkpoint.json"
#define MARK_FILE "trajectory.json"
#define MARK_VERSION "tnio-trajectory-mark-v1"
#define FIRST_CONFIG_FILE "first-config.json"
#define EXCUSE_FILE "not-finite-allowed.txt"
#define NOT_FINITE_FILE "not-finite.json"
#define NOT_FINITE_VERSION "tnio-not-finite-v1"
#define STATE_STEM "state"
#define MARKER_FILE "COMPLETE"
#define LOCK_FILE ".lock"
#define CHECKPOINTS_DIRECTORY "checkpoints"
#define TRAJECTORY_DIRECTORY "trajectory"

DEFINE_SCOPED(run)
DEFINE_SCOPED(trajectory)

/* NULL unless other processes share the state. */
static inline const tnio_run_delegate *job_delegate(const tnio_job *job) {
    return tnio_job_attachment(job, TNIO_RUN_DELEGATE);
}

/* New options that have only the job's "threads". */
static inline tnio_status copy_threads(const tnio_job *job, tnio_options **out, tnio_error **err) {
    const char *threads = tnio_job_option(job, "threads");
    TRY(tnio_options_new(out, err));
    return threads ? tnio_options_set(*out, "threads", threads, err) : TNIO_OK;
}

/* Passes on the fault of a schema's check as TNIO_ERR_ARGUMENT: the caller gave the value. */
static inline tnio_status blame_caller(tnio_status status, const char *what,
                                       tnio_error *const *fault, tnio_error **err) {
    return status == TNIO_OK ? TNIO_OK
                             : FAIL(err, status == TNIO_ERR_CORRUPT ? TNIO_ERR_ARGUMENT : status,
                                    "%s: %s", what, tnio_error_message(*fault));
}

/* Whether the stored bytes are at fault, and not this program, its limits or its rights. */
static inline bool is_damage(const tnio_error *fault) {
    tnio_status status = tnio_error_status(fault);
    int32_t number = tnio_error_errno(fault);
    return status == TNIO_ERR_CORRUPT || status == TNIO_ERR_TRUNCATED ||
           status == TNIO_ERR_CHECKSUM || status == TNIO_ERR_NOT_FOUND || number == EIO ||
           number == ENOTDIR;
}

/* Turns damage into a note, and passes any other `*fault` on. */
static inline tnio_status note_damage(tnio_job *job, tnio_error **fault, tnio_error **err) {
    return is_damage(*fault) ? tnio_job_note(job, tnio_error_message(*fault), err)
                             : pass_error(err, fault);
}
