/* A user's own parameters: a configuration that names no schema (docs/formats/run-files.md). */
#pragma once

#include "modules/run/common.h"

/* Release 0.1 takes a later version, and no other name, as a sign that it is too old. */
#define PARAMETERS_VERSION "tnio-config-v2"
#define PARAMETERS_FIELD "parameters"

static inline bool names_no_schema(const tnio_value *config) {
    return tnio_value_type(config) == TNIO_MAP && !tnio_value_get(config, "schema_version");
}

/* The record that holds them. */
tnio_status parameters_wrap(const tnio_value *parameters, tnio_value **out, tnio_error **err);
/* Fills the null `out` with what a file says, with its keys spelled as a record has them. If it
 * `is_yaml`, its quoted keys are marked as by TNIO_YAML_KEEP_QUOTES. */
tnio_status parameters_spell(tnio_context *ctx, const tnio_value *typed, bool is_yaml,
                             tnio_value *out, tnio_error **err);
