/* `tnio bench`: contenders take the same steps on one workload, in shuffled rounds. Everything here
 * belongs to one thread. The method is in docs/reference/benchmarks.md. */
#pragma once

#include "bench/workloads/workloads.h"
#include "cli/bench/meter.h"
#include "cli/cli.h"

/* In the order of a trial. Loads read what the last save wrote. */
typedef enum step {
    STEP_SAVE,
    STEP_DURABLE_SAVE,
    STEP_LOAD,
    STEP_SITE_LOAD,
    STEP_MAP,
    STEP_COLD_LOAD,
    NUM_STEPS
} step;

typedef struct step_name {
    const char *key, *title;
} step_name;
extern const step_name step_names[NUM_STEPS];

typedef struct contender contender;

/* `begin` and `end`, which may be NULL, surround each trial, so that only one contender at a time
 * holds a copy of the numbers. `end` follows a failed `begin` too. */
typedef struct contender_type {
    const char *kind;
    tnio_status (*begin)(contender *self, tnio_error **err);
    /* Times one step on files below `directory`, and then compares what it loaded with what was
     * saved. It leaves `*result` alone if it has no such step. */
    tnio_status (*take)(contender *self, step which, const char *directory, sample *result,
                        tnio_error **err);
    void (*end)(contender *self);
    void (*release)(void *state);
} contender_type;

struct contender {
    const contender_type *type;
    const workload *work;
    void *state;
    char *name;
    tnio_error *problem; /* why it takes no further part */
    bool is_skipped;     /* the problem is only that it cannot hold this workload */
    int64_t size;
    double seconds; /* of all its samples */
    buffer samples[NUM_STEPS];
};

/* How much is measured. */
typedef struct schedule {
    int64_t rounds;
    bool has_step[NUM_STEPS];
    double budget; /* a contender's seconds on a workload, after which it starts no round */
} schedule;

/* The first contenders on every workload. */
enum { PLAIN_FLOOR, TUNED_FLOOR, THREADED_FLOOR };

/* The contenders on one workload. */
typedef struct field {
    const workload *work;
    const schedule *agenda;
    const char *directory; /* ours alone, and removed afterwards */
    buffer contenders;
    bool stayed_cached; /* so there are no cold loads */
} field;

/* Takes `state` over, even on failure. `*out` is valid until the next one is added. */
tnio_status field_add(field *self, const contender_type *type, const char *name, void *state,
                      contender **out, tnio_error **err);
/* Puts a contender out of the race, and takes `*problem` over. */
void contender_withdraw(contender *self, tnio_error **problem, bool is_skipped);
tnio_status field_race(field *self, tnio_error **err);
/* Fills `out` with the workload's entry of the report (docs/reference/benchmarks.md). */
tnio_status field_report(const field *self, tnio_value *out, tnio_error **err);
void field_clear(field *self);
/* Of a contender's entry in the report: borrowed, and NULL if it lacks the step. */
tnio_value *step_figures(const tnio_value *entry, step which);

/* The cores that the process may use, which is the threaded floor's number of threads. */
int64_t usable_cores(void);
tnio_status add_floors(field *self, tnio_error **err);
/* `choice` is "NAME" or "NAME,KEY=VALUE,...". */
tnio_status add_format(field *self, const char *choice, tnio_error **err);
/* Refuses a `choice` that names no format or has a malformed option. */
tnio_status check_format_choice(tnio_context *ctx, const char *choice, tnio_error **err);
/* `state_file` holds the workload, as cbor. */
tnio_status add_peers(field *self, const char *program, const char *state_file, tnio_error **err);

void print_workload_table(const tnio_value *entry);
/* Free `*out`. */
tnio_status draw_bench_chart(const tnio_value *report, char **out, tnio_error **err);
