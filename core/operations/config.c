/* The configuration file (docs/reference/options.md). Everything is checked when it is read, so
 * that a mistake shows at the start of a job and not at its first save. */
#include "core/bytes/input.h"
#include "core/operations/settings.h"

enum { MAX_CONFIG_BYTES = 1 << 20 };

typedef struct reading {
    tnio_context *ctx;
    const char *path;
    const tnio_value *culprit; /* where a failure is reported */
    const tnio_format *format;
} reading;

static tnio_status expect_type(reading *self, const char *what, const tnio_value *value,
                               int32_t type, tnio_error **err) {
    self->culprit = value;
    bool left_empty = value->type == TNIO_NULL && type >= TNIO_LIST;
    return value->type == type || left_empty
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CONFIG, "%s must be %s, not %s", what, value_type_name(type),
                      value_type_name(value->type));
}

static tnio_status read_plugin_dirs(reading *self, const tnio_value *list, tnio_error **err) {
    TRY(expect_type(self, "\"plugin_dirs\"", list, TNIO_LIST, err));
    const char *last_slash = strrchr(self->path, '/');
    for (int64_t i = 0; i < tnio_value_count(list); i++) {
        const tnio_value *item = tnio_value_at(list, i);
        TRY(expect_type(self, "a plugin directory", item, TNIO_TEXT, err));
        if (item->text[0] == '\0') {
            return FAIL(err, TNIO_ERR_CONFIG, "a plugin directory must not be empty text");
        }
        if (strncmp(item->text, "~/", 2) == 0 || item->text[0] == '$') {
            return FAIL(err, TNIO_ERR_CONFIG,
                        "\"~\" and variables are not expanded; give a full path, or one relative "
                        "to this file");
        }
        SCOPED_BUFFER(directory);
        if (item->text[0] != '/' && last_slash) {
            buffer_append(&directory, self->path, last_slash + 1 - self->path);
        }
        TRY_MEMORY(buffer_append_text(&directory, item->text), err);
        TRY(tnio_context_add_plugin_dir(self->ctx, directory.data, err));
    }
    return TNIO_OK;
}

static tnio_status read_limits(reading *self, const tnio_value *map, tnio_error **err) {
    TRY(expect_type(self, "\"limits\"", map, TNIO_MAP, err));
    for (int64_t i = 0; i < tnio_value_count(map); i++) {
        const tnio_value *limit = tnio_value_at(map, i);
        const char *name = tnio_value_key(map, i);
        self->culprit = limit;
        /* A misspelt name is the first thing to report. */
        TRY(tnio_context_set_limit(self->ctx, name, tnio_context_limit(self->ctx, name), err));
        TRY(expect_type(self, name, limit, TNIO_INT, err));
        TRY(tnio_context_set_limit(self->ctx, name, limit->integer, err));
    }
    return TNIO_OK;
}

static tnio_status find_format(reading *self, const char *name, tnio_error **err) {
    TRY(tnio_context_find(self->ctx, TNIO_FORMAT_INTERFACE, name, (const void **)&self->format,
                          err));
    return self->format->save ? TNIO_OK
                              : FAIL(err, TNIO_ERR_CONFIG, "the format %s can only be read", name);
}

static tnio_status read_format(reading *self, const tnio_value *name, tnio_error **err) {
    TRY(expect_type(self, "\"format\"", name, TNIO_TEXT, err));
    TRY(find_format(self, name->text, err));
    return put_text(&self->ctx->config, "format", self->format->id, err);
}

static tnio_status read_options(reading *self, const tnio_value *map, tnio_error **err) {
    TRY(expect_type(self, "\"options\"", map, TNIO_MAP, err));
    if (!self->format) {
        TRY(find_format(self, default_format(self->ctx), err));
    }
    SCOPED_JOB(job, self->ctx, NULL, TNIO_ON_SAVE);
    job.format = self->format;
    for (int64_t i = 0; i < tnio_value_count(map); i++) {
        const char *key = tnio_value_key(map, i);
        const tnio_value *value = self->culprit = tnio_value_at(map, i);
        if (value->type == TNIO_NULL || value->type >= TNIO_LIST) {
            return FAIL(err, TNIO_ERR_CONFIG, "the option \"%s\" needs one value, not %s", key,
                        value_type_name(value->type));
        }
        if (strcmp(key, "format") == 0) {
            return FAIL(err, TNIO_ERR_CONFIG, "\"format\" belongs beside \"options\", not in it");
        }
        SCOPED_ARRAY(char, printed);
        TRY(tnio_value_print(value, TNIO_JSON, &printed, err));
        TRY(job_set(&job, key, value->type == TNIO_TEXT ? value->text : printed, err));
        const void *scalar = NULL;
        if (strcmp(key, "scalar") == 0) {
            TRY(tnio_context_find(self->ctx, TNIO_SCALAR_INTERFACE, tnio_job_option(&job, key),
                                  &scalar, err));
        }
    }
    return put_copy(&self->ctx->config, "options", &job.settings, err);
}

static tnio_status read_gauges(reading *self, const tnio_value *map, tnio_error **err) {
    TRY(expect_type(self, "\"gauges\"", map, TNIO_MAP, err));
    for (int64_t i = 0; i < tnio_value_count(map); i++) {
        const tnio_value *gauge = tnio_value_at(map, i);
        const tnio_sector_kind *kind = NULL;
        TRY(expect_type(self, "a gauge", gauge, TNIO_TEXT, err));
        TRY(find_gauged_kind(self->ctx, tnio_value_key(map, i), &kind, err));
        tnio_value *gauges = tnio_value_put(&self->ctx->config, "gauges", err);
        if (tnio_value_get(gauges, kind->id)) {
            return FAIL(err, TNIO_ERR_CONFIG, "the gauge of %s is given twice", kind->id);
        }
        TRY(put_copy(gauges, kind->id, gauge, err));
    }
    return TNIO_OK;
}

/* In the order in which they depend on each other. */
static const struct {
    const char *key;
    tnio_status (*read)(reading *self, const tnio_value *value, tnio_error **err);
} sections[] = {{"plugin_dirs", read_plugin_dirs},
                {"format", read_format},
                {"options", read_options},
                {"gauges", read_gauges},
                {"limits", read_limits}};

static tnio_status check_key(tnio_context *ctx, const char *key, tnio_error **err) {
    suggestion keys = {.typed = key};
    for (int64_t i = 0; i < COUNT_OF(sections); i++) {
        if (strcmp(sections[i].key, key) == 0) {
            buffer_clear(&keys.all);
            return TNIO_OK;
        }
        suggestion_offer(&keys, sections[i].key);
    }
    SCOPED_JOB(save, ctx, NULL, TNIO_ON_SAVE);
    tnio_context_find(ctx, TNIO_FORMAT_INTERFACE, default_format(ctx), (const void **)&save.format,
                      NULL);
    bool is_option = job_find_option(&save, key, NULL) != NULL;
    if (is_option || tnio_context_limit(ctx, key) > 0) {
        buffer_clear(&keys.all);
        return FAIL(err, TNIO_ERR_CONFIG, "\"%s\" belongs inside \"%s\"; is it indented?", key,
                    is_option ? "options" : "limits");
    }
    return suggestion_fail(&keys, TNIO_ERR_CONFIG, "key", err);
}

static tnio_status read_sections(reading *self, const tnio_value *root, tnio_error **err) {
    TRY(expect_type(self, "the configuration (lines such as \"format: NAME\", with the space)",
                    root, TNIO_MAP, err));
    for (int64_t i = 0; i < tnio_value_count(root); i++) {
        self->culprit = tnio_value_at(root, i);
        TRY(check_key(self->ctx, tnio_value_key(root, i), err));
    }
    for (int64_t i = 0; i < COUNT_OF(sections); i++) {
        const tnio_value *section = tnio_value_get(root, sections[i].key);
        if (section) {
            TRY(sections[i].read(self, section, err));
        }
    }
    return TNIO_OK;
}

static tnio_status read_text(tnio_context *ctx, const buffer *text, const char *path,
                             tnio_error **err) {
    SCOPED(value, root);
    const char *suffix = strrchr(path, '.');
    int32_t syntax = suffix && equal_ignoring_case(suffix, ".json") ? TNIO_JSON : TNIO_YAML;
    TRY(value_parse(text->data, text->size, syntax | VALUE_WITH_PLACES, &ctx->limits, &root, err));
    reading self = {.ctx = ctx, .path = path, .culprit = root};
    TRY_AT(read_sections(&self, root, err), err, "line %u, column %u", self.culprit->line,
           self.culprit->column);
    return TNIO_OK;
}

/* Text pasted from a page or a word processor has characters that only look like syntax. */
static void mention_lookalike(const char *text, tnio_error **err) {
    static const char *const lookalikes[][2] = {{"\u00a0", "a no-break space"},
                                                {"\u201c", "a typographic quote"},
                                                {"\u2018", "a typographic quote"}};
    for (int64_t i = 0; i < COUNT_OF(lookalikes); i++) {
        const char *found = strstr(text, lookalikes[i][0]);
        if (found) {
            int line = 1;
            for (const char *c = text; c < found; c++) {
                line += *c == '\n';
            }
            SCOPED(error, plain);
            plain = TAKE(*err);
            set_error(err, TNIO_ERR_CONFIG, "%s; line %d has %s", tnio_error_message(plain), line,
                      lookalikes[i][1]);
            return;
        }
    }
}

static tnio_status read_config(tnio_context *ctx, tnio_input *file, const char *path,
                               tnio_error **err) {
    SCOPED_BUFFER(text);
    TRY(input_read_all(file, MAX_CONFIG_BYTES, &text, err));
    tnio_status status = read_text(ctx, &text, path, err);
    if (status != TNIO_OK && status != TNIO_ERR_MEMORY) {
        mention_lookalike(buffer_text(&text), err);
    }
    return tnio_error_status(*err);
}

static tnio_status config_load(tnio_context *ctx, const char *path, tnio_error **err) {
    SCOPED(input, file);
    TRY(tnio_input_from_path(path, &file, err));
    tnio_status status = read_config(ctx, file, path, err);
    if (status != TNIO_OK && status != TNIO_ERR_MEMORY && status != TNIO_ERR_IO) {
        error_change_status(err, status, TNIO_ERR_CONFIG);
    }
    return tnio_error_prefix(err, path);
}

tnio_status tnio_context_new(const char *config, tnio_context **out, tnio_error **err) {
    ENTER_OUT(err, out);
    SCOPED(context, self);
    TRY(tnio_context_new_bare(&self, err));
    TRY(add_default_plugins(self, err));
    const char *from_environment = secure_getenv("TNIO_CONFIG");
    if (config) {
        TRY(config_load(self, config, err));
    } else if (from_environment && *from_environment) {
        TRY_AT(config_load(self, from_environment, err), err, "TNIO_CONFIG");
    }
    *out = TAKE(self);
    return TNIO_OK;
}
