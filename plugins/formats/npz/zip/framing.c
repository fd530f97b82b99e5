#include "plugins/formats/npz/zip/framing.h"

#include "plugins/formats/npz/zip/zip.h"
#include "support/support.h"

enum { VERSION_PLAIN = 20, VERSION_ZIP64 = 45, MADE_ON_UNIX = 3 << 8 };
enum { JANUARY_1_1980 = 1 << 5 | 1, REGULAR_FILE_MODE = 0100644 };
enum { ALIGNMENT_FIELD_SIZE = 6, ZIP64_END_REST = 44 };
enum { CENTRAL_FIELDS_SIZE = 46, CENTRAL_ZIP64_SIZE = ZIP_EXTRA_HEAD_SIZE + 24 };

typedef struct field {
    int64_t value;
    int width;
} field;

static inline void append_fields(buffer *out, const field *fields, int64_t count) {
    int64_t size = 0;
    for (int64_t i = 0; i < count; i++) {
        size += fields[i].width;
    }
    unsigned char *at = buffer_extend(out, size);
    for (int64_t i = 0; at && i < count; i++) {
        store_le(at, (uint64_t)fields[i].value, fields[i].width);
        at += fields[i].width;
    }
}

/* Appends little-endian integers, each given as {value, width}. */
#define APPEND(out, ...)                                                                           \
    append_fields(out, (const field[]){__VA_ARGS__}, COUNT_OF(((const field[]){__VA_ARGS__})))

static bool is_ascii(const char *text) {
    while (*text && (unsigned char)*text < 0x80) {
        text++;
    }
    return *text == '\0';
}

static bool needs_zip64(const zip_entry *self) {
    return self->wide || self->offset >= ZIP_MAX_32;
}

/* The run of fields that local and central headers share. */
static void append_summary(buffer *out, const zip_entry *self, bool wide, int64_t size,
                           int64_t extra_size) {
    bool deflated = self->deflated;
    int flags = (deflated ? ZIP_FLAG_DESCRIPTOR : 0) | (is_ascii(self->name) ? 0 : ZIP_FLAG_UTF8);
    APPEND(out, {needs_zip64(self) ? VERSION_ZIP64 : VERSION_PLAIN, 2}, {flags, 2},
           {deflated ? ZIP_DEFLATED : ZIP_STORED, 2}, {0, 2}, {JANUARY_1_1980, 2}, {self->crc, 4},
           {wide ? ZIP_MAX_32 : self->packed_size, 4}, {wide ? ZIP_MAX_32 : size, 4},
           {self->name_size, 2}, {extra_size, 2});
}

/* The size of the extra field that moves data from `start` to the next aligned offset. */
static int64_t padding_at(int64_t start) {
    int64_t padding = -start & (ZIP_ALIGNMENT - 1);
    return padding > 0 && padding < ALIGNMENT_FIELD_SIZE ? padding + ZIP_ALIGNMENT : padding;
}

void zip_append_local_header(buffer *out, const zip_entry *self) {
    static const char zeros[ZIP_ALIGNMENT];
    int64_t size = self->packed_size;
    int64_t zip64_size = self->wide ? ZIP_EXTRA_HEAD_SIZE + 16 : 0;
    int64_t start = self->offset + ZIP_LOCAL_HEADER_SIZE + self->name_size + zip64_size;
    int64_t padding = self->deflated ? 0 : padding_at(start);
    APPEND(out, {ZIP_LOCAL_HEADER, 4});
    append_summary(out, self, self->wide, size, zip64_size + padding);
    buffer_append(out, self->name, self->name_size);
    if (self->wide) {
        APPEND(out, {ZIP_EXTRA_ZIP64, 2}, {zip64_size - ZIP_EXTRA_HEAD_SIZE, 2}, {size, 8},
               {size, 8});
    }
    if (padding > 0) {
        APPEND(out, {ZIP_EXTRA_ALIGNMENT, 2}, {padding - ZIP_EXTRA_HEAD_SIZE, 2},
               {ZIP_ALIGNMENT, 2});
        buffer_append(out, zeros, padding - ALIGNMENT_FIELD_SIZE);
    }
}

void zip_append_descriptor(buffer *out, const zip_entry *self) {
    int width = self->wide ? 8 : 4;
    APPEND(out, {ZIP_DESCRIPTOR, 4}, {self->crc, 4}, {self->packed_size, width},
           {self->size, width});
}

static int64_t comment_size(const zip_entry *self) {
    return self->comment ? (int64_t)strlen(self->comment) : 0;
}

int64_t zip_central_header_size(const zip_entry *self) {
    return CENTRAL_FIELDS_SIZE + self->name_size + comment_size(self) +
           (needs_zip64(self) ? CENTRAL_ZIP64_SIZE : 0);
}

void zip_append_central_header(buffer *out, const zip_entry *self) {
    bool zip64 = needs_zip64(self);
    int64_t extra_size = zip64 ? CENTRAL_ZIP64_SIZE : 0;
    APPEND(out, {ZIP_CENTRAL_HEADER, 4}, {MADE_ON_UNIX | VERSION_ZIP64, 2});
    append_summary(out, self, zip64, self->size, extra_size);
    /* The zeros mean disk 0, and binary. */
    APPEND(out, {comment_size(self), 2}, {0, 2}, {0, 2}, {(int64_t)REGULAR_FILE_MODE << 16, 4},
           {zip64 ? ZIP_MAX_32 : self->offset, 4});
    buffer_append(out, self->name, self->name_size);
    if (zip64) {
        APPEND(out, {ZIP_EXTRA_ZIP64, 2}, {extra_size - ZIP_EXTRA_HEAD_SIZE, 2}, {self->size, 8},
               {self->packed_size, 8}, {self->offset, 8});
    }
    if (self->comment) {
        buffer_append_text(out, self->comment);
    }
}

/* The zeros are disk numbers, and the length of the comment. */
void zip_append_end(buffer *out, int64_t count, int64_t start, int64_t size) {
    if (count >= ZIP_MAX_16 || start >= ZIP_MAX_32 || size >= ZIP_MAX_32) {
        APPEND(out, {ZIP64_END, 4}, {ZIP64_END_REST, 8}, {MADE_ON_UNIX | VERSION_ZIP64, 2},
               {VERSION_ZIP64, 2}, {0, 4}, {0, 4}, {count, 8}, {count, 8}, {size, 8}, {start, 8});
        APPEND(out, {ZIP64_LOCATOR, 4}, {0, 4}, {start + size, 8}, {1, 4});
    }
    int64_t short_count = min_i64(count, ZIP_MAX_16);
    APPEND(out, {ZIP_END, 4}, {0, 2}, {0, 2}, {short_count, 2}, {short_count, 2},
           {min_i64(size, ZIP_MAX_32), 4}, {min_i64(start, ZIP_MAX_32), 4}, {0, 2});
}
