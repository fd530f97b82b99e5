/* One plugin: what its manifest promises, and its vtables once it is loaded. The registry's lock
 * guards it. A plugin's faults are kept as text, so that they cost only its own ids. */
#pragma once

#include "core/context/context.h"

typedef struct library {
    char *path;                /* NULL if the program registered it */
    tnio_value *manifest;      /* NULL if it could not say what it provides */
    const tnio_plugin *plugin; /* NULL until it is loaded */
    tnio_error *fault;
    buffer bindings; /* of `tnio_vtable *`: checked copies, of the size that this core knows */
} library;

/* Reads the manifest beside `path`, or loads the library if there is none. Only a lack of memory
 * is a failure; anything else becomes the library's fault. */
tnio_status library_discover(library *self, const char *path, tnio_error **err);
tnio_status library_register(library *self, const tnio_plugin *plugin, tnio_error **err);
/* `entry` is one of library_entries. */
tnio_status library_bind(library *self, const tnio_value *entry, const void **vtable,
                         tnio_error **err);
/* Whether library_bind has given that vtable. */
bool library_has_bound(const library *self, const void *vtable);
bool library_provides(const library *self, const char *interface, const char *id);
/* Loads it and binds everything, to find any fault. */
tnio_status library_check(library *self, tnio_error **err);
void library_clear(library *self);

static inline const tnio_value *library_entries(const library *self) {
    return tnio_value_get(self->manifest, "provides");
}

/* Checks a vtable, and gives it as this core knows it: missing members are zero. `*copy` is to be
 * freed, and is NULL for an interface that the core does not define. */
tnio_status vtable_adopt(const tnio_vtable *vtable, tnio_vtable **copy, tnio_error **err);
