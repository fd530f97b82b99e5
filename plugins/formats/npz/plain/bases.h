/* A site's local bases as the comment of its ZIP member, which NumPy ignores
 * (docs/formats/dense.md). */
#pragma once

#include "support/support.h"

/* Leaves `out` empty if no leg has a basis of a built-in kind. */
tnio_status describe_bases(const tnio_tensor *site, buffer *out, tnio_error **err);
/* Gives the legs their bases. `comment` may be NULL, or another program's. */
tnio_status restore_bases(const char *comment, int64_t rank, tnio_leg *const *legs,
                          tnio_error **err);
