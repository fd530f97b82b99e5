/* Records: JSON documents that name their schema. */
#pragma once

#include "modules/run/changes.h"
#include "modules/run/dialect.h"
#include "modules/run/digest.h"

/* Checks a record against its schema, which must have this role, and gives its canonical form. */
tnio_status record_check(const tnio_value *record, role wanted, tnio_value **out, tnio_error **err);
/* The same for what a user gave. That may be their own parameters, and the mistakes of a
 * configuration are TNIO_ERR_CONFIG. */
tnio_status record_accept(const tnio_value *given, role wanted, tnio_value **out, tnio_error **err);
/* Of a checked record. */
const dialect *record_dialect(const tnio_value *record);
/* The same check for a JSON file. */
tnio_status record_read(tnio_context *ctx, const folder *place, const char *name, role wanted,
                        tnio_value **out, tnio_error **err);
/* Checks the record, and writes its canonical text. */
tnio_status record_write(const folder *place, const char *name, const tnio_value *record,
                         tnio_error **err);
/* Of the canonical text of a value that is in canonical form. `flags` are canonical_print's. */
tnio_status value_digest(const tnio_value *value, int flags, digest *out, tnio_error **err);
