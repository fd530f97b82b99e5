/* Builds a chain from the manifest of an ariadnetor file. */
#include "plugins/formats/cbor/ariadnetor/ariadnetor.h"

#include "plugins/formats/cbor/codec.h"
#include "support/manifest.h"

typedef struct reading {
    tnio_context *ctx;
    tnio_input *input;
    tnio_symmetry *symmetry;
    ariadnetor_charges charges;
    const tnio_scalar_type *scalar;
    int64_t offset;   /* of the next site's numbers */
    int64_t required; /* the bytes that the sites so far have required of the input */
    const char *first_unknown_key;
    int64_t unknown_keys;
} reading;

/* ---- The shapes that Rust values take in CBOR ------------------------------------------------ */

/* A struct is a map. Keys beyond `keys` are counted, for one note at the end. */
static tnio_status check_record(reading *self, const tnio_value *record, const char *const *keys,
                                tnio_error **err) {
    if (tnio_value_type(record) != TNIO_MAP) {
        return FAIL(err, TNIO_ERR_CORRUPT, "expected a map with the key \"%s\"", keys[0]);
    }
    for (int64_t i = 0; i < tnio_value_count(record); i++) {
        const char *key = tnio_value_key(record, i);
        if (find_name(keys, key) < 0 && self->unknown_keys++ == 0) {
            self->first_unknown_key = key;
        }
    }
    return TNIO_OK;
}

/* An enum is a name or, from the variant `first_with_content` on, a map of one name to content. */
static tnio_status to_variant(const tnio_value *value, const char *what, const char *const *names,
                              int32_t first_with_content, int32_t *out, tnio_error **err) {
    TRY(tnio_error_status(*err));
    bool has_content = tnio_value_type(value) == TNIO_MAP && tnio_value_count(value) == 1;
    const char *name = has_content ? tnio_value_key(value, 0) : tnio_value_text(value);
    if (!name) {
        return FAIL(err, TNIO_ERR_CORRUPT, "%s is neither a name nor a map of one name", what);
    }
    *out = as_choice(name, what, names, err);
    TRY(tnio_error_status(*err));
    if (has_content != (*out >= first_with_content)) {
        return FAIL(err, TNIO_ERR_CORRUPT, "%s \"%s\" %s content", what, name,
                    has_content ? "takes no" : "lacks its");
    }
    return TNIO_OK;
}

/* ---- Legs ------------------------------------------------------------------------------------ */

static tnio_status get_label(const reading *self, const tnio_value *record, const char *key,
                             int64_t *label, tnio_error **err) {
    const tnio_value *list = required_field(record, key, TNIO_LIST, err);
    if (tnio_value_count(list) != self->charges.sector_size) {
        return FAIL(err, TNIO_ERR_CORRUPT, "the %s has %" PRId64 " bytes, but %s takes %" PRId64,
                    key, tnio_value_count(list), tnio_symmetry_name(self->symmetry),
                    self->charges.sector_size);
    }
    for (int64_t charge = 0, at = 0; charge < self->charges.count; charge++) {
        bool is_u1 = self->charges.is_u1[charge];
        int64_t value = 0;
        for (int i = 0; i < (is_u1 ? ARIADNETOR_U1_SIZE : 1); i++) {
            const tnio_value *byte = tnio_value_at(list, at++);
            if (tnio_value_type(byte) != TNIO_INT || (uint64_t)tnio_value_int(byte) > UINT8_MAX) {
                return FAIL(err, TNIO_ERR_CORRUPT, "the %s holds an item that is not a byte", key);
            }
            value |= tnio_value_int(byte) << (8 * i);
        }
        if (!is_u1 && value > 1) {
            return FAIL(err, TNIO_ERR_CORRUPT, "the %s has the Z2 charge %" PRId64 ", not 0 or 1",
                        key, value);
        }
        label[charge] = value > INT32_MAX ? value - (INT64_C(1) << 32) : value;
    }
    return TNIO_OK;
}

static tnio_status read_sector(reading *self, const tnio_value *entry, buffer *labels, buffer *dims,
                               tnio_error **err) {
    int64_t *label = buffer_extend(labels, self->charges.count * (int64_t)sizeof *label);
    int64_t *dim = buffer_extend(dims, sizeof *dim);
    TRY_MEMORY(label && dim, err);
    TRY(check_record(self, entry, NAMES("sector", "dim"), err));
    TRY(get_label(self, entry, "sector", label, err));
    *dim = required_count(entry, "dim", err);
    TRY(tnio_error_status(*err));
    return *dim > 0 ? TNIO_OK : FAIL(err, TNIO_ERR_CORRUPT, "its dimension is zero");
}

static tnio_status read_sparse_leg(reading *self, const tnio_value *index, tnio_leg **out,
                                   tnio_error **err) {
    TRY(check_record(self, index, NAMES("direction", "blocks"), err));
    int32_t direction = required_choice(index, "direction", ariadnetor_direction_names, err);
    const tnio_value *sectors = required_field(index, "blocks", TNIO_LIST, err);
    TRY(tnio_error_status(*err));
    SCOPED_BUFFER(labels);
    SCOPED_BUFFER(dims);
    for (int64_t i = 0; i < tnio_value_count(sectors); i++) {
        TRY_AT(read_sector(self, tnio_value_at(sectors, i), &labels, &dims, err), err,
               "sector %" PRId64, i);
    }
    return tnio_leg_new(self->symmetry, TNIO_OUT + direction, tnio_value_count(sectors),
                        labels.data, dims.data, out, err);
}

static tnio_status read_dense_leg(const reading *self, const tnio_value *extent, bool is_last,
                                  tnio_leg **out, tnio_error **err) {
    int64_t dim = as_count(extent, "extent", err);
    return tnio_leg_new(self->symmetry, is_last ? TNIO_IN : TNIO_OUT, dim > 0, NULL, &dim, out,
                        err);
}

static tnio_status read_legs(reading *self, const tnio_value *content, const char *key,
                             leg_list *legs, tnio_error **err) {
    const tnio_value *list = required_field(content, key, TNIO_LIST, err);
    TRY(tnio_error_status(*err));
    int64_t rank = tnio_value_count(list);
    int64_t max_rank = tnio_context_limit(self->ctx, "max_rank");
    if (rank > max_rank) {
        return FAIL(err, TNIO_ERR_LIMIT, "%" PRId64 " legs are more than max_rank (%" PRId64 ")",
                    rank, max_rank);
    }
    TRY_MEMORY(leg_list_allocate(legs, rank), err);
    for (int64_t axis = 0; axis < rank; axis++) {
        const tnio_value *leg = tnio_value_at(list, axis);
        if (self->charges.count > 0) {
            TRY_AT(read_sparse_leg(self, leg, &legs->items[axis], err), err, "leg %" PRId64, axis);
        } else {
            TRY_AT(read_dense_leg(self, leg, axis == rank - 1, &legs->items[axis], err), err,
                   "leg %" PRId64, axis);
        }
    }
    return ariadnetor_check_legs(&self->charges, rank, legs->items, err);
}

/* ---- Sites ----------------------------------------------------------------------------------- */

static tnio_status read_body(reading *self, const tnio_value *site, leg_list *legs, int64_t *flux,
                             tnio_error **err) {
    const tnio_value *body = required_value(site, "body", err);
    int32_t storage = 0;
    TRY(to_variant(body, "body", ariadnetor_storage_names, 0, &storage, err));
    if (storage != (self->charges.count > 0)) {
        return FAIL(err, TNIO_ERR_CORRUPT, "it is %s, but the chain is %s",
                    ariadnetor_storage_names[storage], ariadnetor_storage_names[!storage]);
    }
    const tnio_value *content = tnio_value_at(body, 0);
    if (self->charges.count == 0) {
        TRY(check_record(self, content, NAMES("shape"), err));
        return read_legs(self, content, "shape", legs, err);
    }
    TRY(check_record(self, content, NAMES("flux", "indices"), err));
    TRY(get_label(self, content, "flux", flux, err));
    return read_legs(self, content, "indices", legs, err);
}

/* Moves past a site's numbers. The input must be large enough for them before the site's table of
 * blocks is built, so that a small file cannot claim much memory. */
static tnio_status admit_site(reading *self, const leg_list *legs, const int64_t *flux,
                              int64_t data_len, tnio_error **err) {
    if (!checked_add(self->offset, data_len, &self->offset)) {
        return FAIL(err, TNIO_ERR_OVERFLOW, "the end of its numbers overflows 63 bits");
    }
    if (tnio_input_size(self->input) >= 0) {
        TRY(tnio_input_require(self->input, self->offset, err));
    }
    int64_t blocks = 0;
    int64_t elements = 0;
    TRY(tnio_tensor_measure(self->symmetry, legs->count, legs->items, flux, &blocks, &elements,
                            err));
    int64_t size = 0;
    if (!checked_mul(elements, self->scalar->size, &size) || size != data_len) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "data_len is %" PRId64 " bytes, but its legs call for %" PRId64 " x %" PRId32,
                    data_len, elements, self->scalar->size);
    }
    self->required += pipe_bytes_required(data_len, blocks);
    return tnio_input_require(self->input, self->required, err);
}

static tnio_status add_site(tnio_chain *chain, tnio_tensor *site, tnio_error **err) {
    int64_t rank = tnio_tensor_rank(site);
    if (rank == 3) {
        return tnio_chain_add_site(chain, site, NULL, err);
    }
    SCOPED_ARRAY(int32_t, roles);
    TRY_ALLOCATE(roles, rank, err);
    for (int64_t axis = 0; axis < rank; axis++) {
        roles[axis] = TNIO_EXTRA;
    }
    return tnio_chain_add_site(chain, site, roles, err);
}

static tnio_status read_site(reading *self, const tnio_value *entry, tnio_chain *chain,
                             tnio_error **err) {
    int64_t flux[ARIADNETOR_MAX_CHARGES] = {0};
    SCOPED_LEGS(legs);
    TRY(check_record(self, entry, NAMES("order", "body", "data_len"), err));
    int32_t order = required_choice(entry, "order", ariadnetor_order_names, err);
    int64_t data_len = required_count(entry, "data_len", err);
    TRY(read_body(self, entry, &legs, flux, err));
    int64_t start = self->offset;
    TRY(admit_site(self, &legs, flux, data_len, err));
    SCOPED(tensor, site);
    TRY(tnio_tensor_new(self->symmetry, self->scalar->id, TNIO_ROW_MAJOR + order, legs.count,
                        legs.items, flux, &site, err));
    TRY(ariadnetor_attach_numbers(site, self->input, start, err));
    return add_site(chain, site, err);
}

/* ---- The chain ------------------------------------------------------------------------------- */

/* The decoder's limit on nesting bounds the recursion. */
static tnio_status read_symmetry(tnio_context *ctx, const tnio_value *type, tnio_symmetry **out,
                                 tnio_error **err) {
    enum { U1, Z2, PAIR };
    int32_t variant = 0;
    TRY(to_variant(type, "sector_type", NAMES("U1", "Z2", "Pair"), PAIR, &variant, err));
    if (variant != PAIR) {
        return variant == U1 ? tnio_symmetry_new(ctx, "tnio.u1", 0, NULL, out, err)
                             : tnio_symmetry_new(ctx, "tnio.zn", 1, (int64_t[]){2}, out, err);
    }
    const tnio_value *members = required_field(type, "Pair", TNIO_LIST, err);
    if (tnio_value_count(members) != 2) {
        return FAIL(err, TNIO_ERR_CORRUPT, "a \"Pair\" has %" PRId64 " members",
                    tnio_value_count(members));
    }
    SCOPED(symmetry, first);
    SCOPED(symmetry, second);
    TRY(read_symmetry(ctx, tnio_value_at(members, 0), &first, err));
    TRY(read_symmetry(ctx, tnio_value_at(members, 1), &second, err));
    return tnio_symmetry_new_product(2, (tnio_symmetry *[]){first, second}, out, err);
}

static tnio_status read_types(reading *self, const tnio_value *manifest, tnio_symmetry **symmetry,
                              tnio_error **err) {
    int32_t scalar = required_choice(manifest, "scalar_type", ariadnetor_scalar_names, err);
    const void *vtable = NULL;
    TRY(tnio_context_find(self->ctx, TNIO_SCALAR_INTERFACE, ariadnetor_scalar_ids[scalar], &vtable,
                          err));
    self->scalar = vtable;

    int32_t storage = required_choice(manifest, "storage_type", ariadnetor_storage_names, err);
    const tnio_value *type = tnio_value_get(manifest, "sector_type");
    bool has_charges = tnio_value_type(type) != TNIO_NULL;
    if (storage != has_charges) {
        return FAIL(err, TNIO_ERR_CORRUPT, "the chain is %s, but has %s sector_type",
                    ariadnetor_storage_names[storage], has_charges ? "a" : "no");
    }
    if (has_charges) {
        TRY(read_symmetry(self->ctx, type, symmetry, err));
    } else {
        TRY(tnio_symmetry_new(self->ctx, NULL, 0, NULL, symmetry, err));
    }
    self->symmetry = *symmetry;
    return ariadnetor_list_charges(self->symmetry, &self->charges, err);
}

static tnio_status read_form(reading *self, const tnio_value *manifest, tnio_chain *chain,
                             tnio_error **err) {
    const tnio_value *value = required_value(manifest, "canonical_form", err);
    int32_t form = 0;
    TRY(to_variant(value, "canonical_form", ariadnetor_form_names, TNIO_FORM_MIXED, &form, err));
    int64_t sites[2] = {0};
    if (form >= TNIO_FORM_MIXED) {
        const tnio_value *content = tnio_value_at(value, 0);
        const char *const *keys = ariadnetor_form_keys[form];
        TRY(check_record(self, content, keys, err));
        for (int i = 0; keys[i]; i++) {
            sites[i] = required_count(content, keys[i], err);
        }
    }
    return tnio_chain_set_form(chain, form, sites[0], sites[1], err);
}

static tnio_status check_version(const tnio_value *manifest, tnio_error **err) {
    int64_t version = required_count(manifest, "format_version", err);
    TRY(tnio_error_status(*err));
    if (version != ARIADNETOR_VERSION) {
        return FAIL(err, version == 0 ? TNIO_ERR_CORRUPT : TNIO_ERR_VERSION,
                    "format_version is %" PRId64 ", and this tnio reads only version %d", version,
                    ARIADNETOR_VERSION);
    }
    return TNIO_OK;
}

static tnio_status start_chain(reading *self, const tnio_value *manifest, tnio_symmetry **symmetry,
                               tnio_chain **chain, tnio_error **err) {
    TRY(check_record(self, manifest,
                     NAMES("format_version", "scalar_type", "storage_type", "sector_type",
                           "canonical_form", "sites"),
                     err));
    TRY(check_version(manifest, err));
    TRY(read_types(self, manifest, symmetry, err));
    TRY(tnio_chain_new(*symmetry, TNIO_MPS, TNIO_FINITE, chain, err));
    return read_form(self, manifest, *chain, err);
}

static tnio_status read_sites(reading *self, const tnio_value *manifest, tnio_chain *chain,
                              tnio_error **err) {
    const tnio_value *sites = required_field(manifest, "sites", TNIO_LIST, err);
    TRY_AT(tnio_error_status(*err), err, "manifest");
    for (int64_t i = 0; i < tnio_value_count(sites); i++) {
        TRY_AT(read_site(self, tnio_value_at(sites, i), chain, err), err, "site %" PRId64, i);
    }
    if (tnio_value_count(sites) == 0) {
        TRY(put_text(tnio_chain_attributes(chain), ARIADNETOR_SCALAR_ATTRIBUTE, self->scalar->id,
                     err));
    }
    return tnio_input_expect_size(self->input, self->offset, err);
}

static tnio_status read_header(const reading *self, int64_t *manifest_size, tnio_error **err) {
    unsigned char header[ARIADNETOR_HEADER_SIZE];
    TRY(tnio_input_require(self->input, sizeof header, err));
    TRY(tnio_input_read(self->input, 0, header, sizeof header, err));
    if (memcmp(header, ARIADNETOR_MAGIC, ARIADNETOR_MAGIC_SIZE) != 0) {
        return FAIL(err, TNIO_ERR_FORMAT, "it does not start with " ARIADNETOR_MAGIC);
    }
    uint64_t size = load_le(header + ARIADNETOR_MAGIC_SIZE, 8);
    TRY(check_manifest_size(self->ctx, size, INT64_MAX - ARIADNETOR_HEADER_SIZE, err));
    *manifest_size = (int64_t)size;
    return TNIO_OK;
}

static tnio_status read_manifest(reading *self, int64_t size, tnio_value **out, tnio_error **err) {
    self->offset = self->required = ARIADNETOR_HEADER_SIZE + size;
    TRY(tnio_input_require(self->input, self->offset, err));
    SCOPED_ARRAY(void, bytes);
    bytes = allocate_array(size, 1);
    TRY_MEMORY(bytes, err);
    TRY(tnio_input_read(self->input, ARIADNETOR_HEADER_SIZE, bytes, size, err));
    return codec_decode(self->ctx, bytes, size, CODEC_LENIENT, out, err);
}

tnio_status ariadnetor_open(tnio_job *job, tnio_input *input, tnio_document *document,
                            tnio_error **err) {
    reading self = {.ctx = tnio_job_context(job), .input = input};
    int64_t manifest_size = 0;
    SCOPED(value, manifest);
    SCOPED(symmetry, symmetry);
    SCOPED(chain, chain);
    TRY_AT(read_header(&self, &manifest_size, err), err, "header");
    TRY_AT(read_manifest(&self, manifest_size, &manifest, err), err, "manifest");
    TRY_AT(start_chain(&self, manifest, &symmetry, &chain, err), err, "manifest");
    TRY(read_sites(&self, manifest, chain, err));
    if (self.unknown_keys > 0) {
        TRY(job_note(job, err, "ignored unknown keys (%" PRId64 "), starting with \"%.60s\"",
                     self.unknown_keys, self.first_unknown_key));
    }
    return tnio_document_add_chain(document, "/", chain, err);
}
