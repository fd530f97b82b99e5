/* The option "weights". Sites that lack their weights are another state, and so are sites that have
 * them twice. */
#pragma once

#include "core/base/job.h"
#include "core/operations/numbered.h"

/* Gives the chain of `sites` the series that the job asks for, and marks that as taken. Refuses a
 * state that a series fits, if the job does not say what that is. */
tnio_status settle_weights(const tnio_job *job, const series_list *list, series *sites,
                           tnio_chain *chain, tnio_error **err);
/* Names an array or a list that is in no such series, but has the size of a bond. `chains` holds
 * nothing but the new chains. */
tnio_status advise_of_loose_weights(tnio_job *job, const series_list *list,
                                    const tnio_document *chains, tnio_error **err);
