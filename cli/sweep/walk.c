/* Finds the results in folders, among the logs, scripts and pictures that lie beside them. */
#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/files.h"
#include "cli/sweep/sweep.h"
#include "support/private.h"

enum { MAX_NAMED = 3, HEAD_SIZE = 512, LEAST_TEXT = 8 };

static const char DIGITS[] = "0123456789";
/* Results that no format reads. They fail, so that nobody takes them for checked or converted. */
static const char OTHER_RESULTS[] = ".pkl .pklz .pickle .mat .jld .jld2 .jls .pt .pth ";
static const char COMPRESSED[] = ".gz .bz2 .xz .zst ";

typedef struct walker {
    const invocation *call;
    sweep *found;
    bool audits;
    const char *root; /* the real path of the operand */
    const char *run;  /* the innermost one that is being walked, or NULL */
    int64_t folder_length;
    tnio_value *output, *folders; /* sets of files */
    tnio_value *result_suffixes;  /* of the files that were recognised */
    int64_t num_passed;
    buffer passed; /* the first of their names */
} walker;

static void walker_clear(walker *self) {
    tnio_value_free(self->output);
    tnio_value_free(self->folders);
    tnio_value_free(self->result_suffixes);
    buffer_clear(&self->passed);
}

void sweep_clear(sweep *self) {
    for (int64_t i = 0; i < sweep_count(self); i++) {
        free(sweep_at(self, i)->path);
        free(sweep_at(self, i)->name);
    }
    buffer_clear(&self->inputs);
    free(self->suffixes);
}

/* ---- Names ----------------------------------------------------------------------------------- */

/* Numbers go by their values, also with decimals: g0.25, g0.5, g2, g10. */
static int compare_naturally(const struct dirent **first, const struct dirent **second) {
    const char *a = (*first)->d_name;
    const char *b = (*second)->d_name;
    for (bool are_decimals = false; *a && *b;) {
        size_t length_a = strspn(a, DIGITS);
        size_t length_b = strspn(b, DIGITS);
        if (length_a == 0 || length_b == 0) {
            if (*a != *b) {
                break;
            }
            a++, b++;
            continue;
        }
        size_t zeros_a = are_decimals ? 0 : strspn(a, "0");
        size_t zeros_b = are_decimals ? 0 : strspn(b, "0");
        int64_t excess = (int64_t)(length_a - zeros_a) - (int64_t)(length_b - zeros_b);
        int order =
            memcmp(a + zeros_a, b + zeros_b, excess < 0 ? length_a - zeros_a : length_b - zeros_b);
        if (excess != 0 || order != 0) {
            return (are_decimals && order != 0) || excess == 0 ? order : (int)excess;
        }
        a += length_a, b += length_b;
        /* Of g1.h5 and g1.5.h5, the one with decimals is the greater. */
        bool goes_on_a = *a == '.' && strspn(a + 1, DIGITS) > 0;
        bool goes_on_b = *b == '.' && strspn(b + 1, DIGITS) > 0;
        if (goes_on_a != goes_on_b) {
            return goes_on_a - goes_on_b;
        }
        are_decimals = goes_on_a && !are_decimals;
    }
    return *a != *b ? strcmp(a, b) : strcmp((*first)->d_name, (*second)->d_name);
}

const char *name_suffix(const char *path) {
    const char *dot = strrchr(path, '.');
    bool is_suffix = dot && dot > path && dot[-1] != '/' && !strchr(dot, '/');
    return is_suffix && strspn(dot + 1, DIGITS) == 0 ? dot : "";
}

static bool is_listed(const char *suffixes, const char *suffix) {
    char word[32];
    return *suffix && snprintf(word, sizeof word, "%s ", suffix) < (int)sizeof word &&
           !strchr(suffix, ' ') && strcasestr(suffixes, word);
}

bool is_format_suffix(const sweep *self, const char *suffix) {
    return is_listed(self->suffixes, suffix);
}

static bool is_named_as_result(const walker *self, const char *name) {
    char inner[NAME_MAX + 1];
    const char *outer = name_suffix(name);
    (void)snprintf(inner, sizeof inner, "%.*s",
                   (int)(strlen(name) - (is_listed(COMPRESSED, outer) ? strlen(outer) : 0)), name);
    return is_format_suffix(self->found, name_suffix(inner)) ||
           is_listed(OTHER_RESULTS, name_suffix(inner));
}

/* ---- Files ----------------------------------------------------------------------------------- */

typedef struct file_key {
    char text[48];
} file_key;

static bool find_key(const char *path, file_key *out) {
    struct stat status;
    return stat(path, &status) == 0 &&
           snprintf(out->text, sizeof out->text, "%" PRIu64 " %" PRIu64, (uint64_t)status.st_dev,
                    (uint64_t)status.st_ino) > 0;
}

tnio_status add_file(tnio_value *set, const char *path, tnio_error **err) {
    file_key key;
    return find_key(path, &key) ? put_bool(set, key.text, true, err) : tnio_error_status(*err);
}

bool has_file(const tnio_value *set, const char *path) {
    file_key key;
    return tnio_value_count(set) > 0 && find_key(path, &key) && tnio_value_get(set, key.text);
}

static bool starts_as_text(const char *path) {
    char head[HEAD_SIZE];
    SCOPED_FD(fd);
    fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, head, sizeof head);
    return size >= LEAST_TEXT && !memchr(head, 0, (size_t)size);
}

/* NULL if no format takes it. `*status` then says why. */
static const char *format_of(const walker *self, const char *path, tnio_status *status) {
    const char *id = NULL;
    *status = tnio_private_detect(self->call->ctx, path, &id, NULL);
    return id;
}

static bool is_one_document(const walker *self, const char *folder) {
    SCOPED_ARRAY(char, first_site);
    SCOPED(error, failure);
    tnio_status status = TNIO_OK;
    const char *format = format_of(self, folder, &status);
    /* The format checkpoint tries any folder whose members have the names of a run's. */
    if (is_artifact(self->call->ctx, folder, self->audits) ||
        (format && !same_text(format, "checkpoint"))) {
        return true;
    }
    /* An MPS of tenet that has lost its list of sites must not pass as so many sound tensors. */
    return join_path(folder, "000.npz", &first_site, &failure) == TNIO_OK &&
           same_text(format_of(self, first_site, &status), "tenet");
}

/* ---- Walking --------------------------------------------------------------------------------- */

static tnio_status add_input(walker *self, const char *path, bool is_doubtful, tnio_error **err) {
    SCOPED_ARRAY(char, copy);
    copy = strdup(path);
    sweep_input added = {copy, self->folder_length, is_doubtful, false, NULL};
    TRY_MEMORY(copy && buffer_try_append(&self->found->inputs, &added, sizeof added), err);
    copy = NULL;
    return TNIO_OK;
}

static tnio_status pass_over(walker *self, const char *path) {
    if (self->num_passed++ < MAX_NAMED) {
        buffer_printf(&self->passed, "%s%s", self->passed.size ? ", " : "", path);
    }
    return TNIO_OK;
}

static tnio_status visit_file(walker *self, const char *path, const char *name, tnio_error **err) {
    tnio_status status = TNIO_OK;
    if (is_named_as_result(self, name)) {
        return add_input(self, path, false, err);
    }
    if (format_of(self, path, &status) && utf8_is_valid(name_suffix(name))) {
        TRY(put_bool(self->result_suffixes, name_suffix(name), true, err));
    }
    bool is_unknown = status == TNIO_ERR_FORMAT || status == TNIO_ERR_TRUNCATED;
    return is_unknown && starts_as_text(path) ? pass_over(self, path)
                                              : add_input(self, path, is_unknown, err);
}

/* Whether a link leads above the operand, or to a folder that the walk reaches by its own name. */
static bool leads_back(const walker *self, const char *path) {
    struct stat status;
    SCOPED_ARRAY(char, real);
    real = lstat(path, &status) == 0 && S_ISLNK(status.st_mode) ? realpath(path, NULL) : NULL;
    return real && (path_contains(real, self->root) ||
                    (path_contains(self->root, real) && !strstr(real + strlen(self->root), "/.")));
}

static bool belongs_to_run(const walker *self, const char *path) {
    const char *member = self->run ? path + strlen(self->run) : NULL;
    return member && is_part_of_run(self->run, member + (*member == '/'));
}

static tnio_status walk(walker *self, const char *folder, tnio_error **err);

/* Jobs leave results of their own beside a run's files. */
static tnio_status walk_run(walker *self, const char *folder, tnio_error **err) {
    const char *outer = self->run;
    self->run = folder;
    tnio_status status = walk(self, folder, err);
    self->run = outer;
    return status;
}

static tnio_status visit(walker *self, const char *folder, const char *name, tnio_error **err) {
    SCOPED_BUFFER(joined);
    struct stat status;
    bool has_slash = folder[strlen(folder) - 1] == '/';
    TRY_MEMORY(buffer_printf(&joined, "%s%s%s", folder, has_slash ? "" : "/", name), err);
    const char *path = buffer_text(&joined);
    if (is_one_of(name, NAMES(".", "..")) || strstr(name, TEMPORARY_MARK) ||
        strstr(name, SCRATCH_PREFIX) == name || belongs_to_run(self, path)) {
        return TNIO_OK;
    }
    if (has_file(self->output, path)) {
        self->found->holds_output |= name[0] != '.';
        return TNIO_OK;
    }
    if (name[0] == '.') {
        return pass_over(self, path);
    }
    if (stat(path, &status) != 0) {
        return add_input(self, path, false, err);
    }
    if (!S_ISDIR(status.st_mode)) {
        return S_ISREG(status.st_mode) ? visit_file(self, path, name, err) : pass_over(self, path);
    }
    if (leads_back(self, path) || has_file(self->folders, path)) {
        return TNIO_OK;
    }
    if (is_run_folder(self->call->ctx, path)) {
        TRY(add_input(self, path, false, err));
        return walk_run(self, path, err);
    }
    return is_one_document(self, path) ? add_input(self, path, false, err) : walk(self, path, err);
}

static tnio_status walk(walker *self, const char *folder, tnio_error **err) {
    SCOPED_ARRAY(struct dirent *, entries);
    TRY(add_file(self->folders, folder, err));
    int count = scandir(folder, &entries, NULL, compare_naturally);
    for (int i = 0; i < count; i++) {
        if (!*err) {
            visit(self, folder, entries[i]->d_name, err);
        }
        free(entries[i]);
    }
    return count < 0 ? add_input(self, folder, false, err) : tnio_error_status(*err);
}

/* A file that no format takes is a damaged result if sound ones have its suffix. */
static void settle_doubts(walker *self, int64_t first) {
    int64_t kept = first;
    for (int64_t i = first; i < sweep_count(self->found); i++) {
        sweep_input input = *sweep_at(self->found, i);
        if (!input.is_doubtful || tnio_value_get(self->result_suffixes, name_suffix(input.path))) {
            *sweep_at(self->found, kept++) = input;
        } else {
            pass_over(self, input.path);
            free(input.path);
        }
    }
    buffer_truncate(&self->found->inputs, kept * (int64_t)sizeof(sweep_input));
}

static tnio_status add_named(walker *self, const char *path, tnio_error **err) {
    int64_t length = (int64_t)strlen(path);
    while (length > 0 && path[length - 1] == '/') {
        length--;
    }
    const char *slash = memrchr(path, '/', (size_t)length);
    self->folder_length = slash ? slash + 1 - path : 0;
    TRY(add_input(self, path, false, err));
    sweep_at(self->found, sweep_count(self->found) - 1)->is_named = true;
    return TNIO_OK;
}

static tnio_status add_operand(walker *self, const char *path, tnio_error **err) {
    struct stat status;
    SCOPED_ARRAY(char, real);
    bool is_folder = strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    bool is_run = is_folder && is_run_folder(self->call->ctx, path);
    if (is_run) {
        TRY(add_named(self, path, err));
    }
    int64_t first = sweep_count(self->found);
    if (is_run || (is_folder && !is_one_document(self, path))) {
        self->root = real = realpath(path, NULL);
        self->folder_length = (int64_t)strlen(path);
    }
    if (real) {
        TRY(tnio_value_set_map(self->folders, err));
        TRY(is_run ? walk_run(self, path, err) : walk(self, path, err));
        settle_doubts(self, first);
    }
    bool has_results = sweep_count(self->found) > first;
    self->found->is_many |= has_results;
    /* A folder without results is an input too, so it fails. */
    return has_results || is_run ? TNIO_OK : add_named(self, path, err);
}

/* Lets an -i option be for only some of the inputs. One that suits none still fails with each. */
static tnio_status share_options(const walker *self, tnio_error **err) {
    SCOPED(value, formats);
    SCOPED_BUFFER(list);
    TRY(tnio_value_new(&formats, err));
    for (int64_t i = 0; i < sweep_count(self->found); i++) {
        const char *path = sweep_at(self->found, i)->path;
        tnio_status status = TNIO_OK;
        const char *format = can_open_again(path) ? format_of(self, path, &status) : NULL;
        if (format && !tnio_value_get(formats, format)) {
            TRY(put_bool(formats, format, true, err));
            TRY_MEMORY(buffer_printf(&list, "%s,", format), err);
        }
    }
    return tnio_options_set(self->call->open_options, "other_formats", buffer_text(&list), err);
}

tnio_status sweep_find(const invocation *call, bool audits, sweep *out, tnio_error **err) {
    __attribute__((cleanup(walker_clear))) walker self = {call, out, .audits = audits};
    const char *into = last_argument(call, FLAG_INTO);
    tnio_value_new(&self.output, err);
    tnio_value_new(&self.folders, err);
    tnio_value_new(&self.result_suffixes, err);
    TRY(tnio_private_list_suffixes(call->ctx, &out->suffixes, err));
    if (into) {
        TRY(add_file(self.output, into, err));
    }
    out->is_many = call->num_operands > 1;
    for (int i = 0; i < call->num_operands; i++) {
        TRY(add_operand(&self, call->operands[i], err));
    }
    if (self.num_passed > 0 && out->is_many) {
        print_problem("note: passed over %" PRId64 " hidden or other file%s: %s%s", self.num_passed,
                      plural(self.num_passed), buffer_text(&self.passed),
                      self.num_passed > MAX_NAMED ? ", ..." : "");
    }
    return out->is_many && (call->flags & FLAG_INPUT_OPTION) ? share_options(&self, err) : TNIO_OK;
}
