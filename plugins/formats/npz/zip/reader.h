/* Reads ZIP archives as other programs write them: stored or deflated, with or without ZIP64, data
 * descriptors and comments. Errors about a member name it. */
#pragma once

#include "support/support.h"

/* ---- Archives: reference counted, and safe to use from many threads -------------------------- */

typedef struct zip_reader zip_reader;

/* What the directory says. It lives as long as its archive. */
typedef struct zip_member {
    const char *name;    /* any bytes but NUL */
    const char *comment; /* up to its first NUL; NULL if there is none */
    int64_t size;        /* of the content */
    int64_t packed_size;
    int64_t offset; /* of the local header */
    int64_t limit;  /* where the next record starts */
    uint32_t crc;
    uint16_t name_size;
    bool deflated;
    bool bare; /* see zip_open_bare */
} zip_member;

/* For probes: whether the first member or the directory has this name. It builds no index, and
 * knows a truncated archive by its first member. */
bool zip_has_member(tnio_input *input, const char *name);

/* Reads the directory alone, and keeps a reference to `input`. It refuses encryption, other
 * compression, repeated names, overlaps, and sizes that cannot be true. A member's size may
 * therefore be allocated: it is at most 1032 times the bytes that the member takes. */
tnio_status zip_open(tnio_input *input, zip_reader **out, tnio_error **err);
/* Presents an input that is no archive as the only member of one, without a name or a CRC. */
tnio_status zip_open_bare(tnio_input *input, zip_reader **out, tnio_error **err);
zip_reader *zip_retain(zip_reader *self);
/* Accepts NULL. */
void zip_free(zip_reader *self);

static inline void scoped_zip(zip_reader **variable) {
    zip_free(*variable);
}
#define SCOPED_ZIP(name) __attribute__((cleanup(scoped_zip))) zip_reader *name = NULL

tnio_input *zip_input(const zip_reader *self);
/* Members are in the order of the file. Entries for directories are left out. */
int64_t zip_count(const zip_reader *self);
const zip_member *zip_member_at(const zip_reader *self, int64_t index);
/* NULL if there is none. Constant time. */
const zip_member *zip_find(const zip_reader *self, const char *name);
/* The same, and faster if it follows `last`, which may be NULL. */
const zip_member *zip_find_next(const zip_reader *self, const zip_member *last, const char *name);

/* Puts the member's name before the message of `*err`, unless `status`, the result, is TNIO_OK. */
static inline tnio_status zip_blame(const zip_member *member, tnio_status status,
                                    tnio_error **err) {
    if (status != TNIO_OK && !member->bare) {
        fail_at(err, "member %s", member->name);
    }
    return status;
}

/* ---- Cursors: one thread each ---------------------------------------------------------------- */

/* Reads one member after another. It reads ahead while they are neighbours, so keep one cursor for
 * a run of members. Its fields are private. */
typedef struct zip_cursor {
    tnio_input *input;
    const zip_member *member;
    int64_t start;       /* of the member's data in the input */
    int64_t done;        /* bytes of its content */
    int64_t packed_done; /* bytes given to the inflater */
    uint32_t crc;
    buffer window; /* the input from `window_start` on */
    int64_t window_start;
    struct z_stream_s *inflater;
} zip_cursor;

void zip_cursor_clear(zip_cursor *self);
/* `zip` must outlive the cursor. */
#define SCOPED_ZIP_CURSOR(name, zip)                                                               \
    __attribute__((cleanup(zip_cursor_clear))) zip_cursor name = {.input = zip_input(zip)}

/* These three leave it to the caller to name the member, with zip_blame. */
/* Goes to the start of a member, and checks its local header against the directory. */
tnio_status zip_begin(zip_cursor *self, const zip_member *member, tnio_error **err);
/* Reads on. The call that reaches the member's end checks its CRC. */
tnio_status zip_read(zip_cursor *self, void *data, int64_t size, tnio_error **err);
/* Reads the rest of the member, or only checks it if `data` is NULL. A long one that is stored is
 * shared among threads. */
enum { ZIP_LONG_MEMBER = 4 << 20 };
tnio_status zip_read_rest(zip_cursor *self, void *data, tnio_error **err);

/* Where the next byte of a stored member lies in the input. */
static inline int64_t zip_position(const zip_cursor *self) {
    return self->start + self->done;
}
