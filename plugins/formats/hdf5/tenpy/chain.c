/* MPS and MPO. */
#include "plugins/formats/hdf5/tenpy/tenpy.h"

typedef struct chain_parts {
    tenpy_reader *reader;
    const h5_file *file;
    hid_t group;
    const tenpy_charges *charges;
    tnio_chain *chain;
    int64_t length;
} chain_parts;

static tnio_status read_boundary(const chain_parts *self, int32_t *out, tnio_error **err) {
    SCOPED(value, value);
    TRY(tnio_value_new(&value, err));
    TRY(h5_member_value(self->file, self->group, "boundary_condition", 1, value, err));
    const char *name = tnio_value_text(value) ? tnio_value_text(value) : "";
    *out = strcmp(name, "infinite") == 0 ? TNIO_INFINITE : TNIO_FINITE;
    if (*out == TNIO_FINITE && strcmp(name, "finite") != 0) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "its boundary condition is \"%.40s\", and tnio holds only finite and infinite "
                    "chains",
                    name);
    }
    if (*out == TNIO_INFINITE && self->charges->is_dipolar) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "it is infinite with a DipolarChargeInfo, so its charges change from one unit "
                    "cell to the next");
    }
    return TNIO_OK;
}

static tnio_status find_roles(const tnio_tensor *tensor, int32_t kind, int32_t *roles,
                              tnio_error **err) {
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        roles[axis] = TNIO_EXTRA;
    }
    for (int32_t role = 0; role < TNIO_EXTRA; role++) {
        const char *label = tenpy_label(kind, role);
        int64_t found = 0;
        for (int64_t axis = 0; label && axis < tnio_tensor_rank(tensor); axis++) {
            if (same_text(tnio_value_text(tnio_leg_name(tnio_tensor_leg(tensor, axis))), label)) {
                roles[axis] = role;
                found++;
            }
        }
        if (label && found != 1) {
            return FAIL(err, TNIO_ERR_CORRUPT, "it has %" PRId64 " legs labelled \"%s\", not one",
                        found, label);
        }
    }
    return TNIO_OK;
}

static tnio_status read_site(const chain_parts *self, hid_t tensors, hid_t sites, int64_t index,
                             tnio_error **err) {
    SCOPED_ID(array);
    SCOPED_ID(site);
    SCOPED(tensor, tensor);
    int32_t roles[H5S_MAX_RANK];
    TRY_AT(h5_open(self->file, tensors, h5_item(index).text, &array, err), err, "\"tensors\"");
    TRY_AT(h5_open(self->file, sites, h5_item(index).text, &site, err), err, "\"sites\"");
    TRY(tenpy_read_array(self->reader, array, self->charges, &tensor, err));
    TRY(find_roles(tensor, tnio_chain_kind(self->chain), roles, err));
    TRY(tenpy_describe_site(self->reader, site, self->charges, tnio_tensor_attributes(tensor),
                            err));
    return tnio_chain_add_site(self->chain, tensor, roles, err);
}

static tnio_status read_sites(chain_parts *self, tnio_error **err) {
    SCOPED_LIST(tensors);
    SCOPED_LIST(sites);
    TRY(tenpy_open_list(self->reader, self->group, "tensors", -1, &tensors, err));
    if (tensors.length <= 0) {
        return FAIL(err, TNIO_ERR_CORRUPT, "it has no tensors");
    }
    TRY(tenpy_open_list(self->reader, self->group, "sites", tensors.length, &sites, err));
    self->length = tensors.length;
    for (int64_t i = 0; i < self->length; i++) {
        TRY_AT(read_site(self, tensors.group, sites.group, i, err), err, "site %" PRId64, i);
    }
    return TNIO_OK;
}

/* Gives the Sites' charge_to_JW_parity if they all have the same, else null. */
static tnio_status read_parities(const chain_parts *self, tnio_value *out, tnio_error **err) {
    SCOPED_LIST(sites);
    SCOPED(value, own);
    TRY(tnio_value_new(&own, err));
    TRY(tenpy_open_list(self->reader, self->group, "sites", -1, &sites, err));
    for (int64_t i = 0; i < sites.length; i++) {
        SCOPED_ID(site);
        SCOPED(error, absence);
        TRY_AT(h5_open(self->file, sites.group, h5_item(i).text, &site, err), err, "\"sites\"");
        if (h5_member_value(self->file, site, "charge_to_JW_parity", TNIO_MAX_LABEL_WIDTH,
                            i ? own : out, &absence) != TNIO_OK ||
            (i > 0 && !tnio_value_equal(own, out))) {
            return tnio_value_set_null(out, err);
        }
    }
    return TNIO_OK;
}

static tnio_status mark_fermions(const chain_parts *self, tnio_error **err) {
    SCOPED(value, parities);
    TRY(tnio_value_new(&parities, err));
    if (self->charges->count) {
        TRY(read_parities(self, parities, err));
    }
    for (int64_t i = 0;
         tnio_value_count(parities) == self->charges->count && i < self->charges->count; i++) {
        TRY(tnio_symmetry_set_counts_fermions(tnio_symmetry_kind(self->charges->symmetry, i),
                                              tnio_value_int(tnio_value_at(parities, i)) % 2 != 0,
                                              err));
    }
    return TNIO_OK;
}

static bool is_real(const tnio_value *value) {
    return tnio_value_type(value) == TNIO_FLOAT || tnio_value_type(value) == TNIO_INT;
}

static tnio_status read_norm(const chain_parts *self, tnio_error **err) {
    SCOPED(value, norm);
    TRY(tnio_value_new(&norm, err));
    TRY(h5_attribute_value(self->file, self->group, "norm", 1, norm, err));
    const tnio_value *real =
        tnio_value_type(norm) == TNIO_MAP ? tnio_value_get(norm, "real") : norm;
    if (!is_real(real)) {
        return FAIL(err, TNIO_ERR_CORRUPT, "the attribute \"norm\" is missing or not a number");
    }
    return tnio_chain_set_prefactor(self->chain, tnio_value_float(real), float_member(norm, "imag"),
                                    err);
}

/* An item of the list of forms is None or a pair. */
static tnio_status read_listed_form(const chain_parts *self, hid_t list, int64_t index,
                                    tnio_value *out, tnio_error **err) {
    SCOPED_ID(item);
    TRY(tenpy_open_item(self->file, list, index, &item, err));
    if (item >= 0 && !h5_is_group(item)) {
        return h5_dataset_value(self->file, item, 2, out, err);
    }
    for (int64_t side = 0; item >= 0 && side < 2; side++) {
        TRY(tenpy_item_value(self->file, item, side, tnio_value_push(out, err), err));
    }
    return TNIO_OK;
}

static tnio_status read_forms(const chain_parts *self, tnio_value *out, tnio_error **err) {
    SCOPED_ID(node);
    SCOPED_LIST(list);
    TRY(h5_open(self->file, self->group, "canonical_form", &node, err));
    if (!h5_is_group(node)) {
        TRY_AT(h5_dataset_value(self->file, node, 2 * self->length, out, err), err,
               "\"canonical_form\"");
        return TNIO_OK;
    }
    TRY(tenpy_open_list(self->reader, self->group, "canonical_form", self->length, &list, err));
    for (int64_t i = 0; i < self->length; i++) {
        TRY_AT(read_listed_form(self, list.group, i, tnio_value_push(out, err), err), err,
               "\"canonical_form\" of site %" PRId64, i);
    }
    return TNIO_OK;
}

static tnio_status set_exponents(const chain_parts *self, const tnio_value *forms,
                                 tnio_error **err) {
    for (int64_t i = 0; i < self->length; i++) {
        const tnio_value *form = tnio_value_at(forms, i);
        const tnio_value *left = tnio_value_at(form, 0);
        const tnio_value *right = tnio_value_at(form, 1);
        if (tnio_value_type(form) != TNIO_LIST || !is_real(left) || !is_real(right)) {
            return FAIL(err, TNIO_ERR_CORRUPT,
                        "\"canonical_form\" has no pair of numbers for site %" PRId64, i);
        }
        TRY_AT(tnio_chain_set_exponents(self->chain, i, tnio_value_float(left),
                                        tnio_value_float(right), err),
               err, "site %" PRId64, i);
    }
    return TNIO_OK;
}

static tnio_status read_vector(const chain_parts *self, hid_t list, int64_t bond, hid_t dataset,
                               tnio_tensor **out, tnio_error **err) {
    SCOPED(symmetry, trivial);
    SCOPED(leg, leg);
    h5_array array;
    TRY(h5_inspect(self->file, dataset, &array, err));
    if (array.rank != 1 || !*array.code) {
        return FAIL(err, TNIO_ERR_CORRUPT, "they are not a vector of numbers");
    }
    const char *scalar = *array.code == 'f' || *array.code == 'c' ? array.code : "f64";
    TRY(tnio_symmetry_new(h5_file_context(self->file), NULL, 0, NULL, &trivial, err));
    TRY(tnio_leg_new(trivial, TNIO_NO_DIRECTION, 1, NULL, &array.count, &leg, err));
    TRY(tnio_tensor_new(trivial, scalar, TNIO_ROW_MAJOR, 1, &leg, NULL, out, err));
    return tenpy_attach_blocks(self->reader, *out, list, &bond, false, err);
}

static tnio_status read_bond(const chain_parts *self, hid_t list, int64_t bond, tnio_tensor **out,
                             tnio_error **err) {
    SCOPED_ID(item);
    TRY(tenpy_open_item(self->file, list, bond, &item, err));
    if (item >= 0) {
        return h5_is_group(item) ? tenpy_read_array(self->reader, item, self->charges, out, err)
                                 : read_vector(self, list, bond, item, out, err);
    }
    return tnio_chain_missing_exponent(self->chain, bond) == 0
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT, "they are None, and the canonical form needs them");
}

static tnio_status read_weights(const chain_parts *self, tnio_error **err) {
    SCOPED_LIST(list);
    bool is_finite = tnio_chain_boundary(self->chain) == TNIO_FINITE;
    TRY(tenpy_open_list(self->reader, self->group, "singular_values", -1, &list, err));
    /* Before TeNPy 1.1, an infinite chain repeats its first bond at the end. */
    if (list.length != self->length + 1 && (is_finite || list.length != self->length)) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "\"singular_values\" has %" PRId64 " items for %" PRId64 " sites", list.length,
                    self->length);
    }
    for (int64_t bond = is_finite; bond < self->length; bond++) {
        SCOPED(tensor, weights);
        TRY_AT(read_bond(self, list.group, bond, &weights, err), err,
               "the singular values of bond %" PRId64, bond);
        TRY(tnio_chain_set_weights(self->chain, bond, weights, err));
    }
    return TNIO_OK;
}

static bool has_form(const chain_parts *self, int64_t index, double left, double right) {
    double own[2];
    tnio_chain_exponents(self->chain, index, &own[0], &own[1]);
    return own[0] == left && own[1] == right;
}

/* Form A is a left isometry and B a right one, except while a mixer has left matrices on bonds. */
static tnio_status claim_form(const chain_parts *self, tnio_error **err) {
    int64_t a = 0;
    int64_t b = self->length;
    for (int64_t bond = 0; bond < self->length; bond++) {
        if (tnio_tensor_rank(tnio_chain_weights(self->chain, bond)) == 2) {
            return TNIO_OK;
        }
    }
    while (a < self->length && has_form(self, a, 1, 0)) {
        a++;
    }
    while (b > a && has_form(self, b - 1, 0, 1)) {
        b--;
    }
    if (a == self->length || b == 0) {
        return tnio_chain_set_form(self->chain, b ? TNIO_FORM_LEFT : TNIO_FORM_RIGHT, 0, 0, err);
    }
    if (tnio_chain_boundary(self->chain) == TNIO_INFINITE || b - a == self->length) {
        return TNIO_OK;
    }
    bool has_center = b == a + 1 && has_form(self, a, 1, 1);
    return tnio_chain_set_form(self->chain, has_center ? TNIO_FORM_MIXED : TNIO_FORM_PARTIAL, a, b,
                               err);
}

static tnio_status read_state(const chain_parts *self, tnio_error **err) {
    SCOPED(value, forms);
    TRY(read_norm(self, err));
    TRY(tnio_value_new(&forms, err));
    TRY(read_forms(self, forms, err));
    if (tnio_value_count(forms) != self->length) {
        return FAIL(err, TNIO_ERR_CORRUPT, "\"canonical_form\" has not one entry per site");
    }
    for (int64_t i = 0; i < self->length; i++) {
        /* The state is then the plain product, and the singular values are stale. */
        if (tnio_value_type(tnio_value_at(forms, i)) == TNIO_NULL) {
            return TNIO_OK;
        }
    }
    TRY(set_exponents(self, forms, err));
    TRY(read_weights(self, err));
    return claim_form(self, err);
}

static tnio_status read_channel(const chain_parts *self, hid_t list, int64_t bond, int64_t *out,
                                tnio_error **err) {
    int64_t site = min_i64(bond, self->length - 1);
    int64_t dim =
        tnio_leg_dim(tnio_chain_leg(self->chain, site, site == bond ? TNIO_LEFT : TNIO_RIGHT));
    SCOPED(value, value);
    TRY(tnio_value_new(&value, err));
    TRY(tenpy_item_value(self->file, list, bond, value, err));
    int64_t index = tnio_value_int(value);
    if (tnio_value_type(value) == TNIO_NULL) {
        *out = -1;
    } else if (tnio_value_type(value) == TNIO_INT && index >= -dim && index < dim) {
        *out = index < 0 ? index + dim : index;
    } else {
        return FAIL(err, TNIO_ERR_CORRUPT, "it is not an index into the dimension %" PRId64, dim);
    }
    return TNIO_OK;
}

static tnio_status read_operator(const chain_parts *self, tnio_error **err) {
    SCOPED_LIST(left);
    SCOPED_LIST(right);
    int64_t bonds = self->length + 1;
    TRY(tenpy_open_list(self->reader, self->group, "index_identity_left", bonds, &left, err));
    TRY(tenpy_open_list(self->reader, self->group, "index_identity_right", bonds, &right, err));
    for (int64_t bond = 0; bond < bonds; bond++) {
        int64_t id_left = -1;
        int64_t id_right = -1;
        TRY_AT(read_channel(self, left.group, bond, &id_left, err), err, "IdL of bond %" PRId64,
               bond);
        TRY_AT(read_channel(self, right.group, bond, &id_right, err), err, "IdR of bond %" PRId64,
               bond);
        TRY(tnio_chain_set_channels(self->chain, bond, id_left, id_right, err));
    }
    int64_t plus_hc = 0;
    if (H5Aexists(self->group, "explicit_plus_hc") != 0) {
        TRY(tenpy_integer_attribute(self->file, self->group, "explicit_plus_hc", &plus_hc, err));
    }
    return tnio_chain_set_plus_hc(self->chain, plus_hc != 0, err);
}

tnio_status tenpy_read_chain(tenpy_reader *self, hid_t group, int32_t kind, tnio_chain **out,
                             tnio_error **err) {
    SCOPED_CHARGES(charges);
    SCOPED(chain, chain);
    chain_parts parts = {.reader = self, .file = self->file, .group = group, .charges = &charges};
    int32_t boundary = TNIO_FINITE;
    TRY(tenpy_read_charges(self, group, &charges, err));
    TRY(read_boundary(&parts, &boundary, err));
    TRY(mark_fermions(&parts, err));
    TRY(tnio_chain_new(charges.symmetry, kind, boundary, &chain, err));
    parts.chain = chain;
    TRY(read_sites(&parts, err));
    if (kind == TNIO_MPS) {
        TRY(read_state(&parts, err));
    } else {
        TRY(read_operator(&parts, err));
    }
    TRY(tenpy_describe_chain(self, group, tnio_chain_attributes(chain), err));
    *out = TAKE(chain);
    return TNIO_OK;
}
