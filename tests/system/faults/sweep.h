/* Runs an operation again and again, failing each of its allocations or system calls in turn. */
#pragma once

#include "tests/support/harness.h"

typedef struct operation {
    const char *name;
    const char *path; /* that the message of a failed system call must name */
    /* Restores the state before the operation. May be NULL. */
    void (*prepare)(void);
    /* Runs under the fault, so it calls only the library, with `&error`. */
    tnio_status (*run)(void);
    /* Checks what is left. `failure` is NULL after a success. */
    void (*check)(const tnio_error *failure);
} operation;

enum { ALLOCATIONS = 1, WRITES = 2, READS = 4 };

/* Each fault must give its own typed error, or a note if it came after the commit, or do no harm,
 * and no descriptor may leak. Prints how many there were. */
void sweep(const operation *self, int kinds);
