#include "core/base/path.h"

enum { MAX_PATH = 4096 };

static const char *path_fault(const char *path) {
    if (strlen(path) > MAX_PATH || !utf8_is_valid(path)) {
        return "it must be UTF-8 of at most 4096 bytes";
    }
    for (const char *c = path; path[1] && *c; c++) {
        size_t dots = strspn(c + 1, ".");
        if (*c == '/' && dots <= 2 && (c[dots + 1] == '/' || c[dots + 1] == '\0')) {
            return "a part of it is empty, \".\" or \"..\"";
        }
        if ((unsigned char)*c < 0x20 || *c == 0x7f) {
            return "it has a control character";
        }
    }
    return NULL;
}

tnio_status path_normalise(const char *path, buffer *out, tnio_error **err) {
    const char *inner = path + (path[0] == '/');
    size_t length = strlen(inner);
    buffer_append_text(out, "/");
    TRY_MEMORY(
        buffer_append(out, inner, (int64_t)(length - (length > 1 && inner[length - 1] == '/'))),
        err);
    const char *fault = path_fault(out->data);
    return fault
               ? FAIL(err, TNIO_ERR_ARGUMENT, "\"%.200s\" is not an object's path: %s", path, fault)
               : TNIO_OK;
}
