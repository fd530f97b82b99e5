/* Most of libhdf5's time for a small dataset goes into opening and closing it. That is spared for
 * one whose header differs from an inspected one's only in its shape and place. Needs a session. */
#pragma once

#include "plugins/formats/hdf5/common/read.h"

enum { H5_MAX_HEADER = 512, H5_MAX_TEMPLATES = 16 };

/* A header without the shape and the place, and the type that libhdf5 found for it. */
typedef struct h5_template {
    unsigned char bytes[H5_MAX_HEADER];
    int64_t size;
    char code[8];
    int64_t element_size;
} h5_template;

/* Those of one file. It starts zeroed. */
typedef struct h5_templates {
    h5_template *items; /* to be freed */
    int64_t count;
} h5_templates;

/* Takes a dataset that h5_inspect has accepted as a template, if it can serve as one. */
void h5_learn(const h5_file *file, h5_templates *known, hid_t dataset, const h5_array *array);
/* Gives what h5_inspect would, with an offset. False means nothing: open the dataset then. */
bool h5_peek(const h5_file *file, const h5_templates *known, hid_t parent, const char *name,
             h5_array *out);
