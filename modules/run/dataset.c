#include "modules/run/dataset.h"

#include "modules/run/history.h"

enum { LONGEST_MARKER = 4096 };

static tnio_status add_metadata(dataset *self, const char *key, tnio_error **err) {
    char name[64];
    (void)snprintf(name, sizeof name, "%s_%s", self->dialect->name, key);
    return put_text(self->metadata, name, text_member(self->manifest, key), err);
}

tnio_status dataset_read(dataset *self, tnio_context *ctx, const binding *config,
                         tnio_error **err) {
    TRY(record_read(ctx, &self->place, MANIFEST_FILE, DATASET, &self->manifest, err));
    TRY(binding_check(config, text_member(self->manifest, "config_checksum"), ctx, &self->place,
                      err));
    self->dialect = record_dialect(self->manifest);
    if (self->dialect->columns) {
        TRY(columns_parse(self->dialect->columns, &self->columns, err));
    } else {
        tnio_value_new(&self->columns, err);
        tnio_value_set_copy(self->columns, tnio_value_get(self->manifest, "columns"), err);
    }
    tnio_value_new(&self->metadata, err);
    self->rules =
        (part_rules){ctx, self->columns, self->metadata, self->dialect->needs_finite_rows};
    add_metadata(self, "convention_schema", err);
    return add_metadata(self, "config_checksum", err);
}

void dataset_clear(dataset *self) {
    folder_close(&self->place);
    tnio_value_free(self->manifest);
    tnio_value_free(self->columns);
    tnio_value_free(self->metadata);
    *self = NO_DATASET;
}

static tnio_status is_current(void *owner, bool *out, tnio_error **err) {
    const dataset *self = owner;
    if (!self->manifest) {
        *out = !folder_has(&self->place, MANIFEST_FILE);
        return TNIO_OK;
    }
    SCOPED(value, stored);
    TRY(record_read(self->rules.ctx, &self->place, MANIFEST_FILE, DATASET, &stored, err));
    *out = tnio_value_equal(stored, self->manifest);
    return TNIO_OK;
}

static tnio_status clean(void *owner, tnio_error **err) {
    return folder_clean(&((const dataset *)owner)->place, "", err);
}

tnio_status dataset_open_writer(dataset *self, writer *outer, tnio_job *job, writer *out,
                                tnio_error **err) {
    static const writer_duties duties = {.is_current = is_current, .clean = clean};
    out->place = &self->place;
    out->duties = &duties;
    out->owner = self;
    out->outer = outer;
    return writer_open(out, folder_has(&self->place, MARKER_FILE), job, err);
}

static tnio_status decode_part(const dataset *self, const tnio_value *entry, const buffer *file,
                               int64_t *num_rows, tnio_value *into, tnio_error **err) {
    int64_t before = *num_rows;
    TRY(part_decode(&self->rules, file, num_rows, into, err));
    if (tnio_value_get(entry, "rows") && *num_rows - before != int_member(entry, "rows")) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "it has %" PRId64 " rows, and its manifest says %" PRId64, *num_rows - before,
                    int_member(entry, "rows"));
    }
    return TNIO_OK;
}

tnio_status dataset_verify(const dataset *self, tnio_job *job, tally *count, int64_t *num_rows,
                           tnio_value *into, tnio_error **err) {
    for (int64_t i = 0; i < tnio_value_count(dataset_parts(self)); i++) {
        const tnio_value *entry = tnio_value_at(dataset_parts(self), i);
        SCOPED_BUFFER(file);
        if (!num_rows) {
            TRY(entry_verify(job, &self->place, entry, count, err));
        } else {
            TRY(entry_read(job, &self->place, entry, &file, count, err));
            TRY_AT(decode_part(self, entry, &file, num_rows, into, err), err, "%s/%s",
                   self->place.path, text_member(entry, "path"));
        }
    }
    return TNIO_OK;
}

tnio_status dataset_find_unlisted(const dataset *self, tnio_value **out, tnio_error **err) {
    SCOPED(value, names);
    SCOPED(value, listed);
    TRY(folder_list(&self->place, &names, err));
    tnio_value_new(out, err);
    TRY(index_entries(dataset_parts(self), &listed, err));
    for (int64_t i = 0; i < tnio_value_count(names); i++) {
        const char *name = tnio_value_text(tnio_value_at(names, i));
        const char *suffix = strrchr(name, '.');
        if (name[0] != '.' && suffix && same_text(suffix, PART_SUFFIX) &&
            !tnio_value_get(listed, name)) {
            TRY(tnio_value_set_text(tnio_value_push(*out, err), name, err));
        }
    }
    return TNIO_OK;
}

tnio_status dataset_find_marker(const dataset *self, bool *found, tnio_error **err) {
    *found = false;
    if (!folder_has(&self->place, MARKER_FILE)) {
        return TNIO_OK;
    }
    SCOPED_BUFFER(text);
    TRY(folder_read(&self->place, MARKER_FILE, LONGEST_MARKER, &text, err));
    if (!same_text(buffer_text(&text), self->dialect->marker) ||
        text.size != (int64_t)strlen(self->dialect->marker)) {
        return FAIL(err, TNIO_ERR_CORRUPT, "%s/" MARKER_FILE ": it is not the line \"%.*s\"",
                    self->place.path, (int)strlen(self->dialect->marker) - 1,
                    self->dialect->marker);
    }
    *found = dataset_is_finished(self);
    if (*found) {
        return TNIO_OK;
    }
    /* A writer may have finished it since the manifest was read. */
    SCOPED(value, newer);
    TRY(record_read(self->rules.ctx, &self->place, MANIFEST_FILE, DATASET, &newer, err));
    return int_member(newer, "complete")
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT,
                      "%s: it has the marker " MARKER_FILE ", but its manifest is not complete",
                      self->place.path);
}

tnio_status dataset_publish_marker(const dataset *self, tnio_error **err) {
    SCOPED_BUFFER(text);
    buffer_append_text(&text, self->dialect->marker);
    return folder_write(&self->place, MARKER_FILE, &text, err);
}

static tnio_status digest_parts(const dataset *self, int64_t count, digest *out, tnio_error **err) {
    SCOPED_BUFFER(text);
    for (int64_t i = 0; i < count; i++) {
        buffer_append_text(&text, text_member(tnio_value_at(dataset_parts(self), i), "checksum"));
    }
    *out = digest_of(buffer_text(&text), text.size);
    return text.failed ? FAIL_MEMORY(err) : TNIO_OK;
}

tnio_status dataset_mark(const dataset *self, int64_t count, tnio_value **out, tnio_error **err) {
    digest parts;
    TRY(digest_parts(self, count, &parts, err));
    tnio_value_new(out, err);
    put_text(*out, "schema_version", MARK_VERSION, err);
    put_int(*out, "parts", count, err);
    return put_text(*out, "checksum", parts.hex, err);
}

tnio_status dataset_check_mark(const dataset *self, const tnio_value *mark, tnio_error **err) {
    int64_t count = int_member(mark, "parts");
    int64_t present = min_i64(count, tnio_value_count(dataset_parts(self)));
    digest parts;
    TRY(digest_parts(self, present, &parts, err));
    return !mark || (present == count &&
                     equal_ignoring_case(parts.hex, text_member(mark, "checksum")))
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT,
                      "%s: it does not start with the %" PRId64
                      " parts that the newest checkpoint saw, so rows are missing",
                      self->place.path, count);
}

tnio_status dataset_find(dataset *self, tnio_job *job, const char *path, binding *config,
                         tnio_error **err) {
    SCOPED_FOLDER(given);
    TRY(folder_open(path, false, &given, err));
    if (!is_run(&given)) {
        return folder_open(path, false, &self->place, err);
    }
    TRY(bind_reader_to_run(config, job, &given, err));
    return folder_enter(&given, TRAJECTORY_DIRECTORY, false, &self->place, err);
}

tnio_status tnio_trajectory_read(tnio_context *ctx, const char *path, const tnio_options *options,
                                 tnio_value **out, tnio_error **err) {
    ENTER_OUT(err, out, ctx, path);
    SCOPED_DATASET(self);
    SCOPED_BINDING(config);
    SCOPED(job, job);
    SCOPED(value, result);
    bool is_complete = false;
    TRY(tnio_job_new(ctx, options, 0, &job, err));
    TRY(dataset_find(&self, job, path, &config, err));
    TRY(dataset_read(&self, ctx, &config, err));
    TRY(dataset_find_marker(&self, &is_complete, err));
    tnio_value_new(&result, err);
    put_bool(result, "complete", is_complete, err);
    put_int(result, "rows", 0, err);
    tnio_value *columns = tnio_value_put(result, "columns", err);
    for (int64_t i = 0; i < tnio_value_count(self.columns); i++) {
        put_list(columns, text_member(tnio_value_at(self.columns, i), "name"), err);
    }
    int64_t num_rows = 0;
    TRY(tnio_error_status(*err));
    TRY(dataset_verify(&self, job, &(tally){0}, &num_rows, columns, err));
    TRY(put_int(result, "rows", num_rows, err));
    *out = TAKE(result);
    return TNIO_OK;
}
