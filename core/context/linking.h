/* Loads a plugin's library, bound to the libraries that it was built with. */
#pragma once

#include "core/base/base.h"

/* The handle is never closed: dependencies may leave exit handlers and threads behind. Errors do
 * not name the file. */
tnio_status link_library(const char *path, void **handle, tnio_error **err);
