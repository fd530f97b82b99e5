/* Answers to a mistyped name. */
#pragma once

#include "support/buffer.h"
#include "support/fail.h"

/* Collects the valid names, to answer a wrong one. */
typedef struct suggestion {
    const char *typed;
    const char *nearest;
    int64_t distance;
    buffer all;
} suggestion;

void suggestion_offer(suggestion *self, const char *name);
/* Fails with `unknown <what> "typed"`, the nearest name or else all of them, and frees `self`. */
tnio_status suggestion_fail(suggestion *self, tnio_status status, const char *what,
                            tnio_error **err);
