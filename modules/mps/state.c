/* What a chain must be for the algorithms, and how they read it. */
#include "modules/mps/state.h"

#include <math.h>

scaled scaled_root(scaled self) {
    int64_t odd = self.exponent & 1;
    return (scaled){sqrt(fmax(creal(self.value), 0) * (odd ? 2 : 1)), (self.exponent - odd) / 2};
}

double scaled_log10(scaled self) {
    return log10(cabs(self.value)) + (double)self.exponent * log10(2);
}

bool scaled_fits(scaled self) {
    return self.value == 0 || isnormal(scale_by(cabs(self.value), self.exponent));
}

tnio_status put_magnitude(tnio_value *map, const char *key, scaled self, tnio_error **err) {
    char logarithm[32];
    (void)snprintf(logarithm, sizeof logarithm, "log10_%s", key);
    tnio_value *size = tnio_value_put(map, key, err);
    if (scaled_fits(self)) {
        tnio_value_set_float(size, scale_by(cabs(self.value), self.exponent), err);
    }
    tnio_value *power = tnio_value_put(map, logarithm, err);
    return self.value == 0 ? tnio_error_status(*err)
                           : tnio_value_set_float(power, scaled_log10(self), err);
}

bool has_matrices(const tnio_chain *chain) {
    bool found = false;
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        found |= tnio_tensor_rank(tnio_chain_weights(chain, i)) == 2;
    }
    return found;
}

bool has_plain_charges(const tnio_chain *chain) {
    const tnio_symmetry *symmetry = tnio_chain_symmetry(chain);
    return tnio_symmetry_is_abelian(symmetry) && !tnio_symmetry_is_fermionic(symmetry);
}

static tnio_status check_plugins(const tnio_chain *chain, tnio_error **err) {
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        TRY(tnio_tensor_check_plugins(tnio_chain_site(chain, i), err));
    }
    return TNIO_OK;
}

static tnio_status refuse_for_symmetry(const tnio_chain *chain, const char *fault,
                                       tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_chain_symmetry(chain);
    return FAIL(err, TNIO_ERR_UNSUPPORTED, "%s, and its symmetry %s is %s", fault,
                tnio_symmetry_name(symmetry),
                tnio_symmetry_is_fermionic(symmetry) ? "fermionic" : "not Abelian");
}

tnio_status require_plain_charges(const tnio_chain *chain, tnio_error **err) {
    TRY(check_plugins(chain, err));
    return has_plain_charges(chain)
               ? TNIO_OK
               : refuse_for_symmetry(chain, "it has matrices on its bonds", err);
}

tnio_status require_plain_product(const tnio_chain *chain, tnio_error **err) {
    TRY(check_plugins(chain, err));
    if (has_plain_charges(chain)) {
        return TNIO_OK;
    }
    if (tnio_chain_kind(chain) != TNIO_MPS) {
        return refuse_for_symmetry(chain, "it is an MPO", err);
    }
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        const char *fault = tnio_chain_site_irregularity(chain, i);
        if (fault) {
            TRY_AT(refuse_for_symmetry(chain, fault, err), err, "site %" PRId64, i);
        }
    }
    return TNIO_OK;
}

const tnio_leg *edge_of(const tnio_chain *chain, int32_t role) {
    return tnio_chain_leg(chain, role == TNIO_LEFT ? 0 : tnio_chain_num_sites(chain) - 1, role);
}

bool is_complex_chain(const tnio_chain *chain) {
    bool found = cimag(prefactor_of(chain).value) != 0;
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        found |= is_complex_tensor(tnio_chain_site(chain, i)) ||
                 is_complex_tensor(tnio_chain_weights(chain, i));
    }
    return found;
}

double chain_tolerance(const tnio_chain *chain) {
    int64_t precision = 53;
    for (int64_t i = 0; i < 2 * tnio_chain_num_sites(chain); i++) {
        const tnio_scalar_type *type = tnio_tensor_scalar_type(
            i % 2 ? tnio_chain_site(chain, i / 2) : tnio_chain_weights(chain, i / 2));
        if (type && type->number_class >= TNIO_REAL) {
            precision = min_i64(precision, type->precision);
        }
    }
    return exp2(-(double)precision / 2);
}

double weights_tolerance(const tnio_chain *chain) {
    /* TeNPy's DMRG accepts an error of 1e-5 in its own states. */
    return fmax(chain_tolerance(chain), 1e-5);
}

int64_t chain_size(const tnio_chain *chain) {
    int64_t size = 0;
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        /* The size is capped, so that a caller can add a few of them without overflow. */
        size += min_i64(tnio_tensor_size(tnio_chain_site(chain, i)), INT64_MAX / 16 - size);
    }
    return size;
}

tnio_status require_state(const tnio_chain *chain, tnio_error **err) {
    const char *fault = tnio_chain_kind(chain) != TNIO_MPS           ? "it is an MPO, not a state"
                        : tnio_chain_boundary(chain) != TNIO_FINITE  ? "it is infinite"
                        : tnio_chain_num_sites(chain) == 0           ? "it has no sites"
                        : !isfinite(cabs(prefactor_of(chain).value)) ? "its prefactor is not finite"
                                                                     : NULL;
    if (fault) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "%s", fault);
    }
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        if (!tnio_chain_leg(chain, i, TNIO_PHYSICAL)) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED, "site %" PRId64 " has no physical leg", i);
        }
    }
    TRY(require_plain_product(chain, err));
    return tnio_chain_check_bonds(chain, err);
}

tnio_status plain_state(const tnio_chain *chain, tnio_chain **out, tnio_error **err) {
    static const tnio_capabilities plain = {
        .struct_size = sizeof plain, .holds = UINT32_MAX, .needs = TNIO_NEEDS_NO_WEIGHTS};
    TRY(require_state(chain, err));
    TRY(tnio_chain_fit(chain, &plain, NULL, out, err));
    return tnio_chain_check_bonds(*out, err);
}

tnio_status read_scaled_site(const algebra *with, const tnio_chain *state, int64_t index,
                             const site_axes *axes, slices *out, int64_t *exponent,
                             tnio_error **err) {
    site_axes stored = axes_of_site(state, index, true);
    const tnio_tensor *tensor = tnio_chain_site(state, index);
    TRY(site_read(with, tensor, axes ? axes : &stored, out, err));
    TRY_AT(slices_rescale(with, out, exponent, err), err, "site %" PRId64, index);
    if (!tnio_symmetry_is_abelian(tnio_chain_symmetry(state))) {
        /* Only rescaled numbers are sure to have room for the factor. */
        TRY(weigh_open_edge(with, state, index, out, 0.5, err));
        TRY(slices_rescale(with, out, exponent, err));
    }
    return tnio_job_advance(with->job, tnio_tensor_size(tensor), err);
}
