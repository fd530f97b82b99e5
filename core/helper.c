/* The program that libtnio starts to parse files with a library that may crash. */
#include <stdio.h>
#include <stdlib.h>

#include "support/private.h"

int main(int argc, char **argv) {
    tnio_private_helper_main(argc, argv);
    (void)fputs("This program is started by the tnio library alone.\n", stderr);
    return EXIT_FAILURE;
}
