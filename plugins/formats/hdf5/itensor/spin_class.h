/* Without charges, TeNPy's two classes for a spin 1/2 list its states in opposite orders, and a
 * model takes only its own. So a chain's group records which one it came with, for the way back. */
#pragma once

#include <tnio/tnio.h>

#define ITENSOR_SPIN_CLASS "tenpy_site"

/* The class that all such spins of the chain share (borrowed), or NULL. */
const char *itensor_spin_class(const tnio_chain *chain);
tnio_status itensor_restore_spin_class(tnio_chain *chain, const char *class, tnio_error **err);
