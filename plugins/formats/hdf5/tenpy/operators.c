/* A Site's operators, as the lists of their entries that are not zero. */
#include "plugins/formats/hdf5/tenpy/tenpy.h"

/* Of all operators of a Site. Every site of a chain gets a copy of the entries. */
enum { MAX_ENTRIES = 1024, MAX_STORED_BYTES = 1 << 20 };

typedef struct allowance {
    int64_t entries, bytes;
} allowance;

static tnio_status refuse(tnio_error **err) {
    return FAIL(err, TNIO_ERR_UNSUPPORTED, "it is not a small matrix");
}

static tnio_status list_block(const tnio_tensor *matrix, int64_t block, allowance *left,
                              tnio_value *out, tnio_error **err) {
    const tnio_scalar_type *scalar = tnio_tensor_scalar_type(matrix);
    const int64_t *key = NULL;
    const void *data = NULL;
    int64_t shape[2];
    int64_t start[2] = {0};
    TRY(tnio_tensor_block(matrix, block, &key, shape, NULL, NULL, err));
    TRY(tnio_tensor_view_block(matrix, block, 0, &data, err));
    for (int axis = 0; axis < 2; axis++) {
        for (int64_t k = 0; k < key[axis]; k++) {
            start[axis] += tnio_leg_dims(tnio_tensor_leg(matrix, axis))[k];
        }
    }
    for (int64_t i = 0; i < shape[0] * shape[1]; i++) {
        double number[2];
        scalar->to_pairs((const char *)data + i * scalar->size, 1, number);
        if (number[0] == 0 && number[1] == 0) {
            continue;
        }
        if (left->entries-- <= 0) {
            TRY(refuse(err));
        }
        tnio_value *entry = tnio_value_push(out, err);
        tnio_value_set_ints(entry, 2, (int64_t[]){start[0] + i / shape[1], start[1] + i % shape[1]},
                            err);
        for (int part = 0; part < (scalar->number_class == TNIO_COMPLEX ? 2 : 1); part++) {
            TRY(tnio_value_set_float(tnio_value_push(entry, err), number[part], err));
        }
    }
    return TNIO_OK;
}

static tnio_status list_operator(tenpy_reader *self, hid_t site, const char *name,
                                 const tenpy_charges *charges, allowance *left, tnio_value *out,
                                 tnio_error **err) {
    SCOPED_ID(group);
    SCOPED(tensor, matrix);
    TRY(h5_open(self->file, site, name, &group, err));
    TRY(tenpy_read_array(self, group, charges, &matrix, err));
    left->bytes -= tnio_tensor_size(matrix);
    if (tnio_tensor_rank(matrix) != 2 || left->bytes < 0 ||
        tnio_leg_dim(tnio_tensor_leg(matrix, 0)) > MAX_ENTRIES ||
        tnio_leg_dim(tnio_tensor_leg(matrix, 1)) > MAX_ENTRIES) {
        return refuse(err);
    }
    TRY(tenpy_spend(self, tnio_tensor_size(matrix) / 64, err));
    TRY(tnio_tensor_load(matrix, err));
    tnio_value *entries = put_list(out, name, err);
    for (int64_t block = 0; block < tnio_tensor_num_blocks(matrix); block++) {
        TRY(list_block(matrix, block, left, entries, err));
    }
    return tnio_error_status(*err);
}

tnio_status tenpy_read_operators(tenpy_reader *self, hid_t site, const tenpy_charges *charges,
                                 tnio_value *out, tnio_error **err) {
    SCOPED_LIST(names);
    SCOPED(value, name);
    allowance left = {MAX_ENTRIES, MAX_STORED_BYTES};
    TRY(tnio_value_new(&name, err));
    TRY(tenpy_open_list(self, site, "opnames", -1, &names, err));
    if (names.length <= MAX_ENTRIES) {
        TRY(tnio_value_set_map(out, err));
    } else {
        TRY(refuse(err));
    }
    for (int64_t i = 0; i < names.length; i++) {
        TRY(tenpy_item_value(self->file, names.group, i, name, err));
        if (tnio_value_text(name)) {
            TRY(list_operator(self, site, tnio_value_text(name), charges, &left, out, err));
        } else {
            TRY(refuse(err));
        }
    }
    return TNIO_OK;
}
