#include "core/isolation/isolate.h"

#include <sys/stat.h>
#include <unistd.h>

#include "core/io/input.h"
#include "core/isolation/remote.h"

/* Set only in a child, which has one thread. */
static bool is_child;

bool must_isolate(const tnio_job *job, const tnio_format *format) {
    return !is_child && (format->flags & TNIO_FORMAT_MAY_CRASH) && job_flag(job, "isolate");
}

/* The format's id, a habit for each tensor and the description, with a NUL between them. */
static tnio_status summarise(const tnio_document *document, buffer *out, tnio_error **err) {
    SCOPED(value, description);
    SCOPED_ARRAY(char, text);
    tnio_document_describe(document, &description, err);
    TRY(tnio_value_print(description, TNIO_JSON_EXACT, &text, err));
    buffer_append(out, document->format->id, (int64_t)strlen(document->format->id) + 1);
    for (tensor_walk at = {.document = document}; walk_next(&at);) {
        buffer_append(out, &(char){remote_habit(at.tensor)}, 1);
    }
    buffer_append(out, "", 1);
    return buffer_append_text(out, text) ? TNIO_OK : FAIL_MEMORY(err);
}

static _Noreturn void open_in_child(channel *link, tnio_job *job, tnio_input *input, open_fn open) {
    tnio_options reporting;
    tnio_error *fault = NULL;
    tnio_error *unseen = NULL;
    tnio_document *document = NULL;
    is_child = true;
    watch_job(NULL);
    input_forget_threads(input);
    remote_report(link, job, &reporting);
    {
        SCOPED_BUFFER(summary);
        (void)(open(job, input, &document, &fault) == TNIO_OK &&
               summarise(document, &summary, &fault));
        remote_answer(link, &fault, summary.data, summary.size, &unseen);
    }
    remote_await(link, NULL, document, NULL, &unseen);
    _exit(EXIT_SUCCESS);
}

static tnio_status restore(channel *link, tnio_job *job, const buffer *summary, tnio_document **out,
                           tnio_error **err) {
    const char *id = buffer_text(summary);
    const char *end = id + summary->size;
    const char *habits = id + strlen(id) + 1;
    TRY(habits < end && habits + strlen(habits) < end ? TNIO_OK : channel_reject(link, err));
    const char *text = habits + strlen(habits) + 1;
    SCOPED(value, description);
    SCOPED(document, document);
    TRY(registry_find_id(job->ctx, TNIO_FORMAT_INTERFACE, id, (const void **)&job->format, err));
    tnio_value_parse(job->ctx, text, end - text, TNIO_JSON_EXACT, &description, err);
    tnio_document_new(job->ctx, &document, err);
    TRY(tnio_document_restore(document, description, NULL, NULL, err));
    document->format = job->format;
    int64_t index = 0;
    for (tensor_walk at = {.document = document}; walk_next(&at); index++) {
        TRY(habits[index] ? remote_attach(link, at.tensor, index, habits[index], err)
                          : channel_reject(link, err));
    }
    *out = TAKE(document);
    return TNIO_OK;
}

tnio_status open_isolated(tnio_job *job, tnio_input *input, open_fn open, tnio_document **out,
                          tnio_error **err) {
    SCOPED_CHANNEL(link);
    SCOPED_BUFFER(summary);
    TRY(input_spool(input, err));
    TRY(channel_start(job, input_descriptor(input), tnio_input_size(input), &link, err));
    if (link->child == 0) {
        open_in_child(link, job, input, open);
    }
    TRY(remote_await(link, job, NULL, &summary, err));
    return restore(link, job, &summary, out, err);
}

static _Noreturn void save_in_child(channel *link, tnio_job *job, const tnio_document *document,
                                    tnio_output *output) {
    tnio_options reporting;
    tnio_error *fault = NULL;
    int64_t index = 0;
    is_child = true;
    watch_job(NULL);
    remote_report(link, job, &reporting);
    for (tensor_walk at = {.document = document}; walk_next(&at); index++) {
        if (at.tensor->numbers.reader) {
            char habit = remote_habit(at.tensor);
            /* Forgotten and not released: what it holds is the parent's. */
            at.tensor->numbers = (numbers){0};
            remote_attach(link, at.tensor, index, habit, &fault);
        }
    }
    tnio_error_set(&fault, fault ? TNIO_OK : job->format->save(job, document, output, &fault),
                   NULL);
    remote_answer(link, &fault, NULL, 0, &(tnio_error *){NULL});
    _exit(EXIT_SUCCESS);
}

tnio_status save_isolated(tnio_job *job, const tnio_document *document, tnio_output *output,
                          tnio_error **err) {
    SCOPED_CHANNEL(link);
    SCOPED_BUFFER(nothing);
    struct stat old = {0};
    int32_t fd = -1;
    if (stat(tnio_output_target(output), &old) != 0 && errno == ENOENT) {
        return job->format->save(job, document, output, err);
    }
    TRY(tnio_output_path(output, &(const char *){NULL}, &fd, err));
    TRY(channel_start(job, fd, old.st_size + min_i64(document_size(document), INT64_MAX / 2), &link,
                      err));
    if (link->child == 0) {
        save_in_child(link, job, document, output);
    }
    return remote_await(link, job, document, &nothing, err);
}
