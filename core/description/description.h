/* The description that native formats store (docs/description.md). */
#pragma once

#include "core/model/document.h"

enum { DESCRIPTION_VERSION = 1 };

/* The spellings of enumerations, by value. Each list ends with NULL; "" marks an unused value. */
extern const char *const boundary_names[];
extern const char *const form_names[];
extern const char *const role_names[];
extern const char *const order_names[];
extern const char *const direction_names[];
extern const char *const property_names[];

/* With `for_comparing`, every leg has its sectors. */
tnio_status describe_object(const object *self, bool for_comparing, tnio_value *out,
                            tnio_error **err);
