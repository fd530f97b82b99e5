/* Parses the arguments, and runs a command. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <unistd.h>

#include "cli/help.h"

/* What getopt gives for the first flag's name. Letters lie below it. */
enum { FIRST_CODE = 256 };

static tnio_status set_pair(tnio_options *options, char *pair, tnio_error **err) {
    char *equals = strchr(pair, '=');
    if (!equals) {
        return FAIL(err, TNIO_ERR_OPTION, "\"%s\" is not of the form KEY=VALUE", pair);
    }
    *equals = '\0';
    return tnio_options_set(options, pair, equals + 1, err);
}

static tnio_status apply_flag(invocation *call, uint64_t bit, char *argument, tnio_error **err) {
    call->flags |= bit;
    switch (bit) {
    case FLAG_TO:
        return tnio_options_set(call->save_options, "format", argument, err);
    case FLAG_OBJECT:
        return tnio_options_set(call->open_options, "object", argument, err);
    case FLAG_OUTPUT_OPTION:
        return set_pair(call->save_options, argument, err);
    case FLAG_INPUT_OPTION:
        return set_pair(call->open_options, argument, err);
    case FLAG_STRICT:
        TRY(tnio_options_set(call->open_options, "strict", "true", err));
        return tnio_options_set(call->save_options, "strict", "true", err);
    case FLAG_OVERWRITE:
        return tnio_options_set(call->save_options, "overwrite", "true", err);
    case FLAG_LOSSY:
        return tnio_options_set(call->save_options, "lossy", "true", err);
    default:
        return TNIO_OK;
    }
}

static tnio_status parse(const command *self, int argc, char **argv, invocation *call,
                         flag_argument *arguments, tnio_error **err) {
    call->arguments = arguments;
    struct option long_options[NUM_FLAGS + 1] = {0};
    for (int64_t i = 0, count = 0; i < NUM_FLAGS; i++) {
        if (takes(self, &flags[i])) {
            long_options[count++] = (struct option){flags[i].name, flags[i].argument != NULL, NULL,
                                                    FIRST_CODE + (int)i};
        }
    }
    for (int code = 0; (code = getopt_long(argc, argv, ":ho:i:", long_options, NULL)) != -1;) {
        const struct flag *flag = flags;
        while (flag < flags + NUM_FLAGS && FIRST_CODE + (flag - flags) != code &&
               flag->letter != code) {
            flag++;
        }
        if (code == ':') {
            return FAIL(err, TNIO_ERR_OPTION, "%s needs a value", argv[optind - 1]);
        }
        if (code == '?' && optopt >= FIRST_CODE) {
            return FAIL(err, TNIO_ERR_OPTION, "%.*s takes no value",
                        (int)strcspn(argv[optind - 1], "="), argv[optind - 1]);
        }
        if (flag == flags + NUM_FLAGS || !takes(self, flag)) {
            int letter = code == '?' ? optopt : code;
            return letter > 0 && letter < FIRST_CODE
                       ? FAIL(err, TNIO_ERR_OPTION, "%s has no option -%c", self->name, letter)
                       : FAIL(err, TNIO_ERR_OPTION, "%s has no option %s", self->name,
                              argv[optind - 1]);
        }
        if (flag->argument && !*optarg) {
            return FAIL(err, TNIO_ERR_OPTION, "--%s needs a value", flag->name);
        }
        if (flag->argument) {
            *arguments++ = (flag_argument){flag->bit, optarg};
        }
        TRY(apply_flag(call, flag->bit, optarg, err));
    }
    call->operands = argv + optind;
    call->num_operands = argc - optind;
    bool fits =
        call->num_operands >= self->least_operands && call->num_operands <= self->most_operands;
    for (int i = 0; i < call->num_operands; i++) {
        if (!call->operands[i][0]) {
            return FAIL(err, TNIO_ERR_OPTION, "a file name is empty");
        }
    }
    return fits || (call->flags & FLAG_HELP)
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_OPTION, "expected: tnio %s [OPTION]... %s", self->name,
                      self->operands);
}

static tnio_status run(const command *self, int argc, char **argv, bool *failed, tnio_error **err) {
    SCOPED(context, ctx);
    SCOPED(options, open_options);
    SCOPED(options, save_options);
    TRY(tnio_options_new(&open_options, err));
    TRY(tnio_options_new(&save_options, err));
    /* No command interprets reduced coefficients, so any gauge is carried along. */
    TRY(tnio_options_set(open_options, "any_gauge", "true", err));
    attach_terminal(open_options);
    attach_terminal(save_options);
    invocation call = {.open_options = open_options, .save_options = save_options};
    SCOPED_ARRAY(flag_argument, arguments);
    TRY_ALLOCATE(arguments, argc, err);
    TRY(parse(self, argc, argv, &call, arguments, err));
    if (call.flags & FLAG_HELP) {
        print_help(self);
        return TNIO_OK;
    }
    /* The build runs these, and must not depend on the user's configuration. */
    if ((call.flags & FLAG_WRITE_MANIFEST) || self == &manual_command ||
        self == &completion_command) {
        TRY(tnio_context_new_bare(&ctx, err));
    } else {
        TRY(tnio_context_new(last_argument(&call, FLAG_CONFIG), &ctx, err));
    }
    call.ctx = ctx;
    TRY(self->run(&call, err));
    *failed = call.failed;
    return TNIO_OK;
}

/* `words` ends with NULL. `*used` is how many of them begin a command's name. */
static const command *find_command(char **words, int *used) {
    for (int64_t i = 0; words[0] && command_at(i); i++) {
        const char *name = command_at(i)->name;
        size_t length = strcspn(name, " ");
        if (strlen(words[0]) == length && strncmp(name, words[0], length) == 0) {
            *used = name[length] ? 2 : 1;
            if (!name[length] || same_text(name + length + 1, words[1])) {
                return command_at(i);
            }
        }
    }
    return NULL;
}

static bool asks_for_help(const char *word) {
    return same_text(word, "--help") || same_text(word, "-h") || same_text(word, "help");
}

static int dispatch(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        print_line("tnio %s", tnio_version());
        return EXIT_SUCCESS;
    }
    bool wants_help = asks_for_help(argv[1]);
    char **words = argv + (wants_help ? 2 : 1);
    const char *name = words[0];
    int used = 0;
    const command *chosen = find_command(words, &used);
    if (wants_help ? chosen || !name || (used && !words[1])
                   : !chosen && used && asks_for_help(words[1])) {
        chosen ? print_help(chosen) : print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (!chosen && used) {
        print_problem("\"%s\" must be followed by one of its commands; `tnio --help` lists them",
                      name);
        return EXIT_USAGE;
    }
    if (!chosen) {
        print_problem(name[0] == '-' ? "a command must come before \"%s\"; `tnio --help` lists them"
                                     : "there is no command \"%s\"; `tnio --help` lists them",
                      name);
        return EXIT_USAGE;
    }
    SCOPED(error, error);
    bool failed = false;
    tnio_status status = run(chosen, argc - used, argv + used, &failed, &error);
    end_if_interrupted();
    clear_progress();
    if (status == TNIO_ERR_OPTION) {
        print_problem("%s (see `tnio %s --help`)", tnio_error_message(error), chosen->name);
        return EXIT_USAGE;
    }
    if (status != TNIO_OK) {
        print_problem("%s", tnio_error_message(error));
    }
    return status != TNIO_OK || failed ? EXIT_REFUSED : EXIT_SUCCESS;
}

/* Otherwise a file could get the number of a closed standard stream, and the text meant for it. The
 * stand-in is opened the wrong way round, so using the stream still fails. */
static void occupy_closed_streams(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0) {
            (void)open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
        }
    }
}

int main(int argc, char **argv) {
    occupy_closed_streams();
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        print_problem("cannot write to standard output: %s", strerror(errno));
        return EXIT_REFUSED;
    }
    return status;
}
