/* Checking whatever a directory holds, without writing. */
#include <unistd.h>

#include "modules/run/dataset.h"
#include "modules/run/history.h"

typedef struct audit {
    tnio_job *job;
    tnio_context *ctx;
    binding config;
    tally verified;
    tnio_value *report;
} audit;

static void audit_clear(audit *self) {
    tnio_job_free(self->job);
    binding_clear(&self->config);
    tnio_value_free(self->report);
}

static tnio_status identify(audit *self, const char *kind, const char *checksum, tnio_error **err) {
    put_text(self->report, "kind", kind, err);
    return put_text(self->report, "config_checksum", checksum, err);
}

static tnio_status note_unchecked(audit *self, const folder *place, const tnio_value *unbound,
                                  tnio_error **err) {
    int64_t count = tnio_value_count(unbound);
    return count ? job_note(self->job, err, "%s: not in its manifest, and not checked: %s%s",
                            place->path, tnio_value_text(tnio_value_at(unbound, 0)),
                            count > 1 ? " and others" : "")
                 : TNIO_OK;
}

static tnio_status note_unbound(audit *self, const folder *place, const tnio_value *manifest,
                                tnio_error **err) {
    SCOPED(value, unbound);
    TRY(manifest_find_unbound(place, NULL, manifest, &unbound, err));
    return note_unchecked(self, place, unbound, err);
}

static tnio_status audit_manifest(audit *self, const folder *place, const tnio_value *manifest,
                                  tnio_error **err) {
    TRY(binding_check(&self->config, text_member(manifest, "config_checksum"), self->ctx, place,
                      err));
    const tnio_value *entries = tnio_value_get(manifest, "entries");
    for (int64_t i = 0; i < tnio_value_count(entries); i++) {
        SCOPED(error, fault);
        entry_verify(self->job, place, tnio_value_at(entries, i), &self->verified, &fault);
        if (fault && !is_damage(fault)) {
            return pass_error(err, &fault);
        }
        /* The first damaged file is the error, and the others are notes. */
        if (fault && *err) {
            tnio_job_advise(self->job, tnio_error_message(fault));
        }
        pass_error(err, &fault);
    }
    TRY(tnio_error_status(*err));
    return note_unbound(self, place, manifest, err);
}

/* What an open leaves for later. Only a format that may crash keeps more than the tables back. */
static tnio_status check_deferred(const tnio_document *state, const tnio_options *options,
                                  tnio_error **err) {
    SCOPED_ARRAY(tnio_tensor *, tensors);
    const tnio_format *format = NULL;
    int64_t count = 0;
    TRY(tnio_document_list_tensors(state, &tensors, &count, err));
    for (int64_t i = 0; i < count; i++) {
        if (tnio_tensor_has_plugins(tensors[i])) {
            TRY(tnio_tensor_check_plugins(tensors[i], err));
        }
    }
    tnio_context_find(tnio_document_context(state), TNIO_FORMAT_INTERFACE,
                      tnio_document_format(state), (const void **)&format, NULL);
    return format && (format->flags & TNIO_FORMAT_MAY_CRASH)
               ? tnio_document_verify(state, options, err)
               : TNIO_OK;
}

/* Right checksums are not enough: a resume must also be able to open the state. */
static tnio_status check_opens(audit *self, checkpoint *found, tnio_error **err) {
    SCOPED(options, options);
    SCOPED(document, state);
    SCOPED(error, fault);
    copy_threads(self->job, &options, err);
    TRY(tnio_options_set(options, "any_gauge", "true", err));
    tnio_status status = checkpoint_take(found, self->job, options, NULL, &state, &fault);
    if (status == TNIO_OK) {
        status = check_deferred(state, options, &fault);
    }
    if (status == TNIO_ERR_PLUGIN) {
        return job_note(self->job, err, "its checksums match, but the state was not opened: %s",
                        tnio_error_message(fault));
    }
    /* The writer of a run may have deleted it meanwhile. */
    return fault && access(found->place.path, F_OK) == 0 ? pass_error(err, &fault) : TNIO_OK;
}

static tnio_status audit_checkpoint(audit *self, const char *path, tnio_error **err) {
    SCOPED_CHECKPOINT(found);
    TRY(checkpoint_verify(&found, self->job, path, &self->config, err));
    TRY(check_opens(self, &found, err));
    self->verified = found.verified;
    if (found.manifest) {
        TRY(note_unbound(self, &found.place, found.manifest, err));
    }
    identify(self, "checkpoint", text_member(found.envelope, "config_checksum"), err);
    return put_copy(self->report, "progress", found.progress, err);
}

/* An unfinished trajectory is a fault only if no run is there to finish it. */
static tnio_status audit_dataset(audit *self, dataset *stored, bool is_in_run, tnio_value *report,
                                 tnio_error **err) {
    const tnio_table_format *format = NULL;
    bool has_marker = false;
    row_sink counted = {0};
    SCOPED(error, no_plugin);
    TRY(dataset_read(stored, self->job, &self->config, err));
    TRY(dataset_find_marker(stored, &has_marker, err));
    if (find_part_format(self->ctx, &format, &no_plugin) != TNIO_OK) {
        TRY(job_note(self->job, err, "%s: its parts' checksums are checked, but not their rows: %s",
                     stored->place.path, tnio_error_message(no_plugin)));
    }
    if (dataset_verify(stored, self->job, &self->verified, format ? &counted : NULL, err)) {
        suggest_setting_aside(stored, err);
        return tnio_error_status(*err);
    }
    for (int64_t i = 0; dataset_page_file(stored, i); i++) {
        self->verified.files++;
        self->verified.bytes += int_member(dataset_page_file(stored, i), "bytes");
    }
    TRY(dataset_report_lost(stored, self->job, report, err));
    if (!has_marker && !is_in_run) {
        return FAIL(err, TNIO_ERR_TRUNCATED, "%s: its parts are whole, but %s", stored->place.path,
                    dataset_is_finished(stored) ? "the marker " MARKER_FILE
                                                  " is missing; `tnio run recover` publishes it"
                                                : "its writer has not finished it");
    }
    if (!has_marker && dataset_is_finished(stored)) {
        TRY(job_note(self->job, err,
                     "%s: the marker " MARKER_FILE " is missing; `tnio run recover` publishes it",
                     stored->place.path));
    }
    /* While a writer is at work, each flush has an unlisted part for a moment. */
    if (has_marker) {
        SCOPED(value, unlisted);
        TRY(dataset_find_unlisted(stored, &unlisted, err));
        TRY(note_unchecked(self, &stored->place, unlisted, err));
    }
    put_bool(report, "complete", has_marker, err);
    put_int(report, "parts", dataset_count(stored), err);
    return format ? put_int(report, "rows", counted.num_rows, err) : tnio_error_status(*err);
}

static tnio_status audit_run_trajectory(audit *self, const folder *run, const tnio_value *mark,
                                        tnio_error **err) {
    SCOPED_DATASET(stored);
    /* A writer that was killed as it began leaves no manifest. */
    if (int_member(mark, "parts") == 0 &&
        !folder_has(run, TRAJECTORY_DIRECTORY "/" MANIFEST_FILE)) {
        return TNIO_OK;
    }
    tnio_value *report = tnio_value_put(self->report, "trajectory", err);
    TRY(tnio_error_status(*err));
    TRY(folder_enter(run, TRAJECTORY_DIRECTORY, false, &stored.place, err));
    TRY(audit_dataset(self, &stored, true, report, err));
    return dataset_check_mark(&stored, mark, err);
}

static tnio_status audit_run(audit *self, const folder *run, tnio_error **err) {
    SCOPED_BINDING(own);
    SCOPED_BINDING(given);
    SCOPED_CHECKPOINT(newest);
    SCOPED(error, first);
    SCOPED(error, later);
    TRY(binding_read(&own, self->ctx, run, err));
    given = self->config;
    self->config = own;
    own = (binding){0};
    TRY(identify(self, "run", self->config.checksum.hex, err));
    if (folder_has(run, MANIFEST_FILE)) {
        TRY(job_note(self->job, err,
                     "%s/" MANIFEST_FILE ": it is no part of a run, and not checked", run->path));
    }
    tnio_value *list = put_list(self->report, "checkpoints", err);
    TRY(tnio_error_status(*err));
    TRY(history_verify(self->job, run, &self->config, list, &newest, &self->verified, &first, err));
    TRY(history_admit(self->job, run, &self->config, &newest, &given, err));
    for (int64_t i = 0, faults = 0; i < tnio_value_count(list); i++) {
        const char *message = text_member(tnio_value_at(list, i), "error");
        if (message && faults++ > 0) {
            tnio_job_advise(self->job, message);
        }
    }
    if (newest.envelope && !first) {
        check_opens(self, &newest, &first);
    }
    if (audit_run_trajectory(self, run, newest.mark, &later) != TNIO_OK && first) {
        tnio_job_advise(self->job, tnio_error_message(later));
    }
    return pass_error(err, first ? &first : &later);
}

static tnio_status audit_listed(audit *self, const char *path, const folder *place,
                                tnio_error **err) {
    SCOPED(value, manifest);
    SCOPED_DATASET(stored);
    TRY(record_read(self->ctx, place, MANIFEST_FILE, ANY_ROLE, &manifest, err));
    const char *checksum = text_member(manifest, "config_checksum");
    if (tnio_value_get(manifest, "entries")) {
        TRY(identify(self, "manifest", checksum, err));
        return audit_manifest(self, place, manifest, err);
    }
    TRY(identify(self, "trajectory", checksum, err));
    TRY(folder_open(path, false, &stored.place, err));
    return audit_dataset(self, &stored, false, self->report, err);
}

tnio_status tnio_audit(tnio_context *ctx, const char *path, const tnio_value *config,
                       const tnio_options *options, tnio_value **out, tnio_error **err) {
    GIVE(out, NULL);
    ENTER(err, ctx, path);
    __attribute__((cleanup(audit_clear))) audit self = {.ctx = ctx};
    SCOPED_FOLDER(place);
    tnio_value_new(&self.report, err);
    TRY(tnio_job_new(ctx, options, 0, &self.job, err));
    TRY(binding_init(&self.config, config, err));
    TRY(folder_open(path, false, &place, err));
    if (folder_has(&place, ENVELOPE_FILE)) {
        TRY(audit_checkpoint(&self, path, err));
    } else if (is_run(&place)) {
        TRY(audit_run(&self, &place, err));
    } else if (folder_has(&place, MANIFEST_FILE)) {
        TRY(audit_listed(&self, path, &place, err));
    } else {
        TRY(check_may_be_run(&place, err));
        return FAIL(err, TNIO_ERR_FORMAT,
                    "%s: it is no run, and has neither " ENVELOPE_FILE " nor " MANIFEST_FILE, path);
    }
    put_int(self.report, "files", self.verified.files, err);
    TRY(put_int(self.report, "bytes", self.verified.bytes, err));
    GIVE(out, TAKE(self.report));
    return TNIO_OK;
}
