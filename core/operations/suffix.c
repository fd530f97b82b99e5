/* The command line's check that a file which exists is meant as the output. */
#include "core/bytes/input.h"
#include "core/operations/detect.h"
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
