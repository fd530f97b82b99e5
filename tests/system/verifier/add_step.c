/* add_step CONFIGURATION RUN STATE STEP PARTS [finish]: one job of a run, which may change `chi`.
 * It flushes PARTS parts, whose columns take turns and have every type, and saves STATE at STEP. */
#include <stdio.h>
#include <stdlib.h>
#include <tnio/run.h>

int main(int argc, char **argv) {
    if (argc < 6) {
        return 2;
    }
    static const double doubles[] = {0.5, -1.5};
    static const float floats[] = {0.5F, -1.5F};
    const tnio_column first[] = {{"E", "i32", &(int32_t){-1}},
                                 {"G", "c128", doubles},
                                 {"Sz", "f64[]", &(tnio_vector){doubles, 2}},
                                 {"note", "text", &(const char *){"caf\xc3\xa9"}}};
    const tnio_column second[] = {{"E", "f32", floats},
                                  {"n", "i64", &(int64_t){-2}},
                                  {"u", "u64[]", &(tnio_vector){NULL, 0}},
                                  {"ok", "bool", &(uint8_t){1}},
                                  {"Gk", "c64[]", &(tnio_vector){floats, 1}}};
    tnio_error *err = NULL;
    tnio_context *ctx = NULL;
    tnio_options *options = NULL;
    tnio_value *config = NULL;
    tnio_value *resumed = NULL;
    tnio_value *progress = NULL;
    tnio_document *old = NULL;
    tnio_document *state = NULL;
    tnio_run *run = NULL;
    tnio_context_new(NULL, &ctx, &err);
    tnio_options_new(&options, &err);
    tnio_options_set(options, "may_change", "chi", &err);
    tnio_record_load(ctx, argv[1], &config, &err);
    tnio_run_open(ctx, argv[2], config, options, &run, &resumed, &old, &err);
    tnio_trajectory *rows = tnio_run_trajectory(run, NULL, NULL, &err);
    for (long part = strtol(argv[5], NULL, 10); part > 0; part--) {
        tnio_trajectory_append_columns(rows, 1, part % 2 ? 5 : 4, part % 2 ? second : first, &err);
        tnio_trajectory_flush(rows, &err);
    }
    tnio_load(ctx, argv[3], NULL, &state, &err);
    tnio_value_new(&progress, &err);
    tnio_value_set_map(progress, &err);
    tnio_value_set_int(tnio_value_put(progress, "step", &err), strtol(argv[4], NULL, 10), &err);
    tnio_run_save(run, state, progress, NULL, &err);
    if (argc > 6) {
        tnio_trajectory_finish(rows, &err);
    }
    int failed = tnio_run_close(run, &err) != TNIO_OK;
    (void)fputs(failed ? tnio_error_message(err) : "", stderr);
    tnio_document_free(state);
    tnio_document_free(old);
    tnio_value_free(progress);
    tnio_value_free(resumed);
    tnio_value_free(config);
    tnio_options_free(options);
    tnio_context_free(ctx);
    tnio_error_free(err);
    return failed;
}
