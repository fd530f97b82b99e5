#include "core/operations/isolation/request.h"

#include "core/bytes/input.h"

void request_clear(request *self) {
    buffer_clear(&self->bytes);
}

static void put_directory(void *out, plugin_source source, const char *directory) {
    wire_put_text(out, directory);
    wire_put_int(out, source);
}

tnio_status request_begin(request *self, message_kind kind, const tnio_job *job,
                          const tnio_format *format, tnio_error **err) {
    buffer *out = &self->bytes;
    /* The helper must not take a library of the same id for a kind that only the program has. */
    SCOPED(value, own_kinds);
    tnio_value_new(&own_kinds, err);
    TRY(registry_list_programs_kinds(job->ctx, own_kinds, err));
    self->head.kind = kind;
    wire_put_int(out, job->ctx->serial);
    registry_each_directory(job->ctx, put_directory, out);
    wire_put_text(out, "");
    buffer_append(out, &job->ctx->limits, sizeof(limits));
    wire_put_value(out, own_kinds);
    wire_put_text(out, format->id);
    wire_put_int(out, job->when);
    wire_put_int(out, job->total);
    wire_put_value(out, &job->settings);
    return out->failed ? FAIL_MEMORY(err) : TNIO_OK;
}

static void forget_probed_file(void *file) {
    pool_forget(*(int64_t *)file);
    free(file);
}

int64_t request_probed_file(const tnio_job *job) {
    const int64_t *file = tnio_job_kept(job, forget_probed_file);
    return file ? *file : 0;
}

tnio_status request_begin_probing(tnio_job *job, int64_t *file, tnio_error **err) {
    *file = request_probed_file(job);
    if (*file == 0) {
        *file = pool_new_file();
        int64_t *kept = copy_array(file, 1, sizeof *file);
        TRY_MEMORY(kept, err);
        tnio_job_keep(job, kept, forget_probed_file);
    }
    return TNIO_OK;
}

/* Scanning for plugins takes longer than a small file, so the last context is used again. */
static tnio_status take_context(wire *in, tnio_context **out, tnio_error **err) {
    static tnio_context *last;
    static int64_t last_serial;
    SCOPED(context, fresh);
    int64_t serial = wire_take_int(in);
    if (serial != last_serial) {
        TRY(tnio_context_new_bare(&fresh, err));
        TRY(add_linked_plugins(fresh, err));
    }
    for (const char *directory = NULL; *(directory = wire_take_text(in));) {
        plugin_source source = (plugin_source)wire_take_int(in);
        if (fresh) {
            TRY(registry_add_directory(fresh, source, directory, err));
        }
    }
    if (fresh) {
        tnio_context_free(last);
        last = TAKE(fresh);
        last_serial = serial;
    }
    wire_take_bytes(in, &last->limits, sizeof(limits));
    *out = last;
    return wire_take_value(in, &last->hidden, err);
}

tnio_status request_take_job(wire *in, tnio_job *job, tnio_error **err) {
    TRY(take_context(in, &job->ctx, err));
    TRY(registry_find_id(job->ctx, TNIO_FORMAT_INTERFACE, wire_take_text(in),
                         (const void **)&job->format, err));
    job->when = (uint32_t)wire_take_int(in);
    job->total = wire_take_int(in);
    return wire_take_value(in, &job->settings, err);
}

tnio_status request_add_input(request *self, const tnio_job *job, tnio_input *input,
                              tnio_error **err) {
    input_place place;
    TRY(input_share(input, &place, err));
    self->fd = place.fd;
    self->head.seconds = remote_seconds(job->ctx, input_stored_bytes(input));
    wire_put_text(&self->bytes, place.path);
    wire_put_int(&self->bytes, place.base);
    wire_put_int(&self->bytes, place.size);
    return self->bytes.failed ? FAIL_MEMORY(err) : TNIO_OK;
}

tnio_status request_take_input(wire *in, int fd, tnio_input **out, tnio_error **err) {
    input_place place = {.fd = fd};
    place.path = wire_take_text(in);
    place.base = wire_take_int(in);
    place.size = wire_take_int(in);
    return input_from_place(&place, out, err);
}

tnio_status request_make(const request *self, helper *worker, tnio_job *job,
                         const tnio_document *document, buffer *answer, tnio_error **err) {
    message head = self->head;
    head.size = self->bytes.size;
    worker->link.seconds = head.seconds;
    buffer_truncate(answer, 0);
    TRY(channel_send(&worker->link, head, self->bytes.data, self->fd, err));
    return remote_await(&worker->link, job, document, answer, err);
}

tnio_status with_helper(int64_t file, work_fn work, void *user, tnio_error **err) {
    for (bool must_be_fresh = false;; must_be_fresh = true) {
        SCOPED_HELPER(worker);
        TRY(pool_take(file, must_be_fresh, &worker, err));
        tnio_status status = work(worker, user, err);
        if (!worker->link.has_crashed || worker->is_fresh) {
            return status;
        }
        error_clear(err);
    }
}
