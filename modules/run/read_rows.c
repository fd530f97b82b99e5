/* Reading a trajectory, which its job may be writing. */
#include "modules/run/dataset.h"
#include "modules/run/history.h"

enum { MOST_ATTEMPTS = 3 };

static tnio_status decode_rows(const dataset *stored, tnio_job *job, tnio_value *result,
                               tnio_error **err) {
    put_int(result, "rows", 0, err);
    tnio_value *lists = tnio_value_put(result, "columns", err);
    TRY(tnio_value_set_map(lists, err));
    row_sink sink = {.lists = lists, .types = tnio_value_get(result, "types")};
    for (int64_t i = 0; i < tnio_value_count(sink.types); i++) {
        put_list(lists, tnio_value_key(sink.types, i), err);
    }
    TRY(tnio_error_status(*err));
    TRY(dataset_verify(stored, job, &(tally){0}, &sink, err));
    return put_int(result, "rows", sink.num_rows, err);
}

static tnio_status describe_file(const dataset *stored, const tnio_value *entry,
                                 const tnio_value *types, tnio_value *out, tnio_error **err) {
    SCOPED(value, own);
    TRY(dataset_part_columns(stored, entry, &own, err));
    put_text(out, "path", text_member(entry, "path"), err);
    put_int(out, "bytes", int_member(entry, "bytes"), err);
    if (tnio_value_get(entry, "rows")) {
        put_int(out, "rows", int_member(entry, "rows"), err);
    }
    return tnio_value_equal(own, types) ? tnio_error_status(*err)
                                        : put_copy(out, "types", own, err);
}

static tnio_status gather_files(const dataset *stored, tnio_job *job, tnio_value *result,
                                buffer *bytes, tnio_error **err) {
    put_copy(result, "metadata", stored->metadata, err);
    put_bool(result, "holds_missing", dataset_holds_missing(stored), err);
    tnio_value *parts = put_list(result, "parts", err);
    TRY(tnio_error_status(*err));
    buffer_truncate(bytes, 0);
    for (int64_t i = 0; i < dataset_count(stored); i++) {
        const tnio_value *entry = dataset_part(stored, i);
        if (!is_lost(entry)) {
            TRY(entry_read(job, &stored->place, entry, bytes, &(tally){0}, err));
            TRY(describe_file(stored, entry, tnio_value_get(result, "types"),
                              tnio_value_push(parts, err), err));
        }
    }
    return TNIO_OK;
}

/* Whether it is a run that has never had a trajectory, unlike one that has lost it. */
static tnio_status is_before_rows(const char *path, bool *out, tnio_error **err) {
    SCOPED_FOLDER(run);
    SCOPED_FOLDER(begun);
    SCOPED_HISTORY(all);
    TRY(folder_open(path, false, &run, err));
    *out = is_run(&run) && !folder_has(&run, TRAJECTORY_DIRECTORY "/" MANIFEST_FILE);
    if (*out) {
        TRY(history_read(&all, &run, err));
    }
    for (int64_t i = 0; *out && i < all.count; i++) {
        *out = !history_holds(&all, all.steps[i], MARK_FILE);
    }
    if (*out && folder_has(&run, TRAJECTORY_DIRECTORY)) {
        SCOPED(error, has_rows);
        TRY(folder_enter(&run, TRAJECTORY_DIRECTORY, false, &begun, err));
        *out = check_has_no_rows(&begun, &has_rows) == TNIO_OK;
    }
    return TNIO_OK;
}

static tnio_status describe_no_rows(tnio_context *ctx, bool as_files, tnio_value **out,
                                    tnio_error **err) {
#define NO_ROWS "{\"complete\": false, \"types\": {}, \"lost\": [], "
    const char *text = as_files ? NO_ROWS
                           "\"metadata\": {}, \"holds_missing\": true, \"parts\": []}"
                                : NO_ROWS "\"rows\": 0, \"columns\": {}}";
    return tnio_value_parse(ctx, text, (int64_t)strlen(text), TNIO_JSON, out, err);
}

/* With `bytes` it gathers the parts' files there, and without it decodes them. */
static tnio_status read_once(dataset *stored, tnio_job *job, const char *path, buffer *bytes,
                             tnio_value **out, tnio_error **err) {
    SCOPED_BINDING(config);
    SCOPED(value, types);
    SCOPED(value, result);
    bool is_complete = false;
    TRY(dataset_find(stored, job, path, &config, err));
    TRY(dataset_read(stored, job, &config, err));
    TRY(dataset_find_marker(stored, &is_complete, err));
    TRY(dataset_columns(stored, dataset_count(stored), &types, err));
    tnio_value_new(&result, err);
    put_bool(result, "complete", is_complete, err);
    TRY(put_copy(result, "types", types, err));
    if (bytes ? gather_files(stored, job, result, bytes, err)
              : decode_rows(stored, job, result, err)) {
        suggest_setting_aside(stored, err);
        return tnio_error_status(*err);
    }
    TRY(dataset_report_lost(stored, job, result, err));
    *out = TAKE(result);
    return TNIO_OK;
}

/* A job that resumes takes parts and pages away, which looks like damage to one who has read the
 * manifest before. */
static tnio_status read_trajectory(tnio_context *ctx, const char *path, const tnio_options *options,
                                   buffer *bytes, tnio_value **out, tnio_error **err) {
    SCOPED(job, job);
    bool is_empty = false;
    TRY(tnio_job_new(ctx, options, 0, &job, err));
    TRY(is_before_rows(path, &is_empty, err));
    if (is_empty) {
        return describe_no_rows(ctx, bytes != NULL, out, err);
    }
    for (int attempt = 1;; attempt++) {
        SCOPED_DATASET(stored);
        SCOPED(error, fault);
        SCOPED(error, unreadable);
        bool is_current = true;
        read_once(&stored, job, path, bytes, out, &fault);
        if (is_damage(fault) && stored.rules.ctx && attempt < MOST_ATTEMPTS) {
            dataset_is_current(&stored, &is_current, &unreadable);
        }
        if (is_current) {
            return pass_error(err, &fault);
        }
    }
}

tnio_status tnio_trajectory_read(tnio_context *ctx, const char *path, const tnio_options *options,
                                 tnio_value **out, tnio_error **err) {
    ENTER_OUT(err, out, ctx, path);
    return read_trajectory(ctx, path, options, NULL, out, err);
}

tnio_status tnio_trajectory_read_parts(tnio_context *ctx, const char *path,
                                       const tnio_options *options, void **bytes, tnio_value **out,
                                       tnio_error **err) {
    GIVE(bytes, NULL);
    ENTER_OUT(err, out, ctx, path, bytes);
    SCOPED_BUFFER(files);
    SCOPED(value, result);
    TRY(read_trajectory(ctx, path, options, &files, &result, err));
    *bytes = buffer_take(&files);
    TRY_MEMORY(*bytes, err);
    *out = TAKE(result);
    return TNIO_OK;
}
