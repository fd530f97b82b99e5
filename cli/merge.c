/* Gathers many files into one. Each is opened for its structure and, unless it is small, again when
 * the save asks for its numbers, so that only one is open at a time. */
#include <limits.h>

#include "cli/branches.h"
#include "cli/sweep/sweep.h"
#include "support/private.h"
#include "support/types.h"

/* So few numbers take less memory than their structure, and less time than a second open. */
enum { MOST_KEPT_BYTES = 1 << 15 };

typedef struct source {
    const char *path;
    tnio_document *structure; /* NULL once the merged document has it */
    struct stat version;
    tnio_value *description; /* of a folder, since its version does not show a change inside */
} source;

typedef struct merger {
    const invocation *call;
    const sweep *inputs;
    source *sources;
    tnio_options *silent; /* for the second open, whose notes were given by the first */
    const source *open;
    tnio_document *document; /* of `open`, as are the tensors */
    tnio_tensor **tensors;
    int64_t num_tensors;
    bool has_runs;
} merger;

static void close_source(merger *self) {
    tnio_free((void *)TAKE(self->tensors));
    tnio_document_free(TAKE(self->document));
    self->open = NULL;
}

static void merger_clear(merger *self) {
    close_source(self);
    for (int64_t i = 0; self->sources && i < sweep_count(self->inputs); i++) {
        tnio_document_free(self->sources[i].structure);
        tnio_value_free(self->sources[i].description);
    }
    free(self->sources);
    tnio_options_free(self->silent);
}

/* ---- Numbers --------------------------------------------------------------------------------- */

static tnio_status reopen(merger *self, const source *file, tnio_error **err) {
    SCOPED(value, description);
    struct stat now;
    close_source(self);
    TRY(tnio_open(self->call->ctx, file->path, self->silent, &self->document, err));
    TRY(tnio_document_list_tensors(self->document, &self->tensors, &self->num_tensors, err));
    if (file->description) {
        TRY(tnio_document_describe(self->document, &description, err));
    }
    if (stat(file->path, &now) != 0 || !is_unchanged(&file->version, &now) ||
        (description && !tnio_value_equal(description, file->description))) {
        return FAIL(err, TNIO_ERR_BUSY, "%s: it changed while it was being merged", file->path);
    }
    self->open = file;
    return TNIO_OK;
}

typedef struct bookmark {
    merger *merger;
    const source *file;
    int64_t index; /* among the file's tensors */
} bookmark;

static tnio_status copy_parts(void *user, int64_t count, const void *const *parts,
                              const int64_t *sizes, tnio_error **err) {
    (void)err;
    char **next = user;
    for (int64_t i = 0; i < count; i++) {
        *next = mempcpy(*next, parts[i], (size_t)sizes[i]);
    }
    return TNIO_OK;
}

/* A save reads on its own thread alone, so the merger needs no lock. */
static tnio_status read_bookmark(void *state, const tnio_tensor *tensor, int64_t offset,
                                 int64_t size, void *data, tnio_error **err) {
    (void)tensor, (void)offset;
    const bookmark *mark = state;
    merger *self = mark->merger;
    if (self->open != mark->file) {
        TRY(reopen(self, mark->file, err));
    }
    if (mark->index >= self->num_tensors || tnio_tensor_size(self->tensors[mark->index]) != size) {
        return FAIL(err, TNIO_ERR_BUSY, "%s: it changed while it was being merged",
                    mark->file->path);
    }
    /* Unlike a read, a stream needs no plugin for the symmetry. */
    return tnio_tensor_stream(self->tensors[mark->index], copy_parts, (void *)&data, err);
}

/* Makes the tensors let go of their file, by loading them or by giving them new readers. */
static tnio_status detach(merger *self, const source *file, tnio_error **err) {
    static const tnio_reader reader = {.struct_size = sizeof reader,
                                       .flags = TNIO_READER_WHOLE | TNIO_READER_LITTLE_ENDIAN,
                                       .read = read_bookmark,
                                       .release = free};
    SCOPED_ARRAY(tnio_tensor *, tensors);
    int64_t count = 0;
    TRY(tnio_document_list_tensors(file->structure, &tensors, &count, err));
    bool is_small = true;
    for (int64_t i = 0, room = MOST_KEPT_BYTES; is_small && i < count; i++) {
        room -= tnio_tensor_size(tensors[i]);
        is_small = room >= 0 && tnio_tensor_has_plugins(tensors[i]);
    }
    if (is_small) {
        return tnio_document_load(file->structure, self->silent, err);
    }
    for (int64_t i = 0; i < count; i++) {
        bookmark *mark = copy_array(&(bookmark){self, file, i}, 1, sizeof *mark);
        TRY_MEMORY(mark, err);
        TRY(tnio_tensor_set_reader(tensors[i], &reader, mark, err));
    }
    return TNIO_OK;
}

static tnio_status read_structure(const invocation *call, const sweep_input *input, void *user,
                                  tnio_value *entry, tnio_error **err) {
    (void)entry;
    merger *self = user;
    source *file = &self->sources[input - sweep_at(self->inputs, 0)];
    file->path = input->path;
    (void)stat(file->path, &file->version);
    TRY(open_operand(call, file->path, &file->structure, err));
    self->has_runs |= same_text(tnio_document_format(file->structure), "checkpoint");
    if (S_ISDIR(file->version.st_mode)) {
        TRY(tnio_document_describe(file->structure, &file->description, err));
    } else if (!S_ISREG(file->version.st_mode)) {
        return TNIO_OK; /* A pipe cannot be opened again. */
    }
    return detach(self, file, err);
}

/* ---- The tree (docs/formats/trees.md) -------------------------------------------------------- */

static bool clash(const sweep_input *a, const sweep_input *b) {
    size_t length = strlen(a->name);
    return strncmp(a->name, b->name, length) == 0 && (!b->name[length] || b->name[length] == '/');
}

/* An input keeps its suffix if its name would be another's, or that of another's folder. A run that
 * shares its folder with results gets one. */
static tnio_status name_members(const tnio_context *ctx, sweep *inputs, tnio_error **err) {
    SCOPED_ARRAY(sweep_input *, sorted);
    int64_t count = sweep_count(inputs);
    TRY(sweep_name_inputs(inputs, err));
    TRY(sweep_sort_by_name(inputs, &sorted, err));
    bool is_repeat = false;
    for (int64_t i = 0; i < count; i++) {
        SCOPED_BUFFER(name);
        const char *suffix = name_suffix(sorted[i]->path);
        buffer_append_printable(&name, sorted[i]->name);
        if (is_repeat || (i + 1 < count && clash(sorted[i], sorted[i + 1]))) {
            bool is_run = is_run_folder(ctx, sorted[i]->path);
            buffer_append_text(&name, is_format_suffix(inputs, suffix) ? suffix
                                      : is_run                         ? ".run"
                                                                       : "");
        }
        is_repeat = i + 1 < count && same_text(sorted[i]->name, sorted[i + 1]->name);
        TRY_MEMORY(!name.failed, err);
        free(sorted[i]->name);
        sorted[i]->name = buffer_take(&name);
        TRY_MEMORY(sorted[i]->name, err);
    }
    return TNIO_OK;
}

/* Each folder is a dict, with its members in the order in which they were found. */
static tnio_status list_member(tnio_value *node, const char *name, tnio_error **err) {
    SCOPED_ARRAY(char, parts);
    char *rest = parts = strdup(name);
    TRY_MEMORY(parts, err);
    while (rest) {
        const char *key = strsep(&rest, "/");
        if (!tnio_value_get(node, key)) {
            tnio_value *info = tnio_value_put(node, TYPE_INFO, err);
            put_text(info, "type", "dict", err);
            tnio_value_set_text(tnio_value_push(tnio_value_put(info, "order", err), err), key, err);
            TRY(tnio_value_set_map(tnio_value_put(node, key, err), err));
        }
        node = tnio_value_get(node, key);
    }
    return TNIO_OK;
}

static tnio_status gather(merger *self, tnio_document *whole, tnio_error **err) {
    SCOPED_ARRAY(sweep_input *, sorted);
    for (int64_t i = 0; i < sweep_count(self->inputs); i++) {
        TRY(list_member(tnio_document_types(whole), sweep_at(self->inputs, i)->name, err));
    }
    /* Objects that come in the order of their paths are added in constant time. */
    TRY(sweep_sort_by_name(self->inputs, &sorted, err));
    for (int64_t i = 0; i < sweep_count(self->inputs); i++) {
        source *file = &self->sources[sorted[i] - sweep_at(self->inputs, 0)];
        SCOPED_BUFFER(path);
        if (i > 0 && clash(sorted[i - 1], sorted[i])) {
            return FAIL(err, TNIO_ERR_MISMATCH, "%s and %s would both go to /%s; rename one",
                        sorted[i - 1]->path, file->path, sorted[i - 1]->name);
        }
        TRY_MEMORY(buffer_printf(&path, "/%s", sorted[i]->name), err);
        TRY_AT(add_branch(whole, buffer_text(&path), file->structure, "/", err), err, "%s",
               file->path);
        tnio_document_free(TAKE(file->structure));
    }
    return TNIO_OK;
}

/* ---- The command ----------------------------------------------------------------------------- */

static tnio_status check_target(const invocation *call, const sweep *inputs, const char *target,
                                tnio_error **err) {
    SCOPED(value, plan);
    SCOPED(value, files);
    TRY(tnio_private_plan_save(call->ctx, target, call->save_options, &plan, err));
    if (strcmp(target, "-") == 0) {
        return check_is_no_terminal(target, err);
    }
    TRY(sweep_list_files(inputs, &files, err));
    TRY(check_spares(files, "one of the inputs", target, err));
    return check_is_new(plan, target, err);
}

/* Whether each of its members is named after an input, and each of its objects is made again. */
static bool is_earlier_merge(const invocation *call, const char *target,
                             const tnio_document *whole) {
    SCOPED(options, options);
    SCOPED(document, old);
    SCOPED(error, failure);
    tnio_options_new(&options, &failure);
    tnio_options_set(options, "any_gauge", "true", &failure);
    tnio_options_set(options, "skip_damaged", "false", &failure);
    if (tnio_open(call->ctx, target, options, &old, &failure) != TNIO_OK) {
        return false;
    }
    bool is_covered = true;
    const tnio_value *attributes = tnio_document_attributes(old);
    for (int64_t i = 0; is_covered && tnio_value_key(attributes, i); i++) {
        is_covered = tnio_value_get(tnio_document_types(whole), tnio_value_key(attributes, i));
    }
    for (int64_t i = 0, index = 0; is_covered && i < tnio_document_num_objects(old); i++) {
        is_covered = tnio_document_find(whole, tnio_document_path(old, i), &index, NULL) == TNIO_OK;
    }
    return is_covered;
}

/* The walk leaves the target out, so that a merge can be repeated. It must not be a result. */
static tnio_status check_is_no_result(const invocation *call, const char *target,
                                      const tnio_document *whole, tnio_error **err) {
    struct stat status;
    bool is_empty = stat(target, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0;
    return is_empty || is_earlier_merge(call, target, whole)
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_LOSSY,
                      "cannot save %s: it lies among the inputs, and holds what they do not; "
                      "write elsewhere, or remove it first",
                      target);
}

static tnio_status run_merge(invocation *call, tnio_error **err) {
    const char *target = last_argument(call, FLAG_INTO);
    if (!target) {
        return FAIL(err, TNIO_ERR_OPTION, "name the file to write with --into");
    }
    SCOPED_SWEEP(inputs);
    __attribute__((cleanup(merger_clear))) merger self = {.call = call, .inputs = &inputs};
    SCOPED(document, whole);
    SCOPED(output, output);
    TRY(refuse_damaged_members(call, err));
    TRY(sweep_find(call, false, &inputs, err));
    TRY(name_members(call->ctx, &inputs, err));
    TRY(check_target(call, &inputs, target, err));
    TRY_ALLOCATE(self.sources, sweep_count(&inputs), err);
    TRY(tnio_options_copy(call->open_options, &self.silent, err));
    tnio_options_on_note(self.silent, NULL, NULL);
    tnio_options_on_progress(self.silent, NULL, NULL);
    TRY(sweep_each(call, &inputs, read_structure, &self, err));
    if (call->failed) {
        return FAIL(err, TNIO_ERR_CORRUPT, "%s was not written, since it would be incomplete",
                    target);
    }
    if (self.has_runs) {
        SCOPED(job, job);
        TRY(tnio_job_new(call->ctx, call->save_options, 0, &job, err));
        TRY(tnio_job_note(
            job,
            "of a run, only what its newest checkpoint was given is merged, even if the run has "
            "not finished; its parameters, steps and rows stay in its folder",
            err));
    }
    TRY(tnio_document_new(call->ctx, &whole, err));
    TRY(gather(&self, whole, err));
    if (inputs.holds_output) {
        TRY(check_is_no_result(call, target, whole, err));
    }
    TRY(open_target(target, &output, err));
    return tnio_save_to(whole, output, call->save_options, err);
}

const command merge_command = {
    .name = "merge",
    .operands = "PATH... --into FILE",
    .summary = "gather many files into one",
    .description =
        "Writes one FILE that has all of each input under the input's name, without its suffix:\n"
        "/psi of sweep/g0.5.h5 becomes /g0.5/psi. Folders are searched as by `tnio info`. The\n"
        "format and the options are those of `tnio convert`.\n\n"
        "If any input cannot be read, nothing is written. A FILE that exists needs --overwrite,\n"
        "and is replaced, not added to.\n\n"
        "Examples:\n"
        "  tnio merge sweep --into all.tnio\n"
        "  tnio merge g*.h5 --into all.h5 --to tenpy\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .flags = FLAG_INTO | FLAG_TO | FLAG_OBJECT | FLAG_OUTPUT_OPTION | FLAG_INPUT_OPTION |
             FLAG_STRICT | FLAG_LOSSY | FLAG_OVERWRITE,
    .run = run_merge};
