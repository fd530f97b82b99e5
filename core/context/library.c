#include "core/context/library.h"

#include <dlfcn.h>

#include "core/bytes/input.h"
#include "core/context/linking.h"
#include "support/private.h"

enum { MAX_PLUGIN_MANIFEST = 1 << 20, LAST_ABI_TRIED = 9 };

static bool is_valid_id(const char *id) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    return id && *id && id[strspn(id, allowed)] == '\0';
}

static tnio_status check_plugin(const tnio_plugin *plugin, tnio_error **err) {
    if (plugin && plugin->min_abi_minor > TNIO_ABI_MINOR) {
        return FAIL(err, TNIO_ERR_PLUGIN,
                    "it is too new: it needs plugin ABI 1.%u, and this tnio has 1.%d",
                    plugin->min_abi_minor, TNIO_ABI_MINOR);
    }
    if (!plugin || !HAS_MEMBER(plugin, tnio_plugin, core) || !plugin->name || !plugin->version ||
        !plugin->vtables) {
        return FAIL(err, TNIO_ERR_PLUGIN, "its entry point gives no complete tnio_plugin");
    }
    if (plugin->core && plugin->core() != tnio_core_identity()) {
        return FAIL(err, TNIO_ERR_PLUGIN,
                    "it is bound to another copy of libtnio than the one this program uses");
    }
    for (const void *const *item = plugin->vtables; *item; item++) {
        const tnio_vtable *vtable = *item;
        if (vtable->struct_size < sizeof *vtable || !vtable->interface ||
            !is_valid_id(vtable->id)) {
            return FAIL(err, TNIO_ERR_PLUGIN, "a vtable lacks its size, interface or a valid id");
        }
        if (!plugin->core && strcmp(vtable->interface, TNIO_FORMAT_INTERFACE) == 0) {
            return FAIL(err, TNIO_ERR_PLUGIN, "a format must be listed with TNIO_LINKED_PLUGIN");
        }
    }
    return TNIO_OK;
}

static tnio_status open_plugin(const char *path, const tnio_plugin **out, tnio_error **err) {
    void *handle = NULL;
    TRY(link_library(path, &handle, err));
    const tnio_plugin *(*entry)(void) = NULL;
    *(void **)&entry = dlsym(handle, "tnio_plugin_v1");
    for (int major = 2; !entry && major <= LAST_ABI_TRIED; major++) {
        char symbol[32];
        (void)snprintf(symbol, sizeof symbol, "tnio_plugin_v%d", major);
        if (dlsym(handle, symbol)) {
            return FAIL(err, TNIO_ERR_PLUGIN,
                        "it is too new: it needs plugin ABI %d, and this tnio has 1.%d", major,
                        TNIO_ABI_MINOR);
        }
    }
    if (!entry) {
        return FAIL(err, TNIO_ERR_PLUGIN, "it is not a tnio plugin: it has no tnio_plugin_v1");
    }
    const tnio_plugin *plugin = entry();
    TRY(check_plugin(plugin, err));
    *out = plugin;
    return TNIO_OK;
}

static void describe_vtable(const tnio_vtable *vtable, tnio_value *entry, tnio_error **err) {
    put_text(entry, "interface", vtable->interface, err);
    put_text(entry, "id", vtable->id, err);
    put_text(entry, "alias", vtable->alias, err);
    put_text(entry, "summary", vtable->summary, err);
    put_int(entry, "flags", vtable->flags, err);
    const tnio_format *format = (const tnio_format *)vtable;
    if (strcmp(vtable->interface, TNIO_FORMAT_INTERFACE) == 0 &&
        HAS_MEMBER(format, tnio_format, open) && (format->signatures || !format->open)) {
        tnio_value *list = put_list(entry, "signatures", err);
        for (const char *const *text = format->signatures; format->open && *text; text++) {
            tnio_value_set_text(tnio_value_push(list, err), *text, err);
        }
    }
}

static tnio_status describe_plugin(const tnio_plugin *plugin, tnio_value **out, tnio_error **err) {
    SCOPED(value, manifest);
    TRY(tnio_value_new(&manifest, err));
    put_text(manifest, "name", plugin->name, err);
    put_text(manifest, "version", plugin->version, err);
    tnio_value *entries = put_list(manifest, "provides", err);
    for (const void *const *item = plugin->vtables; *item; item++) {
        describe_vtable(*item, tnio_value_push(entries, err), err);
    }
    TRY(tnio_error_status(*err));
    *out = TAKE(manifest);
    return TNIO_OK;
}

static tnio_status read_manifest(const char *path, tnio_value **out, tnio_error **err) {
    SCOPED(input, file);
    SCOPED_BUFFER(text);
    SCOPED(value, manifest);
    TRY(input_open_regular(path, &file, err));
    TRY(input_read_all(file, MAX_PLUGIN_MANIFEST, &text, err));
    /* The user's limits are for data files, and must not disable plugins. */
    const limits own = {.max_nesting = MAX_NESTING - 1, .max_manifest_bytes = MAX_PLUGIN_MANIFEST};
    TRY(value_parse(text.data, text.size, TNIO_JSON, &own, &manifest, err));
    const tnio_value *entries = tnio_value_get(manifest, "provides");
    bool complete = tnio_value_type(entries) == TNIO_LIST;
    for (int64_t i = 0; complete && i < tnio_value_count(entries); i++) {
        const tnio_value *entry = tnio_value_at(entries, i);
        complete = text_member(entry, "interface") && text_member(entry, "id");
    }
    if (!complete) {
        return FAIL(err, TNIO_ERR_PLUGIN, "\"provides\" must list an interface and id for each");
    }
    *out = TAKE(manifest);
    return TNIO_OK;
}

/* A lack of memory is not the plugin's fault, and may pass. */
static tnio_status pass_on_memory_error(library *self, tnio_error **err) {
    if (tnio_error_status(self->fault) != TNIO_ERR_MEMORY) {
        return TNIO_OK;
    }
    error_clear(&self->fault);
    return FAIL_MEMORY(err);
}

tnio_status library_discover(library *self, const char *path, tnio_error **err) {
    SCOPED_BUFFER(manifest_path);
    self->path = strdup(path);
    TRY_MEMORY(self->path && buffer_printf(&manifest_path, "%s.json", path), err);
    if (read_manifest(manifest_path.data, &self->manifest, &self->fault) == TNIO_ERR_NOT_FOUND) {
        error_clear(&self->fault);
        if (open_plugin(path, &self->plugin, &self->fault) == TNIO_OK) {
            describe_plugin(self->plugin, &self->manifest, &self->fault);
        }
    } else if (self->fault) {
        fail_at(&self->fault, "its manifest %s is malformed", buffer_text(&manifest_path));
    }
    return pass_on_memory_error(self, err);
}

tnio_status library_register(library *self, const tnio_plugin *plugin, tnio_error **err) {
    TRY_AT(check_plugin(plugin, err), err, "cannot add the plugin");
    self->plugin = plugin;
    return describe_plugin(plugin, &self->manifest, err);
}

static bool is_entry(const tnio_vtable *vtable, const tnio_value *entry) {
    return same_text(vtable->id, text_member(entry, "id")) &&
           same_text(vtable->interface, text_member(entry, "interface"));
}

static const tnio_vtable *find_vtable(const tnio_plugin *plugin, const tnio_value *entry) {
    for (const void *const *item = plugin->vtables; *item; item++) {
        if (is_entry(*item, entry)) {
            return *item;
        }
    }
    return NULL;
}

/* Compares what look-ups go by. The summary is only shown, and may lag. */
static tnio_status check_manifest(const library *self, tnio_error **err) {
    static const char *const keys[] = {"interface", "id", "alias", "flags", "signatures"};
    SCOPED(value, fresh);
    TRY(describe_plugin(self->plugin, &fresh, err));
    const tnio_value *actual = tnio_value_get(fresh, "provides");
    const tnio_value *promised = library_entries(self);
    bool same = tnio_value_count(actual) == tnio_value_count(promised);
    for (int64_t i = 0; i < tnio_value_count(actual); i++) {
        for (int64_t k = 0; same && k < COUNT_OF(keys); k++) {
            same = tnio_value_equal(tnio_value_get(tnio_value_at(actual, i), keys[k]),
                                    tnio_value_get(tnio_value_at(promised, i), keys[k]));
        }
    }
    return same ? TNIO_OK
                : FAIL(err, TNIO_ERR_PLUGIN,
                       "its manifest is stale; run `tnio plugins --write-manifest %s`", self->path);
}

static tnio_status load(library *self, tnio_error **err) {
    if (!self->plugin && !self->fault &&
        open_plugin(self->path, &self->plugin, &self->fault) == TNIO_OK &&
        check_manifest(self, &self->fault) != TNIO_OK) {
        self->plugin = NULL;
    }
    TRY(pass_on_memory_error(self, err));
    return self->plugin && !self->fault
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_PLUGIN, "%s", tnio_error_message(self->fault));
}

tnio_status library_bind(library *self, const tnio_value *entry, const void **vtable,
                         tnio_error **err) {
    tnio_vtable **bound = self->bindings.data;
    for (int64_t i = 0; i < BUFFER_COUNT(&self->bindings, tnio_vtable *); i++) {
        if (is_entry(bound[i], entry)) {
            *vtable = bound[i];
            return TNIO_OK;
        }
    }
    TRY(load(self, err));
    const tnio_vtable *original = find_vtable(self->plugin, entry);
    tnio_vtable *copy = NULL;
    TRY(vtable_adopt(original, &copy, err));
    if (copy && !buffer_try_append(&self->bindings, &copy, sizeof(tnio_vtable *))) {
        free(copy);
        return FAIL_MEMORY(err);
    }
    *vtable = copy ? copy : original;
    return TNIO_OK;
}

bool library_has_bound(const library *self, const void *vtable) {
    bool found = false;
    for (int64_t i = 0; i < BUFFER_COUNT(&self->bindings, tnio_vtable *); i++) {
        found |= ((tnio_vtable **)self->bindings.data)[i] == vtable;
    }
    return found;
}

bool library_provides(const library *self, const char *interface, const char *id) {
    bool found = false;
    for (int64_t i = 0; i < tnio_value_count(library_entries(self)); i++) {
        found |= is_entry(&(tnio_vtable){.interface = interface, .id = id},
                          tnio_value_at(library_entries(self), i));
    }
    return found;
}

tnio_status library_check(library *self, tnio_error **err) {
    TRY(load(self, err));
    for (int64_t i = 0; i < tnio_value_count(library_entries(self)); i++) {
        const void *vtable = NULL;
        TRY(library_bind(self, tnio_value_at(library_entries(self), i), &vtable, err));
    }
    return TNIO_OK;
}

void library_clear(library *self) {
    for (int64_t i = 0; i < BUFFER_COUNT(&self->bindings, tnio_vtable *); i++) {
        free(((tnio_vtable **)self->bindings.data)[i]);
    }
    buffer_clear(&self->bindings);
    tnio_value_free(self->manifest);
    tnio_error_free(self->fault);
    free(self->path);
}

tnio_status tnio_private_plugin_manifest(const char *path, char **out, tnio_error **err) {
    ENTER_OUT(err, out, path);
    __attribute__((cleanup(library_clear))) library self = {0};
    TRY_AT(absolute_path(path, &self.path, err), err, "%s", path);
    TRY_AT(open_plugin(self.path, &self.plugin, err), err, "%s", path);
    TRY_AT(describe_plugin(self.plugin, &self.manifest, err), err, "%s", path);
    TRY_AT(library_check(&self, err), err, "%s", path);
    return tnio_value_print(self.manifest, TNIO_JSON_PRETTY, out, err);
}
