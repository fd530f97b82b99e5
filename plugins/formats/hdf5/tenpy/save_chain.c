/* MPS and MPO. */
#include "plugins/formats/hdf5/tenpy/saving.h"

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
        TRY(tenpy_put_text(self, PLACE(segment, h5_item(side).text), NULL, err));
        if (tnio_chain_boundary(chain) == TNIO_FINITE) {
            TRY(tenpy_put_numbers(self, PLACE(values, h5_item(side * length).text), "f8", 1,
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
        h5_item_name item = h5_item(bond);
        int64_t channels[2];
        tnio_chain_channels(chain, bond, &channels[0], &channels[1]);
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
        widest = max_i64(widest, tnio_leg_dim(tnio_chain_leg(chain, i, TNIO_LEFT)));
        SCOPED_BUFFER(content);
        h5_item_name item = h5_item(i);
        bool linked = false;
        buffer_printf(
            &content, "Site %" PRId64,
            int_member(tnio_value_get(tnio_tensor_attributes(tensor), "tenpy"), "number"));
        TRY(tenpy_share(self, PLACE(sites, item.text), &content, &linked, err));
        if (!linked) {
            TRY_AT(tenpy_put_site(self, PLACE(sites, item.text), tensor,
                                  tnio_chain_leg(chain, i, TNIO_PHYSICAL), err),
                   err, "site %" PRId64, i);
        }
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
    if (!is_state) {
        TRY(tenpy_put_instance(self, at, "tenpy.networks.mpo", "MPO", &group, err));
    } else if (tnio_chain_axis(chain, 0, TNIO_EXTRA) >= 0) {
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
