/* ITensor's objects in a program's memory (docs/formats/itensor.md). They follow the rules of its
 * files, and need no HDF5. */
#include "plugins/peers/itensor/rules/plan.h"

static tnio_status describe_indices(const itensor_plan *plan, tnio_value *details,
                                    tnio_error **err) {
    tnio_value *charges = tnio_value_put(details, "charges", err);
    TRY(tnio_value_set_list(charges, err));
    for (const itensor_slot *slot = plan->slots; slot < plan->slots + plan->num_slots; slot++) {
        tnio_value *charge = tnio_value_push(charges, err);
        put_text(charge, "name", slot->name, err);
        put_int(charge, "modulus", slot->modulus, err);
        TRY(put_int(charge, "kind", slot->kind, err));
    }
    tnio_value *parts = tnio_value_put(details, "indices", err);
    TRY(tnio_value_set_list(parts, err));
    for (const itensor_part *part = plan->parts; part < plan->parts + plan->num_parts; part++) {
        tnio_value *indices = tnio_value_push(parts, err);
        TRY(tnio_value_set_list(indices, err));
        for (int64_t axis = 0; axis < tnio_tensor_rank(part->tensor); axis++) {
            const itensor_identity *identity = &part->identities[axis];
            tnio_value *index = tnio_value_push(indices, err);
            put_uint(index, "id", identity->id, err);
            put_text(index, "tags", buffer_text(&identity->tags), err);
            put_int(index, "plev", identity->plev, err);
            TRY(put_int(index, "dir", identity->dir, err));
        }
    }
    return TNIO_OK;
}

/* The sites are read here and again by the program, so that memory never holds the chain twice. */
static tnio_status describe_limits(const itensor_plan *plan, tnio_value *details,
                                   tnio_error **err) {
    itensor_limits tested = plan->limits;
    for (int64_t i = 0; i < plan->num_parts; i++) {
        if (i < tested.left_end || i >= tested.right_start) {
            SCOPED(tensor, loaded);
            TRY(tnio_tensor_fetch(plan->parts[i].tensor, &loaded, err));
            TRY(itensor_test_limits(plan->chain, i, loaded, &tested, err));
        }
    }
    put_int(details, "llim", tested.left_end, err);
    return put_int(details, "rlim", tested.right_start + 1, err);
}

static tnio_status export_object(tnio_job *job, const tnio_document *fitted, tnio_document *out,
                                 tnio_error **err) {
    __attribute__((cleanup(itensor_plan_clear))) itensor_plan plan = {0};
    tnio_value *details = tnio_document_attributes(out);
    TRY(itensor_plan_begin(job, fitted, 0, &plan, err));
    TRY(itensor_decide(&plan, err));
    TRY(describe_indices(&plan, details, err));
    if (!plan.chain) {
        return tnio_document_add_from(out, "/", fitted, 0, err);
    }
    TRY(describe_limits(&plan, details, err));
    return tnio_document_add_chain(out, "/", plan.chain, err);
}

static tnio_status complete_identities(const tnio_tensor *tensor, tnio_error **err) {
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        tnio_leg *leg = tnio_tensor_leg(tensor, axis);
        if (!text_member(itensor_stored_identity(leg), "tags")) {
            return FAIL(err, TNIO_ERR_ARGUMENT,
                        "leg %" PRId64 " has no attribute itensor with tags", axis);
        }
        if (tnio_leg_direction(leg) != TNIO_NO_DIRECTION) {
            TRY(itensor_record_space(leg, err));
        }
    }
    return TNIO_OK;
}

static tnio_status import_chain(tnio_job *job, const tnio_chain *given, const tnio_value *details,
                                tnio_document *out, tnio_error **err) {
    tnio_symmetry *symmetry = tnio_chain_symmetry(given);
    int64_t count = tnio_chain_num_sites(given);
    SCOPED_ARRAY(tnio_tensor *, sites);
    SCOPED(chain, chain);
    SCOPED(chain, plain);
    TRY_ALLOCATE(sites, count, err);
    for (int64_t i = 0; i < count; i++) {
        sites[i] = tnio_chain_site(given, i);
        TRY_AT(complete_identities(sites[i], err), err, "site %" PRId64, i);
    }
    TRY(tnio_chain_new(symmetry, tnio_chain_kind(given), TNIO_FINITE, &chain, err));
    TRY(itensor_add_sites(chain, count, sites, err));
    TRY(itensor_set_limits(chain, int_member(details, "llim"), int_member(details, "rlim"), err));
    TRY(tnio_chain_read_bases(chain, err));
    uint32_t fermionic = itensor_fermionic_charges(symmetry);
    if (itensor_asks_automatic_signs(job) && itensor_has_odd_site(fermionic, chain)) {
        TRY(itensor_sign_chain(fermionic, chain, &plain, err));
    }
    return tnio_document_add_chain(out, "/", plain ? plain : chain, err);
}

static tnio_status import_object(tnio_job *job, const tnio_document *given, tnio_document *out,
                                 tnio_error **err) {
    const tnio_chain *chain = tnio_document_chain_at(given, 0);
    if (tnio_symmetry_num_kinds(tnio_document_symmetry(given, 0)) > QN_SLOTS) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "it has more than the %d charges of a QN", QN_SLOTS);
    }
    if (chain) {
        return import_chain(job, chain, tnio_document_attributes(given), out, err);
    }
    tnio_tensor *tensor = tnio_document_tensor(given, NULL, err);
    TRY(complete_identities(tensor, err));
    TRY(itensor_admit_lone_tensor(job, tensor, err));
    return tnio_document_add_tensor(out, "/", tensor, err);
}

static const tnio_capabilities capabilities = {
    ITENSOR_CAPABILITIES,
    .scalars = (const char *const[]){"f64", "c128", "f32", "c64", "f16", "i32", "i64", NULL}};

static const tnio_peer peer = {
    .struct_size = sizeof peer,
    .interface = TNIO_PEER_INTERFACE,
    .id = "itensor",
    .summary = "ITensor's tensors, MPS and MPO in a program's memory",
    .options = (const tnio_option *const[]){&itensor_site_type_option, &itensor_signs_option, NULL},
    .capabilities = &capabilities,
    .export_object = export_object,
    .import_object = import_object};

TNIO_LINKED_PLUGIN(itensor, TNIO_PLUGIN_VERSION, &peer)
