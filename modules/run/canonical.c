#include "modules/run/canonical.h"

#include <float.h>
#include <math.h>

#include "support/json.h"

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

/* `plus` is the sign of a positive exponent. */
static void print_finite(buffer *out, double number, const char *plus) {
    static const char zeros[] = "0000000000000000";
    decimal value = number == 0 ? (decimal){0} : shortest(fabs(number));
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, value.digits);
    int point = count + value.exponent;
    buffer_append_text(out, signbit(number) ? "-" : "");
    if (point > 16 || point < -4) {
        buffer_printf(out, "%c%s%se%s%d", digits[0], count > 1 ? "." : "", digits + 1,
                      point > 0 ? plus : "", point - 1);
    } else if (point >= count) {
        buffer_printf(out, "%s%.*s.0", digits, point - count, zeros);
    } else if (point > 0) {
        buffer_printf(out, "%.*s.%s", point, digits, digits + point);
    } else {
        buffer_printf(out, "0.%.*s%s", -point, zeros, digits);
    }
}

static void print_with_plus(buffer *out, double number) {
    print_finite(out, number, "+");
}

static void print_without_plus(buffer *out, double number) {
    print_finite(out, number, "");
}

tnio_status canonical_print(const tnio_value *value, int flags, buffer *out, tnio_error **err) {
    json_style style = {.print_finite =
                            flags & PRINT_BARE_EXPONENT ? print_without_plus : print_with_plus,
                        .is_indented = !(flags & PRINT_COMPACT),
                        .has_short_escapes = true};
    json_print(out, value, &style);
    return out->failed ? FAIL_MEMORY(err) : TNIO_OK;
}
