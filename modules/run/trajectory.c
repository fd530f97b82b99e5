#include "modules/run/trajectory.h"

#include <libgen.h>

#include "modules/run/history.h"

#define PART_PREFIX "part-"

typedef struct sealed_part {
    buffer file;
    int64_t num_rows;
} sealed_part;

struct tnio_trajectory {
    tnio_context *ctx;
    settle_fn settle;
    tnio_run *run;

    /* What append uses. trajectory_mark, which may run meanwhile, leaves it alone. */
    char *name; /* the path, as it was given */
    bool takes_rows;
    int64_t num_pending;
    buffer *pending; /* one for each column */

    buffer sealed; /* of sealed_part */
    dataset stored;
    writer writer;
    /* The parts at the end of a finished trajectory that the job may compute again. */
    int64_t num_ahead;
    bool has_stray; /* a failed flush may have left a part that is not listed */
};

void tnio_trajectory_free(tnio_trajectory *self) {
    if (self) {
        for (int64_t i = 0; self->pending && i < tnio_value_count(self->stored.columns); i++) {
            buffer_clear(&self->pending[i]);
        }
        free(self->pending);
        for (int64_t i = 0; i < BUFFER_COUNT(&self->sealed, sealed_part); i++) {
            buffer_clear(&((sealed_part *)self->sealed.data)[i].file);
        }
        buffer_clear(&self->sealed);
        free(self->name);
        dataset_clear(&self->stored);
        writer_close(&self->writer);
        tnio_context_free(self->ctx);
        free(self);
    }
}

static int64_t count_kept(const tnio_trajectory *self) {
    return tnio_value_count(dataset_parts(&self->stored)) - self->num_ahead;
}

static bool is_part_name(const char *name) {
    size_t start = strlen(PART_PREFIX);
    return strncmp(name, PART_PREFIX, start) == 0 &&
           same_text(name + start + strspn(name + start, "0123456789"), PART_SUFFIX);
}

/* Moves a part aside. Its new name has its checksum, so equal parts are kept only once. */
static tnio_status supersede(const folder *place, const char *name, tnio_error **err) {
    SCOPED_FOLDER(aside);
    SCOPED_BUFFER(content);
    SCOPED_BUFFER(new_name);
    TRY(folder_read(place, name, INT64_MAX, &content, err));
    buffer_printf(&new_name, "%.*s-%.16s" PART_SUFFIX, (int)strcspn(name, "."), name,
                  digest_of(buffer_text(&content), content.size).hex);
    TRY_MEMORY(!new_name.failed, err);
    TRY(folder_enter(place, SUPERSEDED_DIRECTORY, true, &aside, err));
    return folder_move(place, name, &aside, new_name.data, err);
}

/* Moves aside the parts that the manifest does not list, so that a reader of *.parquet finds no
 * row twice. `job` gets a note for each, and may be NULL. */
static tnio_status sweep_unlisted(const dataset *stored, tnio_job *job, tnio_error **err) {
    SCOPED(value, names);
    TRY(dataset_find_unlisted(stored, &names, err));
    for (int64_t i = 0; i < tnio_value_count(names); i++) {
        const char *name = tnio_value_text(tnio_value_at(names, i));
        if (!is_part_name(name)) {
            continue;
        }
        TRY(supersede(&stored->place, name, err));
        if (job) {
            SCOPED_BUFFER(text);
            buffer_printf(&text, "%s/%s: it is not in the manifest, and is now in %s/",
                          stored->place.path, name, SUPERSEDED_DIRECTORY);
            tnio_job_advise(job, buffer_text(&text));
        }
    }
    return TNIO_OK;
}

static tnio_status check_same_columns(const char *path, const tnio_value *has,
                                      const tnio_value *wanted, tnio_error **err) {
    SCOPED_BUFFER(text);
    columns_print(has, &text);
    return tnio_value_equal(has, wanted)
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_MISMATCH, "%s: its columns must be \"%s\"", path,
                      buffer_text(&text));
}

tnio_status trajectory_check_columns(const tnio_trajectory *self, const char *columns,
                                     tnio_error **err) {
    SCOPED(value, wanted);
    TRY(columns_parse(columns, &wanted, err));
    return check_same_columns(self->stored.place.path, self->stored.columns, wanted, err);
}

static tnio_status check_not_other_artifact(const folder *place, tnio_error **err) {
    return is_run(place) || folder_has(place, ENVELOPE_FILE)
               ? FAIL(err, TNIO_ERR_UNSUPPORTED, "%s: it is a %s, not a trajectory", place->path,
                      is_run(place) ? "run" : "checkpoint")
               : TNIO_OK;
}

/* A run's trajectory, opened alone, is not rewound to the checkpoint and would repeat rows. */
static tnio_status check_not_of_run(const char *path, tnio_error **err) {
    SCOPED_ARRAY(char, parent);
    SCOPED_ARRAY(char, name);
    SCOPED_FOLDER(above);
    SCOPED(error, unreadable);
    parent = strdup(path);
    name = strdup(path);
    TRY_MEMORY(parent && name, err);
    return same_text(basename(name), TRAJECTORY_DIRECTORY) &&
                   folder_open(dirname(parent), false, &above, &unreadable) == TNIO_OK &&
                   is_run(&above) && folder_has(&above, CONFIG_FILE)
               ? FAIL(err, TNIO_ERR_UNSUPPORTED,
                      "%s: it belongs to a run, so open it with tnio_run_trajectory", path)
               : TNIO_OK;
}

/* The manifest is written first, so parts without one mean that it was lost. */
static tnio_status check_may_create(const folder *place, tnio_error **err) {
    SCOPED(value, names);
    TRY(folder_list(place, &names, err));
    for (int64_t i = 0; i < tnio_value_count(names); i++) {
        const char *name = tnio_value_text(tnio_value_at(names, i));
        if (is_part_name(name) || same_text(name, MARKER_FILE)) {
            return FAIL(err, TNIO_ERR_CORRUPT, "%s: it has %s, but no " MANIFEST_FILE, place->path,
                        name);
        }
    }
    return TNIO_OK;
}

static tnio_status create(const folder *place, const binding *config, const tnio_value *columns,
                          tnio_error **err) {
    SCOPED(value, manifest);
    TRY(check_may_create(place, err));
    TRY(binding_new_record(config, DATASET, &manifest, err));
    if (!config->dialect->columns) {
        TRY(put_copy(manifest, "columns", columns, err));
    }
    put_list(manifest, "parts", err);
    TRY(put_bool(manifest, "complete", false, err));
    return record_write(place, MANIFEST_FILE, manifest, err);
}

tnio_status trajectory_open(tnio_job *job, const char *path, const binding *config,
                            const char *columns, writer *run, tnio_trajectory **out,
                            tnio_error **err) {
    tnio_context *ctx = tnio_job_context(job);
    const tnio_table_format *format = NULL;
    SCOPED(value, wanted);
    SCOPED(value, fixed);
    TRY(columns_parse(columns, &wanted, err));
    if (config->dialect->columns) {
        TRY(columns_parse(config->dialect->columns, &fixed, err));
        TRY(check_same_columns(path, fixed, wanted, err));
    }
    /* A missing plugin must fail now, and not at the first flush, which may be hours away. */
    TRY_AT(find_part_format(ctx, &format, err), err, "%s", path);
    SCOPED(trajectory, self);
    self =
        copy_array(&(tnio_trajectory){.stored = NO_DATASET, .writer = NO_WRITER}, 1, sizeof *self);
    TRY_MEMORY(self, err);
    self->ctx = tnio_context_retain(ctx);
    const folder *place = &self->stored.place;
    TRY(folder_open(path, true, &self->stored.place, err));
    /* Taking the lock creates a file, which must not be left in another artifact. */
    TRY(check_not_other_artifact(place, err));
    TRY(dataset_open_writer(&self->stored, run, job, &self->writer, err));
    if (!folder_has(place, MANIFEST_FILE)) {
        TRY(writer_begin(&self->writer, err));
        TRY(create(place, config, wanted, err));
    }
    TRY(dataset_read(&self->stored, ctx, config, err));
    TRY(check_same_columns(path, self->stored.columns, wanted, err));
    TRY(dataset_find_marker(&self->stored, &(bool){false}, err));
    TRY_ALLOCATE(self->pending, tnio_value_count(wanted), err);
    self->name = strdup(place->path);
    TRY_MEMORY(self->name, err);
    self->takes_rows = !dataset_is_finished(&self->stored);
    *out = TAKE(self);
    return TNIO_OK;
}

tnio_status tnio_trajectory_open(tnio_context *ctx, const char *path, const tnio_value *config,
                                 const char *columns, const tnio_options *options,
                                 tnio_trajectory **out, tnio_error **err) {
    ENTER_OUT(err, out, ctx, path, config, columns);
    TRY(check_file_name(path, err));
    SCOPED_BINDING(bound);
    SCOPED(trajectory, self);
    SCOPED(job, job);
    TRY(tnio_job_new(ctx, options, 0, &job, err));
    TRY(binding_init(&bound, config, err));
    TRY(check_not_of_run(path, err));
    TRY(trajectory_open(job, path, &bound, columns, NULL, &self, err));
    if (!dataset_is_finished(&self->stored)) {
        TRY(writer_begin(&self->writer, err));
        TRY(sweep_unlisted(&self->stored, job, err));
    }
    *out = TAKE(self);
    return TNIO_OK;
}

/* A manifest with the first `count` parts, to be committed. */
static tnio_status draft_manifest(const dataset *stored, int64_t count, bool is_complete,
                                  tnio_value **out, tnio_error **err) {
    tnio_value_new(out, err);
    tnio_value_set_copy(*out, stored->manifest, err);
    put_bool(*out, "complete", is_complete, err);
    if (count < tnio_value_count(dataset_parts(stored))) {
        tnio_value *parts = put_list(*out, "parts", err);
        for (int64_t i = 0; i < count; i++) {
            tnio_value_set_copy(tnio_value_push(parts, err),
                                tnio_value_at(dataset_parts(stored), i), err);
        }
    }
    return tnio_error_status(*err);
}

static tnio_status commit_manifest(dataset *stored, tnio_value **manifest, tnio_error **err) {
    /* The marker goes first, since it must never stand beside an incomplete manifest. */
    if (!int_member(*manifest, "complete") && folder_has(&stored->place, MARKER_FILE)) {
        TRY(folder_remove(&stored->place, MARKER_FILE, err));
    }
    TRY(record_write(&stored->place, MANIFEST_FILE, *manifest, err));
    tnio_value_free(stored->manifest);
    stored->manifest = TAKE(*manifest);
    return TNIO_OK;
}

/* Marks the trajectory as unfinished, and moves aside the parts after the checkpoint. */
static tnio_status reopen(tnio_trajectory *self, tnio_error **err) {
    SCOPED(value, manifest);
    TRY(draft_manifest(&self->stored, count_kept(self), false, &manifest, err));
    self->has_stray = true;
    TRY(commit_manifest(&self->stored, &manifest, err));
    self->num_ahead = 0;
    TRY(sweep_unlisted(&self->stored, NULL, err));
    self->has_stray = false;
    return TNIO_OK;
}

tnio_status trajectory_rewind(tnio_trajectory *self, tnio_job *job, const tnio_value *mark,
                              tnio_error **err) {
    dataset *stored = &self->stored;
    TRY(dataset_check_mark(stored, mark, err));
    int64_t later = tnio_value_count(dataset_parts(stored)) - int_member(mark, "parts");
    bool is_finished = dataset_is_finished(stored);
    self->num_ahead = later;
    if (!is_finished) {
        TRY(writer_begin(&self->writer, err));
        TRY(sweep_unlisted(stored, job, err));
        if (later > 0) {
            TRY(reopen(self, err));
        }
    }
    if (later > 0) {
        SCOPED_BUFFER(text);
        buffer_printf(&text, "%s: the rows after the checkpoint (%" PRId64 " of its parts) %s",
                      stored->place.path, later,
                      is_finished ? "will move to " SUPERSEDED_DIRECTORY "/ if rows are added"
                                  : "are now in " SUPERSEDED_DIRECTORY "/");
        tnio_job_advise(job, buffer_text(&text));
    }
    self->takes_rows = true;
    /* Lost rows are no reason to lose the run, but its owner should hear of them now. */
    SCOPED(error, fault);
    dataset_verify(stored, job, &(tally){0}, NULL, NULL, &fault);
    return note_damage(job, &fault, err);
}

static tnio_status check_rows(const tnio_trajectory *self, int64_t num_rows, int64_t num_columns,
                              const void *const *columns, tnio_error **err) {
    const dataset *stored = &self->stored;
    REQUIRE(self->takes_rows, err, "it is complete, and takes no more rows");
    REQUIRE(num_columns == tnio_value_count(stored->columns), err,
            "it has %" PRId64 " columns, not %" PRId64, tnio_value_count(stored->columns),
            num_columns);
    for (int64_t i = 0; num_rows > 0 && i < num_columns; i++) {
        const tnio_value *column = tnio_value_at(stored->columns, i);
        const char *name = text_member(column, "name");
        SCOPED(error, fault);
        REQUIRE(columns[i], err, "the column \"%s\" is NULL", name);
        if (stored->rules.needs_finite) {
            check_finite(name, text_member(column, "type"), num_rows, columns[i], &fault);
            TRY(blame_caller(tnio_error_status(fault), "the new rows", &fault, err));
        }
    }
    return TNIO_OK;
}

tnio_status tnio_trajectory_append(tnio_trajectory *self, int64_t num_rows, int64_t num_columns,
                                   const void *const *columns, tnio_error **err) {
    ENTER(err, self, columns);
    TRY(check_count("num_rows", num_rows, err));
    REQUIRE(num_rows <= INT64_MAX / 16, err, "%" PRId64 " rows are too many", num_rows);
    TRY_AT(check_rows(self, num_rows, num_columns, columns, err), err, "%s", self->name);
    for (int64_t i = 0; num_rows > 0 && i < num_columns; i++) {
        int64_t size =
            column_type_size(text_member(tnio_value_at(self->stored.columns, i), "type"));
        buffer *values = &self->pending[i];
        /* An append that failed half way may have left more. */
        values->failed = false;
        buffer_truncate(values, self->num_pending * size);
        uint8_t *added = buffer_extend(values, num_rows * size);
        TRY_MEMORY(added, err);
        memcpy(added, columns[i], (size_t)(num_rows * size));
        for (int64_t row = 0; size == 1 && row < num_rows; row++) {
            added[row] = added[row] != 0;
        }
    }
    self->num_pending += num_rows;
    return TNIO_OK;
}

static tnio_status add_part(tnio_trajectory *self, const sealed_part *part, tnio_error **err) {
    dataset *stored = &self->stored;
    /* Reopen first, so that no kill leaves a complete trajectory with an unlisted part. */
    if (dataset_is_finished(stored)) {
        TRY(reopen(self, err));
    }
    int64_t count = tnio_value_count(dataset_parts(stored));
    int64_t number = count;
    char name[48];
    do {
        (void)snprintf(name, sizeof name, PART_PREFIX "%06" PRId64 PART_SUFFIX, number++);
    } while (number <= 2 * count + 100 && folder_has(&stored->place, name));
    if (folder_has(&stored->place, name)) {
        return FAIL(err, TNIO_ERR_IO, "%s: no name for a new part is free", stored->place.path);
    }
    SCOPED(value, manifest);
    TRY(draft_manifest(stored, count, false, &manifest, err));
    tnio_value *parts = tnio_value_get(manifest, "parts");
    TRY(entry_add(parts, name, &part->file, err));
    if (!stored->dialect->columns) {
        TRY(put_int(tnio_value_at(parts, count), "rows", part->num_rows, err));
    }
    bool had_stray = self->has_stray;
    self->has_stray = true;
    TRY(folder_write(&stored->place, name, &part->file, err));
    TRY(commit_manifest(stored, &manifest, err));
    self->has_stray = had_stray;
    return TNIO_OK;
}

tnio_status trajectory_seal(tnio_trajectory *self, tnio_error **err) {
    if (self->num_pending == 0) {
        return TNIO_OK;
    }
    SCOPED_BUFFER(file);
    TRY_AT(part_encode(&self->stored.rules, self->num_pending, self->pending, &file, err), err,
           "%s", self->name);
    sealed_part part = {file, self->num_pending};
    TRY_MEMORY(buffer_try_append(&self->sealed, &part, sizeof part), err);
    file = (buffer){0};
    self->num_pending = 0;
    return TNIO_OK;
}

static tnio_status add_sealed(tnio_trajectory *self, tnio_error **err) {
    for (sealed_part *first = self->sealed.data; self->sealed.size > 0;) {
        TRY(add_part(self, first, err));
        buffer_clear(&first->file);
        int64_t left = self->sealed.size - (int64_t)sizeof *first;
        memmove(first, first + 1, (size_t)left);
        buffer_truncate(&self->sealed, left);
    }
    if (self->has_stray) {
        TRY(sweep_unlisted(&self->stored, NULL, err));
        self->has_stray = false;
    }
    return TNIO_OK;
}

static tnio_status write_sealed(tnio_trajectory *self, tnio_error **err) {
    if (self->sealed.size == 0) {
        return writer_confirm(&self->writer, err);
    }
    TRY(writer_begin(&self->writer, err));
    return writer_explain(&self->writer, add_sealed(self, err), err);
}

void trajectory_join_run(tnio_trajectory *self, tnio_run *run, settle_fn settle) {
    self->run = run;
    self->settle = settle;
}

tnio_status tnio_trajectory_flush(tnio_trajectory *self, tnio_error **err) {
    ENTER(err, self);
    if (self->run) {
        TRY(self->settle(self->run, err));
    }
    TRY(trajectory_seal(self, err));
    return write_sealed(self, err);
}

tnio_status trajectory_mark(tnio_trajectory *self, tnio_value **out, tnio_error **err) {
    TRY(write_sealed(self, err));
    return dataset_mark(&self->stored, count_kept(self), out, err);
}

/* Verifies every part, and does what is left to do of finishing. */
static tnio_status complete(dataset *stored, writer *author, tnio_job *job, tnio_error **err) {
    SCOPED(error, wrong_marker);
    bool has_marker = false;
    TRY(dataset_verify(stored, job, &(tally){0}, &(int64_t){0}, NULL, err));
    if (dataset_find_marker(stored, &has_marker, &wrong_marker) == TNIO_OK && has_marker) {
        return TNIO_OK;
    }
    if (wrong_marker && !is_damage(wrong_marker)) {
        return pass_error(err, &wrong_marker);
    }
    TRY(writer_begin(author, err));
    TRY(sweep_unlisted(stored, NULL, err));
    if (!dataset_is_finished(stored)) {
        SCOPED(value, manifest);
        TRY(draft_manifest(stored, INT64_MAX, true, &manifest, err));
        TRY(commit_manifest(stored, &manifest, err));
    }
    return dataset_publish_marker(stored, err);
}

tnio_status tnio_trajectory_finish(tnio_trajectory *self, tnio_error **err) {
    ENTER(err, self);
    SCOPED(job, job);
    TRY(tnio_trajectory_flush(self, err));
    TRY(tnio_job_new(self->ctx, NULL, 0, &job, err));
    TRY(writer_explain(&self->writer, complete(&self->stored, &self->writer, job, err), err));
    self->takes_rows = false;
    self->num_ahead = 0;
    return TNIO_OK;
}

tnio_status tnio_trajectory_recover(tnio_context *ctx, const char *path,
                                    const tnio_options *options, tnio_error **err) {
    ENTER(err, ctx, path);
    SCOPED_DATASET(stored);
    SCOPED_WRITER(author);
    SCOPED_BINDING(config);
    SCOPED(job, job);
    TRY(tnio_job_new(ctx, options, 0, &job, err));
    TRY(dataset_find(&stored, job, path, &config, err));
    /* Taking the lock creates a file, which must not be left in just any directory. */
    SCOPED(value, manifest);
    TRY(record_read(ctx, &stored.place, MANIFEST_FILE, DATASET, &manifest, err));
    TRY(dataset_open_writer(&stored, NULL, job, &author, err));
    TRY(dataset_read(&stored, ctx, &config, err));
    if (!dataset_is_finished(&stored)) {
        return FAIL(err, TNIO_ERR_TRUNCATED,
                    "%s: its writer never finished it, so rows may be missing: resume the run",
                    stored.place.path);
    }
    return complete(&stored, &author, job, err);
}
