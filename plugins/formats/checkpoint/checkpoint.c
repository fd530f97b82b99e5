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

static int32_t is_cancelled(void *job, int64_t done, int64_t total) {
    (void)done, (void)total;
    return tnio_job_advance(job, 0, NULL) != TNIO_OK;
}

static tnio_status open_state(tnio_job *job, tnio_input *input, tnio_document *document,
                              tnio_error **err) {
    const char *path = NULL;
    const char *object = tnio_job_option(job, "object");
    SCOPED(options, options);
    SCOPED(document, state);
    tnio_options_new(&options, err);
    tnio_options_on_note(options, pass_note_on, job);
    tnio_options_on_progress(options, is_cancelled, job);
    /* The outer open checks gauges and expectations, so this inner one must not. */
    tnio_options_set(options, "any_gauge", "true", err);
    tnio_options_set(options, "strict", tnio_job_option(job, "strict"), err);
    tnio_options_set(options, "isolate", tnio_job_option(job, "isolate"), err);
    if (object) {
        TRY(tnio_options_set(options, "object", object, err));
    }
    tnio_input_path(input, &path, err);
    TRY(tnio_checkpoint_open(tnio_job_context(job), path, NULL, options, NULL, &state, err));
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
