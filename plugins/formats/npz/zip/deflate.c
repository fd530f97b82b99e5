#include "plugins/formats/npz/zip/deflate.h"

#include <zlib.h>

#include "support/support.h"

enum { CHUNK_SIZE = 1 << 16, DEFAULT_MEMORY_LEVEL = 8 };

/* zlib does not promise the same output for differently split input, so it gets whole chunks. */
struct zip_deflater {
    z_stream stream;
    zip_sink_fn sink;
    void *user;
    int64_t written;
    int64_t pending;
    unsigned char plain[CHUNK_SIZE];
    unsigned char packed[CHUNK_SIZE];
};

static tnio_status fail_zlib(int code, tnio_error **err) {
    return code == Z_MEM_ERROR ? FAIL_MEMORY(err)
                               : FAIL(err, TNIO_ERR_PLUGIN, "zlib failed: %s", zError(code));
}

tnio_status zip_deflater_new(zip_sink_fn sink, void *user, zip_deflater **out, tnio_error **err) {
    zip_deflater *self = calloc(1, sizeof *self);
    TRY_MEMORY(self, err);
    int code = deflateInit2(&self->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS,
                            DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    if (code != Z_OK) {
        free(self);
        return fail_zlib(code, err);
    }
    self->sink = sink;
    self->user = user;
    *out = self;
    return TNIO_OK;
}

void zip_deflater_free(zip_deflater *self) {
    if (self) {
        deflateEnd(&self->stream);
        free(self);
    }
}

static tnio_status deflate_pending(zip_deflater *self, int flush, tnio_error **err) {
    self->stream.next_in = self->plain;
    self->stream.avail_in = (uInt)self->pending;
    self->pending = 0;
    int code = Z_OK;
    do {
        self->stream.next_out = self->packed;
        self->stream.avail_out = CHUNK_SIZE;
        code = deflate(&self->stream, flush);
        if (code == Z_STREAM_ERROR) {
            return fail_zlib(code, err);
        }
        int64_t size = CHUNK_SIZE - self->stream.avail_out;
        TRY(self->sink(self->user, self->packed, size, err));
        self->written += size;
    } while (self->stream.avail_out == 0 && code != Z_STREAM_END);
    return TNIO_OK;
}

tnio_status zip_deflater_write(zip_deflater *self, const void *data, int64_t size,
                               tnio_error **err) {
    for (int64_t done = 0; done < size;) {
        int64_t step = min_i64(size - done, CHUNK_SIZE - self->pending);
        memcpy(self->plain + self->pending, (const char *)data + done, (size_t)step);
        self->pending += step;
        done += step;
        if (self->pending == CHUNK_SIZE) {
            TRY(deflate_pending(self, Z_NO_FLUSH, err));
        }
    }
    return TNIO_OK;
}

tnio_status zip_deflater_finish(zip_deflater *self, int64_t *size, tnio_error **err) {
    TRY(deflate_pending(self, Z_FINISH, err));
    *size = self->written;
    self->written = 0;
    int code = deflateReset(&self->stream);
    return code == Z_OK ? TNIO_OK : fail_zlib(code, err);
}
