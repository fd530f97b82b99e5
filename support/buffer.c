#include "support/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/checked.h"

bool buffer_grow(buffer *self, int64_t size) {
    int64_t end = 0;
    if (self->failed || size < 0 || !checked_add(self->size, size, &end) ||
        end >= PTRDIFF_MAX / 2) {
        self->failed = true;
        return false;
    }
    int64_t capacity = max_i64(end + 1, max_i64(64, 2 * self->capacity));
    void *grown = realloc(self->data, (size_t)capacity);
    self->failed = !grown;
    if (grown) {
        self->data = grown;
        self->capacity = capacity;
    }
    return !self->failed;
}

bool buffer_append_integer(buffer *self, int64_t value) {
    char digits[20];
    char *first = digits + sizeof digits;
    uint64_t rest = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    do {
        *--first = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (value < 0) {
        *--first = '-';
    }
    return buffer_append(self, first, digits + sizeof digits - first);
}

bool buffer_vprintf(buffer *self, const char *format, va_list arguments) {
    char text[512];
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(text, sizeof text, format, again);
    va_end(again);
    if (length < (int)sizeof text) {
        return buffer_append(self, text, length);
    }
    char *added = buffer_extend(self, length);
    return added && vsnprintf(added, (size_t)length + 1, format, arguments) == length;
}

bool buffer_printf(buffer *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    bool done = buffer_vprintf(self, format, arguments);
    va_end(arguments);
    return done;
}

void buffer_truncate(buffer *self, int64_t size) {
    if (size < self->size) {
        self->size = size;
        ((char *)self->data)[size] = '\0';
    }
}

const char *buffer_text(const buffer *self) {
    return self->data ? self->data : "";
}

void *buffer_take(buffer *self) {
    void *data = NULL;
    if (buffer_extend(self, 0)) {
        data = self->data;
        self->data = NULL;
    }
    buffer_clear(self);
    return data;
}

void buffer_clear(buffer *self) {
    free(self->data);
    *self = (buffer){0};
}

void *allocate_array(int64_t count, int64_t item_size) {
    int64_t size = 0;
    if (count < 0 || !checked_mul(count, item_size, &size) || size > PTRDIFF_MAX / 2) {
        return NULL;
    }
    return calloc((size_t)max_i64(size, 1), 1);
}

void *copy_array(const void *items, int64_t count, int64_t item_size) {
    void *copy = allocate_array(count, item_size);
    if (copy && count * item_size > 0) {
        memcpy(copy, items, (size_t)(count * item_size));
    }
    return copy;
}
