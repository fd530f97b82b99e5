/* Times what a run's saves cost their caller, for bench/targets. It works in the current directory,
 * and prints seconds. */
#include <tnio/run.h>

#include "bench/workloads/workloads.h"
#include "support/support.h"
#include "support/system/clock.h"

DEFINE_SCOPED(run)

static double lap(void) {
    static double last;
    double before = last;
    last = clock_seconds(CLOCK_MONOTONIC);
    return last - before;
}

static tnio_status start_run(tnio_context *ctx, tnio_run **out, tnio_error **err) {
    SCOPED(value, config);
    SCOPED(value, progress);
    SCOPED(document, state);
    tnio_value_new(&config, err);
    put_text(config, "purpose", "timing", err);
    tnio_run_open(ctx, "run", config, NULL, out, &progress, &state, err);
    return tnio_run_keep_last(*out, 2, err);
}

static tnio_status save_step(tnio_run *run, const tnio_document *state, int64_t step,
                             const tnio_options *options, tnio_error **err) {
    SCOPED(value, progress);
    tnio_value_new(&progress, err);
    put_int(progress, "step", step, err);
    return tnio_run_save_in_background(run, state, progress, options, err);
}

/* As NumPy copies an array: into new memory, which has huge pages. Then again into the same. */
static tnio_status time_copies(const workload *work, double seconds[2], tnio_error **err) {
    SCOPED(symmetry, dense);
    SCOPED(leg, leg);
    SCOPED(tensor, from);
    SCOPED(tensor, to);
    void *source = NULL;
    void *target = NULL;
    size_t size = (size_t)work->size / sizeof(double) * sizeof(double);
    tnio_symmetry_parse(tnio_document_context(work->document), "trivial", &dense, err);
    tnio_leg_new(dense, TNIO_NO_DIRECTION, 1, NULL, &(int64_t){work->size / 8}, &leg, err);
    tnio_tensor_new(dense, "f64", TNIO_ROW_MAJOR, 1, &leg, NULL, &from, err);
    tnio_tensor_new(dense, "f64", TNIO_ROW_MAJOR, 1, &leg, NULL, &to, err);
    TRY(tnio_tensor_allocate(from, &source, err));
    memset(source, 1, size);
    lap();
    TRY(tnio_tensor_allocate(to, &target, err));
    for (int i = 0; i < 2; i++) {
        memcpy(target, source, size);
        seconds[i] = lap();
    }
    return TNIO_OK;
}

/* A line for each round: the two copies, then the call on one thread and on the default number. */
static tnio_status time_stalls(tnio_context *ctx, const char *name, double scale, int64_t rounds,
                               tnio_error **err) {
    SCOPED_WORKLOAD(work);
    SCOPED(run, run);
    SCOPED(options, alone);
    tnio_options_new(&alone, err);
    tnio_options_set(alone, "threads", "1", err);
    workload_build(&work, ctx, name, scale, err);
    TRY(start_run(ctx, &run, err));
    for (int64_t step = 0; step < 2 * rounds; step++) {
        /* A virtual machine's host is slow to give pages that have long been free. So each timing
         * follows a copy, and gets the pages of that. */
        double copies[2] = {0};
        TRY(time_copies(&work, copies, err));
        if (step % 2 == 0) {
            TRY(time_copies(&work, copies, err));
            printf("%g %g ", copies[0], copies[1]);
        }
        lap();
        TRY(save_step(run, work.document, step, step % 2 ? NULL : alone, err));
        printf(step % 2 ? "%g\n" : "%g ", lap());
        TRY(tnio_run_wait(run, err));
    }
    return TNIO_OK;
}

/* Small checkpoints with a row each, of which every tenth stays. */
static tnio_status time_many(tnio_context *ctx, int64_t count, tnio_error **err) {
    SCOPED_WORKLOAD(work);
    SCOPED(run, run);
    workload_build(&work, ctx, "tiny", 1e-4, err);
    start_run(ctx, &run, err);
    TRY(tnio_run_keep_every(run, 10, err));
    tnio_trajectory *rows = tnio_run_trajectory(run, "step:i64", NULL, err);
    for (int64_t step = 0; step <= count; step++) {
        tnio_trajectory_append(rows, 1, 1, (const void *[]){&step}, err);
        TRY(save_step(run, work.document, step, NULL, err));
        /* The first one loads the plugins. */
        if (step == 0) {
            tnio_run_wait(run, err);
            lap();
        }
    }
    TRY(tnio_run_wait(run, err));
    printf("%g\n", lap());
    return TNIO_OK;
}

int main(int argc, char **argv) {
    SCOPED(error, error);
    SCOPED(context, ctx);
    if (argc != 2 && argc != 4) {
        (void)fputs("usage: bench-checkpoints COUNT | large|mps SCALE ROUNDS\n", stderr);
        return 2;
    }
    int64_t count = strtoll(argv[argc - 1], NULL, 10);
    tnio_context_new(NULL, &ctx, &error);
    if (argc == 2) {
        time_many(ctx, count, &error);
    } else {
        time_stalls(ctx, argv[1], strtod(argv[2], NULL), count, &error);
    }
    if (error) {
        (void)fprintf(stderr, "bench-checkpoints: %s\n", tnio_error_message(error));
    }
    return error != NULL;
}
