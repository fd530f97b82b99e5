/* The directory of an archive. */
#include "plugins/formats/npz/zip/reader.h"

#include <stdatomic.h>

#include "plugins/formats/npz/zip/zip.h"

enum { CENTRAL_HEADER_SIZE = 46, END_SIZE = 22, LOCATOR_SIZE = 20, ZIP64_END_SIZE = 56 };
/* At best, deflate stores 258 bytes in two bits. */
enum { MAX_DEFLATE_RATIO = 1032 };
enum { PROBED_NAME_SIZE = 64 };

/* An entry of the table of names. `tag` is a part of the hash, which spares most comparisons. */
typedef struct slot {
    uint32_t number; /* a member's index plus 1; 0 if the slot is empty */
    uint32_t tag;
} slot;

struct zip_reader {
    atomic_llong references;
    tnio_input *input;
    buffer members;
    buffer names;
    slot *table; /* by the hash of the name, with linear probing */
    uint64_t mask;
};

static zip_member *members_of(const zip_reader *self) {
    return self->members.data;
}

/* ---- The end records ------------------------------------------------------------------------- */

typedef struct directory {
    int64_t start;
    int64_t size;
    int64_t count;
    bool wide;
    buffer bytes;
} directory;

static void directory_clear(directory *self) {
    buffer_clear(&self->bytes);
}

static tnio_status read_range(tnio_input *input, int64_t start, int64_t size, buffer *out,
                              tnio_error **err) {
    void *room = buffer_extend(out, size);
    return room ? tnio_input_read(input, start, room, size, err) : FAIL_MEMORY(err);
}

/* A comment may hold the signature too, so a record that ends the file goes before one that is
 * followed by padding. -1 if there is none. */
static int64_t find_end_record(const buffer *tail) {
    const unsigned char *bytes = tail->data;
    int64_t padded = -1;
    for (int64_t at = tail->size - END_SIZE; at >= 0; at--) {
        if (load_le(bytes + at, 4) == ZIP_END) {
            int64_t end = at + END_SIZE + (int64_t)load_le(bytes + at + 20, 2);
            if (end == tail->size) {
                return at;
            }
            padded = padded < 0 && end < tail->size ? at : padded;
        }
    }
    return padded;
}

static tnio_status fail_split(tnio_error **err) {
    return FAIL(err, TNIO_ERR_UNSUPPORTED, "it is one part of a split ZIP archive");
}

/* `*end` is the offset of the locator, and becomes that of the record. */
static tnio_status read_zip64_end(tnio_input *input, const unsigned char *locator, int64_t *end,
                                  directory *out, tnio_error **err) {
    unsigned char record[ZIP64_END_SIZE] = {0};
    int64_t offset = (int64_t)load_le(locator + 8, 8);
    if (offset >= 0 && offset <= *end - ZIP64_END_SIZE) {
        TRY(tnio_input_read(input, offset, record, sizeof record, err));
    }
    if (load_le(record, 4) != ZIP64_END) {
        return FAIL(err, TNIO_ERR_CORRUPT, "its ZIP64 end record is not where its locator says");
    }
    *end = offset;
    *out = (directory){.count = (int64_t)load_le(record + 32, 8),
                       .size = (int64_t)load_le(record + 40, 8),
                       .start = (int64_t)load_le(record + 48, 8),
                       .wide = true};
    return load_le(record + 16, 8) == 0 ? TNIO_OK : fail_split(err);
}

static tnio_status fail_without_end(tnio_input *input, int64_t size, tnio_error **err) {
    char start[] = "PK";
    TRY(tnio_input_read(input, 0, start, min_i64(size, 2), err));
    return strcmp(start, "PK") != 0
               ? FAIL(err, TNIO_ERR_CORRUPT, "it is not a ZIP archive")
               : FAIL(err, TNIO_ERR_TRUNCATED,
                      "truncated: its %" PRId64 " bytes do not end with a ZIP directory", size);
}

static tnio_status read_directory(tnio_input *input, directory *out, tnio_error **err) {
    SCOPED_BUFFER(tail);
    int64_t size = max_i64(tnio_input_size(input), 0);
    int64_t tail_start = max_i64(size - (LOCATOR_SIZE + END_SIZE + ZIP_MAX_16), 0);
    TRY(read_range(input, tail_start, size - tail_start, &tail, err));
    int64_t at = find_end_record(&tail);
    if (at < 0) {
        return fail_without_end(input, size, err);
    }
    const unsigned char *record = (const unsigned char *)tail.data + at;
    int64_t end = tail_start + at;
    *out = (directory){.count = (int64_t)load_le(record + 10, 2),
                       .size = (int64_t)load_le(record + 12, 4),
                       .start = (int64_t)load_le(record + 16, 4)};
    if (at >= LOCATOR_SIZE && load_le(record - LOCATOR_SIZE, 4) == ZIP64_LOCATOR) {
        end -= LOCATOR_SIZE;
        TRY(read_zip64_end(input, record - LOCATOR_SIZE, &end, out, err));
    } else if (load_le(record + 4, 4) != 0) {
        return fail_split(err);
    }
    if (out->start < 0 || out->size < 0 || out->size != end - out->start) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "its ZIP directory is not where its end record says: it is damaged, truncated "
                    "or has lost or gained bytes");
    }
    return read_range(input, out->start, out->size, &out->bytes, err);
}

/* ---- Entries --------------------------------------------------------------------------------- */

/* The entry at `*position`, which then moves on. NULL if there is no whole one. */
static const unsigned char *next_entry(const directory *self, int64_t *position) {
    const unsigned char *entry = (const unsigned char *)self->bytes.data + *position;
    int64_t left = self->size - *position;
    if (left < CENTRAL_HEADER_SIZE || load_le(entry, 4) != ZIP_CENTRAL_HEADER) {
        return NULL;
    }
    int64_t size = CENTRAL_HEADER_SIZE + (int64_t)(load_le(entry + 28, 2) + load_le(entry + 30, 2) +
                                                   load_le(entry + 32, 2));
    *position += size;
    return size <= left ? entry : NULL;
}

static bool starts_with_member(tnio_input *input, const char *name, size_t length) {
    unsigned char head[ZIP_LOCAL_HEADER_SIZE + PROBED_NAME_SIZE];
    return length <= PROBED_NAME_SIZE &&
           !tnio_input_read(input, 0, head, ZIP_LOCAL_HEADER_SIZE + (int64_t)length, NULL) &&
           load_le(head, 4) == ZIP_LOCAL_HEADER && load_le(head + 26, 2) == length &&
           memcmp(head + ZIP_LOCAL_HEADER_SIZE, name, length) == 0;
}

bool zip_has_member(tnio_input *input, const char *name) {
    size_t length = strlen(name);
    if (starts_with_member(input, name, length)) {
        return true;
    }
    SCOPED(error, ignored);
    __attribute__((cleanup(directory_clear))) directory listing = {0};
    if (read_directory(input, &listing, &ignored) != TNIO_OK) {
        return false;
    }
    int64_t position = 0;
    for (const unsigned char *entry = NULL; (entry = next_entry(&listing, &position));) {
        if (load_le(entry + 28, 2) == length &&
            memcmp(entry + CENTRAL_HEADER_SIZE, name, length) == 0) {
            return true;
        }
    }
    return false;
}

void zip_widen(const unsigned char *extra, int64_t size, int64_t count, int64_t *values) {
    for (int64_t at = 0, end = 0; at + ZIP_EXTRA_HEAD_SIZE <= size; at = end) {
        int64_t next = at + ZIP_EXTRA_HEAD_SIZE;
        end = min_i64(next + (int64_t)load_le(extra + at + 2, 2), size);
        if (load_le(extra + at, 2) != ZIP_EXTRA_ZIP64) {
            continue;
        }
        for (int64_t i = 0; i < count && next + 8 <= end; i++) {
            if (values[i] == ZIP_MAX_32) {
                values[i] = (int64_t)load_le(extra + next, 8);
                next += 8;
            }
        }
        return;
    }
}

static tnio_status check_entry(const unsigned char *entry, const zip_member *member,
                               int64_t directory_start, tnio_error **err) {
    int method = (int)load_le(entry + 10, 2);
    if (strlen(member->name) != member->name_size) {
        return FAIL(err, TNIO_ERR_CORRUPT, "its name has a NUL in it");
    }
    if (load_le(entry + 8, 2) & ZIP_FLAG_ENCRYPTED) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "it is encrypted");
    }
    if (method != ZIP_STORED && method != ZIP_DEFLATED) {
        return FAIL(
            err, TNIO_ERR_UNSUPPORTED,
            "it is compressed with ZIP method %d; only stored and deflated members are read",
            method);
    }
    if (member->offset < 0 || member->packed_size < 0 ||
        member->packed_size > directory_start - member->offset) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "it claims %" PRIu64 " bytes at offset %" PRIu64 ", past the archive's data",
                    (uint64_t)member->packed_size, (uint64_t)member->offset);
    }
    if (member->deflated
            ? member->size < 0 || member->size / MAX_DEFLATE_RATIO > member->packed_size
            : member->size != member->packed_size) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "it claims a size of %" PRIu64 ", which its %" PRId64 " %s bytes cannot have",
                    (uint64_t)member->size, member->packed_size,
                    member->deflated ? "deflated" : "stored");
    }
    return TNIO_OK;
}

static const char *keep_text(const unsigned char *text, size_t size, char **room) {
    char *copy = memcpy(*room, text, size);
    copy[size] = '\0';
    *room += size + 1;
    return copy;
}

/* Copies the name and the comment to `*room`, which then moves on. */
static zip_member parse_entry(const unsigned char *entry, char **room) {
    uint16_t name_size = (uint16_t)load_le(entry + 28, 2);
    size_t comment_size = (size_t)load_le(entry + 32, 2);
    const unsigned char *comment = entry + CENTRAL_HEADER_SIZE + name_size + load_le(entry + 30, 2);
    const char *name = keep_text(entry + CENTRAL_HEADER_SIZE, name_size, room);
    int64_t values[] = {(int64_t)load_le(entry + 24, 4), (int64_t)load_le(entry + 20, 4),
                        (int64_t)load_le(entry + 42, 4)};
    zip_widen(entry + CENTRAL_HEADER_SIZE + name_size, (int64_t)load_le(entry + 30, 2),
              COUNT_OF(values), values);
    return (zip_member){.name = name,
                        .comment = comment_size ? keep_text(comment, comment_size, room) : NULL,
                        .size = values[0],
                        .packed_size = values[1],
                        .offset = values[2],
                        .crc = (uint32_t)load_le(entry + 16, 4),
                        .name_size = name_size,
                        .deflated = load_le(entry + 10, 2) == ZIP_DEFLATED};
}

static tnio_status parse_entries(zip_reader *self, const directory *listing, tnio_error **err) {
    /* An entry is longer than its two texts with their NULs, so they never move. */
    char *name = buffer_extend(&self->names, listing->size);
    for (int64_t position = 0; name && position < listing->size;) {
        const unsigned char *entry = next_entry(listing, &position);
        if (!entry) {
            return FAIL(err, TNIO_ERR_CORRUPT, "entry %" PRId64 " of its ZIP directory is damaged",
                        zip_count(self));
        }
        zip_member member = parse_entry(entry, &name);
        TRY(zip_blame(&member, check_entry(entry, &member, listing->start, err), err));
        buffer_append(&self->members, &member, sizeof member);
    }
    TRY_MEMORY(name && !self->members.failed, err);
    /* Writers without ZIP64 let the count wrap around, or stop at the maximum. */
    int64_t count = zip_count(self);
    bool wrapped = !listing->wide && count > ZIP_MAX_16 &&
                   (listing->count == ZIP_MAX_16 || listing->count == (count & ZIP_MAX_16));
    if (count != listing->count && !wrapped) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "its ZIP directory claims %" PRIu64 " entries, but has %" PRId64,
                    (uint64_t)listing->count, count);
    }
    return TNIO_OK;
}

/* ---- The members as a whole ------------------------------------------------------------------ */

static int compare_offsets(const void *a, const void *b) {
    int64_t first = ((const zip_member *)a)->offset;
    int64_t second = ((const zip_member *)b)->offset;
    return (first > second) - (first < second);
}

static void sort_by_offset(zip_member *members, int64_t count) {
    for (int64_t i = 1; i < count; i++) {
        if (members[i].offset < members[i - 1].offset) {
            qsort(members, (size_t)count, sizeof *members, compare_offsets);
            return;
        }
    }
}

/* Gives each member its limit, and drops directories. */
static tnio_status place_members(zip_reader *self, int64_t directory_start, tnio_error **err) {
    zip_member *members = members_of(self);
    int64_t count = zip_count(self);
    int64_t kept = 0;
    sort_by_offset(members, count);
    for (int64_t i = 0; i < count; i++) {
        zip_member member = members[i];
        member.limit = i + 1 < count ? members[i + 1].offset : directory_start;
        if (ZIP_LOCAL_HEADER_SIZE + member.name_size + member.packed_size >
            member.limit - member.offset) {
            return FAIL(err, TNIO_ERR_CORRUPT, "member %s overlaps %s", member.name,
                        i + 1 < count ? members[i + 1].name : "the ZIP directory");
        }
        if (member.size > 0 || member.name_size == 0 || member.name[member.name_size - 1] != '/') {
            members[kept++] = member;
        }
    }
    buffer_truncate(&self->members, kept * (int64_t)sizeof *members);
    return TNIO_OK;
}

/* The slot that has this name, or the empty one where it belongs. The table's address seeds the
 * hash, so that names cannot be chosen to collide. */
static slot *find_slot(const zip_reader *self, const char *name, uint32_t *tag) {
    uint64_t hash = (uintptr_t)self->table;
    for (const char *c = name; *c; c++) {
        hash = (hash ^ (unsigned char)*c) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    for (*tag = (uint32_t)(hash >> 32);; hash++) {
        slot *at = &self->table[hash & self->mask];
        if (!at->number ||
            (at->tag == *tag && strcmp(zip_member_at(self, at->number - 1)->name, name) == 0)) {
            return at;
        }
    }
}

static tnio_status index_names(zip_reader *self, tnio_error **err) {
    int64_t slots = 2;
    while (slots < 2 * zip_count(self)) {
        slots *= 2;
    }
    self->mask = (uint64_t)slots - 1;
    self->table = slots <= UINT32_MAX ? allocate_array(slots, sizeof(slot)) : NULL;
    TRY_MEMORY(self->table, err);
    for (int64_t i = 0; i < zip_count(self); i++) {
        const zip_member *member = zip_member_at(self, i);
        uint32_t tag = 0;
        slot *found = find_slot(self, member->name, &tag);
        if (found->number) {
            return FAIL(err, TNIO_ERR_CORRUPT, "it has two members named %s", member->name);
        }
        *found = (slot){(uint32_t)i + 1, tag};
    }
    return TNIO_OK;
}

/* ---- Archives -------------------------------------------------------------------------------- */

static tnio_status new_reader(tnio_input *input, zip_reader **out, tnio_error **err) {
    TRY_ALLOCATE(*out, 1, err);
    **out = (zip_reader){.references = 1, .input = tnio_input_retain(input)};
    return TNIO_OK;
}

tnio_status zip_open(tnio_input *input, zip_reader **out, tnio_error **err) {
    SCOPED_ZIP(self);
    __attribute__((cleanup(directory_clear))) directory listing = {0};
    TRY(new_reader(input, &self, err));
    TRY(read_directory(input, &listing, err));
    TRY(parse_entries(self, &listing, err));
    TRY(place_members(self, listing.start, err));
    TRY(index_names(self, err));
    *out = TAKE(self);
    return TNIO_OK;
}

tnio_status zip_open_bare(tnio_input *input, zip_reader **out, tnio_error **err) {
    SCOPED_ZIP(self);
    TRY(new_reader(input, &self, err));
    int64_t size = max_i64(tnio_input_size(input), 0);
    zip_member all = {.name = "", .size = size, .packed_size = size, .limit = size, .bare = true};
    TRY_MEMORY(buffer_append(&self->members, &all, sizeof all), err);
    TRY(index_names(self, err));
    *out = TAKE(self);
    return TNIO_OK;
}

zip_reader *zip_retain(zip_reader *self) {
    atomic_fetch_add(&self->references, 1);
    return self;
}

void zip_free(zip_reader *self) {
    if (self && atomic_fetch_sub(&self->references, 1) == 1) {
        tnio_input_free(self->input);
        buffer_clear(&self->members);
        buffer_clear(&self->names);
        free(self->table);
        free(self);
    }
}

tnio_input *zip_input(const zip_reader *self) {
    return self->input;
}

int64_t zip_count(const zip_reader *self) {
    return BUFFER_COUNT(&self->members, zip_member);
}

const zip_member *zip_member_at(const zip_reader *self, int64_t index) {
    return members_of(self) + index;
}

const zip_member *zip_find(const zip_reader *self, const char *name) {
    int64_t number = find_slot(self, name, &(uint32_t){0})->number;
    return number ? zip_member_at(self, number - 1) : NULL;
}

const zip_member *zip_find_next(const zip_reader *self, const zip_member *last, const char *name) {
    bool follows = last && last + 1 - zip_member_at(self, 0) < zip_count(self) &&
                   strcmp(last[1].name, name) == 0;
    return follows ? last + 1 : zip_find(self, name);
}
