#include <tnio/run.h>

#include "cli/cli.h"

tnio_status save_sample_checkpoint(const tnio_document *state, const char *path,
                                   const tnio_options *options, tnio_error **err) {
    static const char text[] = "schema_version: tnio-config-v1\n"
                               "run_id: bench\n"
                               "conventions: {basis: z}\n"
                               "model: {kind: random, num_sites: 1}\n"
                               "solver: {backend: none, dtype: f64}\n";
    SCOPED(value, config);
    SCOPED(value, progress);
    tnio_value_parse(tnio_document_context(state), text, sizeof text - 1, TNIO_YAML, &config, err);
    tnio_value_new(&progress, err);
    put_int(progress, "step", 0, err);
    return tnio_checkpoint_save(state, path, config, progress, options, err);
}
