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
tnio_status binding_read_file(binding *self, tnio_context *ctx, const folder *place,
                              const char *name, tnio_error **err);
bool names_config(const binding *self, const char *checksum);
void binding_clear(binding *self);
/* A new record of this role, with its version and the configuration's checksum filled in. */
tnio_status binding_new_record(const binding *self, role wanted, tnio_value **out,
                               tnio_error **err);
/* TNIO_ERR_MISMATCH unless `checksum` is the configuration's. If `place` holds the other
 * configuration, the message says where they differ. */
tnio_status binding_check(const binding *self, const char *checksum, tnio_context *ctx,
                          const folder *place, tnio_error **err);
/* The same, for the configuration `stored` that was read from `place`. */
tnio_status binding_check_same(const binding *self, const binding *stored, const folder *place,
                               tnio_error **err);
/* Refuses the job's option "may_change" for a dialect that cannot record a change. */
tnio_status check_may_change(const binding *self, const tnio_job *job, tnio_error **err);
/* As binding_check_same, but the keys in that option may differ. `unmet`, which may be NULL, gets
 * those that neither has. */
tnio_status binding_admit(const binding *self, const binding *stored, const tnio_job *job,
                          const folder *place, buffer *unmet, tnio_error **err);
