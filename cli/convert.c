#include <unistd.h>

#include "cli/cli.h"
#include "support/private.h"

static tnio_status run_convert(invocation *call, tnio_error **err) {
    const char *target = call->operands[1];
    if (strcmp(target, "-") == 0 && isatty(STDOUT_FILENO)) {
        return FAIL(err, TNIO_ERR_OPTION,
                    "standard output is a terminal; redirect it, or name a file");
    }
    SCOPED(document, document);
    SCOPED(output, output);
    TRY(open_operand(call, call->operands[0], &document, err));
    TRY(tnio_private_check_suffix(call->ctx, target, call->save_options, err));
    TRY(open_target(target, &output, err));
    return tnio_save_to(document, output, call->save_options, err);
}

const command convert_command = {
    .name = "convert",
    .operands = "IN OUT",
    .summary = "write a file in another format",
    .description =
        "Writes what IN holds to OUT. The format is --to, else that of OUT's suffix, else the\n"
        "configured one, else cbor. OUT is replaced only when the new version is whole,\n"
        "and not if it holds other data that would be lost.\n\n"
        "The state never changes. What else is lost or changed is printed as a note, and what\n"
        "the target cannot mean is refused.\n\n"
        "Options of every format (`tnio plugins` lists each format's own):\n"
        "  -o scalar=TYPE        cast the numbers, as to f32 or c128; narrowing needs --lossy\n"
        "  -o order=row|column   the memory order inside blocks\n"
        "  -o sync=false         do not wait for the disk\n"
        "  -o basis=1,0          the old physical states in their new order\n"
        "  -o charges=Sz,Nf      keep these charges, by name or position; or none\n"
        "  -o charge_names=N,Sz  rename the charges\n"
        "  -o charge_scales=1,2  multiply them, also by a fraction such as 1/2\n"
        "  -o charge_shifts=0,1  and add this to the physical ones\n\n"
        "Examples:\n"
        "  tnio convert psi.mps psi.tnio\n"
        "  tnio convert itensor.h5 tenpy.h5 --to tenpy\n"
        "  tnio convert yastn.h5 psi.tnio -i symmetry=Z2\n"
        "  tnio convert psi.tnio psi.npz --to dense\n",
    .least_operands = 2,
    .most_operands = 2,
    .flags = FLAG_TO | FLAG_OBJECT | FLAG_OUTPUT_OPTION | FLAG_INPUT_OPTION | FLAG_STRICT |
             FLAG_LOSSY | FLAG_OVERWRITE,
    .run = run_convert};
