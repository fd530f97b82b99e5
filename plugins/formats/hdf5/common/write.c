#include "plugins/formats/hdf5/common/write.h"

/* ---- The file -------------------------------------------------------------------------------- */

tnio_status h5_writer_begin(h5_writer *self, tnio_job *job, tnio_output *output, tnio_error **err) {
    *self = (h5_writer){.job = job,
                        .is_final = tnio_output_target(output) != NULL,
                        .group_creation = H5I_INVALID_HID,
                        .link_creation = H5I_INVALID_HID};
    return tnio_output_path(output, &(const char *){NULL}, &self->fd, err);
}

tnio_status h5_writer_open(h5_writer *self, herr_t (*tune)(hid_t access), tnio_error **err) {
    H5_SESSION();
    TRY(h5_file_write(tnio_job_context(self->job), self->fd, tune, &self->file, err));
    self->group_creation = H5Pcreate(H5P_GROUP_CREATE);
    self->link_creation = H5Pcreate(H5P_LINK_CREATE);
    H5_TRY(H5Pset_obj_track_times(self->group_creation, false) < 0
               ? -1
               : H5Pset_char_encoding(self->link_creation, H5T_CSET_UTF8),
           self->file, err, "cannot start HDF5");
    return TNIO_OK;
}

tnio_status h5_writer_advance(const h5_writer *self, int64_t size, tnio_error **err) {
    TRY(h5_file_check(self->file, err));
    return tnio_job_advance(self->job, self->is_final ? size : 0, err);
}

void h5_release(hid_t *id) {
    if (*id >= 0) {
        H5_SESSION();
        h5_close(id);
    }
}

void h5_writer_clear(h5_writer *self) {
    if (self->file) {
        h5_release(&self->group_creation);
        h5_release(&self->link_creation);
        h5_file_release(TAKE(self->file));
    }
}

/* ---- Types ----------------------------------------------------------------------------------- */

hid_t h5_stored_type(const char *code) {
    hid_t type = h5_type_of_code(code);
    /* libhdf5 refuses to set the order of an enumeration. */
    if (type >= 0 && *code != 'b' && H5Tset_order(type, H5T_ORDER_LE) < 0) {
        h5_close(&type);
    }
    return type;
}

hid_t h5_text_type(size_t size, H5T_cset_t characters) {
    hid_t type = H5Tcopy(H5T_C_S1);
    if (H5Tset_size(type, size) < 0 || H5Tset_cset(type, characters) < 0) {
        h5_close(&type);
    }
    return type;
}

/* ---- Groups and datasets --------------------------------------------------------------------- */

tnio_status h5_create_group(const h5_writer *self, hid_t parent, const char *name, hid_t *out,
                            tnio_error **err) {
    *out = H5Gcreate2(parent, name, self->link_creation, self->group_creation, H5P_DEFAULT);
    H5_TRY(*out, self->file, err, "cannot create the group \"%s\"", name);
    return TNIO_OK;
}

tnio_status h5_link(const h5_writer *self, hid_t base, const char *target, hid_t parent,
                    const char *name, tnio_error **err) {
    H5_TRY(H5Lcreate_hard(base, target, parent, name, self->link_creation, H5P_DEFAULT), self->file,
           err, "cannot create the link \"%s\"", name);
    return TNIO_OK;
}

static herr_t choose_storage(const h5_writer *self, hid_t creation, const h5_array *array,
                             bool is_variable) {
    if (is_variable) {
        return 0; /* libhdf5 insists on filling these */
    }
    if (!self->compress || array->rank == 0 ||
        array->count * array->element_size < WORTH_COMPRESSING) {
        return H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY) < 0
                   ? -1
                   : H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    }
    hsize_t chunk[H5S_MAX_RANK];
    int64_t room = max_i64(COMPRESSED_CHUNK_SIZE / array->element_size, 1);
    for (int axis = array->rank; axis-- > 0;) {
        chunk[axis] = (hsize_t)max_i64(min_i64(array->shape[axis], room), 1);
        room /= (int64_t)chunk[axis];
    }
    return H5Pset_chunk(creation, array->rank, chunk) < 0 || H5Pset_shuffle(creation) < 0
               ? -1
               : H5Pset_deflate(creation, DEFLATE_LEVEL);
}

tnio_status h5_create_dataset(const h5_writer *self, hid_t parent, const char *name, hid_t type,
                              const h5_array *array, hid_t *out, tnio_error **err) {
    SCOPED_ID(space);
    SCOPED_ID(creation);
    hsize_t shape[H5S_MAX_RANK];
    for (int axis = 0; axis < array->rank; axis++) {
        shape[axis] = (hsize_t)array->shape[axis];
    }
    space = H5Screate_simple(array->rank, shape, NULL);
    creation = H5Pcreate(H5P_DATASET_CREATE);
    if (H5Pset_obj_track_times(creation, false) >= 0 &&
        choose_storage(self, creation, array, H5Tis_variable_str(type) > 0) >= 0) {
        *out = H5Dcreate2(parent, name, type, space, self->link_creation, creation, H5P_DEFAULT);
    }
    H5_TRY(*out, self->file, err, "cannot create \"%s\"", name);
    return TNIO_OK;
}

tnio_status h5_write_dataset(const h5_writer *self, hid_t parent, const char *name, hid_t type,
                             hid_t in_memory, const h5_array *array, const void *data, hid_t *out,
                             tnio_error **err) {
    SCOPED_ID(own);
    hid_t *dataset = out ? out : &own;
    TRY(h5_create_dataset(self, parent, name, type, array, dataset, err));
    hid_t transfer = h5_file_transfer(self->file, array->count * array->element_size);
    H5_TRY(array->count ? H5Dwrite(*dataset, in_memory, H5S_ALL, H5S_ALL, transfer, data) : 0,
           self->file, err, "cannot write \"%s\"", name);
    return TNIO_OK;
}

tnio_status h5_write_numbers(const h5_writer *self, hid_t parent, const char *name,
                             const char *code, int rank, const int64_t *shape, const void *data,
                             hid_t *out, tnio_error **err) {
    SCOPED_ID(type);
    SCOPED_ID(in_memory);
    type = h5_stored_type(code);
    in_memory = h5_type_of_code(code);
    h5_array array = {.rank = rank, .count = 1, .element_size = (int64_t)H5Tget_size(type)};
    for (int axis = 0; axis < rank; axis++) {
        array.shape[axis] = shape[axis];
        array.count *= shape[axis];
    }
    return h5_write_dataset(self, parent, name, type, in_memory, &array, data, out, err);
}

tnio_status h5_write_rows(const h5_writer *self, hid_t dataset, const h5_array *array,
                          int64_t first, int64_t count, hid_t in_memory, const void *data,
                          tnio_error **err) {
    SCOPED_ID(file_space);
    SCOPED_ID(memory_space);
    TRY(h5_select_rows(self->file, dataset, array, first, count, &file_space, &memory_space, err));
    H5_TRY(H5Dwrite(dataset, in_memory, memory_space, file_space, H5P_DEFAULT, data), self->file,
           err, "cannot write numbers");
    return TNIO_OK;
}

/* What libhdf5 takes as the value of a text of this type. */
static const void *text_data(hid_t type, const char *const *text) {
    return H5Tis_variable_str(type) > 0 ? (const void *)text : *text;
}

tnio_status h5_write_text(const h5_writer *self, hid_t parent, const char *name, hid_t type,
                          const char *text, hid_t *out, tnio_error **err) {
    return h5_write_dataset(self, parent, name, type, type, &(h5_array){.count = 1},
                            text_data(type, &text), out, err);
}

/* ---- Attributes ------------------------------------------------------------------------------ */

tnio_status h5_set_attribute(const h5_writer *self, hid_t object, const char *name, hid_t type,
                             hid_t in_memory, int64_t count, const void *data, tnio_error **err) {
    SCOPED_ID(space);
    SCOPED_ID(attribute);
    space = H5Screate_simple(count >= 0, &(hsize_t){(hsize_t)count}, NULL);
    attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    H5_TRY(attribute < 0 ? -1 : H5Awrite(attribute, in_memory, data), self->file, err,
           "cannot write the attribute \"%s\"", name);
    return TNIO_OK;
}

tnio_status h5_set_text(const h5_writer *self, hid_t object, const char *name, hid_t type,
                        const char *text, tnio_error **err) {
    return h5_set_attribute(self, object, name, type, type, -1, text_data(type, &text), err);
}

tnio_status h5_set_integer(const h5_writer *self, hid_t object, const char *name, int64_t value,
                           tnio_error **err) {
    return h5_set_attribute(self, object, name, H5T_STD_I64LE, H5T_NATIVE_INT64, -1, &value, err);
}
