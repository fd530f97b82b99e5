#include "support/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/checked.h"

void *buffer_extend(buffer *self, int64_t size) {
    int64_t end = 0;
    if (self->failed || size < 0 || !checked_add(self->size, size, &end) ||
        end >= PTRDIFF_MAX / 2) {
        self->failed = true;
        return NULL;
    }
    if (end >= self->capacity) {
        int64_t capacity = max_i64(end + 1, max_i64(64, 2 * self->capacity));
        void *grown = realloc(self->data, (size_t)capacity);
        if (!grown) {
            self->failed = true;
            return NULL;
        }
        self->data = grown;
        self->capacity = capacity;
    }
    char *added = (char *)self->data + self->size;
    added[size] = '\0';
    self->size = end;
    return added;
}

bool buffer_append(buffer *self, const void *data, int64_t size) {
    void *added = buffer_extend(self, size);
    if (added && size > 0) {
        memcpy(added, data, (size_t)size);
    }
    return added != NULL;
}

bool buffer_append_text(buffer *self, const char *text) {
    return buffer_append(self, text, (int64_t)strlen(text));
}

bool buffer_vprintf(buffer *self, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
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
