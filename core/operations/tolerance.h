/* When a comparison takes unequal floats for the same. Without a tolerance it never does. */
#pragma once

#include "core/model/object.h"

typedef struct tolerance {
    bool is_set;
    double relative, absolute;
} tolerance;

/* From the options "rtol" and "atol". `options` may be NULL. */
tnio_status read_tolerance(const tnio_context *ctx, const tnio_options *options, tolerance *out,
                           tnio_error **err);

/* Whether two attributes are numbers that are close. Integers count things, so two never are. */
bool values_agree(const tolerance *self, const tnio_value *a, const tnio_value *b);
/* Whether the elements of two tensors are compared by their values, and not by their bytes. */
bool tolerates(const tolerance *self, const tnio_tensor *a, const tnio_tensor *b);
/* Whether the memory order of a tensor makes no difference. */
bool can_reorder(const tolerance *self, const tnio_tensor *tensor);
/* For such elements. One that disagrees raises `*largest` to its distance. */
bool elements_agree(const tolerance *self, const tnio_scalar_type *type_a, const void *a,
                    const tnio_scalar_type *type_b, const void *b, double *largest);
/* Removes from the descriptions of two tensors what the tolerance lets differ. */
void forgive_tensor(const tolerance *self, const tnio_tensor *a, const tnio_tensor *b,
                    tnio_value *first, tnio_value *second);
/* The same for two objects of one kind, but for a network's tensors, which pair up by name. */
void forgive_storage(const tolerance *self, const object *a, const object *b, tnio_value *first,
                     tnio_value *second);
