/* The first line of a public function. */
#ifndef TNIO_SUPPORT_ENTER_H
#define TNIO_SUPPORT_ENTER_H

#include "support/fail.h"
#include "support/scoped.h"

/* Starts a public function: passes on an earlier error, checks the arguments, and makes `err`
 * non-NULL, which everything below the public functions relies on. */
#define ENTER(err, condition)                                                                      \
    SCOPED(error, unwanted_error);                                                                 \
    (err) = (err) ? (err) : &unwanted_error;                                                       \
    TRY(tnio_error_status(*(err)));                                                                \
    TRY((condition) ? TNIO_OK : FAIL(err, TNIO_ERR_ARGUMENT, "%s needs %s", __func__, #condition))

/* The same for one that returns a pointer through `out`. */
#define ENTER_OUT(err, out, condition)                                                             \
    if (out) {                                                                                     \
        *(out) = NULL;                                                                             \
    }                                                                                              \
    ENTER(err, (out) && (condition))

#endif
