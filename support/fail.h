/* Shorthands for reporting and passing on errors, on top of the public API. */
#pragma once

#include <inttypes.h>
#include <tnio/format.h>

#include "support/buffer.h"

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        tnio_status tried_ = (call);                                                               \
        if (tried_ != TNIO_OK) {                                                                   \
            return tried_;                                                                         \
        }                                                                                          \
    } while (0)

/* Like TRY, and puts a printf-style place before the error's message. */
#define TRY_AT(call, err, ...)                                                                     \
    do {                                                                                           \
        tnio_status tried_ = (call);                                                               \
        if (tried_ != TNIO_OK) {                                                                   \
            fail_at(err, __VA_ARGS__);                                                             \
            return tried_;                                                                         \
        }                                                                                          \
    } while (0)

/* Sets `*err` from a printf-style message, unless it is set, and evaluates to `status`. It is a
 * macro so that compilers and analysers see the result. */
#define FAIL(err, status, ...) (set_error(err, status, __VA_ARGS__), (tnio_status)(status))
#define FAIL_MEMORY(err) FAIL(err, TNIO_ERR_MEMORY, "out of memory")

/* Returns "out of memory" from the calling function unless the allocation has `succeeded`. */
#define TRY_MEMORY(succeeded, err)                                                                 \
    do {                                                                                           \
        if (!(succeeded)) {                                                                        \
            return FAIL_MEMORY(err);                                                               \
        }                                                                                          \
    } while (0)

/* Points `pointer` at `count` zeroed items of its type, as allocate_array does, or returns. */
#define TRY_ALLOCATE(pointer, count, err)                                                          \
    TRY_MEMORY(((pointer) = allocate_array(count, sizeof *(pointer))) != NULL, err)

/* Moves `*failure`, which may be NULL, to `*err` unless that is set. It keeps its errno. */
static inline tnio_status pass_error(tnio_error **err, tnio_error **failure) {
    if (!*err) {
        *err = *failure;
        *failure = NULL;
    }
    return tnio_error_status(*err);
}

/* Whether a reader may leave out a member of a file that fails so, with a note. */
bool job_may_skip(const tnio_job *job, tnio_status status);

void set_error(tnio_error **err, tnio_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void fail_at(tnio_error **err, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* tnio_job_note with a printf-style text. */
tnio_status job_note(tnio_job *job, tnio_error **err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
