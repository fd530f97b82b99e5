/* Has a format read the objects that the survey found, and notes what is left out. */
#include "plugins/formats/hdf5/common/survey.h"

__attribute__((format(printf, 3, 4))) static tnio_status skip(tnio_value *notes, tnio_error **err,
                                                              const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tnio_status status = h5_set_note(tnio_value_push(notes, err), format, arguments, err);
    va_end(arguments);
    return status;
}

static tnio_status skip_additions(tnio_value *notes, const h5_file *file, const h5_dialect *dialect,
                                  hid_t group, const char *path, tnio_error **err) {
    enum { MAX_NAMED = 3 };
    SCOPED_BUFFER(added);
    int64_t count = 0;
    for (int is_attribute = 0; is_attribute < 2; is_attribute++) {
        SCOPED_BUFFER(names);
        if (is_attribute) {
            SCOPED(error, failure);
            if (h5_list_attributes(file, group, &names, &failure) == TNIO_ERR_VERSION) {
                TRY(skip(notes, err, "what was added to %s: %s", path,
                         tnio_error_message(failure)));
            } else {
                TRY(pass_error(err, &failure));
            }
        } else {
            TRY(h5_list(file, group, &names, err));
        }
        FOR_EACH_NAME(name, &names) {
            SCOPED_BUFFER(key);
            TRY_MEMORY(buffer_printf(&key, "%s%.100s", is_attribute ? "@" : "", name), err);
            if (!dialect->owns(buffer_text(&key)) && count++ < MAX_NAMED) {
                buffer_printf(&added, "%s%s", added.size ? ", " : "", buffer_text(&key));
            }
        }
    }
    if (count > MAX_NAMED) {
        buffer_printf(&added, " and %" PRId64 " more", count - MAX_NAMED);
    }
    return count ? skip(notes, err, "what was added inside %s: %s", path, buffer_text(&added))
                 : TNIO_OK;
}

static tnio_status read_found(tnio_value *notes, h5_file *file, const h5_dialect *dialect,
                              const char *path, h5_object_fn read_object, void *user,
                              tnio_error **err) {
    SCOPED_ID(group);
    TRY(h5_open(file, h5_file_id(file), path, &group, err));
    TRY_AT(read_object(user, file, group, path, err), err, "%s", path);
    if (dialect->owns) {
        TRY_AT(skip_additions(notes, file, dialect, group, path, err), err, "%s", path);
    }
    return TNIO_OK;
}

static bool may_be_state(const h5_file *file, const h5_dialect *dialect, const char *path) {
    SCOPED_ID(group);
    SCOPED_BUFFER(class);
    SCOPED(error, ignored);
    if (dialect->class_attribute &&
        h5_open(file, h5_file_id(file), path, &group, &ignored) == TNIO_OK) {
        h5_attribute_text(file, group, dialect->class_attribute, &class, &ignored);
    }
    return !is_one_of(buffer_text(&class), NAMES("Array", "ITensor", "MPO"));
}

/* The object or branch that the caller takes, or NULL for the whole. */
static const char *wanted_part(const tnio_job *job) {
    const char *object = tnio_job_option(job, "object");
    const char *part = object ? object : tnio_job_option(job, "branch");
    return same_text(part, "/") ? NULL : part;
}

enum { MAX_NOTES = 5 };

static tnio_status note_skipped(const tnio_value *notes, tnio_job *job, tnio_error **err) {
    int64_t count = tnio_value_count(notes);
    for (int64_t i = 0; i < min_i64(count, MAX_NOTES); i++) {
        TRY(job_note(job, err, "skipped: %s", tnio_value_text(tnio_value_at(notes, i))));
    }
    return count > MAX_NOTES ? job_note(job, err, "skipped: %" PRId64 " more", count - MAX_NOTES)
                             : TNIO_OK;
}

static tnio_status fail_without_objects(const tnio_value *notes, tnio_status status,
                                        tnio_error **err) {
    SCOPED_BUFFER(reasons);
    for (int64_t i = 0; i < min_i64(tnio_value_count(notes), MAX_NOTES); i++) {
        buffer_printf(&reasons, "%s%s", i ? "; " : "", tnio_value_text(tnio_value_at(notes, i)));
    }
    return reasons.size
               ? FAIL(err, status, "%s", buffer_text(&reasons))
               : FAIL(err, TNIO_ERR_FORMAT,
                      "it is an HDF5 file, but no group is marked as an object of this format; "
                      "the format h5plain reads its datasets");
}

/* The other formats note a member that cannot be read when they read the results. */
static tnio_status judge_skipped(const tnio_job *job, const tnio_value *skipped, bool is_native,
                                 tnio_value *notes, tnio_error **err) {
    for (int64_t i = 0; i < tnio_value_count(skipped); i++) {
        tnio_status cause = (tnio_status)int_member(tnio_value_at(skipped, i), "cause");
        const char *text = text_member(tnio_value_at(skipped, i), "text");
        if (cause != TNIO_OK && !job_may_skip(job, cause)) {
            return FAIL(err, cause, "%s", text);
        }
        if (cause == TNIO_OK || is_native) {
            TRY(tnio_value_set_text(tnio_value_push(notes, err), text, err));
        }
    }
    return TNIO_OK;
}

tnio_status h5_read_objects(tnio_job *job, h5_file *file, const h5_dialect *dialect,
                            h5_object_fn read_object, void *user, tnio_error **err) {
    H5_SESSION();
    bool is_native = dialect == h5_dialects[0];
    h5_findings found;
    SCOPED(value, notes);
    TRY(h5_survey(job, &found, err));
    TRY(tnio_value_new(&notes, err));
    TRY(judge_skipped(job, found.skipped, is_native, notes, err));
    int64_t count = tnio_value_count(found.objects);
    SCOPED_ARRAY(const char *, paths);
    TRY_ALLOCATE(paths, count, err);
    for (int64_t i = 0; i < count; i++) {
        paths[i] = tnio_value_key(found.objects, i);
    }
    qsort(paths, (size_t)count, sizeof *paths, by_text);
    const char *wanted = wanted_part(job);
    /* A branch beside the objects is among the results. */
    bool has_content = !is_native && count > 0 && wanted;
    tnio_status refusal = TNIO_ERR_UNSUPPORTED;
    for (int64_t i = 0; i < count; i++) {
        const char *format = text_member(found.objects, paths[i]);
        SCOPED(error, failure);
        if (!same_text(format, dialect->format->id)) {
            TRY(skip(notes, err, "%s is in the format %s; choose it with --object", paths[i],
                     format));
            continue;
        }
        tnio_status status =
            read_found(notes, file, dialect, paths[i], read_object, user, &failure);
        if (status == TNIO_OK) {
            has_content = true;
            continue;
        }
        if (!job_may_skip(job, status) || (wanted && path_contains(paths[i], wanted))) {
            return pass_error(err, &failure);
        }
        refusal = status;
        if (status != TNIO_ERR_UNSUPPORTED && may_be_state(file, dialect, paths[i])) {
            h5_file_miss_object(file);
        }
        TRY(skip(notes, err, "%s", tnio_error_message(failure)));
    }
    TRY(h5_file_check(file, err));
    return has_content || (count == 0 && !is_native && h5_find_writer(file) == dialect)
               ? note_skipped(notes, job, err)
               : fail_without_objects(notes, refusal, err);
}
