#include "core/model/batch.h"

/* A write ends with a chunk, so it may be longer than the usual size. */
enum { WRITE_SIZE = 1 << 20, LONGEST_WRITE = 2 * WRITE_SIZE };

static tnio_status write_bytes(placer *out, int64_t offset, const void *data, int64_t size,
                               tnio_error **err) {
    return placer_write(out, offset, 1, &data, &size, err);
}

static tnio_status write_head(placer *out, const tnio_extent *extent, tnio_error **err) {
    return write_bytes(out, extent->position - extent->head_size, extent->head, extent->head_size,
                       err);
}

tnio_status write_sealed_head(const tnio_extent_hasher *checksum, placer *out,
                              const tnio_extent *extent, const uint64_t *checksums,
                              tnio_error **err) {
    checksum->seal(checksum->user, extent, checksums, (void *)extent->head);
    return write_head(out, extent, err);
}

tnio_status write_checksums(placer *out, const tnio_extent *extent, uint64_t *checksums,
                            tnio_error **err) {
    int64_t size = chunks_in(extent, extent->size) * (int64_t)sizeof *checksums;
    if (extent->checksums_position == 0) {
        return TNIO_OK;
    }
    if (!HOST_IS_LITTLE_ENDIAN) {
        swap_bytes(checksums, size, sizeof *checksums);
    }
    return write_bytes(out, extent->checksums_position, checksums, size, err);
}

/* Extents of tiny blocks ask for one after another, and a search would cost more than the rest. */
static int64_t find_block(batch *self, const tnio_tensor *tensor, int64_t offset) {
    for (int64_t block = self->block; block < self->block + 2; block++) {
        if (block < tensor->pattern->num_blocks && block_offset(tensor, block) <= offset &&
            offset < block_offset(tensor, block + 1)) {
            return self->block = block;
        }
    }
    return self->block = block_at(tensor, offset);
}

/* Points at the numbers from `start` to `end`, or gives NULL if they are best taken from their
 * blocks. */
static tnio_status find_numbers(batch *self, const portion *part, int64_t start, int64_t end,
                                const char **out, tnio_error **err) {
    const tnio_tensor *tensor = part->extent.tensor;
    int64_t offset = part->extent.offset + start;
    int64_t size = end - start;
    if (part->copy_at >= 0) {
        *out = (const char *)self->bytes.data + part->copy_at + (start - part->start);
        return TNIO_OK;
    }
    if (HOST_IS_LITTLE_ENDIAN && tensor->numbers.packed) {
        *out = tensor->numbers.packed + offset;
        return TNIO_OK;
    }
    if (HOST_IS_LITTLE_ENDIAN && tensor->numbers.blocks) {
        int64_t first = find_block(self, tensor, offset);
        int64_t last = first + size / TINY_BLOCK + 1;
        if (last >= tnio_tensor_num_blocks(tensor) || block_offset(tensor, last) >= offset + size) {
            *out = NULL;
            return TNIO_OK;
        }
    }
    TRY(excerpt_cover(&self->source, tensor, offset, size, err));
    *out = excerpt_at(&self->source, offset);
    return TNIO_OK;
}

static void add_part(batch *self, const void *data, int64_t size) {
    buffer_append(&self->parts, (const void *)&data, sizeof data);
    buffer_append(&self->sizes, &size, sizeof size);
}

static void add_blocks(batch *self, const tnio_tensor *tensor, int64_t offset, int64_t end) {
    for (int64_t block = find_block(self, tensor, offset); offset < end; block++) {
        int64_t stop = min_i64(end, block_offset(tensor, block + 1));
        add_part(self, block_data(tensor, block) + (offset - block_offset(tensor, block)),
                 stop - offset);
        offset = stop;
    }
}

/* Lists the numbers from `start` to `end` as parts, and adds the checksums of their chunks. */
static tnio_status hash_numbers(batch *self, const portion *part, int64_t start, int64_t end,
                                tnio_error **err) {
    const tnio_extent *extent = &part->extent;
    const char *run = NULL;
    buffer_truncate(&self->parts, 0);
    buffer_truncate(&self->sizes, 0);
    if (start < end) {
        TRY(find_numbers(self, part, start, end, &run, err));
    }
    for (int64_t at = start; at < end; at += extent->chunk_size) {
        int64_t size = min_i64(extent->chunk_size, end - at);
        int64_t first = BUFFER_COUNT(&self->sizes, int64_t);
        if (run) {
            add_part(self, run + (at - start), size);
        } else {
            add_blocks(self, extent->tensor, extent->offset + at, extent->offset + at + size);
        }
        uint64_t *checksum = buffer_extend(&self->checksums, sizeof *checksum);
        TRY_MEMORY(checksum && !self->parts.failed && !self->sizes.failed, err);
        tnio_status status = self->checksum->hash(
            extent, at / extent->chunk_size, BUFFER_COUNT(&self->sizes, int64_t) - first,
            (const void **)self->parts.data + first, (int64_t *)self->sizes.data + first, checksum,
            err);
        TRY(tnio_error_set(err, status, NULL));
    }
    if (run && end - start <= LONGEST_WRITE) {
        buffer_truncate(&self->parts, sizeof(void *));
        buffer_truncate(&self->sizes, sizeof(int64_t));
        *(int64_t *)self->sizes.data = end - start;
    }
    return TNIO_OK;
}

/* In several calls if they are many, since each is a chance to report progress and to cancel. */
static tnio_status write_numbers(batch *self, int64_t position, tnio_error **err) {
    const int64_t *sizes = self->sizes.data;
    for (int64_t first = 0, end = 0; end < BUFFER_COUNT(&self->sizes, int64_t); first = end) {
        int64_t size = 0;
        while (end < BUFFER_COUNT(&self->sizes, int64_t) && size < LONGEST_WRITE) {
            size += sizes[end++];
        }
        TRY(placer_write(&self->out, position, end - first, (const void **)self->parts.data + first,
                         sizes + first, err));
        position += size;
    }
    return TNIO_OK;
}

static uint64_t *checksums_of(const batch *self, const portion *part) {
    return (uint64_t *)self->checksums.data + part->first_checksum;
}

static tnio_status write_portion(batch *self, portion *part, tnio_error **err) {
    const tnio_extent *extent = &part->extent;
    part->extent.head = (char *)self->bytes.data + part->head_at;
    part->first_checksum = BUFFER_COUNT(&self->checksums, uint64_t);
    if (self->checksum->seal && !part->ends_late) {
        TRY(hash_numbers(self, part, 0, extent->size, err));
        TRY(write_sealed_head(self->checksum, &self->out, extent, checksums_of(self, part), err));
        TRY(write_numbers(self, extent->position, err));
        return write_checksums(&self->out, extent, checksums_of(self, part), err);
    }
    if (!self->checksum->seal && part->start == 0) {
        TRY(write_head(&self->out, extent, err));
    }
    for (int64_t at = part->start, end = 0; at < part->end; at = end) {
        end = min_i64(round_cut(extent, at, WRITE_SIZE), part->end);
        TRY(hash_numbers(self, part, at, end, err));
        TRY(write_numbers(self, extent->position + at, err));
    }
    return part->ends_late ? TNIO_OK
                           : write_checksums(&self->out, extent, checksums_of(self, part), err);
}

tnio_status batch_write(batch *self, tnio_error **err) {
    TRY_MEMORY(buffer_extend(&self->checksums, 0), err);
    for (int64_t i = 0; !*err && i < BUFFER_COUNT(&self->portions, portion); i++) {
        tnio_error_set(err, write_portion(self, (portion *)self->portions.data + i, err), NULL);
    }
    /* Only the tasks that are running hold that much. */
    if (self->source.capacity > LONGEST_WRITE) {
        excerpt_clear(&self->source);
    }
    return placer_flush(&self->out, err);
}

void batch_empty(batch *self) {
    for (int64_t i = 0; i < BUFFER_COUNT(&self->portions, portion); i++) {
        tnio_tensor_free((tnio_tensor *)((portion *)self->portions.data)[i].extent.tensor);
    }
    buffer_truncate(&self->portions, 0);
    buffer_truncate(&self->bytes, 0);
    buffer_truncate(&self->checksums, 0);
    self->source.tensor = NULL;
}

void batch_clear(batch *self) {
    batch_empty(self);
    placer_clear(&self->out);
    buffer_clear(&self->portions);
    buffer_clear(&self->bytes);
    buffer_clear(&self->checksums);
    buffer_clear(&self->parts);
    buffer_clear(&self->sizes);
    excerpt_clear(&self->source);
}
