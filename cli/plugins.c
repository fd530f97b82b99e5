#include <limits.h>

#include "cli/cli.h"
#include "cli/files.h"
#include "support/private.h"

static tnio_status write_manifest(const char *library, tnio_error **err) {
    SCOPED_ARRAY(char, text);
    SCOPED_BUFFER(path);
    SCOPED_BUFFER(line);
    TRY(tnio_private_plugin_manifest(library, &text, err));
    TRY_MEMORY(buffer_printf(&path, "%s.json", library) && buffer_printf(&line, "%s\n", text), err);
    return write_file(path.data, line.data, line.size, err);
}

static const char *or_empty(const char *text) {
    return text ? text : "";
}

static void print_format_options(tnio_context *ctx, const char *id) {
    const tnio_format *format = NULL;
    tnio_context_find(ctx, TNIO_FORMAT_INTERFACE, id, (const void **)&format, NULL);
    for (const tnio_option *const *item = format ? format->options : NULL; item && *item; item++) {
        const tnio_option *option = *item;
        print_line("%6s%s %s=%s: %s%s%s%s", "", option->when & TNIO_ON_SAVE ? "-o" : "-i",
                   option->name,
                   strcmp(option->values, "bool") == 0 ? "true|false" : option->values,
                   or_empty(option->help), option->default_value ? " (default " : "",
                   or_empty(option->default_value), option->default_value ? ")" : "");
    }
}

/* A NULL `interface` stands for all that have no heading of their own. */
static void print_section(tnio_context *ctx, const tnio_value *plugins, const char *heading,
                          const char *interface) {
    for (int64_t i = 0; i < tnio_value_count(plugins); i++) {
        const tnio_value *plugin = tnio_value_at(plugins, i);
        const tnio_value *entries = tnio_value_get(plugin, "provides");
        for (int64_t j = 0; j < tnio_value_count(entries); j++) {
            const tnio_value *entry = tnio_value_at(entries, j);
            const char *own = text_member(entry, "interface");
            bool is_format = strcmp(own, TNIO_FORMAT_INTERFACE) == 0;
            bool has_heading =
                is_format || is_one_of(own, NAMES(TNIO_SECTOR_INTERFACE, TNIO_COUPLING_INTERFACE,
                                                  TNIO_SCALAR_INTERFACE));
            if (interface ? strcmp(own, interface) != 0 : has_heading) {
                continue;
            }
            if (heading) {
                print_line("%s", TAKE(heading));
            }
            /* A long id takes the room of the alias, which most of them lack. */
            SCOPED_BUFFER(names);
            buffer_printf(&names, "%-14s %s", text_member(entry, "id"),
                          or_empty(text_member(entry, "alias")));
            print_line("  %-25s %s%s", buffer_text(&names), or_empty(text_member(entry, "summary")),
                       text_member(plugin, "error") ? " [its plugin is broken]" : "");
            if (is_format) {
                print_format_options(ctx, text_member(entry, "id"));
            }
        }
    }
}

static void print_report(tnio_context *ctx, const tnio_value *report) {
    const tnio_value *plugins = tnio_value_get(report, "plugins");
    print_section(ctx, plugins, "Formats", TNIO_FORMAT_INTERFACE);
    print_section(ctx, plugins, "Sector kinds", TNIO_SECTOR_INTERFACE);
    print_section(ctx, plugins, "Coupling data", TNIO_COUPLING_INTERFACE);
    print_section(ctx, plugins, "Scalar types", TNIO_SCALAR_INTERFACE);
    print_section(ctx, plugins, "Others", NULL);
    print_line("Plugins");
    for (int64_t i = 0; i < tnio_value_count(plugins); i++) {
        const tnio_value *plugin = tnio_value_at(plugins, i);
        print_line("  %-14s %-10s %s", or_empty(text_member(plugin, "name")),
                   or_empty(text_member(plugin, "version")),
                   or_empty(text_member(plugin, "library")));
        if (text_member(plugin, "error")) {
            print_line("      broken: %s", text_member(plugin, "error"));
        }
    }
    print_line("Directories searched");
    const tnio_value *directories = tnio_value_get(report, "directories");
    for (int64_t i = 0; i < tnio_value_count(directories); i++) {
        print_line("  %s", tnio_value_text(tnio_value_at(directories, i)));
    }
}

static tnio_status run_plugins(invocation *call, tnio_error **err) {
    if (!(call->flags & FLAG_WRITE_MANIFEST) != (call->num_operands == 0)) {
        return FAIL(err, TNIO_ERR_OPTION, "--write-manifest and the libraries go together");
    }
    for (int i = 0; i < call->num_operands; i++) {
        TRY(write_manifest(call->operands[i], err));
    }
    if (call->num_operands > 0) {
        return TNIO_OK;
    }
    SCOPED(value, report);
    TRY(tnio_context_list_plugins(call->ctx, &report, err));
    if (call->flags & FLAG_JSON) {
        return print_json(report, err);
    }
    print_report(call->ctx, report);
    return TNIO_OK;
}

const command plugins_command = {
    .name = "plugins",
    .operands = "[LIBRARY]...",
    .summary = "list the formats, symmetries and scalar types that are installed",
    .description =
        "Loads every plugin and lists what it provides, or why it is broken. Plugins are searched\n"
        "in the configuration's plugin_dirs, then in $TNIO_PLUGIN_PATH, then beside the library.\n",
    .most_operands = INT_MAX,
    .flags = FLAG_JSON | FLAG_WRITE_MANIFEST,
    .run = run_plugins};
