/* What the attributes that TeNPy's and ITensor's readers leave say about sites. It needs no HDF5,
 * since native files hold those attributes too. */
#pragma once

#include "support/support.h"

/* No real site is larger, and a tag must not make a small file cost much memory. */
enum { MAX_STATES = 4096 };

extern const tnio_attribute tenpy_attribute, itensor_attribute;

/* As tnio_basis_new, but leaves `*out` NULL if the states or their number do not fit the kind. */
static inline tnio_status try_basis(const char *kind, int64_t dim, const char *const *states,
                                    tnio_basis **out, tnio_error **err) {
    SCOPED(error, misfit);
    TRY_MEMORY(dim > MAX_STATES ||
                   tnio_basis_new(kind, dim, states, out, &misfit) != TNIO_ERR_MEMORY,
               err);
    return TNIO_OK;
}
