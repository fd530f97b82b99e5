/* What a chain must be for the algorithms, and how they read it. */
#include "modules/mps/state.h"

#include <math.h>
#include <stdio.h>

#include "support/members.h"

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

static tnio_status put_if(tnio_value *map, const char *key, bool exists, double number,
                          tnio_error **err) {
    return exists ? put_float(map, key, number, err)
                  : tnio_value_set_null(tnio_value_put(map, key, err), err);
}

tnio_status put_magnitude(tnio_value *map, const char *key, scaled self, tnio_error **err) {
    char logarithm[32];
    (void)snprintf(logarithm, sizeof logarithm, "log10_%s", key);
    TRY(put_if(map, key, scaled_fits(self), scale_by(cabs(self.value), self.exponent), err));
    return put_if(map, logarithm, self.value != 0, scaled_log10(self), err);
}

tnio_status require_plain_charges(const tnio_chain *chain, tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_chain_symmetry(chain);
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        TRY(tnio_tensor_check_plugins(tnio_chain_site(chain, i), err));
    }
    return tnio_symmetry_is_abelian(symmetry) && !tnio_symmetry_is_fermionic(symmetry)
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_UNSUPPORTED, "its symmetry %s is %s",
                      tnio_symmetry_name(symmetry),
                      tnio_symmetry_is_abelian(symmetry) ? "fermionic" : "not Abelian");
}

/* Sites and weights alternate. NULL where there is none. */
static const tnio_scalar_type *scalar_of_part(const tnio_chain *chain, int64_t part) {
    return tnio_tensor_scalar_type(part % 2 ? tnio_chain_site(chain, part / 2)
                                            : tnio_chain_weights(chain, part / 2));
}

bool is_complex_chain(const tnio_chain *chain) {
    bool found = cimag(prefactor_of(chain).value) != 0;
    for (int64_t part = 0; part < 2 * tnio_chain_num_sites(chain); part++) {
        const tnio_scalar_type *type = scalar_of_part(chain, part);
        found |= type && type->number_class == TNIO_COMPLEX;
    }
    return found;
}

double chain_tolerance(const tnio_chain *chain) {
    int64_t precision = 53;
    for (int64_t part = 0; part < 2 * tnio_chain_num_sites(chain); part++) {
        const tnio_scalar_type *type = scalar_of_part(chain, part);
        if (type && type->number_class >= TNIO_REAL) {
            precision = min_i64(precision, type->precision);
        }
    }
    return exp2(-(double)precision / 2);
}

double weights_tolerance(const tnio_chain *chain) {
    /* TeNPy's DMRG accepts as much. */
    return fmax(chain_tolerance(chain), 1e-5);
}

int64_t chain_size(const tnio_chain *chain) {
    int64_t size = 0;
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        /* Callers add up a few of these. */
        size += min_i64(tnio_tensor_size(tnio_chain_site(chain, i)), INT64_MAX / 16 - size);
    }
    return size;
}

double missing_exponent(const tnio_chain *chain, int64_t bond_index) {
    double before = 0;
    double after = 0;
    tnio_chain_exponents(chain, (bond_index ? bond_index : tnio_chain_num_sites(chain)) - 1, NULL,
                         &before);
    tnio_chain_exponents(chain, bond_index, &after, NULL);
    return 1 - before - after;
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
        if (tnio_chain_axis(chain, i, TNIO_PHYSICAL) < 0) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED, "site %" PRId64 " has no physical leg", i);
        }
    }
    TRY(require_plain_charges(chain, err));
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
    return tnio_job_advance(with->job, tnio_tensor_size(tensor), err);
}
