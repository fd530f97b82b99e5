#include "cli/help.h"

/* A name comes before any shorter one that it starts with. */
static const command *const commands[] = {
    &info_command,    &convert_command,    &merge_command, &verify_command, &diff_command,
    &dump_command,    &overlap_command,    &plot_command,  &bench_command,  &plugins_check_command,
    &plugins_command, &completion_command, &manual_command};

const struct flag flags[NUM_FLAGS] = {
    {FLAG_JSON, 0, "json", NULL, "print JSON"},
    {FLAG_CSV, 0, "csv", NULL, "print CSV"},
    {FLAG_INTO, 0, "into", "PATH", "where the output goes"},
    {FLAG_TO, 0, "to", "FORMAT", "the format to write; `tnio plugins` lists them"},
    {FLAG_OBJECT, 0, "object", "PATH", "take only the object at PATH, such as /psi"},
    {FLAG_MEMBER, 0, "object", "PATH", "the object, array or value at PATH, such as /psi"},
    {FLAG_SITE, 0, "site", "N", "the tensor of site N of a chain, from 0"},
    {FLAG_NODE, 0, "node", "NAME", "the tensor of this node of a network"},
    {FLAG_EDGE, 0, "edge", "NAME", "the weights on this edge of a network"},
    {FLAG_BLOCK, 0, "block", "N", "only block N of the tensor, from 0"},
    {FLAG_SCHMIDT, 0, "schmidt", NULL, "the Schmidt values of each bond"},
    {FLAG_ENTROPY, 0, "entropy", NULL, "the entanglement entropy of each bond"},
    {FLAG_BOND, 0, "bond", "N", "only bond N, which has N sites to its left"},
    {FLAG_RTOL, 0, "rtol", "X", "the relative tolerance, such as 1e-6"},
    {FLAG_ATOL, 0, "atol", "X", "the absolute tolerance, such as 1e-12"},
    {FLAG_OUTPUT_OPTION, 'o', "option", "KEY=VALUE", "an option for writing; may be repeated"},
    {FLAG_INPUT_OPTION, 'i', "input-option", "KEY=VALUE",
     "an option for reading, such as expect_symmetry=U1"},
    {FLAG_STRICT, 0, "strict", NULL, "refuse to lose or change anything"},
    {FLAG_LOSSY, 0, "lossy", NULL, "allow numbers to be narrowed"},
    {FLAG_OVERWRITE, 0, "overwrite", NULL, "replace the output even if other data is lost with it"},
    {FLAG_PHYSICS, 0, "physics", NULL, "also check bonds, edges, numbers and canonical forms"},
    {FLAG_ALLOW_NONE, 0, "allow-none", NULL,
     "succeed, printing no path, if there is no checkpoint yet"},
    {FLAG_MAY_CHANGE, 0, "may-change", "KEYS",
     "these keys of the configuration may differ; may be repeated"},
    {FLAG_WRITE_MANIFEST, 0, "write-manifest", NULL,
     "write LIBRARY.json beside each plugin LIBRARY"},
    {FLAG_FORMAT, 0, "format", "NAME[,KEY=VALUE]", "a format and its options; may be repeated"},
    {FLAG_WORKLOAD, 0, "workload", "NAME", "large, mps or tiny; may be repeated"},
    {FLAG_SCALE, 0, "scale", "FACTOR", "multiply the size of the built-in workloads"},
    {FLAG_ROUNDS, 0, "rounds", "N", "how often to measure (default 5)"},
    {FLAG_STEP, 0, "step", "NAME", "time only this, such as load; may be repeated"},
    {FLAG_BUDGET, 0, "budget", "SECONDS", "end a contender's rounds after this much time"},
    {FLAG_DIR, 0, "dir", "DIR", "where to write (default: the working directory)"},
    {FLAG_PEER, 0, "peer", "PROGRAM", "add the contenders of another program"},
    {FLAG_SVG, 0, "svg", "FILE", "also draw a chart"},
    {FLAG_PARAMS, 0, "params", "A,B,...", "the parameters of a sector kind that has some"},
    {FLAG_CONFIG, 0, "config", "FILE", "a JSON or YAML configuration, instead of $TNIO_CONFIG"},
    {FLAG_HELP, 'h', "help", NULL, "print this help"},
};

const command *command_at(int64_t index) {
    return index < COUNT_OF(commands) ? commands[index] : run_commands[index - COUNT_OF(commands)];
}

bool takes(const command *self, const struct flag *flag) {
    return (self->flags | FLAG_CONFIG | FLAG_HELP) & flag->bit;
}

void print_overview(FILE *stream) {
    (void)fputs("Usage: tnio COMMAND [OPTION]... [FILE]...\n\n"
                "Saves, checks and converts symmetric tensors, matrix product states and "
                "networks.\n\nCommands:\n",
                stream);
    for (int64_t i = 0; command_at(i); i++) {
        (void)fprintf(stream, "  %-14s %s\n", command_at(i)->name, command_at(i)->summary);
    }
    (void)fputs("\n`tnio COMMAND --help` says more, and `tnio --version` gives the version.\n"
                "A file is recognised by its content. \"-\" is standard input or output.\n"
                "Exit status: 0 success; 1 bad data, a refusal or a difference; 2 wrong usage.\n",
                stream);
}

void print_help(const command *self) {
    printf("Usage: tnio %s [OPTION]... %s\n\n%s\nOptions:\n", self->name, self->operands,
           self->description);
    for (const struct flag *flag = flags; flag < flags + NUM_FLAGS; flag++) {
        char spelling[64];
        (void)snprintf(spelling, sizeof spelling, "%c%c%c --%s %s", flag->letter ? '-' : ' ',
                       flag->letter ? flag->letter : ' ', flag->letter ? ',' : ' ', flag->name,
                       flag->argument ? flag->argument : "");
        if (takes(self, flag)) {
            printf("  %-29s %s\n", spelling, flag->help);
        }
    }
}
