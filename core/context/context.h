/* A context's settings and its registry of plugins. */
#pragma once

#include <pthread.h>

#include "core/base/value.h"

/* Plugins are searched in this order. */
typedef enum plugin_source {
    FROM_PROGRAM,
    FROM_SETTINGS,
    FROM_ENVIRONMENT,
    FROM_INSTALLATION
} plugin_source;

struct tnio_context {
    references references;
    atomic_llong serial; /* unlike any other context's, and new when `places` changes */
    limits limits;
    tnio_value config;    /* the checked configuration, or empty */
    tnio_value hidden;    /* in the helper, a map of the sector kinds that count as missing */
    pthread_mutex_t lock; /* guards the rest */
    tnio_value reads;     /* see core/operations/reads.h */
    buffer places;        /* of `place`, in search order */
};

int64_t next_context_serial(void);
/* The path, to be freed, of a program that serves as the helper called `name`. */
tnio_status find_helper_program(const char *name, char **out, tnio_error **err);
/* Those of TNIO_PLUGIN_PATH and of the installation. */
tnio_status add_default_plugins(tnio_context *self, tnio_error **err);

tnio_status registry_add_directory(tnio_context *ctx, plugin_source source, const char *directory,
                                   tnio_error **err);
tnio_status registry_add_plugin(tnio_context *ctx, plugin_source source, const tnio_plugin *plugin,
                                tnio_error **err);
/* The plugins of a static library, which replaces this function. NULL after the last. */
const tnio_plugin *linked_plugin(int64_t index);
tnio_status add_linked_plugins(tnio_context *ctx, tnio_error **err);
/* In search order. `visit` must not use the registry. */
void registry_each_directory(tnio_context *ctx,
                             void (*visit)(void *user, plugin_source source, const char *directory),
                             void *user);
/* Whether the vtable with that id is one that the program has registered itself. */
bool registry_is_programs(tnio_context *ctx, const char *interface, const char *id);
/* Fills a map with the ids of the sector kinds that the program has registered, other than tnio's.
 */
tnio_status registry_list_programs_kinds(tnio_context *ctx, tnio_value *out, tnio_error **err);
void registry_clear(tnio_context *ctx);
/* As tnio_context_find, but never by alias: for ids that come from files. */
tnio_status registry_find_id(tnio_context *ctx, const char *interface, const char *id,
                             const void **vtable, tnio_error **err);
/* The same, but gives NULL if no plugin has that id. */
tnio_status registry_find_if_any(tnio_context *ctx, const char *interface, const char *id,
                                 const void **vtable, tnio_error **err);
/* As tnio_context_find, for an option's value: a name that nothing has is TNIO_ERR_OPTION. */
tnio_status registry_find_option(tnio_context *ctx, const char *interface, const char *name,
                                 const void **vtable, tnio_error **err);
/* A kind's coupling data by its place in the search order, or NULL after the last. A kind that was
 * withdrawn keeps that of its own plugin, and gets none from the plugin that replaced it. */
tnio_status registry_find_coupling(tnio_context *ctx, const tnio_sector_kind *kind, int64_t index,
                                   const tnio_coupling **out, tnio_error **err);
/* The manifest entries of an interface, in search order, as a map by id. Loads no library that has
 * a manifest. */
tnio_status registry_list(tnio_context *ctx, const char *interface, tnio_value **out,
                          tnio_error **err);
/* Appends the directories searched, and the libraries that could not say what they provide. */
void registry_explain_search(tnio_context *ctx, buffer *out);
/* Whether a space-separated list of aliases has `name`, in any letter case. */
bool alias_matches(const char *aliases, const char *name);
