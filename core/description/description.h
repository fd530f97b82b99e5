/* The description that native formats store (docs/formats/description.md). */
#pragma once

#include "core/model/document.h"

enum { DESCRIPTION_VERSION = 1 };
/* In place of an axis whose sectors are implied, for a node that has a shape in place of legs. */
enum { ONLY_SHAPE = -2 };

/* Release 0.1 knows neither, and their first character makes it ask for a newer tnio. */
#define EXPONENT_KEY "!prefactor_exponent"
#define EDGES_KEY "!edges"
#define CONTRARY_KEY "!contrary_basis"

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
