#include "plugins/formats/hdf5/common/extents.h"

typedef struct extent {
    int64_t packed, stored, size;
} extent;

typedef struct extents {
    tnio_input *input;
    int64_t count;
    extent items[];
} extents;

tnio_status h5_add_extent(tnio_value *location, int64_t offset, int64_t size, tnio_error **err) {
    int64_t count = tnio_value_count(location);
    tnio_value *last_size = tnio_value_at(location, count - 1);
    if (last_size &&
        offset - tnio_value_int(last_size) == tnio_value_int(tnio_value_at(location, count - 2))) {
        return tnio_value_set_int(last_size, tnio_value_int(last_size) + size, err);
    }
    tnio_value_set_int(tnio_value_push(location, err), offset, err);
    return tnio_value_set_int(tnio_value_push(location, err), size, err);
}

static tnio_status read_extents(void *state, const tnio_tensor *tensor, int64_t offset,
                                int64_t size, void *data, tnio_error **err) {
    (void)tensor;
    const extents *self = state;
    const extent *at = self->items;
    for (int64_t count = self->count; count > 1; count -= count / 2) {
        at += at[count / 2].packed <= offset ? count / 2 : 0;
    }
    for (int64_t done = 0; done < size; at++) {
        int64_t skipped = offset + done - at->packed;
        int64_t part = min_i64(at->size - skipped, size - done);
        TRY(tnio_input_read(self->input, at->stored + skipped, (char *)data + done, part, err));
        done += part;
    }
    return TNIO_OK;
}

static tnio_status locate_extents(void *state, const tnio_tensor *tensor, tnio_value *location,
                                  tnio_error **err) {
    (void)tensor;
    const extents *self = state;
    for (int64_t i = 0; i < self->count; i++) {
        TRY(h5_add_extent(location, self->items[i].stored, self->items[i].size, err));
    }
    return TNIO_OK;
}

static void release_extents(void *state) {
    tnio_input_free(((extents *)state)->input);
    free(state);
}

tnio_status h5_attach_extents(tnio_input *input, const tnio_value *location, tnio_tensor *tensor,
                              tnio_error **err) {
    static const tnio_reader reader = {.struct_size = sizeof reader,
                                       .flags = TNIO_READER_LITTLE_ENDIAN | TNIO_READER_THREADED,
                                       .read = read_extents,
                                       .release = release_extents,
                                       .locate = locate_extents};
    int64_t count = tnio_value_count(location) / 2;
    extents *self = malloc(sizeof *self + (size_t)count * sizeof(extent));
    TRY_MEMORY(self, err);
    *self = (extents){tnio_input_retain(input), count};
    int64_t packed = 0;
    bool fits = true;
    for (int64_t i = 0; fits && i < count; i++) {
        extent *next = &self->items[i];
        *next = (extent){packed, tnio_value_int(tnio_value_at(location, 2 * i)),
                         tnio_value_int(tnio_value_at(location, 2 * i + 1))};
        fits = next->stored >= 0 && next->size >= 0 && next->stored <= INT64_MAX - next->size &&
               checked_add(packed, next->size, &packed);
    }
    if (!fits || packed != tnio_tensor_size(tensor)) {
        set_error(err, TNIO_ERR_CORRUPT, "the places of its numbers make no sense");
    }
    return tnio_tensor_set_reader(tensor, &reader, self, err);
}
