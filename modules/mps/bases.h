/* Comparing two states by the local bases of their sites. */
#pragma once

#include "modules/mps/state.h"

/* The bases of both chains at a site, if both are certain and name the same states. Else NULL.
 * tnio_basis_standard_index then gives a state the same number in both. */
tnio_status shared_bases(const tnio_chain *const *states, int64_t index, tnio_basis **of_a,
                         tnio_basis **of_b, tnio_error **err);
/* Replaces a chain that has such bases by one with every site's states in the standard order. */
tnio_status order_by_basis(tnio_chain **state, tnio_error **err);
