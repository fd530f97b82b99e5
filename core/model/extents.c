/* Divides the extents of a save into tasks. The cuts depend on the extents alone, never on the
 * number of threads. */
#include "core/bytes/output.h"
#include "core/bytes/tasks.h"
#include "core/model/batch.h"

enum {
    TASK_SIZE = 4 << 20,
    HELD_SIZE = 1 << 20, /* for numbers that a task has to hold in memory of its own */
    MOST_PORTIONS = 4096
};

typedef struct task {
    batch work;
    tnio_extents *owner;
    int64_t size, end;
    struct task *next_spare;
} task;

typedef enum sharing { BY_TASKS, BY_ONE_TASK, BY_CALLER } sharing;

struct tnio_extents {
    tnio_extent_hasher checksum;
    tnio_output *output; /* NULL for a share */
    destination_file file, unobserved;
    tnio_tasks *tasks;
    task *open, *spares;
    tnio_tensor *last; /* of the extents so far */
    excerpt source;    /* of that tensor, if this thread reads it for the tasks */
    sharing reading;   /* of that tensor */
    buffer checksums;  /* so far, of an extent that ends late */
    placer late;
};

/* ---- Tasks ----------------------------------------------------------------------------------- */

static tnio_status write_task(void *state, tnio_error **err) {
    return batch_write(&((task *)state)->work, err);
}

static tnio_status end_late(tnio_extents *self, const batch *work, const portion *part,
                            tnio_error **err) {
    const tnio_extent *extent = &part->extent;
    TRY_MEMORY(
        buffer_append(&self->checksums, (uint64_t *)work->checksums.data + part->first_checksum,
                      chunks_in(extent, part->end - part->start) * (int64_t)sizeof(uint64_t)),
        err);
    if (part->end < extent->size) {
        return TNIO_OK;
    }
    if (self->checksum.seal) {
        TRY(write_sealed_head(&self->checksum, &self->late, extent, self->checksums.data, err));
    }
    TRY(write_checksums(&self->late, extent, self->checksums.data, err));
    buffer_truncate(&self->checksums, 0);
    return placer_flush(&self->late, err);
}

static tnio_status finish_task(void *state, tnio_error **err) {
    const task *done = state;
    tnio_extents *self = done->owner;
    for (int64_t i = 0; i < BUFFER_COUNT(&done->work.portions, portion); i++) {
        const portion *part = (const portion *)done->work.portions.data + i;
        if (part->ends_late) {
            TRY(end_late(self, &done->work, part, err));
        }
    }
    return self->file.fd < 0 ? TNIO_OK
                             : output_count_placed(self->output, done->end, done->size, err);
}

static void spare_task(void *state) {
    task *done = state;
    batch_empty(&done->work);
    done->size = done->end = 0;
    done->next_spare = done->owner->spares;
    done->owner->spares = done;
}

static tnio_status hand_out(tnio_extents *self, tnio_error **err) {
    static const tnio_task kind = {sizeof kind, write_task, finish_task, spare_task};
    task *open = TAKE(self->open);
    return open ? tnio_tasks_add(self->tasks, &kind, open, open->size, err) : TNIO_OK;
}

static tnio_status open_task(tnio_extents *self, tnio_error **err) {
    if (!self->open && self->spares) {
        self->open = self->spares;
        self->spares = self->open->next_spare;
    } else if (!self->open) {
        TRY_ALLOCATE(self->open, 1, err);
        *self->open =
            (task){.work = {.checksum = &self->checksum, .out.file = &self->file}, .owner = self};
    }
    return TNIO_OK;
}

static bool is_full(const task *self) {
    return self->size >= TASK_SIZE || self->work.bytes.size >= HELD_SIZE ||
           BUFFER_COUNT(&self->work.portions, portion) >= MOST_PORTIONS;
}

/* ---- Extents --------------------------------------------------------------------------------- */

/* Who reads a tensor, so that each of its bytes is read once and few are held. */
static sharing choose_sharing(const tnio_tensor *tensor) {
    const tnio_reader *reader = tensor->numbers.reader;
    if (!tensor_is_threaded(tensor)) {
        return BY_CALLER;
    }
    if (!reader ||
        (reader->read && !(reader->flags & (TNIO_READER_WHOLE | TNIO_READER_LOADS_WHOLE)))) {
        return BY_TASKS;
    }
    bool is_small = tensor->size <= TASK_SIZE && tnio_tensor_num_blocks(tensor) <= MOST_PORTIONS;
    return is_small ? BY_ONE_TASK : BY_CALLER;
}

static tnio_status copy_numbers(tnio_extents *self, portion *part, tnio_error **err) {
    const tnio_tensor *tensor = part->extent.tensor;
    buffer *bytes = &self->open->work.bytes;
    /* A reader may expect memory that is aligned for its numbers. */
    buffer_extend(bytes, -bytes->size & (ARENA_ALIGNMENT - 1));
    part->copy_at = bytes->size;
    char *room = buffer_extend(bytes, part->end - part->start);
    TRY_MEMORY(room, err);
    return excerpt_copy(&self->source, tensor, part->extent.offset + part->start,
                        part->end - part->start, room, err);
}

static tnio_status add_portion(tnio_extents *self, portion part, bool is_copied, tnio_error **err) {
    const tnio_extent *extent = &part.extent;
    TRY(open_task(self, err));
    batch *work = &self->open->work;
    part.head_at = work->bytes.size;
    part.copy_at = -1;
    TRY_MEMORY(buffer_append(&work->bytes, extent->head, extent->head_size), err);
    if (is_copied) {
        TRY(copy_numbers(self, &part, err));
    }
    TRY_MEMORY(buffer_append(&work->portions, &part, sizeof part), err);
    tnio_tensor_retain((tnio_tensor *)extent->tensor);
    self->open->size += part.end - part.start + (part.start == 0 ? extent->head_size : 0);
    self->open->end = extent->position + part.end;
    if (part.end == extent->size && extent->checksums_position >= self->open->end) {
        self->open->end = extent->checksums_position +
                          chunks_in(extent, extent->size) * (int64_t)sizeof(uint64_t);
    }
    return TNIO_OK;
}

static tnio_status check_extent(const tnio_extent *extent, tnio_error **err) {
    REQUIRE(HAS_MEMBER(extent, tnio_extent, tag), err,
            "the struct_size of the extent is too small");
    TRY(check_array("head", extent->head, extent->head_size, err));
    const int64_t most = INT64_MAX / 4;
    REQUIRE(extent->position >= extent->head_size && extent->position < most &&
                in_range(extent->checksums_position, most) && in_range(extent->size, most),
            err, "the extent lies outside any file");
    if (extent->size == 0) {
        return TNIO_OK;
    }
    const tnio_tensor *tensor = extent->tensor;
    REQUIRE(tensor && in_range(extent->offset, tensor->size - extent->size + 1), err,
            "the extent lies outside its tensor");
    REQUIRE(in_range(extent->chunk_size - 1, HELD_SIZE), err, "a chunk has from 1 byte to 1 MiB");
    return TNIO_OK;
}

static tnio_status turn_to(tnio_extents *self, const tnio_tensor *tensor, tnio_error **err) {
    if (tensor && tensor != self->last) {
        TRY(tensor_check_numbers(tensor, err));
        self->source.tensor = NULL;
        self->reading = choose_sharing(tensor);
        tnio_tensor_free(self->last);
        self->last = tnio_tensor_retain((tnio_tensor *)tensor);
    }
    return TNIO_OK;
}

static tnio_status add_extent(tnio_extents *self, const tnio_extent *extent, tnio_error **err) {
    TRY(check_extent(extent, err));
    bool goes_on = extent->tensor && extent->tensor == self->last && self->reading == BY_ONE_TASK;
    if (self->open && is_full(self->open) && !goes_on) {
        TRY(hand_out(self, err));
    }
    TRY(turn_to(self, extent->tensor, err));
    bool is_copied = extent->size > 0 && self->reading == BY_CALLER;
    bool is_sealed = self->checksum.seal != NULL;
    int64_t step = is_copied ? HELD_SIZE : TASK_SIZE;
    /* In order, a head that needs the checksums leaves no choice but to hold the whole extent. */
    bool is_cut = extent->size > (is_sealed ? HELD_SIZE : step) && self->reading != BY_ONE_TASK &&
                  !(is_sealed && self->file.fd < 0);
    if (!is_cut) {
        return add_portion(self, (portion){.extent = *extent, .end = extent->size}, is_copied, err);
    }
    for (int64_t start = 0, end = 0; start < extent->size; start = end) {
        if (start > 0) {
            TRY(hand_out(self, err));
        }
        end = round_cut(extent, start, step);
        portion part = {.extent = *extent, .start = start, .end = end, .ends_late = true};
        TRY(add_portion(self, part, is_copied, err));
    }
    /* Its checksums may come before the next extent. */
    return self->file.fd < 0 ? hand_out(self, err) : TNIO_OK;
}

static tnio_status remember(tnio_extents *self, tnio_status status) {
    return self->output ? output_remember(self->output, status) : status;
}

tnio_status tnio_extents_add(tnio_extents *self, const tnio_extent *extent, tnio_error **err) {
    ENTER(err, self, extent);
    if (add_extent(self, extent, err) != TNIO_OK && self->open) {
        spare_task(TAKE(self->open));
    }
    return remember(self, tnio_error_status(*err));
}

/* ---- Beginning and ending -------------------------------------------------------------------- */

static tnio_status new_extents(tnio_job *job, tnio_output *output, destination_file file,
                               const tnio_extent_hasher *checksum, tnio_extents **out,
                               tnio_error **err) {
    REQUIRE(HAS_MEMBER(checksum, tnio_extent_hasher, user) && checksum->hash, err,
            "the checksum lacks `hash`, or its struct_size is too small");
    SCOPED_ARRAY(tnio_extents, self);
    TRY_ALLOCATE(self, 1, err);
    *self =
        (tnio_extents){.checksum = *checksum, .output = output, .file = file, .unobserved = file};
    self->unobserved.observer = NULL;
    self->late.file = &self->unobserved;
    if (file.fd < 0) {
        TRY(tasks_new_alone(&self->tasks, err));
    } else {
        TRY(tasks_new(job, 0, &self->tasks, err));
    }
    *out = TAKE(self);
    return TNIO_OK;
}

tnio_status tnio_extents_new(tnio_output *output, const tnio_extent_hasher *checksum,
                             tnio_extents **out, tnio_error **err) {
    ENTER_OUT(err, out, output, checksum);
    destination_file file;
    TRY(output_begin_placing(output, &file, err));
    return new_extents(output_job(output), output, file, checksum, out, err);
}

tnio_status tnio_extents_new_shared(const tnio_share *share, const tnio_extent_hasher *checksum,
                                    tnio_extents **out, tnio_error **err) {
    ENTER_OUT(err, out, share, checksum);
    destination_file file = {.fd = -1, .in_order = {.write = share->write, .user = share->user}};
    return new_extents(NULL, NULL, file, checksum, out, err);
}

tnio_status tnio_extents_end(tnio_extents *self, tnio_error **err) {
    SCOPED(error, unwanted);
    err = err ? err : &unwanted;
    if (!self) {
        return tnio_error_status(*err);
    }
    hand_out(self, err);
    if (tnio_tasks_end(self->tasks, err) == TNIO_OK && self->file.fd >= 0) {
        output_end_placing(self->output, err);
    }
    while (self->spares) {
        SCOPED_ARRAY(task, spare);
        spare = self->spares;
        self->spares = spare->next_spare;
        batch_clear(&spare->work);
    }
    remember(self, tnio_error_status(*err));
    tnio_tensor_free(self->last);
    excerpt_clear(&self->source);
    buffer_clear(&self->checksums);
    placer_clear(&self->late);
    free(self);
    return tnio_error_status(*err);
}
