/* The bytes of messages between two processes of one release on one machine. */
#pragma once

#include "core/base/base.h"

/* A failure shows in `out->failed`. NULL text goes as empty text, and need not be UTF-8. */
void wire_put_int(buffer *out, int64_t number);
void wire_put_text(buffer *out, const char *text);
void wire_put_value(buffer *out, const tnio_value *value);

/* Reads from a buffer, which must outlive the text that it gives. */
typedef struct wire {
    const buffer *bytes;
    int64_t position;
    bool is_broken; /* from then on it gives zeros and empty text */
} wire;

void wire_take_bytes(wire *self, void *out, int64_t size);
int64_t wire_take_int(wire *self);
const char *wire_take_text(wire *self);
/* Fills `out`. It fails if this or any earlier field was broken. */
tnio_status wire_take_value(wire *self, tnio_value *out, tnio_error **err);
tnio_status wire_check(const wire *self, tnio_error **err);
