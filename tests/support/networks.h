/* Networks that use every field of the model. */
#pragma once

#include "tests/support/samples.h"

/* Always the same ones, beside a chain. The caller frees the document. */
tnio_document *rich_networks(void);
