/* Reshaping a chain that belongs to no document. */
#ifndef TNIO_SUPPORT_FIT_H
#define TNIO_SUPPORT_FIT_H

#include <tnio/format.h>

#include "support/fail.h"
#include "support/scoped.h"

/* As tnio_document_fit. The caller frees `*out`. */
static inline tnio_status fit_chain(const tnio_chain *chain, const tnio_capabilities *wanted,
                                    const tnio_options *options, tnio_chain **out,
                                    tnio_error **err) {
    SCOPED(document, document);
    SCOPED(document, fitted);
    TRY(tnio_document_new(tnio_symmetry_context(tnio_chain_symmetry(chain)), &document, err));
    TRY(tnio_document_add_chain(document, "/", (tnio_chain *)chain, err));
    TRY(tnio_document_fit(document, wanted, options, &fitted, err));
    *out = tnio_chain_retain(tnio_document_chain_at(fitted, 0));
    return TNIO_OK;
}

#endif
