/* The one writer of a run. */
#pragma once

#include "modules/run/retention.h"
#include "modules/run/trajectory.h"

struct tnio_run {
    tnio_context *ctx;
    binding config; /* the first, which names the run for all its life */
    lineage lineage;
    folder place, checkpoints;
    writer writer;
    retention kept;
    step_name newest; /* of the directories, good or not; empty if there is none */
    bool has_checkpoint;
    uint64_t last_step;
    tnio_value *mark; /* of the newest checkpoint; may be NULL */
    tnio_trajectory *trajectory;
};

/* Waits for the save in flight, and passes its error on. Until then that save uses all of the run,
 * so each public call starts with this. */
tnio_status run_settle(tnio_run *self, tnio_error **err);
void advise_of_gap(const tnio_run *self, tnio_job *job, const char *cause, uint64_t step);
