#include "support/json.h"

#include <inttypes.h>
#include <math.h>

#include "support/text.h"

static void print_characters(buffer *out, const char *text, const json_style *style) {
    static const char controls[] = "\b\f\n\r\t";
    for (int length = 0; *text; text += length) {
        uint32_t c = 0;
        length = utf8_decode(text, &c);
        if (c == '"' || c == '\\') {
            buffer_printf(out, "\\%c", *text);
        } else if (c >= 0x20 && (c < 0x7f || c >= style->escaped_below)) {
            buffer_append(out, text, length);
        } else if (style->has_short_escapes && strchr(controls, *text)) {
            buffer_printf(out, "\\%c", "bfnrt"[strchr(controls, *text) - controls]);
        } else if (c < 0x10000) {
            buffer_printf(out, "\\u%04x", c);
        } else {
            buffer_printf(out, "\\u%04x\\u%04x", 0xd7c0 + (c >> 10), 0xdc00 + (c & 0x3ff));
        }
    }
}

static void print_float(buffer *out, double number, const json_style *style) {
    uint64_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    if (isfinite(number)) {
        style->print_finite(out, number);
    } else {
        buffer_printf(out, "{\"$f64\":\"%016" PRIx64 "\"}", bits);
    }
}

static bool has_containers(const tnio_value *value) {
    for (int64_t i = 0; i < tnio_value_count(value); i++) {
        if (tnio_value_type(tnio_value_at(value, i)) >= TNIO_LIST) {
            return true;
        }
    }
    return false;
}

static void print_value(buffer *out, const tnio_value *value, const json_style *style, int indent);

static void print_children(buffer *out, const tnio_value *value, const json_style *style,
                           int indent) {
    bool is_map = tnio_value_type(value) == TNIO_MAP;
    bool pretty = style->is_indented;
    int64_t count = tnio_value_count(value);
    bool one_per_line =
        pretty && count > 0 && (is_map || !style->joins_scalars || has_containers(value));
    buffer_append_text(out, is_map ? "{" : "[");
    for (int64_t i = 0; i < count; i++) {
        buffer_append_text(out, i == 0 ? "" : pretty && !one_per_line ? ", " : ",");
        if (one_per_line) {
            buffer_printf(out, "\n%*s", indent + 2, "");
        }
        if (is_map) {
            const char *key = tnio_value_key(value, i);
            buffer_append_text(out, *key == '$' && style->doubles_dollar ? "\"$" : "\"");
            print_characters(out, key, style);
            buffer_append_text(out, pretty ? "\": " : "\":");
        }
        print_value(out, tnio_value_at(value, i), style, indent + 2);
    }
    if (one_per_line) {
        buffer_printf(out, "\n%*s", indent, "");
    }
    buffer_append_text(out, is_map ? "}" : "]");
}

static void print_value(buffer *out, const tnio_value *value, const json_style *style, int indent) {
    switch (tnio_value_type(value)) {
    case TNIO_NULL:
        buffer_append_text(out, "null");
        break;
    case TNIO_BOOL:
        buffer_append_text(out, tnio_value_int(value) ? "true" : "false");
        break;
    case TNIO_INT:
        buffer_append_integer(out, tnio_value_int(value));
        break;
    case TNIO_UINT:
        buffer_printf(out, "%" PRIu64, tnio_value_uint(value));
        break;
    case TNIO_FLOAT:
        print_float(out, tnio_value_float(value), style);
        break;
    case TNIO_TEXT:
        buffer_append_text(out, "\"");
        print_characters(out, tnio_value_text(value), style);
        buffer_append_text(out, "\"");
        break;
    default:
        print_children(out, value, style, indent);
    }
}

void json_print(buffer *out, const tnio_value *value, const json_style *style) {
    print_value(out, value, style, 0);
}
