/* The branches of a tree of results (docs/formats/trees.md): finding one, and putting it into
 * another tree.
 */
#pragma once

#include "support/support.h"

/* Fills the empty `out` with the full path of what the user's `path` is, or is a second name of. */
tnio_status resolve_path(const tnio_document *document, const char *path, buffer *out,
                         tnio_error **err);
/* Gives the value at `path`, or NULL. `*last` gets the last one on the way. Both are borrowed. */
tnio_status find_value(const tnio_value *root, const char *path, const tnio_value **out,
                       const tnio_value **last, tnio_error **err);
/* Gives `whole` at the path `place` the objects, attributes and types that `part` has at or below
 * the path `from`. TNIO_ERR_NOT_FOUND if there is nothing. */
tnio_status add_branch(tnio_document *whole, const char *place, const tnio_document *part,
                       const char *from, tnio_error **err);
