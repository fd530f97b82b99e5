/* The Python processes that run parquet_python.py, which describes the messages. A helper serves
 * one call at a time, and ends when its socket is closed. */
#pragma once

#include "support/fail.h"

typedef struct helper helper;

typedef enum message_kind {
    FAILURE,
    READY,
    ENCODE,
    DECODE,
    NEXT,
    FILE_BYTES,
    ROWS,
    END
} message_kind;

typedef struct message {
    int64_t kind;
    buffer body;
} message;

/* Gives an idle helper, or starts one. */
tnio_status helper_take(helper **out, tnio_error **err);
/* Keeps it for the next call, unless it is lost. */
void helper_give_back(helper **self);
/* The answer FAILURE becomes an error. Unless the request is NEXT, a
 * helper that has died is replaced once. */
tnio_status helper_ask(helper **self, const message *request, message *answer, tnio_error **err);

/* For the Python package: its interpreter and then its sys.path, ending with NULL. The words must
 * stay valid for good. */
TNIO_API void tnio_private_use_python(char *const *words);
