/* A growing run of bytes, used for text and for arrays. A zeroed buffer is empty. A failed
 * allocation sets `failed` and makes later appends do nothing, so one check at the end is enough.
 */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct buffer {
    void *data; /* always followed by a NUL */
    int64_t size;
    int64_t capacity;
    bool failed;
} buffer;

/* Makes room for `size` more bytes. */
bool buffer_grow(buffer *self, int64_t size);

/* Adds `size` bytes for the caller to fill; NULL on failure. Earlier pointers become invalid. */
static inline void *buffer_extend(buffer *self, int64_t size) {
    bool fits = !self->failed && size >= 0 && size < self->capacity - self->size;
    if (!fits && !buffer_grow(self, size)) {
        return NULL;
    }
    char *added = (char *)self->data + self->size;
    added[size] = '\0';
    self->size += size;
    return added;
}

static inline bool buffer_append(buffer *self, const void *data, int64_t size) {
    void *added = buffer_extend(self, size);
    if (added && size > 0) {
        memcpy(added, data, (size_t)size);
    }
    return added != NULL;
}

/* For a list that lives on after a failure: it then stays as it was, and takes later items. */
static inline bool buffer_try_append(buffer *self, const void *data, int64_t size) {
    bool added = buffer_append(self, data, size);
    self->failed = false;
    return added;
}

static inline bool buffer_append_text(buffer *self, const char *text) {
    return buffer_append(self, text, (int64_t)strlen(text));
}

/* For the names of 100,000 blocks or sectors, where printf would cost more than all the rest. */
bool buffer_append_integer(buffer *self, int64_t value);
bool buffer_printf(buffer *self, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool buffer_vprintf(buffer *self, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
void buffer_truncate(buffer *self, int64_t size);
/* Never NULL. */
const char *buffer_text(const buffer *self);
/* Hands the bytes over, to be freed, and empties the buffer. NULL only after a failure. */
void *buffer_take(buffer *self);
void buffer_clear(buffer *self);

#define BUFFER_COUNT(self, type) ((self)->size / (int64_t)sizeof(type))
/* Declares an empty buffer that is cleared when it leaves scope. */
#define SCOPED_BUFFER(name) __attribute__((cleanup(buffer_clear))) buffer name = {0}

/* A zeroed array, never empty, so that NULL always means failure. */
void *allocate_array(int64_t count, int64_t item_size);
void *copy_array(const void *items, int64_t count, int64_t item_size);
