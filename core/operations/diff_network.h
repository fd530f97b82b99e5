/* Compares two networks. Nodes and edges are paired by name, so that one more node is one
 * difference and does not shift all the others. */
#pragma once

#include "core/operations/comparison.h"

/* It uses up their descriptions, `first` and `second`. */
tnio_status compare_networks(comparison *self, const object *a, const object *b, tnio_value *first,
                             tnio_value *second, tnio_error **err);
