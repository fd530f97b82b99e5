/* TeNPy's encoding of Python values: instances, lists and None. */
#include "plugins/formats/hdf5/tenpy/tenpy.h"

static tenpy_class class_by_name(const char *name) {
    static const struct {
        const char *name;
        tenpy_class class;
    } known[] = {{"Array", TENPY_ARRAY},         {"MPS", TENPY_MPS},
                 {"PurificationMPS", TENPY_MPS}, {"MPO", TENPY_MPO},
                 {"UniformMPS", TENPY_PLAIN},    {"MomentumMPS", TENPY_PLAIN},
                 {"Config", TENPY_PLAIN},        {"TruncationError", TENPY_PLAIN},
                 {"Hdf5Exportable", TENPY_PLAIN}};
    for (int64_t i = 0; i < COUNT_OF(known); i++) {
        if (strcmp(name, known[i].name) == 0) {
            return known[i].class;
        }
    }
    return TENPY_MODEL;
}

/* A user's subclass has its own name and module, but its parent's members. */
static tenpy_class class_by_members(const h5_file *file, hid_t group) {
    static const struct {
        const char *first, *second;
        tenpy_class class;
    } known[] = {{"block_inds", "total_charge", TENPY_ARRAY},
                 {"tensors_AL", "tensors_AR", TENPY_PLAIN},
                 {"canonical_form", "boundary_condition", TENPY_MPS},
                 {"tensors", "index_identity_left", TENPY_MPO},
                 {"lat", "dtype", TENPY_MODEL},
                 {"lat", "H_MPO", TENPY_MODEL},
                 {"lat", "H_bond", TENPY_MODEL}};
    for (int64_t i = 0; i < COUNT_OF(known); i++) {
        if (h5_has(file, group, known[i].first) && h5_has(file, group, known[i].second)) {
            return known[i].class;
        }
    }
    return TENPY_PLAIN;
}

tnio_status tenpy_classify(const h5_file *file, hid_t group, tenpy_class *out, tnio_error **err) {
    SCOPED_BUFFER(text);
    *out = TENPY_PLAIN;
    TRY(h5_attribute_text(file, group, "type", &text, err));
    if (strcmp(buffer_text(&text), "instance") != 0) {
        return TNIO_OK;
    }
    TRY(h5_attribute_text(file, group, "module", &text, err));
    bool is_tenpys = strncmp(buffer_text(&text), "tenpy.", strlen("tenpy.")) == 0;
    if (is_one_of(buffer_text(&text), NAMES(TENPY_SITE_MODULE, TENPY_CHARGES_MODULE))) {
        return TNIO_OK;
    }
    TRY(h5_attribute_text(file, group, "class", &text, err));
    *out = is_tenpys ? class_by_name(buffer_text(&text)) : class_by_members(file, group);
    if (*out != TENPY_MPS && *out != TENPY_MPO) {
        return TNIO_OK;
    }
    /* A segment is no chain of the model, since its outer bonds have weights. */
    SCOPED(value, boundary);
    SCOPED(error, failure);
    TRY(tnio_value_new(&boundary, err));
    h5_member_value(file, group, "boundary_condition", 1, boundary, &failure);
    *out = same_text(tnio_value_text(boundary), "segment") ? TENPY_PLAIN : *out;
    return h5_pass_system_error(err, &failure);
}

tnio_status tenpy_spend(tenpy_reader *self, int64_t steps, tnio_error **err) {
    if (steps > self->steps_left) {
        return FAIL(err, TNIO_ERR_LIMIT,
                    "it describes far more structure than a file of its size holds");
    }
    self->steps_left -= steps;
    return TNIO_OK;
}

static tnio_status measure_list(tenpy_reader *self, tenpy_list *list, int64_t length,
                                tnio_error **err) {
    H5G_info_t info;
    if (!h5_is_group(list->group)) {
        return FAIL(err, TNIO_ERR_CORRUPT, "it is not a list");
    }
    TRY(tenpy_integer_attribute(self->file, list->group, "len", &list->length, err));
    H5_TRY(H5Gget_info(list->group, &info), self->file, err, "cannot count its items");
    if ((hsize_t)list->length > info.nlinks || list->length < 0) {
        return FAIL(err, TNIO_ERR_CORRUPT, "it declares %" PRId64 " items, and has %" PRIu64,
                    list->length, (uint64_t)info.nlinks);
    }
    if (length >= 0 && list->length != length) {
        return FAIL(err, TNIO_ERR_CORRUPT, "it has %" PRId64 " items, not %" PRId64, list->length,
                    length);
    }
    return tenpy_spend(self, (int64_t)(info.nlinks & INT64_MAX), err);
}

tnio_status tenpy_open_list(tenpy_reader *self, hid_t parent, const char *name, int64_t length,
                            tenpy_list *out, tnio_error **err) {
    TRY(h5_open(self->file, parent, name, &out->group, err));
    TRY_AT(measure_list(self, out, length, err), err, "\"%s\"", name);
    return TNIO_OK;
}

tnio_status tenpy_open_item(const h5_file *file, hid_t list, int64_t index, hid_t *out,
                            tnio_error **err) {
    SCOPED_BUFFER(type);
    TRY(h5_open(file, list, h5_item(index).text, out, err));
    TRY(h5_attribute_text(file, *out, "type", &type, err));
    if (strcmp(buffer_text(&type), "None") == 0) {
        h5_close(out);
    }
    return TNIO_OK;
}

tnio_status tenpy_item_value(const h5_file *file, hid_t list, int64_t index, tnio_value *out,
                             tnio_error **err) {
    SCOPED_ID(item);
    TRY(tenpy_open_item(file, list, index, &item, err));
    return item < 0 ? tnio_value_set_null(out, err) : h5_dataset_value(file, item, 1, out, err);
}

tnio_status tenpy_integer_attribute(const h5_file *file, hid_t object, const char *name,
                                    int64_t *out, tnio_error **err) {
    SCOPED(value, value);
    TRY(tnio_value_new(&value, err));
    TRY(h5_attribute_value(file, object, name, 1, value, err));
    *out = tnio_value_int(value);
    return tnio_value_type(value) == TNIO_INT || tnio_value_type(value) == TNIO_BOOL
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT, "the attribute \"%s\" is missing or not an integer",
                      name);
}

const char *tenpy_label(int32_t kind, int32_t role) {
    static const char *const of_state[TNIO_EXTRA + 1] = {
        [TNIO_LEFT] = "vL", [TNIO_PHYSICAL] = "p", [TNIO_RIGHT] = "vR", [TNIO_EXTRA] = "q"};
    static const char *const of_operator[TNIO_EXTRA + 1] = {
        [TNIO_LEFT] = "wL", [TNIO_PHYSICAL] = "p", [TNIO_PHYSICAL_IN] = "p*", [TNIO_RIGHT] = "wR"};
    return kind == TNIO_MPS ? of_state[role] : of_operator[role];
}

tnio_status tenpy_push_entry(tnio_value *entries, int64_t row, int64_t column, const double *number,
                             bool is_complex, tnio_error **err) {
    tnio_value *entry = tnio_value_push(entries, err);
    TRY(tnio_value_set_ints(entry, 2, (int64_t[]){row, column}, err));
    for (int part = 0; part <= is_complex; part++) {
        TRY(tnio_value_set_float(tnio_value_push(entry, err), number[part], err));
    }
    return TNIO_OK;
}
