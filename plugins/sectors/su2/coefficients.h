/* The Clebsch-Gordan coefficients of SU(2), with Condon-Shortley phases. */
#pragma once

#include <tnio/plugin.h>

/* As tnio_coupling.coefficients. Member k of the spin j has m = j - k. */
const char *su2_coefficients(const int64_t *params, const int64_t *a, const int64_t *b,
                             const int64_t *c, int64_t copy, tnio_coefficient_fn emit, void *sink);
