/* What Sites and chains say about themselves, as attributes. */
#include "plugins/formats/hdf5/tenpy/tenpy.h"

/* The bytes of values that a step pays for. */
enum { BYTES_PER_STEP = 8 };

static tnio_status read_members(tenpy_reader *self, hid_t group, const buffer *names,
                                tnio_value *values, tnio_value *types, bool *is_whole,
                                tnio_error **err) {
    int64_t allowed = min_i64(self->steps_left, INT64_MAX / BYTES_PER_STEP) * BYTES_PER_STEP;
    int64_t left = allowed;
    TRY(h5_read_members(self->file, &tenpy_encoding, group, names, &left, values, types, is_whole,
                        err));
    return tenpy_spend(self, (allowed - left) / BYTES_PER_STEP + TENPY_STEPS_PER_NODE / 4, err);
}

/* Whether the value shows what it is, but for the difference between a list and an array. */
static bool is_plain(const tnio_value *types) {
    const tnio_value *info = type_info(types);
    const char *type = type_of(types);
    bool plain = !info || (is_one_of(type, NAMES("array", "scalar", "set", "tuple")) &&
                           !tnio_value_get(info, "length"));
    for (int64_t i = 0; plain && i < tnio_value_count(types); i++) {
        plain = tnio_value_at(types, i) == info || is_plain(tnio_value_at(types, i));
    }
    return plain;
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
                              bool *is_whole, tnio_error **err) {
    const char *name = field + (*field == '@');
    if (*field == '@' ? H5Aexists(group, name) <= 0 : !h5_has(self->file, group, name)) {
        return TNIO_OK;
    }
    SCOPED(value, values);
    SCOPED(value, types);
    SCOPED(error, failure);
    SCOPED_BUFFER(names);
    bool is_read = true;
    tnio_value_new(&values, err);
    TRY(tnio_value_new(&types, err));
    if (*field == '@') {
        h5_attribute_value(self->file, group, name, 1, tnio_value_put(values, name, err), &failure);
        TRY(h5_pass_system_error(err, &failure));
        TRY(tnio_error_status(*err));
    } else {
        TRY_MEMORY(buffer_append(&names, name, (int64_t)strlen(name) + 1), err);
        TRY(read_members(self, group, &names, values, types, &is_read, err));
    }
    if (failure || !is_read || !is_plain(types) || !tnio_value_get(values, name)) {
        *is_whole = false;
        return TNIO_OK;
    }
    return put_copy(out, name, tnio_value_get(values, name), err);
}

static tnio_status describe(tenpy_reader *self, hid_t group, const char *const *fields,
                            tnio_value *out, tnio_error **err) {
    TRY(tnio_value_set_map(out, err));
    for (; *fields; fields++) {
        bool is_whole = true;
        TRY(copy_field(self, group, *fields, out, &is_whole, err));
        self->skipped = is_whole ? self->skipped : *fields;
    }
    return TNIO_OK;
}

/* If one operator cannot be read, none is kept. The writer notes that, as only it needs them; but
 * it cannot know that the file was sound. */
static tnio_status copy_operators(tenpy_reader *self, hid_t site, const tenpy_charges *charges,
                                  tnio_value *out, tnio_error **err) {
    SCOPED(error, failure);
    tnio_value *operators = tnio_value_put(out, "operators", err);
    TRY(tnio_error_status(*err));
    if (tenpy_read_operators(self, site, charges, operators, &failure) != TNIO_OK) {
        tnio_value_remove(out, "operators");
    }
    if (tnio_error_status(failure) == TNIO_ERR_VERSION) {
        self->skipped = "the operators (a standard Site gets its usual ones)";
    }
    return h5_pass_system_error(err, &failure);
}

/* Whatever else the Site has, such as the Sites that it groups. */
static tnio_status copy_other_members(tenpy_reader *self, hid_t site, tnio_value *out,
                                      tnio_error **err) {
    SCOPED_BUFFER(all);
    SCOPED_BUFFER(others);
    SCOPED(value, values);
    SCOPED(value, types);
    bool is_whole = true;
    TRY(h5_list(self->file, site, &all, err));
    FOR_EACH_NAME(name, &all) {
        if (!is_one_of(name, NAMES("leg", "opnames")) && !tnio_value_get(out, name) &&
            !tnio_value_get(tnio_value_get(out, "operators"), name)) {
            TRY_MEMORY(buffer_append(&others, name, (int64_t)strlen(name) + 1), err);
        }
    }
    if (others.size == 0) {
        return TNIO_OK;
    }
    tnio_value_new(&values, err);
    TRY(tnio_value_new(&types, err));
    TRY(read_members(self, site, &others, values, types, &is_whole, err));
    self->skipped = is_whole ? self->skipped : "a member";
    if (tnio_value_count(values) == 0) {
        return TNIO_OK;
    }
    put_copy(out, "members", values, err);
    return put_copy(out, "types", types, err);
}

/* An old libhdf5 may be unable to read this boolean, which has an effect only with a permutation.
 */
static tnio_status infer_sorting(tenpy_reader *self, hid_t site, tnio_value *out,
                                 tnio_error **err) {
    const tnio_value *permutation = tnio_value_get(out, "perm");
    bool permutes = false;
    for (int64_t i = 0; i < tnio_value_count(permutation); i++) {
        permutes |= tnio_value_int(tnio_value_at(permutation, i)) != i;
    }
    return !tnio_value_get(out, "used_sort_charge") && h5_has(self->file, site, "used_sort_charge")
               ? put_bool(out, "used_sort_charge", permutes, err)
               : TNIO_OK;
}

/* What only the first site with this Site holds. */
static tnio_status complete_site(tenpy_reader *self, hid_t site, const tenpy_charges *charges,
                                 tnio_value *out, tnio_error **err) {
    TRY(copy_operators(self, site, charges, out, err));
    return tnio_value_get(out, "operators") ? copy_other_members(self, site, out, err) : TNIO_OK;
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
        const char *skipped = self->skipped;
        TRY(describe(self, site, fields, described, err));
        TRY(infer_sorting(self, site, described, err));
        TRY(put_int(described, "number", tnio_value_count(self->sites) - 1, err));
        TRY(put_copy(attributes, "tenpy", described, err));
        /* A field that is not plain is among the other members. */
        self->skipped = skipped;
        return complete_site(self, site, charges, tnio_value_get(attributes, "tenpy"), err);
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
