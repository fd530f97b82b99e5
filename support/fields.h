/* Checked getters for a value tree that comes from a file. A field that is missing or wrong sets
 * `*err` to TNIO_ERR_CORRUPT, with a message that names it. Getters keep the first error and their
 * results are always safe to pass on, so one check after a run of them is enough. */
#pragma once

#include <stdbool.h>
#include <tnio/tnio.h>

/* A list of names, which ends with NULL. */
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
/* The position of `name`, which may be NULL, in such a list, or -1. */
int32_t find_name(const char *const *names, const char *name);
static inline bool is_one_of(const char *name, const char *const *names) {
    return find_name(names, name) >= 0;
}

bool list_has_text(const tnio_value *list, const char *text);
/* Such as "a list", for messages. */
const char *value_type_name(int32_t type);

/* These check a value or a name, which messages call `what`. NULL passes, and gives NULL or 0. */
const tnio_value *as_type(const tnio_value *value, const char *what, int32_t type,
                          tnio_error **err);
/* These two give TNIO_ERR_OVERFLOW above INT64_MAX. A count is not negative. */
int64_t as_integer(const tnio_value *value, const char *what, tnio_error **err);
int64_t as_count(const tnio_value *value, const char *what, tnio_error **err);
/* The position of `name` in `names`, where "" marks an unused one. */
int32_t as_choice(const char *name, const char *what, const char *const *names, tnio_error **err);

/* These fields may be absent. */
const tnio_value *optional_field(const tnio_value *map, const char *key, int32_t type,
                                 tnio_error **err);
const char *optional_text(const tnio_value *map, const char *key, tnio_error **err);
bool optional_flag(const tnio_value *map, const char *key, tnio_error **err);

/* These must exist. */
const tnio_value *required_value(const tnio_value *map, const char *key, tnio_error **err);
const tnio_value *required_field(const tnio_value *map, const char *key, int32_t type,
                                 tnio_error **err);
const char *required_text(const tnio_value *map, const char *key, tnio_error **err);
int64_t required_count(const tnio_value *map, const char *key, tnio_error **err);
int32_t required_choice(const tnio_value *map, const char *key, const char *const *names,
                        tnio_error **err);
