#include <libgen.h>
#include <tnio/plot.h>
#include <unistd.h>

#include "cli/cli.h"
#include "support/system/files.h"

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

static tnio_status draw(const invocation *call, const tnio_document *document, char **out,
                        tnio_error **err) {
    const char *source = call->operands[0];
    if (tnio_document_num_objects(document) != 1) {
        /* The failed look-up lists what there is to choose from. */
        tnio_document_tensor(document, NULL, err);
        fail_at(err, "%s%s", source,
                tnio_document_num_objects(document) > 1 ? ": it needs --object" : "");
        return TNIO_ERR_NOT_FOUND;
    }
    SCOPED_ARRAY(char, name);
    SCOPED_BUFFER(title);
    name = strdup(strcmp(source, "-") == 0 ? "standard input" : source);
    const char *path = tnio_document_path(document, 0);
    TRY_MEMORY(name && buffer_printf(&title, "%s%s%s", basename(name), path[1] ? ": " : "",
                                     path[1] ? path : ""),
               err);
    const tnio_chain *chain = tnio_document_chain_at(document, 0);
    return chain ? tnio_plot_chain(chain, title.data, call->open_options, out, err)
                 : tnio_plot_tensor(tnio_document_tensor_at(document, 0), title.data,
                                    call->open_options, out, err);
}

static tnio_status run_plot(invocation *call, tnio_error **err) {
    const char *target = call->operands[1];
    SCOPED(document, document);
    SCOPED(output, output);
    SCOPED_ARRAY(char, svg);
    TRY(check_picture_target(call->operands[0], target, err));
    TRY(open_operand(call, call->operands[0], &document, err));
    TRY(draw(call, document, &svg, err));
    if (strcmp(target, "-") == 0) {
        TRY(tnio_output_to_fd(STDOUT_FILENO, "standard output", &output, err));
    } else {
        TRY(tnio_output_to_path(target, &output, err));
    }
    defer_interrupts();
    return tnio_output_save_bytes(output, svg, (int64_t)strlen(svg), call->save_options, err);
}

const command plot_command = {
    .name = "plot",
    .operands = "FILE OUT.svg",
    .summary = "draw a chain's bonds and entanglement, or a tensor's blocks",
    .description =
        "Draws what FILE holds as SVG. For an MPS or MPO that is each bond's dimension by sector\n"
        "and, where it can be had, the entanglement entropy. For a tensor it is the blocks, "
        "shaded\n"
        "by norm. If FILE holds several objects, choose one with --object.\n\n"
        "Examples:\n"
        "  tnio plot psi.h5 psi.svg\n"
        "  tnio plot run.h5 --object /psi - | rsvg-convert -f pdf -o psi.pdf\n",
    .least_operands = 2,
    .most_operands = 2,
    .flags = FLAG_OBJECT | FLAG_INPUT_OPTION,
    .run = run_plot};
