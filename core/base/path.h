/* The paths of objects in a document. */
#ifndef TNIO_CORE_PATH_H
#define TNIO_CORE_PATH_H

#include "core/base/base.h"

/* Appends the full form of a path that may lack its first slash or have a last one. */
tnio_status path_normalise(const char *path, buffer *out, tnio_error **err);

#endif
