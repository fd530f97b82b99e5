/* The fuzz targets. Each takes any bytes, and aborts if the library breaks a promise. Most try the
 * input as it is, and then with its checksums and lengths made valid, to get past those. */
#pragma once

#include <tnio/run.h>

#include "support/buffer.h"
#include "support/bytes.h"
#include "support/checked.h"
#include "support/scoped.h"
#include "support/text.h"

/* With limits that keep one input cheap. The working directory is a scratch one. */
extern tnio_context *context;
extern tnio_options *any_gauge;

/* `input` is followed by a NUL. */
void fuzz_cbor(const buffer *input);
void fuzz_ariadnetor(const buffer *input);
void fuzz_zip(const buffer *input);
void fuzz_npy(const buffer *input);
void fuzz_tenet(const buffer *input);
void fuzz_yastn(const buffer *input);
void fuzz_config(const buffer *input);
void fuzz_manifests(const buffer *input);

/* Aborts with `promise` and the error, unless `is_kept`. */
void require(bool is_kept, const char *promise, const tnio_error *error);
/* Checks that an error, if there is one, is fit for a user. Frees it, and tells if there was none.
 */
bool settle(tnio_error **error);
/* NULL with `*error` set if it does not open. It borrows `file`. */
tnio_document *open_bytes(const buffer *file, tnio_error **error);
/* Reads, saves and converts it. `choice` picks among the ways. */
void exercise(tnio_document *document, int64_t choice);
void open_and_exercise(const buffer *file);
void write_whole(const char *path, const void *data, int64_t size);

/* Calls `take` for each member of a bundle: a name, a line feed, the content, and BUNDLE_END. */
#define BUNDLE_END "\n~~~\n"
void unbundle(const buffer *input,
              void (*take)(void *user, const char *name, const buffer *content), void *user);
