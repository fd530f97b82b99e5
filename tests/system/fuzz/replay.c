/* fuzz_replay FILE...: runs a target on stored inputs, with any compiler. Paths must be absolute.
 */
#include <stdio.h>

#include "tests/system/fuzz/fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int main(int argc, char **argv) {
    static uint8_t data[1 << 20];
    LLVMFuzzerInitialize(&argc, &argv);
    for (int i = 1; i < argc; i++) {
        (void)fprintf(stderr, "%s\n", argv[i]);
        FILE *file = fopen(argv[i], "rb");
        require(file, "the input can be opened", NULL);
        size_t size = fread(data, 1, sizeof data, file);
        require(feof(file) && fclose(file) == 0, "the input is under 1 MiB", NULL);
        LLVMFuzzerTestOneInput(data, size);
    }
    return 0;
}
