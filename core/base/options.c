/* Options as the caller gives them. */
#include "core/base/job.h"

typedef struct attachment {
    const char *name;
    const void *data;
} attachment;

tnio_status tnio_options_new(tnio_options **out, tnio_error **err) {
    ENTER_OUT(err, out);
    *out = copy_array(&(tnio_options){.settings = EMBEDDED_VALUE(TNIO_MAP)}, 1, sizeof **out);
    return *out ? TNIO_OK : FAIL_MEMORY(err);
}

tnio_status tnio_options_copy(const tnio_options *self, tnio_options **out, tnio_error **err) {
    ENTER_OUT(err, out);
    SCOPED(options, copy);
    TRY(tnio_options_new(&copy, err));
    if (self) {
        tnio_options_on_note(copy, self->on_note, self->note_user);
        tnio_options_on_progress(copy, self->on_progress, self->progress_user);
        TRY(tnio_value_set_copy(&copy->settings, &self->settings, err));
        for (int64_t i = 0; i < BUFFER_COUNT(&self->attachments, attachment); i++) {
            const attachment *held = (const attachment *)self->attachments.data + i;
            TRY(tnio_options_attach(copy, held->name, held->data, err));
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
    ENTER(err, self, key, value);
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

tnio_status tnio_options_attach(tnio_options *self, const char *name, const void *data,
                                tnio_error **err) {
    ENTER(err, self, name);
    TRY_MEMORY(buffer_try_append(&self->attachments, &(attachment){name, data}, sizeof(attachment)),
               err);
    return TNIO_OK;
}

const void *tnio_job_attachment(const tnio_job *job, const char *name) {
    const buffer *all = job && job->options ? &job->options->attachments : NULL;
    for (int64_t i = all ? BUFFER_COUNT(all, attachment) : 0; i-- > 0;) {
        const attachment *held = (const attachment *)all->data + i;
        if (same_text(held->name, name)) {
            return held->data;
        }
    }
    return NULL;
}
