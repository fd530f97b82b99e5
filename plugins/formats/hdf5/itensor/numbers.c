/* Readers of a tensor's "data". All places and sizes here are in bytes. */
#include "plugins/formats/hdf5/common/extents.h"
#include "plugins/formats/hdf5/itensor/itensor.h"

/* Blocks that are neighbours both in the packed bytes and in the data. */
typedef struct run {
    int64_t packed, stored, size;
} run;

typedef struct numbers {
    h5_file *file;
    buffer path, runs;
    h5_array array;
    int64_t diagonal_length, diagonal_step;
} numbers;

static void release(void *state) {
    numbers *self = state;
    h5_file_release(self->file);
    buffer_clear(&self->path);
    buffer_clear(&self->runs);
    free(self);
}

static tnio_status read_rows(const numbers *self, int64_t first, int64_t count, void *data,
                             tnio_error **err) {
    H5_SESSION();
    SCOPED_ID(dataset);
    TRY(h5_open(self->file, h5_file_id(self->file), buffer_text(&self->path), &dataset, err));
    TRY_AT(
        h5_read_rows(self->file, dataset, &self->array, first, count, self->array.code, data, err),
        err, "%s", buffer_text(&self->path));
    return TNIO_OK;
}

/* C++ deflates all blocks as one chunk, so reading one costs as much as reading all. */
static tnio_status read_whole(void *state, const tnio_tensor *tensor, int64_t offset, int64_t size,
                              void *data, tnio_error **err) {
    (void)tensor, (void)offset;
    const numbers *self = state;
    const run *runs = self->runs.data;
    int64_t rows = self->array.rank ? self->array.shape[0] : 1;
    int64_t element_size = strtol(self->array.code + 1, NULL, 10);
    if (runs->size == size && size == self->array.count * element_size) {
        return read_rows(self, 0, rows, data, err);
    }
    SCOPED_ARRAY(char, stored);
    stored = allocate_array(self->array.count, element_size);
    TRY_MEMORY(stored, err);
    TRY(read_rows(self, 0, rows, stored, err));
    for (int64_t i = 0; i < BUFFER_COUNT(&self->runs, run); i++) {
        memcpy((char *)data + runs[i].packed, stored + runs[i].stored, (size_t)runs[i].size);
    }
    return TNIO_OK;
}

static tnio_status read_diagonal(void *state, const tnio_tensor *tensor, int64_t offset,
                                 int64_t size, void *data, tnio_error **err) {
    const numbers *self = state;
    int64_t step = self->diagonal_step;
    int64_t first = offset ? (offset - 1) / step + 1 : 0;
    int64_t count = min_i64((offset + size - 1) / step + 1, self->diagonal_length) - first;
    memset(data, 0, (size_t)size);
    if (count <= 0) {
        return TNIO_OK;
    }
    bool is_constant = self->array.rank == 0;
    int64_t scalar_size = tnio_tensor_scalar_size(tensor);
    SCOPED_ARRAY(char, values);
    values = allocate_array(is_constant ? 1 : count, scalar_size);
    TRY_MEMORY(values, err);
    TRY(read_rows(self, first, count, values, err));
    for (int64_t i = 0; i < count; i++) {
        memcpy((char *)data + ((first + i) * step - offset),
               values + (is_constant ? 0 : i * scalar_size), (size_t)scalar_size);
    }
    return TNIO_OK;
}

static const tnio_reader whole_reader = {.struct_size = sizeof(tnio_reader),
                                         .flags = TNIO_READER_WHOLE,
                                         .read = read_whole,
                                         .release = release};
static const tnio_reader diagonal_reader = {
    .struct_size = sizeof(tnio_reader), .read = read_diagonal, .release = release};

static numbers *new_numbers(h5_file *file, const itensor_data *data) {
    numbers *self = allocate_array(1, sizeof *self);
    if (self) {
        *self = (numbers){.file = h5_file_retain(file), .array = data->array};
        buffer_append_text(&self->path, data->path);
    }
    return self;
}

static tnio_status attach(numbers *self, const tnio_reader *reader, tnio_tensor *tensor,
                          tnio_error **err) {
    if (self->path.failed || self->runs.failed) {
        (void)FAIL_MEMORY(err);
    }
    return tnio_tensor_set_reader(tensor, reader, self, err);
}

static tnio_status attach_in_place(const h5_file *file, int64_t offset, const int64_t *starts,
                                   tnio_tensor *tensor, tnio_error **err) {
    SCOPED(value, location);
    TRY(tnio_value_new(&location, err));
    for (int64_t block = 0; block < tnio_tensor_num_blocks(tensor); block++) {
        int64_t size = 0;
        TRY(tnio_tensor_block(tensor, block, NULL, NULL, NULL, &size, err));
        TRY(h5_add_extent(location, offset + starts[block] * tnio_tensor_scalar_size(tensor), size,
                          err));
    }
    return h5_attach_extents(h5_file_input(file), location, tensor, err);
}

tnio_status itensor_attach_blocks(h5_file *file, const itensor_data *data, const int64_t *starts,
                                  tnio_tensor *tensor, tnio_error **err) {
    if (data->array.offset >= 0) {
        return attach_in_place(file, data->array.offset, starts, tensor, err);
    }
    numbers *self = new_numbers(file, data);
    TRY_MEMORY(self, err);
    run open = {0};
    for (int64_t block = 0; block < tnio_tensor_num_blocks(tensor); block++) {
        run next = {.stored = starts[block] * tnio_tensor_scalar_size(tensor)};
        tnio_tensor_block(tensor, block, NULL, NULL, &next.packed, &next.size, err);
        if (next.stored != open.stored + open.size) {
            buffer_append(&self->runs, &open, block ? sizeof open : 0);
            open = (run){next.packed, next.stored, 0};
        }
        open.size += next.size;
    }
    buffer_append(&self->runs, &open, sizeof open);
    return attach(self, &whole_reader, tensor, err);
}

tnio_status itensor_attach_diagonal(h5_file *file, const itensor_data *data, int64_t length,
                                    tnio_tensor *tensor, tnio_error **err) {
    numbers *self = new_numbers(file, data);
    TRY_MEMORY(self, err);
    self->diagonal_length = length;
    /* Each axis has two entries or more here, so the strides sum to less than the whole size. */
    int64_t stride = tnio_tensor_scalar_size(tensor);
    for (int64_t axis = 0; length > 1 && axis < tnio_tensor_rank(tensor); axis++) {
        self->diagonal_step += stride;
        stride *= tnio_leg_dim(tnio_tensor_leg(tensor, axis));
    }
    self->diagonal_step = max_i64(self->diagonal_step, 1);
    return attach(self, &diagonal_reader, tensor, err);
}
