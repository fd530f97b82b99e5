/* Takes states to their Abelian subgroup, where their reduced blocks do not serve. */
#pragma once

#include "modules/mps/state.h"

/* The chain itself, retained, unless it is bosonic, has coupling data, and has a shape that the
 * algorithms refuse. Then it is restricted, with all the members of its edges. */
tnio_status as_measurable(const tnio_chain *chain, tnio_chain **out, tnio_error **err);

/* The member that the job's option names, or without one the chain itself, retained. */
tnio_status as_member(tnio_job *job, const tnio_chain *chain, tnio_chain **out, tnio_error **err);

/* Whether an edge of a finite chain has a sector whose quantum dimension is above 1. */
tnio_status has_multiplet_edge(const tnio_chain *chain, bool *out, tnio_error **err);

/* Gives both states plain charges. A multiplet becomes the member that the job's option names, else
 * the one with the other state's charges, else the highest. */
tnio_status restrict_pair(tnio_job *job, const tnio_chain *const *states, tnio_chain **a,
                          tnio_chain **b, tnio_error **err);
