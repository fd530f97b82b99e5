/* Values to JSON text. */
#include <locale.h>
#include <math.h>

#include "core/base/value.h"

static void print_characters(buffer *out, const char *text, int32_t flags) {
    while (*text) {
        uint32_t c = 0;
        int length = utf8_decode(text, &c);
        if (c == '"' || c == '\\') {
            buffer_printf(out, "\\%c", *text);
        } else if (c >= 0x20 && (c < 0x7f || (c >= 0xa0 && !(flags & TNIO_JSON_ASCII)))) {
            buffer_append(out, text, length);
        } else if (c < 0x10000) {
            buffer_printf(out, "\\u%04x", c);
        } else {
            buffer_printf(out, "\\u%04x\\u%04x", 0xd7c0 + (c >> 10), 0xdc00 + (c & 0x3ff));
        }
        text += length;
    }
}

static void print_float(buffer *out, const tnio_value *value) {
    if (!isfinite(value->real)) {
        buffer_printf(out, "{\"$f64\":\"%016" PRIx64 "\"}", value->bits);
        return;
    }
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, value->real);
        if (strtod(text, NULL) == value->real) {
            break;
        }
    }
    buffer_printf(out, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

static bool has_containers(const tnio_value *value) {
    for (int64_t i = 0; i < tnio_value_count(value); i++) {
        if (tnio_value_type(tnio_value_at(value, i)) >= TNIO_LIST) {
            return true;
        }
    }
    return false;
}

static void print_value(buffer *out, const tnio_value *value, int32_t flags, int indent);

static void print_children(buffer *out, const tnio_value *value, int32_t flags, int indent) {
    bool is_map = value->type == TNIO_MAP;
    bool pretty = flags & TNIO_JSON_PRETTY;
    int64_t count = tnio_value_count(value);
    bool one_per_line = pretty && count > 0 && (is_map || has_containers(value));
    buffer_append_text(out, is_map ? "{" : "[");
    for (int64_t i = 0; i < count; i++) {
        buffer_append_text(out, i == 0 ? "" : pretty && !one_per_line ? ", " : ",");
        if (one_per_line) {
            buffer_printf(out, "\n%*s", indent + 2, "");
        }
        if (is_map) {
            const char *key = tnio_value_key(value, i);
            buffer_append_text(out, *key == '$' && (flags & TNIO_JSON_EXACT) ? "\"$" : "\"");
            print_characters(out, key, flags);
            buffer_append_text(out, pretty ? "\": " : "\":");
        }
        print_value(out, tnio_value_at(value, i), flags, indent + 2);
    }
    if (one_per_line) {
        buffer_printf(out, "\n%*s", indent, "");
    }
    buffer_append_text(out, is_map ? "}" : "]");
}

static void print_value(buffer *out, const tnio_value *value, int32_t flags, int indent) {
    char digits[24];
    switch (value->type) {
    case TNIO_NULL:
        buffer_append_text(out, "null");
        break;
    case TNIO_BOOL:
        buffer_append_text(out, value->integer ? "true" : "false");
        break;
    case TNIO_INT:
        buffer_append(out, digits, snprintf(digits, sizeof digits, "%" PRId64, value->integer));
        break;
    case TNIO_UINT:
        buffer_printf(out, "%" PRIu64, value->bits);
        break;
    case TNIO_FLOAT:
        print_float(out, value);
        break;
    case TNIO_TEXT:
        buffer_append_text(out, "\"");
        print_characters(out, value->text, flags);
        buffer_append_text(out, "\"");
        break;
    default:
        print_children(out, value, flags, indent);
    }
}

tnio_status tnio_value_print(const tnio_value *self, int32_t flags, char **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    TRY(check_constant("flags", flags, TNIO_YAML - 1, err));
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    TRY_MEMORY(c_locale, err);
    locale_t hosts_locale = uselocale(c_locale);
    buffer text = {0};
    print_value(&text, self, flags, 0);
    uselocale(hosts_locale);
    freelocale(c_locale);
    *out = buffer_take(&text);
    return *out ? TNIO_OK : FAIL_MEMORY(err);
}
