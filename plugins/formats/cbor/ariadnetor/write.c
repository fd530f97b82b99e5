/* Writes a chain as ariadnetor does. It builds the manifest first, so a refusal writes nothing.
 *
 * Calls on values do nothing once `*err` is set, so only the last of each run is checked. */
#include "plugins/formats/cbor/ariadnetor/ariadnetor.h"

#include "plugins/formats/cbor/codec.h"

typedef struct writing {
    const tnio_chain *chain;
    ariadnetor_charges charges;
    int64_t data_size;
    bool regrouped; /* the symmetry had to be rewritten as nested pairs */
    bool has_row_major;
} writing;

/* ---- Sites ----------------------------------------------------------------------------------- */

static tnio_status put_label(const writing *self, tnio_value *map, const char *key,
                             const int64_t *label, tnio_error **err) {
    int64_t bytes[ARIADNETOR_MAX_CHARGES * ARIADNETOR_U1_SIZE];
    int64_t count = 0;
    for (int64_t charge = 0; charge < self->charges.count; charge++) {
        if (label[charge] < INT32_MIN || label[charge] > INT32_MAX) {
            return FAIL(err, TNIO_ERR_OVERFLOW,
                        "the %s's charge %" PRId64 " does not fit ariadnetor's 32 bits", key,
                        label[charge]);
        }
        for (int i = 0; i < (self->charges.is_u1[charge] ? ARIADNETOR_U1_SIZE : 1); i++) {
            bytes[count++] = (uint8_t)((uint64_t)label[charge] >> (8 * i));
        }
    }
    return put_ints(map, key, count, bytes, err);
}

static tnio_status describe_sparse_leg(const writing *self, const tnio_leg *leg, tnio_value *out,
                                       tnio_error **err) {
    put_text(out, "direction", ariadnetor_direction_names[tnio_leg_direction(leg) - TNIO_OUT], err);
    tnio_value *sectors = put_list(out, "blocks", err);
    TRY(tnio_error_status(*err));
    for (int64_t i = 0; i < tnio_leg_num_sectors(leg); i++) {
        tnio_value *entry = tnio_value_push(sectors, err);
        TRY(put_label(self, entry, "sector", tnio_leg_labels(leg) + i * self->charges.count, err));
        TRY(put_int(entry, "dim", tnio_leg_dims(leg)[i], err));
    }
    return TNIO_OK;
}

static tnio_status describe_body(writing *self, const tnio_tensor *site, tnio_value *body,
                                 tnio_error **err) {
    bool sparse = self->charges.count > 0;
    tnio_value *content = tnio_value_put(body, ariadnetor_storage_names[sparse], err);
    if (sparse) {
        TRY(put_label(self, content, "flux", tnio_tensor_flux(site), err));
    }
    tnio_value *list = put_list(content, sparse ? "indices" : "shape", err);
    TRY(tnio_error_status(*err));
    SCOPED_LEGS(legs);
    TRY_MEMORY(leg_list_allocate(&legs, tnio_tensor_rank(site)), err);
    for (int64_t axis = 0; axis < legs.count; axis++) {
        const tnio_leg *leg = legs.items[axis] = tnio_leg_retain(tnio_tensor_leg(site, axis));
        tnio_value *entry = tnio_value_push(list, err);
        if (sparse) {
            TRY_AT(describe_sparse_leg(self, leg, entry, err), err, "leg %" PRId64, axis);
        } else {
            TRY(tnio_value_set_int(entry, tnio_leg_dim(leg), err));
        }
    }
    return ariadnetor_check_legs(&self->charges, legs.count, legs.items, err);
}

static tnio_status describe_site(writing *self, const tnio_tensor *site, tnio_value *out,
                                 tnio_error **err) {
    self->has_row_major |= tnio_tensor_order(site) == TNIO_ROW_MAJOR;
    if (!checked_add(self->data_size, tnio_tensor_size(site), &self->data_size)) {
        return FAIL(err, TNIO_ERR_OVERFLOW, "the end of its numbers overflows 63 bits");
    }
    put_text(out, "order", ariadnetor_order_names[tnio_tensor_order(site) - TNIO_ROW_MAJOR], err);
    TRY(describe_body(self, site, tnio_value_put(out, "body", err), err));
    return put_int(out, "data_len", tnio_tensor_size(site), err);
}

/* ---- The chain ------------------------------------------------------------------------------- */

static tnio_status describe_symmetry(writing *self, const tnio_symmetry *symmetry, tnio_value *out,
                                     tnio_error **err);

/* The first `count` factors of a product, as left-nested pairs without the trivial ones. */
static tnio_status describe_factors(writing *self, const tnio_symmetry *product, int64_t count,
                                    int64_t num_kinds, tnio_value *out, tnio_error **err) {
    const tnio_symmetry *last = NULL;
    do {
        last = tnio_symmetry_factor(product, --count);
    } while (tnio_symmetry_num_kinds(last) == 0);
    int64_t kinds_before = num_kinds - tnio_symmetry_num_kinds(last);
    if (kinds_before == 0) {
        return describe_symmetry(self, last, out, err);
    }
    tnio_value *pair = tnio_value_put(out, "Pair", err);
    TRY(describe_factors(self, product, count, kinds_before, tnio_value_push(pair, err), err));
    return describe_symmetry(self, last, tnio_value_push(pair, err), err);
}

static tnio_status describe_symmetry(writing *self, const tnio_symmetry *symmetry, tnio_value *out,
                                     tnio_error **err) {
    int64_t num_factors = tnio_symmetry_num_factors(symmetry);
    int64_t num_kinds = tnio_symmetry_num_kinds(symmetry);
    for (int64_t i = 0; i < num_factors; i++) {
        self->regrouped |= i >= 2 || !tnio_symmetry_num_kinds(tnio_symmetry_factor(symmetry, i));
    }
    if (num_kinds == 0) {
        return tnio_value_set_null(out, err);
    }
    if (num_factors == 0) {
        return tnio_value_set_text(out, ariadnetor_is_u1(symmetry) ? "U1" : "Z2", err);
    }
    return describe_factors(self, symmetry, num_factors, num_kinds, out, err);
}

static tnio_status describe_form(const tnio_chain *chain, tnio_value *out, tnio_error **err) {
    int64_t sites[2] = {0};
    int32_t form = tnio_chain_form(chain, &sites[0], &sites[1]);
    if (form < TNIO_FORM_MIXED) {
        return tnio_value_set_text(out, ariadnetor_form_names[form], err);
    }
    tnio_value *content = tnio_value_put(out, ariadnetor_form_names[form], err);
    for (int i = 0; ariadnetor_form_keys[form][i]; i++) {
        TRY(put_int(content, ariadnetor_form_keys[form][i], sites[i], err));
    }
    return TNIO_OK;
}

/* A position in ariadnetor_scalar_ids. */
static int32_t choose_scalar(const tnio_chain *chain) {
    const char *id = tnio_tensor_scalar(tnio_chain_site(chain, 0));
    if (!id) {
        id = text_member(tnio_chain_attributes(chain), ARIADNETOR_SCALAR_ATTRIBUTE);
    }
    int32_t position = find_name(ariadnetor_scalar_ids, id);
    return position >= 0 ? position : find_name(ariadnetor_scalar_ids, "f64");
}

static tnio_status describe_chain(writing *self, tnio_value *out, tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_chain_symmetry(self->chain);
    TRY(ariadnetor_list_charges(symmetry, &self->charges, err));
    put_int(out, "format_version", ARIADNETOR_VERSION, err);
    put_text(out, "scalar_type", ariadnetor_scalar_names[choose_scalar(self->chain)], err);
    put_text(out, "storage_type", ariadnetor_storage_names[self->charges.count > 0], err);
    TRY(describe_symmetry(self, symmetry, tnio_value_put(out, "sector_type", err), err));
    TRY(describe_form(self->chain, tnio_value_put(out, "canonical_form", err), err));
    tnio_value *sites = put_list(out, "sites", err);
    TRY(tnio_error_status(*err));
    for (int64_t i = 0; i < tnio_chain_num_sites(self->chain); i++) {
        TRY_AT(
            describe_site(self, tnio_chain_site(self->chain, i), tnio_value_push(sites, err), err),
            err, "site %" PRId64, i);
    }
    return TNIO_OK;
}

static tnio_status report(const writing *self, tnio_job *job, tnio_error **err) {
    if (self->regrouped) {
        TRY(job_note(job, err, "the symmetry %s becomes left-nested pairs without trivial factors",
                     tnio_symmetry_name(tnio_chain_symmetry(self->chain))));
    }
    if (self->has_row_major && self->charges.count > 0) {
        tnio_job_advise(job, "ariadnetor loads row-major block-sparse sites, but its DMRG needs "
                             "them column-major: convert with -o order=column");
    }
    return TNIO_OK;
}

static tnio_status write_head(writing *self, tnio_job *job, tnio_output *output, tnio_error **err) {
    SCOPED(value, manifest);
    SCOPED_BUFFER(encoded);
    TRY(tnio_value_new(&manifest, err));
    TRY(describe_chain(self, manifest, err));
    TRY(codec_encode(manifest, &encoded, err));
    TRY(report(self, job, err));
    int64_t total = 0;
    if (!checked_add(ARIADNETOR_HEADER_SIZE + encoded.size, self->data_size, &total)) {
        return FAIL(err, TNIO_ERR_OVERFLOW, "the size of the file overflows 63 bits");
    }
    unsigned char header[ARIADNETOR_HEADER_SIZE] = ARIADNETOR_MAGIC;
    store_le(header + ARIADNETOR_MAGIC_SIZE, (uint64_t)encoded.size, 8);
    TRY(tnio_output_reserve(output, total, err));
    TRY(tnio_output_write(output, header, sizeof header, err));
    return tnio_output_write(output, encoded.data, encoded.size, err);
}

static tnio_status write_parts(void *output, int64_t count, const void *const *parts,
                               const int64_t *sizes, tnio_error **err) {
    return tnio_output_write_parts(output, count, parts, sizes, err);
}

tnio_status ariadnetor_save(tnio_job *job, const tnio_document *document, tnio_output *output,
                            tnio_error **err) {
    writing self = {.chain = tnio_document_chain_at(document, 0)};
    TRY(write_head(&self, job, output, err));
    for (int64_t i = 0; i < tnio_chain_num_sites(self.chain); i++) {
        TRY(tnio_tensor_stream(tnio_chain_site(self.chain, i), write_parts, output, err));
    }
    return TNIO_OK;
}
