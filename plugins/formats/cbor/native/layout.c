#include "plugins/formats/cbor/native/layout.h"

tnio_status layout_add(layout *self, int64_t size, tnio_error **err) {
    extent added = {.padding = self->end,
                    .size = size,
                    .num_chunks = size / self->chunk_size + (size % self->chunk_size != 0),
                    .chunks_before = self->num_chunks};
    /* An empty tensor has no padding either, since no read would ever check it. */
    int64_t alignment = size > 0 ? DATA_ALIGNMENT : 1;
    if (!checked_align(added.padding, alignment, &added.data) ||
        !checked_add(added.data, size, &added.checksums) ||
        !checked_add(added.checksums, added.num_chunks * CHECKSUM_SIZE, &self->end)) {
        return FAIL(err, TNIO_ERR_OVERFLOW, "the size of the file overflows 64 bits");
    }
    self->num_chunks += added.num_chunks;
    return buffer_append(&self->extents, &added, sizeof added) ? TNIO_OK : FAIL_MEMORY(err);
}

void layout_clear(layout *self) {
    buffer_clear(&self->extents);
}

const extent *layout_extent(const layout *self, int64_t tensor) {
    return (const extent *)self->extents.data + tensor;
}

int64_t layout_chunk_start(const layout *self, const extent *tensor, int64_t chunk) {
    return chunk < tensor->num_chunks ? chunk * self->chunk_size : tensor->size;
}

int64_t layout_chunk_length(const layout *self, const extent *tensor, int64_t chunk) {
    return layout_chunk_start(self, tensor, chunk + 1) - layout_chunk_start(self, tensor, chunk);
}
