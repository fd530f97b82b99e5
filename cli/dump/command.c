/* Finds what `tnio dump` is to print. */
#include "cli/dump/dump.h"

/* The tensor that the flags choose in an object. What is not given is -1 or NULL. */
typedef struct choice {
    int64_t site, block;
    const char *node, *edge;
} choice;

static bool chooses_any(choice part) {
    return part.site >= 0 || part.block >= 0 || part.node || part.edge;
}

static tnio_status dump_in_network(dump_style style, const char *path, const tnio_network *network,
                                   choice part, tnio_error **err) {
    if (!part.node && !part.edge) {
        return FAIL(
            err, TNIO_ERR_MISMATCH,
            "%s is a network, so choose --node NAME or --edge NAME; `tnio info` has the names",
            path);
    }
    int64_t index = part.node ? tnio_network_find_node(network, part.node)
                              : tnio_network_find_edge(network, part.edge);
    if (index < 0) {
        return FAIL(err, TNIO_ERR_NOT_FOUND, "there is no %s \"%.100s\"; `tnio info` has the names",
                    part.node ? "node" : "edge", part.node ? part.node : part.edge);
    }
    const tnio_tensor *tensor = part.node ? tnio_network_node(network, index)
                                          : tnio_network_weights(network, index, NULL, NULL);
    return tensor ? dump_tensor(style, path, tensor, part.block, err)
                  : FAIL(err, TNIO_ERR_NOT_FOUND, "the edge \"%.100s\" has no weights", part.edge);
}

static tnio_status dump_member(dump_style style, const tnio_document *document, const char *path,
                               choice part, tnio_error **err) {
    int64_t site = part.site;
    int64_t index = 0;
    SCOPED(error, absence);
    tnio_status status = tnio_document_find(document, path, &index, &absence);
    if (status == TNIO_ERR_NOT_FOUND && !chooses_any(part)) {
        return dump_attribute(style, document, path, err);
    }
    TRY(pass_error(err, &absence));
    path = tnio_document_path(document, index);
    if (tnio_document_kind(document, index) == TNIO_NETWORK) {
        return dump_in_network(style, path, tnio_document_network_at(document, index), part, err);
    }
    if (part.node || part.edge) {
        return FAIL(err, TNIO_ERR_MISMATCH, "%s is no network, so it has no nodes or edges", path);
    }
    const tnio_chain *chain = tnio_document_chain_at(document, index);
    const tnio_tensor *tensor =
        site < 0 ? tnio_document_tensor_at(document, index) : tnio_chain_site(chain, site);
    if (tensor) {
        return dump_tensor(style, path, tensor, part.block, err);
    }
    if (!chain) {
        return FAIL(err, TNIO_ERR_MISMATCH, "%s is no chain, so it has no sites", path);
    }
    int64_t sites = tnio_chain_num_sites(chain);
    return site >= 0
               ? FAIL(err, TNIO_ERR_NOT_FOUND,
                      "there is no site %" PRId64 ", as it has %" PRId64 ", from 0", site, sites)
               : FAIL(err, TNIO_ERR_MISMATCH,
                      "%s is a chain, so choose --site N, --schmidt or --entropy", path);
}

/* An error in reading numbers names its file already. */
static tnio_status blame(const char *file, tnio_error **err) {
    const char *name = strcmp(file, "-") == 0 ? "standard input" : file;
    bool has_name = *err && strstr(tnio_error_message(*err), name) == tnio_error_message(*err) &&
                    tnio_error_message(*err)[strlen(name)] == ':';
    return has_name ? tnio_error_status(*err) : tnio_error_prefix(err, name);
}

static tnio_status run_dump(invocation *call, tnio_error **err) {
    const char *file = call->operands[0];
    const char *object = last_argument(call, FLAG_MEMBER);
    bool of_bonds = call->flags & (FLAG_SCHMIDT | FLAG_ENTROPY);
    choice part = {.node = last_argument(call, FLAG_NODE), .edge = last_argument(call, FLAG_EDGE)};
    int64_t bond = 0;
    TRY(index_argument(call, FLAG_SITE, "--site", &part.site, err));
    TRY(index_argument(call, FLAG_BLOCK, "--block", &part.block, err));
    TRY(index_argument(call, FLAG_BOND, "--bond", &bond, err));
    if ((call->flags & FLAG_JSON) && (call->flags & FLAG_CSV)) {
        return FAIL(err, TNIO_ERR_OPTION, "give only one of --json and --csv");
    }
    if ((part.site >= 0) + (part.node != NULL) + (part.edge != NULL) > 1) {
        return FAIL(err, TNIO_ERR_OPTION, "give only one of --site, --node and --edge");
    }
    if (of_bonds ? chooses_any(part) : bond >= 0) {
        return FAIL(err, TNIO_ERR_OPTION,
                    "--schmidt and --entropy go with --bond, and tensors with --site, --node, "
                    "--edge and --block");
    }
    dump_style style = call->flags & FLAG_JSON  ? AS_JSON
                       : call->flags & FLAG_CSV ? AS_CSV
                                                : AS_TEXT;
    SCOPED(document, document);
    for (const flag_argument *next = call->arguments; next->bit; next++) {
        if (next->bit == FLAG_OUTPUT_OPTION && !(of_bonds && same_text(next->text, "member"))) {
            return FAIL(err, TNIO_ERR_OPTION, "-o takes only member, with --schmidt or --entropy");
        }
    }
    if (of_bonds) {
        TRY(open_state(call, file, object, &document, err));
        const char *member = last_argument(call, FLAG_OUTPUT_OPTION);
        if (member) {
            TRY(tnio_options_set(call->open_options, member, option_value(member), err));
        }
        dump_bonds(call, style, document, bond, err);
        return blame(file, err);
    }
    /* The option "object" refuses the path of an attribute, and "branch" does not look inside an
     * object for another. */
    bool is_object = chooses_any(part) || (object && holds_object(call, file, object));
    if (object) {
        TRY(tnio_options_set(call->open_options, is_object ? "object" : "branch", object, err));
    }
    TRY(open_operand(call, file, &document, err));
    clear_progress();
    dump_member(style, document, is_object ? NULL : object, part, err);
    return blame(file, err);
}

const command dump_command = {
    .name = "dump",
    .operands = "FILE",
    .summary = "print an array, a tensor's blocks, or Schmidt values and entropies",
    .description =
        "Prints numbers with digits that read back exactly, as text, CSV or JSON. numpy.loadtxt\n"
        "reads the text of an array or of one block.\n\n"
        "--object names an array, a tensor, a chain, a network or a single value. Without it,\n"
        "the file's main object is taken. A site or a node is read alone, and printed as "
        "stored.\n\n"
        "--schmidt and --entropy measure the normalised state on each bond. The entropy is von\n"
        "Neumann's, in nats. An infinite state gives its stored Schmidt values, after a check.\n"
        "A network has them if it is a chain. -o member=M takes one member of a multiplet.\n\n"
        "Examples:\n"
        "  tnio dump results.h5 --object /measurements/Sz\n"
        "  tnio dump psi.tnio --site 3 --block 0 --json\n"
        "  tnio dump peps.tnio --node I0,1\n"
        "  tnio dump psi.tnio --entropy --csv\n"
        "  tnio dump psi.tnio --schmidt --bond 5\n",
    .least_operands = 1,
    .most_operands = 1,
    .flags = FLAG_JSON | FLAG_CSV | FLAG_MEMBER | FLAG_SITE | FLAG_NODE | FLAG_EDGE | FLAG_BLOCK |
             FLAG_SCHMIDT | FLAG_ENTROPY | FLAG_BOND | FLAG_INPUT_OPTION | FLAG_OUTPUT_OPTION,
    .run = run_dump};
