/* A qubit's charge counts its ones, and that of TeNPy's spin counts its ups, which are the zeros.
 * With a parity the two legs would look alike, and a model would flip every spin. */
#include "plugins/formats/hdf5/tenpy/saving.h"

static bool counts_ones(const tnio_chain *chain) {
    bool counts = tnio_symmetry_num_kinds(tnio_chain_symmetry(chain)) == 1;
    for (int64_t i = 0; counts && i < tnio_chain_num_sites(chain); i++) {
        const tnio_leg *leg = tnio_chain_leg(chain, i, TNIO_PHYSICAL);
        counts = same_text(tnio_basis_kind(tnio_leg_basis(leg)), "qubit") &&
                 tnio_leg_charge_counts(leg, tnio_leg_basis(leg), 0) == TNIO_COUNTS_QUANTA;
    }
    return counts;
}

static tnio_status apply(tnio_job *job, tnio_chain *chain, tnio_chain **out, tnio_error **err) {
    static const tnio_capabilities anything = {.struct_size = sizeof anything, .holds = UINT32_MAX};
    int64_t modulus = counts_ones(chain) ? tenpy_modulus(tnio_chain_symmetry(chain), 0) : 0;
    const char *site = tnio_job_option(job, "site");
    bool are_spins =
        same_text(site, "auto") || same_text(site, "SpinHalfSite") || same_text(site, "SpinSite");
    bool are_given = tnio_job_option(job, "charge_scales") || tnio_job_option(job, "charge_shifts");
    if (!are_spins || are_given || (modulus != 1 && modulus != 2)) {
        *out = tnio_chain_retain(chain);
        return TNIO_OK;
    }
    SCOPED(options, options);
    tnio_options_new(&options, err);
    tnio_options_set(options, "charge_scales", modulus == 1 ? "-2" : "1", err);
    TRY(tnio_options_set(options, "charge_shifts", "1", err));
    return tnio_chain_fit(chain, &anything, options, out, err);
}

const tnio_step tenpy_qubits_step = {.struct_size = sizeof tenpy_qubits_step,
                                     .interface = TNIO_STEP_INTERFACE,
                                     .id = "tenpy.qubits",
                                     .summary = "gives qubits the charges of TeNPy's spins",
                                     .apply = apply};
