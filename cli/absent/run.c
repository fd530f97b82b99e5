/* Stands in for ../run.c in a build without the module run. */
#include "cli/cli.h"

const command *const run_commands[] = {NULL};

tnio_status verify_artifact(const invocation *call, const char *path, bool *is_done,
                            tnio_error **err) {
    (void)call, (void)path, (void)err;
    *is_done = false;
    return TNIO_OK;
}
