/* One checkpoint, of either dialect. */
#pragma once

#include "modules/run/finite.h"
#include "modules/run/sentry.h"

/* What the checkpoints of a run get from its writer, besides the run's first configuration. */
typedef struct lineage {
    binding config; /* of this job */
    standard finite;
    uint64_t good_step; /* of the last good checkpoint */
} lineage;

/* A checkpoint that is being written, in a temporary folder. All members are borrowed. */
typedef struct draft {
    const binding *config; /* in a run, its first */
    lineage *lineage;      /* of the run, and brought up to date; may be NULL */
    const tnio_document *state;
    const tnio_value *progress;  /* as the caller gave it; only "step" is checked */
    const tnio_value *mark;      /* of the run's trajectory; may be NULL */
    const struct writer *writer; /* of the run; may be NULL */
    const tnio_options *options;
    tnio_job *job;
    const folder *place; /* already holds CONFIG_FILE and MARK_FILE */
    verdict *verdict;    /* for the dialect to fill in; NULL outside a run */
    /* In a run, it gets the verdict before the checkpoint is committed. */
    tnio_status (*heed)(void *user, const verdict *found, tnio_error **err);
    void *user;
} draft;

/* A checkpoint that has been verified, but for what `watcher` has yet to see. */
typedef struct checkpoint {
    folder place;
    tnio_value *manifest; /* may be NULL */
    tnio_value *envelope;
    tnio_value *progress;
    tnio_value *mark;          /* may be NULL */
    binding made_with;         /* empty if it has no CONFIG_FILE, which qslib allows */
    binding first;             /* of its run; empty if that is `made_with` */
    tnio_value *not_finite;    /* that record; NULL for a good state */
    tnio_value *finite_arrays; /* as in a verdict, once it is judged */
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
    const shape *progress;
    /* Adds the state, the envelope and whatever binds them to the draft's folder, all synced. */
    tnio_status (*write)(const draft *content, tnio_error **err);
    /* Checks all that the manifest, if there is one, has not, and sets `progress`. */
    tnio_status (*verify)(checkpoint *self, tnio_job *job, tnio_error **err);
    tnio_status (*open_state)(const checkpoint *self, tnio_job *job, const tnio_options *options,
                              tnio_document **out, tnio_error **err);
} checkpoint_methods;

extern const checkpoint_methods own_checkpoints, qslib_checkpoints;

tnio_status progress_step(const tnio_value *progress, uint64_t *step, tnio_error **err);
/* Finds now what checkpoint_write would refuse in it. */
tnio_status check_progress(const dialect *family, const tnio_value *progress, tnio_error **err);
/* `content` has all but `job`, `place` and `verdict`. */
tnio_status checkpoint_write(draft content, const char *path, tnio_error **err);
/* Checks every byte, and then that `config` is the one it was made with, but for the job's
 * "may_change". Interprets no array. */
tnio_status checkpoint_verify(checkpoint *self, tnio_job *job, const char *path,
                              const binding *config, tnio_error **err);
/* The same, but a large state whose format allows it is left to be verified as it is read. */
tnio_status checkpoint_inspect(checkpoint *self, tnio_job *job, const char *path,
                               const binding *config, tnio_error **err);
/* As checkpoint_verify, but it loads such a state in that pass, for checkpoint_take. */
tnio_status checkpoint_load(checkpoint *self, tnio_job *job, const char *path,
                            const binding *config, const tnio_options *options, tnio_error **err);
/* That last check alone. `unmet` is as for binding_admit. */
tnio_status checkpoint_admit(const checkpoint *self, tnio_job *job, const binding *config,
                             buffer *unmet, tnio_error **err);
/* TNIO_ERR_MISMATCH unless it belongs to the run that began with `first`. */
tnio_status checkpoint_check_run(const checkpoint *self, tnio_job *job, const binding *first,
                                 tnio_error **err);
/* After checkpoint_load: loads the state if that has not, and fails as for damage unless it is
 * finite. Release 0.1 did not look when it saved. */
tnio_status checkpoint_judge(checkpoint *self, tnio_job *job, const tnio_options *options,
                             tnio_error **err);
/* Fails as for damage, with these paths as the cause. */
tnio_status fail_not_finite(const char *path, const tnio_value *spoiled, const char *part,
                            tnio_error **err);
/* Hands over `progress`, if that is wanted, and opens the state. */
tnio_status checkpoint_take(checkpoint *self, tnio_job *job, const tnio_options *options,
                            tnio_value **progress, tnio_document **state, tnio_error **err);
void checkpoint_clear(checkpoint *self);
