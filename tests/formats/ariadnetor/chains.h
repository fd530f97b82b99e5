/* Small chains, spelled out in tables. */
#pragma once

#include "tests/support/samples.h"

#define ARIADNETOR_FILE(name) TEST_DATA "/ariadnetor/" name ".mps"

enum { MAX_SECTORS = 6, MAX_WIDTH = 3 };

/* The sectors of a leg. They end at the first dimension of 0. */
typedef struct space {
    int64_t labels[MAX_SECTORS * MAX_WIDTH];
    int64_t dims[MAX_SECTORS];
} space;

typedef struct site_plan {
    const space *legs[3];
    int32_t directions[3]; /* default (out, out, in) */
    int32_t order;         /* default column-major */
    const char *scalar;    /* default "f64" */
    int64_t flux[MAX_WIDTH];
    int64_t num_blocks; /* with `keys`; by default every allowed block is stored */
    const int64_t *keys;
} site_plan;

int64_t count_sectors(const space *sectors);
/* A tensor without numbers. */
tnio_tensor *make_site(tnio_symmetry *symmetry, const site_plan *plan);
/* A document of one chain, at "/". */
tnio_document *wrap_chain(tnio_chain *chain);
/* A document of one MPS with seeded numbers. */
tnio_document *make_state(const char *symmetry, int64_t num_sites, const site_plan *plans);
tnio_chain *chain_of(const tnio_document *document);
