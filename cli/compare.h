/* Checks on what a format gave back. A difference is TNIO_ERR_MISMATCH. */
#pragma once

#include "modules/check/documents.h"

/* The bits of each block, as tnio_tensor_view_block gives them for `loaded`. */
tnio_status check_same_blocks(const tnio_tensor *saved, const tnio_tensor *loaded,
                              tnio_error **err);
/* For a format that rearranges a document: the same numbers other than zero, in any places. */
tnio_status check_same_numbers(const tnio_document *saved, const tnio_document *loaded,
                               tnio_error **err);
