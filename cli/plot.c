#include <libgen.h>
#include <tnio/plot.h>

#include "cli/cli.h"

static tnio_status draw(const invocation *call, const tnio_document *document, char **out,
                        tnio_error **err) {
    const char *source = call->operands[0];
    int64_t index = 0;
    TRY_AT(tnio_document_find(document, NULL, &index, err), err, "%s%s", source,
           tnio_document_num_objects(document) > 1 ? ": it needs --object" : "");
    SCOPED_ARRAY(char, name);
    SCOPED_BUFFER(title);
    name = strdup(strcmp(source, "-") == 0 ? "standard input" : source);
    const char *path = tnio_document_path(document, index);
    TRY_MEMORY(name && buffer_printf(&title, "%s%s%s", basename(name), path[1] ? ": " : "",
                                     path[1] ? path : ""),
               err);
    int32_t kind = tnio_document_kind(document, index);
    if (kind == TNIO_TENSOR) {
        return tnio_plot_tensor(tnio_document_tensor_at(document, index), title.data,
                                call->open_options, out, err);
    }
    if (kind == TNIO_MPS || kind == TNIO_MPO) {
        return tnio_plot_chain(tnio_document_chain_at(document, index), title.data,
                               call->open_options, out, err);
    }
    if (kind == TNIO_NETWORK) {
        return tnio_plot_network(tnio_document_network_at(document, index), title.data,
                                 call->open_options, out, err);
    }
    return FAIL(err, TNIO_ERR_UNSUPPORTED, "%s: cannot draw a %s", source, tnio_kind_name(kind));
}

static tnio_status run_plot(invocation *call, tnio_error **err) {
    const char *target = call->operands[1];
    SCOPED(document, document);
    SCOPED_ARRAY(char, svg);
    TRY(check_picture_target(call->operands[0], target, err));
    TRY(open_operand(call, call->operands[0], &document, err));
    TRY(draw(call, document, &svg, err));
    return save_picture(call, target, svg, err);
}

const command plot_command = {
    .name = "plot",
    .operands = "FILE OUT.svg",
    .summary = "draw a chain's bonds and entanglement, a network, or a tensor's blocks",
    .description =
        "Draws what FILE holds as SVG. For an MPS or MPO that is each bond's dimension by sector\n"
        "and, where it can be had, the entanglement entropy. For a tensor it is the blocks, "
        "shaded\n"
        "by norm. For a network it is the graph with its bond dimensions, at the stored positions\n"
        "if it has any. If FILE holds several states, choose one with --object.\n\n"
        "Examples:\n"
        "  tnio plot psi.h5 psi.svg\n"
        "  tnio plot run.h5 --object /psi - | rsvg-convert -f pdf -o psi.pdf\n",
    .least_operands = 2,
    .most_operands = 2,
    .flags = FLAG_OBJECT | FLAG_INPUT_OPTION,
    .run = run_plot};
