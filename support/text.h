/* UTF-8 text. Nothing here depends on the locale. */
#pragma once

#include <string.h>

#include "support/buffer.h"

/* Either may be NULL. */
static inline bool same_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* For qsort on an array of texts. */
static inline int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The order of a document's objects: part by part, so that what lies inside a path follows it. */
static inline int compare_paths(const char *a, const char *b) {
    for (; *a && *a == *b; a++, b++) {
    }
    return (*a == '/' ? 1 : (unsigned char)*a) - (*b == '/' ? 1 : (unsigned char)*b);
}

/* Decodes the character at the start of a NUL-terminated text. Returns its length, or 0 if it is
 * not valid UTF-8. */
int utf8_decode(const char *text, uint32_t *character);
bool utf8_is_valid(const char *text);
/* Appends `text` with control characters and invalid bytes spelled as \xNN, for a terminal. */
void buffer_append_printable(buffer *self, const char *text);
#define WHITE_SPACE " \t\r\n"
/* Cuts white space off the end of `text`, and returns where the rest starts. */
char *trim(char *text);
bool equal_ignoring_case(const char *a, const char *b);
/* Accepts a whole decimal integer with an optional sign, and nothing else. */
bool parse_integer(const char *text, int64_t *out);

/* Whether the object's path `inner` is `outer` or lies below it. */
bool path_contains(const char *outer, const char *inner);
