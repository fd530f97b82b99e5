#include "modules/run/binding.h"

#include "modules/run/canonical.h"

static tnio_status take_checksums(binding *self, tnio_error **err) {
    self->dialect = record_dialect(self->config);
    TRY(value_digest(self->config, 0, &self->checksum, err));
    return self->dialect->has_two_spellings
               ? value_digest(self->config, PRINT_BARE_EXPONENT, &self->other_spelling, err)
               : TNIO_OK;
}

tnio_status binding_init(binding *self, const tnio_value *config, tnio_error **err) {
    if (!config) {
        return TNIO_OK;
    }
    TRY_AT(record_check(config, CONFIG, &self->config, err), err, "the configuration");
    return take_checksums(self, err);
}

tnio_status binding_read(binding *self, tnio_context *ctx, const folder *place, tnio_error **err) {
    TRY(record_read(ctx, place, CONFIG_FILE, CONFIG, &self->config, err));
    return take_checksums(self, err);
}

void binding_clear(binding *self) {
    tnio_value_free(self->config);
    *self = (binding){0};
}

tnio_status binding_new_record(const binding *self, role wanted, tnio_value **out,
                               tnio_error **err) {
    const schema *known = self->dialect->schemas;
    while (known->role != wanted) {
        known++;
    }
    tnio_value_new(out, err);
    put_text(*out, "schema_version", known->version, err);
    put_text(*out, "convention_schema", self->dialect->conventions, err);
    return put_text(*out, "config_checksum", self->checksum.hex, err);
}

static bool names_config(const binding *self, const char *checksum) {
    return equal_ignoring_case(checksum, self->checksum.hex) ||
           equal_ignoring_case(checksum, self->other_spelling.hex);
}

static void append_briefly(const tnio_value *value, buffer *out) {
    SCOPED_BUFFER(text);
    SCOPED(error, ignored);
    canonical_print(value, PRINT_COMPACT, &text, &ignored);
    buffer_printf(out, "%.60s%s", value ? buffer_text(&text) : "missing",
                  text.size > 60 ? "..." : "");
}

/* The first key or index at which two containers of one type differ. */
static int64_t find_difference(const tnio_value *a, const tnio_value *b, const char **key) {
    for (int64_t i = 0; i < tnio_value_count(a); i++) {
        *key = tnio_value_key(a, i);
        const tnio_value *other = *key ? tnio_value_get(b, *key) : tnio_value_at(b, i);
        if (!other || !tnio_value_equal(tnio_value_at(a, i), other)) {
            return i;
        }
    }
    return -1;
}

static void describe_difference(const tnio_value *there, const tnio_value *here, buffer *out) {
    for (bool is_root = true;
         tnio_value_type(there) >= TNIO_LIST && tnio_value_type(there) == tnio_value_type(here);
         is_root = false) {
        const char *key = NULL;
        int64_t index = find_difference(there, here, &key);
        index = index < 0 ? find_difference(here, there, &key) : index;
        if (key) {
            buffer_printf(out, "%s%.80s", is_root ? "" : ".", key);
        } else {
            buffer_printf(out, "[%" PRId64 "]", index);
        }
        there = key ? tnio_value_get(there, key) : tnio_value_at(there, index);
        here = key ? tnio_value_get(here, key) : tnio_value_at(here, index);
    }
    buffer_append_text(out, " is ");
    append_briefly(there, out);
    buffer_append_text(out, " there, and ");
    append_briefly(here, out);
    buffer_append_text(out, " here");
}

tnio_status binding_check(const binding *self, const char *checksum, tnio_context *ctx,
                          const folder *place, tnio_error **err) {
    if (!self->config || names_config(self, checksum)) {
        return TNIO_OK;
    }
    SCOPED_BINDING(other);
    SCOPED_BUFFER(detail);
    SCOPED(error, unreadable);
    if (binding_read(&other, ctx, place, &unreadable) == TNIO_OK &&
        names_config(&other, checksum)) {
        describe_difference(other.config, self->config, &detail);
    } else {
        buffer_printf(&detail, "its checksum is %s, not %s", checksum, self->checksum.hex);
    }
    return FAIL(err, TNIO_ERR_MISMATCH, "%s: it belongs to another configuration: %s", place->path,
                buffer_text(&detail));
}
