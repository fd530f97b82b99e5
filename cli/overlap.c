#include <tnio/mps.h>

#include "cli/cli.h"

static void print_report(const tnio_value *report) {
    const tnio_value *overlap = tnio_value_get(report, "overlap");
    print_line("fidelity    %s", format_magnitude(report, "fidelity").text);
    if (tnio_value_count(overlap) == 0) {
        print_line("overlap     outside the range of a double");
    } else {
        print_line("overlap     %.12g%+.12gi", tnio_value_float(tnio_value_at(overlap, 0)),
                   tnio_value_float(tnio_value_at(overlap, 1)) + 0.0);
    }
    print_line("norms       %s and %s", format_magnitude(report, "norm_a").text,
               format_magnitude(report, "norm_b").text);
    print_line("matched by  %s", text_member(report, "matched_by"));
}

/* The -o options change B. "member" is for whichever state is a multiplet, unless "symmetry" has B
 * restricted at once. --strict is about the matching, not about what the user's own -o changes. */
static tnio_status split_options(invocation *call, tnio_options **of_second, tnio_error **err) {
    bool restricts = false;
    for (const flag_argument *next = call->arguments; next->bit; next++) {
        restricts |= next->bit == FLAG_OUTPUT_OPTION && same_text(next->text, "symmetry");
    }
    TRY(tnio_options_new(of_second, err));
    attach_terminal(*of_second);
    for (const flag_argument *next = call->arguments; next->bit; next++) {
        if (next->bit == FLAG_OUTPUT_OPTION) {
            const char *value = option_value(next->text);
            bool is_shared = !restricts && same_text(next->text, "member");
            TRY(tnio_options_set(is_shared ? call->open_options : *of_second, next->text, value,
                                 err));
        }
    }
    return tnio_options_set(*of_second, "strict", "false", err);
}

static tnio_status run_overlap(invocation *call, tnio_error **err) {
    const char *first = call->operands[0];
    const char *second = call->operands[1];
    const char *objects[2];
    TRY(read_two_sides(call, objects, err));
    SCOPED(document, a);
    SCOPED(document, stored);
    SCOPED(document, b);
    SCOPED(value, report);
    SCOPED(options, changes);
    TRY(open_state(call, first, objects[0], &a, err));
    TRY(open_state(call, second, objects[1], &stored, err));
    TRY(split_options(call, &changes, err));
    TRY_AT(tnio_document_fit(stored, NULL, changes, &b, err), err, "%s", second);
    TRY_AT(tnio_mps_overlap(tnio_document_chain_at(a, 0), tnio_document_chain_at(b, 0),
                            call->open_options, &report, err),
           err, "%s and %s", first, second);
    if (call->flags & FLAG_JSON) {
        return print_json(report, err);
    }
    print_report(report);
    return TNIO_OK;
}

const command overlap_command = {
    .name = "overlap",
    .operands = "A B",
    .summary = "measure how alike two states are, whatever their formats",
    .description =
        "Prints the overlap <A|B> of two finite MPS, their norms, and the fidelity\n"
        "|<A|B>|^2 / (<A|A> <B|B>). Physical states are matched by their charges. Where those do\n"
        "not decide, stored order does, with a note; --strict refuses instead. A network is\n"
        "taken as an MPS if it is a chain, with its sites in the order of its outputs.\n\n"
        "States of different symmetries, such as SU(2) and U(1), are compared in the Abelian one. "
        "A\n"
        "multiplet gives its member with the other state's Sz, or the one that -o member= "
        "names.\n\n"
        "--object names the state in both files, or, given twice, in A and then in B.\n"
        "The -o options of `tnio convert` for charges and the basis change B first.\n\n"
        "Examples:\n"
        "  tnio overlap tenpy.h5 itensor.h5\n"
        "  tnio overlap su2_triplet/ tenpy.h5 -o member=0\n"
        "  tnio overlap run.h5 run.h5 --object /psi0 --object /psi1\n"
        "  tnio overlap a.h5 b.mps -o charge_scales=2 -o charge_shifts=-1\n",
    .least_operands = 2,
    .most_operands = 2,
    .flags = FLAG_JSON | FLAG_OBJECT | FLAG_OUTPUT_OPTION | FLAG_INPUT_OPTION | FLAG_STRICT,
    .run = run_overlap};
