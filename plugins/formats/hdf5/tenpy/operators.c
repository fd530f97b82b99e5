/* A Site's operators, as the lists of their entries that are not zero. */
#include "plugins/formats/hdf5/tenpy/tenpy.h"

enum { STEPS_PER_ENTRY = 8 };

static tnio_status list_block(tenpy_reader *self, const tnio_tensor *matrix, int64_t block,
                              tnio_value *out, tnio_error **err) {
    const tnio_scalar_type *scalar = tnio_tensor_scalar_type(matrix);
    const int64_t *key = NULL;
    const void *data = NULL;
    int64_t shape[2];
    TRY(tnio_tensor_block(matrix, block, &key, shape, NULL, NULL, err));
    TRY(tnio_tensor_view_block(matrix, block, 0, &data, err));
    int64_t row = tnio_leg_offsets(tnio_tensor_leg(matrix, 0))[key[0]];
    int64_t column = tnio_leg_offsets(tnio_tensor_leg(matrix, 1))[key[1]];
    for (int64_t i = 0; i < shape[0] * shape[1]; i++) {
        double number[2];
        scalar->to_pairs((const char *)data + i * scalar->size, 1, number);
        if (number[0] == 0 && number[1] == 0) {
            continue;
        }
        TRY(tenpy_spend(self, STEPS_PER_ENTRY, err));
        TRY(tenpy_push_entry(out, row + i / shape[1], column + i % shape[1], number,
                             scalar->number_class == TNIO_COMPLEX, err));
    }
    return TNIO_OK;
}

static tnio_status list_operator(tenpy_reader *self, hid_t site, const char *name,
                                 const tenpy_charges *charges, tnio_value *out, tnio_error **err) {
    SCOPED_ID(group);
    SCOPED(tensor, matrix);
    TRY(h5_open(self->file, site, name, &group, err));
    TRY(tenpy_read_array(self, group, charges, &matrix, err));
    if (tnio_tensor_rank(matrix) != 2) {
        return h5_refuse_value(err);
    }
    TRY(tenpy_spend(self, tnio_tensor_size(matrix) / 64, err));
    TRY(tnio_tensor_load(matrix, err));
    tnio_value *entries = put_list(out, name, err);
    for (int64_t block = 0; block < tnio_tensor_num_blocks(matrix); block++) {
        TRY(list_block(self, matrix, block, entries, err));
    }
    return tnio_error_status(*err);
}

tnio_status tenpy_read_operators(tenpy_reader *self, hid_t site, const tenpy_charges *charges,
                                 tnio_value *out, tnio_error **err) {
    SCOPED_LIST(names);
    SCOPED(value, name);
    TRY(tnio_value_new(&name, err));
    TRY(tenpy_open_list(self, site, "opnames", -1, &names, err));
    TRY(tnio_value_set_map(out, err));
    for (int64_t i = 0; i < names.length; i++) {
        TRY(tenpy_item_value(self->file, names.group, i, name, err));
        if (!tnio_value_text(name)) {
            return h5_refuse_value(err);
        }
        TRY(list_operator(self, site, tnio_value_text(name), charges, out, err));
    }
    return TNIO_OK;
}
