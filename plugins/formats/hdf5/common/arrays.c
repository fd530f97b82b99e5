#include "plugins/formats/hdf5/common/arrays.h"

#include "plugins/formats/hdf5/common/extents.h"

/* A dataset that only libhdf5 can decode, such as a compressed one. */
typedef struct encoded {
    h5_file *file;
    hobj_ref_t dataset;
    h5_array array;
} encoded;

static void release_encoded(void *state) {
    h5_file_release(((encoded *)state)->file);
    free(state);
}

static tnio_status read_encoded(void *state, const tnio_tensor *tensor, int64_t offset,
                                int64_t size, void *data, tnio_error **err) {
    (void)tensor, (void)offset, (void)size;
    H5_SESSION();
    SCOPED_ID(dataset);
    const encoded *self = state;
    H5_TRY(dataset =
               H5Rdereference2(h5_file_id(self->file), H5P_DEFAULT, H5R_OBJECT, &self->dataset),
           self->file, err, "cannot open its dataset");
    return h5_read_all(self->file, dataset, &self->array, self->array.code, data, err);
}

static tnio_status attach_dataset(h5_file *file, hid_t dataset, const h5_array *array,
                                  tnio_tensor *tensor, tnio_error **err) {
    static const tnio_reader reader = {.struct_size = sizeof reader,
                                       .flags = TNIO_READER_WHOLE,
                                       .read = read_encoded,
                                       .release = release_encoded};
    if (array->offset >= 0) {
        SCOPED(value, location);
        TRY(tnio_value_new(&location, err));
        TRY(h5_add_extent(location, array->offset, tnio_tensor_size(tensor), err));
        return h5_attach_extents(h5_file_input(file), location, tensor, err);
    }
    hobj_ref_t reference = 0;
    H5_TRY(H5Rcreate(&reference, dataset, ".", H5R_OBJECT, -1), file, err, "cannot locate it");
    encoded *source = allocate_array(1, sizeof *source);
    TRY_MEMORY(source, err);
    *source = (encoded){h5_file_retain(file), reference, *array};
    return tnio_tensor_set_reader(tensor, &reader, source, err);
}

tnio_status h5_open_array(h5_file *file, hid_t dataset, const h5_array *array, tnio_tensor **out,
                          tnio_error **err) {
    SCOPED(symmetry, trivial);
    SCOPED(tensor, tensor);
    SCOPED_LEGS(legs);
    TRY(tnio_symmetry_new(h5_file_context(file), NULL, 0, NULL, &trivial, err));
    TRY_MEMORY(leg_list_allocate(&legs, array->rank), err);
    for (int axis = 0; axis < array->rank; axis++) {
        const int64_t *extent = &array->shape[axis];
        TRY(tnio_leg_new(trivial, TNIO_NO_DIRECTION, *extent > 0, NULL, extent, &legs.items[axis],
                         err));
    }
    TRY(tnio_tensor_new(trivial, array->code, TNIO_ROW_MAJOR, array->rank, legs.items, NULL,
                        &tensor, err));
    TRY(attach_dataset(file, dataset, array, tensor, err));
    *out = TAKE(tensor);
    return TNIO_OK;
}

tnio_status h5_describe_value(hid_t dataset, const h5_array *array, tnio_value *info,
                              tnio_error **err) {
    bool is_pythons = !*array->code || is_one_of(array->code, NAMES("b1", "i8", "f8", "c16"));
    if (!text_member(info, "type")) {
        const char *type = array->rank > 0 ? "array" : is_pythons ? NULL : "scalar";
        TRY(put_text(info, "type", !type && *array->code == 'c' ? "complex" : type, err));
    }
    if (!is_one_of(text_member(info, "type"), NAMES("array", "scalar"))) {
        return TNIO_OK;
    }
    SCOPED_ID(stored);
    SCOPED_BUFFER(code);
    stored = H5Dget_type(dataset);
    if (*array->code) {
        buffer_append_text(&code, array->code);
    } else if (H5Tis_variable_str(stored) > 0) {
        buffer_append_text(&code, "O");
    } else {
        buffer_printf(&code, "S%" PRId64, array->element_size);
    }
    TRY_MEMORY(!code.failed, err);
    TRY(put_text(info, "dtype", buffer_text(&code), err));
    return array->count == 0 ? put_ints(info, "shape", array->rank, array->shape, err) : TNIO_OK;
}

bool h5_holds_array(const tnio_tensor *tensor) {
    SCOPED_ID(type);
    const tnio_scalar_type *scalar = tnio_tensor_scalar_type(tensor);
    type = h5_type_of_code(scalar ? scalar->alias : NULL);
    return type >= 0 && tnio_tensor_rank(tensor) <= H5S_MAX_RANK;
}

tnio_status h5_save_array(const h5_writer *writer, const char *path, const tnio_tensor *tensor,
                          tnio_error **err) {
    SCOPED_ARRAY(char, data);
    int64_t shape[H5S_MAX_RANK];
    int64_t size = tnio_tensor_size(tensor);
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        shape[axis] = tnio_leg_dim(tnio_tensor_leg(tensor, axis));
    }
    TRY_ALLOCATE(data, size, err);
    TRY(tnio_tensor_read(tensor, TNIO_ROW_MAJOR, data, size, err));
    {
        H5_SESSION();
        TRY(h5_write_numbers(writer, h5_file_id(writer->file), path,
                             tnio_tensor_scalar_type(tensor)->alias, (int)tnio_tensor_rank(tensor),
                             shape, data, NULL, err));
    }
    return h5_writer_advance(writer, size, err);
}
