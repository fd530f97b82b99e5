/* Raw deflate streams, one after another. One thread at a time. */
#pragma once

#include <tnio/format.h>

typedef struct zip_deflater zip_deflater;

typedef tnio_status (*zip_sink_fn)(void *user, const void *data, int64_t size, tnio_error **err);

/* `user` is borrowed until zip_deflater_free, which accepts NULL. */
tnio_status zip_deflater_new(zip_sink_fn sink, void *user, zip_deflater **out, tnio_error **err);
void zip_deflater_free(zip_deflater *self);

static inline void scoped_deflater(zip_deflater **variable) {
    zip_deflater_free(*variable);
}
#define SCOPED_DEFLATER(name) __attribute__((cleanup(scoped_deflater))) zip_deflater *name = NULL

/* The result does not depend on how the bytes are split among calls. */
tnio_status zip_deflater_write(zip_deflater *self, const void *data, int64_t size,
                               tnio_error **err);
/* Ends the stream, gives its compressed size, and starts the next. */
tnio_status zip_deflater_finish(zip_deflater *self, int64_t *size, tnio_error **err);
