/* An infinite state as VUMPS leaves it: left isometries, and on each bond a matrix that they hold
 * already. The singular values of that matrix are the Schmidt values. */
#pragma once

#include "modules/mps/state.h"

/* Whether it is a state of that kind. */
bool has_centers(const tnio_chain *chain);
/* The same state with each bond turned so that its matrix is diagonal, and with that diagonal as
 * its weights. It does not check that the matrices suit the numbers of the sites. */
tnio_status diagonalise_centers(tnio_job *job, const tnio_chain *chain, tnio_chain **out,
                                tnio_error **err);
