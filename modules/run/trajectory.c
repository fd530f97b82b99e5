#include "modules/run/trajectory.h"

#include <libgen.h>

#include "modules/run/history.h"

struct tnio_trajectory {
    tnio_context *ctx;
    settle_fn settle;
    tnio_run *run;

    /* What append uses. trajectory_mark, which may run meanwhile, only reads `pending.declared`. */
    char *name; /* the path, as it was given */
    bool takes_rows;
    bool has_plugin;
    pending_rows pending;

    buffer sealed; /* of sealed_part */
    dataset stored;
    writer writer;
    /* The parts at the end of a finished trajectory that the job may compute again. */
    int64_t num_ahead;
    bool needs_sweep;
};

static void drop_sealed(tnio_trajectory *self) {
    sealed_part *parts = self->sealed.data;
    for (int64_t i = 0; i < BUFFER_COUNT(&self->sealed, sealed_part); i++) {
        buffer_clear(&parts[i].file);
        tnio_value_free(parts[i].columns);
    }
    buffer_clear(&self->sealed);
}

void tnio_trajectory_free(tnio_trajectory *self) {
    if (self) {
        pending_clear(&self->pending);
        drop_sealed(self);
        free(self->name);
        dataset_clear(&self->stored);
        writer_close(&self->writer);
        tnio_context_free(self->ctx);
        free(self);
    }
}

static int64_t count_kept(const tnio_trajectory *self) {
    return dataset_count(&self->stored) - self->num_ahead;
}

static tnio_status fail_columns(const char *path, const char *rule, const tnio_value *columns,
                                tnio_error **err) {
    SCOPED_BUFFER(text);
    columns_print(columns, &text);
    return FAIL(err, TNIO_ERR_MISMATCH, "%s: its columns must %s \"%s\"", path, rule,
                buffer_text(&text));
}

static bool starts_with(const tnio_value *columns, const tnio_value *start) {
    for (int64_t i = 0; i < tnio_value_count(start); i++) {
        if (!same_text(tnio_value_key(columns, i), tnio_value_key(start, i)) ||
            !same_type(type_at(columns, i), type_at(start, i))) {
            return false;
        }
    }
    return true;
}

/* A dialect's fixed columns count as declared. */
static tnio_status parse_declared(tnio_context *ctx, const dialect *family, const char *path,
                                  const char *columns, tnio_value **out, tnio_error **err) {
    SCOPED(value, fixed);
    TRY(columns_parse(ctx, columns ? columns : family->columns, out, err));
    TRY(columns_parse(ctx, family->columns, &fixed, err));
    return !family->columns || (starts_with(*out, fixed) && starts_with(fixed, *out))
               ? TNIO_OK
               : fail_columns(path, "be", fixed, err);
}

/* Takes `*declared`, which may add columns and widen them. */
static tnio_status declare(tnio_trajectory *self, tnio_value **declared, tnio_error **err) {
    pending_rows *pending = &self->pending;
    SCOPED(value, all);
    if (!starts_with(*declared, pending->declared)) {
        return fail_columns(self->name, "start with", pending->declared, err);
    }
    for (int64_t i = 0; i < tnio_value_count(*declared); i++) {
        const char *name = tnio_value_key(*declared, i);
        const char *known = text_member(pending->columns, name);
        column_type wanted = type_at(*declared, i);
        if (known && !same_type(type_join(type_named(known), wanted), wanted)) {
            return FAIL(err, TNIO_ERR_MISMATCH,
                        "%s: its column \"%s\" holds %s, and cannot become %s", self->name, name,
                        known, type_name(wanted));
        }
    }
    tnio_value_new(&all, err);
    TRY(tnio_value_set_copy(all, pending->columns, err));
    TRY(columns_merge(all, *declared, err));
    tnio_value_free(pending->columns);
    tnio_value_free(pending->declared);
    pending->columns = TAKE(all);
    pending->declared = TAKE(*declared);
    return TNIO_OK;
}

tnio_status trajectory_declare(tnio_trajectory *self, const char *columns, tnio_error **err) {
    SCOPED(value, declared);
    TRY(parse_declared(self->ctx, self->stored.dialect, self->name, columns, &declared, err));
    return declare(self, &declared, err);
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

static tnio_status create(const folder *place, const binding *config, const tnio_value *columns,
                          tnio_error **err) {
    SCOPED(value, manifest);
    TRY(check_has_no_rows(place, err));
    TRY(binding_new_record(config, DATASET, &manifest, err));
    if (!config->dialect->columns) {
        TRY(columns_to_list(columns, tnio_value_put(manifest, "columns", err), err));
    }
    put_list(manifest, "parts", err);
    TRY(put_bool(manifest, "complete", false, err));
    return record_write(place, MANIFEST_FILE, manifest, err);
}

/* A missing plugin must fail early, and not at the first flush, which may be hours away. */
static tnio_status check_plugin(tnio_trajectory *self, tnio_error **err) {
    const tnio_table_format *format = NULL;
    if (!self->has_plugin) {
        TRY_AT(find_part_format(self->ctx, &format, err), err, "%s", self->name);
        self->has_plugin = true;
    }
    return TNIO_OK;
}

/* Marks the trajectory as unfinished, without the parts after the checkpoint. */
static tnio_status reopen(tnio_trajectory *self, tnio_error **err) {
    TRY(dataset_commit(&self->stored, (revision){.num_kept = count_kept(self)}, err));
    self->num_ahead = 0;
    self->needs_sweep = true;
    return TNIO_OK;
}

static tnio_status sweep_if_needed(tnio_trajectory *self, tnio_error **err) {
    if (self->needs_sweep) {
        TRY(dataset_sweep(&self->stored, NULL, err));
        self->needs_sweep = false;
    }
    return TNIO_OK;
}

/* Sets the parts after the checkpoint aside; in a finished trajectory, only when it gets rows. */
static tnio_status rewind_to_checkpoint(tnio_trajectory *self, tnio_job *job, tnio_error **err) {
    dataset *stored = &self->stored;
    int64_t later = self->num_ahead;
    bool is_finished = dataset_is_finished(stored);
    if (later > 0 && !is_finished) {
        TRY(reopen(self, err));
        TRY(sweep_if_needed(self, err));
    }
    if (later > 0) {
        SCOPED_BUFFER(text);
        buffer_printf(&text, "%s: the rows after the checkpoint (%" PRId64 " of its parts) %s",
                      stored->place.path, later,
                      is_finished ? "will move to " SUPERSEDED_DIRECTORY "/ if rows are added"
                                  : "are now in " SUPERSEDED_DIRECTORY "/");
        tnio_job_advise(job, buffer_text(&text));
    }
    /* Lost rows are no reason to lose the run, but its owner should hear of them now. */
    SCOPED(error, fault);
    dataset_verify(stored, job, &(tally){0}, NULL, &fault);
    suggest_setting_aside(stored, &fault);
    return note_damage(job, &fault, err);
}

tnio_status trajectory_open(tnio_job *job, const char *path, const binding *config,
                            const char *columns, writer *run, const tnio_value *mark,
                            tnio_trajectory **out, tnio_error **err) {
    tnio_context *ctx = tnio_job_context(job);
    SCOPED(value, declared);
    SCOPED(trajectory, self);
    TRY(parse_declared(ctx, config->dialect, path, columns, &declared, err));
    self =
        copy_array(&(tnio_trajectory){.stored = NO_DATASET, .writer = NO_WRITER}, 1, sizeof *self);
    TRY_MEMORY(self, err);
    self->ctx = tnio_context_retain(ctx);
    self->name = strdup(path);
    TRY_MEMORY(self->name, err);
    if (columns) {
        TRY(check_plugin(self, err));
    }
    dataset *stored = &self->stored;
    TRY(folder_open(path, true, &stored->place, err));
    /* Taking the lock creates a file, which must not be left in another artifact. */
    TRY(check_not_other_artifact(&stored->place, err));
    TRY(dataset_open_writer(stored, run, job, &self->writer, err));
    if (!folder_has(&stored->place, MANIFEST_FILE)) {
        TRY(writer_begin(&self->writer, err));
        TRY(create(&stored->place, config, declared, err));
    }
    TRY(dataset_read(stored, job, config, err));
    TRY(dataset_find_marker(stored, &(bool){false}, err));
    TRY(dataset_check_mark(stored, mark, err));
    self->num_ahead = run ? dataset_count(stored) - int_member(mark, "parts") : 0;
    self->takes_rows = run || !dataset_is_finished(stored);
    self->pending.is_strict = dataset_is_fixed(stored);
    /* Columns go with the rows that brought them. */
    TRY(count_kept(self) > 0
            ? dataset_columns(stored, count_kept(self), &self->pending.columns, err)
            : columns_parse(ctx, NULL, &self->pending.columns, err));
    TRY(declare(self, &declared, err));
    if (!dataset_is_finished(stored)) {
        TRY(writer_begin(&self->writer, err));
        TRY(dataset_sweep(stored, job, err));
    }
    if (run) {
        TRY(rewind_to_checkpoint(self, job, err));
    }
    *out = TAKE(self);
    return TNIO_OK;
}

tnio_status tnio_trajectory_open(tnio_context *ctx, const char *path, const tnio_value *config,
                                 const char *columns, const tnio_options *options,
                                 tnio_trajectory **out, tnio_error **err) {
    ENTER_OUT(err, out, ctx, path, config);
    TRY(check_file_name(path, err));
    SCOPED_BINDING(bound);
    SCOPED(job, job);
    TRY(tnio_job_new(ctx, options, 0, &job, err));
    TRY(binding_init(&bound, config, err));
    TRY(check_not_of_run(path, err));
    return trajectory_open(job, path, &bound, columns, NULL, NULL, out, err);
}

tnio_status tnio_trajectory_append_columns(tnio_trajectory *self, int64_t num_rows,
                                           int64_t num_columns, const tnio_column *columns,
                                           tnio_error **err) {
    ENTER(err, self, columns);
    SCOPED(error, fault);
    TRY(check_count("num_rows", num_rows, err));
    REQUIRE(self->takes_rows, err, "%s: it is complete, and takes no more rows", self->name);
    TRY(check_plugin(self, err));
    tnio_status status = pending_add(&self->pending, num_rows, num_columns, columns, &fault);
    return blame_caller(status, self->name, &fault, err);
}

tnio_status tnio_trajectory_append(tnio_trajectory *self, int64_t num_rows, int64_t num_columns,
                                   const void *const *columns, tnio_error **err) {
    ENTER(err, self, columns);
    const tnio_value *declared = self->pending.declared;
    REQUIRE(num_columns == tnio_value_count(declared), err,
            "%s: it was opened with %" PRId64 " columns, not %" PRId64, self->name,
            tnio_value_count(declared), num_columns);
    SCOPED_ARRAY(tnio_column, named);
    TRY_ALLOCATE(named, num_columns, err);
    for (int64_t i = 0; i < num_columns; i++) {
        named[i] = (tnio_column){tnio_value_key(declared, i), type_name(type_at(declared, i)),
                                 num_rows > 0 ? columns[i] : NULL};
    }
    return tnio_trajectory_append_columns(self, num_rows, num_columns, named, err);
}

static tnio_status seal_batch(tnio_trajectory *self, row_batch *rows, tnio_error **err) {
    SCOPED_BUFFER(file);
    SCOPED(value, columns);
    SCOPED_BUFFER(values);
    TRY(pending_lay_out(&self->pending, rows, &columns, &values, err));
    TRY_AT(part_encode(&self->stored.rules, columns, values.data, rows->num_rows, &file, err), err,
           "%s", self->name);
    sealed_part part = {file, columns, rows->num_rows, .number = -1};
    TRY_MEMORY(buffer_try_append(&self->sealed, &part, sizeof part), err);
    file = (buffer){0};
    columns = NULL;
    return TNIO_OK;
}

tnio_status trajectory_seal(tnio_trajectory *self, tnio_error **err) {
    row_batch *batches = self->pending.batches.data;
    int64_t done = 0;
    while (done < BUFFER_COUNT(&self->pending.batches, row_batch) &&
           seal_batch(self, &batches[done], err) == TNIO_OK) {
        done++;
    }
    pending_drop(&self->pending, done);
    return tnio_error_status(*err);
}

static tnio_status add_sealed(tnio_trajectory *self, tnio_error **err) {
    /* Reopen first, so that no kill leaves a complete trajectory with an unlisted part. */
    if (dataset_is_finished(&self->stored)) {
        TRY(reopen(self, err));
    }
    TRY(sweep_if_needed(self, err));
    TRY(dataset_add_parts(&self->stored, self->pending.declared, self->sealed.data,
                          BUFFER_COUNT(&self->sealed, sealed_part), err));
    drop_sealed(self);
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

tnio_status tnio_trajectory_finish(tnio_trajectory *self, tnio_error **err) {
    ENTER(err, self);
    SCOPED(job, job);
    TRY(tnio_trajectory_flush(self, err));
    TRY(tnio_job_new(self->ctx, NULL, 0, &job, err));
    TRY(writer_explain(&self->writer, dataset_finish(&self->stored, &self->writer, job, err), err));
    self->takes_rows = false;
    self->num_ahead = 0;
    return TNIO_OK;
}

tnio_status tnio_trajectory_set_aside(tnio_trajectory *self, const tnio_options *options,
                                      tnio_value **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    SCOPED(job, job);
    SCOPED(value, lost);
    TRY(tnio_trajectory_flush(self, err));
    TRY(tnio_job_new(self->ctx, options, 0, &job, err));
    TRY(writer_explain(&self->writer,
                       dataset_set_aside(&self->stored, &self->writer, job, &lost, err), err));
    *out = TAKE(lost);
    return TNIO_OK;
}
