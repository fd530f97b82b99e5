/* The content of members. */
#define ZLIB_CONST
#include <zlib.h>

#include "plugins/formats/npz/zip/reader.h"
#include "plugins/formats/npz/zip/zip.h"

enum {
    LEAST_AHEAD = 1 << 12,
    DIRECT_SIZE = 1 << 15, /* from here on, a copy costs more than a system call */
    STEP = 1 << 18         /* stays in the processor's cache until its CRC is taken */
};

void zip_cursor_clear(zip_cursor *self) {
    if (self->inflater) {
        inflateEnd(self->inflater);
        free(TAKE(self->inflater));
    }
    buffer_clear(&self->window);
}

/* ---- The window ------------------------------------------------------------------------------ */

static int64_t held_from(const zip_cursor *self, int64_t offset) {
    return offset < self->window_start
               ? 0
               : max_i64(self->window_start + self->window.size - offset, 0);
}

/* Points at `size` bytes, at least 1, until the next call. The window doubles while the reads
 * follow each other. */
static tnio_status peek(zip_cursor *self, int64_t offset, int64_t size, const unsigned char **out,
                        tnio_error **err) {
    if (held_from(self, offset) < size) {
        bool follows = held_from(self, offset - min_i64(offset, LEAST_AHEAD)) > 0;
        int64_t ahead = max_i64(follows ? min_i64(2 * self->window.size, STEP) : 0, LEAST_AHEAD);
        int64_t wanted = max_i64(size, min_i64(ahead, tnio_input_size(self->input) - offset));
        buffer_truncate(&self->window, 0);
        void *room = buffer_extend(&self->window, wanted);
        tnio_status status =
            room ? tnio_input_read(self->input, offset, room, wanted, err) : FAIL_MEMORY(err);
        if (status != TNIO_OK) {
            buffer_clear(&self->window);
            return status;
        }
        self->window_start = offset;
    }
    *out = (const unsigned char *)self->window.data + (offset - self->window_start);
    return TNIO_OK;
}

static tnio_status copy_stored(zip_cursor *self, char *data, int64_t size, tnio_error **err) {
    int64_t offset = zip_position(self);
    while (size > 0) {
        int64_t held = held_from(self, offset);
        if (held == 0 && size >= DIRECT_SIZE) {
            return tnio_input_read(self->input, offset, data, size, err);
        }
        int64_t part = held > 0 ? min_i64(held, size) : size;
        const unsigned char *bytes = NULL;
        TRY(peek(self, offset, part, &bytes, err));
        memcpy(data, bytes, (size_t)part);
        offset += part;
        data += part;
        size -= part;
    }
    return TNIO_OK;
}

/* ---- Deflated members ------------------------------------------------------------------------ */

static tnio_status reset_inflater(zip_cursor *self, tnio_error **err) {
    if (self->inflater) {
        inflateReset(self->inflater);
        return TNIO_OK;
    }
    SCOPED_ARRAY(z_stream, stream);
    stream = allocate_array(1, sizeof *stream);
    TRY_MEMORY(stream && inflateInit2(stream, -MAX_WBITS) == Z_OK, err);
    self->inflater = TAKE(stream);
    return TNIO_OK;
}

/* Inflates until `data` is full or the stream ends, and gives the room that is left. */
static tnio_status inflate_into(zip_cursor *self, void *data, int64_t *room, tnio_error **err) {
    z_stream *stream = self->inflater;
    stream->next_out = data;
    stream->avail_out = (uInt)*room;
    for (int code = Z_OK; code == Z_OK && stream->avail_out > 0;) {
        int64_t offset = self->start + self->packed_done;
        int64_t left = self->member->packed_size - self->packed_done;
        if (left > 0) {
            TRY(peek(self, offset, 1, &stream->next_in, err));
        }
        int64_t given = min_i64(left, held_from(self, offset));
        stream->avail_in = (uInt)given;
        code = inflate(stream, Z_NO_FLUSH);
        self->packed_done += given - stream->avail_in;
        if (code != Z_OK && code != Z_STREAM_END) {
            return code == Z_MEM_ERROR
                       ? FAIL_MEMORY(err)
                       : FAIL(err, TNIO_ERR_CORRUPT, "its deflated data are damaged: %s",
                              stream->msg ? stream->msg : "they end too early");
        }
    }
    *room = stream->avail_out;
    return TNIO_OK;
}

static tnio_status fail_size(const zip_member *member, tnio_error **err) {
    return FAIL(err, TNIO_ERR_CORRUPT,
                "its deflated data do not have the sizes that it claims, %" PRId64 " and %" PRId64
                " bytes",
                member->packed_size, member->size);
}

static tnio_status copy_deflated(zip_cursor *self, char *data, int64_t size, tnio_error **err) {
    TRY(inflate_into(self, data, &size, err));
    return size == 0 ? TNIO_OK : fail_size(self->member, err);
}

/* ---- Members --------------------------------------------------------------------------------- */

/* The first field of a local header that is not the directory's, or NULL. */
static const char *find_difference(const unsigned char *header, const zip_member *member) {
    const unsigned char *name = header + ZIP_LOCAL_HEADER_SIZE;
    uint64_t flags = load_le(header + 6, 2);
    if (load_le(header + 26, 2) != member->name_size ||
        memcmp(name, member->name, member->name_size) != 0) {
        return "name";
    }
    if ((flags & ZIP_FLAG_ENCRYPTED) ||
        load_le(header + 8, 2) != (member->deflated ? ZIP_DEFLATED : ZIP_STORED)) {
        return "method";
    }
    if (flags & ZIP_FLAG_DESCRIPTOR) {
        return NULL;
    }
    int64_t sizes[] = {(int64_t)load_le(header + 22, 4), (int64_t)load_le(header + 18, 4)};
    zip_widen(name + member->name_size, (int64_t)load_le(header + 28, 2), COUNT_OF(sizes), sizes);
    if (sizes[0] != member->size || sizes[1] != member->packed_size) {
        return "size";
    }
    return load_le(header + 14, 4) != member->crc ? "CRC" : NULL;
}

tnio_status zip_begin(zip_cursor *self, const zip_member *member, tnio_error **err) {
    self->member = member;
    self->start = self->done = self->packed_done = self->crc = 0;
    if (member->bare) {
        return TNIO_OK;
    }
    const unsigned char *header = NULL;
    TRY(peek(self, member->offset, ZIP_LOCAL_HEADER_SIZE, &header, err));
    if (load_le(header, 4) != ZIP_LOCAL_HEADER) {
        return FAIL(err, TNIO_ERR_CORRUPT, "it has no local header where the directory says");
    }
    int64_t size =
        ZIP_LOCAL_HEADER_SIZE + (int64_t)(load_le(header + 26, 2) + load_le(header + 28, 2));
    if (size + member->packed_size > member->limit - member->offset) {
        return FAIL(err, TNIO_ERR_CORRUPT, "by its local header, it overlaps what follows it");
    }
    TRY(peek(self, member->offset, size, &header, err));
    const char *field = find_difference(header, member);
    if (field) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "its local header and the directory disagree about its %s", field);
    }
    self->start = member->offset + size;
    return member->deflated ? reset_inflater(self, err) : TNIO_OK;
}

static tnio_status check_end(zip_cursor *self, tnio_error **err) {
    const zip_member *member = self->member;
    if (member->deflated) {
        char excess = 0;
        int64_t room = 1;
        TRY(inflate_into(self, &excess, &room, err));
        if (room != 1 || self->packed_done != member->packed_size) {
            return fail_size(member, err);
        }
    }
    return self->crc == member->crc
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CHECKSUM, "it does not match its checksum (CRC-32)");
}

tnio_status zip_read(zip_cursor *self, void *data, int64_t size, tnio_error **err) {
    const zip_member *member = self->member;
    if (size > member->size - self->done) {
        return FAIL(err, member->bare ? TNIO_ERR_TRUNCATED : TNIO_ERR_CORRUPT,
                    "truncated: it has %" PRId64 " bytes, but needs at least %" PRId64,
                    member->size, self->done + size);
    }
    for (char *next = data; size > 0;) {
        int64_t part = min_i64(size, STEP);
        if (member->deflated) {
            TRY(copy_deflated(self, next, part, err));
        } else {
            TRY(copy_stored(self, next, part, err));
        }
        self->crc = member->bare ? 0 : zip_crc(self->crc, next, part);
        self->done += part;
        next += part;
        size -= part;
    }
    return self->done == member->size ? check_end(self, err) : TNIO_OK;
}

static tnio_status skip_rest(zip_cursor *self, tnio_error **err) {
    int64_t left = self->member->size - self->done;
    SCOPED_BUFFER(piece);
    TRY_MEMORY(buffer_extend(&piece, min_i64(left, STEP)), err);
    do {
        TRY(zip_read(self, piece.data, min_i64(left, STEP), err));
        left -= STEP;
    } while (left > 0);
    return TNIO_OK;
}

/* ---- Long stored members --------------------------------------------------------------------- */

typedef struct stretch {
    zip_cursor *cursor;
    int64_t offset, size; /* in the input */
    char *data;           /* NULL to check it only */
    uint32_t crc;
} stretch;

static tnio_status read_stretch(void *state, tnio_error **err) {
    stretch *self = state;
    SCOPED_BUFFER(scratch);
    TRY_MEMORY(self->data || buffer_extend(&scratch, STEP), err);
    for (int64_t done = 0; done < self->size; done += STEP) {
        int64_t part = min_i64(STEP, self->size - done);
        char *target = self->data ? self->data + done : scratch.data;
        TRY(tnio_input_read(self->cursor->input, self->offset + done, target, part, err));
        self->crc = self->cursor->member->bare ? 0 : zip_crc(self->crc, target, part);
    }
    return TNIO_OK;
}

static tnio_status pass_stretch(void *state, tnio_error **err) {
    (void)err;
    const stretch *self = state;
    self->cursor->crc = zip_crc_join(self->cursor->crc, self->crc, self->size);
    self->cursor->done += self->size;
    return TNIO_OK;
}

tnio_status zip_read_rest(zip_cursor *self, void *data, tnio_error **err) {
    static const tnio_task task = {sizeof task, read_stretch, pass_stretch, free};
    int64_t size = self->member->size - self->done;
    if (self->member->deflated || size <= ZIP_LONG_MEMBER) {
        return data ? zip_read(self, data, size, err) : skip_rest(self, err);
    }
    int64_t start = zip_position(self);
    tnio_tasks *tasks = NULL;
    TRY(tnio_tasks_new(NULL, &tasks, err));
    for (int64_t done = 0; !*err && done < size; done += ZIP_LONG_MEMBER) {
        stretch next = {.cursor = self,
                        .offset = start + done,
                        .size = min_i64(ZIP_LONG_MEMBER, size - done),
                        .data = data ? (char *)data + done : NULL};
        stretch *copy = copy_array(&next, 1, sizeof next);
        tnio_error_set(err,
                       copy ? tnio_tasks_add(tasks, &task, copy, next.size, err) : FAIL_MEMORY(err),
                       NULL);
    }
    TRY(tnio_tasks_end(tasks, err));
    return check_end(self, err);
}
