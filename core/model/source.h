/* The file that a document and its tensors were read from, and what the read left out. A save over
 * that file looks here, so that it does not destroy what was never seen. It does not change once
 * the open has returned. */
#ifndef TNIO_CORE_SOURCE_H
#define TNIO_CORE_SOURCE_H

#include <sys/stat.h>

#include "core/base/base.h"

typedef struct file_source {
    references references;
    char *path; /* absolute, or NULL for a descriptor */
    struct stat status;
    char *object; /* the only one that was asked for, or NULL */
    char *loss;   /* the first note of something skipped, or NULL */
    bool has_attributes;
    bool is_one_unnamed; /* programs take such an object out, and never see its document */
} file_source;

static inline file_source *source_retain(file_source *self) {
    if (self) {
        atomic_fetch_add(&self->references, 1);
    }
    return self;
}

static inline void source_release(file_source *self) {
    if (self && drop_reference(&self->references)) {
        free(self->path);
        free(self->object);
        free(self->loss);
        free(self);
    }
}

#endif
