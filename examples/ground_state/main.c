/* Finds the ground state of a Heisenberg chain in random fields, as a job that may be killed at any
 * moment. The same command starts it and resumes it:
 *
 *     ground-state [--background] heisenberg.yaml RUN
 *
 * Checkpoints have the format that TNIO_CONFIG sets, and with --background the solver does not wait
 * for them. The exit status is 0 when the run is finished, 75 when SIGTERM or SIGUSR1 stopped it
 * after a checkpoint, and 1 after an error.
 *
 * Once `*err` is set, tnio's calls do nothing, so few of them need a check. */
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sysexits.h>
#include <tnio/run.h>

#include "settings.h"
#include "state.h"

/* All that changes from step to step. A checkpoint must hold every bit of it. */
typedef struct solver {
    uint64_t step;
    chacha20 rng;
    double time, energy;
    mps psi;
} solver;

static bool in_background;

static void print_note(void *user, const char *text) {
    (void)user;
    (void)fprintf(stderr, "note: %s\n", text);
}

static void start(const settings *job, solver *self) {
    for (int i = 0; i < 8; i++) {
        self->rng.seed[i] = (uint8_t)(job->seed >> 8 * i);
    }
    tebd_start(&job->chain, &self->psi, &self->rng);
}

static void resume(const settings *job, const tnio_value *progress, const tnio_document *state,
                   solver *self, tnio_error **err) {
    const tnio_value *rng = tnio_value_get(progress, "rng");
    const tnio_value *controls = tnio_value_get(progress, "controls");

    self->step = tnio_value_uint(tnio_value_get(progress, "step"));
    for (int i = 0; i < 32; i++) {
        self->rng.seed[i] = (uint8_t)tnio_value_int(tnio_value_at(tnio_value_get(rng, "seed"), i));
    }
    self->rng.stream = tnio_value_uint(tnio_value_get(rng, "stream"));
    self->rng.position_blocks = tnio_value_uint(tnio_value_get(rng, "position_blocks"));
    self->rng.word_in_block = (uint32_t)tnio_value_uint(tnio_value_get(rng, "word_in_block"));
    self->time = tnio_value_float(tnio_value_get(controls, "time"));
    self->energy = tnio_value_float(tnio_value_get(controls, "energy"));
    state_from_document(state, &job->chain, &self->psi, err);
}

static void save(tnio_context *ctx, tnio_run *run, const settings *job, const solver *self,
                 const tnio_options *options, tnio_error **err) {
    tnio_value *progress;
    tnio_value_new(&progress, err);
    tnio_value_set_uint(tnio_value_put(progress, "step", err), self->step, err);

    tnio_value *rng = tnio_value_put(progress, "rng", err);
    tnio_value_set_text(tnio_value_put(rng, "algorithm", err), "chacha20", err);
    tnio_value *seed = tnio_value_put(rng, "seed", err);
    for (int i = 0; i < 32; i++) {
        tnio_value_set_int(tnio_value_push(seed, err), self->rng.seed[i], err);
    }
    tnio_value_set_uint(tnio_value_put(rng, "stream", err), self->rng.stream, err);
    tnio_value_set_uint(tnio_value_put(rng, "position_blocks", err), self->rng.position_blocks,
                        err);
    tnio_value_set_uint(tnio_value_put(rng, "word_in_block", err), self->rng.word_in_block, err);

    tnio_value *controls = tnio_value_put(progress, "controls", err);
    tnio_value_set_float(tnio_value_put(controls, "time", err), self->time, err);
    tnio_value_set_float(tnio_value_put(controls, "energy", err), self->energy, err);

    tnio_document *state = state_to_document(ctx, &job->chain, &self->psi, err);
    if (in_background) {
        tnio_run_save_in_background(run, state, progress, options, err);
    } else {
        tnio_run_save(run, state, progress, options, err);
    }
    tnio_document_free(state);
    tnio_value_free(progress);
}

/* Parquet is optional: without it this gives NULL, and no error. But a run that has rows must not
 * go on without them. */
static tnio_trajectory *open_trajectory(tnio_run *run, const tnio_options *options,
                                        tnio_error **err) {
    bool has_rows = tnio_run_find_trajectory(run, options, err) != NULL;
    if (*err) {
        return NULL;
    }
    tnio_trajectory *trajectory =
        tnio_run_trajectory(run, "step:u64, time:f64, energy:f64, bond:i32", options, err);
    if (tnio_error_status(*err) == TNIO_ERR_PLUGIN && !has_rows) {
        (void)fprintf(stderr, "running with no trajectory: %s\n", tnio_error_message(*err));
        tnio_error_free(*err);
        *err = NULL;
    }
    return trajectory;
}

/* The time step is random, and shrinks on average so that the Trotter error dies out. */
static void advance(const settings *job, solver *self) {
    double done = (double)self->step / (double)job->steps;
    double mean = job->first_dt * pow(job->last_dt / job->first_dt, done);
    double dt = mean * (0.5 + chacha20_uniform(&self->rng));
    self->energy = tebd_step(&job->chain, &self->psi, dt);
    self->time += dt;
    self->step++;
}

/* Returns whether the run is finished. */
static bool work(tnio_context *ctx, const char *path, const tnio_value *config, solver *self,
                 const tnio_options *options, tnio_error **err) {
    settings job = settings_read(config, err);
    tnio_run *run;
    tnio_value *progress;
    tnio_document *state;

    tnio_run_open(ctx, path, config, options, &run, &progress, &state, err);
    if (state) {
        resume(&job, progress, state, self, err);
    } else if (!*err) {
        start(&job, self);
    }
    tnio_document_free(state);
    tnio_value_free(progress);
    tnio_run_keep_last(run, job.keep_last, err);
    tnio_run_listen(run, err);
    tnio_trajectory *trajectory = open_trajectory(run, options, err);
    if (!*err) {
        printf("%s at step %" PRIu64 "\n", self->step ? "resuming" : "starting", self->step);
        (void)fflush(stdout);
    }

    for (bool stop = false; self->step < job.steps && !stop && !*err;) {
        advance(&job, self);
        int32_t bond = tebd_bond_dimension(&job.chain, &self->psi);
        const void *row[] = {&self->step, &self->time, &self->energy, &bond};
        if (trajectory) {
            tnio_trajectory_append(trajectory, 1, 4, row, err);
        }
        /* Read once: a signal after this line waits for the next step and its checkpoint. */
        stop = tnio_run_signal(run) != 0;
        if (stop || self->step % job.checkpoint_every == 0 || self->step == job.steps) {
            save(ctx, run, &job, self, options, err);
        }
    }

    bool finished = self->step == job.steps;
    if (finished && trajectory) {
        tnio_trajectory_finish(trajectory, err);
    }
    tnio_run_close(run, err);
    return finished;
}

int main(int argc, char **argv) {
    static solver self;
    tnio_error *error = NULL;
    tnio_context *ctx;
    tnio_options *options;
    tnio_value *config;

    in_background = argc > 1 && strcmp(argv[1], "--background") == 0;
    if (argc != 3 + in_background) {
        (void)fprintf(stderr, "usage: ground-state [--background] CONFIGURATION RUN\n");
        return 2;
    }

    tnio_context_new(NULL, &ctx, &error);
    tnio_options_new(&options, &error);
    tnio_options_on_note(options, print_note, NULL);
    tnio_record_load(ctx, argv[argc - 2], &config, &error);
    bool finished = work(ctx, argv[argc - 1], config, &self, options, &error);
    tnio_value_free(config);
    tnio_options_free(options);
    tnio_context_free(ctx);
    if (error) {
        (void)fprintf(stderr, "%s\n", tnio_error_message(error));
        tnio_error_free(error);
        return 1;
    }
    printf("%s at step %" PRIu64 " with energy %.12f\n", finished ? "finished" : "stopped",
           self.step, self.energy);
    return finished ? 0 : EX_TEMPFAIL;
}
