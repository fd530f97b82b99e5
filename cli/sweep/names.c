/* What inputs are called in an output, and which outputs would harm them. */
#include <libgen.h>

#include "cli/sweep/sweep.h"

static int by_name(const void *first, const void *second) {
    const sweep_input *a = *(const sweep_input *const *)first;
    const sweep_input *b = *(const sweep_input *const *)second;
    int order = compare_paths(a->name, b->name);
    return order ? order : (a > b) - (a < b);
}

tnio_status sweep_sort_by_name(const sweep *self, sweep_input ***out, tnio_error **err) {
    *out = allocate_array(sweep_count(self), sizeof(sweep_input *));
    TRY_MEMORY(*out, err);
    for (int64_t i = 0; i < sweep_count(self); i++) {
        (*out)[i] = sweep_at(self, i);
    }
    qsort((void *)*out, (size_t)sweep_count(self), sizeof(sweep_input *), by_name);
    return TNIO_OK;
}

/* Appends the parts of a path, each after a slash. It resolves no links, which are names too. */
static void append_parts(const char *path, int64_t length, buffer *out) {
    for (int64_t at = 0, size = 0; at < length; at += size + 1) {
        size = min_i64((int64_t)strcspn(path + at, "/"), length - at);
        bool is_dots = size <= 2 && (int64_t)strspn(path + at, ".") >= size;
        const char *slash = strrchr(buffer_text(out), '/');
        if (!is_dots) {
            buffer_printf(out, "/%.*s", (int)size, path + at);
        } else if (size == 2 && slash) {
            buffer_truncate(out, slash - buffer_text(out));
        }
    }
}

/* Gives the absolute path, and the length of the operand's folder in it. */
static tnio_status locate(const sweep_input *input, buffer *out, int64_t *folder_length,
                          tnio_error **err) {
    SCOPED_ARRAY(char, path);
    TRY(absolute_path(input->path, &path, err));
    int64_t length = (int64_t)strlen(path);
    int64_t folder = length - (int64_t)strlen(input->path) + input->folder_length;
    append_parts(path, folder, out);
    *folder_length = out->size;
    append_parts(path + folder, length - folder, out);
    /* The folder of an operand such as "." is the one above it. */
    const char *slash = strrchr(buffer_text(out), '/');
    *folder_length = min_i64(*folder_length, slash ? slash - buffer_text(out) : 0);
    return out->failed ? FAIL_MEMORY(err) : TNIO_OK;
}

/* Names start after `common` characters of the absolute paths, or if that is -1, after the folder.
 */
static tnio_status set_names(sweep *self, int64_t common, tnio_error **err) {
    for (int64_t i = 0; i < sweep_count(self); i++) {
        sweep_input *input = sweep_at(self, i);
        SCOPED_BUFFER(path);
        int64_t folder = 0;
        TRY(locate(input, &path, &folder, err));
        const char *name =
            buffer_text(&path) + min_i64((common < 0 ? folder : common) + 1, path.size);
        const char *suffix = name_suffix(name);
        free(input->name);
        input->name =
            strndup(name, strlen(name) - (is_format_suffix(self, suffix) ? strlen(suffix) : 0));
        TRY_MEMORY(input->name, err);
    }
    return TNIO_OK;
}

static tnio_status find_common_folder(const sweep *self, buffer *common, tnio_error **err) {
    for (int64_t i = 0; i < sweep_count(self); i++) {
        SCOPED_BUFFER(path);
        int64_t folder = 0;
        TRY(locate(sweep_at(self, i), &path, &folder, err));
        buffer_truncate(&path, folder);
        TRY_MEMORY(i > 0 || buffer_append(common, path.data, folder), err);
        while (common->size > 0 && !path_contains(buffer_text(common), buffer_text(&path))) {
            buffer_truncate(common, directory_length(buffer_text(common)) - 1);
        }
    }
    return TNIO_OK;
}

/* Patterns that overlap name a file twice. */
static tnio_status drop_repeats(sweep *self, tnio_error **err) {
    SCOPED(value, seen);
    int64_t kept = 0;
    tnio_value_new(&seen, err);
    for (int64_t i = 0; i < sweep_count(self); i++) {
        sweep_input input = *sweep_at(self, i);
        SCOPED_BUFFER(path);
        int64_t folder = 0;
        bool is_new = true;
        if (!*err && locate(&input, &path, &folder, err) == TNIO_OK &&
            utf8_is_valid(buffer_text(&path))) {
            tnio_value *files = tnio_value_put(seen, buffer_text(&path), err);
            is_new = !has_file(files, input.path);
            add_file(files, input.path, err);
        }
        if (is_new) {
            *sweep_at(self, kept++) = input;
        } else {
            free(input.path);
        }
    }
    buffer_truncate(&self->inputs, kept * (int64_t)sizeof(sweep_input));
    return tnio_error_status(*err);
}

tnio_status sweep_name_inputs(sweep *self, tnio_error **err) {
    for (int64_t i = 0; i < sweep_count(self); i++) {
        if (strcmp(sweep_at(self, i)->path, "-") == 0) {
            return FAIL(err, TNIO_ERR_OPTION, "standard input has no name to give its output");
        }
    }
    SCOPED_ARRAY(sweep_input *, sorted);
    SCOPED_BUFFER(common);
    TRY(drop_repeats(self, err));
    TRY(set_names(self, -1, err));
    TRY(sweep_sort_by_name(self, &sorted, err));
    for (int64_t i = 1; i < sweep_count(self); i++) {
        if (strcmp(sorted[i - 1]->name, sorted[i]->name) == 0) {
            TRY(find_common_folder(self, &common, err));
            return set_names(self, common.size, err);
        }
    }
    return TNIO_OK;
}

tnio_status sweep_list_files(const sweep *self, tnio_value **out, tnio_error **err) {
    TRY(tnio_value_new(out, err));
    for (int64_t i = 0; i < sweep_count(self); i++) {
        TRY(add_file(*out, sweep_at(self, i)->path, err));
    }
    return TNIO_OK;
}

tnio_status check_spares(const tnio_value *files, const char *what, const char *target,
                         tnio_error **err) {
    SCOPED_ARRAY(char, path);
    TRY(absolute_path(target, &path, err));
    /* The part that exists decides, wherever its links lead. */
    SCOPED_ARRAY(char, real);
    bool exists = true;
    for (char *part = path; !(real = realpath(part, NULL)) && part[1]; part = dirname(part)) {
        exists = false;
    }
    for (char *part = real; part && part[1]; part = dirname(part), exists = false) {
        if (has_file(files, part)) {
            return FAIL(err, TNIO_ERR_LOSSY, "cannot save %s: it %s %s; write elsewhere", target,
                        exists ? "is" : "lies inside", what);
        }
    }
    return TNIO_OK;
}

tnio_status check_is_new(const tnio_value *plan, const char *target, tnio_error **err) {
    struct stat status;
    bool holds_data =
        stat(target, &status) == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
    return !holds_data || int_member(plan, "may_replace")
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_LOSSY,
                      "cannot save %s: it exists and would be lost; write elsewhere, or replace it "
                      "with --overwrite",
                      target);
}
