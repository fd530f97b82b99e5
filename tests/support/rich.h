/* A document that uses every field of the model. */
#pragma once

#include "tests/support/harness.h"

/* Always the same one, since the golden files hold it. The caller frees it. */
tnio_document *rich_document(void);
