/* Seeded objects in every spelling that the model allows, and a shorthand for fitting them. */
#pragma once

#include "tests/support/oracle.h"

tnio_tensor *random_tensor(uint64_t *state);
/* An MPO conserves the charge, an infinite chain has a neutral unit cell, and matrix weights are
 * in neither neighbour. So every step applies. */
tnio_chain *random_chain(uint64_t *state);
/* With loops, parallel edges, nodes without legs, and ends whose sectors differ in order. */
tnio_network *random_network(uint64_t *state);

/* These set `error` and give NULL on failure. */
tnio_tensor *fit_tensor(tnio_tensor *tensor, tnio_capabilities can, const tnio_options *options);
tnio_chain *fit_chain(tnio_chain *chain, tnio_capabilities can, const tnio_options *options);
tnio_network *fit_network(tnio_network *network, tnio_capabilities can,
                          const tnio_options *options);
/* A format that holds everything and has these needs. */
tnio_capabilities needing(uint32_t needs);
