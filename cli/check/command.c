#include <limits.h>

#include "cli/check/check.h"
#include "cli/files.h"
#include "support/private.h"

static const struct interface {
    const char *name, *title;
    const check *checks;
} interfaces[] = {{TNIO_SECTOR_INTERFACE, "sector kind", sector_checks},
                  {TNIO_COUPLING_INTERFACE, "coupling data", coupling_checks},
                  {TNIO_SCALAR_INTERFACE, "scalar type", scalar_checks},
                  {TNIO_FORMAT_INTERFACE, "format", format_checks}};

static const struct interface *interface_of(const tnio_value *entry) {
    for (int64_t i = 0; i < COUNT_OF(interfaces); i++) {
        if (same_text(interfaces[i].name, text_member(entry, "interface"))) {
            return &interfaces[i];
        }
    }
    return NULL;
}

static tnio_status compare_manifest(const subject *self, const char *path, const tnio_value *fresh,
                                    tnio_error **err) {
    SCOPED_BUFFER(text);
    SCOPED(value, stored);
    tnio_status status = read_file(path, &text, NULL);
    if (status == TNIO_ERR_NOT_FOUND) {
        return TNIO_OK;
    }
    if (status == TNIO_OK) {
        tnio_value_parse(self->ctx, text.data, text.size, TNIO_JSON, &stored, NULL);
    }
    return stored && tnio_value_equal(stored, fresh)
               ? TNIO_OK
               : FAULT(err, "its manifest is stale; run `tnio plugins --write-manifest %s`",
                       self->library);
}

/* Its detail is the library's manifest. */
static tnio_status check_loading(const subject *self, tnio_error **err) {
    SCOPED_ARRAY(char, text);
    SCOPED_ARRAY(char, line);
    SCOPED(value, manifest);
    SCOPED_BUFFER(path);
    TRY(tnio_private_plugin_manifest(self->library, &text, err));
    tnio_value_parse(self->ctx, text, (int64_t)strlen(text), TNIO_JSON, &manifest, err);
    TRY(tnio_value_print(manifest, TNIO_JSON | TNIO_JSON_ASCII, &line, err));
    TRY_MEMORY(buffer_printf(&path, "%s.json", self->library), err);
    set_detail(line);
    return compare_manifest(self, path.data, manifest, err);
}

static tnio_status check_vtable(subject target, const tnio_value *entry, tnio_value *out,
                                tnio_error **err) {
    const struct interface *known = interface_of(entry);
    target.interface = text_member(entry, "interface");
    target.id = text_member(entry, "id");
    put_text(out, "interface", target.interface, err);
    put_text(out, "id", target.id, err);
    tnio_value *results = put_list(out, "checks", err);
    for (const check *next = known ? known->checks : NULL; next && next->run; next++) {
        show_status("%s: %s", target.id, next->name);
        TRY(renew_directory(target.directory, err));
        TRY(run_isolated(next, target, tnio_value_push(results, err), err));
    }
    return tnio_error_status(*err);
}

static tnio_status check_library(subject target, tnio_value *report, tnio_error **err) {
    SCOPED(value, loading);
    SCOPED(value, manifest);
    tnio_value_new(&loading, err);
    TRY(run_isolated(&(check){"loading", check_loading, NULL}, target, loading, err));
    const char *detail = text_member(loading, "detail");
    if (!same_text(text_member(loading, "result"), "passed")) {
        return strstr(detail, target.library) == detail
                   ? FAULT(err, "%s", detail)
                   : FAULT(err, "%s: %s", target.library, detail);
    }
    TRY(tnio_value_parse(target.ctx, detail, (int64_t)strlen(detail), TNIO_JSON, &manifest, err));
    const tnio_value *provides = tnio_value_get(manifest, "provides");
    tnio_value *list = put_list(report, "provides", err);
    for (int64_t i = 0; i < tnio_value_count(provides); i++) {
        TRY(check_vtable(target, tnio_value_at(provides, i), tnio_value_push(list, err), err));
    }
    return tnio_error_status(*err);
}

static void review(invocation *call, const tnio_value *entry) {
    const tnio_value *results = tnio_value_get(entry, "checks");
    const struct interface *known = interface_of(entry);
    bool prints = !(call->flags & FLAG_JSON);
    if (prints) {
        print_line("%s (%s)%s", text_member(entry, "id"),
                   known ? known->title : text_member(entry, "interface"),
                   known ? "" : ": it loads, and there are no further checks for its interface");
    }
    for (int64_t i = 0; i < tnio_value_count(results); i++) {
        const tnio_value *result = tnio_value_at(results, i);
        const char *detail = text_member(result, "detail");
        bool has_failed = same_text(text_member(result, "result"), "failed");
        call->failed |= has_failed;
        if (prints) {
            print_line("  %-8s %s%s%s", has_failed ? "FAILED" : text_member(result, "result"),
                       text_member(result, "name"), detail ? ": " : "", detail ? detail : "");
        }
    }
}

static tnio_status run_check(invocation *call, tnio_error **err) {
    SCOPED(value, report);
    SCOPED_ARRAY(char, library);
    SCOPED_SCRATCH(place);
    /* The loader would search its own directories for a name without a slash. */
    bool is_bare = !strchr(call->operands[0], '/');
    if (is_bare) {
        TRY(join_path(".", call->operands[0], &library, err));
    }
    TRY(tnio_value_new(&report, err));
    TRY(scratch_create(&place, scratch_directory(), err));
    subject target = {.ctx = call->ctx,
                      .library = is_bare ? library : call->operands[0],
                      .params = last_argument(call, FLAG_PARAMS),
                      .num_files = call->num_operands - 1,
                      .files = call->operands + 1,
                      .directory = place.files};
    TRY(check_library(target, report, err));
    scratch_remove(&place);
    const tnio_value *entries = tnio_value_get(report, "provides");
    for (int64_t i = 0; i < tnio_value_count(entries); i++) {
        review(call, tnio_value_at(entries, i));
    }
    TRY(put_bool(report, "ok", !call->failed, err));
    return call->flags & FLAG_JSON ? print_json(report, err) : TNIO_OK;
}

const command plugins_check_command = {
    .name = "plugins check",
    .operands = "LIBRARY [SAMPLE]...",
    .summary = "test whether a plugin keeps its contract",
    .description =
        "Tests the sector kinds, coupling data, scalar types and formats in the plugin LIBRARY,\n"
        "and says what is wrong: the axioms of fusion, order, printing and parsing, orthogonality\n"
        "and weights, claims of precision, round trips, and truncated or damaged input. A format\n"
        "is also tried on each SAMPLE file, which one that only reads needs.\n\n"
        "Examples:\n"
        "  tnio plugins check build/fibonacci.so\n"
        "  tnio plugins check build/torus.so --params 4,6\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .flags = FLAG_JSON | FLAG_PARAMS,
    .run = run_check};
