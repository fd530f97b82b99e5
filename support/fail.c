#include "support/fail.h"

#include "support/text.h"

#include "support/buffer.h"
#include "support/enter.h"

#define FORMAT_INTO(text, format)                                                                  \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        buffer_vprintf(&(text), format, arguments);                                                \
        va_end(arguments);                                                                         \
    } while (0)

void set_error(tnio_error **err, tnio_status status, const char *format, ...) {
    SCOPED_BUFFER(text);
    FORMAT_INTO(text, format);
    tnio_error_set(err, status, text.failed ? tnio_status_name(status) : buffer_text(&text));
}

void fail_at(tnio_error **err, const char *format, ...) {
    SCOPED_BUFFER(text);
    FORMAT_INTO(text, format);
    if (!text.failed) {
        tnio_error_prefix(err, buffer_text(&text));
    }
}

tnio_status job_note(tnio_job *job, tnio_error **err, const char *format, ...) {
    SCOPED_BUFFER(text);
    FORMAT_INTO(text, format);
    return text.failed ? FAIL_MEMORY(err) : tnio_job_note(job, buffer_text(&text), err);
}

tnio_status fail_null(const char *function, const char *names, int64_t index, tnio_error **err) {
    for (int64_t i = 0; i < index; i++) {
        names = strchr(names, ',') + strlen(", ");
    }
    return FAIL(err, TNIO_ERR_ARGUMENT, "%s was given NULL for `%.*s`", function,
                (int)strcspn(names, ","), names);
}

bool job_may_skip(const tnio_job *job, tnio_status status) {
    switch (status) {
    case TNIO_ERR_UNSUPPORTED:
        return true;
    case TNIO_ERR_VERSION:
        return !same_text(tnio_job_option(job, "skip_newer"), "false");
    case TNIO_ERR_ARGUMENT: /* the model has refused what the file says */
    case TNIO_ERR_CORRUPT:
    case TNIO_ERR_CHECKSUM:
    case TNIO_ERR_TRUNCATED:
    case TNIO_ERR_OVERFLOW:
        return !same_text(tnio_job_option(job, "skip_damaged"), "false");
    default:
        return false;
    }
}
