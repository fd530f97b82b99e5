/* An application that knows no plugin. Its arguments are steps, each a verb and one word:
 *     dir DIRECTORY     tnio_context_add_plugin_dir
 *     link LIBRARY      tnio_context_add_plugin
 *     unit SYMMETRY     print the unit sector
 *     save SYMMETRY     save a sample MPS as state.tnio
 *     load SYMMETRY     load state.tnio, and compare it with that sample
 *     block FILE        ask for the first block of a chain */
#include <dlfcn.h>
#include <stdio.h>

#include "support/fail.h"
#include "tests/support/samples.h"

static tnio_status link_plugin(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    if (!library) {
        return FAIL(&error, TNIO_ERR_IO, "%s", dlerror());
    }
    const tnio_plugin *(*entry)(void) = dlsym(library, "tnio_plugin_v1");
    return tnio_context_add_plugin(context, entry(), &error);
}

static tnio_status ask_for_block(const char *path) {
    SCOPED(document, document);
    TRY(tnio_open(context, path, NULL, &document, &error));
    const tnio_chain *chain = tnio_document_chain(document, NULL, &error);
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        tnio_tensor_block(tnio_chain_site(chain, i), 0, NULL, NULL, NULL, NULL, &error);
    }
    return tnio_error_status(error);
}

static tnio_status print_unit(const tnio_symmetry *symmetry) {
    SCOPED_ARRAY(char, text);
    int64_t unit[TNIO_MAX_LABEL_WIDTH];
    TRY(tnio_sector_unit(symmetry, unit, &error));
    TRY(tnio_sector_print(symmetry, unit, &text, &error));
    puts(text);
    return TNIO_OK;
}

static tnio_status compare_with_file(const tnio_document *expected) {
    SCOPED(document, loaded);
    int64_t count = 0;
    TRY(tnio_load(context, "state.tnio", NULL, &loaded, &error));
    TRY(tnio_document_diff(expected, loaded, NULL, &count, &error));
    return count ? FAIL(&error, TNIO_ERR_MISMATCH, "the file is not the sample") : TNIO_OK;
}

static tnio_status run_step(const char *verb, const char *word) {
    if (strcmp(verb, "dir") == 0) {
        return tnio_context_add_plugin_dir(context, word, &error);
    }
    if (strcmp(verb, "link") == 0) {
        return link_plugin(word);
    }
    if (strcmp(verb, "block") == 0) {
        return ask_for_block(word);
    }
    SCOPED(symmetry, symmetry);
    TRY(tnio_symmetry_parse(context, word, &symmetry, &error));
    if (strcmp(verb, "unit") == 0) {
        return print_unit(symmetry);
    }
    SCOPED(document, document);
    document = sample_document((sample){.symmetry = word, .kind = TNIO_MPS, .sites = 8});
    return strcmp(verb, "save") == 0 ? tnio_save(document, "state.tnio", NULL, &error)
                                     : compare_with_file(document);
}

int main(int argc, char **argv) {
    tnio_status status = tnio_context_new(NULL, &context, &error);
    for (int i = 1; i + 1 < argc && status == TNIO_OK; i += 2) {
        status = run_step(argv[i], argv[i + 1]);
    }
    if (status != TNIO_OK) {
        (void)fprintf(stderr, "%s: %s\n", tnio_status_name(status), tnio_error_message(error));
    }
    tnio_error_free(error);
    tnio_context_free(context);
    return status != TNIO_OK;
}
