/* write_golden DIRECTORY: writes those golden files that are not there yet. */
#include <unistd.h>

#include "tests/frozen/golden.h"

int main(int argc, char **argv) {
    if (argc != 2 || chdir(argv[1]) != 0) {
        return 2;
    }
    OK(tnio_context_new(NULL, &context, &error));
    SCOPED(document, document);
    document = golden_document();
    for (const golden_file *file = golden_files; file->path; file++) {
        if (access(file->path, F_OK) != 0) {
            OK(tnio_save(document, file->path, make_options(file->options), &error));
        }
    }
    return 0;
}
