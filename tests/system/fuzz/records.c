/* Configurations, and directories with manifests. */
#include <sys/stat.h>

#include "modules/run/digest.h"
#include "support/system/files.h"
#include "tests/system/fuzz/fuzz.h"

/* Tells whether a configuration with this text would look for plugins outside the scratch
 * directory. */
static bool check_text(const buffer *input, int32_t syntax) {
    tnio_error *error = NULL;
    SCOPED(value, value);
    SCOPED(value, again);
    SCOPED_ARRAY(char, printed);
    tnio_value_parse(context, buffer_text(input), input->size, syntax, &value, &error);
    if (!settle(&error)) {
        return false;
    }
    tnio_value_print(value,
                     TNIO_JSON_EXACT | (input->size % 2 ? TNIO_JSON_ASCII : TNIO_JSON_PRETTY),
                     &printed, &error);
    tnio_value_parse(context, printed, printed ? (int64_t)strlen(printed) : 0, TNIO_JSON_EXACT,
                     &again, &error);
    require(!error && tnio_value_equal(value, again), "printed JSON reads back", error);
    tnio_free(TAKE(printed));
    const tnio_value *directories = tnio_value_get(value, "plugin_dirs");
    return directories && tnio_value_print(directories, TNIO_JSON, &printed, NULL) == TNIO_OK &&
           strpbrk(printed, "/.~");
}

static void check_record(const char *path) {
    tnio_error *error = NULL;
    SCOPED(value, record);
    SCOPED(value, again);
    SCOPED_ARRAY(char, before);
    SCOPED_ARRAY(char, after);
    tnio_record_load(context, path, &record, &error);
    if (settle(&error)) {
        tnio_record_checksum(record, &before, &error);
        tnio_record_save(record, "saved.json", &error);
        tnio_record_load(context, "saved.json", &again, &error);
        tnio_record_checksum(again, &after, &error);
        require(!error && same_text(before, after), "a saved record keeps its checksum", error);
    }
}

/* libfyaml 0.7.12 leaks a few KiB for a single-quoted line with many '' in it. */
static bool trips_libfyaml(const char *text) {
    int count = 0;
    for (text = strstr(text, "''"); text; text = strstr(text + 2, "''")) {
        count++;
    }
    return count > 4;
}

void fuzz_config(const buffer *input) {
    if (trips_libfyaml(buffer_text(input))) {
        return;
    }
    tnio_error *error = NULL;
    bool is_json = *buffer_text(input) == '{' && input->size % 4 != 0;
    const char *path = is_json ? "input.json" : "input.yaml";
    bool reaches_out = check_text(input, is_json ? TNIO_JSON : TNIO_YAML);
    write_whole(path, buffer_text(input), input->size);
    if (strstr(buffer_text(input), "schema_version")) {
        check_record(path);
    } else if (!reaches_out) {
        SCOPED(context, configured);
        tnio_context_new(path, &configured, &error);
        settle(&error);
    }
    SCOPED(symmetry, symmetry);
    tnio_symmetry_parse(context, buffer_text(input), &symmetry, NULL);
}

static void append_fact(buffer *out, char kind, const char *name) {
    SCOPED_BUFFER(path);
    SCOPED(input, file);
    SCOPED(value, record);
    SCOPED_ARRAY(char, checksum);
    const void *bytes = "";
    buffer_printf(&path, "d/%s", name);
    tnio_input_from_path(path.data, &file, NULL);
    int64_t size = max_i64(tnio_input_size(file), 0);
    if (kind == 'n') {
        buffer_append_integer(out, size);
    } else if (kind == 'h' &&
               (size == 0 || tnio_input_map(file, 0, size, &bytes, NULL) == TNIO_OK)) {
        buffer_append_text(out, digest_of(bytes, size).hex);
    } else if (tnio_record_load(context, path.data, &record, NULL) == TNIO_OK &&
               tnio_record_checksum(record, &checksum, NULL) == TNIO_OK) {
        buffer_append_text(out, checksum);
    }
}

static bool is_inside(const char *name) {
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzCOMPLET0123456789_-./");
    return length > 0 && !name[length] && length < 100 && !strstr(name, "..");
}

/* In a member, "@@hNAME@" stands for the checksum of an earlier one, "@@nNAME@" for its size, and
 * "@@cNAME@" for its checksum as a configuration. */
static void write_member(void *user, const char *name, const buffer *content) {
    (void)user;
    SCOPED_BUFFER(path);
    SCOPED_BUFFER(text);
    const char *bytes = buffer_text(content);
    if (!is_inside(name) || memmem(bytes, (size_t)content->size, "\x89HDF", 4)) {
        return;
    }
    for (int64_t i = 0; i < content->size; i++) {
        const char *end =
            !strncmp(bytes + i, "@@", 2) && bytes[i + 2] ? strchr(bytes + i + 3, '@') : NULL;
        if (end) {
            SCOPED_BUFFER(other);
            buffer_append(&other, bytes + i + 3, end - (bytes + i + 3));
            append_fact(&text, bytes[i + 2], is_inside(other.data) ? other.data : "absent");
            i = end - bytes;
        } else {
            buffer_append(&text, bytes + i, 1);
        }
    }
    buffer_printf(&path, "d/%s", name);
    for (char *slash = strchr(path.data, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path.data, 0777);
        *slash = '/';
    }
    write_whole(path.data, buffer_text(&text), text.size);
}

/* The input is a bundle: a run, a checkpoint, a trajectory, some artifacts, or tenet's directory.
 */
void fuzz_manifests(const buffer *input) {
    tnio_error *error = NULL;
    SCOPED(value, report);
    SCOPED(document, state);
    remove_tree("d");
    unbundle(input, write_member, NULL);
    if (input->size % 2) {
        tnio_audit(context, "d", NULL, NULL, &report, &error);
    } else {
        tnio_run_list(context, "d", NULL, &report, &error);
        settle(&error);
        tnio_open(context, "d", any_gauge, &state, &error);
    }
    if (settle(&error) && state) {
        exercise(state, input->size);
    }
}
