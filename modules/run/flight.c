#include "modules/run/flight.h"

#include <stdatomic.h>
#include <unistd.h>

#include "support/system/signals.h"

struct flight {
    flight_fn work;
    void *state;
    void (*release)(void *state);
    tnio_options *given, *own;
    tnio_job *caller; /* has the callback of `given` */
    pid_t process;
    pthread_t thread;
    bool has_thread;

    /* The thread's, until `has_ended`. */
    buffer notes; /* each with its NUL */
    tnio_error *fault;
    atomic_bool has_ended;
};

static void flight_free(flight *self) {
    tnio_job_free(self->caller);
    tnio_options_free(self->given);
    tnio_options_free(self->own);
    buffer_clear(&self->notes);
    tnio_error_free(self->fault);
    free(self);
}

static void hold_note(void *notes, const char *text) {
    buffer_append(notes, text, (int64_t)strlen(text) + 1);
}

static void *fly(void *user) {
    flight *self = user;
    self->work(self->state, self->own, &self->fault);
    self->release(self->state);
    self->has_ended = true;
    return NULL;
}

tnio_status flight_start(tnio_context *ctx, const tnio_options *options, flight_fn work,
                         void *state, void (*release)(void *state), flight **out,
                         tnio_error **err) {
    flight *self = NULL;
    TRY_ALLOCATE(self, 1, err);
    *self = (flight){.work = work, .state = state, .release = release, .process = getpid()};
    tnio_options_copy(options, &self->given, err);
    tnio_options_copy(options, &self->own, err);
    if (tnio_job_new(ctx, self->given, 0, &self->caller, err) != TNIO_OK) {
        flight_free(self);
        return tnio_error_status(*err);
    }
    tnio_options_on_note(self->own, hold_note, &self->notes);
    tnio_options_on_progress(self->own, NULL, NULL);
    *out = self;
    self->has_thread = start_deaf_thread(&self->thread, fly, self);
    if (!self->has_thread) {
        fly(self);
    }
    return TNIO_OK;
}

bool flight_has_failed(const flight *self) {
    return self && self->has_ended && self->fault;
}

bool flight_is_cut_off(const flight *self) {
    return self && self->process != getpid() && !self->has_ended;
}

static void give_notes(const flight *self) {
    const char *text = buffer_text(&self->notes);
    for (const char *end = text + self->notes.size; text < end; text += strlen(text) + 1) {
        tnio_job_advise(self->caller, text);
    }
    if (self->notes.failed) {
        tnio_job_advise(self->caller, "a note was lost for lack of memory");
    }
}

tnio_status flight_land(flight *self, tnio_error **err) {
    tnio_status status = TNIO_OK;
    if (self->process == getpid()) {
        if (self->has_thread) {
            pthread_join(self->thread, NULL);
        }
        give_notes(self);
        if (err) {
            status = pass_error(err, &self->fault);
        } else if (self->fault) {
            tnio_job_advise(self->caller, tnio_error_message(self->fault));
        }
    }
    flight_free(self);
    return status;
}
