#include "support/fields.h"

#include "support/fail.h"
#include "support/text.h"

int32_t find_name(const char *const *names, const char *name) {
    for (int32_t i = 0; name && names[i]; i++) {
        if (strcmp(names[i], name) == 0) {
            return i;
        }
    }
    return -1;
}

bool list_has_text(const tnio_value *list, const char *text) {
    for (int64_t i = 0; i < tnio_value_count(list); i++) {
        if (same_text(tnio_value_text(tnio_value_at(list, i)), text)) {
            return true;
        }
    }
    return false;
}

const char *value_type_name(int32_t type) {
    static const char *const names[] = {
        "nothing", "a boolean", "an integer", "an integer above 2^63-1",
        "a float", "text",      "a list",     "a map"};
    return names[type];
}

const tnio_value *as_type(const tnio_value *value, const char *what, int32_t type,
                          tnio_error **err) {
    if (value && tnio_value_type(value) != type) {
        set_error(err, TNIO_ERR_CORRUPT, "\"%s\" must be %s, not %s", what, value_type_name(type),
                  value_type_name(tnio_value_type(value)));
        return NULL;
    }
    return value;
}

int64_t as_integer(const tnio_value *value, const char *what, tnio_error **err) {
    if (tnio_value_type(value) == TNIO_UINT) {
        set_error(err, TNIO_ERR_OVERFLOW, "%s %" PRIu64 " overflows 63 bits", what,
                  tnio_value_uint(value));
    }
    return tnio_value_int(as_type(value, what, TNIO_INT, err));
}

int64_t as_count(const tnio_value *value, const char *what, tnio_error **err) {
    int64_t count = as_integer(value, what, err);
    if (count < 0) {
        set_error(err, TNIO_ERR_CORRUPT, "\"%s\" is negative", what);
    }
    return count;
}

int32_t as_choice(const char *name, const char *what, const char *const *names, tnio_error **err) {
    int32_t position = name ? find_name(names, name) : 0;
    if (position < 0 || same_text(name, "")) {
        set_error(err, TNIO_ERR_CORRUPT, "unknown %s \"%.60s\"", what, name);
        return 0;
    }
    return position;
}

const tnio_value *optional_field(const tnio_value *map, const char *key, int32_t type,
                                 tnio_error **err) {
    return as_type(tnio_value_get(map, key), key, type, err);
}

const char *optional_text(const tnio_value *map, const char *key, tnio_error **err) {
    return tnio_value_text(optional_field(map, key, TNIO_TEXT, err));
}

bool optional_flag(const tnio_value *map, const char *key, tnio_error **err) {
    return tnio_value_int(optional_field(map, key, TNIO_BOOL, err));
}

const tnio_value *required_value(const tnio_value *map, const char *key, tnio_error **err) {
    const tnio_value *value = tnio_value_get(map, key);
    if (!value) {
        set_error(err, TNIO_ERR_CORRUPT, "\"%s\" is missing", key);
    }
    return value;
}

const tnio_value *required_field(const tnio_value *map, const char *key, int32_t type,
                                 tnio_error **err) {
    return as_type(required_value(map, key, err), key, type, err);
}

const char *required_text(const tnio_value *map, const char *key, tnio_error **err) {
    return tnio_value_text(required_field(map, key, TNIO_TEXT, err));
}

int64_t required_count(const tnio_value *map, const char *key, tnio_error **err) {
    return as_count(required_value(map, key, err), key, err);
}

int32_t required_choice(const tnio_value *map, const char *key, const char *const *names,
                        tnio_error **err) {
    return as_choice(required_text(map, key, err), key, names, err);
}
