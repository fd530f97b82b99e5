#include "modules/run/binding.h"

#include "modules/run/canonical.h"
#include "modules/run/difference.h"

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
    TRY_AT(record_accept(config, CONFIG, &self->config, err), err, "the configuration");
    return take_checksums(self, err);
}

tnio_status binding_read_file(binding *self, tnio_context *ctx, const folder *place,
                              const char *name, tnio_error **err) {
    TRY(record_read(ctx, place, name, CONFIG, &self->config, err));
    return take_checksums(self, err);
}

tnio_status binding_read(binding *self, tnio_context *ctx, const folder *place, tnio_error **err) {
    return binding_read_file(self, ctx, place, CONFIG_FILE, err);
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

bool names_config(const binding *self, const char *checksum) {
    return equal_ignoring_case(checksum, self->checksum.hex) ||
           equal_ignoring_case(checksum, self->other_spelling.hex);
}

static tnio_status fail_mismatch(const folder *place, const char *detail, tnio_error **err) {
    return FAIL(err, TNIO_ERR_MISMATCH, "%s: it belongs to another configuration: %s", place->path,
                detail);
}

tnio_status binding_check_same(const binding *self, const binding *stored, const folder *place,
                               tnio_error **err) {
    if (!self->config || names_config(self, stored->checksum.hex)) {
        return TNIO_OK;
    }
    SCOPED_COMPARISON(found);
    TRY(compare_configs(&found, stored->config, self->config, NULL, err));
    return fail_mismatch(place, buffer_text(&found.text), err);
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
        return binding_check_same(self, &other, place, err);
    }
    buffer_printf(&detail, "its checksum is %s, not %s", checksum, self->checksum.hex);
    return fail_mismatch(place, buffer_text(&detail), err);
}

tnio_status check_may_change(const binding *self, const tnio_job *job, tnio_error **err) {
    const char *names = tnio_job_option(job, "may_change");
    return !names || !*names || !self->config || self->dialect->lets_config_change
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_UNSUPPORTED,
                      "may_change: the files of %s cannot record a change of configuration",
                      self->dialect->name);
}

tnio_status binding_admit(const binding *self, const binding *stored, const tnio_job *job,
                          const folder *place, buffer *unmet, tnio_error **err) {
    const char *names = tnio_job_option(job, "may_change");
    TRY(check_may_change(self, job, err));
    if (!self->config || !stored->config || (!names && names_config(self, stored->checksum.hex))) {
        return TNIO_OK;
    }
    SCOPED_COMPARISON(found);
    SCOPED_BUFFER(typos);
    TRY(compare_configs(&found, stored->config, self->config, names, err));
    list_unmet_names(&found, unmet && found.count == 0 ? unmet : &typos);
    if (found.count == 0) {
        return TNIO_OK;
    }
    if (found.names.size > 0 && self->dialect->lets_config_change) {
        buffer_printf(&found.text, ". To allow that, add to may_change: %s",
                      buffer_text(&found.names));
    }
    if (typos.size > 0) {
        buffer_printf(&found.text, " (it names %s, which neither has)", buffer_text(&typos));
    }
    return fail_mismatch(place, buffer_text(&found.text), err);
}
