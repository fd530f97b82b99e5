/* Plain Python values, and what Sites and chains say about themselves, as attributes. */
#include "plugins/formats/hdf5/tenpy/tenpy.h"

enum { MAX_ELEMENTS = 4096, MAX_BYTES = 1 << 17 }; /* of one member */

/* A list that has lost items stays a map, so that the others keep their numbers. */
static tnio_status decode_list(const h5_file *file, hid_t group, tnio_value *map,
                               tnio_error **err) {
    SCOPED(value, list);
    int64_t length = 0;
    TRY(tenpy_integer_attribute(file, group, "len", &length, err));
    if (length != tnio_value_count(map)) {
        return TNIO_OK;
    }
    tnio_value_new(&list, err);
    TRY(tnio_value_set_list(list, err));
    for (int64_t i = 0; i < length; i++) {
        const tnio_value *item = tnio_value_get(map, tenpy_item(i).text);
        if (!item) {
            return TNIO_OK;
        }
        TRY(tnio_value_set_copy(tnio_value_push(list, err), item, err));
    }
    return tnio_value_set_copy(map, list, err);
}

static tnio_status decode(const h5_file *file, hid_t node, tnio_value *value, tnio_error **err) {
    static const char *const lists[] = {"list", "tuple", "set", NULL};
    static const char *const not_plain[] = {"reduce", "masked_array", NULL};
    SCOPED_BUFFER(type);
    TRY(h5_attribute_text(file, node, "type", &type, err));
    if (strcmp(buffer_text(&type), "None") == 0) {
        return tnio_value_set_null(value, err);
    }
    if (strcmp(buffer_text(&type), "dtype") == 0) {
        return h5_attribute_value(file, node, "name", 1, value, err);
    }
    if (is_one_of(buffer_text(&type), lists) && h5_is_group(node)) {
        return decode_list(file, node, value, err);
    }
    return is_one_of(buffer_text(&type), not_plain) ? h5_refuse_value(err) : TNIO_OK;
}

static const char *const bookkeeping[] = {"type", "len", "format", "class", "module", NULL};
const h5_encoding tenpy_encoding = {bookkeeping, decode};

static tnio_status read_dataset(tenpy_reader *self, hid_t dataset, tnio_value *out,
                                tnio_error **err) {
    TRY(tenpy_spend(self, TENPY_STEPS_PER_NODE / 4, err));
    if (h5_is_group(dataset)) {
        return h5_refuse_value(err);
    }
    TRY(h5_dataset_value(self->file, dataset, MAX_ELEMENTS, out, err));
    return decode(self->file, dataset, out, err);
}

/* A dataset, or a dict or list of them. */
static tnio_status read_member(tenpy_reader *self, hid_t parent, const char *name, tnio_value *out,
                               tnio_error **err) {
    SCOPED_ID(node);
    SCOPED_BUFFER(names);
    TRY(h5_open(self->file, parent, name, &node, err));
    if (!h5_is_group(node)) {
        return read_dataset(self, node, out, err);
    }
    TRY(h5_list(self->file, node, &names, err));
    TRY(tenpy_spend(self, names.size, err));
    if (names.size > MAX_BYTES) {
        return h5_refuse_value(err);
    }
    TRY(tnio_value_set_map(out, err));
    FOR_EACH_NAME(key, &names) {
        SCOPED_ID(item);
        TRY(h5_open(self->file, node, key, &item, err));
        tnio_value *value = tnio_value_put(out, key, err);
        TRY(tnio_error_status(*err));
        TRY(read_dataset(self, item, value, err));
        if (tnio_value_count(value) != 0) {
            return h5_refuse_value(err);
        }
    }
    return decode(self->file, node, out, err);
}

static tnio_status measure(const tnio_value *value, int64_t *size, tnio_error **err) {
    SCOPED_ARRAY(char, text);
    TRY(tnio_value_print(value, TNIO_JSON, &text, err));
    *size = (int64_t)strlen(text);
    return TNIO_OK;
}

/* Copies an attribute ("@name") or a member, if there is one. No number depends on it, so a faulty
 * one does not keep the chain from loading. */
static tnio_status copy_field(tenpy_reader *self, hid_t group, const char *field, tnio_value *out,
                              tnio_error **err) {
    const char *name = field + (*field == '@');
    if (*field == '@' ? H5Aexists(group, name) <= 0 : !h5_has(self->file, group, name)) {
        return TNIO_OK;
    }
    SCOPED(value, value);
    SCOPED(error, failure);
    int64_t size = 0;
    TRY(tnio_value_new(&value, err));
    tnio_status status = *field == '@'
                             ? h5_attribute_value(self->file, group, name, 1, value, &failure)
                             : read_member(self, group, name, value, &failure);
    TRY(h5_pass_system_error(err, &failure));
    TRY(measure(value, &size, err));
    TRY(tenpy_spend(self, size, err));
    if (status != TNIO_OK || size > MAX_BYTES) {
        self->skipped = name;
        return TNIO_OK;
    }
    return put_copy(out, name, value, err);
}

static tnio_status describe(tenpy_reader *self, hid_t group, const char *const *fields,
                            tnio_value *out, tnio_error **err) {
    TRY(tnio_value_set_map(out, err));
    for (; *fields; fields++) {
        TRY(copy_field(self, group, *fields, out, err));
    }
    return TNIO_OK;
}

/* If one operator cannot be read, none is kept. The writer notes that, as only it needs them. */
static tnio_status copy_operators(tenpy_reader *self, hid_t site, const tenpy_charges *charges,
                                  tnio_value *out, tnio_error **err) {
    SCOPED(error, failure);
    tnio_value *operators = tnio_value_put(out, "operators", err);
    TRY(tnio_error_status(*err));
    if (tenpy_read_operators(self, site, charges, operators, &failure) != TNIO_OK) {
        tnio_value_remove(out, "operators");
    }
    return h5_pass_system_error(err, &failure);
}

tnio_status tenpy_describe_site(tenpy_reader *self, hid_t site, const tenpy_charges *charges,
                                tnio_value *attributes, tnio_error **err) {
    static const char *const fields[] = {"@class",
                                         "@module",
                                         "state_labels",
                                         "perm",
                                         "JW_exponent",
                                         "charge_to_JW_parity",
                                         TENPY_SITE_PARAMETERS,
                                         "hc_ops",
                                         "need_JW_string",
                                         "used_sort_charge",
                                         NULL};
    h5_identity identity;
    int64_t size = 0;
    TRY(h5_identify(self->file, site, &identity, err));
    if (!tnio_value_get(self->sites, identity.text)) {
        tnio_value *described = tnio_value_put(self->sites, identity.text, err);
        TRY(describe(self, site, fields, described, err));
        TRY(copy_operators(self, site, charges, described, err));
    }
    /* A long chain shares one Site, and copying costs far less than reading. */
    const tnio_value *known = tnio_value_get(self->sites, identity.text);
    TRY(measure(known, &size, err));
    TRY(tenpy_spend(self, size / 8, err));
    return put_copy(attributes, "tenpy", known, err);
}

tnio_status tenpy_describe_chain(tenpy_reader *self, hid_t chain, tnio_value *attributes,
                                 tnio_error **err) {
    static const char *const fields[] = {"@class",          "@grouped",  "@transfermatrix_keep",
                                         "unit_cell_width", "max_range", NULL};
    static const char *const dipole_fields[] = {"charge_idcs", "dipole_idcs", "dipole_dims", NULL};
    SCOPED_ID(charges);
    tnio_value *own = tnio_value_put(attributes, "tenpy", err);
    TRY(describe(self, chain, fields, own, err));
    TRY(h5_open(self->file, chain, "chinfo", &charges, err));
    return h5_has(self->file, charges, "dipole_idcs")
               ? describe(self, charges, dipole_fields, tnio_value_put(own, "dipoles", err), err)
               : TNIO_OK;
}
