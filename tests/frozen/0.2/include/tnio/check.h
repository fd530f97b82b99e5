/* The module `check`: whether a sector kind and its coupling data keep their contracts
 * (docs/reference/plugins.md). Link libtnio_check. The rules of tnio.h apply. */
#ifndef TNIO_CHECK_H
#define TNIO_CHECK_H

#include <tnio/tnio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Runs the checks of `tnio plugins check` on the sector kind `id`, and on all coupling data that
 * serves it. Parameters may follow in brackets: "acme.torus(4,6)". Without them a few are tried.
 *
 * `*out` is a list of {"id", "name", "result", "detail"}, to be freed. "id" is that of the kind or
 * of the coupling data, and "result" is "passed", "failed" or "skipped". The last two come with a
 * "detail". A failed check is no error.
 *
 * It loads every plugin, and writes small files below TMPDIR. The callbacks run in this process, so
 * only the command survives one that crashes or hangs. */
TNIO_API tnio_status tnio_check_symmetry(tnio_context *ctx, const char *id, tnio_value **out,
                                         tnio_error **err);

#ifdef __cplusplus
}
#endif
#endif
