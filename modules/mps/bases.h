/* Comparing two states by the local bases of their sites. */
#ifndef TNIO_MPS_BASES_H
#define TNIO_MPS_BASES_H

#include "modules/mps/state.h"

/* The bases of both states at a site, if both are beyond doubt and have the same states. Else NULL.
 * Equal states then have equal numbers. */
tnio_status shared_bases(const tnio_chain *const *states, int64_t index, tnio_basis **of_a,
                         tnio_basis **of_b, tnio_error **err);
/* Replaces a state that has such bases by the same with each in its standard order. */
tnio_status order_by_basis(tnio_chain **state, tnio_error **err);

#endif
