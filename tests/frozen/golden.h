/* The golden files, and what they hold. */
#ifndef TNIO_TESTS_GOLDEN_H
#define TNIO_TESTS_GOLDEN_H

#include "tests/support/harness.h"

typedef struct golden_file {
    const char *path; /* below tests/frozen/ */
    const char *const options[4];
    /* Whether a save must still give these bytes. A compressor's or libhdf5's may vary. */
    bool is_reproducible;
} golden_file;

/* Ends with a NULL path. Leaves out the formats that this build lacks. */
extern const golden_file golden_files[];

/* What each of them holds. The caller frees it. */
tnio_document *golden_document(void);

#endif
