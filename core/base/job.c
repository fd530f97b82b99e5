#include "core/base/job.h"

#include "core/model/document.h"
#include "support/private.h"

#define GAUGE_PREFIX "gauge."
enum { ALWAYS = TNIO_ON_OPEN | TNIO_ON_SAVE };

#define OPTION(when, name, values, default_value)                                                  \
    (&(const tnio_option){sizeof(tnio_option), when, name, values, default_value, NULL})

/* docs/options.md explains them. */
static const tnio_option *const core_options[] = {
    OPTION(ALWAYS, "format", "text", NULL),
    OPTION(ALWAYS, "object", "text", NULL),
    OPTION(ALWAYS, "strict", "bool", "false"),
    OPTION(ALWAYS, "isolate", "bool", "true"),
    OPTION(TNIO_ON_OPEN, "expect_scalar", "text", NULL),
    OPTION(TNIO_ON_OPEN, "expect_storage", "dense|block_sparse", NULL),
    OPTION(TNIO_ON_OPEN, "expect_symmetry", "text", NULL),
    OPTION(TNIO_ON_OPEN, "any_gauge", "bool", "false"),
    OPTION(TNIO_ON_SAVE, "sync", "bool", "true"),
    OPTION(TNIO_ON_SAVE, "overwrite", "bool", "false"),
    OPTION(TNIO_ON_SAVE, "keep_source", "bool", "true"),
    OPTION(TNIO_ON_SAVE, "lossy", "bool", "false"),
    OPTION(TNIO_ON_SAVE, "scalar", "text", NULL),
    OPTION(TNIO_ON_SAVE, "order", "row|column", NULL),
    OPTION(TNIO_ON_SAVE, "charges", "text", NULL),
    OPTION(TNIO_ON_SAVE, "charge_names", "text", NULL),
    OPTION(TNIO_ON_SAVE, "charge_scales", "text", NULL),
    OPTION(TNIO_ON_SAVE, "charge_shifts", "text", NULL),
    OPTION(TNIO_ON_SAVE, "basis", "text", NULL),
    NULL};

typedef struct attachment {
    const char *name;
    const void *data;
} attachment;

tnio_status tnio_options_new(tnio_options **out, tnio_error **err) {
    ENTER_OUT(err, out, true);
    *out = copy_array(&(tnio_options){.settings = EMBEDDED_VALUE(TNIO_MAP)}, 1, sizeof **out);
    return *out ? TNIO_OK : FAIL_MEMORY(err);
}

tnio_status tnio_options_copy(const tnio_options *self, tnio_options **out, tnio_error **err) {
    ENTER_OUT(err, out, true);
    SCOPED(options, copy);
    TRY(tnio_options_new(&copy, err));
    if (self) {
        tnio_options_on_note(copy, self->on_note, self->note_user);
        tnio_options_on_progress(copy, self->on_progress, self->progress_user);
        TRY(tnio_value_set_copy(&copy->settings, &self->settings, err));
        for (int64_t i = 0; i < BUFFER_COUNT(&self->attachments, attachment); i++) {
            const attachment *held = (const attachment *)self->attachments.data + i;
            TRY(tnio_private_options_attach(copy, held->name, held->data, err));
        }
    }
    *out = TAKE(copy);
    return TNIO_OK;
}

void tnio_options_free(tnio_options *self) {
    if (self) {
        value_clear(&self->settings);
        buffer_clear(&self->attachments);
        free(self);
    }
}

tnio_status tnio_options_set(tnio_options *self, const char *key, const char *value,
                             tnio_error **err) {
    ENTER(err, self && key && value);
    if (put_text(&self->settings, key, value, err) != TNIO_OK) {
        tnio_value_remove(&self->settings, key);
    }
    return tnio_error_status(*err);
}

void tnio_options_on_note(tnio_options *self, tnio_text_fn callback, void *user) {
    if (self) {
        self->on_note = callback;
        self->note_user = user;
    }
}

void tnio_options_on_progress(tnio_options *self, tnio_progress_fn callback, void *user) {
    if (self) {
        self->on_progress = callback;
        self->progress_user = user;
    }
}

tnio_status tnio_private_options_attach(tnio_options *self, const char *name, const void *data,
                                        tnio_error **err) {
    ENTER(err, self && name);
    bool added = buffer_append(&self->attachments, &(attachment){name, data}, sizeof(attachment));
    self->attachments.failed = false;
    return added ? TNIO_OK : FAIL_MEMORY(err);
}

const void *tnio_private_job_attachment(const tnio_job *job, const char *name) {
    const buffer *all = job && job->options ? &job->options->attachments : NULL;
    for (int64_t i = all ? BUFFER_COUNT(all, attachment) : 0; i-- > 0;) {
        const attachment *held = (const attachment *)all->data + i;
        if (same_text(held->name, name)) {
            return held->data;
        }
    }
    return NULL;
}

void job_clear(tnio_job *job) {
    value_clear(&job->settings);
    free(TAKE(job->first_loss));
}

tnio_status tnio_private_job_new(tnio_context *ctx, const tnio_options *options, int64_t total,
                                 tnio_job **out, tnio_error **err) {
    ENTER_OUT(err, out, ctx && total >= 0);
    SCOPED_JOB(job, ctx, options, TNIO_ON_SAVE);
    const char *strict = options ? text_member(&options->settings, "strict") : NULL;
    TRY(strict ? job_set(&job, "strict", strict, err) : TNIO_OK);
    job.total = total;
    return job_hand_over(&job, out, err);
}

tnio_status job_hand_over(tnio_job *job, tnio_job **out, tnio_error **err) {
    *out = copy_array(job, 1, sizeof *job);
    TRY(*out ? TNIO_OK : FAIL_MEMORY(err));
    job->settings = (tnio_value)EMBEDDED_VALUE(TNIO_MAP);
    job->first_loss = NULL;
    return TNIO_OK;
}

void tnio_private_job_free(tnio_job *self) {
    if (self) {
        job_clear(self);
        free(self);
    }
}

/* The option called `name`. Every other one that applies is offered to `others`, if given. */
static const tnio_option *find_option(const tnio_job *job, const char *name, suggestion *others) {
    const tnio_option *const *lists[] = {core_options, job->format ? job->format->options : NULL};
    for (int64_t i = 0; i < COUNT_OF(lists); i++) {
        for (const tnio_option *const *option = lists[i]; option && *option; option++) {
            if (!((*option)->when & job->when)) {
                continue;
            }
            if (strcmp((*option)->name, name) == 0) {
                return *option;
            }
            if (others) {
                suggestion_offer(others, (*option)->name);
            }
        }
    }
    return NULL;
}

static const char *canonical_bool(const char *value) {
    if (alias_matches("true yes on 1", value)) {
        return "true";
    }
    return alias_matches("false no off 0", value) ? "false" : NULL;
}

static bool append_choice(const char *choices, const char *value, buffer *out) {
    while (*choices) {
        size_t length = strcspn(choices, "|");
        buffer_truncate(out, 0);
        buffer_append(out, choices, (int64_t)length);
        if (equal_ignoring_case(buffer_text(out), value)) {
            return true;
        }
        choices += length + (choices[length] == '|');
    }
    return false;
}

/* Appends the canonical spelling of `value`; false if the option does not take it. */
static bool append_canonical(const tnio_option *option, const char *value, buffer *out) {
    const char *range = strstr(option->values, "..");
    if (range) {
        int64_t number = 0;
        bool valid = parse_integer(value, &number) && number >= strtoll(option->values, NULL, 10) &&
                     number <= strtoll(range + 2, NULL, 10);
        buffer_printf(out, "%" PRId64, number);
        return valid;
    }
    if (strcmp(option->values, "bool") == 0) {
        value = canonical_bool(value);
    } else if (strcmp(option->values, "text") != 0) {
        return append_choice(option->values, value, out);
    }
    buffer_append_text(out, value ? value : "");
    return value != NULL;
}

tnio_status find_gauged_kind(tnio_context *ctx, const char *name, const tnio_sector_kind **kind,
                             tnio_error **err) {
    SCOPED(symmetry, named);
    const char *id =
        tnio_symmetry_parse(ctx, name, &named, NULL) == TNIO_OK ? tnio_symmetry_id(named) : NULL;
    TRY(tnio_context_find(ctx, TNIO_SECTOR_INTERFACE, id ? id : name, (const void **)kind, err));
    return (*kind)->gauges ? TNIO_OK : FAIL(err, TNIO_ERR_OPTION, "%s has no gauge", name);
}

static tnio_status set_gauge(tnio_job *job, const char *key, const char *value, tnio_error **err) {
    const tnio_sector_kind *kind = NULL;
    TRY_AT(find_gauged_kind(job->ctx, key + strlen(GAUGE_PREFIX), &kind, err), err, "option %s",
           key);
    TRY(put_text(tnio_value_put(&job->settings, "option_gauges", err), kind->id, value, err));
    return put_text(tnio_value_put(&job->settings, "gauges", err), kind->id, value, err);
}

tnio_status job_set(tnio_job *job, const char *key, const char *value, tnio_error **err) {
    if (job->when == TNIO_ON_OPEN && strncmp(key, GAUGE_PREFIX, strlen(GAUGE_PREFIX)) == 0) {
        return set_gauge(job, key, value, err);
    }
    const tnio_option *option = find_option(job, key, NULL);
    if (!option) {
        suggestion names = {.typed = key};
        find_option(job, key, &names);
        SCOPED_BUFFER(what);
        buffer_printf(&what, "%s%soption", job->format ? job->format->id : "",
                      job->format ? " " : "");
        return suggestion_fail(&names, TNIO_ERR_OPTION, buffer_text(&what), err);
    }
    SCOPED_BUFFER(canonical);
    if (strcmp(key, "object") == 0) {
        if (path_normalise(value, &canonical, err) != TNIO_OK) {
            error_change_status(err, TNIO_ERR_ARGUMENT, TNIO_ERR_OPTION);
            return tnio_error_status(*err);
        }
    } else if (!append_canonical(option, value, &canonical) && !canonical.failed) {
        return FAIL(err, TNIO_ERR_OPTION, "the option \"%s\" takes %s, not \"%s\"", key,
                    strcmp(option->values, "bool") == 0 ? "true or false" : option->values, value);
    }
    return canonical.failed ? FAIL_MEMORY(err) : put_text(&job->settings, key, canonical.data, err);
}

const char *default_format(const tnio_context *ctx) {
    const char *configured = text_member(&ctx->config, "format");
    return configured ? configured : DEFAULT_FORMAT;
}

static tnio_status read_configured_options(tnio_job *job, tnio_error **err) {
    if (job->when == TNIO_ON_OPEN) {
        const tnio_value *gauges = tnio_value_get(&job->ctx->config, "gauges");
        const char *isolate = text_member(tnio_value_get(&job->ctx->config, "options"), "isolate");
        TRY(isolate ? job_set(job, "isolate", isolate, err) : TNIO_OK);
        return gauges ? put_copy(&job->settings, "gauges", gauges, err) : TNIO_OK;
    }
    /* They belong to the default format; any other takes only those that are the core's. */
    const tnio_value *configured = tnio_value_get(&job->ctx->config, "options");
    const tnio_job core = {.when = TNIO_ON_SAVE};
    for (int64_t i = 0; job->format && i < tnio_value_count(configured); i++) {
        const char *key = tnio_value_key(configured, i);
        if (same_text(job->format->id, default_format(job->ctx)) || find_option(&core, key, NULL)) {
            TRY(job_set(job, key, tnio_value_text(tnio_value_at(configured, i)), err));
        }
    }
    return TNIO_OK;
}

tnio_status job_read_options(tnio_job *job, bool core_only, tnio_error **err) {
    TRY(read_configured_options(job, err));
    const tnio_value *given = job->options ? &job->options->settings : NULL;
    for (int64_t i = 0; i < tnio_value_count(given); i++) {
        const char *key = tnio_value_key(given, i);
        if (!core_only || find_option(job, key, NULL)) {
            TRY(job_set(job, key, tnio_value_text(tnio_value_at(given, i)), err));
        }
    }
    return TNIO_OK;
}

tnio_context *tnio_job_context(const tnio_job *job) {
    return job ? job->ctx : NULL;
}

const char *tnio_job_option(const tnio_job *job, const char *name) {
    const tnio_option *option = job && name ? find_option(job, name, NULL) : NULL;
    if (!option) {
        return NULL;
    }
    const char *value = text_member(&job->settings, name);
    return value ? value : option->default_value;
}

bool job_has_option(const tnio_job *job, const char *name) {
    return find_option(job, name, NULL) != NULL;
}

bool job_flag(const tnio_job *job, const char *name) {
    return same_text(tnio_job_option(job, name), "true");
}

static const char lost_note[] = "a note was lost: out of memory";

void tnio_job_advise(tnio_job *job, const char *text) {
    if (!job || !text || !job->options || !job->options->on_note) {
        return;
    }
    if (job->held_notes) {
        buffer_append(job->held_notes, text, (int64_t)strlen(text) + 1);
        return;
    }
    SCOPED_BUFFER(line);
    if (job->place) {
        buffer_append_printable(&line, job->place);
        buffer_append_text(&line, ": ");
    }
    buffer_append_printable(&line, text);
    job->options->on_note(job->options->note_user, line.failed ? lost_note : buffer_text(&line));
}

void job_release_notes(tnio_job *job) {
    const buffer *held = TAKE(job->held_notes);
    for (int64_t at = 0; at < held->size; at += (int64_t)strlen(buffer_text(held) + at) + 1) {
        tnio_job_advise(job, buffer_text(held) + at);
    }
    if (held->failed) {
        tnio_job_advise(job, lost_note);
    }
}

tnio_status tnio_job_note(tnio_job *job, const char *text, tnio_error **err) {
    ENTER(err, job && text);
    if (job_flag(job, "strict")) {
        return FAIL(err, TNIO_ERR_LOSSY, "refused by \"strict\": %s", text);
    }
    if (!job->first_loss) {
        job->first_loss = strdup(text);
        if (!job->first_loss) {
            return FAIL_MEMORY(err);
        }
    }
    tnio_job_advise(job, text);
    return TNIO_OK;
}

void tnio_job_expect(tnio_job *job, int64_t size) {
    if (job && size > 0) {
        job->total += min_i64(size, INT64_MAX - job->total);
    }
}

tnio_status tnio_job_advance(tnio_job *job, int64_t size, tnio_error **err) {
    ENTER(err, job && size >= 0);
    const tnio_options *options = job->options;
    job->done += min_i64(size, job->total - job->done);
    if (options && options->on_progress &&
        options->on_progress(options->progress_user, job->done, job->total)) {
        return FAIL(err, TNIO_ERR_CANCELLED, "cancelled");
    }
    return TNIO_OK;
}
