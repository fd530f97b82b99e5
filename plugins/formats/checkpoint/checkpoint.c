/* Reads a checkpoint, or a run's newest good one, as the document that it holds. */
#include <tnio/run.h>

#include "support/support.h"

static int32_t probe(tnio_job *job, tnio_input *input) {
    (void)job;
    SCOPED(value, names);
    tnio_input_list(input, &names, NULL);
    if (list_has_text(names, "checkpoint.json")) {
        return TNIO_PROBE_LIKELY;
    }
    return list_has_text(names, "checkpoints") ? TNIO_PROBE_FALLBACK : TNIO_PROBE_NO;
}

static void pass_note_on(void *job, const char *text) {
    tnio_job_advise(job, text);
}

/* The inner open has several stages, and the longest one counts. */
typedef struct relay {
    tnio_job *job;
    int64_t done, total;
} relay;

static int32_t pass_progress_on(void *state, int64_t done, int64_t total) {
    relay *self = state;
    int64_t news = max_i64(done - self->done, 0);
    tnio_job_expect(self->job, total - self->total);
    self->done += news;
    self->total = max_i64(self->total, total);
    return tnio_job_advance(self->job, news, NULL) != TNIO_OK;
}

/* A part of a single checkpoint is cheaper to verify as it is read, while a run is read whole in
 * any case. Arrays that become a chain would be in memory twice, and an expectation must fail
 * before the numbers are loaded. */
static bool loads_at_once(tnio_job *job, tnio_input *input) {
    static const char *const obstacles[] = {"as", "expect_scalar", "expect_storage",
                                            "expect_symmetry"};
    for (int64_t i = 0; i < COUNT_OF(obstacles); i++) {
        if (tnio_job_option(job, obstacles[i])) {
            return false;
        }
    }
    return same_text(tnio_job_option(job, "will_load"), "true") &&
           (!tnio_job_option(job, "object") || probe(job, input) != TNIO_PROBE_LIKELY);
}

static tnio_status open_state(tnio_job *job, tnio_input *input, tnio_document *document,
                              tnio_error **err) {
    static const char *const passed_on[] = {"strict", "isolate", "object", "threads"};
    relay progress = {.job = job};
    SCOPED(options, options);
    SCOPED(document, state);
    tnio_options_new(&options, err);
    tnio_options_on_note(options, pass_note_on, job);
    tnio_options_on_progress(options, pass_progress_on, &progress);
    /* The outer open checks gauges and expectations, so this inner one must not. */
    tnio_options_set(options, "any_gauge", "true", err);
    for (int64_t i = 0; i < COUNT_OF(passed_on); i++) {
        if (tnio_job_option(job, passed_on[i])) {
            tnio_options_set(options, passed_on[i], tnio_job_option(job, passed_on[i]), err);
        }
    }
    TRY(tnio_checkpoint_open_from(tnio_job_context(job), input, loads_at_once(job, input), options,
                                  &state, err));
    for (int64_t i = 0; i < tnio_document_num_objects(state); i++) {
        TRY(tnio_document_add_from(document, tnio_document_path(state, i), state, i, err));
    }
    TRY(tnio_value_set_copy(tnio_document_types(document), tnio_document_types(state), err));
    return tnio_value_set_copy(tnio_document_attributes(document), tnio_document_attributes(state),
                               err);
}

static const tnio_format checkpoint_format = {
    .struct_size = sizeof(tnio_format),
    .flags = TNIO_FORMAT_READS_DIRECTORIES | TNIO_FORMAT_HAS_CHECKSUMS,
    .interface = TNIO_FORMAT_INTERFACE,
    .id = "checkpoint",
    .summary = "the state in a checkpoint, or in a run's newest good one",
    .signatures = (const char *const[]){NULL},
    .probe = probe,
    .open = open_state};

TNIO_LINKED_PLUGIN(checkpoint, TNIO_PLUGIN_VERSION, &checkpoint_format)
