#include "modules/run/record.h"

#include "modules/run/canonical.h"
#include "modules/run/parameters.h"
#include "support/suggestion.h"

static const dialect *const dialects[] = {&own_dialect, &qslib_dialect};

static const char *const role_names[] = {[CONFIG] = "a configuration",
                                         [MANIFEST] = "an artifact manifest",
                                         [ENVELOPE] = "a checkpoint",
                                         [DATASET] = "a trajectory's manifest",
                                         [MARK] = "a checkpoint's trajectory mark",
                                         [NOT_FINITE] = "a list of objects that are not finite"};

static const schema *find_schema(const char *version, const dialect **family) {
    for (int64_t i = 0; i < COUNT_OF(dialects); i++) {
        *family = dialects[i];
        for (const schema *known = dialects[i]->schemas; known->version; known++) {
            if (same_text(known->version, version)) {
                return known;
            }
        }
    }
    return NULL;
}

static bool is_later_version(const char *version, const char *known) {
    size_t stem = (size_t)(strrchr(known, 'v') + 1 - known);
    int64_t number = 0;
    return strncmp(version, known, stem) == 0 && parse_integer(version + stem, &number) &&
           number > strtoll(known + stem, NULL, 10);
}

static tnio_status fail_version(const char *version, role wanted, tnio_error **err) {
    suggestion versions = {.typed = version};
    for (int64_t i = 0; i < COUNT_OF(dialects); i++) {
        for (const schema *known = dialects[i]->schemas; known->version; known++) {
            if (is_later_version(version, known->version)) {
                buffer_clear(&versions.all);
                return FAIL(err, TNIO_ERR_VERSION, "it has the schema %s, and this tnio reads %s",
                            version, known->version);
            }
            if (wanted == ANY_ROLE || known->role == wanted) {
                suggestion_offer(&versions, known->version);
            }
        }
    }
    return suggestion_fail(&versions, TNIO_ERR_CORRUPT, "schema_version", err);
}

static tnio_status choose_schema(const tnio_value *record, role wanted, const schema **out,
                                 tnio_error **err) {
    const char *version = text_member(record, "schema_version");
    if (!version) {
        return INVALID(err, "%s",
                       tnio_value_get(record, "schema_version")
                           ? "its \"schema_version\" is no text"
                       : tnio_value_type(record) == TNIO_MAP ? "it has no \"schema_version\""
                                                             : "it is no map of keys to values");
    }
    const dialect *family = NULL;
    *out = find_schema(version, &family);
    if (!*out) {
        return fail_version(version, wanted, err);
    }
    return wanted == ANY_ROLE || (*out)->role == wanted
               ? TNIO_OK
               : INVALID(err, "it is a %s, not %s", version, role_names[wanted]);
}

tnio_status record_check(const tnio_value *record, role wanted, tnio_value **out,
                         tnio_error **err) {
    const schema *known = NULL;
    SCOPED(value, checked);
    TRY(choose_schema(record, wanted, &known, err));
    TRY(tnio_value_new(&checked, err));
    TRY(shape_apply(known->shape, record, checked, err));
    *out = TAKE(checked);
    return TNIO_OK;
}

/* What would be damage in a stored file is a mistake in one that the user wrote. */
static tnio_status blame_user(tnio_error **fault, const char *advice, tnio_error **err) {
    tnio_status status = tnio_error_status(*fault);
    return status == TNIO_ERR_CORRUPT || status == TNIO_ERR_OVERFLOW
               ? FAIL(err, TNIO_ERR_CONFIG, "%s%s", tnio_error_message(*fault), advice)
               : pass_error(err, fault);
}

tnio_status record_accept(const tnio_value *given, role wanted, tnio_value **out,
                          tnio_error **err) {
    const schema *known = NULL;
    SCOPED(value, wrapped);
    SCOPED(value, checked);
    SCOPED(error, fault);
    if (names_no_schema(given)) {
        TRY(parameters_wrap(given, &wrapped, err));
        given = wrapped;
    }
    if (choose_schema(given, wanted, &known, &fault) != TNIO_OK) {
        bool has_version = tnio_value_get(given, "schema_version");
        return blame_user(&fault, has_version ? " (your own parameters need no such key)" : "",
                          err);
    }
    if (known->role != CONFIG) {
        return record_check(given, wanted, out, err);
    }
    TRY(tnio_value_new(&checked, err));
    TRY(apply_config(known->shape, given, checked, err));
    *out = TAKE(checked);
    return TNIO_OK;
}

const dialect *record_dialect(const tnio_value *record) {
    const dialect *family = NULL;
    find_schema(text_member(record, "schema_version"), &family);
    return family;
}

static tnio_status parse_record(tnio_context *ctx, const buffer *text, role wanted,
                                tnio_value **out, tnio_error **err) {
    SCOPED(value, typed);
    TRY(tnio_value_parse(ctx, buffer_text(text), text->size, TNIO_JSON, &typed, err));
    return record_check(typed, wanted, out, err);
}

tnio_status record_read(tnio_context *ctx, const folder *place, const char *name, role wanted,
                        tnio_value **out, tnio_error **err) {
    SCOPED_BUFFER(text);
    TRY(folder_read(place, name, tnio_context_limit(ctx, "max_manifest_bytes"), &text, err));
    TRY_AT(parse_record(ctx, &text, wanted, out, err), err, "%s/%s", place->path, name);
    return TNIO_OK;
}

static tnio_status print_record(const tnio_value *record, buffer *text, tnio_error **err) {
    SCOPED(value, checked);
    TRY(record_accept(record, ANY_ROLE, &checked, err));
    return canonical_print(checked, 0, text, err);
}

tnio_status record_write(const folder *place, const char *name, const tnio_value *record,
                         tnio_error **err) {
    SCOPED_BUFFER(text);
    TRY_AT(print_record(record, &text, err), err, "%s", name);
    return folder_write(place, name, &text, err);
}

tnio_status value_digest(const tnio_value *value, int flags, digest *out, tnio_error **err) {
    SCOPED_BUFFER(text);
    TRY(canonical_print(value, flags, &text, err));
    *out = digest_of(text.data, text.size);
    return TNIO_OK;
}

static tnio_status parse_given(tnio_context *ctx, const buffer *text, bool is_yaml,
                               tnio_value **out, tnio_error **err) {
    SCOPED(value, typed);
    SCOPED(value, spelled);
    SCOPED(error, fault);
    tnio_value_parse(ctx, text->data, text->size,
                     is_yaml ? TNIO_YAML | TNIO_YAML_KEEP_QUOTES : TNIO_JSON, &typed, &fault);
    bool is_own = names_no_schema(typed) && !(is_yaml && tnio_value_get(typed, "\"schema_version"));
    if (is_own && tnio_value_new(&spelled, &fault) == TNIO_OK) {
        parameters_spell(ctx, typed, is_yaml, spelled, &fault);
    } else if (is_yaml && !fault) {
        /* To a schema, every key is text. */
        tnio_value_free(TAKE(typed));
        tnio_value_parse(ctx, text->data, text->size, TNIO_YAML, &typed, &fault);
    }
    TRY(blame_user(&fault, "", err));
    if (!is_own) {
        return record_accept(typed, ANY_ROLE, out, err);
    }
    *out = TAKE(spelled);
    return TNIO_OK;
}

static tnio_status load_record(tnio_context *ctx, tnio_input *input, bool is_yaml, tnio_value **out,
                               tnio_error **err) {
    const char *spooled = NULL;
    /* This gives a pipe its size. */
    if (tnio_input_size(input) < 0) {
        TRY(tnio_input_path(input, &spooled, err));
    }
    int64_t size = tnio_input_size(input);
    if (size > tnio_context_limit(ctx, "max_manifest_bytes")) {
        return FAIL(err, TNIO_ERR_LIMIT, "it is larger than the limit max_manifest_bytes");
    }
    if (size <= 0) {
        return FAIL(err, TNIO_ERR_CONFIG, size ? "it is a directory" : "it is empty");
    }
    SCOPED_BUFFER(content);
    TRY_MEMORY(buffer_extend(&content, size), err);
    TRY(tnio_input_read(input, 0, content.data, size, err));
    return parse_given(ctx, &content, is_yaml, out, err);
}

tnio_status tnio_record_load(tnio_context *ctx, const char *path, tnio_value **out,
                             tnio_error **err) {
    ENTER_OUT(err, out, ctx, path);
    const char *suffix = strrchr(path, '.');
    bool is_yaml = !suffix || !equal_ignoring_case(suffix, ".json");
    SCOPED(input, input);
    TRY(tnio_input_from_path(path, &input, err));
    TRY_AT(load_record(ctx, input, is_yaml, out, err), err, "%s", path);
    return TNIO_OK;
}

tnio_status tnio_record_save(const tnio_value *record, const char *path, tnio_error **err) {
    ENTER(err, record, path);
    TRY(check_file_name(path, err));
    SCOPED_BUFFER(text);
    SCOPED(output, output);
    TRY_AT(print_record(record, &text, err), err, "cannot save %s", path);
    TRY(tnio_output_to_path(path, &output, err));
    return tnio_output_save_bytes(output, text.data, text.size, NULL, err);
}

tnio_status tnio_record_checksum(const tnio_value *record, char **out, tnio_error **err) {
    ENTER_OUT(err, out, record);
    SCOPED_BUFFER(text);
    TRY(print_record(record, &text, err));
    *out = strdup(digest_of(text.data, text.size).hex);
    return *out ? TNIO_OK : FAIL_MEMORY(err);
}
