/* Moving parts out of a trajectory. None is ever deleted. */
#include "modules/run/dataset.h"

enum { MOST_NAMESAKES = 1000 };

bool is_part_name(const char *name) {
    size_t start = strlen(PART_PREFIX);
    return strncmp(name, PART_PREFIX, start) == 0 &&
           same_text(name + start + strspn(name + start, "0123456789"), PART_SUFFIX);
}

tnio_status check_has_no_rows(const folder *place, tnio_error **err) {
    SCOPED(value, names);
    TRY(folder_list(place, &names, err));
    for (int64_t i = 0; i < tnio_value_count(names); i++) {
        const char *name = tnio_value_text(tnio_value_at(names, i));
        if (is_part_name(name) || is_page_name(name) || same_text(name, MARKER_FILE)) {
            return FAIL(err, TNIO_ERR_CORRUPT, "%s: it has %s, but no " MANIFEST_FILE, place->path,
                        name);
        }
    }
    return TNIO_OK;
}

/* A map from the name of each part and page to whether it is lost. */
static tnio_status index_files(const dataset *self, tnio_value **out, tnio_error **err) {
    TRY(tnio_value_new(out, err));
    for (int64_t i = 0; i < dataset_count(self); i++) {
        const tnio_value *entry = dataset_part(self, i);
        TRY(put_bool(*out, text_member(entry, "path"), is_lost(entry), err));
    }
    for (int64_t i = 0; dataset_page_file(self, i); i++) {
        TRY(put_bool(*out, text_member(dataset_page_file(self, i), "path"), false, err));
    }
    return TNIO_OK;
}

tnio_status dataset_find_unlisted(const dataset *self, tnio_value **out, tnio_error **err) {
    SCOPED(value, names);
    SCOPED(value, listed);
    TRY(folder_list(&self->place, &names, err));
    tnio_value_new(out, err);
    TRY(index_files(self, &listed, err));
    for (int64_t i = 0; i < tnio_value_count(names); i++) {
        const char *name = tnio_value_text(tnio_value_at(names, i));
        const char *suffix = strrchr(name, '.');
        if (name[0] != '.' && suffix && same_text(suffix, PART_SUFFIX) &&
            (!tnio_value_get(listed, name) || int_member(listed, name))) {
            TRY(tnio_value_set_text(tnio_value_push(*out, err), name, err));
        }
    }
    return TNIO_OK;
}

/* Its new name has its checksum, so equal parts are kept only once. */
static tnio_status supersede(const folder *place, const char *name, tnio_job *job,
                             tnio_error **err) {
    SCOPED_FOLDER(aside);
    SCOPED_BUFFER(content);
    SCOPED_BUFFER(new_name);
    TRY(folder_read(place, name, INT64_MAX, &content, err));
    buffer_printf(&new_name, "%.*s-%.16s" PART_SUFFIX, (int)strcspn(name, "."), name,
                  digest_of(buffer_text(&content), content.size).hex);
    TRY_MEMORY(!new_name.failed, err);
    TRY(folder_enter(place, SUPERSEDED_DIRECTORY, true, &aside, err));
    TRY(folder_move(place, name, &aside, new_name.data, err));
    if (job) {
        SCOPED_BUFFER(text);
        buffer_printf(&text, "%s/%s: it is not in the manifest, and is now in %s/", place->path,
                      name, SUPERSEDED_DIRECTORY);
        tnio_job_advise(job, buffer_text(&text));
    }
    return TNIO_OK;
}

/* It may be unreadable, so a number tells it from an earlier one of its name. */
tnio_status move_damaged(const folder *place, const char *name, tnio_error **err) {
    SCOPED_FOLDER(aside);
    TRY(folder_enter(place, DAMAGED_DIRECTORY, true, &aside, err));
    for (int number = 1; number <= MOST_NAMESAKES; number++) {
        SCOPED_BUFFER(new_name);
        TRY_MEMORY(buffer_printf(&new_name, "%d-%s", number, name), err);
        if (!folder_has(&aside, new_name.data)) {
            return folder_move(place, name, &aside, new_name.data, err);
        }
    }
    return FAIL(err, TNIO_ERR_IO, "%s: no name for %s is free", aside.path, name);
}

tnio_status dataset_sweep(const dataset *self, tnio_job *job, tnio_error **err) {
    SCOPED(value, names);
    SCOPED(value, listed);
    TRY(folder_list(&self->place, &names, err));
    TRY(index_files(self, &listed, err));
    for (int64_t i = 0; i < tnio_value_count(names); i++) {
        const char *name = tnio_value_text(tnio_value_at(names, i));
        const tnio_value *lost = tnio_value_get(listed, name);
        if (tnio_value_int(lost)) {
            TRY(move_damaged(&self->place, name, err));
        } else if (!lost && is_part_name(name)) {
            TRY(supersede(&self->place, name, job, err));
        } else if (!lost && is_page_name(name) && !dataset_is_fixed(self)) {
            TRY(folder_remove(&self->place, name, err));
        }
    }
    return TNIO_OK;
}

void suggest_setting_aside(const dataset *self, tnio_error **err) {
    if (is_damage(*err) && !dataset_is_fixed(self)) {
        fail_at(err,
                "%s: a part is damaged (restore it, or give up its rows with `tnio run "
                "set-aside` or the call set_aside)",
                self->place.path);
    }
}

/* Adds a part's entry to `entries`, as lost if it is damaged now. */
static tnio_status judge_part(const dataset *self, const tnio_value *entry, bool decodes,
                              tnio_job *job, tnio_value *entries, tnio_error **err) {
    SCOPED(error, fault);
    dataset_verify_part(self, entry, job, &(tally){0}, decodes ? &(row_sink){0} : NULL, &fault);
    if (fault && !is_damage(fault)) {
        return pass_error(err, &fault);
    }
    if (fault && dataset_is_fixed(self)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "%s, and a manifest of %s cannot record a lost part",
                    tnio_error_message(fault), self->dialect->name);
    }
    tnio_value *judged = tnio_value_push(entries, err);
    TRY(tnio_value_set_copy(judged, entry, err));
    tnio_value_remove(judged, "lost");
    return fault ? put_bool(judged, "lost", true, err) : TNIO_OK;
}

tnio_status dataset_set_aside(dataset *self, writer *author, tnio_job *job, tnio_value **out,
                              tnio_error **err) {
    const tnio_table_format *format = NULL;
    SCOPED(error, no_plugin);
    SCOPED(value, entries);
    SCOPED(value, strays);
    SCOPED(value, report);
    bool decodes = find_part_format(self->rules.ctx, &format, &no_plugin) == TNIO_OK;
    bool has_changed = false;
    TRY(tnio_value_new(&entries, err));
    for (int64_t i = 0; i < dataset_count(self); i++) {
        TRY(judge_part(self, dataset_part(self, i), decodes, job, entries, err));
        has_changed |= is_lost(dataset_part(self, i)) != is_lost(tnio_value_at(entries, i));
    }
    TRY(dataset_find_unlisted(self, &strays, err));
    /* The record comes first, so that a kill leaves no part missing without it. */
    if (has_changed || tnio_value_count(strays) > 0) {
        TRY(writer_begin(author, err));
        revision next = {.added = entries, .is_complete = dataset_is_finished(self)};
        TRY(dataset_commit(self, next, err));
        TRY(dataset_sweep(self, job, err));
    }
    TRY(tnio_value_new(&report, err));
    TRY(dataset_report_lost(self, NULL, report, err));
    TRY(tnio_value_new(out, err));
    return tnio_value_set_copy(*out, tnio_value_get(report, "lost"), err);
}
