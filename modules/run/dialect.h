/* A family of schemas: tnio's own, or qslib's. Everything else in the module serves both. */
#pragma once

#include "modules/run/schema.h"

typedef enum role { ANY_ROLE, CONFIG, MANIFEST, ENVELOPE, DATASET, MARK, NOT_FINITE } role;

typedef struct schema {
    const char *version; /* such as "tnio-config-v1" */
    role role;
    const shape *shape; /* of the whole record, "schema_version" included */
} schema;

typedef struct dialect {
    const char *name;
    const schema *schemas; /* ends with a NULL version */
    /* The "convention_schema" that its records carry, or NULL. */
    const char *conventions;
    bool has_ranges; /* in manifests */
    bool lets_config_change;
    /* Whether a checksum of the text with bare exponents also names a configuration. */
    bool has_two_spellings;

    /* Trajectories. */
    const char *marker;  /* the content of COMPLETE */
    const char *columns; /* the only ones allowed, or NULL for any: then the manifest lists them */
    bool needs_finite_rows;
} dialect;

extern const dialect own_dialect, qslib_dialect;
