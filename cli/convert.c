#include <errno.h>
#include <limits.h>

#include "cli/sweep/sweep.h"
#include "support/private.h"

typedef struct batch {
    const sweep *inputs;
    const tnio_value *plan;
    tnio_value *sources, *written; /* sets of files */
    const sweep_input **namesakes; /* for each input, another of its name or NULL */
} batch;

static void batch_clear(batch *self) {
    tnio_value_free(self->sources);
    tnio_value_free(self->written);
    free((void *)self->namesakes);
}

static tnio_status make_folders_above(char *path, tnio_error **err) {
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST) {
            TRY_AT(FAIL_ERRNO(err, "cannot create the directory"), err, "%s", path);
        }
        *slash = '/';
    }
    return TNIO_OK;
}

static tnio_status save_into(const invocation *call, const batch *self, const sweep_input *input,
                             const tnio_document *document, tnio_error **err) {
    SCOPED_BUFFER(target);
    SCOPED(output, output);
    const char *folder = last_argument(call, FLAG_INTO);
    int64_t chosen = -1;
    tnio_document_find(document, NULL, &chosen, NULL);
    /* Such a format holds a network only as a chain. */
    bool is_directory =
        int_member(self->plan, "has_directories") &&
        (tnio_document_chain_at(document, chosen) || tnio_document_network_at(document, chosen));
    TRY_MEMORY(buffer_printf(&target, "%s%s%s%s", folder,
                             folder[strlen(folder) - 1] == '/' ? "" : "/", input->name,
                             is_directory ? "" : text_member(self->plan, "suffix")),
               err);
    TRY(check_spares(self->sources, "one of the inputs", target.data, err));
    /* Links, or a file system that ignores case, can make two names one file. */
    TRY(check_spares(self->written, "the output of another input", target.data, err));
    TRY(check_is_new(self->plan, target.data, err));
    TRY(make_folders_above(target.data, err));
    TRY(open_target(target.data, &output, err));
    TRY(tnio_save_to(document, output, call->save_options, err));
    print_line("%s -> %s", input->path, buffer_text(&target));
    return add_file(self->written, target.data, err);
}

static tnio_status convert_input(const invocation *call, const sweep_input *input, void *user,
                                 tnio_value *entry, tnio_error **err) {
    (void)entry;
    const batch *self = user;
    const sweep_input *namesake = self->namesakes[input - sweep_at(self->inputs, 0)];
    SCOPED(document, document);
    if (namesake) {
        return FAIL(err, TNIO_ERR_LOSSY, "%s: %s would have the same output; convert them apart",
                    input->path, namesake->path);
    }
    TRY(open_operand(call, input->path, &document, err));
    TRY_AT(save_into(call, self, input, document, err), err, "%s", input->path);
    return TNIO_OK;
}

static tnio_status convert_many(invocation *call, tnio_error **err) {
    SCOPED_SWEEP(inputs);
    SCOPED(value, plan);
    SCOPED_ARRAY(sweep_input *, sorted);
    struct stat status;
    const char *folder = last_argument(call, FLAG_INTO);
    if (strcmp(folder, "-") == 0 || (stat(folder, &status) == 0 && !S_ISDIR(status.st_mode))) {
        return FAIL(err, TNIO_ERR_OPTION,
                    "--into takes a folder, and %s is none; `tnio merge` writes one file", folder);
    }
    TRY(tnio_private_plan_save(call->ctx, NULL, call->save_options, &plan, err));
    TRY(refuse_damaged_members(call, err));
    TRY(sweep_find(call, false, &inputs, err));
    if (inputs.holds_output) {
        print_problem("note: %s is the output, so what it holds already is not converted", folder);
    }
    TRY(sweep_name_inputs(&inputs, err));
    TRY(sweep_sort_by_name(&inputs, &sorted, err));
    __attribute__((cleanup(batch_clear))) batch self = {.inputs = &inputs, .plan = plan};
    TRY(sweep_list_files(&inputs, &self.sources, err));
    TRY(tnio_value_new(&self.written, err));
    self.namesakes = allocate_array(sweep_count(&inputs), sizeof(sweep_input *));
    TRY_MEMORY(self.namesakes, err);
    for (int64_t i = 1; i < sweep_count(&inputs); i++) {
        if (same_text(sorted[i - 1]->name, sorted[i]->name)) {
            self.namesakes[sorted[i - 1] - sweep_at(&inputs, 0)] = sorted[i];
            self.namesakes[sorted[i] - sweep_at(&inputs, 0)] = sorted[i - 1];
        }
    }
    return sweep_each(call, &inputs, convert_input, &self, err);
}

static tnio_status run_convert(invocation *call, tnio_error **err) {
    if (call->flags & FLAG_INTO) {
        return convert_many(call, err);
    }
    if (call->num_operands != 2) {
        return FAIL(err, TNIO_ERR_OPTION, "expected: tnio convert [OPTION]... %s",
                    convert_command.operands);
    }
    const char *target = call->operands[1];
    TRY(check_is_no_terminal(target, err));
    SCOPED(document, document);
    SCOPED(output, output);
    TRY(open_operand(call, call->operands[0], &document, err));
    TRY(tnio_private_check_suffix(call->ctx, target, call->save_options, err));
    TRY(open_target(target, &output, err));
    return tnio_save_to(document, output, call->save_options, err);
}

const command convert_command = {
    .name = "convert",
    .operands = "IN OUT | PATH... --into DIR",
    .summary = "write files in another format",
    .description =
        "Writes what IN holds to OUT. The format is --to, else that of OUT's suffix, else the\n"
        "configured one, else cbor. OUT is replaced only when the new version is whole,\n"
        "and not if it holds other data that would be lost.\n\n"
        "With --into, each input goes to a file of its own name in DIR, with the format's suffix.\n"
        "Folders are searched as by `tnio info`, and keep their layout. A failure costs only that\n"
        "file. An output that exists needs --overwrite, and an input is never replaced.\n\n"
        "The state never changes. What else is lost or changed is printed as a note, and what\n"
        "the target cannot mean is refused.\n\n"
        "-i as=network takes a chain as a network. -i as=mps and -i as=mpo take a network that is\n"
        "a chain as one, and so does a format that holds only chains.\n\n"
        "Options of every format (`tnio plugins` lists each format's own):\n"
        "  -o scalar=TYPE        cast the numbers, as to f32 or c128; narrowing needs --lossy\n"
        "  -o order=row|column   the memory order inside blocks\n"
        "  -o sync=false         do not wait for the disk\n"
        "  -o threads=8          read and write on this many threads\n"
        "  -o basis=1,0          the old physical states in their new order\n"
        "  -o charges=Sz,Nf      keep these charges, by name or position; or none\n"
        "  -o charge_names=N,Sz  rename the charges\n"
        "  -o charge_scales=1,2  multiply them, also by a fraction such as 1/2\n"
        "  -o charge_shifts=0,1  and add this to the physical ones\n"
        "  -o symmetry=U1        restrict SU2 and the like to this subgroup; or none\n"
        "  -o symmetry=SU2       or give a state this larger one, such as fZ2xU1xSU2\n"
        "  -o member=-1/2        the Sz to keep of a total spin; by default the highest\n\n"
        "Examples:\n"
        "  tnio convert psi.mps psi.tnio\n"
        "  tnio convert itensor.h5 tenpy.h5 --to tenpy\n"
        "  tnio convert yastn.h5 psi.tnio -i symmetry=Z2\n"
        "  tnio convert psi.tnio psi.npz --to dense\n"
        "  tnio convert sweep --into for_julia --to itensor\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .flags = FLAG_INTO | FLAG_TO | FLAG_OBJECT | FLAG_OUTPUT_OPTION | FLAG_INPUT_OPTION |
             FLAG_STRICT | FLAG_LOSSY | FLAG_OVERWRITE,
    .run = run_convert};
