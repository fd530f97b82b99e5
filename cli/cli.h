/* The command line. main.c parses the arguments, and each command has a file of its own. */
#pragma once

#include "support/support.h"

enum { EXIT_REFUSED = 1, EXIT_USAGE = 2 };

/* Flags, as bits. Every command takes --help and --config. */
enum {
    FLAG_HELP = 1 << 0,
    FLAG_CONFIG = 1 << 1,
    FLAG_JSON = 1 << 2,
    FLAG_OBJECT = 1 << 3,
    FLAG_TO = 1 << 4,
    FLAG_OUTPUT_OPTION = 1 << 5,
    FLAG_INPUT_OPTION = 1 << 6,
    FLAG_STRICT = 1 << 7,
    FLAG_LOSSY = 1 << 8,
    FLAG_WRITE_MANIFEST = 1 << 9,
    FLAG_PHYSICS = 1 << 10,
    FLAG_ALLOW_NONE = 1 << 11,
    FLAG_FORMAT = 1 << 12,
    FLAG_WORKLOAD = 1 << 13,
    FLAG_DIR = 1 << 14,
    FLAG_ROUNDS = 1 << 15,
    FLAG_SCALE = 1 << 16,
    FLAG_SVG = 1 << 17,
    FLAG_PEER = 1 << 18,
    FLAG_PARAMS = 1 << 19,
    FLAG_OVERWRITE = 1 << 20,
    FLAG_INTO = 1 << 21,
    FLAG_RTOL = 1 << 22,
    FLAG_ATOL = 1 << 23,
    FLAG_MEMBER = 1 << 24, /* an --object that may also name an attribute */
    FLAG_SITE = 1 << 25,
    FLAG_BLOCK = 1 << 26,
    FLAG_SCHMIDT = 1 << 27,
    FLAG_ENTROPY = 1 << 28,
    FLAG_BOND = 1 << 29,
    FLAG_CSV = 1 << 30,
    FLAG_STEP = UINT64_C(1) << 31,
    FLAG_BUDGET = UINT64_C(1) << 32,
    FLAG_MAY_CHANGE = UINT64_C(1) << 33,
    FLAG_NODE = UINT64_C(1) << 34,
    FLAG_EDGE = UINT64_C(1) << 35
};

typedef struct flag_argument {
    uint64_t bit;
    const char *text;
} flag_argument;

typedef struct invocation {
    tnio_context *ctx;
    uint64_t flags;
    tnio_options *open_options, *save_options;
    char **operands;
    int num_operands;
    const flag_argument *arguments; /* in the order given, ending with a zeroed one */
    bool refuses_damage;            /* from refuse_damaged_members */
    bool failed;                    /* exit with EXIT_REFUSED, the reason being printed already */
} invocation;

typedef struct command {
    const char *name, *operands, *summary, *description;
    int least_operands, most_operands;
    uint64_t flags;
    tnio_status (*run)(invocation *call, tnio_error **err);
} command;

extern const command info_command, convert_command, merge_command, verify_command, diff_command,
    dump_command, overlap_command, plot_command, bench_command, plugins_command,
    plugins_check_command, completion_command, manual_command;

/* "run list" and the like. The list ends with NULL. */
extern const command *const run_commands[];
extern const command run_rows_command, run_set_aside_command;
/* Appends such as " (3 rows lost)", unless the list `lost` is empty. */
void describe_lost_rows(const tnio_value *lost, buffer *out);
/* Checks `path` if it is a run, one of its artifacts or a record, and says in `findings` what it
 * found. Unless that sets `*is_done`, it is still to be verified as a document. */
tnio_status verify_artifact(const invocation *call, const char *path, buffer *findings,
                            bool *is_done, tnio_error **err);
/* Whether a folder is a checkpoint, or with `or_bound` has a manifest. */
bool is_artifact(const tnio_context *ctx, const char *folder, bool or_bound);
bool is_run_folder(const tnio_context *ctx, const char *folder);
/* Whether what lies at the relative path `member` of a run's folder is the run's own. */
bool is_part_of_run(const char *run, const char *member);
/* A checkpoint of `state` under a made-up configuration, for benchmarks. */
tnio_status save_sample_checkpoint(const tnio_document *state, const char *path,
                                   const tnio_options *options, tnio_error **err);

static inline const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

/* operands.c */
/* What a flag was given, or NULL. */
const char *argument_at(const invocation *call, uint64_t bit, int64_t index);
const char *last_argument(const invocation *call, uint64_t bit);
/* The value of an argument of -i or -o, whose text parsing has ended at the equals sign. */
static inline const char *option_value(const char *key) {
    return key + strlen(key) + 1;
}
/* Opens a path, or standard input for "-". */
tnio_status open_operand(const invocation *call, const char *path, tnio_document **out,
                         tnio_error **err);
/* False for a pipe, which an open uses up. */
bool can_open_again(const char *path);
/* As opposed to a value or a branch. False for a pipe. */
bool holds_object(const invocation *call, const char *path, const char *object);
/* Makes opens fail instead of skipping a damaged member, unless the user has said which. */
tnio_status refuse_damaged_members(invocation *call, tnio_error **err);
/* Sets an option for opening to false, unless the user gave it. */
tnio_status forbid_by_default(const invocation *call, const char *option, tnio_error **err);
/* As open_operand, but only the `object` unless that is NULL. After read_two_sides, an -i option
 * may suit only one of the two sides, and the second open refuses one that suits neither. */
tnio_status open_side(const invocation *call, const char *path, const char *object,
                      tnio_document **out, tnio_error **err);
/* A document of the one MPS that a file holds, or that `object` names unless it is NULL. A
 * network is taken as an MPS. */
tnio_status open_state(const invocation *call, const char *path, const char *object,
                       tnio_document **out, tnio_error **err);
/* For a command that reads two files. `objects` gets what --object names in each, or NULL. */
tnio_status read_two_sides(const invocation *call, const char *objects[2], tnio_error **err);
/* What a flag was given, which must be a number from 0. It is -1 without the flag. */
tnio_status index_argument(const invocation *call, uint64_t bit, const char *name, int64_t *out,
                           tnio_error **err);
/* Refuses to write a document to a terminal. */
tnio_status check_is_no_terminal(const char *target, tnio_error **err);
/* A path, or standard output for "-". It defers interrupts, so that no temporary is left. */
tnio_status open_target(const char *path, tnio_output **out, tnio_error **err);
/* Refuses a name that is not for SVG, or that would harm the input `source`. */
tnio_status check_picture_target(const char *source, const char *target, tnio_error **err);
tnio_status save_picture(const invocation *call, const char *target, const char *svg,
                         tnio_error **err);

/* terminal.c */
/* Like printf, but a line's control characters are spelled out, as they may be a file's text. */
void print_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
void print_problem(const char *format, ...) __attribute__((format(printf, 1, 2)));
tnio_status print_json(const tnio_value *value, tnio_error **err);
/* Sets a member to text that need not be UTF-8, such as a file's name. */
tnio_status put_any_text(tnio_value *map, const char *key, const char *text, tnio_error **err);
/* Prints notes, shows progress on a terminal, and lets a signal cancel the call cleanly. */
void attach_terminal(tnio_options *options);
/* A passing line, on a terminal only. */
void show_status(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Progress is from now on that of file `index` of `count`, or of no file if `count` is 0. */
void show_file_progress(int64_t index, int64_t count);
void clear_progress(void);
/* Until end_if_interrupted, the first SIGINT, SIGTERM or SIGHUP cancels instead of killing. */
void defer_interrupts(void);
bool is_interrupted(void);
void end_if_interrupted(void);
/* Such as "1.5 MiB". */
typedef struct size_text {
    char text[32];
} size_text;
size_text format_size(int64_t bytes);
/* The member `key` of a report of the module mps, which may lie outside the range of a double. */
size_text format_magnitude(const tnio_value *report, const char *key);
