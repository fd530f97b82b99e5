/* Options as the caller gave them, and a job: one call with its options checked. */
#pragma once

#include "core/base/value.h"

#define GAUGE_PREFIX "gauge."

struct tnio_options {
    tnio_value settings; /* a map of text */
    tnio_text_fn on_note;
    void *note_user;
    tnio_progress_fn on_progress;
    void *progress_user;
    buffer attachments;
};

/* See tnio_job_keep. */
typedef struct keepsake {
    void *state;
    void (*release)(void *state);
} keepsake;

struct tnio_job {
    tnio_context *ctx;           /* borrowed */
    const tnio_options *options; /* borrowed; may be NULL */
    uint32_t when;               /* TNIO_ON_OPEN, TNIO_ON_SAVE or neither */
    const tnio_format *format;   /* NULL until it is known */
    tnio_value settings;         /* checked, in their canonical spelling */
    const char *place;           /* put before notes; may be NULL */
    int64_t done, total;
    int64_t usual_threads; /* without the option; 0 for the default */
    bool is_on_heap;
    char *first_loss;   /* the text of the first tnio_job_note */
    buffer *held_notes; /* if set, notes wait here, each with its NUL */
    keepsake kept;
};

#define SCOPED_JOB(name, context, given, occasion)                                                 \
    __attribute__((cleanup(job_clear))) tnio_job name = {.ctx = (context),                         \
                                                         .options = (given),                       \
                                                         .when = (occasion),                       \
                                                         .settings = EMBEDDED_VALUE(TNIO_MAP)}

void job_clear(tnio_job *job);
/* Gives the notes that were held, and holds no more. */
void job_release_notes(tnio_job *job);
/* Moves a scoped job to the heap. */
tnio_status job_hand_over(tnio_job *job, tnio_job **out, tnio_error **err);
/* The option called `name`. Every other one that applies is offered to `others`, if given. */
const tnio_option *job_find_option(const tnio_job *job, const char *name, suggestion *others);
/* As tnio_job_option, but NULL if the format has its own option of that name. */
const char *job_yielding_option(const tnio_job *job, const char *name);
bool job_flag(const tnio_job *job, const char *name);
/* The option "threads", or 0 if it leaves the choice to us. `job` may be NULL. */
int64_t job_threads(const tnio_job *job);
