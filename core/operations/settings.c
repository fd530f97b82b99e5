#include "core/operations/settings.h"

#include "core/base/path.h"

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
    return (*kind)->gauges || (*kind)->default_gauge
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_OPTION, "%s has no gauge", name);
}

static tnio_status set_gauge(tnio_job *job, const char *key, const char *value, tnio_error **err) {
    const tnio_sector_kind *kind = NULL;
    TRY_AT(find_gauged_kind(job->ctx, key + strlen(GAUGE_PREFIX), &kind, err), err, "option %s",
           key);
    tnio_value *given = tnio_value_put(&job->settings, "option_gauges", err);
    const char *earlier = text_member(given, kind->id);
    if (earlier && !same_text(earlier, value) && kind->gauges) {
        return FAIL(err, TNIO_ERR_OPTION, "the gauge of %s is given as both \"%s\" and \"%s\"",
                    kind->id, earlier, value);
    }
    TRY(put_text(given, kind->id, value, err));
    /* A default gauge may depend on the parameters, which only the name has. */
    TRY(put_text(given, key + strlen(GAUGE_PREFIX), value, err));
    return put_text(tnio_value_put(&job->settings, "gauges", err), kind->id, value, err);
}

/* Whether one of the formats that the option "other_formats" names takes `key`. */
static bool suits_other_format(const tnio_job *job, const char *key) {
    const char *list = tnio_job_option(job, "other_formats");
    while (list && *list) {
        char id[128];
        int length = (int)strcspn(list, ",");
        tnio_job other = {.when = job->when, .settings = EMBEDDED_VALUE(TNIO_MAP)};
        (void)snprintf(id, sizeof id, "%.*s", length, list);
        if (same_text(id, "*") ||
            (tnio_context_find(job->ctx, TNIO_FORMAT_INTERFACE, id, (const void **)&other.format,
                               NULL) == TNIO_OK &&
             job_find_option(&other, key, NULL))) {
            return true;
        }
        list += length + (list[length] == ',');
    }
    return false;
}

tnio_status job_set(tnio_job *job, const char *key, const char *value, tnio_error **err) {
    if (strncmp(key, GAUGE_PREFIX, strlen(GAUGE_PREFIX)) == 0) {
        return set_gauge(job, key, value, err);
    }
    const tnio_option *option = job_find_option(job, key, NULL);
    if (!option && suits_other_format(job, key)) {
        return TNIO_OK;
    }
    if (!option) {
        suggestion names = {.typed = key};
        job_find_option(job, key, &names);
        SCOPED_BUFFER(what);
        buffer_printf(&what, "%s%soption", job->format ? job->format->id : "",
                      job->format ? " " : "");
        return suggestion_fail(&names, TNIO_ERR_OPTION, buffer_text(&what), err);
    }
    SCOPED_BUFFER(canonical);
    if (strcmp(key, "object") == 0 || strcmp(key, "branch") == 0) {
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

/* `settings` may be NULL, or lack the key. */
static tnio_status take_option(tnio_job *job, const tnio_value *settings, const char *key,
                               tnio_error **err) {
    const char *value = text_member(settings, key);
    return value ? job_set(job, key, value, err) : TNIO_OK;
}

static tnio_status read_configured_options(tnio_job *job, tnio_error **err) {
    const tnio_value *gauges = tnio_value_get(&job->ctx->config, "gauges");
    if (gauges) {
        TRY(put_copy(&job->settings, "gauges", gauges, err));
    }
    if (job->when == TNIO_ON_OPEN) {
        TRY(take_option(job, tnio_value_get(&job->ctx->config, "options"), "isolate", err));
        return take_option(job, tnio_value_get(&job->ctx->config, "options"), "threads", err);
    }
    /* They belong to the default format; any other takes only those that are the core's. */
    const tnio_value *configured = tnio_value_get(&job->ctx->config, "options");
    const tnio_job core = {.when = TNIO_ON_SAVE};
    for (int64_t i = 0; job->format && i < tnio_value_count(configured); i++) {
        const char *key = tnio_value_key(configured, i);
        if (same_text(job->format->id, default_format(job->ctx)) ||
            job_find_option(&core, key, NULL)) {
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
        /* The format may have an option "threads" of its own. */
        if (!core_only || (job_find_option(job, key, NULL) && !same_text(key, "threads"))) {
            TRY(job_set(job, key, tnio_value_text(tnio_value_at(given, i)), err));
        }
    }
    return TNIO_OK;
}

tnio_status job_read_threads(tnio_job *job, tnio_error **err) {
    return take_option(job, job->options ? &job->options->settings : NULL, "threads", err);
}

tnio_status tnio_job_new(tnio_context *ctx, const tnio_options *options, int64_t total,
                         tnio_job **out, tnio_error **err) {
    ENTER_OUT(err, out, ctx);
    TRY(check_count("total", total, err));
    SCOPED_JOB(job, ctx, options, TNIO_ON_OPEN | TNIO_ON_SAVE);
    TRY(take_option(&job, tnio_value_get(&ctx->config, "options"), "threads", err));
    TRY(job_read_threads(&job, err));
    TRY(take_option(&job, options ? &options->settings : NULL, "strict", err));
    TRY(take_option(&job, options ? &options->settings : NULL, "may_change", err));
    TRY(take_option(&job, options ? &options->settings : NULL, "member", err));
    job.total = total;
    return job_hand_over(&job, out, err);
}
