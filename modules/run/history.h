/* The checkpoints of a run, as a reader sees them. A writer may be at work meanwhile. */
#pragma once

#include "modules/run/checkpoint.h"

typedef struct step_name {
    char text[32];
} step_name;

step_name name_of_step(uint64_t step);
bool is_run(const folder *place);
/* Fails for another kind of artifact, and for a run that has lost its checkpoints' directory. */
tnio_status check_may_be_run(const folder *place, tnio_error **err);
/* Checks `config` against the run's first, if it still has one. An empty `config` becomes that. */
tnio_status bind_to_run(binding *config, tnio_context *ctx, const folder *run, tnio_error **err);
/* The same, but a damaged file is a note, since it should not keep anyone from the results. */
tnio_status bind_reader_to_run(binding *config, tnio_job *job, const folder *run, tnio_error **err);

/* The steps that have a checkpoint directory, ascending. */
typedef struct history {
    folder place; /* the run's CHECKPOINTS_DIRECTORY */
    int64_t count;
    uint64_t *steps;
} history;

#define SCOPED_HISTORY(name)                                                                       \
    __attribute__((cleanup(history_clear))) history name = {.place = NO_FOLDER}

tnio_status history_read(history *self, const folder *run, tnio_error **err);
void history_clear(history *self);
/* Whether the checkpoint has a file of this short name. */
bool history_holds(const history *self, uint64_t step, const char *file);
/* Here and below, `config` is the run's first. */
tnio_status history_verify_step(const history *self, uint64_t step, tnio_job *job,
                                const binding *config, const tnio_options *loading, checkpoint *out,
                                tnio_error **err);

/* The newest checkpoint that is good, with a note for each that is passed over. `out` keeps a NULL
 * envelope if the run has no checkpoint at all. Unless `loading` is NULL, it is as from
 * checkpoint_load with those options. */
tnio_status history_find_latest(tnio_job *job, const folder *run, const binding *config,
                                const tnio_options *loading, checkpoint *out, tnio_error **err);
/* Compares a job's configuration with that of `latest`, or with the run's `first` while there is no
 * checkpoint. Only the keys in the job's "may_change" may differ. */
tnio_status history_admit(tnio_job *job, const folder *run, const binding *first,
                          const checkpoint *latest, const binding *given, tnio_error **err);
/* Verifies them all, and fills the null `list` as tnio_run_list does. `newest` gets the last good
 * one, and `*fault` the first error. */
tnio_status history_verify(tnio_job *job, const folder *run, const binding *config,
                           tnio_value *list, checkpoint *newest, tally *count, tnio_error **fault,
                           tnio_error **err);
