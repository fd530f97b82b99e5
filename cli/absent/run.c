/* Stands in for ../run.c and ../bench/checkpoint.c in a build without the module run. */
#include "cli/cli.h"

const command *const run_commands[] = {NULL};

tnio_status verify_artifact(const invocation *call, const char *path, buffer *findings,
                            bool *is_done, tnio_error **err) {
    (void)call, (void)path, (void)findings, (void)err;
    *is_done = false;
    return TNIO_OK;
}

bool is_artifact(const tnio_context *ctx, const char *folder, bool or_bound) {
    (void)ctx, (void)folder, (void)or_bound;
    return false;
}

bool is_run_folder(const tnio_context *ctx, const char *folder) {
    (void)ctx, (void)folder;
    return false;
}

bool is_part_of_run(const char *run, const char *member) {
    (void)run, (void)member;
    return false;
}

tnio_status save_sample_checkpoint(const tnio_document *state, const char *path,
                                   const tnio_options *options, tnio_error **err) {
    (void)state, (void)path, (void)options;
    return FAIL(err, TNIO_ERR_UNSUPPORTED, "this program was built without the module run");
}
