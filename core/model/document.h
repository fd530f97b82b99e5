/* A document: objects in the order of their paths. */
#pragma once

#include <sys/stat.h>

#include "core/model/object.h"

/* The objects lie in the order of their adding, and form a search tree in the order of their paths.
 * So adding one moves no other. */
typedef struct document_entry {
    object object;
    int64_t children[2]; /* positions, or -1 */
    int64_t num_before;  /* the entries under the first child */
} document_entry;

struct tnio_document {
    references references;
    tnio_context *ctx;
    buffer entries;
    int64_t root;
    tnio_value attributes, types;
    const tnio_format *format; /* that it was opened from, or NULL */
    tnio_input *pipe;          /* that its tensors read from, or NULL */
    tnio_input *watched;       /* whose other bytes a load or verification checks too, or NULL */
    struct stat source;        /* the file that it was opened from, or zeros */
    bool is_snapshot;          /* it is saved on a thread that the program does not know */
};

static inline int64_t document_length(const tnio_document *self) {
    return BUFFER_COUNT(&self->entries, document_entry);
}

/* Valid until the next object is added. */
object *document_object(const tnio_document *self, int64_t index);

/* Whether it is what a NumPy array becomes: numbers with a shape, and nothing else. May be NULL. */
bool tensor_is_bare(const tnio_tensor *tensor);
/* Of the object at a full path, or -1. `path` may be NULL. */
int64_t document_index(const tnio_document *self, const char *path);
/* Retains the object, and copies its path. */
tnio_status document_add(tnio_document *self, object added, tnio_error **err);
/* Follows a link of the types. Fails with a list of what the document has. A NULL `path` means the
 * main object. */
tnio_status document_find(const tnio_document *self, const char *path, const object **out,
                          tnio_error **err);
/* A document with the same attributes, types and source, and no objects. */
tnio_status document_new_like(const tnio_document *self, tnio_document **out, tnio_error **err);
/* With only the object at `path`; the document itself if that is NULL. */
tnio_status document_select(const tnio_document *self, const char *path, tnio_document **out,
                            tnio_error **err);

/* A position among a document's tensors: for (tensor_walk at = {document}; walk_next(&at);) */
typedef struct tensor_walk {
    const tnio_document *document;
    int64_t object_index, next_part;
    tnio_tensor *tensor;
} tensor_walk;

bool walk_next(tensor_walk *at);
/* Appends such as "/psi, site 3". The root's path is left out of a chain's parts. */
void walk_append_place(const tensor_walk *at, buffer *out);
/* Puts that place before the error's message, and returns its status. */
tnio_status walk_blame(const tensor_walk *at, tnio_error **err);
/* Saturates instead of overflowing. */
int64_t document_size(const tnio_document *self);
/* The option "threads" of the open that its first unread tensor is from, or 0. */
int64_t document_threads(const tnio_document *self);
/* After an open, so that its tensors notice if the file is overwritten between their reads. */
void document_tie_to_file(tnio_document *self, tnio_input *input);
