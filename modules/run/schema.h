/* Schemas as tables. One pass checks a value against its shape and copies it in canonical form:
 * fields in the table's order, defaults filled in, names sorted, and numbers of their field's type.
 */
#pragma once

#include "modules/run/common.h"

typedef enum shape_kind {
    SHAPE_TEXT,
    SHAPE_NAME,     /* text that is not blank */
    SHAPE_CHOICE,   /* one of `choices` */
    SHAPE_CHECKSUM, /* 64 hex digits */
    SHAPE_PATH,     /* relative, and unable to leave its directory */
    SHAPE_BOOL,
    SHAPE_INTEGER, /* from `least` to `most` */
    SHAPE_FLOAT,   /* finite */
    SHAPE_LIST,    /* of `item`; from `least` to `most` of them, unless `most` is 0 */
    SHAPE_NAMED,   /* a map from any names to `item` */
    SHAPE_FIELDS,
    SHAPE_FLOATS,   /* a float, or a list of `item` */
    SHAPE_FREE,     /* anything, exactly */
    SHAPE_SETTINGS, /* anything, where 1.0 and 1 are one number */
    SHAPE_PARAMETER /* the same for all 64 bits of an integer, and all NaN are one */
} shape_kind;

typedef struct shape shape;

/* What a field that is missing or null becomes. */
typedef enum absence { REQUIRED, AS_NULL, AS_EMPTY, AS_FIRST_CHOICE, AS_ZERO, LEFT_OUT } absence;

typedef struct field {
    const char *name;
    const shape *shape;
    absence absence;
} field;

struct shape {
    shape_kind kind;
    int64_t least;
    uint64_t most;
    const char *const *choices; /* ends with NULL */
    const shape *item;
    const field *fields; /* ends with a NULL name */
    /* Optional: the rules that a table cannot state. It gets the canonical value, and may fill in
     * fields that follow from others. */
    tnio_status (*check)(tnio_value *value, tnio_error **err);
    /* Whether `check` also runs beside members that are at fault, which it finds null. */
    bool checks_the_rest;
};

#define CHOICE(...)                                                                                \
    (&(const shape){SHAPE_CHOICE, .choices = (const char *const[]){__VA_ARGS__, NULL}})
#define INTEGER(from, to) (&(const shape){SHAPE_INTEGER, .least = (from), .most = (to)})
#define LIST_OF(of) (&(const shape){SHAPE_LIST, .item = (of)})
#define NAMED(of) (&(const shape){SHAPE_NAMED, .item = (of)})
#define FIELD_LIST(...) ((const field[]){__VA_ARGS__, {NULL, NULL, REQUIRED}})
#define FIELDS(...) (&(const shape){SHAPE_FIELDS, .fields = FIELD_LIST(__VA_ARGS__)})
#define VERSION_FIELD                                                                              \
    { "schema_version", &any_name, REQUIRED }
#define CONFIG_FIELD                                                                               \
    { "config_checksum", &any_checksum, REQUIRED }
/* The fault of a value that breaks its schema. */
#define INVALID(err, ...) FAIL(err, TNIO_ERR_CORRUPT, __VA_ARGS__)

extern const shape any_text, any_name, any_checksum, any_path, any_bool, any_float, any_u64,
    any_size, any_value, any_parameter, only_true, not_negative;
/* 32 bytes, as a list of numbers. */
extern const shape seed_bytes;
/* A float above 0, an integer from 1, and a list of one or more of those integers. */
extern const shape positive_float, positive_count, extents;

/* False if the product passes 64 bits. */
bool multiply_extents(const tnio_value *list, uint64_t *product);
/* Adds `key` to the map `seen`, and refuses one that is there. */
tnio_status add_once(tnio_value *seen, const char *key, int64_t index, tnio_error **err);
/* Refuses a list in which two maps have the same text under `key`. */
tnio_status check_distinct(const tnio_value *list, const char *key, tnio_error **err);
/* For a manifest's list of files: no path twice, and ranges that add up. */
tnio_status check_entries(tnio_value *entries, tnio_error **err);

/* Of Unicode's white space. */
bool is_blank(const char *text);
bool has_space(const char *text);

/* Fills the null value `out`. A fault is TNIO_ERR_CORRUPT, and names its place: "a.b[2]: ...". */
tnio_status shape_apply(const shape *self, const tnio_value *value, tnio_value *out,
                        tnio_error **err);
/* shape_apply for a configuration that the caller gave. One TNIO_ERR_CONFIG names all its faults.
 */
tnio_status apply_config(const shape *rules, const tnio_value *config, tnio_value *out,
                         tnio_error **err);
/* shape_apply for a progress that the caller gave, so a fault is TNIO_ERR_ARGUMENT. */
tnio_status apply_progress(const shape *rules, const tnio_value *progress, tnio_value *out,
                           tnio_error **err);
