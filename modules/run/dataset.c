#include "modules/run/dataset.h"

#include "modules/run/history.h"

enum { LONGEST_MARKER = 4096 };

static tnio_status add_metadata(dataset *self, const char *key, tnio_error **err) {
    char name[64];
    (void)snprintf(name, sizeof name, "%s_%s", self->dialect->name, key);
    return put_text(self->metadata, name, text_member(self->manifest, key), err);
}

/* The rules that reach across the manifest and its pages. */
static tnio_status check_parts(const dataset *self, tnio_error **err) {
    SCOPED(value, seen);
    SCOPED(value, columns);
    int64_t num_rows = 0;
    TRY(tnio_value_new(&seen, err));
    for (int64_t i = 0; i < dataset_count(self); i++) {
        const tnio_value *entry = dataset_part(self, i);
        TRY_AT(add_once(seen, text_member(entry, "path"), i, err), err, "parts");
        if (__builtin_add_overflow(num_rows, int_member(entry, "rows"), &num_rows)) {
            return INVALID(err, "its parts have more than 2^63 rows");
        }
    }
    return dataset_columns(self, dataset_count(self), &columns, err);
}

tnio_status dataset_read(dataset *self, tnio_job *job, const binding *config, tnio_error **err) {
    tnio_context *ctx = tnio_job_context(job);
    TRY(record_read(ctx, &self->place, MANIFEST_FILE, DATASET, &self->manifest, err));
    TRY(binding_check(config, text_member(self->manifest, "config_checksum"), ctx, &self->place,
                      err));
    self->dialect = record_dialect(self->manifest);
    tnio_value_new(&self->metadata, err);
    self->rules = (part_rules){ctx, self->metadata, self->dialect->needs_finite_rows};
    add_metadata(self, "convention_schema", err);
    TRY(add_metadata(self, "config_checksum", err));
    TRY(pages_read(self, job, err));
    TRY_AT(check_parts(self, err), err, "%s/" MANIFEST_FILE, self->place.path);
    return TNIO_OK;
}

void dataset_clear(dataset *self) {
    folder_close(&self->place);
    tnio_value_free(self->manifest);
    pages_clear(&self->pages);
    tnio_value_free(self->metadata);
    *self = NO_DATASET;
}

tnio_status dataset_is_current(const dataset *self, bool *out, tnio_error **err) {
    if (!self->manifest) {
        *out = !folder_has(&self->place, MANIFEST_FILE);
        return TNIO_OK;
    }
    SCOPED(value, stored);
    TRY(record_read(self->rules.ctx, &self->place, MANIFEST_FILE, DATASET, &stored, err));
    *out = tnio_value_equal(stored, self->manifest);
    return TNIO_OK;
}

static tnio_status is_current(void *owner, bool *out, tnio_error **err) {
    return dataset_is_current(owner, out, err);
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

tnio_status dataset_open_to_mend(dataset *self, tnio_job *job, const char *path, writer *out,
                                 tnio_error **err) {
    SCOPED_BINDING(config);
    SCOPED(value, manifest);
    TRY(dataset_find(self, job, path, &config, err));
    /* Taking the lock creates a file, which must not be left in just any directory. */
    TRY(record_read(tnio_job_context(job), &self->place, MANIFEST_FILE, DATASET, &manifest, err));
    TRY(dataset_open_writer(self, NULL, job, out, err));
    return dataset_read(self, job, &config, err);
}

tnio_status dataset_part_columns(const dataset *self, const tnio_value *entry, tnio_value **out,
                                 tnio_error **err) {
    if (dataset_is_fixed(self)) {
        return columns_parse(self->rules.ctx, self->dialect->columns, out, err);
    }
    const tnio_value *own = tnio_value_get(entry, "columns");
    return columns_from_list(own ? own : tnio_value_get(self->manifest, "columns"), out, err);
}

tnio_status dataset_columns(const dataset *self, int64_t count, tnio_value **out,
                            tnio_error **err) {
    TRY(dataset_part_columns(self, NULL, out, err));
    for (int64_t i = 0; i < count; i++) {
        SCOPED(value, own);
        TRY(columns_from_list(tnio_value_get(dataset_part(self, i), "columns"), &own, err));
        TRY(columns_merge(*out, own, err));
    }
    return TNIO_OK;
}

static tnio_status decode_part(const dataset *self, const tnio_value *entry, const buffer *file,
                               row_sink *sink, tnio_error **err) {
    SCOPED(value, columns);
    int64_t before = sink->num_rows;
    TRY(dataset_part_columns(self, entry, &columns, err));
    TRY(part_decode(&self->rules, columns, dataset_holds_missing(self), file, sink, err));
    if (tnio_value_get(entry, "rows") && sink->num_rows - before != int_member(entry, "rows")) {
        return INVALID(err, "it has %" PRId64 " rows, and its manifest says %" PRId64,
                       sink->num_rows - before, int_member(entry, "rows"));
    }
    return TNIO_OK;
}

tnio_status dataset_verify_part(const dataset *self, const tnio_value *entry, tnio_job *job,
                                tally *count, row_sink *sink, tnio_error **err) {
    if (!sink) {
        return entry_verify(job, &self->place, entry, count, err);
    }
    SCOPED_BUFFER(file);
    TRY(entry_read(job, &self->place, entry, &file, count, err));
    TRY_AT(decode_part(self, entry, &file, sink, err), err, "%s/%s", self->place.path,
           text_member(entry, "path"));
    return TNIO_OK;
}

tnio_status dataset_verify(const dataset *self, tnio_job *job, tally *count, row_sink *sink,
                           tnio_error **err) {
    for (int64_t i = 0; i < dataset_count(self); i++) {
        if (!is_lost(dataset_part(self, i))) {
            TRY(dataset_verify_part(self, dataset_part(self, i), job, count, sink, err));
        }
    }
    return TNIO_OK;
}

tnio_status dataset_report_lost(const dataset *self, tnio_job *job, tnio_value *report,
                                tnio_error **err) {
    tnio_value *list = put_list(report, "lost", err);
    for (int64_t i = 0, row = 0, stretch_start = 0; i < dataset_count(self); i++) {
        const tnio_value *entry = dataset_part(self, i);
        int64_t first_row = row;
        row += int_member(entry, "rows");
        if (!is_lost(entry)) {
            stretch_start = row;
            continue;
        }
        tnio_value *lost = tnio_value_push(list, err);
        put_text(lost, "path", text_member(entry, "path"), err);
        put_int(lost, "first_row", first_row, err);
        TRY(put_int(lost, "rows", row - first_row, err));
        if (job && !is_lost(dataset_part(self, i + 1))) {
            TRY(job_note(job, err,
                         "%s: rows %" PRId64 " to %" PRId64 ", counted from 0, were damaged and "
                         "are missing",
                         self->place.path, stretch_start, row - 1));
        }
    }
    return tnio_error_status(*err);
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

static digest digest_parts(dataset *self, int64_t count) {
    if (self->num_hashed == 0 || self->num_hashed > count) {
        blake3_hasher_init(&self->mark_hasher);
        self->num_hashed = 0;
    }
    for (; self->num_hashed < count; self->num_hashed++) {
        const char *checksum = text_member(dataset_part(self, self->num_hashed), "checksum");
        blake3_hasher_update(&self->mark_hasher, checksum, strlen(checksum));
    }
    return digest_finish(&self->mark_hasher);
}

tnio_status dataset_mark(dataset *self, int64_t count, tnio_value **out, tnio_error **err) {
    digest parts = digest_parts(self, count);
    tnio_value_new(out, err);
    put_text(*out, "schema_version", MARK_VERSION, err);
    put_int(*out, "parts", count, err);
    return put_text(*out, "checksum", parts.hex, err);
}

tnio_status dataset_check_mark(dataset *self, const tnio_value *mark, tnio_error **err) {
    int64_t count = int_member(mark, "parts");
    int64_t present = min_i64(count, dataset_count(self));
    digest parts = digest_parts(self, present);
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
