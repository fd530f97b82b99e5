/* make_qslib_run CONFIGURATION CHECKPOINT RUN: a finished run in qslib's schemas, with two further
 * steps of that checkpoint. */
#include <stdio.h>
#include <tnio/run.h>

int main(int argc, char **argv) {
    if (argc != 4) {
        return 2;
    }
    tnio_error *err = NULL;
    tnio_context *ctx = NULL;
    tnio_value *config = NULL;
    tnio_value *progress = NULL;
    tnio_document *state = NULL;
    tnio_run *run = NULL;
    tnio_context_new(NULL, &ctx, &err);
    tnio_record_load(ctx, argv[1], &config, &err);
    tnio_run_open(ctx, argv[3], config, NULL, &run, &progress, &state, &err);
    tnio_checkpoint_open(ctx, argv[2], config, NULL, &progress, &state, &err);
    tnio_trajectory *rows = tnio_run_trajectory(run, "step:u64, time:f64, energy:f64", NULL, &err);
    for (uint64_t step = 41; step <= 42; step++) {
        double time = (double)step / 100;
        tnio_trajectory_append(rows, 1, 3, (const void *[]){&step, &time, &time}, &err);
        tnio_value_set_uint(tnio_value_put(progress, "step", &err), step, &err);
        tnio_run_save(run, state, progress, NULL, &err);
    }
    int failed = tnio_trajectory_finish(rows, &err) != TNIO_OK;
    (void)fputs(failed ? tnio_error_message(err) : "", stderr);
    tnio_run_free(run);
    tnio_document_free(state);
    tnio_value_free(progress);
    tnio_value_free(config);
    tnio_context_free(ctx);
    tnio_error_free(err);
    return failed;
}
