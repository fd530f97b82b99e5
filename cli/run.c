/* `tnio run ...`, and the part of `tnio verify` that audits a run's files. */
#include <fnmatch.h>
#include <sys/stat.h>
#include <tnio/run.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/files.h"

static uint64_t step_of(const tnio_value *entry) {
    return uint_member(entry, "step");
}

static tnio_status run_list(invocation *call, tnio_error **err) {
    SCOPED(value, list);
    TRY(tnio_run_list(call->ctx, call->operands[0], call->open_options, &list, err));
    if (call->flags & FLAG_JSON) {
        return print_json(list, err);
    }
    for (int64_t i = 0; i < tnio_value_count(list); i++) {
        const tnio_value *entry = tnio_value_at(list, i);
        const char *fault = text_member(entry, "error");
        const char *flaw = fault ? fault : text_member(entry, "not_finite");
        print_line("%-10" PRIu64 " %-4s %10s  %s%s%s", step_of(entry), flaw ? "bad" : "ok",
                   fault ? "-" : format_size(int_member(entry, "bytes")).text,
                   fault ? "" : text_member(entry, "path"), flaw && !fault ? ": " : "",
                   flaw ? flaw : "");
    }
    return TNIO_OK;
}

static tnio_status allow_changes(invocation *call, tnio_error **err) {
    SCOPED_BUFFER(keys);
    const char *text = NULL;
    for (int64_t i = 0; (text = argument_at(call, FLAG_MAY_CHANGE, i)); i++) {
        TRY_MEMORY(buffer_printf(&keys, "%s,", text), err);
    }
    if (keys.size == 0) {
        return TNIO_OK;
    }
    return call->num_operands > 1
               ? tnio_options_set(call->open_options, "may_change", keys.data, err)
               : FAIL(err, TNIO_ERR_ARGUMENT, "--may-change needs a CONFIGURATION");
}

/* A script needs the very bytes of the path, which the entry holds only if they are UTF-8. */
static void print_path(const char *run, const tnio_value *entry) {
    const char *path = text_member(entry, "path");
    if (utf8_is_valid(run) || isatty(STDOUT_FILENO)) {
        print_line("%s", path);
    } else {
        printf("%s/checkpoints%s\n", run, strrchr(path, '/'));
    }
}

static tnio_status run_latest(invocation *call, tnio_error **err) {
    SCOPED(value, config);
    SCOPED(value, latest);
    TRY(allow_changes(call, err));
    if (call->num_operands > 1) {
        TRY(tnio_record_load(call->ctx, call->operands[1], &config, err));
    }
    tnio_status status =
        tnio_run_latest(call->ctx, call->operands[0], config, call->open_options, &latest, err);
    if (status == TNIO_ERR_NOT_FOUND && (call->flags & FLAG_ALLOW_NONE)) {
        tnio_error_free(TAKE(*err));
        status = tnio_value_new(&latest, err);
    }
    TRY(status);
    if (call->flags & FLAG_JSON) {
        return print_json(latest, err);
    }
    if (text_member(latest, "path")) {
        print_path(call->operands[0], latest);
    }
    return TNIO_OK;
}

static tnio_status run_recover(invocation *call, tnio_error **err) {
    TRY(tnio_trajectory_recover(call->ctx, call->operands[0], call->open_options, err));
    print_line("%s: the trajectory is complete", call->operands[0]);
    return TNIO_OK;
}

static tnio_status run_config(invocation *call, tnio_error **err) {
    SCOPED(value, record);
    SCOPED_ARRAY(char, checksum);
    TRY(tnio_record_load(call->ctx, call->operands[0], &record, err));
    /* As a run stores them, so that the output is the same configuration when it is read. */
    if (!text_member(record, "schema_version")) {
        SCOPED(value, parameters);
        parameters = TAKE(record);
        tnio_value_new(&record, err);
        put_text(record, "schema_version", "tnio-config-v2", err);
        TRY(put_copy(record, "parameters", parameters, err));
    }
    if (call->flags & FLAG_JSON) {
        return print_json(record, err);
    }
    TRY(tnio_record_checksum(record, &checksum, err));
    print_line("%s", checksum);
    return TNIO_OK;
}

static tnio_status run_bind(invocation *call, tnio_error **err) {
    SCOPED(value, config);
    TRY(tnio_record_load(call->ctx, call->operands[1], &config, err));
    defer_interrupts();
    return tnio_manifest_write(call->ctx, call->operands[0], config, call->save_options, err);
}

#define RUN_COMMAND(word, ...)                                                                     \
    (&(const command){.name = "run " #word, .run = run_##word, __VA_ARGS__})

const command *const run_commands[] = {
    RUN_COMMAND(list, .operands = "RUN", .summary = "verify and list a run's checkpoints",
                .description = "Prints the step, ok or bad, the size, and the path or the fault of "
                               "each checkpoint.\n",
                .least_operands = 1, .most_operands = 1, .flags = FLAG_JSON),
    RUN_COMMAND(latest, .operands = "RUN [CONFIGURATION]",
                .summary = "print the path of the newest checkpoint that verifies",
                .description =
                    "Prints the path of the newest checkpoint that verifies, with a note for each "
                    "that it\npasses over. The exit status is 1 if there is none, or if it belongs "
                    "to another\nconfiguration.\n",
                .least_operands = 1, .most_operands = 2,
                .flags = FLAG_JSON | FLAG_STRICT | FLAG_ALLOW_NONE | FLAG_MAY_CHANGE),
    RUN_COMMAND(recover, .operands = "DIR", .summary = "publish a trajectory's interrupted marker",
                .description =
                    "Writes the marker COMPLETE of a trajectory, or of a run's, if its manifest is "
                    "complete\nand every part verifies. One that was never finished is refused.\n",
                .least_operands = 1, .most_operands = 1),
    &run_rows_command,
    &run_set_aside_command,
    RUN_COMMAND(
        config, .operands = "FILE",
        .summary = "check a run's configuration, and print its checksum",
        .description =
            "Checks a JSON or YAML configuration against its schema, if it names one,\nand prints "
            "its checksum. With --json it prints it with all defaults instead.\n",
        .least_operands = 1, .most_operands = 1, .flags = FLAG_JSON),
    RUN_COMMAND(bind, .operands = "DIR CONFIGURATION",
                .summary = "write a manifest of a directory's files",
                .description = "Writes DIR/manifest.json, which binds every file below DIR to its "
                               "length and checksum,\nand all to the configuration. `tnio verify "
                               "DIR` checks it.\n",
                .least_operands = 2, .most_operands = 2),
    NULL};

static void describe_trajectory(const tnio_value *report, buffer *out) {
    int64_t parts = int_member(report, "parts");
    int64_t rows = int_member(report, "rows");
    buffer_printf(out, "%s trajectory of ", int_member(report, "complete") ? "complete" : "open");
    if (tnio_value_get(report, "rows")) {
        buffer_printf(out, "%" PRId64 " row%s in ", rows, plural(rows));
    }
    buffer_printf(out, "%" PRId64 " part%s", parts, plural(parts));
    describe_lost_rows(tnio_value_get(report, "lost"), out);
}

static void describe_audit(const tnio_value *report, buffer *out) {
    const char *kind = text_member(report, "kind");
    int64_t count = tnio_value_count(tnio_value_get(report, "checkpoints"));
    int64_t files = int_member(report, "files");
    SCOPED_BUFFER(what);
    if (same_text(kind, "run")) {
        buffer_printf(&what, "run with %" PRId64 " checkpoint%s", count, plural(count));
    } else if (same_text(kind, "checkpoint")) {
        buffer_printf(&what, "checkpoint of step %" PRIu64,
                      step_of(tnio_value_get(report, "progress")));
    } else if (same_text(kind, "trajectory")) {
        describe_trajectory(report, &what);
    } else {
        buffer_append_text(&what, kind);
    }
    int64_t spoiled = 0;
    for (int64_t i = 0; i < count; i++) {
        const tnio_value *entry = tnio_value_at(tnio_value_get(report, "checkpoints"), i);
        spoiled += text_member(entry, "not_finite") != NULL;
    }
    if (spoiled > 0) {
        buffer_printf(&what, " (%" PRId64 " not finite)", spoiled);
    }
    if (tnio_value_get(report, "trajectory")) {
        buffer_append_text(&what, ", ");
        describe_trajectory(tnio_value_get(report, "trajectory"), &what);
    }
    buffer_printf(out, "%s, %" PRId64 " file%s, %s; checksums match", buffer_text(&what), files,
                  plural(files), format_size(int_member(report, "bytes")).text);
}

static bool has_record_suffix(const char *path) {
    const char *suffix = strrchr(path, '.');
    return suffix && (equal_ignoring_case(suffix, ".json") ||
                      equal_ignoring_case(suffix, ".yaml") || equal_ignoring_case(suffix, ".yml"));
}

static bool holds(const char *folder, const char *name) {
    SCOPED_ARRAY(char, path);
    SCOPED(error, failure);
    struct stat status;
    return join_path(folder, name, &path, &failure) == TNIO_OK && lstat(path, &status) == 0;
}

/* Users have files of these names too. What is in doubt may be a record that is damaged. */
typedef enum verdict { NO_RECORD, IN_DOUBT, RECORD } verdict;

static verdict judge_record(const tnio_context *ctx, const char *folder, const char *name) {
    SCOPED_ARRAY(char, path);
    SCOPED_BUFFER(text);
    SCOPED(value, record);
    SCOPED(error, failure);
    struct stat status;
    if (join_path(folder, name, &path, &failure) || lstat(path, &status) != 0) {
        return NO_RECORD;
    }
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size > tnio_context_limit(ctx, "max_manifest_bytes") ||
        read_file(path, &text, &failure) ||
        tnio_value_parse(ctx, buffer_text(&text), text.size, TNIO_JSON, &record, &failure)) {
        return IN_DOUBT;
    }
    const char *version = text_member(record, "schema_version");
    if (version && (fnmatch("tnio-*", version, 0) == 0 || fnmatch("qslib-*", version, 0) == 0)) {
        return RECORD;
    }
    return tnio_value_get(record, "config_checksum") ? IN_DOUBT : NO_RECORD;
}

/* Any one of its files tells, since another may be damaged. */
static bool has_checkpoints_files(const tnio_context *ctx, const char *folder) {
    return judge_record(ctx, folder, "checkpoint.json") == RECORD ||
           judge_record(ctx, folder, "manifest.json") == RECORD ||
           (holds(folder, "payload.bin") && holds(folder, "rng-state.bin"));
}

static bool is_step(const char *name) {
    enum { LEAST_DIGITS = 12 };
    int length = 0;
    (void)sscanf(name, "step-%*[0-9]%n", &length);
    return length >= (int)strlen("step-") + LEAST_DIGITS && !name[length];
}

static bool holds_steps(const tnio_context *ctx, const char *folder) {
    SCOPED_ARRAY(char, path);
    SCOPED(value, names);
    SCOPED(error, failure);
    if (join_path(folder, "checkpoints", &path, &failure) ||
        list_directory(path, &names, &failure)) {
        return false;
    }
    for (int64_t i = 0; i < tnio_value_count(names); i++) {
        const char *name = tnio_value_text(tnio_value_at(names, i));
        SCOPED_ARRAY(char, step);
        if (is_step(name) && join_path(path, name, &step, &failure) == TNIO_OK &&
            has_checkpoints_files(ctx, step)) {
            return true;
        }
    }
    return false;
}

bool is_run_folder(const tnio_context *ctx, const char *folder) {
    bool has_checkpoints = holds(folder, "checkpoints");
    bool was_written_to = holds(folder, ".lock") || holds(folder, "trajectory/manifest.json");
    if (!has_checkpoints && !was_written_to) {
        return false;
    }
    verdict config = judge_record(ctx, folder, "config.json");
    return config == RECORD || (config == IN_DOUBT && has_checkpoints && was_written_to) ||
           holds_steps(ctx, folder);
}

bool is_part_of_run(const char *run, const char *member) {
    return is_one_of(member, NAMES("config.json", ".lock")) ||
           (same_text(member, "trajectory") && holds(run, "trajectory/manifest.json")) ||
           fnmatch("checkpoints/damaged-*-step-*", member, FNM_PATHNAME) == 0 ||
           fnmatch("checkpoints/not-finite-*-step-*", member, FNM_PATHNAME) == 0 ||
           fnmatch("checkpoints/keep-step-*", member, FNM_PATHNAME) == 0 ||
           (fnmatch("checkpoints/*", member, 0) == 0 && is_step(strchr(member, '/') + 1));
}

bool is_artifact(const tnio_context *ctx, const char *folder, bool or_bound) {
    /* One that has lost its record must not pass as a folder of sound arrays. */
    bool has_mark = holds(folder, "checkpoint.json") || holds(folder, "payload.bin");
    return (has_mark && has_checkpoints_files(ctx, folder)) ||
           (or_bound && judge_record(ctx, folder, "manifest.json") != NO_RECORD);
}

tnio_status verify_artifact(const invocation *call, const char *path, buffer *findings,
                            bool *is_done, tnio_error **err) {
    SCOPED(value, report);
    struct stat status;
    if (strcmp(path, "-") == 0 || stat(path, &status) != 0) {
        return TNIO_OK;
    }
    if (S_ISREG(status.st_mode) && has_record_suffix(path)) {
        SCOPED(document, document);
        *is_done = tnio_open(call->ctx, path, NULL, &document, NULL) == TNIO_ERR_FORMAT;
        if (*is_done) {
            TRY(tnio_record_load(call->ctx, path, &report, err));
            if (!text_member(report, "schema_version")) {
                return FAIL(err, TNIO_ERR_FORMAT,
                            "%s: it has no \"schema_version\", so there is nothing to verify",
                            path);
            }
            buffer_printf(findings, "a valid %s; no file that it names was checked",
                          text_member(report, "schema_version"));
        }
    }
    if (!S_ISDIR(status.st_mode)) {
        return TNIO_OK;
    }
    if (tnio_audit(call->ctx, path, NULL, call->open_options, &report, err) == TNIO_ERR_FORMAT) {
        tnio_error_free(TAKE(*err));
        return TNIO_OK;
    }
    TRY(tnio_error_status(*err));
    describe_audit(report, findings);
    bool has_state = tnio_value_get(report, "progress") ||
                     tnio_value_count(tnio_value_get(report, "checkpoints")) > 0;
    *is_done = !(call->flags & (FLAG_PHYSICS | FLAG_OBJECT | FLAG_INPUT_OPTION));
    /* A bound directory may be a state too, as tenet's are. */
    if (!*is_done && !has_state && !same_text(text_member(report, "kind"), "manifest")) {
        print_problem("note: %s: it holds no state to check further", path);
        *is_done = true;
    }
    return TNIO_OK;
}
