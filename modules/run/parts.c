/* Adding parts to a trajectory, and finishing it. */
#include "modules/run/dataset.h"

/* Files that are in the way of new parts are passed over, up to this many in a row. */
enum { MOST_IN_THE_WAY = 10000 };

typedef struct part_name {
    char text[48];
} part_name;

static part_name name_of_part(int64_t number) {
    part_name name;
    (void)snprintf(name.text, sizeof name.text, PART_PREFIX "%06" PRId64 PART_SUFFIX, number);
    return name;
}

/* Above the last part's, whose file may be gone. */
static int64_t first_new_number(const dataset *self) {
    int64_t count = dataset_count(self);
    const char *last = count ? text_member(dataset_part(self, count - 1), "path") : "";
    int64_t number = is_part_name(last) ? strtoll(last + strlen(PART_PREFIX), NULL, 10) : -1;
    return number < INT64_MAX / 2 ? max_i64(count, number + 1) : count;
}

static tnio_status choose_number(const dataset *self, sealed_part *part, int64_t least,
                                 tnio_error **err) {
    for (int64_t number = least; part->number < 0; number++) {
        if (number > least + MOST_IN_THE_WAY) {
            return FAIL(err, TNIO_ERR_IO, "%s: no name for a new part is free", self->place.path);
        }
        part->number = folder_has(&self->place, name_of_part(number).text) ? -1 : number;
    }
    return TNIO_OK;
}

/* An entry names its columns only if they are not the manifest's, `usual`. */
static tnio_status describe_part(const sealed_part *part, const tnio_value *usual,
                                 tnio_value *entry, tnio_error **err) {
    TRY(put_int(entry, "rows", part->num_rows, err));
    TRY(columns_to_list(part->columns, tnio_value_put(entry, "columns", err), err));
    if (tnio_value_equal(tnio_value_get(entry, "columns"), usual)) {
        tnio_value_remove(entry, "columns");
    }
    return TNIO_OK;
}

static tnio_status list_first_columns(const tnio_value *declared, const sealed_part *first,
                                      tnio_value **out, tnio_error **err) {
    SCOPED(value, columns);
    tnio_value_new(out, err);
    tnio_value_new(&columns, err);
    TRY(tnio_value_set_copy(columns, declared, err));
    TRY(columns_merge(columns, first->columns, err));
    return columns_to_list(columns, *out, err);
}

tnio_status dataset_add_parts(dataset *self, const tnio_value *declared, sealed_part *parts,
                              int64_t count, tnio_error **err) {
    SCOPED(value, entries);
    SCOPED(value, first_columns);
    TRY(tnio_value_new(&entries, err));
    if (dataset_count(self) == 0) {
        TRY(list_first_columns(declared, &parts[0], &first_columns, err));
    }
    revision next = {.num_kept = dataset_count(self),
                     .added = entries,
                     .columns =
                         first_columns ? first_columns : tnio_value_get(self->manifest, "columns")};
    for (int64_t i = 0; i < count; i++) {
        TRY(choose_number(self, &parts[i], i ? parts[i - 1].number + 1 : first_new_number(self),
                          err));
        part_name name = name_of_part(parts[i].number);
        TRY(entry_add(entries, name.text, &parts[i].file, err));
        if (!dataset_is_fixed(self)) {
            TRY(describe_part(&parts[i], next.columns, tnio_value_at(entries, i), err));
        }
        TRY(folder_write(&self->place, name.text, &parts[i].file, err));
    }
    return dataset_commit(self, next, err);
}

tnio_status dataset_finish(dataset *self, writer *author, tnio_job *job, tnio_error **err) {
    SCOPED(error, wrong_marker);
    bool has_marker = false;
    if (dataset_verify(self, job, &(tally){0}, &(row_sink){0}, err) != TNIO_OK) {
        suggest_setting_aside(self, err);
        return tnio_error_status(*err);
    }
    if (dataset_find_marker(self, &has_marker, &wrong_marker) == TNIO_OK && has_marker) {
        return TNIO_OK;
    }
    if (wrong_marker && !is_damage(wrong_marker)) {
        return pass_error(err, &wrong_marker);
    }
    TRY(writer_begin(author, err));
    TRY(dataset_sweep(self, NULL, err));
    if (!dataset_is_finished(self)) {
        revision next = {.num_kept = dataset_count(self), .is_complete = true};
        TRY(dataset_commit(self, next, err));
    }
    return dataset_publish_marker(self, err);
}

tnio_status tnio_trajectory_recover(tnio_context *ctx, const char *path,
                                    const tnio_options *options, tnio_error **err) {
    ENTER(err, ctx, path);
    SCOPED_DATASET(stored);
    SCOPED_WRITER(author);
    SCOPED(job, job);
    TRY(tnio_job_new(ctx, options, 0, &job, err));
    TRY(dataset_open_to_mend(&stored, job, path, &author, err));
    if (!dataset_is_finished(&stored)) {
        return FAIL(err, TNIO_ERR_TRUNCATED,
                    "%s: its writer never finished it, so rows may be missing: resume the run",
                    stored.place.path);
    }
    return dataset_finish(&stored, &author, job, err);
}
