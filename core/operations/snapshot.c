/* A copy of a document that shares nothing with it that the program could still change. */
#include "core/model/document.h"
#include "core/model/spread.h"
#include "core/operations/detect.h"
#include "core/operations/isolation/isolate.h"

/* A tensor that stands in several places is copied once. */
typedef struct twin {
    tnio_tensor *original; /* borrowed */
    tnio_tensor *copy;
    int64_t offset; /* in the arena */
} twin;

typedef struct twins {
    twin *all; /* sorted by `original` */
    int64_t count;
} twins;

static void twins_clear(twins *self) {
    for (int64_t i = 0; i < self->count; i++) {
        tnio_tensor_free(self->all[i].copy);
    }
    free(self->all);
}

static int by_original(const void *a, const void *b) {
    uintptr_t first = (uintptr_t)((const twin *)a)->original;
    uintptr_t second = (uintptr_t)((const twin *)b)->original;
    return (first > second) - (first < second);
}

static twin *find_twin(const twins *self, tnio_tensor *original) {
    return bsearch(&(twin){.original = original}, self->all, (size_t)self->count, sizeof(twin),
                   by_original);
}

static tnio_status list_twins(twins *self, const tnio_document *document, tnio_error **err) {
    SCOPED_ARRAY(tnio_tensor *, tensors);
    int64_t count = 0;
    TRY(tnio_document_list_tensors(document, &tensors, &count, err));
    TRY_ALLOCATE(self->all, count, err);
    for (int64_t i = 0; i < count; i++) {
        self->all[i].original = tensors[i];
    }
    qsort(self->all, (size_t)count, sizeof(twin), by_original);
    for (int64_t i = 0; i < count; i++) {
        if (i == 0 || self->all[i].original != self->all[self->count - 1].original) {
            self->all[self->count++] = self->all[i];
        }
    }
    return TNIO_OK;
}

static tnio_status copy_structure(const tnio_tensor *original, tnio_tensor **out,
                                  tnio_error **err) {
    SCOPED_PATTERN(structure);
    TRY(tnio_tensor_check_plugins(original, err));
    TRY(tensor_check_numbers(original, err));
    TRY(pattern_copy(original->pattern, &structure, err));
    TRY(tensor_new(structure, original->scalar, original->order, out, err));
    return tnio_value_set_copy(&(*out)->attributes, &original->attributes, err);
}

static void release_tensor(void *tensor) {
    tnio_tensor_free(tensor);
}

static tnio_status share_numbers(const twin *pair, tnio_error **err) {
    const numbers *shared = &pair->original->numbers;
    TRY(tnio_tensor_set_owner(pair->copy, release_tensor, pair->original, err));
    tnio_tensor_retain(pair->original);
    return shared->blocks ? tnio_tensor_set_blocks(pair->copy, pair->copy->pattern->num_blocks,
                                                   (const void *const *)shared->blocks, err)
                          : tnio_tensor_set_data(pair->copy, shared->packed, pair->copy->size, err);
}

/* The plan follows the document's order, in which a file behind it is read fastest. `planned` gets
 * the twins whose numbers are to be copied. */
static tnio_status plan(const twins *self, const tnio_document *document, buffer *planned,
                        int64_t *room, tnio_error **err) {
    for (tensor_walk at = {.document = document}; walk_next(&at);) {
        twin *pair = find_twin(self, at.tensor);
        if (pair->copy) {
            continue;
        }
        if (copy_structure(at.tensor, &pair->copy, err) != TNIO_OK) {
            return walk_blame(&at, err);
        }
        if (at.tensor->numbers.is_constant) {
            TRY(share_numbers(pair, err));
        } else {
            pair->offset = *room;
            *room = arena_end_of(*room, at.tensor->size);
            TRY_MEMORY(buffer_append(planned, pair, sizeof *pair), err);
        }
    }
    return TNIO_OK;
}

static tnio_status copy_numbers(const buffer *planned, arena *memory, spread *copying,
                                tnio_error **err) {
    for (int64_t i = 0; i < BUFFER_COUNT(planned, twin); i++) {
        const twin *pair = (const twin *)planned->data + i;
        TRY(tensor_move_into(pair->copy, memory, pair->offset, err));
        TRY(spread_read(copying, pair->original, memory->data + pair->offset, err));
    }
    return TNIO_OK;
}

static tnio_status copy_tensors(const twins *self, const tnio_document *document, tnio_job *job,
                                tnio_error **err) {
    SCOPED_BUFFER(planned);
    SCOPED_ARENA(memory);
    spread copying;
    TRY(plan(self, document, &planned, &job->total, err));
    TRY(arena_new(job->total, &memory, err));
    TRY(spread_begin(&copying, job, document_threads(document), job->total, err));
    copy_numbers(&planned, memory, &copying, err);
    return spread_end(&copying, err);
}

static tnio_status add_objects(const twins *self, const tnio_document *document,
                               tnio_document *copy, tnio_error **err) {
    for (int64_t i = 0; i < document_length(document); i++) {
        SCOPED_OBJECT(own);
        TRY(object_copy(document_object(document, i), &own, err));
        for (int64_t part = 0; part < object_num_parts(&own); part++) {
            tnio_tensor **place = object_part(&own, part);
            tnio_tensor *original = *place;
            *place = original ? tnio_tensor_retain(find_twin(self, original)->copy) : NULL;
            tnio_tensor_free(original);
        }
        TRY(document_add(copy, own, err));
    }
    return TNIO_OK;
}

/* A library such as libhdf5 may be in use on the program's threads, and need not be thread-safe.
 * Even one that is can deadlock, as it calls back into Python under its lock. */
static bool can_save_aside(const tnio_job *job) {
    return !(job->format->flags & TNIO_FORMAT_MAY_CRASH) || must_isolate(job, job->format);
}

tnio_status tnio_document_snapshot(const tnio_document *self, const char *path,
                                   const tnio_options *options, tnio_document **out,
                                   tnio_error **err) {
    ENTER_OUT(err, out, self, path);
    SCOPED_JOB(job, self->ctx, options, TNIO_ON_SAVE);
    CANCELLABLE(&job);
    TRY(read_save_options(&job, path, err));
    if (!can_save_aside(&job)) {
        return TNIO_OK;
    }
    __attribute__((cleanup(twins_clear))) twins tensors = {0};
    SCOPED(document, copy);
    TRY(list_twins(&tensors, self, err));
    TRY(copy_tensors(&tensors, self, &job, err));
    TRY(document_new_like(self, &copy, err));
    tnio_input_free(TAKE(copy->pipe));
    copy->is_snapshot = true;
    TRY(add_objects(&tensors, self, copy, err));
    *out = TAKE(copy);
    return TNIO_OK;
}
