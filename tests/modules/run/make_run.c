/* make_run CONFIGURATION STATE RUN: a finished run with the steps 1 and 2, for tests of commands.
 */
#include <math.h>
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
    tnio_load(ctx, argv[2], NULL, &state, &err);
    tnio_value_new(&progress, &err);
    tnio_trajectory *rows = tnio_run_trajectory(run, "step:u64, energy:f64, done:bool", NULL, &err);
    for (uint64_t step = 1; step <= 2; step++) {
        double energy = step == 1 ? (double)NAN : -0.1;
        uint8_t done = step == 2;
        tnio_trajectory_append(rows, 1, 3, (const void *[]){&step, &energy, &done}, &err);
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
