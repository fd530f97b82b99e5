/* Decides whether the reduced blocks of two states can be contracted with each other. */
#pragma once

#include "modules/mps/state.h"

/* For two states that do not both have plain charges. It fails with the reason if not.
 * `*lack_gauge` tells that they could be, but that neither has recorded a gauge. */
tnio_status require_same_blocks(const tnio_chain *const *states, bool *lack_gauge,
                                tnio_error **err);
