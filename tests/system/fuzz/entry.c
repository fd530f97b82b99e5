/* libFuzzer's entry points. TNIO_FUZZ_TARGET names the target. */
#include <stdio.h>
#include <unistd.h>

#include "support/system/files.h"
#include "tests/system/fuzz/fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

tnio_context *context;
tnio_options *any_gauge;

static void (*target)(const buffer *input);
static buffer scratch;

static void clean_up(void) {
    remove_tree(scratch.data);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) { // NOLINT(readability-non-const-parameter)
    static const struct {
        const char *name;
        void (*run)(const buffer *input);
    } targets[] = {{"cbor", fuzz_cbor},     {"ariadnetor", fuzz_ariadnetor}, {"zip", fuzz_zip},
                   {"npy", fuzz_npy},       {"tenet", fuzz_tenet},           {"yastn", fuzz_yastn},
                   {"config", fuzz_config}, {"manifests", fuzz_manifests}};
    (void)argc, (void)argv;
    for (int64_t i = 0; i < COUNT_OF(targets); i++) {
        target = same_text(targets[i].name, getenv("TNIO_FUZZ_TARGET")) ? targets[i].run : target;
    }
    require(target, "TNIO_FUZZ_TARGET names a target", NULL);
    buffer_printf(&scratch, "%s/tnio-fuzz-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    require(mkdtemp(scratch.data) && chdir(scratch.data) == 0 && atexit(clean_up) == 0,
            "there is a scratch directory", NULL);

    tnio_error *error = NULL;
    SCOPED(value, plugins);
    tnio_context_new(NULL, &context, &error);
    tnio_context_set_limit(context, "max_manifest_bytes", 1 << 20, &error);
    tnio_context_set_limit(context, "max_blocks", 1 << 12, &error);
    tnio_context_set_limit(context, "max_search_steps", 1 << 14, &error);
    tnio_context_set_limit(context, "max_expanded_bytes", 1 << 20, &error);
    /* libFuzzer only sees the libraries that are loaded by now. */
    tnio_context_list_plugins(context, &plugins, &error);
    tnio_options_new(&any_gauge, &error);
    tnio_options_set(any_gauge, "any_gauge", "true", &error);
    require(!error, "the library starts", error);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    SCOPED_BUFFER(input);
    buffer_append(&input, data, (int64_t)size);
    target(&input);
    return 0;
}
