/* Keeps our BLAS apart from one that the program has. Its names come first for the loader, and if
 * its integers have 64 bits or it is another copy of OpenBLAS, a call with ours crashes. */
#pragma once

#include <tnio/format.h>

/* Loads the library of kernels for good, or refuses if it would call such a BLAS. */
tnio_status open_apart(const char *path, void **library, tnio_error **err);
