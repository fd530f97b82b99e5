/* Sites: the one that a tensor's attributes describe, else a standard or a plain one. */
#include <math.h>

#include "plugins/formats/hdf5/tenpy/saving.h"

static bool is_index(const tnio_value *value, int64_t dim) {
    return tnio_value_type(value) == TNIO_INT && tnio_value_int(value) >= 0 &&
           tnio_value_int(value) < dim;
}

static bool is_list_of(const tnio_value *list, int32_t type, int64_t count) {
    bool fits = tnio_value_type(list) == TNIO_LIST && tnio_value_count(list) == count;
    for (int64_t i = 0; fits && i < count; i++) {
        fits = tnio_value_type(tnio_value_at(list, i)) == type;
    }
    return fits;
}

static bool holds_indices(const tnio_value *container, int64_t dim) {
    bool fits = true;
    for (int64_t i = 0; fits && i < tnio_value_count(container); i++) {
        fits = is_index(tnio_value_at(container, i), dim);
    }
    return fits;
}

/* ---- Operators ------------------------------------------------------------------------------- */

/* The out and the in leg of the operators on a physical leg. */
static tnio_status make_operator_legs(const tnio_leg *leg, leg_list *out, tnio_error **err) {
    tnio_symmetry *symmetry = tnio_leg_symmetry(leg);
    int64_t limit = tnio_context_limit(tnio_symmetry_context(symmetry), "max_expanded_bytes");
    int64_t size = 0;
    for (int64_t k = 0; k < tnio_leg_num_sectors(leg); k++) {
        int64_t block = 0;
        if (!checked_mul(tnio_leg_dims(leg)[k], tnio_leg_dims(leg)[k], &block) ||
            !checked_add(size, block, &size) || size > limit / (int64_t)sizeof(double)) {
            return FAIL(err, TNIO_ERR_LIMIT,
                        "the identity on its physical leg, which a Site holds, is larger than the "
                        "limit max_expanded_bytes");
        }
    }
    TRY_MEMORY(leg_list_allocate(out, 2), err);
    for (int side = 0; side < 2; side++) {
        TRY(tnio_leg_new(symmetry, side ? TNIO_IN : TNIO_OUT, tnio_leg_num_sectors(leg),
                         tnio_leg_labels(leg), tnio_leg_dims(leg), &out->items[side], err));
    }
    return TNIO_OK;
}

static int64_t int_at(const tnio_value *list, int64_t index) {
    return tnio_value_int(tnio_value_at(list, index));
}

static int compare_keys(const void *a, const void *b) {
    return tenpy_compare_charges(a, b, 2);
}

/* The blocks that the entries lie in, each once. */
static tnio_status list_blocks(const tnio_leg *leg, const tnio_value *entries, int64_t *keys,
                               int64_t *count, tnio_error **err) {
    for (int64_t i = 0; i < 2 * tnio_value_count(entries); i++) {
        const tnio_value *state = tnio_value_at(tnio_value_at(entries, i / 2), i % 2);
        if (!is_index(state, tnio_leg_dim(leg))) {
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
        int64_t row = int_at(entry, 0);
        int64_t column = int_at(entry, 1);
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
        TRY(tenpy_put_text(self, PLACE(names, tenpy_item(i).text), name, err));
    }
    return TNIO_OK;
}

/* ---- What the attributes do not say ---------------------------------------------------------- */

/* An odd value of Z_N with odd N is no parity. */
static tnio_status derive_parities(tenpy_saver *self, const tnio_symmetry *symmetry,
                                   tnio_value *site, tnio_error **err) {
    int64_t parities[TNIO_MAX_LABEL_WIDTH];
    int64_t count = tnio_symmetry_num_kinds(symmetry);
    bool has_fermions = false;
    for (int64_t i = 0; i < count; i++) {
        bool counts = tnio_symmetry_counts_fermions(tnio_symmetry_kind(symmetry, i));
        parities[i] =
            counts && (tenpy_modulus(symmetry, i) == 1 || tenpy_modulus(symmetry, i) % 2 == 0);
        self->lost |= counts && !parities[i] ? TENPY_LOST_FERMION_COUNTS : 0;
        has_fermions |= parities[i] != 0;
    }
    /* Zeros would claim that there are no fermions, which most sources cannot tell. */
    return has_fermions ? put_ints(site, "charge_to_JW_parity", count, parities, err) : TNIO_OK;
}

static tnio_status derive_exponents(const tnio_leg *leg, tnio_value *site, tnio_error **err) {
    tnio_value *exponents = put_list(site, "JW_exponent", err);
    const tnio_value *parities = tnio_value_get(site, "charge_to_JW_parity");
    for (int64_t state = 0; state < tnio_leg_dim(leg); state++) {
        bool is_odd = false;
        for (int64_t i = 0; i < tnio_value_count(parities); i++) {
            is_odd ^= tenpy_charges_of(leg, state)[i] % 2 != 0 && int_at(parities, i) % 2 != 0;
        }
        TRY(tnio_value_set_float(tnio_value_push(exponents, err), is_odd, err));
    }
    return tnio_error_status(*err);
}

/* The diagonal operator exp(i pi exponents), or the identity without them. */
static tnio_status derive_phases(int64_t dim, const tnio_value *exponents, tnio_value *entries,
                                 bool *is_real, tnio_error **err) {
    for (int64_t state = 0; state < dim; state++) {
        double exponent = tnio_value_float(tnio_value_at(exponents, state));
        double phase[] = {cos(M_PI * exponent), sin(M_PI * exponent)};
        *is_real &= exponent == rint(exponent);
        TRY(tenpy_push_entry(entries, state, state, phase, exponent != rint(exponent), err));
    }
    return TNIO_OK;
}

static tnio_status derive_operators(int64_t dim, tnio_value *site, tnio_error **err) {
    SCOPED(value, operators);
    bool is_real = true;
    TRY(tnio_value_new(&operators, err));
    TRY(derive_phases(dim, NULL, put_list(operators, "Id", err), &is_real, err));
    TRY(derive_phases(dim, tnio_value_get(site, "JW_exponent"), put_list(operators, "JW", err),
                      &is_real, err));
    put_copy(site, "operators", operators, err);
    tnio_value_set_text(tnio_value_push(put_list(site, "need_JW_string", err), err), "JW", err);
    tnio_value *conjugates = tnio_value_put(site, "hc_ops", err);
    tnio_value_set_map(conjugates, err);
    put_text(conjugates, "Id", "Id", err);
    return put_text(conjugates, "JW", is_real ? "JW" : NULL, err);
}

/* Whether the attributes can be those of a Site on this leg. */
static bool describes(const tnio_value *site, int64_t dim, int64_t width) {
    const tnio_value *labels = tnio_value_get(site, "state_labels");
    const tnio_value *order = tnio_value_get(site, "perm");
    const tnio_value *exponents = tnio_value_get(site, "JW_exponent");
    const tnio_value *parities = tnio_value_get(site, "charge_to_JW_parity");
    return tnio_value_type(site) == TNIO_MAP &&
           (!labels || (tnio_value_type(labels) == TNIO_MAP && holds_indices(labels, dim))) &&
           (!order || is_list_of(order, TNIO_INT, dim)) &&
           (!exponents || is_list_of(exponents, TNIO_FLOAT, dim)) &&
           (tnio_value_type(parities) == TNIO_NULL || is_list_of(parities, TNIO_INT, width));
}

static bool has_known_class(const tnio_value *site) {
    return tenpy_site_named(text_member(site, "class")) != NO_SITE &&
           same_text(text_member(site, "module"), TENPY_SITE_MODULE);
}

/* Gives `site` every member that TeNPy expects. */
static tnio_status complete(tenpy_saver *self, const tnio_leg *leg, tnio_value *site,
                            tnio_error **err) {
    if (!describes(site, tnio_leg_dim(leg), tnio_symmetry_width(tnio_leg_symmetry(leg)))) {
        self->lost |= tnio_value_type(site) == TNIO_NULL ? 0 : TENPY_LOST_SITE_CLASS;
        TRY(tnio_value_set_map(site, err));
        TRY(derive_parities(self, tnio_leg_symmetry(leg), site, err));
    }
    const tnio_value *operators = tnio_value_get(site, "operators");
    bool has_operators = tnio_value_get(operators, "Id") && tnio_value_get(operators, "JW") &&
                         tnio_value_get(site, "JW_exponent");
    if (!has_operators || !has_known_class(site)) {
        self->lost |= tnio_value_get(site, "class") ? TENPY_LOST_SITE_CLASS : 0;
        TRY(put_text(site, "class", "Site", err));
    }
    if (!tnio_value_get(site, "JW_exponent")) {
        TRY(derive_exponents(leg, site, err));
    }
    if (!has_operators) {
        TRY(derive_operators(tnio_leg_dim(leg), site, err));
    }
    if (!tnio_value_get(site, "perm")) {
        tnio_value *order = put_list(site, "perm", err);
        for (int64_t state = 0; state < tnio_leg_dim(leg); state++) {
            TRY(tnio_value_set_int(tnio_value_push(order, err), state, err));
        }
    }
    for (const char *const *key = (const char *[]){"state_labels", "hc_ops", NULL}; *key; key++) {
        if (!tnio_value_get(site, *key)) {
            TRY(tnio_value_set_map(tnio_value_put(site, *key, err), err));
        }
    }
    return put_bool(site, "used_sort_charge", int_member(site, "used_sort_charge") != 0, err);
}

/* ---- The Site -------------------------------------------------------------------------------- */

static tnio_status put_members(tenpy_saver *self, hid_t group, const tnio_value *site,
                               tnio_error **err) {
    static const char *const members[] = {
        "state_labels",        "perm", "JW_exponent", "hc_ops", "used_sort_charge",
        TENPY_SITE_PARAMETERS, NULL};
    for (const char *const *names = members; *names; names++) {
        const tnio_value *member = tnio_value_get(site, *names);
        if (member) {
            TRY(tenpy_put_value(self, PLACE(group, *names), member, err));
        }
    }
    return TNIO_OK;
}

static tnio_status put_fermions(tenpy_saver *self, hid_t group, const tnio_value *site,
                                tnio_error **err) {
    SCOPED_ID(names);
    const tnio_value *odd = tnio_value_get(site, "need_JW_string");
    TRY(tenpy_put_list(self, PLACE(group, "need_JW_string"), "set", tnio_value_count(odd), &names,
                       err));
    for (int64_t i = 0; i < tnio_value_count(odd); i++) {
        TRY(tenpy_put_value(self, PLACE(names, tenpy_item(i).text), tnio_value_at(odd, i), err));
    }
    /* Without charges it is empty, and must still be an array. */
    const tnio_value *parities = tnio_value_get(site, "charge_to_JW_parity");
    tenpy_place at = PLACE(group, "charge_to_JW_parity");
    return is_list_of(parities, TNIO_INT, 0)
               ? tenpy_put_numbers(self, at, "i8", 1, &(int64_t){0}, NULL, err)
           : parities ? tenpy_put_value(self, at, parities, err)
                      : TNIO_OK;
}

/* Describes the Site of a leg that has none of its own. `site` stays null if nothing is known. */
static tnio_status describe_site(tenpy_saver *self, const tnio_tensor *tensor, const tnio_leg *leg,
                                 tnio_value *site, tnio_error **err) {
    SCOPED_SITE_CHOICE(choice);
    const tnio_job *job = self->h5.job;
    bool is_auto = same_text(tnio_job_option(job, "site"), "auto");
    TRY(tenpy_choose_site(job, tensor, leg, &choice, err));
    bool is_qubit = same_text(tnio_basis_kind(choice.basis), "qubit");
    for (int64_t i = 0; !is_qubit && i < tnio_symmetry_num_kinds(tnio_leg_symmetry(leg)); i++) {
        self->has_unknown_charge |=
            tnio_leg_charge_counts(leg, choice.basis, i) == TNIO_COUNTS_OTHER;
    }
    if (choice.class == PLAIN_SITE) {
        self->has_plain_sites |= is_auto && !choice.basis;
        self->lost |= choice.basis && !same_text(tnio_basis_kind(choice.basis), "Site")
                          ? TENPY_LOST_BASIS
                          : 0;
        if (choice.basis) {
            TRY(derive_parities(self, tnio_leg_symmetry(leg), site, err));
        }
        for (int64_t i = 0; i < tnio_basis_dim(choice.basis); i++) {
            TRY(put_int(tnio_value_put(site, "state_labels", err),
                        tnio_basis_state(choice.basis, i), i, err));
        }
        return TNIO_OK;
    }
    if (choice.certainty == TNIO_BASIS_TIED && !tnio_job_option(job, "basis") &&
        self->guessed_site.size == 0) {
        buffer_append_text(&self->guessed_site, tenpy_site_name(choice.class));
    }
    self->has_ambiguous_spins |= is_auto && choice.class == SPIN_HALF_SITE &&
                                 tnio_leg_num_sectors(leg) == 1 && !tenpy_former_class(tensor);
    self->lost |=
        tnio_leg_basis(leg) && choice.certainty != TNIO_BASIS_KNOWN ? TENPY_LOST_BASIS : 0;
    return tenpy_standard_site(&choice, leg, site, err);
}

tnio_status tenpy_put_site(tenpy_saver *self, tenpy_place at, const tnio_tensor *tensor,
                           const tnio_leg *leg, tnio_error **err) {
    SCOPED_LEGS(legs);
    SCOPED(value, site);
    SCOPED_ARRAY(char, text);
    SCOPED_BUFFER(content);
    SCOPED_ID(group);
    const tnio_value *given = NULL;
    bool linked = false;
    TRY(tnio_value_new(&site, err));
    TRY(tenpy_own_site(self->h5.job, tensor, leg, &given, err));
    if (given) {
        TRY(tnio_value_set_copy(site, given, err));
    }
    TRY(tnio_value_print(site, TNIO_JSON, &text, err));
    const char *former = tenpy_former_class(tensor);
    buffer_printf(&content, "Site %s %s ", text, former ? former : "");
    tenpy_spell_leg(leg, &content);
    const tnio_basis *own = tnio_leg_basis(leg);
    for (int64_t i = 0; i < tnio_basis_dim(own); i++) {
        buffer_printf(&content, "\n%s\n%s", tnio_basis_kind(own), tnio_basis_state(own, i));
    }
    TRY(tenpy_share(self, at, &content, &linked, err));
    if (linked) {
        return TNIO_OK;
    }
    TRY(make_operator_legs(leg, &legs, err));
    if (!given) {
        TRY(describe_site(self, tensor, leg, site, err));
    }
    TRY(complete(self, leg, site, err));
    TRY(tenpy_put_instance(self, at, TENPY_SITE_MODULE, text_member(site, "class"), &group, err));
    TRY(tenpy_set_text(self, group, "format", "simple_dict", err));
    TRY(tenpy_put_leg(self, PLACE(group, "leg"), legs.items[0], err));
    TRY(put_members(self, group, site, err));
    TRY(put_fermions(self, group, site, err));
    return put_operators(self, group, legs.items, tnio_value_get(site, "operators"), err);
}
