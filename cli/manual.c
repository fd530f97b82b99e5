/* The man page and the shell's completion, from the same tables as the help. */
#include "cli/help.h"

static void print_roff(const char *text) {
    for (const char *c = text; *c; c++) {
        bool starts_line = (c == text || c[-1] == '\n') && (*c == '.' || *c == '\'');
        printf("%s%s%c", starts_line ? "\\&" : "", *c == '-' || *c == '\\' ? "\\" : "", *c);
    }
}

static void print_section(const command *self) {
    printf(".SS \"tnio %s [OPTION]... %s\"\n.nf\n", self->name, self->operands);
    print_roff(self->description);
    printf(".fi\n");
    for (const struct flag *flag = flags; flag < flags + NUM_FLAGS; flag++) {
        if (self->flags & flag->bit) {
            printf(".TP\n.B ");
            if (flag->letter) {
                printf("\\-%c, ", flag->letter);
            }
            printf("\\-\\-");
            print_roff(flag->name);
            printf("%s%s\n", flag->argument ? " " : "", flag->argument ? flag->argument : "");
            print_roff(flag->help);
            printf("\n");
        }
    }
}

static tnio_status run_manual(invocation *call, tnio_error **err) {
    (void)call, (void)err;
    printf(".TH TNIO 1 \"\" \"tnio %s\"\n", tnio_version());
    (void)fputs(".SH NAME\ntnio \\- save, check and convert symmetric tensors, matrix product "
                "states and networks\n"
                ".SH SYNOPSIS\n.B tnio\nCOMMAND [OPTION]... [FILE]...\n"
                ".SH DESCRIPTION\nA file is recognised by its content, and \\- is standard input "
                "or output.\nEvery command takes\n.B \\-\\-help\nand\n.BR \\-\\-config \" FILE.\"\n"
                ".SH COMMANDS\n",
                stdout);
    for (int64_t i = 0; command_at(i); i++) {
        print_section(command_at(i));
    }
    (void)fputs(".SH ENVIRONMENT\n"
                ".TP\n.B TNIO_CONFIG\nA JSON or YAML file with the default format, options and "
                "limits.\n"
                ".TP\n.B TNIO_PLUGIN_PATH\nMore directories of plugins, separated by colons.\n"
                ".TP\n.B TNIO_PYTHON\nThe Python whose pyarrow reads trajectories.\n"
                ".TP\n.B TMPDIR\nWhere a pipe is copied if its format must seek.\n"
                ".SH \"EXIT STATUS\"\n0 for success; 1 for bad data, a refusal or a difference; 2 "
                "for wrong usage.\n",
                stdout);
    return TNIO_OK;
}

static tnio_status run_completion(invocation *call, tnio_error **err) {
    (void)call, (void)err;
    (void)fputs(
        "_tnio() {\n  local word=${COMP_WORDS[COMP_CWORD]} flags='' words='' name names=(\n",
        stdout);
    for (int64_t i = 0; command_at(i); i++) {
        printf("    '%s'\n", command_at(i)->name);
    }
    (void)fputs("  )\n  case \"${COMP_WORDS[*]:1:$((COMP_CWORD - 1))} \" in\n", stdout);
    for (int64_t i = 0; command_at(i); i++) {
        printf("  '%s '*) flags='", command_at(i)->name);
        for (const struct flag *flag = flags; flag < flags + NUM_FLAGS; flag++) {
            if (takes(command_at(i), flag)) {
                printf(" --%s", flag->name);
            }
        }
        printf("' ;;\n");
    }
    (void)fputs(
        "  esac\n"
        "  for name in \"${names[@]}\"; do\n"
        "    ((COMP_CWORD != 1)) || words+=\" ${name%% *}\"\n"
        "    [[ $COMP_CWORD != 2 || $name != \"${COMP_WORDS[1]} \"* ]] || words+=\" ${name#* }\"\n"
        "  done\n"
        "  [[ $word != -* ]] || words=${flags:---help --version}\n"
        "  case ${COMP_WORDS[COMP_CWORD - 1]} in\n"
        "  --to | --format)\n"
        "    words=$(\"${COMP_WORDS[0]}\" plugins 2>/dev/null |\n"
        "      sed -n '/^Formats/,/^[A-Z]/s/^  \\([A-Za-z0-9._-]\\{1,\\}\\) .*/\\1/p') ;;\n"
        "  --workload) words='large mps tiny' ;;\n"
        "  --step) words='save durable_save load site_load map cold_load' ;;\n"
        "  esac\n"
        "  # shellcheck disable=SC2207\n"
        "  COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n"
        "}\ncomplete -o default -F _tnio tnio\n",
        stdout);
    return TNIO_OK;
}

const command manual_command = {.name = "manual",
                                .operands = "",
                                .summary = "print the man page",
                                .description =
                                    "Prints the man page, for an installation that has none:\n"
                                    "  tnio manual | man -l -\n",
                                .run = run_manual};

const command completion_command = {
    .name = "completion",
    .operands = "",
    .summary = "print the completion for bash",
    .description = "Prints the completion for bash, for an installation that has none:\n"
                   "  source <(tnio completion)\n",
    .run = run_completion};
