#include "core/operations/isolation/isolate.h"

#include <sys/stat.h>

#include "core/bytes/system.h"
#include "core/operations/isolation/process.h"
#include "core/operations/isolation/request.h"

/* A format that the program has registered exists in no other program. */
bool must_isolate(const tnio_job *job, const tnio_format *format) {
    return (format->flags & TNIO_FORMAT_MAY_CRASH) && job_flag(job, "isolate") && !is_helper() &&
           !registry_is_programs(job->ctx, TNIO_FORMAT_INTERFACE, format->id);
}

typedef struct question {
    const request *asked;
    tnio_job *job;
    buffer *answer;
} question;

static tnio_status put_question(helper *worker, void *user, tnio_error **err) {
    const question *self = user;
    int64_t probed = self->asked->head.first;
    if (probed && !helper_keeps(worker, probed)) {
        TRY(helper_keep(worker, probed, err));
    }
    return request_make(self->asked, worker, self->job, NULL, self->answer, err);
}

static tnio_status ask_about(message_kind kind, tnio_job *job, const tnio_format *format,
                             tnio_input *input, buffer *answer, tnio_error **err) {
    SCOPED_REQUEST(asked);
    TRY(request_begin(&asked, kind, job, format, err));
    TRY(request_add_input(&asked, job, input, err));
    if (kind == MESSAGE_PROBE) {
        TRY(request_begin_probing(job, &asked.head.first, err));
    }
    return with_helper(asked.head.first, put_question, &(question){&asked, job, answer}, err);
}

tnio_status probe_isolated(tnio_job *job, const tnio_format *format, tnio_input *input,
                           int32_t *confidence, tnio_error **err) {
    SCOPED_BUFFER(answer);
    TRY(ask_about(MESSAGE_PROBE, job, format, input, &answer, err));
    wire in = {.bytes = &answer};
    *confidence = (int32_t)wire_take_int(&in);
    return wire_check(&in, err);
}

tnio_status list_isolated(tnio_job *job, const tnio_format *format, tnio_input *input,
                          tnio_value *names, tnio_error **err) {
    SCOPED_BUFFER(answer);
    TRY(ask_about(MESSAGE_LIST, job, format, input, &answer, err));
    return wire_take_value(&(wire){.bytes = &answer}, names, err);
}

static tnio_status add_save(request *asked, const tnio_document *document, tnio_output *output,
                            tnio_error **err) {
    const char *path = NULL;
    TRY(tnio_output_path(output, &path, &asked->fd, err));
    wire_put_text(&asked->bytes, path);
    /* A path through /proc/self would lead the helper elsewhere. */
    SCOPED_ARRAY(char, target);
    target = realpath(tnio_output_target(output), NULL);
    if (!target && errno != ENOENT) {
        return FAIL_ERRNO(err, "cannot read the existing file");
    }
    wire_put_text(&asked->bytes, target);
    TRY(remote_put_document(&asked->bytes, document, err));
    for (tensor_walk at = {.document = document}; walk_next(&at);) {
        wire_put_int(&asked->bytes, remote_habit(at.tensor));
        wire_put_int(&asked->bytes, tnio_tensor_has_plugins(at.tensor));
    }
    return asked->bytes.failed ? FAIL_MEMORY(err) : TNIO_OK;
}

tnio_status save_isolated(tnio_job *job, const tnio_document *document, tnio_output *output,
                          tnio_error **err) {
    SCOPED_REQUEST(asked);
    SCOPED_HELPER(worker);
    SCOPED_BUFFER(answer);
    struct stat old = {0};
    (void)stat(tnio_output_target(output), &old);
    TRY(request_begin(&asked, MESSAGE_SAVE, job, job->format, err));
    TRY(add_save(&asked, document, output, err));
    asked.head.seconds =
        remote_seconds(job->ctx, old.st_size + min_i64(document_size(document), INT64_MAX / 2));
    TRY(pool_take(0, false, &worker, err));
    if (request_make(&asked, worker, job, document, &answer, err) != TNIO_OK) {
        /* Its library may not have been able to close the file. */
        return channel_abandon(&worker->link, err);
    }
    bool is_saved = wire_take_int(&(wire){.bytes = &answer});
    /* Otherwise the document needs a plugin that only this program has. */
    return is_saved ? TNIO_OK : job->format->save(job, document, output, err);
}
