#include "core/operations/numbered.h"

#include "support/types.h"

#define DIGITS "0123456789"

static int64_t array_count(const series_list *self) {
    return BUFFER_COUNT(&self->arrays, numbered_array);
}

void series_list_clear(series_list *self) {
    numbered_array *arrays = self->arrays.data;
    for (int64_t i = 0; i < array_count(self); i++) {
        free(arrays[i].path);
        free(arrays[i].stencil);
    }
    buffer_clear(&self->arrays);
    buffer_clear(&self->series);
    free((void *)self->flat);
}

static tnio_status add_array(series_list *self, const char *path, tnio_tensor *tensor, bool is_link,
                             tnio_error **err) {
    SCOPED_ARRAY(char, copy);
    copy = strdup(path);
    numbered_array *slot = copy ? buffer_extend(&self->arrays, sizeof *slot) : NULL;
    TRY_MEMORY(slot, err);
    *slot = (numbered_array){TAKE(copy), tensor, .is_link = is_link};
    return TNIO_OK;
}

/* The sites of a uniform chain are often one array under many names. */
static tnio_status add_links(series_list *self, const tnio_document *document,
                             const tnio_value *types, buffer *path, tnio_error **err) {
    const char *target = text_member(type_info(types), "link");
    tnio_tensor *tensor = tnio_document_tensor_at(document, document_index(document, target));
    if (tensor_is_bare(tensor) && document_index(document, buffer_text(path)) < 0) {
        return add_array(self, buffer_text(path), tensor, true, err);
    }
    int64_t length = path->size;
    for (int64_t i = 0; tnio_value_key(types, i); i++) {
        if (tnio_value_at(types, i) != type_info(types)) {
            TRY_MEMORY(buffer_printf(path, "/%s", tnio_value_key(types, i)), err);
            TRY(add_links(self, document, tnio_value_at(types, i), path, err));
            buffer_truncate(path, length);
        }
    }
    return TNIO_OK;
}

/* The start of the last number before `end`, or NULL. A path may have many, and only the last few
 * are tried. */
static const char *number_before(const char *path, const char *end) {
    while (end > path && !strchr(DIGITS, end[-1])) {
        end--;
    }
    const char *start = end;
    while (start > path && strchr(DIGITS, start[-1])) {
        start--;
    }
    return start < end ? start : NULL;
}
enum { NUMBERS_TRIED = 4 };

/* Leaves out the numbers from `first` to `last`, which are mostly the same one. */
static tnio_status spell_stencil(const char *path, const char *first, const char *last, buffer *out,
                                 tnio_error **err) {
    buffer_truncate(out, 0);
    TRY_MEMORY(
        buffer_printf(out, "%.*s\n%s", (int)(first - path), path, last + strspn(last, DIGITS)),
        err);
    return TNIO_OK;
}

/* The 3 of /lambda_3_4, which is named after the sites on both sides; else `last`. */
static const char *start_of_pair(const char *path, const char *last) {
    const char *first = number_before(path, last);
    bool is_pair = first && first + strspn(first, DIGITS) + 1 == last && last[-1] != '/' &&
                   strtoll(first, NULL, 10) == strtoll(last, NULL, 10) - 1;
    return is_pair ? first : last;
}

static tnio_status count_stencils(const char *path, tnio_value *counts, tnio_error **err) {
    SCOPED_BUFFER(stencil);
    const char *number = path + strlen(path);
    for (int i = 0; i < NUMBERS_TRIED && (number = number_before(path, number)); i++) {
        TRY(spell_stencil(path, number, number, &stencil, err));
        TRY(put_int(counts, stencil.data, int_member(counts, stencil.data) + 1, err));
    }
    return TNIO_OK;
}

/* The last number in which another path differs, as the 3 of /t10/A3_chi64; else the last. */
static tnio_status choose_stencil(numbered_array *array, const tnio_value *counts,
                                  tnio_error **err) {
    SCOPED_BUFFER(stencil);
    const char *number = array->path + strlen(array->path);
    const char *last = number_before(array->path, number);
    const char *chosen = last ? start_of_pair(array->path, last) : NULL;
    for (int i = 0; i < NUMBERS_TRIED && (number = number_before(array->path, number)); i++) {
        TRY(spell_stencil(array->path, number, number, &stencil, err));
        if (int_member(counts, stencil.data) > 1) {
            chosen = last = number;
            break;
        }
    }
    if (chosen) {
        TRY(spell_stencil(array->path, chosen, last, &stencil, err));
        array->stencil = buffer_take(&stencil);
        array->number = strtoll(chosen, NULL, 10);
    }
    return TNIO_OK;
}

static int compare_series(const numbered_array *a, const numbered_array *b) {
    int order = strcmp(a->stencil ? a->stencil : "", b->stencil ? b->stencil : "");
    return order ? order : (a->tensor->pattern->rank < 2) - (b->tensor->pattern->rank < 2);
}

static int compare_arrays(const void *first, const void *second) {
    const numbered_array *a = first;
    const numbered_array *b = second;
    int order = compare_series(a, b);
    order = order ? order : (a->number > b->number) - (a->number < b->number);
    return order ? order : strcmp(a->path, b->path);
}

static tnio_status list_flat(series_list *self, tnio_error **err) {
    self->flat = allocate_array(series_count(self), sizeof(series *));
    TRY_MEMORY(self->flat, err);
    for (int64_t i = 0; i < series_count(self); i++) {
        series *own = series_at(self, i);
        if (series_rank(own, 0) <= 2 && series_rank(own, own->count / 2) <= 2) {
            self->flat[self->num_flat++] = own;
        }
    }
    return TNIO_OK;
}

tnio_status series_list_find(series_list *self, const tnio_document *document, tnio_error **err) {
    SCOPED_BUFFER(path);
    SCOPED(value, counts);
    for (int64_t i = 0; i < document_length(document); i++) {
        const object *own = document_object(document, i);
        if (tensor_is_bare(own->tensor)) {
            TRY(add_array(self, own->path, own->tensor, false, err));
        }
    }
    TRY(add_links(self, document, &document->types, &path, err));
    TRY(tnio_value_new(&counts, err));
    numbered_array *arrays = self->arrays.data;
    for (int64_t i = 0; i < array_count(self); i++) {
        TRY(count_stencils(arrays[i].path, counts, err));
    }
    for (int64_t i = 0; i < array_count(self); i++) {
        TRY(choose_stencil(&arrays[i], counts, err));
    }
    if (arrays) {
        qsort(arrays, (size_t)array_count(self), sizeof *arrays, compare_arrays);
    }
    for (int64_t start = 0, end = 0; start < array_count(self); start = end) {
        while (end < array_count(self) && compare_series(&arrays[start], &arrays[end]) == 0) {
            end++;
        }
        if (arrays[start].stencil) {
            series found = {&arrays[start], end - start};
            TRY_MEMORY(buffer_append(&self->series, &found, sizeof found), err);
        }
    }
    return list_flat(self, err);
}
