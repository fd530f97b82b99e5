#include <errno.h>

#include "core/base/base.h"

struct tnio_error {
    tnio_status status;
    int32_t number;
    char *message;
};

/* Stands in when there is no memory for an error. Never changed or freed. */
static tnio_error no_memory = {TNIO_ERR_MEMORY, ENOMEM, "out of memory"};

static _Thread_local int32_t last_system_failure;

int32_t take_system_failure(void) {
    int32_t number = last_system_failure;
    last_system_failure = 0;
    return number;
}

const char *tnio_version(void) {
    return TNIO_VERSION;
}

void tnio_free(void *memory) {
    free(memory);
}

const void *tnio_core_identity(void) {
    return &no_memory;
}

tnio_status tnio_error_status(const tnio_error *error) {
    return error ? error->status : TNIO_OK;
}

const char *tnio_error_message(const tnio_error *error) {
    return error ? error->message : "no error";
}

int32_t tnio_error_errno(const tnio_error *error) {
    return error ? error->number : 0;
}

void tnio_error_free(tnio_error *error) {
    if (error && error != &no_memory) {
        free(error->message);
        free(error);
    }
}

const char *tnio_status_name(tnio_status status) {
    static const char *const names[] = {
        "ok",        "argument", "memory",  "io",       "not_found", "format",      "corrupt",
        "truncated", "checksum", "version", "mismatch", "gauge",     "unsupported", "lossy",
        "limit",     "overflow", "plugin",  "option",   "config",    "cancelled",   "busy"};
    return in_range(status, COUNT_OF(names)) ? names[status] : "unknown";
}

tnio_status tnio_error_set(tnio_error **err, tnio_status status, const char *message) {
    if (status == TNIO_ERR_MEMORY) {
        last_system_failure = ENOMEM;
    }
    if (!err || status == TNIO_OK) {
        return status;
    }
    if (*err) {
        return (*err)->status;
    }
    buffer text = {0};
    buffer_append_printable(&text, message ? message : tnio_status_name(status));
    tnio_error made = {.status = status, .message = buffer_take(&text)};
    *err = made.message ? copy_array(&made, 1, sizeof made) : NULL;
    if (!*err) {
        free(made.message);
        *err = &no_memory;
        last_system_failure = ENOMEM;
    }
    return (*err)->status;
}

tnio_status tnio_error_set_errno(tnio_error **err, int32_t number, const char *action) {
    ENTER(err, action);
    tnio_status status = number == ENOMEM ? TNIO_ERR_MEMORY : TNIO_ERR_IO;
    char reason[128];
    if (number != ENOENT && number != ENOTDIR && number != EISDIR) {
        last_system_failure = number;
    }
    set_error(err, number == ENOENT ? TNIO_ERR_NOT_FOUND : status, "%s: %s", action,
              strerror_r(number, reason, sizeof reason));
    if (*err != &no_memory) {
        (*err)->number = number;
    }
    return (*err)->status;
}

tnio_status tnio_error_prefix(tnio_error **err, const char *place) {
    if (!err || !*err) {
        return TNIO_OK;
    }
    if (place && *err != &no_memory) {
        SCOPED_BUFFER(text);
        buffer_append_printable(&text, place);
        if (buffer_printf(&text, ": %s", (*err)->message)) {
            free((*err)->message);
            (*err)->message = buffer_take(&text);
        }
    }
    return (*err)->status;
}

tnio_status error_set_exactly(tnio_error **err, tnio_status status, int32_t number,
                              const char *message) {
    if (!*err && tnio_error_set(err, status, message) != TNIO_OK && *err && *err != &no_memory) {
        (*err)->number = number;
    }
    return tnio_error_status(*err);
}

void error_change_status(tnio_error **err, tnio_status from, tnio_status to) {
    if (*err && *err != &no_memory && (*err)->status == from) {
        (*err)->status = to;
    }
}

void error_clear(tnio_error **err) {
    tnio_error_free(*err);
    *err = NULL;
}
