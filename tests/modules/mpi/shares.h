/* Deals a whole document out to the ranks. */
#pragma once

#include <tnio/mpi.h>

#include "tests/support/runs.h"

extern int rank, num_ranks;

typedef enum dealing { IN_RUNS, IN_TURN, ALL_TO_LAST, NUM_DEALINGS } dealing;

typedef struct share {
    tnio_document *document;
    int64_t count;
    tnio_tensor *owned[256];
} share;

/* With `knows_all` the document is `whole` itself. Otherwise it has stand-ins for the sites and
 * nodes of other ranks, and lacks the objects of which this rank owns nothing. */
share deal(tnio_document *whole, dealing how, bool knows_all);
void share_clear(share *self);
#define SCOPED_SHARE(name) __attribute__((cleanup(share_clear))) share name = {0}

/* By this process so far. */
int64_t bytes_read(void);
