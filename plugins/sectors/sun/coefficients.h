/* The Clebsch-Gordan coefficients of SU(N), in the gauge of the library racah. */
#pragma once

#include <tnio/plugin.h>

#include "plugins/sectors/sun/multiplet.h"

/* As tnio_coupling.coefficients, for the multiplets a, b and c with their rungs. a x b holds c
 * `copies` times. */
const char *sun_coefficients(const multiplet sectors[3], int64_t copy, int64_t copies,
                             tnio_coefficient_fn emit, void *sink);
