#include "modules/check/check.h"

void announce(const subject *self, const char *format, ...) {
    if (self->on_activity) {
        char text[1024];
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(text, sizeof text, format, arguments);
        va_end(arguments);
        self->on_activity(text);
    }
}

tnio_status put_finding(tnio_value *out, const check *which, const char *result, const char *detail,
                        tnio_error **err) {
    SCOPED_BUFFER(printable);
    buffer_append_printable(&printable, detail ? detail : "");
    TRY_MEMORY(!printable.failed, err);
    put_text(out, "name", which->name, err);
    put_text(out, "result", result, err);
    return put_text(out, "detail", printable.size ? printable.data : NULL, err);
}

tnio_status list_couplings(tnio_context *ctx, const char *kind, buffer *out, tnio_error **err) {
    SCOPED(value, report);
    SCOPED(value, seen);
    TRY(tnio_context_list_plugins(ctx, &report, err));
    TRY(tnio_value_new(&seen, err));
    const tnio_value *plugins = tnio_value_get(report, "plugins");
    for (int64_t i = 0; i < tnio_value_count(plugins); i++) {
        const tnio_value *entries = tnio_value_get(tnio_value_at(plugins, i), "provides");
        for (int64_t k = 0; k < tnio_value_count(entries); k++) {
            const tnio_value *entry = tnio_value_at(entries, k);
            const char *id = text_member(entry, "id");
            if (same_text(text_member(entry, "interface"), TNIO_COUPLING_INTERFACE) &&
                same_text(text_member(entry, "alias"), kind) && !tnio_value_get(seen, id)) {
                const void *vtable = NULL;
                put_bool(seen, id, true, err);
                TRY(tnio_context_find(ctx, TNIO_COUPLING_INTERFACE, id, &vtable, err));
                TRY_MEMORY(buffer_append(out, &vtable, sizeof vtable), err);
            }
        }
    }
    return TNIO_OK;
}
