#include "modules/run/canonical.h"

#include <float.h>
#include <math.h>

/* digits * 10^exponent */
typedef struct decimal {
    uint64_t digits;
    int exponent;
} decimal;

/* Neither this nor round_to looks at a decimal point, so the locale does not matter. */
static bool reads_as(decimal self, double number) {
    char text[40];
    (void)snprintf(text, sizeof text, "%" PRIu64 "e%d", self.digits, self.exponent);
    return strtod(text, NULL) == number;
}

static decimal round_to(double number, int precision) {
    char text[48];
    (void)snprintf(text, sizeof text, "%.*e", precision - 1, number);
    const char *exponent = strrchr(text, 'e');
    decimal result = {.exponent = (int)strtol(exponent + 1, NULL, 10) - (precision - 1)};
    for (const char *c = text; c < exponent; c++) {
        result.digits =
            *c >= '0' && *c <= '9' ? result.digits * 10 + (uint64_t)(*c - '0') : result.digits;
    }
    return result;
}

/* The fewest digits that read back as `number`, which is positive. */
static decimal shortest(double number) {
    decimal found = {0};
    for (int precision = number < DBL_MIN ? 1 : DBL_DIG; !reads_as(found, number); precision++) {
        found = round_to(number, precision);
        /* Above a power of two, doubles are twice as far apart, so the farther neighbour may do. */
        found.digits += !reads_as(found, number);
    }
    for (; found.digits % 10 == 0; found.digits /= 10) {
        found.exponent++;
    }
    return found;
}

static void print_float(double number, int flags, buffer *out) {
    static const char zeros[] = "0000000000000000";
    if (!isfinite(number)) {
        uint64_t bits = 0;
        memcpy(&bits, &number, sizeof bits);
        buffer_printf(out, "{\"$f64\":\"%016" PRIx64 "\"}", bits);
        return;
    }
    decimal value = number == 0 ? (decimal){0} : shortest(fabs(number));
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, value.digits);
    int point = count + value.exponent;
    buffer_append_text(out, signbit(number) ? "-" : "");
    if (point > 16 || point < -4) {
        buffer_printf(out, "%c%s%se%s%d", digits[0], count > 1 ? "." : "", digits + 1,
                      point > 0 && !(flags & PRINT_BARE_EXPONENT) ? "+" : "", point - 1);
    } else if (point >= count) {
        buffer_printf(out, "%s%.*s.0", digits, point - count, zeros);
    } else if (point > 0) {
        buffer_printf(out, "%.*s.%s", point, digits, digits + point);
    } else {
        buffer_printf(out, "0.%.*s%s", -point, zeros, digits);
    }
}

static void print_text(const char *text, buffer *out) {
    static const char escaped[] = "\"\\\b\f\n\r\t";
    buffer_append_text(out, "\"");
    for (; *text; text++) {
        const char *special = strchr(escaped, *text);
        if (special) {
            buffer_printf(out, "\\%c", "\"\\bfnrt"[special - escaped]);
        } else if ((unsigned char)*text < 0x20) {
            buffer_printf(out, "\\u%04x", *text);
        } else {
            buffer_append(out, text, 1);
        }
    }
    buffer_append_text(out, "\"");
}

static void start_line(int flags, int depth, buffer *out) {
    if (!(flags & PRINT_COMPACT)) {
        buffer_printf(out, "\n%*s", 2 * depth, "");
    }
}

static void print_value(const tnio_value *value, int flags, int depth, buffer *out);

static void print_children(const tnio_value *value, int flags, int depth, buffer *out) {
    bool is_map = tnio_value_type(value) == TNIO_MAP;
    buffer_append_text(out, is_map ? "{" : "[");
    for (int64_t i = 0; i < tnio_value_count(value); i++) {
        buffer_append_text(out, i ? "," : "");
        start_line(flags, depth + 1, out);
        if (is_map) {
            print_text(tnio_value_key(value, i), out);
            buffer_append_text(out, flags & PRINT_COMPACT ? ":" : ": ");
        }
        print_value(tnio_value_at(value, i), flags, depth + 1, out);
    }
    if (tnio_value_count(value) > 0) {
        start_line(flags, depth, out);
    }
    buffer_append_text(out, is_map ? "}" : "]");
}

static void print_value(const tnio_value *value, int flags, int depth, buffer *out) {
    switch (tnio_value_type(value)) {
    case TNIO_NULL:
        buffer_append_text(out, "null");
        break;
    case TNIO_BOOL:
        buffer_append_text(out, tnio_value_int(value) ? "true" : "false");
        break;
    case TNIO_INT:
        buffer_printf(out, "%" PRId64, tnio_value_int(value));
        break;
    case TNIO_UINT:
        buffer_printf(out, "%" PRIu64, tnio_value_uint(value));
        break;
    case TNIO_FLOAT:
        print_float(tnio_value_float(value), flags, out);
        break;
    case TNIO_TEXT:
        print_text(tnio_value_text(value), out);
        break;
    default:
        print_children(value, flags, depth, out);
    }
}

tnio_status canonical_print(const tnio_value *value, int flags, buffer *out, tnio_error **err) {
    print_value(value, flags, 0, out);
    return out->failed ? FAIL_MEMORY(err) : TNIO_OK;
}
