/* One checkpoint, of either dialect. */
#pragma once

#include "modules/run/sentry.h"

/* A checkpoint that is being written, in a temporary folder. All members are borrowed. */
typedef struct draft {
    const binding *config;
    const tnio_document *state;
    const tnio_value *progress;  /* as the caller gave it; only "step" is checked */
    const tnio_value *mark;      /* of the run's trajectory; may be NULL */
    const struct writer *writer; /* of the run; may be NULL */
    const tnio_options *options;
    tnio_job *job;
    const folder *place; /* already holds CONFIG_FILE and MARK_FILE */
} draft;

/* A checkpoint that has been verified, but for what `watcher` has yet to see. */
typedef struct checkpoint {
    folder place;
    tnio_value *manifest; /* may be NULL */
    tnio_value *envelope;
    tnio_value *progress;
    tnio_value *mark; /* may be NULL */
    tally verified;
    sentry *watcher;      /* of the state's file; NULL if that was verified first */
    tnio_document *state; /* NULL unless it was loaded while it was verified */
    tnio_error *failure;  /* of that load, although the checksums match */
} checkpoint;

#define NO_CHECKPOINT ((checkpoint){.place.fd = -1})
#define SCOPED_CHECKPOINT(name)                                                                    \
    __attribute__((cleanup(checkpoint_clear))) checkpoint name = NO_CHECKPOINT

/* How a dialect stores a checkpoint. */
typedef struct checkpoint_methods {
    const dialect *family;
    /* Adds the state, the envelope and whatever binds them to the draft's folder, all synced. */
    tnio_status (*write)(const draft *content, tnio_error **err);
    /* Checks all that the manifest, if there is one, has not, and sets `progress`. */
    tnio_status (*verify)(checkpoint *self, tnio_job *job, tnio_error **err);
    tnio_status (*open_state)(const checkpoint *self, tnio_job *job, const tnio_options *options,
                              tnio_document **out, tnio_error **err);
} checkpoint_methods;

extern const checkpoint_methods own_checkpoints, qslib_checkpoints;

tnio_status progress_step(const tnio_value *progress, uint64_t *step, tnio_error **err);
/* `content` has all but `job` and `place`. */
tnio_status checkpoint_write(draft content, const char *path, tnio_error **err);
/* Checks every byte, and then that it belongs to `config`. Interprets no array. */
tnio_status checkpoint_verify(checkpoint *self, tnio_job *job, const char *path,
                              const binding *config, tnio_error **err);
/* The same, but a large state whose format allows it is left to be verified as it is read. */
tnio_status checkpoint_inspect(checkpoint *self, tnio_job *job, const char *path,
                               const binding *config, tnio_error **err);
/* As checkpoint_verify, but it loads such a state in that pass, for checkpoint_take. */
tnio_status checkpoint_load(checkpoint *self, tnio_job *job, const char *path,
                            const binding *config, const tnio_options *options, tnio_error **err);
/* Hands over `progress`, if that is wanted, and opens the state. */
tnio_status checkpoint_take(checkpoint *self, tnio_job *job, const tnio_options *options,
                            tnio_value **progress, tnio_document **state, tnio_error **err);
void checkpoint_clear(checkpoint *self);
