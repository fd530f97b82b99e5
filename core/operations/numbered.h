/* Arrays whose paths differ in one number, such as /site_0 and /site_1. */
#pragma once

#include "core/model/document.h"

typedef struct numbered_array {
    char *path;
    tnio_tensor *tensor; /* the document's */
    bool is_link;
    bool is_taken; /* into a chain */
    char *stencil; /* the path with a newline for its number; NULL if it has none */
    int64_t number;
} numbered_array;

/* Arrays with one stencil, in numeric order. Vectors are apart from the arrays of higher rank. */
typedef struct series {
    numbered_array *arrays;
    int64_t count;
} series;

typedef struct series_list {
    buffer arrays; /* numbered_array: every plain array, also under its second names */
    buffer series; /* ordered by their stencils */
    series **flat; /* those of vectors and matrices */
    int64_t num_flat;
} series_list;

/* The list borrows the document's tensors. */
tnio_status series_list_find(series_list *self, const tnio_document *document, tnio_error **err);
void series_list_clear(series_list *self);

static inline int64_t series_count(const series_list *self) {
    return BUFFER_COUNT(&self->series, series);
}

static inline series *series_at(const series_list *self, int64_t index) {
    return (series *)self->series.data + index;
}

static inline int64_t series_rank(const series *self, int64_t index) {
    return self->arrays[index].tensor->pattern->rank;
}

/* The length of its folder: all before the last slash that precedes its number. */
static inline int64_t stencil_folder(const char *stencil) {
    return (const char *)memrchr(stencil, '/', strcspn(stencil, "\n")) - stencil;
}
