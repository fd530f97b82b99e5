/* One run of tnio_document_diff. Each difference is reported as "PLACE: A's vs B's". */
#pragma once

#include "core/base/job.h"
#include "core/operations/tolerance.h"

typedef struct comparison {
    tnio_job *job;
    tolerance tolerance;
    int64_t count;
    buffer place;
    const tnio_symmetry *symmetry; /* of both objects, if they have the same kinds */
} comparison;

tnio_status report_difference(comparison *self, const char *first, const char *second,
                              tnio_error **err);
/* Parts of two descriptions, or with `is_user_data` of their attributes. */
tnio_status compare_maps(comparison *self, const tnio_value *a, const tnio_value *b,
                         bool is_user_data, tnio_error **err);
/* Silent if either is NULL or their structures differ. It may lengthen the place. */
tnio_status compare_numbers(comparison *self, const tnio_tensor *a, const tnio_tensor *b,
                            tnio_error **err);
