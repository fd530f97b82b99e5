/* What the commands share for reading their arguments, and opening the files that those name. */
#include <libgen.h>
#include <unistd.h>

#include "cli/cli.h"
#include "support/private.h"
#include "support/system/files.h"
#include "support/types.h"

const char *argument_at(const invocation *call, uint64_t bit, int64_t index) {
    const flag_argument *given = call->arguments;
    while (given->bit && (given->bit != bit || index-- > 0)) {
        given++;
    }
    return given->text;
}

const char *last_argument(const invocation *call, uint64_t bit) {
    const char *text = NULL;
    for (const flag_argument *given = call->arguments; given->bit; given++) {
        text = given->bit == bit ? given->text : text;
    }
    return text;
}

bool can_open_again(const char *path) {
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 &&
           (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

/* A silent try with one more option. */
static bool opens_with(const invocation *call, const char *path, const char *key,
                       const char *value) {
    SCOPED(options, options);
    SCOPED(document, document);
    SCOPED(error, failure);
    tnio_options_copy(call->open_options, &options, &failure);
    tnio_options_on_note(options, NULL, NULL);
    tnio_options_set(options, key, value, &failure);
    return can_open_again(path) &&
           tnio_open(call->ctx, path, options, &document, &failure) == TNIO_OK;
}

bool holds_object(const invocation *call, const char *path, const char *object) {
    return opens_with(call, path, "object", object);
}

tnio_status forbid_by_default(const invocation *call, const char *option, tnio_error **err) {
    for (const flag_argument *given = call->arguments; given->bit; given++) {
        if (given->bit == FLAG_INPUT_OPTION && same_text(given->text, option)) {
            return TNIO_OK;
        }
    }
    return tnio_options_set(call->open_options, option, "false", err);
}

tnio_status refuse_damaged_members(invocation *call, tnio_error **err) {
    call->refuses_damage = true;
    return forbid_by_default(call, "skip_damaged", err);
}

static tnio_status open_path(const invocation *call, const char *path, tnio_document **out,
                             tnio_error **err) {
    SCOPED(error, fault);
    tnio_status status = tnio_open(call->ctx, path, call->open_options, out, &fault);
    if (call->refuses_damage && job_may_skip(NULL, status) &&
        opens_with(call, path, "skip_damaged", "true")) {
        return FAIL(err, status, "%s; -i skip_damaged=true takes the rest of the file",
                    tnio_error_message(fault));
    }
    return pass_error(err, &fault);
}

tnio_status open_operand(const invocation *call, const char *path, tnio_document **out,
                         tnio_error **err) {
    if (strcmp(path, "-") != 0) {
        return open_path(call, path, out, err);
    }
    if (isatty(STDIN_FILENO)) {
        return FAIL(err, TNIO_ERR_OPTION,
                    "standard input is a terminal; pipe a file in, or name one");
    }
    SCOPED(input, input);
    TRY(tnio_input_from_fd(STDIN_FILENO, "standard input", &input, err));
    return tnio_open_from(call->ctx, input, call->open_options, out, err);
}

tnio_status open_side(const invocation *call, const char *path, const char *object,
                      tnio_document **out, tnio_error **err) {
    if (object) {
        TRY(tnio_options_set(call->open_options, "object", object, err));
    }
    TRY(open_operand(call, path, out, err));
    return tnio_options_set(call->open_options, "other_formats", tnio_document_format(*out), err);
}

static void print_note_on(void *path, const char *text) {
    print_problem("note: %s: %s", (const char *)path, text);
}

static tnio_status add_as_mps(const char *path, tnio_document *whole, int64_t index,
                              tnio_document *out, tnio_error **err) {
    const char *place = tnio_document_path(whole, index);
    SCOPED(chain, chain);
    SCOPED(options, options);
    TRY(tnio_options_new(&options, err));
    tnio_options_on_note(options, print_note_on, (void *)path);
    TRY_AT(tnio_network_to_chain(tnio_document_network_at(whole, index), TNIO_MPS, options, &chain,
                                 err),
           err, "%s%s%s", path, place[1] ? ": object " : "", place[1] ? place : "");
    /* The sites follow the outputs, and a pipe gives the nodes in their own order. */
    if (!can_open_again(path)) {
        TRY(tnio_document_load(whole, NULL, err));
    }
    return tnio_document_add_chain(out, place, chain, err);
}

tnio_status open_state(const invocation *call, const char *path, const char *object,
                       tnio_document **out, tnio_error **err) {
    SCOPED(document, whole);
    SCOPED_BUFFER(paths);
    TRY(open_side(call, path, object, &whole, err));
    int64_t count = 0;
    int64_t found = 0;
    int32_t wanted = TNIO_NETWORK;
    for (int64_t i = 0; i < tnio_document_num_objects(whole); i++) {
        wanted = tnio_document_kind(whole, i) == TNIO_MPS ? TNIO_MPS : wanted;
    }
    for (int64_t i = 0; i < tnio_document_num_objects(whole); i++) {
        const tnio_value *types =
            types_at(tnio_document_types(whole), tnio_document_path(whole, i));
        bool is_second_name = !object && tnio_value_get(type_info(types), "same_as");
        if (tnio_document_kind(whole, i) == wanted && !is_second_name) {
            buffer_printf(&paths, "%s%s", count++ ? ", " : "", tnio_document_path(whole, i));
            found = i;
        }
    }
    SCOPED_BUFFER(others);
    if (!object && types_list_states(tnio_document_types(whole), &others) > 0) {
        return FAIL(
            err, TNIO_ERR_MISMATCH,
            "%s: choose an MPS with --object, since it holds a state that is no chain: %.400s",
            path, others.failed ? "" : buffer_text(&others) + 2);
    }
    if (count == 0) {
        const char *hint = tnio_private_suggest_chain(whole);
        return object ? FAIL(err, TNIO_ERR_MISMATCH, "%s: object %s is not an MPS", path, object)
                      : FAIL(err, TNIO_ERR_NOT_FOUND, "%s: it holds no MPS%s%s", path,
                             hint ? "; " : "", hint ? hint : "");
    }
    if (!object && tnio_value_get(type_info(tnio_document_types(whole)), TYPE_INCOMPLETE)) {
        return FAIL(err, TNIO_ERR_MISMATCH,
                    "%s: choose a state with --object, since one could not be read: %.400s", path,
                    buffer_text(&paths));
    }
    if (count > 1) {
        return FAIL(err, TNIO_ERR_MISMATCH,
                    "%s: choose one of its %" PRId64 " states with --object: %.400s", path, count,
                    buffer_text(&paths));
    }
    TRY(tnio_document_new(call->ctx, out, err));
    if (tnio_document_kind(whole, found) == TNIO_NETWORK) {
        return add_as_mps(path, whole, found, *out, err);
    }
    return tnio_document_add_from(*out, tnio_document_path(whole, found), whole, found, err);
}

tnio_status read_two_sides(const invocation *call, const char *objects[2], tnio_error **err) {
    uint64_t bit = call->flags & FLAG_MEMBER ? FLAG_MEMBER : FLAG_OBJECT;
    objects[0] = argument_at(call, bit, 0);
    objects[1] = last_argument(call, bit);
    TRY(tnio_options_set(call->open_options, "other_formats", "*", err));
    if (argument_at(call, bit, 2)) {
        return FAIL(err, TNIO_ERR_OPTION, "give --object once for both files, or once for each");
    }
    return strcmp(call->operands[0], "-") == 0 && strcmp(call->operands[1], "-") == 0
               ? FAIL(err, TNIO_ERR_OPTION, "only one of the two can be standard input")
               : TNIO_OK;
}

tnio_status index_argument(const invocation *call, uint64_t bit, const char *name, int64_t *out,
                           tnio_error **err) {
    const char *text = last_argument(call, bit);
    *out = -1;
    return !text || (parse_integer(text, out) && *out >= 0)
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_OPTION, "%s takes a number from 0, not \"%s\"", name, text);
}

tnio_status check_is_no_terminal(const char *target, tnio_error **err) {
    return strcmp(target, "-") == 0 && isatty(STDOUT_FILENO)
               ? FAIL(err, TNIO_ERR_OPTION,
                      "standard output is a terminal; redirect it, or name a file")
               : TNIO_OK;
}

tnio_status open_target(const char *path, tnio_output **out, tnio_error **err) {
    defer_interrupts();
    return strcmp(path, "-") == 0 ? tnio_output_to_fd(STDOUT_FILENO, "standard output", out, err)
                                  : tnio_output_to_path(path, out, err);
}

static const char *suffix_of(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot : "";
}

/* For "-", the file behind the standard stream `fd`. */
static bool identify(const char *operand, int fd, struct stat *out) {
    return (strcmp(operand, "-") == 0 ? fstat(fd, out) : stat(operand, out)) == 0;
}

/* Through a link, if the target is one. */
static bool lies_in(const char *target, const struct stat *directory) {
    SCOPED_ARRAY(char, path);
    path = realpath(target, NULL);
    path = path ? path : strdup(target);
    struct stat parent;
    return path && stat(dirname(path), &parent) == 0 && is_same_file(directory, &parent);
}

static tnio_status check_input_survives(const char *source, const char *target, tnio_error **err) {
    struct stat input;
    struct stat output;
    if (!identify(source, STDIN_FILENO, &input)) {
        return TNIO_OK;
    }
    if (S_ISREG(input.st_mode) && identify(target, STDOUT_FILENO, &output) &&
        is_same_file(&input, &output)) {
        return FAIL(err, TNIO_ERR_LOSSY,
                    "%s: will not replace the input with its picture; write to another name",
                    target);
    }
    /* Even a new file does harm: tenet refuses a directory that holds one. */
    if (S_ISDIR(input.st_mode) && strcmp(target, "-") != 0 && lies_in(target, &input)) {
        return FAIL(err, TNIO_ERR_LOSSY,
                    "%s: a picture inside the input would make it unreadable; write it elsewhere",
                    target);
    }
    return TNIO_OK;
}

/* A target with another suffix is a mistake: a wish for PNG, or a data file named by a wildcard. */
static tnio_status check_suffix(const char *target, tnio_error **err) {
    const char *suffix = suffix_of(target);
    return !*suffix || equal_ignoring_case(suffix, ".svg")
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_OPTION, "%s: the picture is SVG, so its name must end in .svg",
                      target);
}

tnio_status check_picture_target(const char *source, const char *target, tnio_error **err) {
    TRY(check_input_survives(source, target, err));
    return check_suffix(target, err);
}

tnio_status save_picture(const invocation *call, const char *target, const char *svg,
                         tnio_error **err) {
    SCOPED(output, output);
    TRY(open_target(target, &output, err));
    return tnio_output_save_bytes(output, svg, (int64_t)strlen(svg), call->save_options, err);
}
