/* A member is one deflate stream, which threads cannot share, and its place depends on the size of
 * those before it. So small members are deflated into memory, and large ones by the calling thread.
 */
#include "plugins/formats/npz/zip/packer.h"

#include "plugins/formats/npz/zip/deflate.h"
#include "plugins/formats/npz/zip/zip.h"
#include "support/support.h"

enum { TASK_SIZE = 1 << 18, LARGEST_HELD = 3 << 20 };

struct zip_packer {
    tnio_output *output;
    buffer *directory;
    buffer record;
    tnio_tasks *tasks;
    struct task *open;
    tnio_tensor *source, *fetched; /* the last member's tensor, and the same in memory */
};

typedef struct member {
    zip_entry entry; /* it owns the texts and the prefix, and has a reference to the tensor */
    zip_content content;
} member;

typedef struct task {
    zip_packer *owner;
    int64_t size;
    buffer members;
    buffer packed;
} task;

/* ---- One member ------------------------------------------------------------------------------ */

typedef struct feeding {
    zip_deflater *deflater;
    uint32_t crc;
} feeding;

static tnio_status feed(void *user, int64_t count, const void *const *parts, const int64_t *sizes,
                        tnio_error **err) {
    feeding *self = user;
    for (int64_t i = 0; i < count; i++) {
        self->crc = zip_crc(self->crc, parts[i], sizes[i]);
        TRY(zip_deflater_write(self->deflater, parts[i], sizes[i], err));
    }
    return TNIO_OK;
}

static tnio_status feed_block(feeding *self, const zip_content *content, int64_t size,
                              tnio_error **err) {
    SCOPED_ARRAY(char, swapped);
    const void *data = NULL;
    TRY(tnio_tensor_view_block(content->tensor, content->block, 0, &data, err));
    if (!HOST_IS_LITTLE_ENDIAN) {
        data = swapped = copy_array(data, size, 1);
        TRY_MEMORY(swapped, err);
        swap_bytes(swapped, size, tnio_tensor_scalar_type(content->tensor)->swap_unit);
    }
    return feed(self, 1, &data, &size, err);
}

/* Gives the entry its CRC and packed size. The tensor is in memory. */
static tnio_status deflate_member(zip_deflater *deflater, zip_entry *entry,
                                  const zip_content *content, tnio_error **err) {
    feeding state = {.deflater = deflater};
    TRY(feed(&state, 1, &content->prefix, &content->prefix_size, err));
    if (content->tensor && content->block < 0) {
        TRY(tnio_tensor_stream(content->tensor, feed, &state, err));
    } else if (content->tensor) {
        TRY(feed_block(&state, content, entry->size - content->prefix_size, err));
    }
    entry->crc = state.crc;
    return zip_deflater_finish(deflater, &entry->packed_size, err);
}

static tnio_status write_record(zip_packer *self, tnio_error **err) {
    TRY_MEMORY(!self->record.failed, err);
    TRY(tnio_output_write(self->output, self->record.data, self->record.size, err));
    buffer_truncate(&self->record, 0);
    return TNIO_OK;
}

static tnio_status begin_member(zip_packer *self, zip_entry *entry, tnio_error **err) {
    entry->offset = tnio_output_position(self->output);
    zip_entry unknown = *entry;
    unknown.crc = 0;
    unknown.packed_size = 0;
    zip_append_local_header(&self->record, &unknown);
    return write_record(self, err);
}

static tnio_status end_member(zip_packer *self, const zip_entry *entry, tnio_error **err) {
    zip_append_central_header(self->directory, entry);
    zip_append_descriptor(&self->record, entry);
    return write_record(self, err);
}

/* ---- Tasks ----------------------------------------------------------------------------------- */

static tnio_status keep_bytes(void *packed, const void *data, int64_t size, tnio_error **err) {
    return buffer_append(packed, data, size) ? TNIO_OK : FAIL_MEMORY(err);
}

static tnio_status deflate_task(void *state, tnio_error **err) {
    task *self = state;
    SCOPED_DEFLATER(deflater);
    TRY_MEMORY(buffer_grow(&self->packed, self->size + self->size / 64), err);
    TRY(zip_deflater_new(keep_bytes, &self->packed, &deflater, err));
    for (int64_t i = 0; i < BUFFER_COUNT(&self->members, member); i++) {
        member *next = (member *)self->members.data + i;
        TRY(deflate_member(deflater, &next->entry, &next->content, err));
        tnio_tensor_free((tnio_tensor *)TAKE(next->content.tensor));
    }
    return TNIO_OK;
}

static tnio_status write_task(void *state, tnio_error **err) {
    const task *self = state;
    const char *packed = self->packed.data;
    for (int64_t i = 0; i < BUFFER_COUNT(&self->members, member); i++) {
        zip_entry *entry = &((member *)self->members.data)[i].entry;
        TRY(begin_member(self->owner, entry, err));
        TRY(tnio_output_write(self->owner->output, packed, entry->packed_size, err));
        TRY(end_member(self->owner, entry, err));
        packed += entry->packed_size;
    }
    return TNIO_OK;
}

static void release_task(void *state) {
    task *self = state;
    for (int64_t i = 0; i < BUFFER_COUNT(&self->members, member); i++) {
        const member *next = (const member *)self->members.data + i;
        free((void *)next->entry.name);
        free((void *)next->entry.comment);
        free((void *)next->content.prefix);
        tnio_tensor_free((tnio_tensor *)next->content.tensor);
    }
    buffer_clear(&self->members);
    buffer_clear(&self->packed);
    free(self);
}

static tnio_status hand_out(zip_packer *self, tnio_error **err) {
    static const tnio_task kind = {sizeof kind, deflate_task, write_task, release_task};
    task *open = TAKE(self->open);
    /* Deflating is slow enough for a thread to pay on a quarter of the bytes. */
    return open ? tnio_tasks_add(self->tasks, &kind, open, 4 * open->size, err) : TNIO_OK;
}

static tnio_status add_small(zip_packer *self, zip_entry entry, zip_content content,
                             tnio_error **err) {
    if (!self->open) {
        TRY_ALLOCATE(self->open, 1, err);
        self->open->owner = self;
    }
    member *added = buffer_extend(&self->open->members, sizeof *added);
    TRY_MEMORY(added, err);
    *added = (member){entry, content};
    added->entry.name = strdup(entry.name);
    added->entry.comment = entry.comment ? strdup(entry.comment) : NULL;
    added->content.prefix = copy_array(content.prefix, content.prefix_size, 1);
    tnio_tensor_retain((tnio_tensor *)content.tensor);
    TRY_MEMORY(added->entry.name && added->content.prefix &&
                   (added->entry.comment || !entry.comment),
               err);
    self->open->size += entry.size;
    return self->open->size >= TASK_SIZE ? hand_out(self, err) : TNIO_OK;
}

/* ---- The queue ------------------------------------------------------------------------------- */

static tnio_status write_bytes(void *output, const void *data, int64_t size, tnio_error **err) {
    return tnio_output_write(output, data, size, err);
}

static tnio_status drain(zip_packer *self, tnio_error **err) {
    TRY(hand_out(self, err));
    return tnio_tasks_wait(self->tasks, err);
}

static tnio_status add_large(zip_packer *self, zip_entry entry, zip_content content,
                             tnio_error **err) {
    SCOPED_DEFLATER(deflater);
    TRY(drain(self, err));
    TRY(zip_deflater_new(write_bytes, self->output, &deflater, err));
    TRY(begin_member(self, &entry, err));
    TRY(deflate_member(deflater, &entry, &content, err));
    return end_member(self, &entry, err);
}

/* The tasks let go of a large copy before the next one is made. */
static tnio_status fetch(zip_packer *self, const tnio_tensor *tensor, tnio_error **err) {
    if (self->fetched != self->source && tnio_tensor_size(self->fetched) > LARGEST_HELD) {
        TRY(drain(self, err));
    }
    tnio_tensor_free(TAKE(self->fetched));
    tnio_tensor_free(self->source);
    self->source = tnio_tensor_retain((tnio_tensor *)tensor);
    return tnio_tensor_fetch(tensor, &self->fetched, err);
}

tnio_status zip_packer_add(zip_packer *self, zip_entry entry, zip_content content,
                           tnio_error **err) {
    if (content.tensor && content.tensor != self->source) {
        TRY(fetch(self, content.tensor, err));
    }
    content.tensor = content.tensor ? self->fetched : NULL;
    entry.deflated = true;
    /* The local header fixes the width of the sizes before the packed size is known. Deflating
     * never adds as much as a quarter. */
    entry.wide = entry.size + entry.size / 4 >= ZIP_MAX_32;
    return entry.size > LARGEST_HELD ? add_large(self, entry, content, err)
                                     : add_small(self, entry, content, err);
}

tnio_status zip_packer_new(tnio_job *job, tnio_output *output, buffer *directory, zip_packer **out,
                           tnio_error **err) {
    SCOPED_ARRAY(zip_packer, self);
    TRY_ALLOCATE(self, 1, err);
    *self = (zip_packer){.output = output, .directory = directory};
    TRY(tnio_tasks_new(job, &self->tasks, err));
    *out = TAKE(self);
    return TNIO_OK;
}

tnio_status zip_packer_end(zip_packer *self, tnio_error **err) {
    hand_out(self, err);
    tnio_tasks_end(self->tasks, err);
    tnio_tensor_free(self->source);
    tnio_tensor_free(self->fetched);
    buffer_clear(&self->record);
    free(self);
    return tnio_error_status(*err);
}
