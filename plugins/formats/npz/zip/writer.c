#include "plugins/formats/npz/zip/writer.h"

#include "plugins/formats/npz/zip/deflate.h"
#include "plugins/formats/npz/zip/zip.h"
#include "support/support.h"

enum { VERSION_PLAIN = 20, VERSION_ZIP64 = 45, MADE_ON_UNIX = 3 << 8 };
enum { JANUARY_1_1980 = 1 << 5 | 1, REGULAR_FILE_MODE = 0100644 };
enum { ALIGNMENT_FIELD_SIZE = 6, ZIP64_END_REST = 44 };
/* Far beyond any disk, and low enough that no sum of offsets and sizes can overflow. */
#define MAX_ARCHIVE_SIZE (INT64_C(1) << 61)

struct zip_writer {
    tnio_output *output;    /* NULL while measuring */
    zip_deflater *deflater; /* NULL for stored members */
    int64_t position;
    int64_t count;
    buffer record; /* framing that is not written yet */
    buffer directory;
};

typedef struct member {
    zip_writer *zip;
    const char *name;
    int64_t name_size;
    int64_t offset;
    int64_t size;
    int64_t packed_size;
    int64_t size_seen;
    uint32_t crc;
    bool wide; /* its sizes may need 64 bits */
} member;

/* ---- Records --------------------------------------------------------------------------------- */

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

static bool needs_zip64(const member *self) {
    return self->wide || self->offset >= ZIP_MAX_32;
}

/* The run of fields that local and central headers share. */
static void append_summary(buffer *out, const member *self, bool wide, int64_t size,
                           int64_t extra_size) {
    bool deflated = self->zip->deflater != NULL;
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

/* Before a member is deflated its CRC and sizes are zero, which is what a descriptor asks for. */
static void append_local_header(buffer *out, const member *self) {
    static const char zeros[ZIP_ALIGNMENT];
    int64_t size = self->packed_size;
    int64_t zip64_size = self->wide ? ZIP_EXTRA_HEAD_SIZE + 16 : 0;
    int64_t start = self->offset + ZIP_LOCAL_HEADER_SIZE + self->name_size + zip64_size;
    int64_t padding = self->zip->deflater ? 0 : padding_at(start);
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

static void append_descriptor(buffer *out, const member *self) {
    int width = self->wide ? 8 : 4;
    APPEND(out, {ZIP_DESCRIPTOR, 4}, {self->crc, 4}, {self->packed_size, width},
           {self->size, width});
}

static void append_central_header(buffer *out, const member *self) {
    bool zip64 = needs_zip64(self);
    int64_t extra_size = zip64 ? ZIP_EXTRA_HEAD_SIZE + 24 : 0;
    APPEND(out, {ZIP_CENTRAL_HEADER, 4}, {MADE_ON_UNIX | VERSION_ZIP64, 2});
    append_summary(out, self, zip64, self->size, extra_size);
    /* No comment, disk 0, binary. */
    APPEND(out, {0, 2}, {0, 2}, {0, 2}, {(int64_t)REGULAR_FILE_MODE << 16, 4},
           {zip64 ? ZIP_MAX_32 : self->offset, 4});
    buffer_append(out, self->name, self->name_size);
    if (zip64) {
        APPEND(out, {ZIP_EXTRA_ZIP64, 2}, {extra_size - ZIP_EXTRA_HEAD_SIZE, 2}, {self->size, 8},
               {self->packed_size, 8}, {self->offset, 8});
    }
}

/* The zeros are disk numbers, and the length of the comment. */
static void append_end(buffer *out, int64_t count, int64_t start, int64_t size) {
    if (count >= ZIP_MAX_16 || start >= ZIP_MAX_32 || size >= ZIP_MAX_32) {
        APPEND(out, {ZIP64_END, 4}, {ZIP64_END_REST, 8}, {MADE_ON_UNIX | VERSION_ZIP64, 2},
               {VERSION_ZIP64, 2}, {0, 4}, {0, 4}, {count, 8}, {count, 8}, {size, 8}, {start, 8});
        APPEND(out, {ZIP64_LOCATOR, 4}, {0, 4}, {start + size, 8}, {1, 4});
    }
    int64_t short_count = min_i64(count, ZIP_MAX_16);
    APPEND(out, {ZIP_END, 4}, {0, 2}, {0, 2}, {short_count, 2}, {short_count, 2},
           {min_i64(size, ZIP_MAX_32), 4}, {min_i64(start, ZIP_MAX_32), 4}, {0, 2});
}

static tnio_status flush(zip_writer *self, buffer *records, tnio_error **err) {
    TRY_MEMORY(!records->failed, err);
    if (self->output) {
        TRY(tnio_output_write(self->output, records->data, records->size, err));
    }
    self->position += records->size;
    buffer_truncate(records, 0);
    return TNIO_OK;
}

/* ---- Members --------------------------------------------------------------------------------- */

static tnio_status digest_parts(void *user, int64_t count, const void *const *parts,
                                const int64_t *sizes, tnio_error **err) {
    member *self = user;
    for (int64_t i = 0; i < count; i++) {
        self->crc = zip_crc(self->crc, parts[i], sizes[i]);
        self->size_seen += sizes[i];
        if (self->zip->deflater) {
            TRY(zip_deflater_write(self->zip->deflater, parts[i], sizes[i], err));
        }
    }
    return TNIO_OK;
}

/* Computes the CRC, and feeds the deflater if there is one. */
static tnio_status digest(member *self, zip_content_fn content, void *source, tnio_error **err) {
    TRY(content(source, digest_parts, self, err));
    REQUIRE(self->size_seen == self->size, err,
            "member %s has %" PRId64 " bytes instead of %" PRId64, self->name, self->size_seen,
            self->size);
    return TNIO_OK;
}

static tnio_status write_parts(void *output, int64_t count, const void *const *parts,
                               const int64_t *sizes, tnio_error **err) {
    return tnio_output_write_parts(output, count, parts, sizes, err);
}

static tnio_status add_stored(member *self, zip_content_fn content, void *source,
                              tnio_error **err) {
    zip_writer *zip = self->zip;
    self->packed_size = self->size;
    self->wide = self->size >= ZIP_MAX_32;
    if (zip->output) {
        TRY(digest(self, content, source, err));
    }
    append_local_header(&zip->record, self);
    TRY(flush(zip, &zip->record, err));
    zip->position += self->size;
    return zip->output ? content(source, write_parts, zip->output, err) : TNIO_OK;
}

static tnio_status add_deflated(member *self, zip_content_fn content, void *source,
                                tnio_error **err) {
    zip_writer *zip = self->zip;
    /* The local header fixes the width of the sizes before the packed size is known. Deflating
     * never adds as much as a quarter. */
    self->wide = self->size + self->size / 4 >= ZIP_MAX_32;
    append_local_header(&zip->record, self);
    TRY(flush(zip, &zip->record, err));
    TRY(digest(self, content, source, err));
    TRY(zip_deflater_finish(zip->deflater, &self->packed_size, err));
    zip->position += self->packed_size;
    append_descriptor(&zip->record, self);
    return flush(zip, &zip->record, err);
}

tnio_status zip_add(zip_writer *self, const char *name, int64_t size, zip_content_fn content,
                    void *source, tnio_error **err) {
    member added = {.zip = self,
                    .name = name,
                    .name_size = (int64_t)strlen(name),
                    .offset = self->position,
                    .size = size};
    if (added.name_size > ZIP_MAX_16) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "a member's name has %" PRId64 " bytes, and ZIP allows 65535", added.name_size);
    }
    if (size > MAX_ARCHIVE_SIZE - self->position) {
        return FAIL(err, TNIO_ERR_OVERFLOW, "member %s takes the archive past 2^61 bytes", name);
    }
    if (self->deflater) {
        TRY(add_deflated(&added, content, source, err));
    } else {
        TRY(add_stored(&added, content, source, err));
    }
    append_central_header(&self->directory, &added);
    self->count++;
    return self->directory.failed ? FAIL_MEMORY(err) : TNIO_OK;
}

/* ---- Archives -------------------------------------------------------------------------------- */

bool zip_is_measuring(const zip_writer *self) {
    return !self->output;
}

static void zip_writer_clear(zip_writer *self) {
    zip_deflater_free(self->deflater);
    buffer_clear(&self->record);
    buffer_clear(&self->directory);
}

static tnio_status run(zip_writer *self, zip_members_fn add_members, const void *user,
                       tnio_error **err) {
    self->position = self->count = 0;
    TRY(add_members(user, self, err));
    append_end(&self->directory, self->count, self->position, self->directory.size);
    return flush(self, &self->directory, err);
}

tnio_status zip_write(tnio_output *output, bool deflate, zip_members_fn add_members,
                      const void *user, tnio_error **err) {
    __attribute__((cleanup(zip_writer_clear))) zip_writer zip = {0};
    TRY(run(&zip, add_members, user, err));
    if (deflate) {
        TRY(zip_deflater_new(output, &zip.deflater, err));
    } else {
        TRY(tnio_output_reserve(output, zip.position, err));
    }
    zip.output = output;
    return run(&zip, add_members, user, err);
}
