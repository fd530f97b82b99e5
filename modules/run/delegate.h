/* Checkpoints of states that several processes hold. It is between the modules run and mpi. */
#pragma once

#include <stdbool.h>
#include <tnio/run.h>

/* Attached to the options of a call of run.h (tnio_options_attach), a delegate does all the
 * work on the state's numbers, and tnio_run_open does not load them. */
#define TNIO_RUN_DELEGATE "tnio.run.delegate/1"

typedef struct tnio_run_range {
    int64_t offset, size;
    char checksum[65]; /* BLAKE3, in hex */
} tnio_run_range;

/* Each `path` is that of the state's file. */
typedef struct tnio_run_delegate {
    uint32_t struct_size;
    void *user;
    /* Saves the state durably, and gives ranges that cover the file in order, from malloc. */
    tnio_status (*save)(void *user, const char *path, tnio_run_range **ranges, int64_t *count,
                        tnio_error **err);
    /* Fills in the checksums. */
    tnio_status (*hash)(void *user, const char *path, tnio_run_range *ranges, int64_t count,
                        tnio_error **err);
    /* As tnio_open. */
    tnio_status (*open)(void *user, const char *path, tnio_document **out, tnio_error **err);
    /* Sets the flag of each tensor to be saved that holds an infinity or NaN, in the order of
     * tnio_document_list_tensors. If it is NULL, the saved file is searched instead. */
    tnio_status (*search)(void *user, bool *is_spoiled, tnio_error **err);
} tnio_run_delegate;
