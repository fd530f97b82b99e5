#include "core/context/context.h"

#include <dlfcn.h>
#include <limits.h>
#include <sys/auxv.h>

static const struct limit_field {
    const char *name;
    size_t offset;
    int64_t initial, least, most;
} limit_fields[] = {
    {"max_rank", offsetof(limits, max_rank), 64, 1, MAX_RANK},
    {"max_nesting", offsetof(limits, max_nesting), 128, 8, MAX_NESTING - 1},
    {"max_manifest_bytes", offsetof(limits, max_manifest_bytes), INT64_C(1) << 28, 1024, INT64_MAX},
    {"max_blocks", offsetof(limits, max_blocks), 1 << 24, 1, 1 << 30},
    {"max_search_steps", offsetof(limits, max_search_steps), 1 << 24, 1, INT64_C(1) << 36},
    {"max_expanded_bytes", offsetof(limits, max_expanded_bytes), INT64_C(1) << 34, 0, INT64_MAX},
    {"max_isolated_seconds", offsetof(limits, max_isolated_seconds), 3, 1, 1 << 24},
};

static int64_t *limit_at(const tnio_context *self, const struct limit_field *field) {
    return (int64_t *)((char *)&self->limits + field->offset);
}

static const struct limit_field *find_limit(const char *name) {
    for (int64_t i = 0; i < COUNT_OF(limit_fields); i++) {
        if (same_text(limit_fields[i].name, name)) {
            return &limit_fields[i];
        }
    }
    return NULL;
}

int64_t tnio_context_limit(const tnio_context *self, const char *name) {
    const struct limit_field *field = find_limit(name);
    return self && field ? *limit_at(self, field) : 0;
}

tnio_status tnio_context_set_limit(tnio_context *self, const char *name, int64_t value,
                                   tnio_error **err) {
    ENTER(err, self, name);
    const struct limit_field *field = find_limit(name);
    if (!field) {
        suggestion names = {.typed = name};
        for (int64_t i = 0; i < COUNT_OF(limit_fields); i++) {
            suggestion_offer(&names, limit_fields[i].name);
        }
        return suggestion_fail(&names, TNIO_ERR_OPTION, "limit", err);
    }
    if (value < field->least || value > field->most) {
        return FAIL(err, TNIO_ERR_OPTION,
                    "%s must be from %" PRId64 " to %" PRId64 ", not %" PRId64, name, field->least,
                    field->most, value);
    }
    *limit_at(self, field) = value;
    return TNIO_OK;
}

tnio_status tnio_context_new_bare(tnio_context **out, tnio_error **err) {
    ENTER_OUT(err, out);
    tnio_context *self = malloc(sizeof *self);
    TRY_MEMORY(self, err);
    *self = (tnio_context){.references = 1,
                           .serial = next_context_serial(),
                           .config = EMBEDDED_VALUE(TNIO_MAP),
                           .reads = EMBEDDED_VALUE(TNIO_MAP),
                           .hidden = EMBEDDED_VALUE(TNIO_MAP),
                           .lock = PTHREAD_MUTEX_INITIALIZER};
    for (int64_t i = 0; i < COUNT_OF(limit_fields); i++) {
        *limit_at(self, &limit_fields[i]) = limit_fields[i].initial;
    }
    *out = self;
    return TNIO_OK;
}

static tnio_status add_environment_directories(tnio_context *self, tnio_error **err) {
    const char *list = secure_getenv("TNIO_PLUGIN_PATH");
    while (list && *list) {
        size_t length = strcspn(list, ":");
        SCOPED_ARRAY(char, directory);
        directory = strndup(list, length);
        TRY_MEMORY(directory, err);
        /* Unlike in PATH, an empty entry does not mean the working directory. */
        if (length) {
            TRY(registry_add_directory(self, FROM_ENVIRONMENT, directory, err));
        }
        list += length + (list[length] == ':');
    }
    return TNIO_OK;
}

/* Resolved while the library loads: its name may be relative to a directory that is left later. */
static char library_directory[PATH_MAX];

__attribute__((constructor)) static void find_library_directory(void) {
    Dl_info library;
    if (dladdr(library_directory, &library) && realpath(library.dli_fname, library_directory)) {
        *strrchr(library_directory, '/') = '\0';
    } else {
        library_directory[0] = '\0';
    }
}

__attribute__((weak)) const tnio_plugin *linked_plugin(int64_t index) {
    (void)index;
    return NULL;
}

tnio_status add_linked_plugins(tnio_context *ctx, tnio_error **err) {
    for (int64_t i = 0; linked_plugin(i); i++) {
        TRY(registry_add_plugin(ctx, FROM_INSTALLATION, linked_plugin(i), err));
    }
    return TNIO_OK;
}

static bool is_part_of_the_executable(void) {
    Dl_info ours = {0};
    Dl_info programs = {0};
    dladdr(library_directory, &ours);
    dladdr((const void *)getauxval(AT_PHDR), &programs); // NOLINT(performance-no-int-to-ptr)
    return ours.dli_fbase == programs.dli_fbase;
}

/* A program with the static library in it turns into the helper before its `main` runs. */
tnio_status find_helper_program(const char *name, char **out, tnio_error **err) {
    buffer path = {0};
    if (!linked_plugin(0)) {
        buffer_printf(&path, "%s/tnio/%s", library_directory, name);
    } else if (is_part_of_the_executable() && !getauxval(AT_SECURE)) {
        buffer_append_text(&path, "/proc/self/exe");
    } else {
        return FAIL(err, TNIO_ERR_PLUGIN,
                    "libtnio_static has no helper to read it in safety when it is part of a shared "
                    "library or a privileged program (isolate=false goes without)");
    }
    *out = buffer_take(&path);
    return *out ? TNIO_OK : FAIL_MEMORY(err);
}

/* A static library has no directory of its own: that would be its program's. */
static tnio_status add_installed_plugins(tnio_context *self, tnio_error **err) {
    SCOPED_BUFFER(directory);
    TRY(add_linked_plugins(self, err));
    TRY_MEMORY(buffer_printf(&directory, "%s/tnio", library_directory), err);
    return library_directory[0] && !linked_plugin(0)
               ? registry_add_directory(self, FROM_INSTALLATION, directory.data, err)
               : TNIO_OK;
}

tnio_status add_default_plugins(tnio_context *self, tnio_error **err) {
    TRY(add_environment_directories(self, err));
    return add_installed_plugins(self, err);
}

tnio_status tnio_value_parse(const tnio_context *ctx, const char *text, int64_t size, int32_t flags,
                             tnio_value **out, tnio_error **err) {
    ENTER_OUT(err, out, ctx);
    TRY(check_array("text", text, size, err));
    TRY(check_constant("flags", flags, 2 * TNIO_YAML_KEEP_QUOTES - 1, err));
    return value_parse(text, size, flags, &ctx->limits, out, err);
}

tnio_context *tnio_context_retain(tnio_context *self) {
    if (self) {
        add_reference(&self->references);
    }
    return self;
}

void tnio_context_free(tnio_context *self) {
    if (self && drop_reference(&self->references)) {
        registry_clear(self);
        value_clear(&self->config);
        value_clear(&self->reads);
        value_clear(&self->hidden);
        pthread_mutex_destroy(&self->lock);
        free(self);
    }
}
