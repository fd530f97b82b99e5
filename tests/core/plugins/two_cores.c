/* two_cores PLUGIN_DIRECTORY LIBTNIO...
 *
 * Loads copies of the core privately, as two Python packages would. For each it prints the outcome
 * of looking for a format and for a sector kind. */
#include <dlfcn.h>
#include <stdio.h>
#include <tnio/format.h>

#define CALL(name, ...) ((__typeof__(name) *)dlsym(core, #name))(__VA_ARGS__)

static void report(void *core, const char *directory, const char *interface, const char *id) {
    tnio_context *ctx = NULL;
    tnio_error *err = NULL;
    const void *vtable = NULL;
    CALL(tnio_context_new_bare, &ctx, &err);
    CALL(tnio_context_add_plugin_dir, ctx, directory, &err);
    CALL(tnio_context_find, ctx, interface, id, &vtable, &err);
    puts(err ? CALL(tnio_error_message, err) : "found");
    CALL(tnio_error_free, err);
    CALL(tnio_context_free, ctx);
}

int main(int argc, char **argv) {
    for (int i = 2; i < argc; i++) {
        void *core = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        if (!core) {
            puts(dlerror());
            return 1;
        }
        report(core, argv[1], TNIO_FORMAT_INTERFACE, "dense");
        report(core, argv[1], TNIO_SECTOR_INTERFACE, "tnio.u1");
    }
    return 0;
}
