/* A short cut through the JSON that descriptions are made of. An open must read some 20,000 scalars
 * in a millisecond, and libfyaml takes ten. Each function returns false where it gives up. */
#include <locale.h>
#include <math.h>

#include "core/base/value.h"

/* So many digits always fit. */
enum { SAFE_DIGITS = 18 };

typedef struct scanner {
    const char *at;
    bool is_exact;
    int64_t max_nesting;
    locale_t c_locale; /* made for the first float */
    buffer text, integers;
    tnio_error *error;
} scanner;

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static void skip_space(scanner *self) {
    while (*self->at == ' ' || *self->at == '\n' || *self->at == '\r' || *self->at == '\t') {
        self->at++;
    }
}

static bool take(scanner *self, char wanted) {
    skip_space(self);
    bool found = *self->at == wanted;
    self->at += found;
    return found;
}

static bool take_word(scanner *self, const char *word) {
    bool found = strncmp(self->at, word, strlen(word)) == 0;
    self->at += found ? strlen(word) : 0;
    return found;
}

/* Of a "\u" and its four digits, or 0. */
static uint32_t scan_code_unit(scanner *self) {
    char digits[5] = "";
    if (!take_word(self, "\\u") || strnlen(self->at, 4) < 4) {
        return 0;
    }
    memcpy(digits, self->at, 4);
    self->at += 4;
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? (uint32_t)strtoul(digits, NULL, 16) : 0;
}

static bool scan_escape(scanner *self) {
    static const char letters[] = "\"\\/bfnrt";
    const char *letter = self->at[1] ? strchr(letters, self->at[1]) : NULL;
    if (letter) {
        self->at += 2;
        return buffer_append(&self->text, &"\"\\/\b\f\n\r\t"[letter - letters], 1);
    }
    uint32_t code = scan_code_unit(self);
    if (code >> 10 == 0xd800 >> 10) {
        uint32_t low = scan_code_unit(self);
        code = low >> 10 == 0xdc00 >> 10 ? 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff) : 0;
    }
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    unsigned char bytes[4] = {(unsigned char)("\0\xc0\xe0\xf0"[more] | (int)(code >> 6 * more))};
    for (int i = 1; i <= more; i++) {
        bytes[i] = (unsigned char)(0x80 | (code >> 6 * (more - i) & 0x3f));
    }
    return code != 0 && buffer_append(&self->text, bytes, more + 1);
}

/* Whoever stores the text checks its UTF-8. */
static bool scan_text(scanner *self) {
    buffer_truncate(&self->text, 0);
    for (bool goes_on = take(self, '"'); goes_on;
         goes_on = *self->at == '\\' && scan_escape(self)) {
        const char *start = self->at;
        while ((unsigned char)*self->at >= ' ' && *self->at != '"' && *self->at != '\\') {
            self->at++;
        }
        buffer_append(&self->text, start, self->at - start);
        if (*self->at == '"') {
            self->at++;
            return !self->text.failed;
        }
    }
    return false;
}

static const char *after_digits(const char *text) {
    while (is_digit(*text)) {
        text++;
    }
    return text;
}

/* It moves on only if it succeeds. */
static bool scan_short_integer(scanner *self, int64_t *out) {
    const char *digits = self->at + (*self->at == '-');
    const char *end = digits;
    int64_t magnitude = 0;
    for (; is_digit(*end) && end - digits < SAFE_DIGITS; end++) {
        magnitude = 10 * magnitude + (*end - '0');
    }
    if (end == digits || (*digits == '0' && end > digits + 1) || is_digit(*end) || *end == '.' ||
        *end == 'e' || *end == 'E') {
        return false;
    }
    *out = digits > self->at ? -magnitude : magnitude;
    self->at = end;
    return true;
}

static bool scan_long_integer(scanner *self, const char *digits, const char *end, tnio_value *out) {
    uint64_t magnitude = 0;
    bool is_negative = digits > self->at;
    for (self->at = end; digits < end; digits++) {
        if (__builtin_mul_overflow(magnitude, 10, &magnitude) ||
            __builtin_add_overflow(magnitude, *digits - '0', &magnitude)) {
            return false;
        }
    }
    return is_negative ? magnitude <= (uint64_t)INT64_MAX + 1 &&
                             !tnio_value_set_int(out, (int64_t)(0 - magnitude), &self->error)
                       : !tnio_value_set_uint(out, magnitude, &self->error);
}

static bool scan_number(scanner *self, tnio_value *out) {
    const char *digits = self->at + (*self->at == '-');
    const char *end = after_digits(digits);
    if (end == digits || (*digits == '0' && end > digits + 1)) {
        return false;
    }
    if (*end != '.' && *end != 'e' && *end != 'E') {
        return scan_long_integer(self, digits, end, out);
    }
    self->c_locale = self->c_locale ? self->c_locale : newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!self->c_locale || (*end == '.' && !is_digit(end[1]))) {
        return false;
    }
    /* From here on, C's spelling is JSON's. It stops before an exponent that has no digits. */
    char *rest = NULL;
    double real = strtod_l(self->at, &rest, self->c_locale);
    self->at = rest;
    return isfinite(real) && !tnio_value_set_float(out, real, &self->error);
}

static bool scan_float_bits(scanner *self, tnio_value *out) {
    if (tnio_value_count(out) || !scan_text(self) || self->text.size != 16 ||
        strspn(self->text.data, "0123456789abcdef") != 16) {
        return false;
    }
    tnio_value number = {.bits = strtoull(self->text.data, NULL, 16)};
    return take(self, '}') && !tnio_value_set_float(out, number.real, &self->error);
}

static bool scan_value(scanner *self, tnio_value *out);

static bool scan_map(scanner *self, tnio_value *out) {
    tnio_value_set_map(out, &self->error);
    if (take(self, '}')) {
        return true;
    }
    do {
        if (!scan_text(self) || !take(self, ':')) {
            return false;
        }
        const char *key = self->text.data;
        if (self->is_exact && *key == '$' && strcmp(key, "$f64") == 0) {
            return scan_float_bits(self, out);
        }
        key += self->is_exact && key[0] == '$' && key[1] == '$';
        int64_t count = tnio_value_count(out);
        tnio_value *member = tnio_value_put(out, key, &self->error);
        if (!member || tnio_value_count(out) == count || !scan_value(self, member)) {
            return false;
        }
    } while (take(self, ','));
    return take(self, '}');
}

/* Most lists have only integers, so those at the start are stored all at once. */
static bool scan_list(scanner *self, tnio_value *out) {
    buffer_truncate(&self->integers, 0);
    skip_space(self);
    bool has_more = *self->at != ']';
    for (int64_t integer = 0; has_more && scan_short_integer(self, &integer); skip_space(self)) {
        buffer_append(&self->integers, &integer, sizeof integer);
        has_more = take(self, ',');
    }
    if (self->integers.failed || tnio_value_set_ints(out, BUFFER_COUNT(&self->integers, int64_t),
                                                     self->integers.data, &self->error)) {
        return false;
    }
    for (; has_more; has_more = take(self, ',')) {
        tnio_value *item = tnio_value_push(out, &self->error);
        if (!item || !scan_value(self, item)) {
            return false;
        }
    }
    return take(self, ']');
}

static bool scan_value(scanner *self, tnio_value *out) {
    skip_space(self);
    switch (*self->at) {
    case '{':
        return out->depth < self->max_nesting && take(self, '{') && scan_map(self, out);
    case '[':
        return out->depth < self->max_nesting && take(self, '[') && scan_list(self, out);
    case '"':
        return scan_text(self) && !tnio_value_set_text(out, self->text.data, &self->error);
    case 't':
        return take_word(self, "true") && !tnio_value_set_bool(out, true, &self->error);
    case 'f':
        return take_word(self, "false") && !tnio_value_set_bool(out, false, &self->error);
    case 'n':
        return take_word(self, "null");
    default:
        return scan_number(self, out);
    }
}

bool value_scan(const char *text, int64_t size, int32_t flags, int64_t max_nesting, tnio_value *out,
                tnio_error **err) {
    scanner self = {.at = text, .is_exact = flags & TNIO_JSON_EXACT, .max_nesting = max_nesting};
    bool is_read = scan_value(&self, out);
    skip_space(&self);
    if (self.text.failed || self.integers.failed ||
        tnio_error_status(self.error) == TNIO_ERR_MEMORY) {
        (void)FAIL_MEMORY(err);
    }
    if (self.c_locale) {
        freelocale(self.c_locale);
    }
    buffer_clear(&self.text);
    buffer_clear(&self.integers);
    tnio_error_free(self.error);
    return is_read && self.at == text + size;
}
