/* qslib's schemas (docs/formats/qslib.md). Fields stand in the order in which qslib writes them. */
#pragma once

#include "modules/run/dialect.h"

#define CONVENTIONS_VERSION "qslib-conventions-v1"
#define ACCEPTED_STATE_VERSION "qslib-accepted-state-v1"
#define RNG_STATE_VERSION "qslib-rng-state-v1"
#define PAYLOAD_FILE "payload.bin"
#define RNG_FILE "rng-state.bin"
#define PARAMETERS "parameters"

#define CONVENTIONS_FIELD                                                                          \
    { "convention_schema", CHOICE(CONVENTIONS_VERSION), REQUIRED }

extern const shape qslib_config, qslib_envelope, qslib_accepted_state, qslib_rng_state,
    qslib_progress;
