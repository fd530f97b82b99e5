#include "core/operations/detect.h"

#include "core/bytes/input.h"
#include "core/operations/foreign.h"
#include "core/operations/isolation/isolate.h"

/* A pipe is read no further than this to match a signature. */
enum { PIPE_HEAD = 1 << 16, MAX_SIGNATURE = 64 };

static tnio_status match_bytes(tnio_input *input, int64_t offset, const char *hex, bool *matches,
                               tnio_error **err) {
    int64_t length = (int64_t)strlen(hex) / 2;
    int64_t available = input_is_pipe(input) ? PIPE_HEAD : tnio_input_size(input);
    if (length == 0 || length > MAX_SIGNATURE || !in_range(offset, available - length + 1)) {
        return TNIO_OK;
    }
    if (input_is_pipe(input)) {
        SCOPED_BUFFER(head);
        TRY(input_peek(input, offset + length, &head, err));
        if (head.size < offset + length) {
            return TNIO_OK;
        }
    }
    unsigned char bytes[MAX_SIGNATURE];
    TRY(tnio_input_read(input, offset, bytes, length, err));
    *matches = true;
    for (int64_t i = 0; i < length; i++) {
        *matches &= bytes[i] == strtoul((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
    }
    return TNIO_OK;
}

static tnio_status match_signature(tnio_input *input, const char *signature, bool *matches,
                                   tnio_error **err) {
    char *rest = NULL;
    int64_t offset = strtoll(signature ? signature : "", &rest, 10);
    bool doubles = *rest == '*' && offset > 0;
    rest += doubles;
    for (bool more = *rest == ':'; more && !*matches;
         more = doubles && checked_mul(offset, 2, &offset)) {
        TRY(match_bytes(input, offset, rest + 1, matches, err));
    }
    return TNIO_OK;
}

/* Whether a format's manifest entry makes it worth loading, in the first round or the second. */
static tnio_status is_candidate(const tnio_value *entry, tnio_input *input, bool first_round,
                                bool *candidate, tnio_error **err) {
    const tnio_value *signatures = tnio_value_get(entry, "signatures");
    *candidate = !first_round && !signatures;
    if (tnio_input_is_directory(input)) {
        *candidate = first_round && (int_member(entry, "flags") & TNIO_FORMAT_READS_DIRECTORIES);
        return TNIO_OK;
    }
    for (int64_t i = 0; first_round && !*candidate && i < tnio_value_count(signatures); i++) {
        TRY(match_signature(input, tnio_value_text(tnio_value_at(signatures, i)), candidate, err));
    }
    return TNIO_OK;
}

tnio_status has_signature_of(const tnio_value *entry, tnio_input *input, bool *has,
                             tnio_error **err) {
    return is_candidate(entry, input, true, has, err);
}

typedef struct contest {
    const tnio_format *winner;
    int32_t confidence;
    tnio_error *unusable; /* why the first candidate that could not be loaded was not */
    buffer declined;
} contest;

static void contest_clear(contest *self) {
    tnio_error_free(self->unusable);
    buffer_clear(&self->declined);
}

static tnio_status probe(tnio_job *job, tnio_input *input, const char *id, bool first_round,
                         contest *best, tnio_error **err) {
    const tnio_format *format = NULL;
    SCOPED(error, fault);
    if (registry_find_id(job->ctx, TNIO_FORMAT_INTERFACE, id, (const void **)&format, &fault)) {
        if (tnio_error_status(fault) == TNIO_ERR_MEMORY) {
            return FAIL_MEMORY(err);
        }
        best->unusable = best->unusable || !first_round ? best->unusable : TAKE(fault);
        return TNIO_OK;
    }
    if (!format->open) {
        return TNIO_OK;
    }
    if (!(format->flags & TNIO_FORMAT_READS_PIPES)) {
        TRY(input_spool(input, err));
    }
    int32_t confidence = TNIO_PROBE_SURE;
    if (format->probe) {
        if (must_isolate(job, format)) {
            TRY(probe_isolated(job, format, input, &confidence, err));
        } else {
            TRY(probe_here(job, format, input, &confidence, err));
        }
    }
    if (confidence > best->confidence) {
        best->winner = format;
        best->confidence = confidence;
    } else if (first_round) {
        buffer_printf(&best->declined, "%s%s", best->declined.size ? ", " : "", id);
    }
    return TNIO_OK;
}

static tnio_status fail_unrecognised(tnio_job *job, tnio_input *input, const tnio_value *formats,
                                     const contest *best, tnio_error **err) {
    if (best->unusable) {
        return FAIL(err, TNIO_ERR_PLUGIN, "%s", tnio_error_message(best->unusable));
    }
    if (tnio_input_is_directory(input)) {
        return FAIL(err, TNIO_ERR_FORMAT, "it is a directory that no installed format recognises");
    }
    SCOPED_BUFFER(head);
    SCOPED_BUFFER(text);
    TRY(input_peek(input, 8, &head, err));
    if (head.size == 0) {
        return FAIL(err, TNIO_ERR_TRUNCATED, "it is empty");
    }
    if (best->declined.size) {
        return FAIL(err, TNIO_ERR_FORMAT, "it starts like the formats %s, but is none of them",
                    buffer_text(&best->declined));
    }
    buffer_printf(&text, "it %s the bytes",
                  head.size < 8 ? "may be truncated, as it has only" : "starts with");
    for (int64_t i = 0; i < head.size; i++) {
        buffer_printf(&text, " %02x", ((const unsigned char *)head.data)[i]);
    }
    for (int64_t i = 0; i < tnio_value_count(formats); i++) {
        buffer_printf(&text, "%s%s", i ? ", " : "; installed are ", tnio_value_key(formats, i));
    }
    buffer_append_text(&text, "; ");
    registry_explain_search(job->ctx, &text);
    return FAIL(err, TNIO_ERR_FORMAT, "not in a known format (%s)", buffer_text(&text));
}

static tnio_status find_named(tnio_job *job, const char *name, tnio_error **err) {
    if (tnio_job_option(job, "format")) {
        TRY(registry_find_option(job->ctx, TNIO_FORMAT_INTERFACE, name, (const void **)&job->format,
                                 err));
    } else {
        TRY(tnio_context_find(job->ctx, TNIO_FORMAT_INTERFACE, name, (const void **)&job->format,
                              err));
    }
    bool opening = job->when == TNIO_ON_OPEN;
    if (opening ? !job->format->open : !job->format->save) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "the format %s can only be %s", job->format->id,
                    opening ? "written" : "read");
    }
    return TNIO_OK;
}

tnio_status detect_input_format(tnio_job *job, tnio_input *input, tnio_error **err) {
    const char *named = tnio_job_option(job, "format");
    if (named) {
        TRY(find_named(job, named, err));
        return job->format->flags & TNIO_FORMAT_READS_PIPES ? TNIO_OK : input_spool(input, err);
    }
    SCOPED(value, formats);
    TRY(registry_list(job->ctx, TNIO_FORMAT_INTERFACE, &formats, err));
    __attribute__((cleanup(contest_clear))) contest best = {0};
    int64_t count = tnio_value_count(formats);
    for (int64_t i = 0; i < 2 * count && best.confidence < TNIO_PROBE_SURE; i++) {
        bool candidate = false;
        TRY(is_candidate(tnio_value_at(formats, i % count), input, i < count, &candidate, err));
        if (candidate) {
            TRY(probe(job, input, tnio_value_key(formats, i % count), i < count, &best, err));
        }
    }
    /* A fallback would take the arrays of such a file out of their wrapping, or transposed. */
    if (!best.unusable && best.confidence <= TNIO_PROBE_FALLBACK) {
        TRY(refuse_foreign_input(input, err));
    }
    /* A mere fallback must not take a file that a broken plugin might have read properly. */
    job->format = best.unusable && best.confidence < TNIO_PROBE_LIKELY ? NULL : best.winner;
    return job->format ? TNIO_OK : fail_unrecognised(job, input, formats, &best, err);
}

tnio_status find_lister(tnio_context *ctx, tnio_input *input, const tnio_format **out,
                        tnio_error **err) {
    SCOPED(value, formats);
    *out = NULL;
    TRY(registry_list(ctx, TNIO_FORMAT_INTERFACE, &formats, err));
    for (int64_t i = 0; !*out && i < tnio_value_count(formats); i++) {
        const tnio_value *entry = tnio_value_at(formats, i);
        const tnio_format *format = NULL;
        bool candidate = false;
        if (int_member(entry, "flags") & TNIO_FORMAT_SHARES_FILES) {
            TRY(has_signature_of(entry, input, &candidate, err));
        }
        if (candidate) {
            TRY(registry_find_id(ctx, TNIO_FORMAT_INTERFACE, tnio_value_key(formats, i),
                                 (const void **)&format, err));
            *out = format->list_members ? format : NULL;
        }
    }
    return TNIO_OK;
}

const char *suffix_of(const char *path) {
    const char *suffix = path ? strrchr(path, '.') : NULL;
    return suffix && suffix[1] && !strchr(suffix, '/') ? suffix : NULL;
}

const tnio_value *suffix_owner(const tnio_value *formats, const char *suffix) {
    for (int64_t i = 0; i < tnio_value_count(formats); i++) {
        if (alias_matches(text_member(tnio_value_at(formats, i), "alias"), suffix)) {
            return tnio_value_at(formats, i);
        }
    }
    return NULL;
}

tnio_status choose_output_format(tnio_job *job, const char *path, tnio_error **err) {
    const char *name = tnio_job_option(job, "format");
    const char *suffix = suffix_of(path);
    SCOPED(value, formats);
    if (suffix && !name) {
        TRY(registry_list(job->ctx, TNIO_FORMAT_INTERFACE, &formats, err));
        name = text_member(suffix_owner(formats, suffix), "id");
    }
    TRY(find_named(job, name ? name : default_format(job->ctx), err));
    TRY(refuse_foreign_suffix(job->format, suffix, err));
    if (suffix && !name && !tnio_value_get(&job->ctx->config, "format")) {
        SCOPED_BUFFER(text);
        buffer_printf(&text, "no installed format has the suffix %s, so it is %s", suffix,
                      job->format->id);
        tnio_job_advise(job, text.data);
    }
    return TNIO_OK;
}

tnio_status read_save_options(tnio_job *job, const char *path, tnio_error **err) {
    TRY(job_read_options(job, true, err));
    TRY(choose_output_format(job, path, err));
    return job_read_options(job, false, err);
}
