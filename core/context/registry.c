/* Finds plugins: the places to search, in order, each scanned when a look-up first reaches it. */
#include "core/bytes/input.h"
#include "core/context/library.h"

typedef struct place {
    plugin_source source;
    char *directory; /* NULL for a plugin that the program registered */
    bool scanned, is_withdrawn;
    tnio_error *fault;
    buffer libraries; /* of `library`, by name */
} place;

/* A position in the search order. Zeroed, it is before the first library. */
typedef struct cursor {
    int64_t place, next_library, next_entry;
    library *library;
    const void *kept; /* a vtable whose plugin is not passed over, even if it was withdrawn */
} cursor;

int64_t next_context_serial(void) {
    static atomic_llong last;
    return ++last;
}

static place *place_at(const tnio_context *ctx, int64_t index) {
    return index < BUFFER_COUNT(&ctx->places, place) ? (place *)ctx->places.data + index : NULL;
}

static void forget_libraries(place *self) {
    for (int64_t i = 0; i < BUFFER_COUNT(&self->libraries, library); i++) {
        library_clear((library *)self->libraries.data + i);
    }
    buffer_clear(&self->libraries);
    error_clear(&self->fault);
}

static void clear_place(place *self) {
    forget_libraries(self);
    free(self->directory);
}

void registry_clear(tnio_context *ctx) {
    for (int64_t i = 0; place_at(ctx, i); i++) {
        clear_place(place_at(ctx, i));
    }
    buffer_clear(&ctx->places);
}

/* Moves `added` into the registry. */
static tnio_status insert_place(tnio_context *ctx, place *added, tnio_error **err) {
    SCOPED_LOCK(&ctx->lock);
    TRY_MEMORY(buffer_try_append(&ctx->places, added, sizeof *added), err);
    place *at = place_at(ctx, BUFFER_COUNT(&ctx->places, place) - 1);
    for (; at > place_at(ctx, 0) && at[-1].source > added->source; at--) {
        at[0] = at[-1];
    }
    *at = *added;
    *added = (place){0};
    ctx->serial = next_context_serial();
    return TNIO_OK;
}

void registry_each_directory(tnio_context *ctx,
                             void (*visit)(void *user, plugin_source source, const char *directory),
                             void *user) {
    SCOPED_LOCK(&ctx->lock);
    for (int64_t i = 0; place_at(ctx, i); i++) {
        if (place_at(ctx, i)->directory) {
            visit(user, place_at(ctx, i)->source, place_at(ctx, i)->directory);
        }
    }
}

tnio_status registry_add_directory(tnio_context *ctx, plugin_source source, const char *directory,
                                   tnio_error **err) {
    __attribute__((cleanup(clear_place))) place added = {.source = source};
    TRY(absolute_path(directory, &added.directory, err));
    return insert_place(ctx, &added, err);
}

tnio_status tnio_context_add_plugin_dir(tnio_context *self, const char *directory,
                                        tnio_error **err) {
    ENTER(err, self, directory);
    TRY(check_file_name(directory, err));
    SCOPED(input, opened);
    TRY(tnio_input_from_path(directory, &opened, err));
    REQUIRE(tnio_input_is_directory(opened), err, "%s: not a directory", directory);
    return registry_add_directory(self, FROM_SETTINGS, directory, err);
}

static library *add_library(place *self) {
    library *added = buffer_extend(&self->libraries, sizeof *added);
    if (added) {
        *added = (library){0};
    }
    return added;
}

tnio_status registry_add_plugin(tnio_context *ctx, plugin_source source, const tnio_plugin *plugin,
                                tnio_error **err) {
    __attribute__((cleanup(clear_place))) place added = {.source = source, .scanned = true};
    library *registered = add_library(&added);
    TRY_MEMORY(registered, err);
    TRY(library_register(registered, plugin, err));
    return insert_place(ctx, &added, err);
}

tnio_status tnio_context_add_plugin(tnio_context *self, const tnio_plugin *plugin,
                                    tnio_error **err) {
    ENTER(err, self, plugin);
    return registry_add_plugin(self, FROM_PROGRAM, plugin, err);
}

void tnio_context_withdraw_plugin(tnio_context *self, const tnio_plugin *plugin) {
    if (!self) {
        return;
    }
    SCOPED_LOCK(&self->lock);
    for (int64_t i = 0; place_at(self, i); i++) {
        place *at = place_at(self, i);
        at->is_withdrawn |=
            at->source == FROM_PROGRAM && ((library *)at->libraries.data)->plugin == plugin;
    }
}

static tnio_status scan(place *self, tnio_error **err) {
    SCOPED(value, names);
    forget_libraries(self);
    if (list_directory(self->directory, &names, &self->fault) == TNIO_ERR_MEMORY) {
        return FAIL_MEMORY(err);
    }
    for (int64_t i = 0; i < tnio_value_count(names); i++) {
        const char *name = tnio_value_text(tnio_value_at(names, i));
        if (name[0] == '.' || !same_text(strrchr(name, '.'), ".so")) {
            continue;
        }
        SCOPED_BUFFER(path);
        library *found = add_library(self);
        TRY_MEMORY(found && buffer_printf(&path, "%s/%s", self->directory, name), err);
        TRY(library_discover(found, path.data, err));
    }
    self->scanned = true;
    return TNIO_OK;
}

/* False at the end, and after a failure. */
static bool next_library(const tnio_context *ctx, cursor *at, tnio_error **err) {
    for (place *current = NULL; (current = place_at(ctx, at->place)); at->place++) {
        if (*err || (!current->scanned && scan(current, err) != TNIO_OK)) {
            return false;
        }
        if ((!current->is_withdrawn || library_has_bound(current->libraries.data, at->kept)) &&
            at->next_library < BUFFER_COUNT(&current->libraries, library)) {
            at->library = (library *)current->libraries.data + at->next_library++;
            at->next_entry = 0;
            return true;
        }
        at->next_library = 0;
    }
    return false;
}

static const tnio_value *next_entry(const tnio_context *ctx, const char *interface, cursor *at,
                                    tnio_error **err) {
    for (;;) {
        const tnio_value *entry =
            at->library ? tnio_value_at(library_entries(at->library), at->next_entry++) : NULL;
        if (entry ? same_text(text_member(entry, "interface"), interface)
                  : !next_library(ctx, at, err)) {
            return entry;
        }
    }
}

bool registry_is_programs(tnio_context *ctx, const char *interface, const char *id) {
    SCOPED_LOCK(&ctx->lock);
    SCOPED(error, ignored);
    const tnio_value *entry = NULL;
    for (cursor at = {0}; (entry = next_entry(ctx, interface, &at, &ignored));) {
        if (same_text(text_member(entry, "id"), id)) {
            return place_at(ctx, at.place)->source == FROM_PROGRAM;
        }
    }
    return false;
}

tnio_status registry_list_programs_kinds(tnio_context *ctx, tnio_value *out, tnio_error **err) {
    SCOPED_LOCK(&ctx->lock);
    TRY(tnio_value_set_map(out, err));
    for (int64_t i = 0; place_at(ctx, i) && place_at(ctx, i)->source == FROM_PROGRAM; i++) {
        const tnio_value *entries = library_entries(place_at(ctx, i)->libraries.data);
        for (int64_t k = 0; k < tnio_value_count(entries); k++) {
            const tnio_value *entry = tnio_value_at(entries, k);
            const char *id = text_member(entry, "id");
            if (same_text(text_member(entry, "interface"), TNIO_SECTOR_INTERFACE) &&
                strncmp(id, "tnio.", strlen("tnio.")) != 0) {
                TRY(put_bool(out, id, true, err));
            }
        }
    }
    return TNIO_OK;
}

bool alias_matches(const char *aliases, const char *name) {
    while (aliases && *aliases) {
        char alias[64] = {0};
        size_t length = strcspn(aliases, " ");
        memcpy(alias, aliases, length < sizeof alias ? length : 0);
        if (*alias && equal_ignoring_case(alias, name)) {
            return true;
        }
        aliases += length + (aliases[length] == ' ');
    }
    return false;
}

static void explain_search(const tnio_context *ctx, buffer *out) {
    int64_t directories = 0;
    for (int64_t i = 0; place_at(ctx, i); i++) {
        const place *searched = place_at(ctx, i);
        if (searched->directory) {
            buffer_printf(out, "%s%s", directories++ ? ", " : "searched ", searched->directory);
        }
        if (searched->fault) {
            buffer_printf(out, " (%s)", tnio_error_message(searched->fault));
        }
    }
    buffer_append_text(out, directories ? "" : "no directory is searched");
    SCOPED(error, ignored);
    for (cursor at = {0}; next_library(ctx, &at, &ignored);) {
        if (!at.library->manifest) {
            buffer_printf(out, "; skipped %s, as %s", at.library->path,
                          tnio_error_message(at.library->fault));
        }
    }
}

void registry_explain_search(tnio_context *ctx, buffer *out) {
    SCOPED_LOCK(&ctx->lock);
    explain_search(ctx, out);
}

static const char *noun_of(const char *interface) {
    if (strcmp(interface, TNIO_SECTOR_INTERFACE) == 0) {
        return "sector kind";
    }
    if (strcmp(interface, TNIO_SCALAR_INTERFACE) == 0) {
        return "scalar type";
    }
    return strcmp(interface, TNIO_FORMAT_INTERFACE) == 0 ? "format" : interface;
}

static tnio_status fail_missing(const tnio_context *ctx, const char *interface, const char *name,
                                bool typed_by_user, tnio_status status, tnio_error **err) {
    suggestion names = {.typed = name};
    bool is_kind = strcmp(interface, TNIO_SECTOR_INTERFACE) == 0;
    const tnio_value *entry = NULL;
    for (cursor at = {0}; typed_by_user && (entry = next_entry(ctx, interface, &at, err));) {
        const char *alias = text_member(entry, "alias");
        suggestion_offer(&names, is_kind && alias ? alias : text_member(entry, "id"));
    }
    SCOPED_BUFFER(text);
    if (is_kind && strncmp(name, "python.", strlen("python.")) == 0) {
        buffer_append_text(
            &text,
            "it is a Python class, which a program must first pass to tnio.register_symmetry; ");
    }
    if (names.nearest) {
        buffer_printf(&text, "did you mean \"%s\"? ", names.nearest);
    }
    if (names.all.size) {
        buffer_printf(&text, "installed are %s; ", buffer_text(&names.all));
    }
    buffer_clear(&names.all);
    explain_search(ctx, &text);
    if (!typed_by_user) {
        buffer_append_text(
            &text, "; TNIO_PLUGIN_PATH adds directories, and `tnio plugins` shows what they hold");
    }
    return FAIL(err, status, "no plugin provides the %s \"%.100s\" (%s)", noun_of(interface), name,
                buffer_text(&text));
}

static tnio_status bind_entry(const cursor *at, const tnio_value *entry, const void **vtable,
                              tnio_error **err) {
    TRY_AT(library_bind(at->library, entry, vtable, err), err,
           "cannot use the %s \"%s\" of the plugin %s", noun_of(text_member(entry, "interface")),
           text_member(entry, "id"),
           at->library->path ? at->library->path : at->library->plugin->name);
    return TNIO_OK;
}

static tnio_status find(tnio_context *ctx, const char *interface, const char *name, bool by_alias,
                        tnio_status if_missing, const void **vtable, tnio_error **err) {
    SCOPED_LOCK(&ctx->lock);
    bool is_hidden =
        same_text(interface, TNIO_SECTOR_INTERFACE) && tnio_value_get(&ctx->hidden, name);
    for (int loosely = 0; !is_hidden && loosely <= by_alias; loosely++) {
        const tnio_value *entry = NULL;
        for (cursor at = {0}; (entry = next_entry(ctx, interface, &at, err));) {
            const char *id = text_member(entry, "id");
            if (loosely ? equal_ignoring_case(id, name) ||
                              alias_matches(text_member(entry, "alias"), name)
                        : strcmp(id, name) == 0) {
                return bind_entry(&at, entry, vtable, err);
            }
        }
        TRY(tnio_error_status(*err));
    }
    return if_missing ? fail_missing(ctx, interface, name, by_alias, if_missing, err) : TNIO_OK;
}

tnio_status tnio_context_find(tnio_context *ctx, const char *interface, const char *name,
                              const void **vtable, tnio_error **err) {
    ENTER_OUT(err, vtable, ctx, interface, name);
    return find(ctx, interface, name, true, TNIO_ERR_PLUGIN, vtable, err);
}

tnio_status registry_find_option(tnio_context *ctx, const char *interface, const char *name,
                                 const void **vtable, tnio_error **err) {
    *vtable = NULL;
    return find(ctx, interface, name, true, TNIO_ERR_OPTION, vtable, err);
}

tnio_status registry_find_id(tnio_context *ctx, const char *interface, const char *id,
                             const void **vtable, tnio_error **err) {
    *vtable = NULL;
    return find(ctx, interface, id, false, TNIO_ERR_PLUGIN, vtable, err);
}

tnio_status registry_find_if_any(tnio_context *ctx, const char *interface, const char *id,
                                 const void **vtable, tnio_error **err) {
    *vtable = NULL;
    return find(ctx, interface, id, false, TNIO_OK, vtable, err);
}

tnio_status registry_find_coupling(tnio_context *ctx, const tnio_sector_kind *kind, int64_t index,
                                   const tnio_coupling **out, tnio_error **err) {
    SCOPED_LOCK(&ctx->lock);
    SCOPED(value, seen);
    TRY(tnio_value_new(&seen, err));
    *out = NULL;
    const tnio_value *entry = NULL;
    for (cursor at = {.kept = kind};
         (entry = next_entry(ctx, TNIO_COUPLING_INTERFACE, &at, err));) {
        bool is_other_version = !library_has_bound(at.library, kind) &&
                                place_at(ctx, at.place)->source == FROM_PROGRAM &&
                                library_provides(at.library, TNIO_SECTOR_INTERFACE, kind->id);
        if (!is_other_version && !tnio_value_get(seen, text_member(entry, "id"))) {
            TRY(put_bool(seen, text_member(entry, "id"), true, err));
            if (same_text(text_member(entry, "alias"), kind->id) && index-- == 0) {
                return bind_entry(&at, entry, (const void **)out, err);
            }
        }
    }
    return tnio_error_status(*err);
}

tnio_status registry_list(tnio_context *ctx, const char *interface, tnio_value **out,
                          tnio_error **err) {
    SCOPED_LOCK(&ctx->lock);
    SCOPED(value, by_id);
    TRY(tnio_value_new(&by_id, err));
    const tnio_value *entry = NULL;
    for (cursor at = {0}; (entry = next_entry(ctx, interface, &at, err));) {
        const char *id = text_member(entry, "id");
        if (!tnio_value_get(by_id, id)) {
            TRY(put_copy(by_id, id, entry, err));
        }
    }
    TRY(tnio_error_status(*err));
    *out = TAKE(by_id);
    return TNIO_OK;
}

/* A path need not be UTF-8, which a value must be. */
static tnio_status set_path(tnio_value *value, const char *path, tnio_error **err) {
    SCOPED_BUFFER(text);
    buffer_append_printable(&text, path);
    return text.failed ? FAIL_MEMORY(err) : tnio_value_set_text(value, buffer_text(&text), err);
}

static tnio_status report_library(library *found, tnio_value *report, tnio_error **err) {
    SCOPED(error, fault);
    if (library_check(found, &fault) == TNIO_ERR_MEMORY) {
        return FAIL_MEMORY(err);
    }
    if (found->manifest) {
        tnio_value_set_copy(report, found->manifest, err);
    } else {
        set_path(tnio_value_put(report, "name", err), strrchr(found->path, '/') + 1, err);
        put_list(report, "provides", err);
    }
    if (found->path) {
        set_path(tnio_value_put(report, "library", err), found->path, err);
    }
    return put_text(report, "error", fault ? tnio_error_message(fault) : NULL, err);
}

tnio_status tnio_context_list_plugins(tnio_context *self, tnio_value **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    SCOPED_LOCK(&self->lock);
    SCOPED(value, report);
    TRY(tnio_value_new(&report, err));
    tnio_value *list = put_list(report, "directories", err);
    for (int64_t i = 0; place_at(self, i); i++) {
        const char *directory = place_at(self, i)->directory;
        if (directory) {
            TRY(set_path(tnio_value_push(list, err), directory, err));
        }
    }
    list = put_list(report, "plugins", err);
    for (cursor at = {0}; next_library(self, &at, err);) {
        TRY(report_library(at.library, tnio_value_push(list, err), err));
    }
    TRY(tnio_error_status(*err));
    *out = TAKE(report);
    return TNIO_OK;
}
