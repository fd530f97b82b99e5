/* Reads a tensor's numbers from a list with a dataset per block. */
#include <math.h>

#include "plugins/formats/hdf5/common/extents.h"
#include "plugins/formats/hdf5/tenpy/tenpy.h"

typedef struct block_source {
    h5_file *file;
    hobj_ref_t list; /* opens faster than a path */
    int64_t *items;
} block_source;

static void release(void *state) {
    block_source *self = state;
    h5_file_release(self->file);
    free(self->items);
    free(self);
}

static void print_shape(buffer *text, int64_t rank, const int64_t *shape) {
    for (int64_t axis = 0; axis < rank; axis++) {
        buffer_printf(text, "%s%" PRId64, axis ? ", " : "", shape[axis]);
    }
}

static tnio_status open_block(const h5_file *file, hid_t list, int64_t item,
                              const tnio_tensor *tensor, int64_t block, hid_t *dataset,
                              h5_array *array, tnio_error **err) {
    int64_t shape[H5S_MAX_RANK];
    int64_t rank = tnio_tensor_rank(tensor);
    TRY(tnio_tensor_block(tensor, block, NULL, shape, NULL, NULL, err));
    TRY(h5_open(file, list, h5_item(item).text, dataset, err));
    TRY(h5_inspect(file, *dataset, array, err));
    if (array->rank != rank || array->count == 0 ||
        memcmp(array->shape, shape, (size_t)rank * sizeof *shape) != 0) {
        SCOPED_BUFFER(found);
        SCOPED_BUFFER(wanted);
        print_shape(&found, array->rank, array->shape);
        print_shape(&wanted, rank, shape);
        return FAIL(err, TNIO_ERR_CORRUPT, "its shape is (%s), and its sectors have (%s)",
                    buffer_text(&found), buffer_text(&wanted));
    }
    return *array->code ? TNIO_OK : FAIL(err, TNIO_ERR_CORRUPT, "it holds no numbers");
}

/* Whether the block's dataset has the tensor's own type. */
static bool has_type(const h5_array *array, const tnio_scalar_type *type) {
    return same_text(array->code, type->alias);
}

/* Compares `count` doubles, or 64-bit integers if `letter` is NumPy's for those. */
static bool same_numbers(char letter, const void *a, const void *b, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        if (letter == 'f' || letter == 'c') {
            double x = ((const double *)a)[i];
            double y = ((const double *)b)[i];
            if (x != y && !(isnan(x) && isnan(y))) {
                return false;
            }
        } else if (((const int64_t *)a)[i] != ((const int64_t *)b)[i] ||
                   (letter == 'u' && ((const int64_t *)a)[i] < 0)) {
            return false;
        }
    }
    return true;
}

/* A block's type may differ from its Array's dtype. The cast is exact if it can be undone. */
static tnio_status read_cast(const h5_file *file, hid_t dataset, const h5_array *array,
                             const tnio_scalar_type *type, void *data, tnio_error **err) {
    char letter = *array->code;
    const char *code = letter == 'c' ? "c16" : letter == 'f' ? "f8" : "i8";
    const tnio_scalar_type *wide = NULL;
    SCOPED_ARRAY(void, stored);
    SCOPED_ARRAY(void, undone);
    TRY(tnio_context_find(h5_file_context(file), TNIO_SCALAR_INTERFACE, code, (const void **)&wide,
                          err));
    stored = allocate_array(array->count, wide->size);
    undone = allocate_array(array->count, wide->size);
    TRY_MEMORY(stored && undone, err);
    TRY(h5_read_all(file, dataset, array, letter == 'u' ? "u8" : code, stored, err));
    TRY(tnio_scalar_cast(wide, stored, type, data, array->count, err));
    TRY(tnio_scalar_cast(type, data, wide, undone, array->count, err));
    return same_numbers(letter, stored, undone, array->count * (wide->size / 8))
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT,
                      "it holds %s numbers that its Array's dtype (%s) cannot hold exactly",
                      array->code, type->id);
}

static tnio_status open_list(const block_source *self, hid_t *list, tnio_error **err) {
    H5_TRY(*list = H5Rdereference2(h5_file_id(self->file), H5P_DEFAULT, H5R_OBJECT, &self->list),
           self->file, err, "cannot open its list");
    return TNIO_OK;
}

static tnio_status locate(void *state, const tnio_tensor *tensor, tnio_value *location,
                          tnio_error **err) {
    H5_SESSION();
    SCOPED_ID(list);
    const block_source *self = state;
    TRY(open_list(self, &list, err));
    for (int64_t block = 0; block < tnio_tensor_num_blocks(tensor); block++) {
        SCOPED_ID(dataset);
        h5_array array;
        TRY(open_block(self->file, list, self->items[block], tensor, block, &dataset, &array, err));
        if (array.offset < 0 || !has_type(&array, tnio_tensor_scalar_type(tensor))) {
            return tnio_value_set_null(location, err);
        }
        TRY(h5_add_extent(location, array.offset, array.count * array.element_size, err));
    }
    return TNIO_OK;
}

/* Reads the block, unless it can give an `offset` from which to do so without holding the lock. */
static tnio_status read_or_locate(const block_source *self, const tnio_tensor *tensor,
                                  int64_t block, void *data, int64_t *offset, tnio_error **err) {
    H5_SESSION();
    SCOPED_ID(list);
    SCOPED_ID(dataset);
    h5_array array;
    const tnio_scalar_type *type = tnio_tensor_scalar_type(tensor);
    TRY(open_list(self, &list, err));
    TRY(open_block(self->file, list, self->items[block], tensor, block, &dataset, &array, err));
    if (!has_type(&array, type)) {
        return read_cast(self->file, dataset, &array, type, data, err);
    }
    *offset = array.offset;
    return *offset >= 0 ? TNIO_OK : h5_read_all(self->file, dataset, &array, array.code, data, err);
}

static tnio_status read_block(void *state, const tnio_tensor *tensor, int64_t block, int64_t size,
                              void *data, tnio_error **err) {
    const block_source *self = state;
    int64_t offset = -1;
    TRY_AT(read_or_locate(self, tensor, block, data, &offset, err), err, "block %" PRId64,
           self->items[block]);
    return offset < 0 ? TNIO_OK
                      : tnio_input_read(h5_file_input(self->file), offset, data, size, err);
}

static tnio_status check_blocks(tenpy_reader *self, const tnio_tensor *tensor, hid_t list,
                                const int64_t *items, tnio_error **err) {
    for (int64_t block = 0; block < tnio_tensor_num_blocks(tensor); block++) {
        SCOPED_ID(dataset);
        h5_array array;
        TRY(tenpy_spend(self, TENPY_STEPS_PER_NODE, err));
        TRY_AT(open_block(self->file, list, items[block], tensor, block, &dataset, &array, err),
               err, "block %" PRId64, items[block]);
    }
    return TNIO_OK;
}

tnio_status tenpy_attach_blocks(tenpy_reader *self, tnio_tensor *tensor, hid_t list,
                                const int64_t *items, bool check_now, tnio_error **err) {
    static const tnio_reader reader = {.struct_size = sizeof reader,
                                       .flags = TNIO_READER_LOCATES_SLOWLY,
                                       .read_block = read_block,
                                       .release = release,
                                       .locate = locate};
    /* Legs that claim more numbers than the file has bytes are checked before anyone allocates. */
    int64_t size = tnio_tensor_size(tensor);
    if (check_now || size > h5_file_size(self->file)) {
        TRY(check_blocks(self, tensor, list, items, err));
    }
    if (size > self->bytes_left) {
        return FAIL(err, TNIO_ERR_LIMIT,
                    "it describes far more numbers than a file of its size holds");
    }
    self->bytes_left -= size;
    hobj_ref_t reference = 0;
    H5_TRY(H5Rcreate(&reference, list, ".", H5R_OBJECT, -1), self->file, err,
           "cannot locate its blocks");
    SCOPED_ARRAY(int64_t, copy);
    copy = copy_array(items, tnio_tensor_num_blocks(tensor), sizeof *items);
    block_source *source = copy ? allocate_array(1, sizeof *source) : NULL;
    TRY_MEMORY(source, err);
    *source = (block_source){h5_file_retain(self->file), reference, TAKE(copy)};
    return tnio_tensor_set_reader(tensor, &reader, source, err);
}
