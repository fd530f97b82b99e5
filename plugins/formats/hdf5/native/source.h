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

tnio_status source_fill_stored(source *self, const stored_tensor *stored, const tnio_tensor *tensor,
                               tnio_error **err);
tnio_status source_fill_located(source *self, const tnio_value *location, const tnio_tensor *tensor,
                                tnio_error **err);
/* Checks the tensor's datasets and reads its checksums, unless that is done. Safe from many
 * threads. */
tnio_status source_prepare(source *self, const tnio_tensor *tensor, tnio_error **err);

/* The rest needs a session. */

/* Opens and inspects a dataset that must have the tensor's scalar type. */
tnio_status native_open_numbers(const h5_file *file, const char *path, const tnio_tensor *tensor,
                                hid_t *dataset, h5_array *array, tnio_error **err);
/* The same for the packed dataset, which must have the tensor's size too. */
tnio_status source_open_packed(const source *self, const tnio_tensor *tensor, hid_t *dataset,
                               h5_array *array, tnio_error **err);
/* Whether a dataset is known to have the tensor's scalar type, without being opened. */
bool native_peek_numbers(const store *shared, hid_t parent, const char *name,
                         const tnio_tensor *tensor, h5_array *array);
