/* The state of the readers in numbers.c, which source.c fills from a file or a location. */
#pragma once

#include <stdatomic.h>

#include "plugins/formats/hdf5/common/peek.h"
#include "plugins/formats/hdf5/native/reading.h"

/* Verified bytes of a packed tensor, kept because only a part of them was asked for. */
typedef struct window {
    int64_t source, start;
    char bytes[];
} window;

/* Threads that read at once each keep a window. */
enum { NUM_WINDOWS = 16 };

struct store {
    atomic_long references;
    h5_file *file;
    tnio_input *input;
    int64_t num_sources;
    h5_templates templates;
    _Atomic(window *) windows[NUM_WINDOWS]; /* NULL while a thread is using it */
};

typedef struct source {
    store *shared;
    int64_t number;
    char *path; /* of the packed dataset, or of the group of blocks */
    uint64_t seed;
    bool is_packed;

    /* Once this is set, the file has been asked for the rest, which no longer changes. */
    atomic_bool is_prepared;
    int64_t *checksums; /* unsigned, but signed in a location */
    int64_t num_checksums;
    int64_t *block_offsets; /* in the file, where a helper has located the blocks */

    /* The rest is for the packed layout. */
    int64_t size, element_size, stretch;
    int64_t offset;             /* in the file, or -1 if libhdf5 must read it */
    int64_t window_size;        /* whole stretches, and no less than libhdf5 decompresses at once */
    atomic_bool *seen_intact;   /* for each stretch, in the mapping */
    _Atomic(char *) small_copy; /* replaces the mapping if the tensor is too small to be aligned */
} source;

/* ---- numbers.c ------------------------------------------------------------------------------- */

/* The last is for blocks whose plugins are missing. */
extern const tnio_reader native_packed_reader, native_block_reader, native_blind_reader;

/* Fills in what follows from the structure. */
tnio_status source_measure_packed(source *self, const tnio_tensor *tensor, tnio_error **err);
/* Fills in how the numbers are stored. Needs a session. */
tnio_status source_find_packed(source *self, hid_t group, const tnio_tensor *tensor,
                               tnio_error **err);

/* ---- source.c -------------------------------------------------------------------------------- */

/* Checks the tensor's datasets and reads its checksums, unless that is done. Safe from many
 * threads. */
tnio_status source_prepare(source *self, const tnio_tensor *tensor, tnio_error **err);
