#include "modules/run/parameters.h"

#include "modules/run/canonical.h"
#include "modules/run/schema.h"

tnio_status parameters_wrap(const tnio_value *parameters, tnio_value **out, tnio_error **err) {
    tnio_value_new(out, err);
    put_text(*out, "schema_version", PARAMETERS_VERSION, err);
    return put_copy(*out, PARAMETERS_FIELD, parameters, err);
}

static tnio_status print_parameter(const tnio_value *value, buffer *out, tnio_error **err) {
    SCOPED(value, canonical);
    TRY(tnio_value_new(&canonical, err));
    TRY(shape_apply(&any_parameter, value, canonical, err));
    return canonical_print(canonical, PRINT_COMPACT, out, err);
}

tnio_status tnio_parameter_print(const tnio_value *value, char **out, tnio_error **err) {
    ENTER_OUT(err, out, value);
    SCOPED_BUFFER(text);
    TRY(print_parameter(value, &text, err));
    *out = buffer_take(&text);
    return *out ? TNIO_OK : FAIL_MEMORY(err);
}

/* This spares most keys the parser. */
static bool may_be_no_text(const char *key) {
    return !key[strspn(key, "0123456789abcdefABCDEFxo+-.~inINlLuUtTrRsS")];
}

static tnio_status spell_key(tnio_context *ctx, const char *key, bool is_yaml, buffer *out,
                             tnio_error **err) {
    bool is_quoted = is_yaml && key[0] == '"';
    SCOPED(value, typed);
    SCOPED(error, fault);
    if (is_yaml && !is_quoted && may_be_no_text(key) &&
        tnio_value_parse(ctx, key, (int64_t)strlen(key), TNIO_YAML, &typed, &fault) == TNIO_OK &&
        tnio_value_type(typed) < TNIO_TEXT) {
        buffer_append_text(out, "$");
        return print_parameter(typed, out, err);
    }
    if (fault && tnio_error_status(fault) != TNIO_ERR_CORRUPT) {
        return pass_error(err, &fault);
    }
    key += is_quoted;
    TRY_MEMORY(buffer_printf(out, "%s%s", key[0] == '$' ? "$" : "", key), err);
    return TNIO_OK;
}

tnio_status parameters_spell(tnio_context *ctx, const tnio_value *typed, bool is_yaml,
                             tnio_value *out, tnio_error **err) {
    TRY(tnio_error_status(*err));
    if (tnio_value_count(typed) == 0) {
        return tnio_value_set_copy(out, typed, err);
    }
    for (int64_t i = 0; i < tnio_value_count(typed); i++) {
        const char *key = tnio_value_key(typed, i);
        SCOPED_BUFFER(spelled);
        if (key) {
            TRY(spell_key(ctx, key, is_yaml, &spelled, err));
        }
        if (key && tnio_value_get(out, buffer_text(&spelled))) {
            return INVALID(err, "the key \"%.80s\" is repeated", key + (key[0] == '"'));
        }
        tnio_value *child =
            key ? tnio_value_put(out, buffer_text(&spelled), err) : tnio_value_push(out, err);
        TRY(parameters_spell(ctx, tnio_value_at(typed, i), is_yaml, child, err));
    }
    return TNIO_OK;
}
