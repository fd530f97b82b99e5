/* MPS and MPO. */
#include "plugins/formats/hdf5/tenpy/saving.h"

static bool is_purification(const tnio_chain *chain) {
    return tnio_chain_axis(chain, 0, TNIO_EXTRA) >= 0;
}

/* ---- What TeNPy can mean --------------------------------------------------------------------- */

/* TeNPy finds an MPO's legs by their labels, and a state's by their places. */
static bool has_tenpys_axes(const tnio_chain *chain) {
    static const int32_t state[] = {TNIO_LEFT, TNIO_PHYSICAL, TNIO_RIGHT};
    static const int32_t purified[] = {TNIO_LEFT, TNIO_PHYSICAL, TNIO_EXTRA, TNIO_RIGHT};
    bool is_state = tnio_chain_kind(chain) == TNIO_MPS;
    int64_t rank = is_state && !is_purification(chain) ? 3 : 4;
    bool fits = true;
    for (int64_t i = 0; fits && i < tnio_chain_num_sites(chain); i++) {
        fits = tnio_tensor_rank(tnio_chain_site(chain, i)) == rank &&
               (is_state ? memcmp(tnio_chain_roles(chain, i), rank == 3 ? state : purified,
                                  (size_t)rank * sizeof *state) == 0
                         : tnio_chain_axis(chain, i, TNIO_EXTRA) < 0);
    }
    return fits;
}

static bool has_factors(const tnio_chain *chain) {
    double real = 0;
    double imaginary = 0;
    int64_t exponent = 0;
    tnio_chain_scaled_prefactor(chain, &real, &imaginary, &exponent);
    bool found = real != 1 || imaginary != 0 || exponent != 0;
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        found |= tnio_chain_weights(chain, i) != NULL;
    }
    return found;
}

static tnio_status check_savable_site(const tnio_chain *chain, int64_t index, tnio_error **err) {
    const tnio_leg *out = tnio_chain_leg(chain, index, TNIO_PHYSICAL);
    const tnio_leg *in = tnio_chain_leg(chain, index, TNIO_PHYSICAL_IN);
    size_t size = (size_t)tnio_leg_num_sectors(out) * sizeof(int64_t);
    size_t width = (size_t)tnio_symmetry_width(tnio_chain_symmetry(chain));
    if (size == 0) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "its physical leg has no states");
    }
    if (in && (tnio_leg_num_sectors(in) != tnio_leg_num_sectors(out) ||
               memcmp(tnio_leg_dims(in), tnio_leg_dims(out), size) != 0 ||
               (width && memcmp(tnio_leg_labels(in), tnio_leg_labels(out), width * size) != 0))) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "its input and output legs have different sectors, and a Site has one basis");
    }
    return TNIO_OK;
}

static tnio_status check_edges(const tnio_chain *chain, tnio_error **err) {
    int64_t length = tnio_chain_num_sites(chain);
    int64_t first = -1;
    int64_t last = -1;
    tnio_chain_channels(chain, 0, &first, NULL);
    tnio_chain_channels(chain, length, NULL, &last);
    if ((first < 0 && tnio_leg_dim(tnio_chain_leg(chain, 0, TNIO_LEFT)) != 1) ||
        (last < 0 && tnio_leg_dim(tnio_chain_leg(chain, length - 1, TNIO_RIGHT)) != 1)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "tenpy cannot hold a finite %s",
                    tnio_chain_kind(chain) == TNIO_MPS
                        ? "state with an edge wider than 1"
                        : "operator with a wide edge on which no channel is marked");
    }
    return TNIO_OK;
}

tnio_status tenpy_prepare_chain(tnio_job *job, tnio_chain *chain, const tnio_capabilities *format,
                                tnio_chain **out, tnio_error **err) {
    bool is_finite = tnio_chain_boundary(chain) == TNIO_FINITE;
    uint32_t needs = has_tenpys_axes(chain) ? 0 : TNIO_NEEDS_SITE_AXES;
    if (tnio_chain_num_sites(chain) == 0) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "tenpy cannot hold a chain without sites");
    }
    if (tnio_chain_kind(chain) == TNIO_MPO && has_factors(chain)) {
        if (!is_finite) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED,
                        "tenpy cannot hold an infinite operator with a prefactor or weights");
        }
        /* A channel that has been scaled holds no identities any more. */
        needs |= TNIO_NEEDS_NO_WEIGHTS | TNIO_NEEDS_NO_PREFACTOR | TNIO_NEEDS_CLOSED_MPO;
        TRY(job_note(job, err,
                     "an operator's prefactor and weights go into its sites, and it loses any "
                     "channels"));
    }
    if (needs) {
        tnio_capabilities wanted = {
            .struct_size = sizeof wanted, .holds = format->holds, .needs = format->needs | needs};
        TRY(tnio_chain_fit(chain, &wanted, NULL, out, err));
    } else {
        *out = tnio_chain_retain(chain);
    }
    for (int64_t i = 0; i < tnio_chain_num_sites(*out); i++) {
        TRY_AT(check_savable_site(*out, i, err), err, "site %" PRId64, i);
    }
    return is_finite ? check_edges(*out, err) : TNIO_OK;
}

/* ---- Everything but the numbers -------------------------------------------------------------- */

static int64_t count_or(const tnio_chain *chain, const char *key, int64_t otherwise) {
    int64_t count = int_member(tnio_value_get(tnio_chain_attributes(chain), "tenpy"), key);
    return count > 0 ? count : otherwise;
}

/* Since TeNPy 1.1, an infinite chain does not repeat its first bond. */
static int64_t count_bonds(const tnio_chain *chain) {
    return tnio_chain_num_sites(chain) + (tnio_chain_boundary(chain) == TNIO_FINITE);
}

static tnio_status put_state(tenpy_saver *self, hid_t group, const tnio_chain *chain,
                             tnio_error **err) {
    SCOPED_ID(values);
    SCOPED_ID(segment);
    SCOPED_ARRAY(double, forms);
    int64_t length = tnio_chain_num_sites(chain);
    double norm = 1;
    forms = allocate_array(length, 2 * sizeof *forms);
    TRY_MEMORY(forms, err);
    for (int64_t i = 0; i < length; i++) {
        tnio_chain_exponents(chain, i, &forms[2 * i], &forms[2 * i + 1]);
    }
    tnio_chain_prefactor(chain, &norm, NULL);
    TRY(tenpy_put_numbers(self, PLACE(group, "canonical_form"), "f8", 2, (int64_t[]){length, 2},
                          forms, err));
    TRY(h5_set_attribute(&self->h5, group, "norm", H5T_IEEE_F64LE, H5T_NATIVE_DOUBLE, -1, &norm,
                         err));
    TRY(h5_set_integer(&self->h5, group, "transfermatrix_keep",
                       count_or(chain, "transfermatrix_keep", 1), err));
    TRY(tenpy_put_list(self, PLACE(group, "segment_boundaries"), "tuple", 2, &segment, err));
    TRY(tenpy_put_list(self, PLACE(group, "singular_values"), "list", count_bonds(chain), &values,
                       err));
    for (int64_t side = 0; side < 2; side++) {
        TRY(tenpy_put_text(self, PLACE(segment, tenpy_item(side).text), NULL, err));
        if (tnio_chain_boundary(chain) == TNIO_FINITE) {
            TRY(tenpy_put_numbers(self, PLACE(values, tenpy_item(side * length).text), "f8", 1,
                                  &(int64_t){1}, &(double){1}, err));
        }
    }
    return TNIO_OK;
}

static tnio_status put_channels(tenpy_saver *self, hid_t group, const tnio_chain *chain, int side,
                                tnio_error **err) {
    SCOPED_ID(list);
    int64_t length = tnio_chain_num_sites(chain);
    TRY(tenpy_put_list(self, PLACE(group, side ? "index_identity_right" : "index_identity_left"),
                       "list", length + 1, &list, err));
    for (int64_t bond = 0; bond <= length; bond++) {
        tenpy_item_name item = tenpy_item(bond);
        int64_t channels[2];
        tnio_chain_channels(chain, bond, &channels[0], &channels[1]);
        self->lacks_channels |= bond > 0 && bond < length && channels[0] < 0 && channels[1] < 0;
        /* TeNPy starts from these two, even where the edge has only one index. */
        bool is_required = tnio_chain_boundary(chain) == TNIO_FINITE && bond == side * length;
        if (channels[side] >= 0 || is_required) {
            TRY(tenpy_put_integer(self, PLACE(list, item.text), max_i64(channels[side], 0), err));
        } else {
            TRY(tenpy_put_text(self, PLACE(list, item.text), NULL, err));
        }
    }
    return TNIO_OK;
}

static tnio_status put_operator(tenpy_saver *self, hid_t group, const tnio_chain *chain,
                                tnio_error **err) {
    const tnio_value *range =
        tnio_value_get(tnio_value_get(tnio_chain_attributes(chain), "tenpy"), "max_range");
    TRY(put_channels(self, group, chain, 0, err));
    TRY(put_channels(self, group, chain, 1, err));
    TRY(tenpy_set_bool(self, group, "explicit_plus_hc", tnio_chain_plus_hc(chain), err));
    return tenpy_put_value(self, PLACE(group, "max_range"), range, err);
}

static void drop_other_attributes(tenpy_saver *self, const tnio_value *attributes) {
    if (tnio_attributes_matter(tnio_job_context(self->h5.job), attributes, "tenpy")) {
        self->lost |= TENPY_LOST_ATTRIBUTES;
    }
}

static tnio_status put_sites(tenpy_saver *self, hid_t group, const tnio_chain *chain,
                             tnio_error **err) {
    SCOPED_ID(sites);
    SCOPED_ID(tensors);
    int64_t length = tnio_chain_num_sites(chain);
    int64_t widest = 1;
    TRY(tenpy_put_list(self, PLACE(group, "tensors"), "list", length, &tensors, err));
    TRY(tenpy_put_list(self, PLACE(group, "sites"), "list", length, &sites, err));
    for (int64_t i = 0; i < length; i++) {
        const tnio_tensor *tensor = tnio_chain_site(chain, i);
        drop_other_attributes(self, tnio_tensor_attributes(tensor));
        widest = max_i64(widest, tnio_leg_dim(tnio_chain_leg(chain, i, TNIO_LEFT)));
        TRY_AT(tenpy_put_site(self, PLACE(sites, tenpy_item(i).text), tensor,
                              tnio_chain_leg(chain, i, TNIO_PHYSICAL), err),
               err, "site %" PRId64, i);
    }
    TRY(h5_set_integer(&self->h5, group, "L", length, err));
    return h5_set_integer(&self->h5, group, "max_bond_dimension", widest, err);
}

static tnio_status put_structure(tenpy_saver *self, const char *path, const tnio_chain *chain,
                                 tnio_error **err) {
    H5_SESSION();
    SCOPED_ID(group);
    tenpy_place at = PLACE(h5_file_id(self->h5.file), path);
    bool is_state = tnio_chain_kind(chain) == TNIO_MPS;
    drop_other_attributes(self, tnio_chain_attributes(chain));
    if (!is_state) {
        TRY(tenpy_put_instance(self, at, "tenpy.networks.mpo", "MPO", &group, err));
    } else if (is_purification(chain)) {
        TRY(tenpy_put_instance(self, at, "tenpy.networks.purification_mps", "PurificationMPS",
                               &group, err));
    } else {
        TRY(tenpy_put_instance(self, at, "tenpy.networks.mps", "MPS", &group, err));
    }
    TRY(tenpy_put_charges(self, group, tnio_chain_symmetry(chain), err));
    TRY(tenpy_put_text(self, PLACE(group, "boundary_condition"),
                       tnio_chain_boundary(chain) == TNIO_FINITE ? "finite" : "infinite", err));
    TRY(tenpy_put_integer(self, PLACE(group, "unit_cell_width"),
                          count_or(chain, "unit_cell_width", tnio_chain_num_sites(chain)), err));
    TRY(h5_set_integer(&self->h5, group, "grouped", count_or(chain, "grouped", 1), err));
    TRY(put_sites(self, group, chain, err));
    return is_state ? put_state(self, group, chain, err) : put_operator(self, group, chain, err);
}

/* ---- Numbers --------------------------------------------------------------------------------- */

static tnio_status save_weights(tenpy_saver *self, const char *path, const tnio_tensor *weights,
                                tnio_error **err) {
    if (tnio_tensor_rank(weights) == 2) {
        return tenpy_save_array(self, path, weights, (const char *[]){"vL", "vR"}, err);
    }
    SCOPED_ARRAY(char, data);
    const tnio_leg *leg = tnio_tensor_leg(weights, 0);
    int64_t count = tnio_leg_dim(leg);
    int64_t size = tnio_tensor_scalar_size(weights);
    data = allocate_array(count, size);
    TRY_MEMORY(data, err);
    /* Even a dense vector may have several sectors, and lack some blocks. */
    for (int64_t k = 0; k < tnio_leg_num_sectors(leg); k++) {
        int64_t block = 0;
        TRY(tnio_tensor_find_block(weights, &k, &block, err));
        if (block >= 0) {
            TRY(tnio_tensor_read_block(weights, block, TNIO_STORED_ORDER,
                                       data + tnio_leg_offsets(leg)[k] * size,
                                       tnio_leg_dims(leg)[k] * size, err));
        }
    }
    {
        H5_SESSION();
        TRY(tenpy_put_numbers(self, PLACE(h5_file_id(self->h5.file), path),
                              tnio_tensor_scalar_type(weights)->alias, 1, &count, data, err));
    }
    return h5_writer_advance(&self->h5, tnio_tensor_size(weights), err);
}

static tnio_status save_site(tenpy_saver *self, const char *parent, const tnio_chain *chain,
                             int64_t index, tnio_error **err) {
    const tnio_tensor *tensor = tnio_chain_site(chain, index);
    const tnio_tensor *weights = tnio_chain_weights(chain, index);
    const char *labels[4] = {0};
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        labels[axis] = tenpy_label(tnio_chain_kind(chain), tnio_chain_roles(chain, index)[axis]);
    }
    SCOPED_BUFFER(path);
    SCOPED_BUFFER(bond);
    buffer_printf(&path, "%s/tensors/%" PRId64, parent, index);
    buffer_printf(&bond, "%s/singular_values/%" PRId64, parent, index);
    TRY_MEMORY(!path.failed && !bond.failed, err);
    TRY(tenpy_save_array(self, buffer_text(&path), tensor, labels, err));
    return weights ? save_weights(self, buffer_text(&bond), weights, err) : TNIO_OK;
}

tnio_status tenpy_save_chain(tenpy_saver *self, const char *path, const tnio_chain *chain,
                             tnio_error **err) {
    TRY_AT(put_structure(self, path, chain, err), err, "%s", path);
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        TRY(save_site(self, path[1] ? path : "", chain, i, err));
    }
    return TNIO_OK;
}
