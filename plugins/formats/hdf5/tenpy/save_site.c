/* The Site that a tensor's attributes describe. */
#include "plugins/formats/hdf5/tenpy/saving.h"

/* ---- Operators ------------------------------------------------------------------------------- */

/* The out and the in leg of the operators on a physical leg. */
static tnio_status make_operator_legs(const tnio_leg *leg, leg_list *out, tnio_error **err) {
    tnio_symmetry *symmetry = tnio_leg_symmetry(leg);
    TRY_MEMORY(leg_list_allocate(out, 2), err);
    for (int side = 0; side < 2; side++) {
        TRY(tnio_leg_new(symmetry, side ? TNIO_IN : TNIO_OUT, tnio_leg_num_sectors(leg),
                         tnio_leg_labels(leg), tnio_leg_dims(leg), &out->items[side], err));
    }
    const tnio_value *pipe = tnio_value_get(tnio_leg_attributes(leg), "tenpy");
    return pipe ? put_copy(tnio_leg_attributes(out->items[0]), "tenpy", pipe, err) : TNIO_OK;
}

static int compare_keys(const void *a, const void *b) {
    return tenpy_compare_charges(a, b, 2);
}

/* The blocks that the entries lie in, each once. */
static tnio_status list_blocks(const tnio_leg *leg, const tnio_value *entries, int64_t *keys,
                               int64_t *count, tnio_error **err) {
    for (int64_t i = 0; i < 2 * tnio_value_count(entries); i++) {
        const tnio_value *state = tnio_value_at(tnio_value_at(entries, i / 2), i % 2);
        if (!tenpy_is_index(state, tnio_leg_dim(leg))) {
            return FAIL(err, TNIO_ERR_MISMATCH, "an entry lies outside the physical leg");
        }
        keys[i] = tenpy_sector_of(leg, tnio_value_int(state));
    }
    qsort(keys, (size_t)tnio_value_count(entries), 2 * sizeof *keys, compare_keys);
    for (int64_t i = 0; i < tnio_value_count(entries); i++) {
        if (*count == 0 || compare_keys(keys + 2 * i, keys + 2 * (*count - 1)) != 0) {
            memmove(keys + 2 * (*count)++, keys + 2 * i, 2 * sizeof *keys);
        }
    }
    return TNIO_OK;
}

static tnio_status fill_operator(const tnio_leg *leg, const tnio_value *entries,
                                 tnio_tensor *tensor, tnio_error **err) {
    void *data = NULL;
    const int64_t *starts = tnio_leg_offsets(leg);
    int64_t size = tnio_tensor_scalar_size(tensor);
    TRY(tnio_tensor_allocate(tensor, &data, err));
    for (int64_t i = 0; i < tnio_value_count(entries); i++) {
        const tnio_value *entry = tnio_value_at(entries, i);
        int64_t row = tenpy_int_at(entry, 0);
        int64_t column = tenpy_int_at(entry, 1);
        double number[] = {tnio_value_float(tnio_value_at(entry, 2)),
                           tnio_value_float(tnio_value_at(entry, 3))};
        int64_t key[] = {tenpy_sector_of(leg, row), tenpy_sector_of(leg, column)};
        int64_t block = 0;
        int64_t offset = 0;
        TRY(tnio_tensor_find_block(tensor, key, &block, err));
        TRY(tnio_tensor_block(tensor, block, NULL, NULL, &offset, NULL, err));
        offset +=
            size * ((row - starts[key[0]]) * tnio_leg_dims(leg)[key[1]] + column - starts[key[1]]);
        memcpy((char *)data + offset, number, (size_t)size);
    }
    return TNIO_OK;
}

static tnio_status build_operator(tnio_leg *const *legs, const char *name,
                                  const tnio_value *entries, tnio_tensor **out, tnio_error **err) {
    if (!tenpy_is_key(name)) {
        return FAIL(err, TNIO_ERR_MISMATCH, "that is no name in Python");
    }
    SCOPED_ARRAY(int64_t, keys);
    tnio_symmetry *symmetry = tnio_leg_symmetry(legs[0]);
    const int64_t *starts = tnio_leg_offsets(legs[0]);
    int64_t flux[TNIO_MAX_LABEL_WIDTH] = {0};
    int64_t count = 0;
    bool is_complex = false;
    for (int64_t i = 0; i < tnio_value_count(entries); i++) {
        is_complex |= tnio_value_count(tnio_value_at(entries, i)) > 3;
    }
    keys = allocate_array(tnio_value_count(entries), 2 * sizeof *keys);
    TRY_MEMORY(keys, err);
    TRY(list_blocks(legs[0], entries, keys, &count, err));
    if (count > 0 && tnio_symmetry_width(symmetry) > 0) {
        TRY(tenpy_transfer(legs[0], starts[keys[0]], starts[keys[1]], flux, err));
    }
    TRY(tnio_tensor_new_sparse(symmetry, is_complex ? "c128" : "f64", TNIO_ROW_MAJOR, 2, legs, flux,
                               count, keys, out, err));
    return fill_operator(legs[0], entries, *out, err);
}

static tnio_status put_operators(tenpy_saver *self, hid_t group, tnio_leg *const *legs,
                                 const tnio_value *operators, tnio_error **err) {
    SCOPED_ID(names);
    TRY(tenpy_put_list(self, PLACE(group, "opnames"), "set", tnio_value_count(operators), &names,
                       err));
    for (int64_t i = 0; i < tnio_value_count(operators); i++) {
        SCOPED(tensor, tensor);
        const char *name = tnio_value_key(operators, i);
        TRY_AT(build_operator(legs, name, tnio_value_at(operators, i), &tensor, err), err,
               "the operator \"%.40s\" in its attributes", name);
        TRY(tenpy_put_array(self, PLACE(group, name), tensor, (const char *[]){"p", "p*"}, err));
        TRY(tenpy_put_text(self, PLACE(names, h5_item(i).text), name, err));
    }
    return TNIO_OK;
}

/* ---- The Site -------------------------------------------------------------------------------- */

static tnio_status put_fields(tenpy_saver *self, hid_t group, const tnio_value *site,
                              tnio_error **err) {
    SCOPED(value, fields);
    SCOPED(value, types);
    tnio_value_new(&fields, err);
    TRY(tnio_value_new(&types, err));
    for (const char *const *name = NAMES("state_labels", "perm", "JW_exponent", "hc_ops",
                                         "used_sort_charge", TENPY_SITE_PARAMETERS);
         *name; name++) {
        const tnio_value *field = tnio_value_get(site, *name);
        if (field && !tnio_value_get(tnio_value_get(site, "members"), *name)) {
            TRY(put_copy(fields, *name, field, err));
        }
    }
    for (const char *const *name = NAMES("perm", "JW_exponent"); *name; name++) {
        TRY(put_text(tnio_value_put(tnio_value_put(types, *name, err), TYPE_INFO, err), "type",
                     "array", err));
    }
    return tenpy_put_members(self, group, fields, types, err);
}

static tnio_status put_fermions(tenpy_saver *self, hid_t group, const tnio_value *site,
                                tnio_error **err) {
    SCOPED_ID(names);
    const tnio_value *odd = tnio_value_get(site, "need_JW_string");
    TRY(tenpy_put_list(self, PLACE(group, "need_JW_string"), "set", tnio_value_count(odd), &names,
                       err));
    for (int64_t i = 0; i < tnio_value_count(odd); i++) {
        TRY(tenpy_put_value(self, PLACE(names, h5_item(i).text), tnio_value_at(odd, i), err));
    }
    /* Without charges it is empty, and must still be an array. */
    const tnio_value *parities = tnio_value_get(site, "charge_to_JW_parity");
    tenpy_place at = PLACE(group, "charge_to_JW_parity");
    return tnio_value_type(parities) == TNIO_LIST && tnio_value_count(parities) == 0
               ? tenpy_put_numbers(self, at, "i8", 1, &(int64_t){0}, NULL, err)
           : parities ? tenpy_put_value(self, at, parities, err)
                      : TNIO_OK;
}

tnio_status tenpy_put_site(tenpy_saver *self, tenpy_place at, const tnio_tensor *tensor,
                           const tnio_leg *leg, tnio_error **err) {
    SCOPED_LEGS(legs);
    SCOPED_ID(group);
    const tnio_value *site = tnio_value_get(tnio_tensor_attributes(tensor), "tenpy");
    const char *module = required_text(site, "module", err);
    const char *class = required_text(site, "class", err);
    TRY(tnio_error_status(*err));
    TRY(make_operator_legs(leg, &legs, err));
    TRY(tenpy_put_instance(self, at, module, class, &group, err));
    TRY(tenpy_set_text(self, group, "format", "simple_dict", err));
    TRY(tenpy_put_leg(self, PLACE(group, "leg"), legs.items[0], err));
    TRY(put_fields(self, group, site, err));
    TRY(put_fermions(self, group, site, err));
    TRY(put_operators(self, group, legs.items, tnio_value_get(site, "operators"), err));
    return tenpy_put_members(self, group, tnio_value_get(site, "members"),
                             tnio_value_get(site, "types"), err);
}
