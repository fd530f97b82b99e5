/* XXH3. Where the library has entry points that pick the processor's widest vectors, which are
 * four times as fast, their header puts them in place of the plain ones. */
#pragma once

#ifdef TNIO_HAVE_XXH3_DISPATCH
#include <xxh_x86dispatch.h>
#else
#include <xxhash.h>
#endif
