/* Shorthands for the members of a map. Like the calls they wrap, they do nothing after an error. */
#pragma once

#include <tnio/tnio.h>

static inline const char *text_member(const tnio_value *map, const char *key) {
    return tnio_value_text(tnio_value_get(map, key));
}

static inline int64_t int_member(const tnio_value *map, const char *key) {
    return tnio_value_int(tnio_value_get(map, key));
}

static inline uint64_t uint_member(const tnio_value *map, const char *key) {
    return tnio_value_uint(tnio_value_get(map, key));
}

static inline double float_member(const tnio_value *map, const char *key) {
    return tnio_value_float(tnio_value_get(map, key));
}

/* Adds nothing if `text` is NULL. */
static inline tnio_status put_text(tnio_value *map, const char *key, const char *text,
                                   tnio_error **err) {
    return text ? tnio_value_set_text(tnio_value_put(map, key, err), text, err)
                : tnio_error_status(*err);
}

static inline tnio_status put_int(tnio_value *map, const char *key, int64_t value,
                                  tnio_error **err) {
    return tnio_value_set_int(tnio_value_put(map, key, err), value, err);
}

static inline tnio_status put_uint(tnio_value *map, const char *key, uint64_t value,
                                   tnio_error **err) {
    return tnio_value_set_uint(tnio_value_put(map, key, err), value, err);
}

static inline tnio_status put_bool(tnio_value *map, const char *key, int32_t value,
                                   tnio_error **err) {
    return tnio_value_set_bool(tnio_value_put(map, key, err), value, err);
}

static inline tnio_status put_float(tnio_value *map, const char *key, double value,
                                    tnio_error **err) {
    return tnio_value_set_float(tnio_value_put(map, key, err), value, err);
}

static inline tnio_status put_ints(tnio_value *map, const char *key, int64_t count,
                                   const int64_t *values, tnio_error **err) {
    return tnio_value_set_ints(tnio_value_put(map, key, err), count, values, err);
}

static inline tnio_status put_copy(tnio_value *map, const char *key, const tnio_value *value,
                                   tnio_error **err) {
    return tnio_value_set_copy(tnio_value_put(map, key, err), value, err);
}

/* Adds an empty list and returns it. */
static inline tnio_value *put_list(tnio_value *map, const char *key, tnio_error **err) {
    tnio_value *list = tnio_value_put(map, key, err);
    tnio_value_set_list(list, err);
    return list;
}
