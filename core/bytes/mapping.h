/* Read-only views of ranges of one file. Each is a mapping of little more than its range, or a copy
 * where the system refuses that. A zeroed `mappings` is empty. The caller locks. */
#pragma once

#include "core/bytes/system.h"

typedef struct mappings {
    buffer regions; /* all that were made */
    buffer index;   /* those that lie in no other, in the order of the file */
} mappings;

/* Points at the bytes from `start` up to `end`, until the views are cleared. It fails if the file
 * no longer has them. */
tnio_status mappings_view(mappings *self, int fd, int64_t start, int64_t end, const void **data,
                          tnio_error **err);
void mappings_clear(mappings *self);

static inline tnio_status fail_shrunk(tnio_error **err) {
    return FAIL(err, TNIO_ERR_TRUNCATED, "it was truncated after it was opened");
}
