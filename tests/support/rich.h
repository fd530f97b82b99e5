/* A document that uses every field of the model. */
#ifndef TNIO_TESTS_NATIVE_RICH_H
#define TNIO_TESTS_NATIVE_RICH_H

#include "tests/support/harness.h"

/* Always the same one, since the golden files hold it. The caller frees it. */
tnio_document *rich_document(void);

#endif
