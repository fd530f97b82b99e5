/* What TeNPy can mean. */
#include "plugins/formats/hdf5/tenpy/saving.h"

static const char *const scalars[] = {"f32", "f64", "c64", "c128", "i32", "i64", NULL};
static const char *const kinds[] = {"tnio.u1", "tnio.zn", NULL};
static const char *const steps[] = {"tenpy.qubits", "tenpy.forms", "tenpy.sites", NULL};

static const char *named_sites(const tnio_job *job) {
    const char *name = tnio_job_option(job, "site");
    return name && is_one_of(name, NAMES("SpinHalfSite", "SpinSite")) ? "spin"
           : is_one_of(name, NAMES("BosonSite", "FermionSite"))       ? "boson"
                                                                      : NULL;
}

const tnio_capabilities tenpy_capabilities = {
    .struct_size = sizeof(tnio_capabilities),
    .holds = TNIO_HOLDS_TENSORS | TNIO_HOLDS_MPS | TNIO_HOLDS_MPO | TNIO_HOLDS_INFINITE |
             TNIO_HOLDS_MANY_OBJECTS | TNIO_HOLDS_PATHS | TNIO_HOLDS_ATTRIBUTES |
             TNIO_HOLDS_LEG_NAMES | TNIO_HOLDS_CHARGE_NAMES | TNIO_HOLDS_FERMION_COUNTS |
             TNIO_HOLDS_BASES | TNIO_HOLDS_SCALED_PREFACTOR | TNIO_HOLDS_ARRAYS,
    .needs = TNIO_NEEDS_ROW_MAJOR | TNIO_NEEDS_SITE_DIRECTIONS | TNIO_NEEDS_AGREEING_BONDS,
    .scalars = scalars,
    .kinds = kinds,
    .steps = steps,
    .order_states = tenpy_order_states,
    .named_sites = named_sites,
};

static bool is_purification(const tnio_chain *chain) {
    return tnio_chain_axis(chain, 0, TNIO_EXTRA) >= 0;
}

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

tnio_status tenpy_prepare_chain(tnio_job *job, tnio_chain *chain, tnio_chain **out,
                                tnio_error **err) {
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
        tnio_capabilities wanted = {.struct_size = sizeof wanted,
                                    .holds = tenpy_capabilities.holds,
                                    .needs = tenpy_capabilities.needs | needs};
        TRY(tnio_chain_fit(chain, &wanted, NULL, out, err));
    } else {
        *out = tnio_chain_retain(chain);
    }
    for (int64_t i = 0; i < tnio_chain_num_sites(*out); i++) {
        TRY_AT(check_savable_site(*out, i, err), err, "site %" PRId64, i);
    }
    return is_finite ? check_edges(*out, err) : TNIO_OK;
}

bool tenpy_names_charges(const tnio_job *job, const tnio_chain *chain) {
    return tnio_value_get(tnio_chain_attributes(chain), "tenpy") ||
           tnio_job_option(job, "charge_names");
}

static bool lacks_channels(const tnio_chain *chain) {
    bool lacks = false;
    for (int64_t bond = 1; bond < tnio_chain_num_sites(chain); bond++) {
        int64_t channels[2];
        tnio_chain_channels(chain, bond, &channels[0], &channels[1]);
        lacks |= channels[0] < 0 && channels[1] < 0;
    }
    return lacks && tnio_chain_kind(chain) == TNIO_MPO;
}

tnio_status tenpy_note_chain(tnio_job *job, const tnio_chain *chain, tnio_error **err) {
    tnio_context *ctx = tnio_job_context(job);
    bool loses_attributes = tnio_attributes_matter(ctx, tnio_chain_attributes(chain), "tenpy");
    bool loses_names = false;
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        const tnio_tensor *site = tnio_chain_site(chain, i);
        loses_attributes |= tnio_attributes_matter(ctx, tnio_tensor_attributes(site), "tenpy") != 0;
        for (int64_t axis = 0; axis < tnio_tensor_rank(site); axis++) {
            const tnio_leg *leg = tnio_tensor_leg(site, axis);
            const char *label =
                tenpy_label(tnio_chain_kind(chain), tnio_chain_roles(chain, i)[axis]);
            loses_attributes |= tnio_attributes_matter(ctx, tnio_leg_attributes(leg), "tenpy") != 0;
            loses_names |= tnio_value_type(tnio_leg_name(leg)) != TNIO_NULL &&
                           !same_text(tnio_value_text(tnio_leg_name(leg)), label);
        }
    }
    if (lacks_channels(chain)) {
        tnio_job_advise(job, "an operator has no IdL and IdR on its inner bonds, so TeNPy's make_U "
                             "and plus_identity will fail; DMRG and expectation values work");
    }
    if (loses_attributes) {
        TRY(tnio_job_note(job, TENPY_ATTRIBUTES_NOTE, err));
    }
    return loses_names ? tnio_job_note(job, TENPY_LEG_NAMES_NOTE, err) : TNIO_OK;
}
