/* What scalar types can hold. */
#pragma once

#include "core/context/context.h"

/* Whether a cast keeps every value. */
bool scalar_holds(const tnio_scalar_type *wide, const tnio_scalar_type *narrow);
/* The smallest type that holds both and is at least of `least_class`. Where that makes reals of
 * integers, they have a double's precision. */
tnio_status scalar_common(tnio_context *ctx, const tnio_scalar_type *a, const tnio_scalar_type *b,
                          int32_t least_class, const tnio_scalar_type **out, tnio_error **err);
/* The smallest type that holds C's float, or its double. */
tnio_status scalar_find_real(tnio_context *ctx, bool is_double, const tnio_scalar_type **out,
                             tnio_error **err);
/* from_pairs, with values out of range as an error. */
tnio_status scalar_from_pairs(const tnio_scalar_type *to, const double *pairs, int64_t count,
                              void *target, tnio_error **err);
