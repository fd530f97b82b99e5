/* What the build has installed, so that a suite covers new plugins with no edit. */
#pragma once

#include "tests/support/harness.h"

/* The vtables of an interface that `wanted` accepts (all if it is NULL), ending with NULL. There
 * must be at least one. The caller frees the array. */
void *installed_vtables(const char *interface, bool (*wanted)(const void *vtable));
bool is_native(const void *format);
bool can_save(const void *format);
