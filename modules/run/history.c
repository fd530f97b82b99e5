#include "modules/run/history.h"

#include <unistd.h>

#define STEP_PREFIX "step-"
/* How often a reader starts again because the writer deleted what it was reading. */
enum { MAX_RESCANS = 100 };

step_name name_of_step(uint64_t step) {
    step_name name;
    (void)snprintf(name.text, sizeof name.text, STEP_PREFIX "%012" PRIu64, step);
    return name;
}

bool is_run(const folder *place) {
    return !folder_has(place, ENVELOPE_FILE) && folder_has(place, CHECKPOINTS_DIRECTORY) &&
           (folder_has(place, CONFIG_FILE) || !folder_has(place, MANIFEST_FILE));
}

static bool parse_step(const char *name, uint64_t *step) {
    *step = strtoull(name + strcspn(name, "0123456789"), NULL, 10);
    return same_text(name, name_of_step(*step).text);
}

tnio_status check_may_be_run(const folder *place, tnio_error **err) {
    if (folder_has(place, ENVELOPE_FILE)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "%s: it is a checkpoint, not a run", place->path);
    }
    /* A writer that starts right now makes the checkpoints' directory before these files. Looking
     * for them first keeps that start from seeming like a lost directory. */
    bool has_started =
        folder_has(place, CONFIG_FILE) &&
        (folder_has(place, LOCK_FILE) || folder_has(place, TRAJECTORY_DIRECTORY "/" MANIFEST_FILE));
    if (is_run(place)) {
        return TNIO_OK;
    }
    if (folder_has(place, MANIFEST_FILE)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "%s: it has a " MANIFEST_FILE ", so it is a trajectory or a bound directory, "
                    "not a run",
                    place->path);
    }
    if (has_started) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "%s: its directory " CHECKPOINTS_DIRECTORY " is gone; restore it, or make an "
                    "empty one to start again",
                    place->path);
    }
    SCOPED(value, names);
    TRY(folder_list(place, &names, err));
    for (int64_t i = 0; i < tnio_value_count(names); i++) {
        if (parse_step(tnio_value_text(tnio_value_at(names, i)), &(uint64_t){0})) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED,
                        "%s: it holds checkpoints; a run is the directory above them", place->path);
        }
    }
    return TNIO_OK;
}

tnio_status bind_to_run(binding *config, tnio_context *ctx, const folder *run, tnio_error **err) {
    if (!folder_has(run, CONFIG_FILE)) {
        return TNIO_OK;
    }
    SCOPED_BINDING(stored);
    TRY(binding_read(config->config ? &stored : config, ctx, run, err));
    return stored.config ? binding_check(config, stored.checksum.hex, ctx, run, err) : TNIO_OK;
}

static int by_step(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a;
    uint64_t second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

tnio_status history_read(history *self, const folder *run, tnio_error **err) {
    SCOPED(value, names);
    TRY(folder_enter(run, CHECKPOINTS_DIRECTORY, false, &self->place, err));
    TRY(folder_list(&self->place, &names, err));
    TRY_ALLOCATE(self->steps, tnio_value_count(names), err);
    for (int64_t i = 0; i < tnio_value_count(names); i++) {
        uint64_t step = 0;
        if (parse_step(tnio_value_text(tnio_value_at(names, i)), &step)) {
            self->steps[self->count++] = step;
        }
    }
    qsort(self->steps, (size_t)self->count, sizeof *self->steps, by_step);
    return TNIO_OK;
}

void history_clear(history *self) {
    folder_close(&self->place);
    free(TAKE(self->steps));
    self->count = 0;
}

tnio_status history_verify_step(const history *self, uint64_t step, tnio_job *job,
                                const binding *config, const tnio_options *loading, checkpoint *out,
                                tnio_error **err) {
    SCOPED_ARRAY(char, path);
    TRY(join_path(self->place.path, name_of_step(step).text, &path, err));
    const binding any = {0};
    if (loading) {
        TRY(checkpoint_load(out, job, path, &any, loading, err));
    } else {
        TRY(checkpoint_verify(out, job, path, &any, err));
    }
    TRY(checkpoint_check_run(out, job, config, err));
    return uint_member(out->progress, "step") == step
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT, "%s: it holds step %" PRIu64 ", so it was renamed",
                      path, uint_member(out->progress, "step"));
}

static bool has_vanished(const history *self, uint64_t step) {
    return !folder_has(&self->place, name_of_step(step).text);
}

bool history_holds(const history *self, uint64_t step, const char *file) {
    char path[80];
    struct stat status;
    (void)snprintf(path, sizeof path, "%s/%s", name_of_step(step).text, file);
    return fstatat(self->place.fd, path, &status, 0) == 0;
}

/* One that cannot be read may be. */
static bool is_any_finite(const history *all, uint64_t before, tnio_job *job, const binding *config,
                          const tnio_options *loading) {
    bool is_found = false;
    for (int64_t i = 0; !is_found && all->steps[i] < before; i++) {
        SCOPED_CHECKPOINT(older);
        SCOPED(error, fault);
        is_found = history_verify_step(all, all->steps[i], job, config, loading, &older, &fault) !=
                       TNIO_OK ||
                   checkpoint_judge(&older, job, loading, &fault) == TNIO_OK;
    }
    return is_found;
}

static tnio_status check_good(const history *all, uint64_t step, tnio_job *job,
                              const binding *config, const tnio_options *loading, checkpoint *out,
                              tnio_error **err) {
    /* Its checksums cannot make such a checkpoint a good one, so its state is not read. */
    if (history_holds(all, step, NOT_FINITE_FILE)) {
        TRY(folder_enter(&all->place, name_of_step(step).text, false, &out->place, err));
        TRY(record_read(tnio_job_context(job), &out->place, NOT_FINITE_FILE, NOT_FINITE,
                        &out->not_finite, err));
        return fail_not_finite(out->place.path, tnio_value_get(out->not_finite, "objects"),
                               text_member(out->not_finite, "part"), err);
    }
    TRY(history_verify_step(all, step, job, config, loading, out, err));
    SCOPED(error, fault);
    if (!loading || checkpoint_judge(out, job, loading, &fault) == TNIO_OK) {
        return TNIO_OK;
    }
    /* Release 0.1 left no verdict, and resumed from any state. If none before it is finite, that
     * may be normal in this run. */
    return is_damage(fault) && !is_any_finite(all, step, job, config, loading)
               ? tnio_job_note(job, tnio_error_message(fault), err)
               : pass_error(err, &fault);
}

static tnio_status scan_for_latest(tnio_job *job, const folder *run, const binding *config,
                                   const tnio_options *loading, checkpoint *out, bool *again,
                                   tnio_error **err) {
    SCOPED_HISTORY(all);
    SCOPED(error, newest_fault);
    TRY(history_read(&all, run, err));
    for (int64_t i = all.count - 1; i >= 0; i--) {
        SCOPED(error, fault);
        if (check_good(&all, all.steps[i], job, config, loading, out, &fault) == TNIO_OK) {
            return TNIO_OK;
        }
        checkpoint_clear(out);
        if (!is_damage(fault)) {
            return pass_error(err, &fault);
        }
        if (has_vanished(&all, all.steps[i])) {
            *again = true;
            return TNIO_OK;
        }
        TRY(job_note(job, err, "passed over step %" PRIu64 ": %s", all.steps[i],
                     tnio_error_message(fault)));
        newest_fault = newest_fault ? newest_fault : TAKE(fault);
    }
    return newest_fault ? FAIL(err, TNIO_ERR_CORRUPT,
                               "%s: no checkpoint verifies; the newest: %s; to start again, empty "
                               "its directory " CHECKPOINTS_DIRECTORY,
                               run->path, tnio_error_message(newest_fault))
                        : TNIO_OK;
}

tnio_status history_find_latest(tnio_job *job, const folder *run, const binding *config,
                                const tnio_options *loading, checkpoint *out, tnio_error **err) {
    for (int scans = 0; scans < MAX_RESCANS; scans++) {
        bool again = false;
        TRY(scan_for_latest(job, run, config, loading, out, &again, err));
        if (!again) {
            return TNIO_OK;
        }
    }
    return FAIL(err, TNIO_ERR_BUSY, "%s: its checkpoints are replaced faster than they can be read",
                run->path);
}

static tnio_status describe(const checkpoint *self, uint64_t step, tnio_value *entry,
                            tnio_error **err) {
    SCOPED_BUFFER(printable);
    const char *path = self->place.path;
    if (path && !utf8_is_valid(path)) {
        buffer_append_printable(&printable, path);
        TRY_MEMORY(!printable.failed, err);
        path = buffer_text(&printable);
    }
    put_text(entry, "path", path, err);
    put_uint(entry, "step", step, err);
    return put_int(entry, "bytes", self->verified.bytes, err);
}

tnio_status history_verify(tnio_job *job, const folder *run, const binding *config,
                           tnio_value *list, checkpoint *newest, tally *count, tnio_error **fault,
                           tnio_error **err) {
    SCOPED_HISTORY(all);
    TRY(history_read(&all, run, err));
    TRY(tnio_value_set_list(list, err));
    for (int64_t i = 0; i < all.count; i++) {
        SCOPED_CHECKPOINT(one);
        SCOPED(error, problem);
        tnio_status status =
            history_verify_step(&all, all.steps[i], job, config, NULL, &one, &problem);
        if (status == TNIO_ERR_CANCELLED || status == TNIO_ERR_MEMORY) {
            return pass_error(err, &problem);
        }
        if (problem && has_vanished(&all, all.steps[i])) {
            continue;
        }
        tnio_value *entry = tnio_value_push(list, err);
        describe(&one, all.steps[i], entry, err);
        TRY(put_text(entry, "error", problem ? tnio_error_message(problem) : NULL, err));
        count->files += one.verified.files;
        count->bytes += one.verified.bytes;
        if (problem) {
            *fault = *fault ? *fault : TAKE(problem);
        } else if (one.not_finite) {
            SCOPED_BUFFER(text);
            describe_spoiled(tnio_value_get(one.not_finite, "objects"),
                             text_member(one.not_finite, "part"), &text);
            TRY_MEMORY(!text.failed, err);
            TRY(put_text(entry, "not_finite", text.data, err));
        } else {
            checkpoint_clear(newest);
            *newest = one;
            one = NO_CHECKPOINT;
        }
    }
    return TNIO_OK;
}

tnio_status bind_reader_to_run(binding *config, tnio_job *job, const folder *run,
                               tnio_error **err) {
    SCOPED(error, fault);
    bind_to_run(config, tnio_job_context(job), run, &fault);
    return note_damage(job, &fault, err);
}

static tnio_status open_run(tnio_job *job, const char *path, folder *run, binding *bound,
                            tnio_error **err) {
    TRY(folder_open(path, false, run, err));
    TRY(check_may_be_run(run, err));
    if (!is_run(run)) {
        return FAIL(err, TNIO_ERR_NOT_FOUND, "%s: no run has started there", path);
    }
    return bind_reader_to_run(bound, job, run, err);
}

tnio_status tnio_run_list(tnio_context *ctx, const char *path, const tnio_options *options,
                          tnio_value **out, tnio_error **err) {
    ENTER_OUT(err, out, ctx, path);
    SCOPED_FOLDER(run);
    SCOPED_BINDING(bound);
    SCOPED_CHECKPOINT(newest);
    SCOPED(job, job);
    SCOPED(value, list);
    SCOPED(error, fault);
    tnio_value_new(&list, err);
    TRY(tnio_job_new(ctx, options, 0, &job, err));
    TRY(open_run(job, path, &run, &bound, err));
    TRY(history_verify(job, &run, &bound, list, &newest, &(tally){0}, &fault, err));
    *out = TAKE(list);
    return TNIO_OK;
}

tnio_status history_admit(tnio_job *job, const folder *run, const binding *first,
                          const checkpoint *latest, const binding *given, tnio_error **err) {
    SCOPED_BUFFER(unmet);
    SCOPED_BUFFER(text);
    if (latest->envelope) {
        TRY(checkpoint_admit(latest, job, given, &unmet, err));
    } else {
        TRY(binding_admit(given, first->config ? first : given, job, run, &unmet, err));
    }
    /* A script may name a key that only some of its jobs have, and a typo allows nothing. */
    if (unmet.size > 0) {
        buffer_printf(&text, "%s: may_change names %s, which the configuration does not have",
                      run->path, buffer_text(&unmet));
        tnio_job_advise(job, buffer_text(&text));
    }
    return TNIO_OK;
}

static tnio_status require_latest(tnio_job *job, const folder *run, const binding *first,
                                  const binding *given, const tnio_options *loading,
                                  checkpoint *out, tnio_error **err) {
    TRY(history_find_latest(job, run, first, loading, out, err));
    TRY(history_admit(job, run, first, out, given, err));
    return out->envelope ? TNIO_OK
                         : FAIL(err, TNIO_ERR_NOT_FOUND, "%s: it has no checkpoint yet", run->path);
}

tnio_status tnio_run_latest(tnio_context *ctx, const char *path, const tnio_value *config,
                            const tnio_options *options, tnio_value **out, tnio_error **err) {
    ENTER_OUT(err, out, ctx, path);
    SCOPED_FOLDER(run);
    SCOPED_BINDING(bound);
    SCOPED_BINDING(given);
    SCOPED_CHECKPOINT(latest);
    SCOPED(job, job);
    SCOPED(value, entry);
    TRY(tnio_job_new(ctx, options, 0, &job, err));
    TRY(binding_init(&given, config, err));
    TRY(open_run(job, path, &run, &bound, err));
    TRY(require_latest(job, &run, &bound, &given, NULL, &latest, err));
    tnio_value_new(&entry, err);
    TRY(describe(&latest, uint_member(latest.progress, "step"), entry, err));
    *out = TAKE(entry);
    return TNIO_OK;
}

static tnio_status take_latest(tnio_job *job, const folder *run, const binding *config,
                               const tnio_options *options, bool will_load, tnio_value **progress,
                               tnio_document **state, tnio_error **err) {
    SCOPED_BINDING(first);
    TRY(bind_reader_to_run(&first, job, run, err));
    for (int scans = 1;; scans++) {
        SCOPED_CHECKPOINT(latest);
        SCOPED(error, fault);
        TRY(require_latest(job, run, &first, config, will_load ? options : NULL, &latest, err));
        tnio_status status = checkpoint_take(&latest, job, options, progress, state, &fault);
        /* The writer may have deleted it since it was verified. */
        if (status == TNIO_OK || status == TNIO_ERR_CANCELLED || scans == MAX_RESCANS ||
            access(latest.place.path, F_OK) == 0) {
            return pass_error(err, &fault);
        }
    }
}

tnio_status tnio_checkpoint_open(tnio_context *ctx, const char *path, const tnio_value *config,
                                 const tnio_options *options, tnio_value **progress,
                                 tnio_document **state, tnio_error **err) {
    GIVE(progress, NULL);
    ENTER_OUT(err, state, ctx, path);
    SCOPED_FOLDER(place);
    SCOPED_BINDING(bound);
    SCOPED_CHECKPOINT(found);
    SCOPED(job, job);
    TRY(tnio_job_new(ctx, options, 0, &job, err));
    TRY(binding_init(&bound, config, err));
    TRY(folder_open(path, false, &place, err));
    if (is_run(&place)) {
        return take_latest(job, &place, &bound, options, false, progress, state, err);
    }
    TRY(checkpoint_verify(&found, job, path, &bound, err));
    return checkpoint_take(&found, job, options, progress, state, err);
}

tnio_status tnio_checkpoint_open_from(tnio_context *ctx, tnio_input *directory, int32_t will_load,
                                      const tnio_options *options, tnio_document **state,
                                      tnio_error **err) {
    ENTER_OUT(err, state, ctx, directory);
    const char *path = NULL;
    SCOPED_FOLDER(place);
    SCOPED_BINDING(bound);
    SCOPED_CHECKPOINT(found);
    SCOPED(options, given);
    SCOPED(job, job);
    tnio_input_path(directory, &path, err);
    tnio_options_copy(options, &given, err);
    TRY(tnio_job_new(ctx, given, 0, &job, err));
    TRY(folder_open(path, false, &place, err));
    if (is_run(&place)) {
        return take_latest(job, &place, &bound, given, will_load, NULL, state, err);
    }
    if (will_load) {
        TRY(checkpoint_load(&found, job, path, &bound, given, err));
    } else {
        TRY(checkpoint_inspect(&found, job, path, &bound, err));
    }
    if (found.watcher && !found.state) {
        TRY(sentry_watch(found.watcher, directory, err));
    }
    return checkpoint_take(&found, job, given, NULL, state, err);
}
