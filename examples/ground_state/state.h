/* The solver's MPS as a tnio document, and back. Charges are twice Sz. */
#ifndef STATE_H
#define STATE_H

#include <tnio/tnio.h>

#include "tebd.h"

/* The document borrows the numbers of `psi`, so free it before the next step. */
tnio_document *state_to_document(tnio_context *ctx, const model *chain, const mps *psi,
                                 tnio_error **err);
/* Fills an all-zero `psi` from a document that state_to_document made for the same model. */
void state_from_document(const tnio_document *document, const model *chain, mps *psi,
                         tnio_error **err);

#endif
