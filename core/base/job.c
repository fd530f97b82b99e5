#include "core/base/job.h"

enum { ALWAYS = TNIO_ON_OPEN | TNIO_ON_SAVE };

#define OPTION(when, name, values, default_value)                                                  \
    (&(const tnio_option){sizeof(tnio_option), when, name, values, default_value, NULL})

/* docs/reference/options.md explains them. */
static const tnio_option *const core_options[] = {
    OPTION(ALWAYS, "format", "text", NULL),
    OPTION(ALWAYS, "object", "text", NULL),
    OPTION(ALWAYS, "strict", "bool", "false"),
    OPTION(ALWAYS, "isolate", "bool", "true"),
    OPTION(TNIO_ON_OPEN, "may_change", "text", NULL),
    OPTION(TNIO_ON_OPEN, "branch", "text", NULL),
    OPTION(TNIO_ON_OPEN, "will_load", "bool", "false"),
    OPTION(TNIO_ON_OPEN, "skip_damaged", "bool", "true"),
    OPTION(TNIO_ON_OPEN, "other_formats", "text", NULL),
    OPTION(TNIO_ON_OPEN, "skip_newer", "bool", "true"),
    OPTION(TNIO_ON_OPEN, "as", "mps|mpo|network", NULL),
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

/* These exist only beside "as", so that a format may have options with such common names. */
static const tnio_option *const assembly_options[] = {
    OPTION(TNIO_ON_OPEN, "axes", "text", NULL),
    OPTION(TNIO_ON_OPEN, "boundary", "finite|infinite", NULL),
    OPTION(TNIO_ON_OPEN, "weights", "absorbed|between|left|right", NULL), NULL};

/* They come last, so that a format's own option of such a name keeps its meaning. */
static const tnio_option *const yielding_options[] = {
    OPTION(ALWAYS, "threads", "0..1024", NULL),
    OPTION(TNIO_ON_SAVE, "symmetry", "text", NULL),
    OPTION(TNIO_ON_SAVE, "member", "text", NULL),
    OPTION(TNIO_ON_SAVE, "multiplets", "text", NULL),
    OPTION(TNIO_ON_SAVE, "site_kinds", "text", NULL),
    NULL};

void tnio_job_keep(tnio_job *job, void *state, void (*release)(void *state)) {
    keepsake old = {state, release};
    if (job) {
        old = job->kept;
        job->kept = (keepsake){state, release};
    }
    if (old.release) {
        old.release(old.state);
    }
}

void *tnio_job_kept(const tnio_job *job, void (*release)(void *state)) {
    return job && job->kept.release == release ? job->kept.state : NULL;
}

void job_clear(tnio_job *job) {
    tnio_job_keep(job, NULL, NULL);
    value_clear(&job->settings);
    free(TAKE(job->first_loss));
}

tnio_status job_hand_over(tnio_job *job, tnio_job **out, tnio_error **err) {
    *out = copy_array(job, 1, sizeof *job);
    TRY_MEMORY(*out, err);
    job->settings = (tnio_value)EMBEDDED_VALUE(TNIO_MAP);
    job->first_loss = NULL;
    job->kept = (keepsake){0};
    (*out)->is_on_heap = true;
    return TNIO_OK;
}

void tnio_job_free(tnio_job *self) {
    if (self && self->is_on_heap) {
        job_clear(self);
        free(self);
    }
}

const tnio_option *job_find_option(const tnio_job *job, const char *name, suggestion *others) {
    const tnio_option *const *lists[] = {
        core_options, tnio_value_get(&job->settings, "as") ? assembly_options : NULL,
        job->format ? job->format->options : NULL, yielding_options};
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

tnio_context *tnio_job_context(const tnio_job *job) {
    return job ? job->ctx : NULL;
}

const char *tnio_job_option(const tnio_job *job, const char *name) {
    if (job && name && strncmp(name, GAUGE_PREFIX, strlen(GAUGE_PREFIX)) == 0) {
        return text_member(tnio_value_get(&job->settings, "gauges"), name + strlen(GAUGE_PREFIX));
    }
    const tnio_option *option = job && name ? job_find_option(job, name, NULL) : NULL;
    if (!option) {
        return NULL;
    }
    const char *value = text_member(&job->settings, name);
    return value ? value : option->default_value;
}

const char *job_yielding_option(const tnio_job *job, const char *name) {
    const tnio_option *found = job_find_option(job, name, NULL);
    for (const tnio_option *const *option = yielding_options; *option; option++) {
        if (*option == found) {
            return tnio_job_option(job, name);
        }
    }
    return NULL;
}

bool job_flag(const tnio_job *job, const char *name) {
    return same_text(tnio_job_option(job, name), "true");
}

int64_t job_threads(const tnio_job *job) {
    const char *text = job ? text_member(&job->settings, "threads") : NULL;
    int64_t count = 0;
    if (text && parse_integer(text, &count)) {
        return max_i64(count, 0);
    }
    return job ? job->usual_threads : 0;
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
    ENTER(err, job, text);
    if (job_flag(job, "strict")) {
        return FAIL(err, TNIO_ERR_LOSSY, "refused by \"strict\": %s", text);
    }
    if (!job->first_loss) {
        job->first_loss = strdup(text);
        TRY_MEMORY(job->first_loss, err);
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
    ENTER(err, job);
    TRY(check_count("size", size, err));
    const tnio_options *options = job->options;
    job->done += min_i64(size, job->total - job->done);
    if (options && options->on_progress &&
        options->on_progress(options->progress_user, job->done, job->total)) {
        return FAIL(err, TNIO_ERR_CANCELLED, "cancelled");
    }
    return TNIO_OK;
}
