/* Mending a trajectory that no job has open. One in a run can get a new manifest, since the mark of
 * the newest checkpoint proves that the parts are the right ones. */
#include "modules/run/dataset.h"
#include "modules/run/history.h"

static tnio_status describe_rows(void *entry, const tnio_table *rows, tnio_error **err) {
    SCOPED(value, columns);
    TRY(tnio_value_new(&columns, err));
    for (int64_t i = 0; i < rows->num_columns; i++) {
        TRY(columns_add(columns, rows->names[i], rows->types[i], err));
    }
    tnio_value_remove(entry, "columns");
    TRY(put_int(entry, "rows", rows->total_rows, err));
    return columns_to_list(columns, tnio_value_put(entry, "columns", err), err);
}

static tnio_status list_parts(tnio_context *ctx, const folder *place, const tnio_value *mark,
                              tnio_value *entries, tnio_error **err) {
    const tnio_table_format *format = NULL;
    SCOPED(value, names);
    SCOPED_BUFFER(checksums);
    TRY(find_part_format(ctx, &format, err));
    TRY(folder_list(place, &names, err));
    for (int64_t i = 0; i < tnio_value_count(names); i++) {
        const char *name = tnio_value_text(tnio_value_at(names, i));
        int64_t count = tnio_value_count(entries);
        SCOPED_BUFFER(file);
        if (is_part_name(name) && count < int_member(mark, "parts")) {
            TRY(folder_read(place, name, INT64_MAX, &file, err));
            TRY(entry_add(entries, name, &file, err));
            tnio_value *entry = tnio_value_at(entries, count);
            TRY_MEMORY(buffer_append_text(&checksums, text_member(entry, "checksum")), err);
            TRY_AT(format->decode(buffer_text(&file), file.size, describe_rows, entry, err), err,
                   "%s/%s", place->path, name);
        }
    }
    if (!equal_ignoring_case(digest_of(buffer_text(&checksums), checksums.size).hex,
                             text_member(mark, "checksum"))) {
        return INVALID(err, "its parts are not those that the newest checkpoint saw");
    }
    return TNIO_OK;
}

static tnio_status replace_manifest(dataset *self, writer *author, const binding *config,
                                    tnio_value *entries, tnio_job *job, tnio_error **err) {
    SCOPED_FOLDER(unguarded);
    SCOPED(value, no_columns);
    /* A writer begins only where it knows the manifest, or there is none. */
    if (folder_has(&self->place, MANIFEST_FILE)) {
        TRY(folder_open(self->place.path, false, &unguarded, err));
        TRY(move_damaged(&unguarded, MANIFEST_FILE, err));
    }
    TRY(writer_begin(author, err));
    self->dialect = config->dialect;
    TRY(binding_new_record(config, DATASET, &self->manifest, err));
    tnio_value_new(&no_columns, err);
    TRY(tnio_value_set_list(no_columns, err));
    TRY(dataset_commit(self, (revision){.added = entries, .columns = no_columns}, err));
    return dataset_sweep(self, job, err);
}

/* Fails unless the stored list is right about the parts that the mark covers. */
static tnio_status check_list(tnio_job *job, const folder *place, const binding *config,
                              const tnio_value *mark, bool *is_read, tnio_error **err) {
    SCOPED_DATASET(stored);
    TRY(folder_open(place->path, false, &stored.place, err));
    TRY(dataset_read(&stored, job, config, err));
    TRY(dataset_check_mark(&stored, mark, err));
    *is_read = true;
    for (int64_t i = 0; i < int_member(mark, "parts"); i++) {
        TRY(dataset_verify_part(&stored, dataset_part(&stored, i), job, &(tally){0}, &(row_sink){0},
                                err));
    }
    return TNIO_OK;
}

/* Does nothing but for a run in tnio's own schemas, whose parts are right and whose list is not. */
static tnio_status relist(tnio_job *job, const char *path, tnio_error **err) {
    SCOPED_FOLDER(run);
    SCOPED_BINDING(config);
    SCOPED_CHECKPOINT(latest);
    SCOPED_DATASET(stored);
    SCOPED_WRITER(author);
    SCOPED(value, entries);
    SCOPED(job, quiet);
    SCOPED(error, no_checkpoint);
    SCOPED(error, fault);
    SCOPED(error, mismatch);
    bool is_read = false;
    TRY(tnio_job_new(tnio_job_context(job), NULL, 0, &quiet, err));
    TRY(folder_open(path, false, &run, err));
    if (!is_run(&run) || !folder_has(&run, TRAJECTORY_DIRECTORY)) {
        return TNIO_OK;
    }
    TRY(dataset_find(&stored, job, path, &config, err));
    if (!config.config || config.dialect->columns) {
        return TNIO_OK;
    }
    TRY(dataset_open_writer(&stored, NULL, job, &author, err));
    history_find_latest(quiet, &run, &config, NULL, &latest, &no_checkpoint);
    if (int_member(latest.mark, "parts") == 0 ||
        check_list(job, &stored.place, &config, latest.mark, &is_read, &fault) == TNIO_OK ||
        !is_damage(fault)) {
        return TNIO_OK;
    }
    tnio_value_new(&entries, err);
    TRY(tnio_value_set_list(entries, err));
    list_parts(tnio_job_context(job), &stored.place, latest.mark, entries, &mismatch);
    /* Then it is a part that is damaged. */
    if (is_read && is_damage(mismatch)) {
        return TNIO_OK;
    }
    TRY_AT(pass_error(err, &mismatch), err,
           "%s: its list of parts is damaged, and cannot be made again (a new run can take the "
           "state, which tnio_load gives)",
           stored.place.path);
    TRY(replace_manifest(&stored, &author, &config, entries, job, err));
    SCOPED_BUFFER(text);
    buffer_printf(&text,
                  "%s: its list of parts was damaged, and is made again up to the newest "
                  "checkpoint; resume the run to finish it",
                  stored.place.path);
    tnio_job_advise(job, buffer_text(&text));
    return TNIO_OK;
}

tnio_status tnio_run_set_aside(tnio_context *ctx, const char *path, const tnio_options *options,
                               tnio_value **out, tnio_error **err) {
    ENTER_OUT(err, out, ctx, path);
    SCOPED_DATASET(stored);
    SCOPED_WRITER(author);
    SCOPED(job, job);
    SCOPED(value, lost);
    TRY(tnio_job_new(ctx, options, 0, &job, err));
    TRY(relist(job, path, err));
    TRY(dataset_open_to_mend(&stored, job, path, &author, err));
    TRY(writer_explain(&author, dataset_set_aside(&stored, &author, job, &lost, err), err));
    *out = TAKE(lost);
    return TNIO_OK;
}
