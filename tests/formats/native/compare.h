/* Compares documents through the getters alone. tnio_document_diff shares its view of a document
 * with the formats, so it could not see a field that all of them forget. */
#pragma once

#include "tests/support/harness.h"

/* Every field and every bit. Each tensor is read once, whole. */
void compare_documents(const tnio_document *a, const tnio_document *b);
