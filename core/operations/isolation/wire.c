#include "core/operations/isolation/wire.h"

void wire_put_int(buffer *out, int64_t number) {
    buffer_append(out, &number, sizeof number);
}

void wire_put_text(buffer *out, const char *text) {
    buffer_append(out, text ? text : "", (int64_t)(text ? strlen(text) : 0) + 1);
}

void wire_put_value(buffer *out, const tnio_value *value) {
    char type = (char)tnio_value_type(value);
    buffer_append(out, &type, 1);
    if (type == TNIO_TEXT) {
        wire_put_text(out, tnio_value_text(value));
    } else if (type == TNIO_FLOAT) {
        buffer_append(out, &(double){tnio_value_float(value)}, sizeof(double));
    } else if (type == TNIO_LIST || type == TNIO_MAP) {
        wire_put_int(out, tnio_value_count(value));
    } else {
        wire_put_int(out,
                     type == TNIO_UINT ? (int64_t)tnio_value_uint(value) : tnio_value_int(value));
    }
    for (int64_t i = 0; i < tnio_value_count(value); i++) {
        if (type == TNIO_MAP) {
            wire_put_text(out, tnio_value_key(value, i));
        }
        wire_put_value(out, tnio_value_at(value, i));
    }
}

void wire_take_bytes(wire *self, void *out, int64_t size) {
    self->is_broken |= size > self->bytes->size - self->position;
    if (!self->is_broken) {
        memcpy(out, (const char *)self->bytes->data + self->position, (size_t)size);
        self->position += size;
    }
}

int64_t wire_take_int(wire *self) {
    int64_t number = 0;
    wire_take_bytes(self, &number, sizeof number);
    return number;
}

const char *wire_take_text(wire *self) {
    const char *text = self->is_broken ? "" : buffer_text(self->bytes) + self->position;
    self->position += (int64_t)strlen(text) + 1;
    self->is_broken |= self->position > self->bytes->size;
    return self->is_broken ? "" : text;
}

tnio_status wire_check(const wire *self, tnio_error **err) {
    return self->is_broken ? FAIL(err, TNIO_ERR_CORRUPT,
                                  "it is probably damaged: the library that reads it went astray")
                           : TNIO_OK;
}

static tnio_status take_children(wire *self, bool is_map, tnio_value *out, tnio_error **err) {
    if (is_map) {
        TRY(tnio_value_set_map(out, err));
    } else {
        TRY(tnio_value_set_list(out, err));
    }
    for (int64_t count = wire_take_int(self); count > 0; count--) {
        tnio_value *child =
            is_map ? tnio_value_put(out, wire_take_text(self), err) : tnio_value_push(out, err);
        TRY(tnio_error_status(*err));
        TRY(wire_take_value(self, child, err));
    }
    return TNIO_OK;
}

tnio_status wire_take_value(wire *self, tnio_value *out, tnio_error **err) {
    char type = TNIO_NULL;
    wire_take_bytes(self, &type, 1);
    if (type == TNIO_LIST || type == TNIO_MAP) {
        TRY(take_children(self, type == TNIO_MAP, out, err));
    } else if (type == TNIO_TEXT) {
        TRY(tnio_value_set_text(out, wire_take_text(self), err));
    } else if (type == TNIO_FLOAT) {
        double real = 0;
        wire_take_bytes(self, &real, sizeof real);
        TRY(tnio_value_set_float(out, real, err));
    } else if (type == TNIO_UINT) {
        TRY(tnio_value_set_uint(out, (uint64_t)wire_take_int(self), err));
    } else if (type == TNIO_INT) {
        TRY(tnio_value_set_int(out, wire_take_int(self), err));
    } else if (type == TNIO_BOOL) {
        TRY(tnio_value_set_bool(out, wire_take_int(self) != 0, err));
    } else {
        wire_take_int(self);
        TRY(tnio_value_set_null(out, err));
    }
    return wire_check(self, err);
}
