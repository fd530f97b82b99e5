/* The canonical JSON text of a record (docs/formats/run-files.md). Checksums depend on every byte
 * of it, so it must never change. It is also what qslib's printer, serde_json, writes. */
#pragma once

#include "modules/run/common.h"

enum {
    PRINT_COMPACT = 1,
    PRINT_BARE_EXPONENT = 2 /* 1e16 for 1e+16, as older releases of serde_json have it */
};

/* Appends the text. Maps keep their order. */
tnio_status canonical_print(const tnio_value *value, int flags, buffer *out, tnio_error **err);
