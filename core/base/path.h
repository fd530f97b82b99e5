/* The paths of objects in a document. */
#pragma once

#include "core/base/base.h"

/* Appends the full form of a path that may lack its first slash or have a last one. */
tnio_status path_normalise(const char *path, buffer *out, tnio_error **err);
