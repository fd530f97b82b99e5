/* An installed format as a contender. */
#include "cli/bench/bench.h"
#include "cli/compare.h"
#include "cli/files.h"

/* A format that needs more zeros than this, as a dense one does, could fill the disk. */
enum { MAX_GROWTH = 4, HARMLESS_SIZE = 64 << 20 };

typedef struct format_state {
    const tnio_format *format; /* of the state, in a checkpoint */
    bool is_checkpoint;
    tnio_options *save_options, *open_options;
    tnio_options *own_options; /* without those that reshape a document */
    tnio_document *fitted;
    /* Another library's format saves the workload as it reads it back from this file, so that the
     * figures are those of the format, and not of a conversion. */
    char *converted_path;
    workload converted;
} format_state;

static void release(void *state) {
    format_state *self = state;
    if (self) {
        tnio_options_free(self->save_options);
        tnio_options_free(self->open_options);
        tnio_options_free(self->own_options);
        tnio_document_free(self->fitted);
        free(self->converted_path);
        free(self);
    }
}

static bool is_own_option(const tnio_format *format, const char *key) {
    for (const tnio_option *const *option = format->options; option && *option; option++) {
        if (same_text((*option)->name, key)) {
            return true;
        }
    }
    return false;
}

static tnio_status choose_format(format_state *self, tnio_context *ctx, const char *name,
                                 tnio_error **err) {
    SCOPED(error, missing);
    if (tnio_context_find(ctx, TNIO_FORMAT_INTERFACE, name, (const void **)&self->format,
                          &missing) != TNIO_OK) {
        return FAIL(err, TNIO_ERR_OPTION, "%s", tnio_error_message(missing));
    }
    tnio_options_set(self->own_options, "format", name, err);
    return tnio_options_set(self->save_options, "format", name, err);
}

static tnio_status parse_choice(format_state *self, tnio_context *ctx, const char *choice,
                                tnio_error **err) {
    SCOPED_ARRAY(char, text);
    text = strdup(choice);
    char *rest = text;
    TRY_MEMORY(text, err);
    tnio_options_new(&self->save_options, err);
    tnio_options_new(&self->own_options, err);
    tnio_options_new(&self->open_options, err);
    TRY(tnio_options_set(self->open_options, "any_gauge", "true", err));
    TRY(choose_format(self, ctx, strsep(&rest, ","), err));
    self->is_checkpoint = same_text(self->format->id, "checkpoint");
    if (self->is_checkpoint) {
        TRY(choose_format(self, ctx, "cbor", err));
    }
    while (rest) {
        char *value = strsep(&rest, ",");
        const char *key = strsep(&value, "=");
        if (!value) {
            return FAIL(err, TNIO_ERR_OPTION, "\"%s\" is not of the form KEY=VALUE", key);
        }
        if (same_text(key, "format")) {
            TRY(choose_format(self, ctx, value, err));
        } else {
            TRY(tnio_options_set(self->save_options, key, value, err));
        }
        bool is_for_every_call = same_text(key, "threads") || same_text(key, "isolate");
        if (is_for_every_call) {
            TRY(tnio_options_set(self->open_options, key, value, err));
        }
        if (is_for_every_call || is_own_option(self->format, key)) {
            TRY(tnio_options_set(self->own_options, key, value, err));
        }
    }
    return TNIO_OK;
}

tnio_status check_format_choice(tnio_context *ctx, const char *choice, tnio_error **err) {
    format_state *state = allocate_array(1, sizeof *state);
    tnio_status status = state ? parse_choice(state, ctx, choice, err) : FAIL_MEMORY(err);
    release(state);
    return status;
}

static tnio_status save_as(const format_state *self, const tnio_document *document,
                           const char *path, const tnio_options *options, tnio_error **err) {
    return self->is_checkpoint ? save_sample_checkpoint(document, path, options, err)
                               : tnio_save(document, path, options, err);
}

static tnio_status check_growth(const contender *self, const tnio_document *fitted,
                                tnio_error **err) {
    SCOPED_ARRAY(tnio_tensor *, tensors);
    int64_t count = 0;
    int64_t size = 0;
    TRY(tnio_document_list_tensors(fitted, &tensors, &count, err));
    for (int64_t i = 0; i < count; i++) {
        size += tnio_tensor_size(tensors[i]);
    }
    return size > HARMLESS_SIZE && size / MAX_GROWTH > self->work->size
               ? FAIL(err, TNIO_ERR_LIMIT, "it would enlarge the numbers to %s",
                      format_size(size).text)
               : TNIO_OK;
}

/* Files are recognised by content, as a user's are, unless that does not lead to this format. */
static tnio_status choose_detection(format_state *self, tnio_context *ctx, const char *path,
                                    tnio_error **err) {
    SCOPED(document, probed);
    tnio_open(ctx, path, self->open_options, &probed, NULL);
    return self->format->open && !same_text(tnio_document_format(probed), self->format->id)
               ? tnio_options_set(self->open_options, "format", self->format->id, err)
               : TNIO_OK;
}

/* One round trip that is not timed. It also warms the format's code up. */
static tnio_status rehearse(contender *self, const char *path, tnio_error **err) {
    format_state *state = self->state;
    const tnio_document *document = self->work->document;
    tnio_context *ctx = tnio_document_context(document);
    SCOPED(document, fitted);
    SCOPED(document, loaded);
    if (!state->format->save) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "it only reads");
    }
    TRY(tnio_document_fit(document, NULL, state->save_options, &fitted, err));
    TRY(check_growth(self, fitted, err));
    TRY(save_as(state, document, path, state->save_options, err));
    if (!state->is_checkpoint) {
        TRY(choose_detection(state, ctx, path, err));
    }
    TRY(tnio_load(ctx, path, state->open_options, &loaded, err));
    if (!state->format->capabilities) {
        remove_tree(path);
        state->fitted = TAKE(fitted);
        return check_same_document(state->fitted, loaded, err);
    }
    state->converted_path = strdup(path);
    return state->converted_path ? check_same_numbers(fitted, loaded, err) : FAIL_MEMORY(err);
}

static tnio_status begin(contender *self, tnio_error **err) {
    format_state *state = self->state;
    SCOPED(document, document);
    if (!state->converted_path) {
        return TNIO_OK;
    }
    TRY(tnio_open(tnio_document_context(self->work->document), state->converted_path,
                  state->open_options, &document, err));
    return workload_adopt(&state->converted, self->work->name, document, err);
}

static void end(contender *self) {
    workload_clear(&((format_state *)self->state)->converted);
}

static tnio_status save(const contender *self, const char *path, bool is_durable, sample *result,
                        tnio_error **err) {
    const format_state *state = self->state;
    /* A format that only writes is read back as another kind of object, so it saves the original.
     */
    const tnio_document *converted = state->format->open ? state->converted.document : NULL;
    tnio_options *options = converted ? state->own_options : state->save_options;
    if (state->is_checkpoint && !is_durable) {
        return TNIO_OK;
    }
    TRY(tnio_options_set(options, "sync", is_durable ? "true" : "false", err));
    sample start = meter_start();
    TRY(save_as(state, converted ? converted : self->work->document, path, options, err));
    *result = meter_stop(start);
    return TNIO_OK;
}

static tnio_status map_tensor(const tnio_tensor *tensor, tnio_error **err) {
    const void *data = NULL;
    if (tnio_tensor_view(tensor, 0, &data, NULL) == TNIO_OK) {
        touch_pages(data, tnio_tensor_size(tensor));
        return TNIO_OK;
    }
    for (int64_t i = 0, size = 0; i < tnio_tensor_num_blocks(tensor); i++) {
        tnio_tensor_block(tensor, i, NULL, NULL, NULL, &size, err);
        TRY(tnio_tensor_view_block(tensor, i, 0, &data, err));
        touch_pages(data, size);
    }
    return TNIO_OK;
}

static tnio_status map(const tnio_document *expected, const tnio_document *opened, sample start,
                       sample *result, tnio_error **err) {
    SCOPED_ARRAY(tnio_tensor *, saved);
    SCOPED_ARRAY(tnio_tensor *, mapped);
    int64_t num_saved = 0;
    int64_t count = 0;
    TRY(tnio_document_list_tensors(opened, &mapped, &count, err));
    for (int64_t i = 0; i < count; i++) {
        if (map_tensor(mapped[i], err) == TNIO_ERR_UNSUPPORTED) {
            tnio_error_free(TAKE(*err));
            return TNIO_OK;
        }
        TRY(tnio_error_status(*err));
    }
    *result = meter_stop(start);
    TRY(tnio_document_list_tensors(expected, &saved, &num_saved, err));
    for (int64_t i = 0; i < num_saved; i++) {
        TRY(check_same_blocks(saved[i], i < count ? mapped[i] : NULL, err));
    }
    return TNIO_OK;
}

static tnio_status load(const contender *self, step which, const char *path, sample *result,
                        tnio_error **err) {
    const format_state *state = self->state;
    const tnio_document *expected = state->fitted ? state->fitted : state->converted.document;
    tnio_context *ctx = tnio_document_context(expected);
    SCOPED(document, loaded);
    if (which == STEP_SITE_LOAD && !middle_site(expected)) {
        return TNIO_OK;
    }
    sample start = meter_start();
    if (which == STEP_LOAD || which == STEP_COLD_LOAD) {
        TRY(tnio_load(ctx, path, state->open_options, &loaded, err));
        *result = meter_stop(start);
        return check_same_document(expected, loaded, err);
    }
    TRY(tnio_open(ctx, path, state->open_options, &loaded, err));
    if (which == STEP_MAP) {
        return map(expected, loaded, start, result, err);
    }
    TRY(tnio_tensor_load(middle_site(loaded), err));
    *result = meter_stop(start);
    return check_same_blocks(middle_site(expected), middle_site(loaded), err);
}

static tnio_status take(contender *self, step which, const char *directory, sample *result,
                        tnio_error **err) {
    SCOPED_ARRAY(char, path);
    TRY(join_path(directory, "state", &path, err));
    return which == STEP_SAVE || which == STEP_DURABLE_SAVE
               ? save(self, path, which == STEP_DURABLE_SAVE, result, err)
               : load(self, which, path, result, err);
}

tnio_status add_format(field *self, const char *choice, tnio_error **err) {
    static const contender_type type = {"format", begin, take, end, release};
    contender *added = NULL;
    SCOPED_BUFFER(path);
    SCOPED(error, problem);
    TRY(field_add(self, &type, choice, allocate_array(1, sizeof(format_state)), &added, err));
    TRY_MEMORY(buffer_printf(&path, "%s/%" PRId64, self->directory,
                             BUFFER_COUNT(&self->contenders, contender)),
               err);
    tnio_context *ctx = tnio_document_context(self->work->document);
    /* A broken plugin must not stop the others. */
    if (parse_choice(added->state, ctx, choice, &problem) != TNIO_OK) {
        contender_withdraw(added, &problem, false);
        return TNIO_OK;
    }
    tnio_status status = rehearse(added, path.data, &problem);
    if (status == TNIO_ERR_OPTION) {
        return FAIL(err, status, "--format %s: %s", choice, tnio_error_message(problem));
    }
    if (status != TNIO_OK) {
        contender_withdraw(added, &problem,
                           status == TNIO_ERR_UNSUPPORTED || status == TNIO_ERR_LOSSY ||
                               status == TNIO_ERR_LIMIT || status == TNIO_ERR_GAUGE);
    }
    return TNIO_OK;
}
