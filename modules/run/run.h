/* The one writer of a run. */
#pragma once

#include "modules/run/flight.h"
#include "modules/run/listener.h"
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

    /* Only the caller's thread uses these. */
    flight *flight; /* the save in the background; may be NULL */
    listener signals;
    double interval, last_save; /* in seconds */
};

/* Waits for the save in flight, and passes its error on. Until then that save uses all of the run,
 * so each public call starts with this. */
tnio_status run_settle(tnio_run *self, tnio_error **err);
/* Comes before freeing it. False if it must be left alone, since a fork has cut a save in two. */
bool run_let_go(tnio_run *self);
void advise_of_gap(const tnio_run *self, tnio_job *job, const char *cause, uint64_t step);
