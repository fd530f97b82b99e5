/* Binding artifacts to a configuration. */
#pragma once

#include "modules/run/record.h"

/* The configuration that artifacts must belong to. A zeroed one admits any. */
typedef struct binding {
    tnio_value *config;
    const dialect *dialect;
    digest checksum, other_spelling;
} binding;

#define SCOPED_BINDING(name) __attribute__((cleanup(binding_clear))) binding name = {0}

/* `config` may be NULL. */
tnio_status binding_init(binding *self, const tnio_value *config, tnio_error **err);
tnio_status binding_read(binding *self, tnio_context *ctx, const folder *place, tnio_error **err);
void binding_clear(binding *self);
/* A new record of this role, with its version and the configuration's checksum filled in. */
tnio_status binding_new_record(const binding *self, role wanted, tnio_value **out,
                               tnio_error **err);
/* TNIO_ERR_MISMATCH unless `checksum` is the configuration's. If `place` holds the other
 * configuration, the message says where they differ. */
tnio_status binding_check(const binding *self, const char *checksum, tnio_context *ctx,
                          const folder *place, tnio_error **err);
