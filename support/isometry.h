/* A cheap test of what a canonical form claims, for libraries that trust it. */
#ifndef TNIO_SUPPORT_ISOMETRY_H
#define TNIO_SUPPORT_ISOMETRY_H

#include <stdbool.h>
#include <tnio/tnio.h>

/* Whether a tensor in memory maps its axis `bond` (-1: a missing one) isometrically to the rest, as
 * far as its type can tell. Its charges must be Abelian and bosonic. */
tnio_status test_isometry(const tnio_tensor *tensor, int64_t bond, bool *out, tnio_error **err);

#endif
