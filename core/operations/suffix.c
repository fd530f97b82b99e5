/* What the command line needs to know of formats to tell inputs, outputs and other files apart. */
#include "core/bytes/input.h"
#include "core/operations/detect.h"
#include "core/operations/guard.h"
#include "support/private.h"

static const tnio_value *first_signature(const tnio_value *format) {
    return tnio_value_at(tnio_value_get(format, "signatures"), 0);
}

/* The format whose files look like those of `format`. One that only writes has no signature, but
 * may have another's suffix. */
static const tnio_value *container_of(const tnio_value *formats, const tnio_value *format) {
    const char *alias = text_member(format, "alias");
    const tnio_value *owner = alias ? suffix_owner(formats, alias) : NULL;
    return first_signature(format) || !owner ? format : owner;
}

static bool can_have(const tnio_value *formats, const tnio_value *format, const char *suffix) {
    const tnio_value *signature = first_signature(format);
    return alias_matches(text_member(format, "alias"), suffix) ||
           (signature &&
            tnio_value_equal(signature, first_signature(suffix_owner(formats, suffix))));
}

tnio_status tnio_private_check_suffix(tnio_context *ctx, const char *target,
                                      const tnio_options *options, tnio_error **err) {
    ENTER(err, ctx, target);
    tnio_options silent = {.settings = options ? options->settings : EMBEDDED_VALUE(TNIO_MAP)};
    SCOPED_JOB(job, ctx, &silent, TNIO_ON_SAVE);
    SCOPED(input, old);
    SCOPED(value, formats);
    SCOPED(error, left_to_the_save);
    const char *suffix = suffix_of(target);
    struct stat status;
    if (!suffix || stat(target, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
        input_open_regular(target, &old, &left_to_the_save) ||
        job_read_options(&job, true, &left_to_the_save) ||
        choose_output_format(&job, target, &left_to_the_save) ||
        job_read_options(&job, false, &left_to_the_save) || job_flag(&job, "overwrite")) {
        return TNIO_OK;
    }
    TRY(registry_list(ctx, TNIO_FORMAT_INTERFACE, &formats, err));
    const tnio_value *format = container_of(formats, tnio_value_get(formats, job.format->id));
    bool is_earlier_output = false;
    TRY(has_signature_of(format, old, &is_earlier_output, err));
    return is_earlier_output || can_have(formats, format, suffix)
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_LOSSY,
                      "cannot save %s: it exists and would be lost, and %s is no suffix for the "
                      "format %s; if it is meant as the output, replace it with --overwrite",
                      target, suffix, job.format->id);
}

/* The format's own first suffix, else that of the first format that shares its signature. */
static const char *usual_suffixes(const tnio_value *formats, const tnio_value *format) {
    const char *alias = text_member(format, "alias");
    for (int64_t i = 0; !alias && first_signature(format) && i < tnio_value_count(formats); i++) {
        const tnio_value *other = tnio_value_at(formats, i);
        if (tnio_value_equal(first_signature(format), first_signature(other))) {
            alias = text_member(other, "alias");
        }
    }
    return alias ? alias : "";
}

tnio_status tnio_private_plan_save(tnio_context *ctx, const char *path, const tnio_options *options,
                                   tnio_value **out, tnio_error **err) {
    ENTER_OUT(err, out, ctx, options);
    tnio_options silent = {.settings = options->settings};
    SCOPED_JOB(job, ctx, &silent, TNIO_ON_SAVE);
    SCOPED(value, formats);
    SCOPED(value, plan);
    SCOPED_BUFFER(suffix);
    TRY(read_save_options(&job, path, err));
    TRY(registry_list(ctx, TNIO_FORMAT_INTERFACE, &formats, err));
    const char *suffixes = usual_suffixes(formats, tnio_value_get(formats, job.format->id));
    TRY_MEMORY(buffer_append(&suffix, suffixes, (int64_t)strcspn(suffixes, " ")), err);
    tnio_value_new(&plan, err);
    put_text(plan, "suffix", buffer_text(&suffix), err);
    put_bool(plan, "has_directories", (job.format->flags & TNIO_FORMAT_READS_DIRECTORIES) != 0,
             err);
    TRY(put_bool(plan, "may_replace", job_flag(&job, "overwrite") || keeps_target(&job), err));
    *out = TAKE(plan);
    return TNIO_OK;
}

tnio_status tnio_private_list_suffixes(tnio_context *ctx, char **out, tnio_error **err) {
    ENTER_OUT(err, out, ctx);
    SCOPED(value, formats);
    TRY(registry_list(ctx, TNIO_FORMAT_INTERFACE, &formats, err));
    buffer all = {0};
    for (int64_t i = 0; i < tnio_value_count(formats); i++) {
        const char *alias = text_member(tnio_value_at(formats, i), "alias");
        buffer_printf(&all, "%s%s", alias ? alias : "", alias ? " " : "");
    }
    *out = buffer_take(&all);
    return *out ? TNIO_OK : FAIL_MEMORY(err);
}

tnio_status tnio_private_detect(tnio_context *ctx, const char *path, const char **id,
                                tnio_error **err) {
    ENTER_OUT(err, id, ctx, path);
    SCOPED_JOB(job, ctx, NULL, TNIO_ON_OPEN);
    SCOPED(input, input);
    TRY(job_read_options(&job, true, err));
    TRY(tnio_input_from_path(path, &input, err));
    TRY(detect_input_format(&job, input, err));
    *id = job.format->id;
    return TNIO_OK;
}
