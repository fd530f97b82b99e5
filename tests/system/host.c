/* A program with libraries of its own. Its arguments are the file of a state, and then steps:
 *     global LIBRARY    dlopen with RTLD_GLOBAL
 *     local LIBRARY     dlopen with RTLD_LOCAL
 *     resave            save the state in HDF5, load that and compare
 *     calculate         print the state's norm and one of its Schmidt values */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <tnio/mps.h>

static tnio_context *context;
static tnio_document *state;
static tnio_error *error;

static void resave(void) {
    tnio_document *loaded = NULL;
    int64_t differences = -1;
    tnio_save(state, "state.h5", NULL, &error);
    tnio_load(context, "state.h5", NULL, &loaded, &error);
    if (tnio_document_diff(state, loaded, NULL, &differences, &error) == TNIO_OK) {
        printf("%d differences\n", (int)differences);
    }
    tnio_document_free(loaded);
}

static void calculate(void) {
    tnio_value *values = NULL;
    double norm = 0;
    tnio_chain *chain = tnio_document_chain(state, NULL, &error);
    tnio_mps_norm(chain, NULL, &norm, &error);
    if (tnio_mps_schmidt_values(chain, NULL, &values, &error) == TNIO_OK) {
        printf("%.6f %.6f\n", norm, tnio_value_float(tnio_value_at(tnio_value_at(values, 4), 0)));
    }
    tnio_value_free(values);
}

int main(int argc, char **argv) {
    tnio_context_new(NULL, &context, &error);
    tnio_load(context, argv[1], NULL, &state, &error);
    for (int i = 2; i < argc; i++) {
        if (strcmp(argv[i], "calculate") == 0) {
            calculate();
        } else if (strcmp(argv[i], "resave") == 0) {
            resave();
        } else if (!dlopen(argv[i + 1], RTLD_NOW | (*argv[i] == 'g' ? RTLD_GLOBAL : RTLD_LOCAL))) {
            return 2;
        } else {
            i++;
        }
    }
    if (error) {
        printf("%s: %s\n", tnio_status_name(tnio_error_status(error)), tnio_error_message(error));
    }
    tnio_error_free(error);
    tnio_document_free(state);
    tnio_context_free(context);
    return 0;
}
