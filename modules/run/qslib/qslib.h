/* qslib's schemas (docs/format-qslib.md). Fields stand in the order in which qslib writes them. */
#ifndef TNIO_RUN_QSLIB_H
#define TNIO_RUN_QSLIB_H

#include "modules/run/checkpoint.h"

#define CONVENTIONS_VERSION "qslib-conventions-v1"
#define ACCEPTED_STATE_VERSION "qslib-accepted-state-v1"
#define RNG_STATE_VERSION "qslib-rng-state-v1"
#define PAYLOAD_FILE "payload.bin"
#define RNG_FILE "rng-state.bin"
#define PARAMETERS "parameters"

#define VERSION_FIELD                                                                              \
    { "schema_version", &any_name, REQUIRED }
#define CONVENTIONS_FIELD                                                                          \
    { "convention_schema", CHOICE(CONVENTIONS_VERSION), REQUIRED }
#define CONFIG_FIELD                                                                               \
    { "config_checksum", &any_checksum, REQUIRED }
#define INVALID(err, ...) FAIL(err, TNIO_ERR_CORRUPT, __VA_ARGS__)

extern const shape qslib_config, qslib_envelope, qslib_accepted_state, qslib_rng_state,
    qslib_progress;
/* A float above 0, an integer from 1, and a list of one or more of those integers. */
extern const shape positive_float, positive_count, extents;

static inline double float_member(const tnio_value *map, const char *key) {
    return tnio_value_float(tnio_value_get(map, key));
}

/* False if it passes 64 bits. */
bool multiply_extents(const tnio_value *list, uint64_t *product);
/* Adds `key` to the map `seen`, and refuses one that is there. */
tnio_status add_once(tnio_value *seen, const char *key, int64_t index, tnio_error **err);

tnio_status qslib_write_checkpoint(const draft *content, tnio_error **err);
tnio_status qslib_verify_checkpoint(checkpoint *self, tnio_job *job, tnio_error **err);
tnio_status qslib_open_state(const checkpoint *self, tnio_job *job, const tnio_options *options,
                             tnio_document **out, tnio_error **err);

#endif
