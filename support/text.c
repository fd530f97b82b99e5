#include "support/text.h"

#include <errno.h>
#include <stdlib.h>

int utf8_decode(const char *text, uint32_t *character) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80) {
        *character = bytes[0];
        return 1;
    }
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8) {
        return 0;
    }
    int length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    *character = value;
    bool is_surrogate = value >= 0xd800 && value <= 0xdfff;
    return value < least[length] || value > 0x10ffff || is_surrogate ? 0 : length;
}

bool utf8_is_valid(const char *text) {
    uint32_t character = 0;
    for (int length = 0; *text; text += length) {
        length = (unsigned char)*text < 0x80 ? 1 : utf8_decode(text, &character);
        if (length == 0) {
            return false;
        }
    }
    return true;
}

static bool controls_terminal(uint32_t c) {
    bool reorders_text = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || reorders_text;
}

void buffer_append_printable(buffer *self, const char *text) {
    while (*text) {
        uint32_t character = 0;
        int length = utf8_decode(text, &character);
        if (length == 0 || controls_terminal(character)) {
            buffer_printf(self, "\\x%02x", (unsigned char)*text++);
        } else {
            buffer_append(self, text, length);
            text += length;
        }
    }
}

static int lower(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool equal_ignoring_case(const char *a, const char *b) {
    while (*a && lower(*a) == lower(*b)) {
        a++;
        b++;
    }
    return lower(*a) == lower(*b);
}

bool parse_integer(const char *text, int64_t *out) {
    const char *digits = text + (*text == '-' || *text == '+');
    if (*digits < '0' || *digits > '9') {
        return false;
    }
    char *end = NULL;
    errno = 0;
    *out = strtoll(text, &end, 10);
    return errno == 0 && *end == '\0';
}

bool path_contains(const char *outer, const char *inner) {
    size_t length = strlen(outer);
    return length == 1 ||
           (strncmp(outer, inner, length) == 0 && (!inner[length] || inner[length] == '/'));
}

char *trim(char *text) {
    text += strspn(text, WHITE_SPACE);
    for (size_t end = strlen(text); end > 0 && strchr(WHITE_SPACE, text[end - 1]); end--) {
        text[end - 1] = '\0';
    }
    return text;
}
