#include <math.h>

#include "cli/summary.h"

#include "support/private.h"

tnio_status set_label(tnio_value *out, const tnio_symmetry *symmetry, const int64_t *label,
                      tnio_error **err) {
    SCOPED_ARRAY(char, text);
    TRY(tnio_sector_print(symmetry, label, &text, err));
    return tnio_value_set_text(out, text, err);
}

void put_attributes(tnio_value *out, const tnio_value *attributes, tnio_error **err) {
    if (tnio_value_count(attributes) > 0) {
        put_copy(out, "attributes", attributes, err);
    }
}

/* Whether sectors are multiplets, and their plugin is there to tell their dimensions. */
static bool has_multiplets(const tnio_symmetry *symmetry) {
    int64_t unit[TNIO_MAX_LABEL_WIDTH];
    return !tnio_symmetry_is_abelian(symmetry) && tnio_sector_unit(symmetry, unit, NULL) == TNIO_OK;
}

/* The sum of a leg's quantum dimensions: an integer if it is whole, and null if it overflows. */
static tnio_status set_dense_dim(tnio_value *out, const tnio_leg *leg, tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_leg_symmetry(leg);
    double sum = !leg;
    for (int64_t i = 0; i < tnio_leg_num_sectors(leg); i++) {
        double members = 1;
        TRY(tnio_sector_describe(symmetry, tnio_leg_labels(leg) + i * tnio_symmetry_width(symmetry),
                                 &members, NULL, err));
        sum += members * (double)tnio_leg_dims(leg)[i];
    }
    return !isfinite(sum) ? tnio_value_set_null(out, err)
           : fabs(sum) < 0x1p53 && fabs(sum - round(sum)) < 1e-9
               ? tnio_value_set_int(out, llround(sum), err)
               : tnio_value_set_float(out, sum, err);
}

tnio_status summarise_sectors(const tnio_symmetry *symmetry, const tnio_leg *leg, tnio_value *out,
                              tnio_error **err) {
    int64_t width = tnio_symmetry_width(symmetry);
    put_int(out, "dim", leg ? tnio_leg_dim(leg) : 1, err);
    if (has_multiplets(symmetry)) {
        TRY(set_dense_dim(tnio_value_put(out, "dense_dim", err), leg, err));
    }
    tnio_value *labels = put_list(out, "sectors", err);
    for (int64_t i = 0; i < tnio_leg_num_sectors(leg); i++) {
        TRY(set_label(tnio_value_push(labels, err), symmetry, tnio_leg_labels(leg) + i * width,
                      err));
    }
    return put_ints(out, "dims", tnio_leg_num_sectors(leg), tnio_leg_dims(leg), err);
}

void summarise_symmetry(const tnio_symmetry *symmetry, tnio_value *out, tnio_error **err) {
    tnio_value *names = put_list(out, "symmetry", err);
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(symmetry); i++) {
        tnio_value_set_text(tnio_value_push(names, err),
                            tnio_symmetry_name(tnio_symmetry_kind(symmetry, i)), err);
    }
    put_text(out, "symmetry_text", tnio_symmetry_name(symmetry), err);
    tnio_value *kinds = put_list(out, "kinds", err);
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(symmetry); i++) {
        const tnio_symmetry *kind = tnio_symmetry_kind(symmetry, i);
        tnio_value *entry = tnio_value_push(kinds, err);
        put_text(entry, "id", tnio_symmetry_id(kind), err);
        put_text(entry, "name", tnio_symmetry_name(kind), err);
        put_text(entry, "display_name", tnio_symmetry_property(kind, TNIO_PROPERTY_DISPLAY_NAME),
                 err);
        put_text(entry, "charge_name", tnio_symmetry_property(kind, TNIO_PROPERTY_CHARGE_NAME),
                 err);
        put_text(entry, "gauge", tnio_symmetry_property(kind, TNIO_PROPERTY_GAUGE), err);
        put_bool(entry, "counts_fermions", tnio_symmetry_counts_fermions(kind), err);
    }
}

const char *order_name(const tnio_tensor *tensor) {
    return tnio_tensor_order(tensor) == TNIO_ROW_MAJOR ? "row" : "column";
}

tnio_status put_missing_plugin(const tnio_tensor *tensor, tnio_value *out, tnio_error **err) {
    SCOPED(error, missing);
    bool is_first = !tnio_value_get(out, "missing_plugin") && !tnio_tensor_has_plugins(tensor) &&
                    tnio_tensor_check_plugins(tensor, &missing);
    return put_text(out, "missing_plugin", is_first ? tnio_error_message(missing) : NULL, err);
}

static tnio_status summarise_tensor(const tnio_tensor *tensor, tnio_value *out, tnio_error **err) {
    static const char *const directions[] = {"none", "out", "in"};
    put_text(out, "scalar", tnio_tensor_scalar(tensor), err);
    summarise_symmetry(tnio_tensor_symmetry(tensor), out, err);
    put_int(out, "num_blocks", tnio_tensor_num_blocks(tensor), err);
    put_int(out, "bytes", tnio_tensor_size(tensor), err);
    put_text(out, "order", order_name(tensor), err);
    put_int(out, "rank", tnio_tensor_rank(tensor), err);
    put_bool(out, "all_blocks", tnio_tensor_has_all_blocks(tensor), err);
    set_label(tnio_value_put(out, "flux", err), tnio_tensor_symmetry(tensor),
              tnio_tensor_flux(tensor), err);
    tnio_value *legs = put_list(out, "legs", err);
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        const tnio_leg *leg = tnio_tensor_leg(tensor, axis);
        tnio_value *entry = tnio_value_push(legs, err);
        put_copy(entry, "name", tnio_leg_name(leg), err);
        put_text(entry, "direction", directions[tnio_leg_direction(leg)], err);
        put_bool(entry, "dual", tnio_leg_is_dual(leg), err);
        TRY(summarise_sectors(tnio_tensor_symmetry(tensor), leg, entry, err));
        if (tnio_leg_basis(leg)) {
            TRY(tnio_private_describe_basis(tnio_leg_basis(leg),
                                            tnio_value_put(entry, "basis", err), err));
        }
        put_attributes(entry, tnio_leg_attributes(leg), err);
    }
    put_attributes(out, tnio_tensor_attributes(tensor), err);
    return put_missing_plugin(tensor, out, err);
}

void summarise_prefactor(const double *pair, int64_t exponent, tnio_value *out, tnio_error **err) {
    if (exponent != 0) {
        tnio_value_set_null(tnio_value_put(out, "prefactor", err), err);
        put_int(out, "prefactor_exponent", exponent, err);
    }
    tnio_value *parts = put_list(out, exponent != 0 ? "prefactor_mantissa" : "prefactor", err);
    tnio_value_set_float(tnio_value_push(parts, err), pair[0], err);
    tnio_value_set_float(tnio_value_push(parts, err), pair[1], err);
}

static void summarise_form(const tnio_chain *chain, tnio_value *out, tnio_error **err) {
    static const char *const forms[] = {"unknown", "left", "right", "mixed", "partial"};
    int64_t a = 0;
    int64_t b = 0;
    int32_t form = tnio_chain_form(chain, &a, &b);
    put_text(out, "form", forms[form], err);
    if (form >= TNIO_FORM_MIXED) {
        put_int(out, form == TNIO_FORM_MIXED ? "center" : "left_end", a, err);
    }
    if (form == TNIO_FORM_PARTIAL) {
        put_int(out, "right_start", b, err);
    }
    double prefactor[2];
    int64_t exponent = 0;
    tnio_chain_scaled_prefactor(chain, &prefactor[0], &prefactor[1], &exponent);
    summarise_prefactor(prefactor, exponent, out, err);
    if (tnio_chain_kind(chain) == TNIO_MPO) {
        put_bool(out, "plus_hc", tnio_chain_plus_hc(chain), err);
    }
}

/* One entry for each of the first `count` sites' legs of a role, as dimensions and in full. */
static tnio_status summarise_legs(const tnio_chain *chain, int32_t role, int64_t count,
                                  const char *dims_key, const char *key, tnio_value *out,
                                  tnio_error **err) {
    tnio_value *list = put_list(out, dims_key, err);
    for (int64_t i = 0; i < count; i++) {
        const tnio_leg *leg = tnio_chain_leg(chain, i, role);
        tnio_value_set_int(tnio_value_push(list, err), leg ? tnio_leg_dim(leg) : 1, err);
    }
    list = put_list(out, key, err);
    for (int64_t i = 0; i < count; i++) {
        const tnio_leg *leg = tnio_chain_leg(chain, i, role);
        tnio_value *entry = tnio_value_push(list, err);
        SCOPED(basis, basis);
        int32_t certainty = 0;
        TRY(summarise_sectors(tnio_chain_symmetry(chain), leg, entry, err));
        if (leg && role == TNIO_PHYSICAL) {
            TRY(tnio_leg_find_basis(leg, NULL, 0, &certainty, &basis, err));
        }
        if (basis && certainty >= TNIO_BASIS_IMPLIED) {
            TRY(tnio_private_describe_basis(basis, tnio_value_put(entry, "basis", err), err));
        }
    }
    return tnio_error_status(*err);
}

static tnio_status list_dense_dims(const char *legs_key, const char *key, tnio_value *out,
                                   tnio_error **err) {
    tnio_value *list = put_list(out, key, err);
    const tnio_value *legs = tnio_value_get(out, legs_key);
    for (int64_t i = 0; i < tnio_value_count(legs); i++) {
        tnio_value_set_copy(tnio_value_push(list, err),
                            tnio_value_get(tnio_value_at(legs, i), "dense_dim"), err);
    }
    return tnio_error_status(*err);
}

static tnio_status summarise_sites(const tnio_chain *chain, tnio_value *out, tnio_error **err) {
    const char *order = order_name(tnio_chain_site(chain, 0));
    int64_t blocks = 0;
    int64_t bytes = 0;
    int64_t weighted = 0;
    int64_t with_extra_legs = 0;
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        const tnio_tensor *site = tnio_chain_site(chain, i);
        blocks += tnio_tensor_num_blocks(site);
        bytes += min_i64(tnio_tensor_size(site), INT64_MAX - bytes);
        bytes += min_i64(tnio_tensor_size(tnio_chain_weights(chain, i)), INT64_MAX - bytes);
        with_extra_legs += tnio_chain_axis(chain, i, TNIO_EXTRA) >= 0;
        weighted += tnio_chain_weights(chain, i) != NULL;
        order = strcmp(order, order_name(site)) == 0 ? order : "mixed";
        put_missing_plugin(site, out, err);
    }
    put_int(out, "num_blocks", blocks, err);
    put_int(out, "bytes", bytes, err);
    put_text(out, "order", order, err);
    put_int(out, "sites_with_extra_legs", with_extra_legs, err);
    return put_int(out, "weighted_bonds", weighted, err);
}

static tnio_status summarise_chain(const tnio_chain *chain, tnio_value *out, tnio_error **err) {
    int64_t sites = tnio_chain_num_sites(chain);
    bool finite = tnio_chain_boundary(chain) == TNIO_FINITE;
    const char *scalar = NULL;
    if (tnio_chain_common_scalar(chain, &scalar, NULL) != TNIO_OK) {
        scalar = "mixed";
    }
    tnio_value_put(out, "scalar", err);
    put_text(out, "scalar", scalar, err);
    summarise_symmetry(tnio_chain_symmetry(chain), out, err);
    TRY(summarise_sites(chain, out, err));
    put_int(out, "sites", sites, err);
    put_text(out, "boundary", finite ? "finite" : "infinite", err);
    summarise_form(chain, out, err);
    int64_t charge[TNIO_MAX_LABEL_WIDTH];
    if (sites > 0 && tnio_symmetry_num_kinds(tnio_chain_symmetry(chain)) > 0 &&
        tnio_chain_total_charge(chain, charge, NULL) == TNIO_OK) {
        const char *key =
            has_multiplets(tnio_chain_symmetry(chain)) ? "total_sector" : "total_charge";
        set_label(tnio_value_put(out, key, err), tnio_chain_symmetry(chain), charge, err);
    }
    TRY(summarise_legs(chain, TNIO_RIGHT, sites - finite, "bond_dims", "bonds", out, err));
    TRY(summarise_legs(chain, TNIO_PHYSICAL, sites, "phys_dims", "physical", out, err));
    if (has_multiplets(tnio_chain_symmetry(chain))) {
        TRY(list_dense_dims("bonds", "dense_bond_dims", out, err));
        TRY(list_dense_dims("physical", "dense_phys_dims", out, err));
    }
    put_attributes(out, tnio_chain_attributes(chain), err);
    return tnio_error_status(*err);
}

tnio_status summarise_document(const tnio_document *document, tnio_value *out, tnio_error **err) {
    put_text(out, "format", tnio_document_format(document), err);
    put_attributes(out, tnio_document_attributes(document), err);
    tnio_value *objects = put_list(out, "objects", err);
    for (int64_t i = 0; i < tnio_document_num_objects(document); i++) {
        tnio_value *entry = tnio_value_push(objects, err);
        int32_t kind = tnio_document_kind(document, i);
        put_text(entry, "path", tnio_document_path(document, i), err);
        put_text(entry, "kind", tnio_kind_name(kind), err);
        if (kind == TNIO_TENSOR) {
            TRY(summarise_tensor(tnio_document_tensor_at(document, i), entry, err));
        } else if (kind == TNIO_MPS || kind == TNIO_MPO) {
            TRY(summarise_chain(tnio_document_chain_at(document, i), entry, err));
        } else if (kind == TNIO_NETWORK) {
            TRY(summarise_network(tnio_document_network_at(document, i), entry, err));
        } else {
            return FAIL(err, TNIO_ERR_UNSUPPORTED, "cannot summarise a %s", tnio_kind_name(kind));
        }
    }
    return tnio_error_status(*err);
}
