/* A reader that makes each block from a run of another tensor's numbers. */
#include "plugins/formats/hdf5/yastn/yastn.h"
#include "support/negate.h"

typedef struct gathered {
    tnio_tensor *source;
    yastn_gathering how;
} gathered;

void yastn_gathering_clear(yastn_gathering *self) {
    buffer_clear(&self->pieces);
    buffer_clear(&self->left);
    buffer_clear(&self->right);
}

static void release(void *state) {
    gathered *self = state;
    tnio_tensor_free(self->source);
    yastn_gathering_clear(&self->how);
    free(self);
}

static int64_t extent(const tnio_tensor *tensor, const int64_t *key, int64_t axis) {
    return axis < tnio_tensor_rank(tensor) ? tnio_leg_dims(tnio_tensor_leg(tensor, axis))[key[axis]]
                                           : 1;
}

static int64_t stored_index(const buffer *kept, const tnio_leg *leg, int64_t sector,
                            int64_t index) {
    return kept->size ? ((const int64_t *)kept->data)[tnio_leg_offsets(leg)[sector] + index]
                      : index;
}

static void copy_kept(const yastn_gathering *how, const yastn_piece *piece, const tnio_tensor *site,
                      const int64_t *key, const unsigned char *from, unsigned char *to) {
    const tnio_leg *left = tnio_tensor_leg(site, YASTN_LEFT);
    const tnio_leg *right = tnio_tensor_leg(site, YASTN_RIGHT);
    int64_t states = extent(site, key, YASTN_PHYSICAL);
    int64_t columns = extent(site, key, YASTN_RIGHT);
    int64_t run = extent(site, key, YASTN_INPUT) * tnio_tensor_scalar_size(site);
    for (int64_t row = 0; row < extent(site, key, YASTN_LEFT) * states; row++) {
        int64_t stored_row =
            stored_index(&how->left, left, key[YASTN_LEFT], row / states) * states + row % states;
        for (int64_t column = 0; column < columns; column++, to += run) {
            int64_t stored_column = stored_index(&how->right, right, key[YASTN_RIGHT], column);
            memcpy(to, from + (stored_row * piece->right_dim + stored_column) * run, (size_t)run);
        }
    }
}

static tnio_status read_gathered(void *state, const tnio_tensor *tensor, int64_t offset,
                                 int64_t size, void *data, tnio_error **err) {
    const gathered *self = state;
    int64_t unit = tnio_tensor_scalar_size(tensor);
    SCOPED_ARRAY(unsigned char, numbers);
    TRY_ALLOCATE(numbers, tnio_tensor_size(self->source), err);
    TRY(tnio_tensor_read(self->source, TNIO_ROW_MAJOR, numbers, tnio_tensor_size(self->source),
                         err));
    for (int64_t block = 0; block < tnio_tensor_num_blocks(tensor); block++) {
        const yastn_piece *piece = (const yastn_piece *)self->how.pieces.data + block;
        const int64_t *key = NULL;
        TRY(tnio_tensor_block(tensor, block, &key, NULL, &offset, &size, err));
        const unsigned char *from = numbers + piece->start * unit;
        unsigned char *to = (unsigned char *)data + offset;
        if (self->how.is_diagonal) {
            int64_t dim = extent(tensor, key, 0);
            memset(to, 0, (size_t)size);
            for (int64_t i = 0; i < dim; i++) {
                memcpy(to + i * (dim + 1) * unit, from + i * unit, (size_t)unit);
            }
        } else if (self->how.left.size || self->how.right.size) {
            copy_kept(&self->how, piece, tensor, key, from, to);
        } else {
            memcpy(to, from, (size_t)size);
        }
        if (piece->is_negated) {
            negate(tensor, to, size);
        }
    }
    return TNIO_OK;
}

tnio_status yastn_gather(yastn_gathering *how, tnio_tensor *source, tnio_tensor *tensor,
                         tnio_error **err) {
    static const tnio_reader reader = {.struct_size = sizeof reader,
                                       .flags = TNIO_READER_WHOLE,
                                       .read = read_gathered,
                                       .release = release};
    TRY_MEMORY(!how->pieces.failed && !how->left.failed && !how->right.failed, err);
    gathered *self = allocate_array(1, sizeof *self);
    TRY_MEMORY(self, err);
    *self = (gathered){tnio_tensor_retain(source), *how};
    *how = (yastn_gathering){0};
    return tnio_tensor_set_reader(tensor, &reader, self, err);
}
