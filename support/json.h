/* Prints a value as JSON. Stored checksums depend on every byte of each style. */
#pragma once

#include <tnio/tnio.h>

#include "support/buffer.h"

typedef struct json_style {
    void (*print_finite)(buffer *out, double number);
    bool is_indented;
    bool joins_scalars;     /* when indented, a list without lists or maps stays on one line */
    bool has_short_escapes; /* \n, not \u000a */
    uint32_t escaped_below; /* characters from U+007F up to this one are escaped */
    bool doubles_dollar;    /* at the start of a key, so that none reads as "$f64" */
} json_style;

/* Appends the text. Maps keep their order. An infinity or NaN is {"$f64":"its bits"}. */
void json_print(buffer *out, const tnio_value *value, const json_style *style);
