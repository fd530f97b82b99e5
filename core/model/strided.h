/* Copies between arrays whose axes lie differently in memory. Strides count elements. */
#pragma once

#include "core/base/base.h"

void packed_strides(int64_t rank, const int64_t *shape, int32_t order, int64_t *strides);
void copy_strided(int64_t rank, const int64_t *shape, int64_t scalar_size, const void *source,
                  const int64_t *source_strides, void *target, const int64_t *target_strides);
